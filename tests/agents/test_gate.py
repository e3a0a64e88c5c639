"""One gate: what has one reading runs, nothing else does, and every entry point agrees."""

import json
import pickle
from dataclasses import replace
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from agents.wire import APIS, CHAT, Turn, accumulate, api_name
from calls.render import RENDER
from damage import texts
from jsonladder.providers import openai_chat

PURGE = {
    "type": "object",
    "properties": {
        "path": {"type": "string"},
        "limit": {"type": "integer"},
        "dry_run": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
        "headers": {"type": "object", "properties": {"Accept": {"type": "string"}}},
    },
}
TOOLS = jl.Toolbox({"purge": PURGE, "ping": {"type": "object"}})


def purge(path: str = "/", limit: int = 0, dry_run: bool = False, tags: list[str] = ()):
    return {"path": path, "limit": limit, "dry_run": dry_run, "tags": tags}


def reply(*calls):
    made = [jl.ToolCall(str(n), name, arguments) for n, (name, arguments) in enumerate(calls)]
    return jl.Reply(stop="complete", tool_calls=made)


def verdict(result):
    return result.ok, result.cause, result.ok and result.value, result.feedback()


@pytest.mark.parametrize("tools", [{"purge": PURGE}, [purge]], ids=["schema", "function"])
@pytest.mark.parametrize(
    ("name", "arguments", "meant", "kind"),
    [
        ("purge", '{"limit": "5"}', {"limit": 5}, "coerced_number"),
        ("purge", {"dry_run": "true"}, {"dry_run": True}, "coerced_boolean"),
        ("purge", {"tags": '["a"]'}, {"tags": ["a"]}, "coerced_json"),
        ("purge", json.dumps('{"limit": 5}'), {"limit": 5}, "coerced_json"),
        ("purge", '{"path": null, "limit": 5}', {"limit": 5}, "coerced_null"),
        ("purge", "{'limit': 5,}", {"limit": 5}, "single_quotes"),
        ("functions.purge", '{"limit": 5}', {"limit": 5}, "name_variant"),
        ("purge<|channel|>commentary", '{"limit": 5}', {"limit": 5}, "name_variant"),
    ],
)
def test_what_has_one_reading_runs_unless_exact_is_asked_for(tools, name, arguments, meant, kind):
    (checked,) = jl.Toolbox(tools).check(reply((name, arguments)))
    assert (checked.call.name, checked.arguments) == ("purge", meant)
    assert kind in [fix.kind for fix in checked.result.fixes]
    for options in {"allow": "exact"}, {"deny": kind}:
        toolbox = pickle.loads(pickle.dumps(jl.Toolbox(tools, **options)))
        assert not any(toolbox.check(reply((name, arguments))))


def test_conversions_can_be_chosen_apart_from_the_grade():
    calls = reply(("purge", '{"limit": "5"}'), ("purge", '{"limit": 5,}'))

    def approved(**options):
        return list(map(bool, jl.Toolbox([purge], independent=True, **options).check(calls)))

    assert approved(coerce=False) == [False, True]
    assert approved(allow="exact", coerce="coerced_number") == [True, False]
    assert jl.guard('{"limit": "5"}', PURGE, stop="complete", coerce=True).value == {"limit": 5}
    assert not jl.guard('{"limit": "5"}', PURGE, stop="complete", allow="normalized")
    with pytest.raises(ValueError, match="admits no guess"):
        jl.Toolbox([purge], allow="guessed")


@pytest.mark.parametrize(
    "arguments",
    [
        '{"arguments": {"dry_run": true}}',
        '{"dryRun": true}',
        '{"name": "purge", "arguments": {"dry_run": true}}',
        '{"folder": "logs"}',
        " " * 5000,
        '{"path": "a", "limit=5": ""}',
        '{"path": "a", "<parameter=dry_run": "true"}',
        '{"path": "a", "dry_run</parameter>": true}',
        '{"path": "a</parameter>\\n<parameter=dry_run>\\ntrue"}',
        '{"limit": "5.5"}',
    ],
    ids=lambda arguments: arguments[:40],
)
def test_nothing_runs_with_its_defaults_in_place_of_what_was_meant(arguments):
    (checked,) = TOOLS.check(reply(("purge", arguments)))
    assert checked.message.startswith("The call was not run.")
    assert not jl.guard(arguments, PURGE, stop="complete")


def test_an_open_schema_still_takes_other_keys():
    arguments = {"path": "a", "why": "full", "headers": {"Authorization": "x"}}
    assert TOOLS.check(reply(("purge", arguments)))[0].arguments == arguments
    assert jl.guard({"folder": "a"}, PURGE | {"additionalProperties": True}, stop="complete")


def test_no_call_runs_after_a_refused_one():
    ran = []
    tools = {"purge": PURGE, "ping": {"type": "object"}}
    calls = reply(("ping", {}), ("purge", '{"path": "a'), ("ping", {}), ("purge", {"limit": "x"}))
    outputs = jl.Toolbox(tools, call=lambda name, _: ran.append(name)).run(calls)
    assert [each.result.cause for each in outputs] == [None, "truncated", "held_back", "schema"]
    assert ran == ["ping"]
    assert "earlier call" in outputs[2].output
    assert [*map(bool, jl.Toolbox(tools, independent=True).check(calls))] == [1, 0, 1, 0]


def test_no_validator_runs_on_a_call_that_is_held_back():
    from pydantic import BaseModel, field_validator

    seen = []

    class Push(BaseModel):
        branch: str
        note = field_validator("branch")(lambda value: seen.append(value) or value)

    checked = jl.Toolbox([Push]).check(reply(("write", {}), ("Push", {"branch": "main"})))
    assert ([each.result.cause for each in checked], seen) == (["unknown_tool", "held_back"], [])


def test_a_draft_in_the_reasoning_holds_nothing_back():
    draft, meant = (RENDER["hermes"]([("purge", {"path": path})]) for path in "ab")
    read = jl.read_reply(f"<think>{draft}</think>{meant}", TOOLS, stop="complete")
    assert [each.arguments for each in TOOLS.check(read) if each] == [{"path": "b"}]


@pytest.mark.parametrize(
    "text",
    [
        'Do not send {"name": "ping", "arguments": {}} here.',
        '<think><tool_call>{"name": "ping", "arguments": {}}</tool_call></think>',
        '{"name": "ping", "arguments": {"a": 1, "a": 2}}',
    ],
)
def test_the_text_of_a_refused_call_passes_no_guard(text):
    read = openai_chat.read(CHAT.response(Turn(text)), tools=TOOLS)
    (call,) = pickle.loads(pickle.dumps(read)).tool_calls
    assert isinstance(call.arguments, jl.UnreadableArguments)
    assert call.arguments == call.source.text
    assert not jl.guard(call.arguments, True, stop="complete", allow="normalized")
    for changed in replace(call, id="x"), replace(call, source=None), replace(call, name="purge"):
        assert not any(TOOLS.check(replace(read, tool_calls=[changed])))
    assert all(TOOLS.check(replace(read, tool_calls=[replace(call, arguments={})])))


def test_an_edit_to_a_read_call_counts():
    read = jl.read_reply(RENDER["qwen_xml"]([("purge", {"path": "/"})]), TOOLS, stop="complete")
    (call,) = read.tool_calls
    assert (call.source.format, TOOLS.check(read)[0].result.grade) == ("qwen_xml", "extracted")
    call.arguments["path"] = "build"
    assert TOOLS.check(read)[0].arguments == {"path": "build"}
    call.arguments["limit"] = "many"
    assert TOOLS.check(read)[0].result.cause == "schema"


@pytest.mark.parametrize("allow", ["exact", "normalized"])
def test_the_null_that_a_strict_mode_asks_for_is_no_string(allow):
    def shell(command: str, cwd: str = "."):
        return command, cwd

    toolbox = jl.Toolbox([shell], allow=allow)
    leak = RENDER["qwen_xml"]([("shell", {"command": "null", "cwd": "null"})])
    read = openai_chat.read(CHAT.response(Turn(leak)), tools=toolbox)
    for each in read, pickle.loads(pickle.dumps(read)):
        assert toolbox.run(each)[0].output == ("null", ".")
    assert toolbox.run(jl.read_reply(leak, toolbox, stop="complete"))[0].output == ("null", "null")


def test_a_raw_decimal_keeps_its_digits():
    def pay(amount: Decimal):
        return amount

    toolbox = jl.Toolbox([pay])
    for digits in "19.99", "19.90", "12":
        text = RENDER["qwen_xml"]([("pay", {"amount": digits})])
        (done,) = toolbox.run(jl.read_reply(text, toolbox, stop="complete"))
        assert repr(done.output) == repr(Decimal(digits))


def test_a_last_call_without_text_may_have_been_cut_after_its_name():
    def approved(*calls, **settings):
        response = CHAT.response(Turn(calls=calls))
        response["usage"] = {"completion_tokens": 9}
        return TOOLS.check(openai_chat.read(response, tools=TOOLS, **settings))

    assert "arguments written out" in approved(("purge", ""))[0].message
    assert all(approved(("purge", ""), ("ping", "")))
    assert not any(approved(("purge", ""), max_tokens=100))


@pytest.mark.parametrize("api", APIS, ids=api_name)
def test_recovered_ids_differ_from_turn_to_turn(api):
    def recovered_id():
        response = api.response(Turn(RENDER["hermes"]([("ping", {})])))
        for key in {"id", "responseId", "created_at"} & response.keys():
            del response[key]
        return api.adapter.read(response, tools=TOOLS).tool_calls[0].id

    assert recovered_id() != recovered_id()


def test_the_history_has_the_call_as_it_ran():
    read = openai_chat.read(CHAT.response(Turn(calls=[("functions.purge", "{'limit': 5,}")])))
    turn, _ = openai_chat.follow_up(read, jl.Toolbox([purge]).run(read))
    assert turn["tool_calls"][0]["function"] == {"name": "purge", "arguments": '{"limit": 5}'}


class Client:
    """Stands for an SDK's client, as a function."""

    def __init__(self, *turns):
        self.turns, self.requests = list(turns), []

    def __call__(self, **request):
        self.requests.append(request)
        return CHAT.response(self.turns.pop(0))


def test_ask_recovers_an_answer_that_was_left_in_the_text():
    leak = RENDER["qwen_xml"]([("answer", {"limit": 5})])
    client = Client(Turn(f"<think>{leak}"), Turn(f"<think>Five.</think>{leak}"))
    answer = jl.ask(openai_chat.model(client, "m", via="tool"), "Go.", PURGE)
    assert (answer.value, answer.replies[1].reasoning[-5:]) == ({"limit": 5}, "Five.")
    assert not answer.attempts[0].ok


def test_ask_shows_the_schema_once_to_a_server_that_ignored_it():
    schema = {"type": "object", "properties": {"limit": {"type": "integer"}}, "required": ["limit"]}
    client = Client(Turn("Five."), Turn('{"n": 5}'), Turn('{"limit": 5}'))
    assert jl.ask(openai_chat.model(client, "m"), "Go.", schema).value == {"limit": 5}
    shown = [json.dumps(each["messages"]).count("JSON Schema:") for each in client.requests]
    assert shown == [0, 1, 1]


VALUES = st.sampled_from(["a", "5", 5, "true", True, None, ["a"], '["a"]', {"dry_run": True}])
KEYS = st.sampled_from([*PURGE["properties"], "dryRun", "arguments", "why"])
ARGUMENTS = st.dictionaries(KEYS, VALUES, max_size=3).map(json.dumps) | texts
OPTIONS = st.fixed_dictionaries(
    {
        "allow": st.sampled_from(["exact", "extracted", "normalized"]),
        "coerce": st.sampled_from([False, True, "coerced_number"]),
        "deny": st.sampled_from([(), "trailing_comma", "coerced_number"]),
    }
)


@given(ARGUMENTS.filter(str.strip), OPTIONS)
def test_every_entry_point_gives_one_verdict(arguments, options):
    toolbox, turn = jl.Toolbox({"answer": PURGE}, **options), Turn(calls=[("answer", arguments)])
    read = openai_chat.read(CHAT.response(turn))
    expected = verdict(jl.guard(read.tool_calls[0].arguments, PURGE, stop=read.stop, **options))
    streamed = accumulate(CHAT, CHAT.events(turn))
    for each in read, streamed, pickle.loads(pickle.dumps(read)):
        assert verdict(toolbox.check(each)[0].result) == expected

    attempts = []
    model = openai_chat.model(Client(turn), "m", via="tool")
    try:
        jl.ask(model, "Go.", PURGE, max_attempts=1, on_attempt=attempts.append, **options)
    except jl.AttemptsExhausted:
        assert not attempts[0].ok
    # `ask` knows that it sent a strict schema, so there null stands for an absent property.
    assert "null" in arguments or "None" in arguments or verdict(attempts[0]) == expected


def test_exact_neither_converts_nor_renames():
    tools = jl.Toolbox({"purge": PURGE}, allow="exact", independent=True)
    number, name = tools.check(reply(("purge", '{"limit": "5"}'), ("functions.purge", "{}")))
    assert (number.result.cause, number.result.data) == ("schema", {"limit": "5"})
    assert (name.result.cause, tools.resolve("functions.purge")) == ("unknown_tool", None)


@pytest.mark.parametrize("arguments", ["[1]", '"all"', "3"])
def test_arguments_are_an_object_even_if_the_schema_names_no_type(arguments):
    (checked,) = jl.Toolbox({"f": {"properties": {"a": {}}}}).check(reply(("f", arguments)))
    assert "must be a JSON object" in checked.message


def test_arguments_that_the_lowering_has_wrapped_need_not_be_an_object():
    record = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
    tools = jl.Toolbox({"f": {"anyOf": [{"type": "array", "items": {"type": "integer"}}, record]}})
    (key,) = openai_chat.tools(tools)[0]["function"]["parameters"]["required"]
    call = {"id": "1", "function": {"name": "f", "arguments": json.dumps({key: [1]})}}
    choice = {"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
    assert tools.check(openai_chat.read({"choices": [choice]}))[0].arguments == [1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('<tool_call>{"name": "pur", "arguments": {"path": ', "truncated"),
        ('<tool_call>{"nam": 1 2}</tool_call>', "repair_refused"),
    ],
)
def test_a_broken_call_is_refused_for_its_damage_and_not_for_its_name(text, cause):
    (checked,) = TOOLS.check(jl.read_reply(text, stop="complete"))
    assert checked.result.cause == cause


def test_damaged_json_in_a_string_is_not_converted():
    (checked,) = TOOLS.check(reply(("purge", {"headers": '{"Accept": "a", "Accept": "b"}'})))
    assert checked.result.cause == "schema"


@pytest.mark.parametrize("arguments", [{"Limit": 5}, {"arguments": {"limit": 5}}])
def test_keys_that_a_tool_would_ignore_are_converted_on_request(arguments):
    calls = reply(("purge", arguments))
    assert not any(TOOLS.check(calls))
    assert jl.Toolbox({"purge": PURGE}, coerce=True).check(calls)[0].arguments == {"limit": 5}


@pytest.mark.parametrize("form", [str, str.encode])
def test_an_approved_call_in_text_has_its_details(form):
    call = '<tool_call>{"name": "purge", "arguments": {"tags": ["é", "b"]}}</tool_call>'
    read = jl.read_reply(form(f"Né:\n{call}\n"), TOOLS, stop="complete")
    result = TOOLS.check(read)[0].result
    (fix,) = result.fixes
    assert (fix.kind, result.text[fix.start : fix.end]) == ("call_markup", form(call))
    assert [item.value for item in result.items("tags")] == ["é", "b"]
    assert pickle.loads(pickle.dumps(result)) == result
    assert not any(jl.Toolbox({"purge": PURGE}, deny="call_markup").check(read))


def test_an_edit_that_python_calls_equal_is_still_an_edit():
    text = '<tool_call>{"name": "purge", "arguments": {"limit": 1}}</tool_call>'
    read = jl.read_reply(text, TOOLS, stop="complete")
    read.tool_calls[0].arguments["limit"] = True
    assert TOOLS.check(read)[0].result.cause == "schema"


@pytest.mark.parametrize(("tags", "is_ok"), [('["a", "b"]', True), ('["a" "b", "c', False)])
@pytest.mark.parametrize(
    "call",
    [
        '{"name": "purge", "arguments": {"tags": @}}',
        "<function=purge><parameter=tags>@</parameter></function>",
    ],
)
def test_the_elements_of_a_call_in_text_share_its_verdict(call, tags, is_ok):
    text = f"<tool_call>{call.replace('@', tags)}</tool_call>"
    (checked,) = TOOLS.check(jl.read_reply(text, TOOLS, stop="complete"))
    values = [item.value for item in checked.result.items("tags") if item]
    assert (checked.ok, values) == (is_ok, ["a", "b"] if is_ok else [])
