"""Each row has the verdict that the single-row functions give, and ends in exactly one output."""

import json
import tempfile
from pathlib import Path

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonladder as jl
from agents.wire import APIS, Turn
from calls.render import RENDER
from command import Folder, jsonl
from logs.samples import DEFINITIONS, TOOLS
from replies import SCHEMA, texts

GRADES = ["exact", "extracted", "normalized", "guessed", "truncated"]
values = st.sampled_from([None, True, 0, 3, "2", 1.5, "Oslo", "é😀", "a\nb", "</tool_call>", []])
arguments = st.just({"city": "Oslo"}) | st.dictionaries(
    st.sampled_from(["city", "city", "days", "City"]), values, max_size=3
)
names = st.sampled_from(["weather", "weather", "delete_city", "functions.weather", "launch"])
calls = st.lists(st.tuples(names, arguments), max_size=3)
stops = st.sampled_from(["complete"] * 4 + ["length", "refused", "failed", "pause_turn"])
options = st.fixed_dictionaries(
    {},
    optional={
        "allow": st.sampled_from(["exact", "extracted", ("call_markup",)]),
        "deny": st.just("single_quotes"),
        "coerce": st.booleans(),
        "independent": st.booleans(),
    },
)


@st.composite
def damaged(draw, text):
    at = draw(st.integers(0, len(text)))
    changed = [text[:at], text[:at] + text[at + 1 :], text.replace('"', "'"), ""]
    return draw(st.just(text) | st.sampled_from(changed))


@st.composite
def rollouts(draw):
    written = RENDER[draw(st.sampled_from(list(RENDER)))](draw(calls))
    before = draw(st.sampled_from(["", "", "<think>Hm.</think>", "One moment.\n", "Hm.</think>"]))
    return draw(
        damaged(before + written + draw(st.sampled_from(["", "", "\nDone.", "<|im_end|>"])))
    )


@st.composite
def responses(draw):
    sent = [(name, draw(damaged(json.dumps(one)))) for name, one in draw(calls)]
    api = draw(st.sampled_from(APIS))
    text, is_cut = draw(st.just("") | rollouts()), draw(st.sampled_from([False, False, True]))
    return api.adapter, json.loads(json.dumps(api.response(Turn(text, tuple(sent), is_cut))))


def assert_same(batch, replies, toolbox):
    listed = batch.calls().to_pylist()
    for row, reply in enumerate(replies):
        checked = toolbox.check(reply)
        own = [call for call in listed if call["row"] == row]
        assert [(it["ok"], it["grade"], it["cause"]) for it in own] == [
            (it.ok, it.result.grade, it.result.cause) for it in checked
        ]
        is_ok = reply.stop == "complete" and all(checked)
        assert batch.mask[row] == batch[row].ok == is_ok
        grades = [it.result.grade for it in checked if it.result.grade]
        worst = max(grades, key=GRADES.index, default="exact" if is_ok else None)
        assert batch.grades[row] == batch[row].grade == worst
        named = [(toolbox.resolve(it.call.name), it.arguments) for it in checked if is_ok]
        value = [{"name": name, "arguments": one} for name, one in named] if is_ok else None
        assert batch.values()[row] == value
    summary = batch.summary()
    assert (summary.rows, summary.accepted) == (len(replies), sum(batch.mask))
    assert sum(tool.calls for tool in summary.tools.values()) == len(listed)
    assert batch.to_arrow(typed=True)["ok"].to_pylist() == batch.mask


@given(
    st.lists(st.tuples(rollouts(), stops), max_size=4),
    options,
    st.sampled_from([{}, {}, {"thinking": True}, {"format": "hermes"}]),
    st.sampled_from([list, pa.array, lambda all: [text.encode() for text in all]]),
    st.booleans(),
)
def test_raw_text_is_judged_as_by_read_reply(rows, options, reading, column, is_per_row):
    toolbox = jl.Toolbox(DEFINITIONS, **options)
    tools, given = ([DEFINITIONS] * len(rows), options) if is_per_row else (toolbox, {})
    texts, stops = [text for text, _ in rows], [stop for _, stop in rows]
    batch = jl.validate_calls(column(texts), tools, stops=stops, **given, **reading)
    replies = [jl.read_reply(text, toolbox, stop=stop, **reading) for text, stop in rows]
    assert_same(batch, replies, toolbox)


@given(st.lists(responses(), max_size=3), options, st.sampled_from([dict, json.dumps]))
def test_a_response_is_judged_as_by_its_adapter(rows, options, form):
    toolbox = jl.Toolbox(DEFINITIONS, **options)
    batch = jl.validate_calls([form(response) for _, response in rows], toolbox)
    assert_same(batch, [adapter.read(one, tools=toolbox) for adapter, one in rows], toolbox)


@given(st.lists(st.tuples(texts, st.sampled_from(["record", "list", "other", None])), max_size=6))
def test_a_labelled_row_is_judged_as_by_parse(rows):
    schemas = {"record": SCHEMA, "list": {"type": "array"}}
    labels = [label for _, label in rows]
    batch = jl.validate_batch([text for text, _ in rows], schemas, schema_by=labels)
    for row, (text, label) in enumerate(rows):
        if label in schemas:
            alone = jl.parse(text, schemas[label])
            assert (batch.mask[row], batch.grades[row]) == (alone.ok, alone.grade)
            assert batch[row].feedback() == alone.feedback()
        else:
            assert (batch.mask[row], batch[row].cause) == (False, "unknown_schema")


@settings(max_examples=30)
@given(st.lists(rollouts() | responses().map(lambda one: one[1]) | st.none(), min_size=1))
def test_every_row_of_a_file_ends_in_one_output(rows):
    with tempfile.TemporaryDirectory() as path:
        folder = Folder(Path(path))
        folder.write("tools.json", json.dumps(DEFINITIONS))
        log = folder.write("log", jsonl(*({"reply": row} for row in rows)))
        run = folder.check(log, "--tools", "tools.json", "--field", "reply")
    batch = jl.validate_calls(rows, TOOLS)
    assert run.verdicts == [(line, it.cause or it.grade) for line, it in enumerate(batch, 1)]
    assert [it["value"] for it in run.accepted] == [it.value for it in batch if it]
    assert run.status == (not all(batch.mask))
