"""`validate_calls`, on the rows and the definitions that logs and data sets have."""

import json
import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from openai.types.chat import ChatCompletionMessage

import jsonladder as jl
from jsonladder import polars, spark
from logs.samples import (
    BAD,
    DEFINITIONS,
    GOOD,
    OSLO,
    TOOLS,
    UNKNOWN,
    causes,
    completion,
    hermes,
    message,
    user,
)

FORMS = {
    "text": hermes,
    "message": message,
    "message as text": lambda *calls: json.dumps(message(*calls)),
    "an SDK's message": lambda *calls: ChatCompletionMessage(**message(*calls)),
    "left in the content": lambda *calls: message(content=hermes(*calls)),
    "response": lambda *calls: completion(message(*calls)),
    "batch result": lambda *calls: {"response": {"body": completion(message(*calls))}},
    "conversation": lambda *calls: [user(hermes(UNKNOWN)), message(*calls), message(content="Ok")],
    "messages": lambda *calls: {"messages": [user(), message(*calls)]},
    "an unknown role": lambda *calls: [user(), {"role": "agent", "content": hermes(*calls)}],
    "ShareGPT": lambda *calls: [{"from": "gpt", "value": hermes(*calls)}],
    "blocks": lambda *calls: [
        {"type": "tool_use", "id": "t", "name": name, "input": it} for name, it in calls
    ],
    "LangChain": lambda *calls: {
        "type": "ai",
        "data": {"content": "", "tool_calls": [{"name": name, "args": it} for name, it in calls]},
    },
    "xLAM": lambda *calls: json.dumps([{"name": name, "arguments": it} for name, it in calls]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_a_row_is_accepted_when_all_its_calls_are(form):
    batch = jl.validate_calls([form(GOOD, GOOD), form(GOOD, BAD), form(UNKNOWN, GOOD)], TOOLS)
    assert causes(batch) == [None, "schema", "unknown_tool"]
    assert batch.values() == [[{"name": "weather", "arguments": OSLO}] * 2, None, None]
    assert batch.calls()["cause"].to_pylist() == [None] * 3 + [
        "schema",
        "unknown_tool",
        "held_back",
    ]


def test_every_turn_and_every_choice_is_checked():
    result = {"role": "tool", "tool_call_id": "c0", "content": hermes(UNKNOWN)}
    talk = [user(), message(BAD), result, message(GOOD), result, message(content="Rain.")]
    batch = jl.validate_calls([talk, completion(message(GOOD), message(BAD))], TOOLS)
    rows = [(it["row"], it["turn"], it["id"], it["ok"]) for it in batch.calls().to_pylist()]
    assert rows == [
        (0, 1, "c0", False),
        (0, 3, "c0", True),
        (1, 0, "c0", True),
        (1, 1, "c0", False),
    ]
    assert str(batch[0].error) == "turn 1, weather: $.days: 0 must be at least 1"
    assert [violation.keyword for violation in batch[0].violations] == ["minimum"]


def test_rows_without_a_call():
    rows = ["It rains.", message(content="It rains."), None, {"id": 7}, "It rai", hermes(GOOD)]
    stops = ["stop", None, None, None, "length", "finished"]
    batch = jl.validate_calls(rows, TOOLS, stops=stops)
    assert causes(batch) == [None, None, "no_text", "bad_line", "truncated", "failed"]
    assert "'finished'" in str(batch[5].error)
    assert causes(jl.validate_calls(rows[:2], TOOLS, needs_call=True)) == ["no_call"] * 2


def test_the_summary_counts_by_tool(tmp_path):
    rows = [hermes(GOOD, BAD), hermes(("<b>\x1b", {})), hermes(GOOD), "No."]
    batch = jl.validate_calls(rows, TOOLS)
    summary = batch.summary(by="aabb".replace("", " ").split())
    assert summary.to_dict()["tools"]["weather"] == {
        "calls": 3,
        "accepted": 2,
        "rejected": 1,
        "grades": {"extracted": 2},
        "causes": {"schema": 1},
    }
    assert (summary.without_calls, summary.groups["b"].tools["weather"].calls) == (1, 1)
    assert [(fault.tool, fault.path) for fault in summary.violations] == [("weather", "$.days")]
    assert batch.violations()["name"].to_pylist() == ["weather"]
    batch.report(tmp_path / "report.html")
    for shown in (str(summary), (page := (tmp_path / "report.html").read_text())):
        assert "66.7% accepted; 1 schema" in shown
        assert "\x1b" not in shown
    assert "<b>" not in page


BFCL = {
    "name": "geo.area",
    "parameters": {
        "type": "dict",
        "properties": {
            "side": {"type": "float"},
            "at": {"type": "tuple", "items": {"type": "float"}},
            "note": {"type": "any"},
        },
        "required": ["side"],
    },
}
XLAM = {
    "name": "geo.area",
    "parameters": {
        "side": {"type": "float", "description": "In metres"},
        "at": {"type": "List[float], optional", "description": ""},
        "note": {"type": "str", "default": ""},
    },
}
OTHER = {"name": "other", "parameters": {"type": "dict", "properties": {"n": {"type": "int"}}}}
PADDED = pa.array([[BFCL, OTHER]]).to_pylist()[0][0]
AREAS = [{"side": 1.5, "at": [1, 2.5], "note": "x"}, {"side": 2}, {}, {"side": 1, "at": ["x"]}]


@pytest.mark.parametrize("definition", [BFCL, XLAM, PADDED], ids=["BFCL", "xLAM", "padded"])
@pytest.mark.parametrize(
    "column",
    [
        lambda rows: rows[0],
        lambda rows: jl.Toolbox(rows[0]),
        list,
        iter,
        lambda rows: list(map(json.dumps, rows)),
        lambda rows: list(map(jl.Toolbox, rows)),
        pa.array,
        pl.Series,
        lambda rows: pa.array(rows).to_pandas(),
    ],
)
def test_definitions_as_data_sets_write_them(definition, column):
    rows = [hermes(("geo.area", arguments)) for arguments in AREAS]
    batch = jl.validate_calls(rows, column([[definition]] * len(rows)))
    assert causes(batch) == [None, None, "schema", "schema"]


def test_each_row_has_only_its_own_tools():
    def weather(city: int): ...

    broken = [{"name": "weather", "parameters": {"type": "object", "required": 1}}]
    tools = [DEFINITIONS, DEFINITIONS[1:], None, broken, [weather], TOOLS, DEFINITIONS]
    batch = jl.validate_calls([hermes(GOOD)] * 7, tools)
    expected = [None, "unknown_tool", "unknown_tool", "bad_tools", "schema", None, None]
    assert causes(batch) == expected
    assert "tool 'weather'" in str(batch[3].error)
    with pytest.raises(ValueError, match="1 texts but 7 lists of tools"):
        jl.validate_calls(["a"], tools)


def test_arguments_that_arrow_has_padded():
    rows = [[{"type": "tool_use", "name": name, "input": it}] for name, it in (GOOD, BAD)]
    assert causes(jl.validate_calls(pa.array(rows), TOOLS)) == [None, "schema"]
    assert causes(jl.validate_calls(pd.Series(rows), TOOLS)) == [None, "schema"]


def test_a_type_has_the_last_word_once():
    seen = []

    class Trip(pydantic.BaseModel):
        city: str

        @pydantic.field_validator("city")
        def is_known(city):
            seen.append(city)
            assert city == "Oslo", "no such city"
            return city

    rows = [hermes(("Trip", {"city": city})) for city in ("Oslo", "Ys")]
    batch = jl.validate_calls([*rows, rows[0][:-15]], [Trip])
    assert causes(batch) == [None, "schema", "truncated"]
    assert (type(batch.values()[0][0]["arguments"]), batch[1].data[0]["name"]) == (Trip, "Trip")
    assert "no such city" in batch[1].feedback()
    assert seen == ["Oslo", "Ys"]


@pytest.mark.parametrize("is_per_row", [False, True])
def test_formats_can_be_turned_off(is_per_row):
    tools = [{"name": "on", "parameters": {"properties": {"day": {"format": "date"}}}}]
    rows, tools = [hermes(("on", {"day": "today"}))], [tools] if is_per_row else tools
    assert [jl.validate_calls(rows, tools, formats=it).mask[0] for it in (True, False)] == [0, 1]


@pytest.mark.parametrize("tools", [TOOLS, [DEFINITIONS] * 3])
def test_a_batch_of_calls_pickles(tools):
    rows = [hermes(GOOD), message(GOOD), {"id": 1}]
    batch = jl.validate_calls(rows, tools, stops=["stop", "odd", None], allow="extracted")
    assert list(pickle.loads(pickle.dumps(batch))) == list(batch)


@pytest.mark.parametrize("tools", [TOOLS, "tools"])
def test_polars_and_spark(tools):
    rows = {"reply": [[user(), message(GOOD)], [message(BAD)]], "tools": [DEFINITIONS] * 2}
    table = pa.table(rows)
    query = pl.DataFrame(table).lazy().select(polars.validate_calls("reply", tools))
    mapper = pickle.loads(pickle.dumps(spark.calls_mapper("reply", tools, typed=True)))
    (mapped,) = mapper(table.to_batches())
    for verdicts in (query.collect(engine="streaming")["reply"].to_list(), mapped.to_pylist()):
        assert [row["cause"] for row in verdicts] == [None, "schema"]
        assert verdicts[0]["value"] == [{"name": "weather", "arguments": json.dumps(OSLO)}]
