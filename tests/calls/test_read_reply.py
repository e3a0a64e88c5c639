"""Turns as templates write them, turns that stray, the types of raw values, and bad input."""

import copy
import dataclasses
import json
import pickle
import subprocess
import sys

import pytest

import field_calls
import jsonladder as jl
from calls.render import RENDER, TOOLS, approved, assert_fragments_add_up, read, streamed
from suites import ROOT, json_lines, public_suite

CALL = ("get_weather", {"city": "Oslo", "days": 3})


def test_every_turn_of_every_template():
    for turn in json_lines("tool-calls.jsonl"):
        reply, checked = read(turn["text"], thinking=turn["thinking"])
        calls = turn["calls"] if "calls" in turn else turn["readings"][0]
        assert approved(checked) == [(call["name"], call["arguments"]) for call in calls], turn
        assert reply.format == (turn["family"] if calls else None)
        if "calls" in turn:
            assert (reply.text, reply.reasoning) == (turn["content"] or "", turn["reasoning"] or "")
        assert_fragments_add_up(turn["text"], 3, thinking=turn["thinking"])


@pytest.mark.parametrize("turn", json_lines("stray-calls.jsonl"), ids=lambda turn: turn["fault"])
def test_a_turn_that_strays(turn):
    thinking = turn.get("thinking", False)
    reply, checked = read(turn["text"], thinking=thinking)
    found = [[each.call.name, each.arguments, each.result.grade] for each in checked if each.ok]
    assert (found, not all(checked)) == (turn["approved"], turn["has_refused"])
    assert turn.get("reasoning", reply.reasoning) == reply.reasoning
    assert turn.get("content", reply.text) == reply.text
    assert all(each.ok or each.message.startswith("The call was not run.") for each in checked)
    assert_fragments_add_up(turn["text"], 1, thinking=thinking)


@pytest.mark.parametrize("spelled", [str, str.encode])
@pytest.mark.parametrize("case", json_lines("call-cases.jsonl"), ids=lambda case: case["id"])
def test_no_call_is_wrong_and_none_vanishes(case, spelled):
    toolbox, settings = jl.Toolbox(case["tools"]), {key: case[key] for key in ("stop", "thinking")}
    checked = toolbox.check(jl.read_reply(spelled(case["text"]), toolbox, **settings))
    meant = [(call["name"], call["arguments"]) for call in case["calls"]]
    allowed = [] if case["accept"] == "never" else meant
    assert all(call in allowed for call in approved(checked))
    assert approved(checked) == meant or case["accept"] != "must"
    assert checked or not meant


def test_real_replies_against_an_oracle_of_ast_and_json():
    counts = field_calls.tally(public_suite("field-calls.jsonl.gz"))
    assert (counts["wrong"], counts["vanished"]) == (0, 0)
    assert counts["approved"] >= 0.99 * counts["plain"] > 5000


@pytest.mark.parametrize(
    ("content", "text"),
    [
        ("a\n", "<tool_call><function=f><parameter=s>a\n</parameter></function></tool_call>"),
        (None, "<tool_call><function=f><parameter=s>\na\n</parameter></function></tool_call>"),
        (
            None,
            "<tool_call>\n<function=f>\n<parameter=s>a\n</parameter>\n</function>\n</tool_call>",
        ),
    ],
)
def test_a_line_break_is_taken_off_only_where_it_surely_is_padding(content, text):
    toolbox = jl.Toolbox({"f": {"properties": {"s": {"type": "string"}}}})
    found = approved(toolbox.check(jl.read_reply(text, toolbox, stop="complete")))
    assert found == ([] if content is None else [("f", {"s": content})])


@pytest.mark.parametrize("format", RENDER)
def test_a_tool_with_a_chinese_name_is_read_alike_from_str_and_bytes(format):
    toolbox, calls = jl.Toolbox({"查询天气": {"type": "object"}}), [("查询天气", {"城市": "北京"})]
    for text in RENDER[format](calls), RENDER[format](calls).encode():
        assert approved(toolbox.check(jl.read_reply(text, toolbox, stop="complete"))) == calls


INTEGER, STRING = {"type": "integer"}, {"type": "string"}


@pytest.mark.parametrize(
    ("schema", "text", "value", "is_guess"),
    [
        ({"$ref": "#/$defs/count"}, " 12\n", 12, False),
        ({"allOf": [{"type": ["string", "integer"]}, STRING]}, "12", "12", False),
        ({"type": ["string", "null"]}, "None", None, False),
        ({"type": ["string", "null"]}, "12", "12", False),
        ({"anyOf": [STRING, INTEGER]}, "12", 12, True),
        ({"anyOf": [STRING, INTEGER]}, "007", "007", False),
        ({"anyOf": [{"enum": ["auto"]}, INTEGER]}, "12", 12, False),
        ({"anyOf": [STRING, INTEGER | {"maximum": 5}]}, "12", "12", False),
        ({"anyOf": [STRING, {"type": "array"}]}, "[draft] title", "[draft] title", False),
        ({"enum": ["1", "2"]}, "2", "2", False),
        ({"type": "array"}, "['a', None]", ["a", None], False),
        (INTEGER, "007", 7, True),
        ({}, "true", True, True),
        ({}, "words", "words", False),
    ],
)
def test_the_schema_types_a_raw_value(schema, text, value, is_guess):
    toolbox = jl.Toolbox({"f": {"properties": {"v": schema}, "$defs": {"count": INTEGER}}})
    for tools in (toolbox, None):
        reply = jl.read_reply(RENDER["glm"]([("f", {"v": text})]), tools, stop="complete")
        (checked,) = toolbox.check(reply)
        assert (json.dumps(checked.result.data), checked.ok) == (
            json.dumps({"v": value}),
            not is_guess,
        )


def test_another_argument_can_settle_a_type():
    branches = [{"properties": {"kind": {"const": t["type"]}, "v": t}} for t in (INTEGER, STRING)]
    toolbox = jl.Toolbox({"f": {"oneOf": branches}})
    calls = [("f", {"v": "12", "kind": "string"}), ("f", {"v": 12, "kind": "integer"})]
    reply = jl.read_reply(RENDER["qwen_xml"](calls), toolbox, stop="complete")
    assert approved(toolbox.check(reply)) == calls


def test_fixes_are_located_in_the_output():
    text = '東京<tool_call>{\'name\': "get_weather", "arguments": {"city": \'Oslo\'}}</tool_call>'
    for given in (text, text.encode()):
        fix = read(given)[1][0].result.fixes[-1]
        assert (fix.kind, fix.path) == ("single_quotes", ("city",))
        assert given[fix.start : fix.end] in ("'Oslo'", b"'Oslo'")


def test_ids():
    assert read(RENDER["kimi_k2"]([CALL]))[0].tool_calls[0].id == "functions.get_weather:0"
    assert read("[TOOL_CALLS]get_time[CALL_ID]abc123xyz[ARGS]{}")[0].tool_calls[0].id == "abc123xyz"
    assert read(RENDER["hermes"]([CALL]))[0].tool_calls[0].id is None


def test_a_stored_reply_is_judged_alike_and_a_changed_call_anew():
    reply, checked = read(RENDER["qwen_xml"]([CALL, CALL]).removesuffix("</tool_call>"))
    for stored in (pickle.loads(pickle.dumps(reply)), copy.deepcopy(reply)):
        assert TOOLS.check(stored) == checked
    calls = [dataclasses.replace(reply.tool_calls[0], arguments={"city": "Rome"})]
    calls.append(dataclasses.replace(reply.tool_calls[1], id="new"))
    changed = TOOLS.check(dataclasses.replace(reply, tool_calls=calls))
    assert approved(changed) == [("get_weather", {"city": "Rome"})]


def test_a_named_format_leaves_the_others_in_the_text():
    text = RENDER["mistral_args"]([CALL])
    assert not read(text, format="qwen_xml")[1]
    with pytest.raises(ValueError, match=r"auto, hermes, .*gemma4.* not \"qwen\""):
        read(text, format="qwen")


@pytest.mark.parametrize("format", RENDER)
def test_the_end_of_a_turn_in_a_closed_fence_hides_nothing(format):
    calls = RENDER[format]([CALL, CALL])
    assert approved(read(f"```xml\n{calls}<|im_end|>\n```")[1]) == [CALL, CALL]
    reply, checked = read(f"```\n{calls}<|im_end|>\n```\nSo it is written.")
    assert (reply.text, approved(checked)) == ("So it is written.", [])


@pytest.mark.parametrize("format", RENDER)
def test_of_several_turns_the_last_is_read_and_its_calls_are_refused(format):
    prompt = "<|im_start|>user\nGo.<|im_end|>\n<|im_start|>assistant\n"
    earlier = f"{prompt}<think>First.</think>Hello.<|im_end|>\n{prompt}"
    assert approved(read(prompt + RENDER[format]([CALL]))[1]) == [CALL]
    reply, _ = read(f"{earlier}Second.</think>Bye.")
    assert (reply.reasoning, reply.text) == ("Second.", "Bye.")
    (checked,) = read(f"{earlier}Second.</think>{RENDER[format]([CALL])}")[1]
    assert (checked.ok, checked.call.name) == (False, CALL[0])
    assert "a second turn" in checked.message


def test_a_call_in_a_channel_that_is_not_known_is_a_guess():
    lead = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    for start in "", lead:
        (checked,) = read(f"{start}<|channel|>draft<|message|>{RENDER['hermes']([CALL])}")[1]
        assert (checked.ok, checked.result.grade) == (False, "guessed")


def test_bad_arguments():
    with pytest.raises(TypeError, match="must be a Toolbox, not list"):
        jl.read_reply("", [], stop="complete")
    with pytest.raises(TypeError, match="must be str, bytes or bytearray, not NoneType"):
        jl.read_reply(None, stop="complete")
    reader = jl.ReplyReader()
    assert reader.close(None).stop == "failed"
    with pytest.raises(ValueError, match="closed"):
        reader.feed("more")


@pytest.mark.parametrize(
    "unit",
    [
        "<tool_call>",
        "<function=get_weather><parameter=city>",
        '<tool_call>{"a',
        '<tool_call>{\\"',
        "[get_weather(city=[",
        '<|tool_call>call:f{a:<|"|>}',
        ']<]minimax[>[<invoke name="f">]<]minimax[>[<a>]<]minimax[>[<a>',
        '{"name": ',
        "get_time{",
        "</parameter> ",
        " ",
        "<get_weather><city>",
        "/tool_call>",
        "<|open|>",
        '{"name": "get_time", "arguments": {"a": "}}, ',
        "<|channel|>commentary ",
        RENDER["glm"]([CALL]),
        "</div>\n",
        "<tool_call></tool_call>",
        "<tool>",
        "Action: ",
        "\n",
    ],
)
def test_long_runs_end(unit):
    """Work that grew with the square of these would take minutes."""
    text = "<tool_call>" + unit * 10_000
    reply, checked = read(text)
    assert len(approved(checked)) == (10_000 if "<arg_key>" in unit else 0)
    assert all(each.ok or each.message for each in checked)
    calls = {each.call for each in streamed(text, 64)[1]} - {None}
    assert len(calls) == len(reply.tool_calls)


@pytest.mark.parametrize("spelled", [str, str.encode])
def test_the_messages_of_a_long_text_end(spelled):
    """Each took time that grew with the whole text, and so minutes in all."""
    checked = read(spelled("<tool_call>é</tool_call>" * 30_000))[1]
    assert sum(bool(each.message) for each in checked) == 30_000
    assert len(jl.parse(spelled("<answer>é" * 100_000 + "\n{é: 1}")).fixes) > 100_000
    rows = jl.parse_all(spelled('{"é": [1 2]}\n' * 50_000))
    assert all(f"on line {line}:" in row.feedback() for line, row in enumerate(rows, 1))


@pytest.mark.parametrize(
    ("note", "is_swallowed"),
    [
        ('Friday.</note><parameter name="urgent">true', True),
        ('Friday.</parameter>\n<parameter name="urgent">true</parameter>', True),
        ("Friday.\n<parameter=urgent>\ntrue", True),
        ("Friday.</note>\n</invoke>\n", True),
        ("Friday.</arg_value><arg_key>urgent", True),
        ("It ends with </parameter> as a rule.", False),
        ('<a>1</a>\n<parameter name="b">2</parameter>', False),
        ("<function>f</function>", False),
        (RENDER["claude_xml"]([CALL]), False),
    ],
)
def test_swallowed_markup(note, is_swallowed):
    for text in (json.dumps({"note": note}), json.dumps({"note": "東" + note}, ensure_ascii=False)):
        assert [each.kind for each in jl.parse(text).warnings] == [
            "swallowed_markup"
        ] * is_swallowed
        assert jl.guard(text, {}, stop="complete").ok != is_swallowed


def test_the_example_runs():
    command = [sys.executable, ROOT / "examples" / "raw_tool_calls.py"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert ["has not moved" in line for line in lines] == [True, True, True, False]
