"""A turn that goes back must be one that the SDK can send and the API takes."""

import json
import pickle

import pytest

import jsonladder as jl
from agents.servers import Server, holds
from agents.wire import APIS, CHAT, CONVERSE, MESSAGES, Turn, accumulate, api_name
from jsonladder.providers import anthropic, bedrock, openai_chat

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
TOOLBOX = jl.Toolbox({"f": {"type": "object"}}, call=lambda name, arguments: "Done.")
THINKING = {"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}
SEARCH = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
TEXT = {"type": "text", "text": "Let me see."}
USE = {"type": "tool_use", "id": "1", "name": "f", "input": {}}


@every_api
@pytest.mark.parametrize(
    ("name", "sent"), [("g<|channel|>x", "g__channel__x"), ("f<|channel|>x", "f"), ("", "unknown")]
)
def test_a_name_that_the_model_made_up(api, name, sent):
    inner = {"name": name, "input": 1}
    reply = api.adapter.read(api.response(Turn(calls=[(name, json.dumps(inner))])))
    history = api.adapter.follow_up(reply, TOOLBOX.run(reply))
    assert holds(history, sent)
    assert holds(history, inner) or holds(history, json.dumps(inner))
    assert json.dumps(history).count(f'"name": "{name}"') <= 1


def test_a_name_stays_for_a_callers_own_answer_where_a_server_may_take_it():
    for api, sent in [(CHAT, "fs.read"), (CONVERSE, "fs_read")]:
        reply = api.adapter.read(api.response(Turn(calls=[("fs.read", "{}")])))
        answer = api.adapter.tool_result(reply.tool_calls[0], "Tea.")
        assert holds(api.adapter.follow_up(reply, [answer]), sent)


@pytest.mark.parametrize("arguments", ['{"a": 1e999}', '{"a": "\\ud83d"}'])
def test_arguments_that_an_sdk_cannot_encode(arguments):
    reply = accumulate(MESSAGES, MESSAGES.events(Turn(calls=[("f", arguments)])))
    server = Server(MESSAGES, Turn("Sorry."))
    server.model()(anthropic.follow_up(reply, TOOLBOX.run(reply)))
    assert holds(server.history(0), {"invalid_json": arguments})


@pytest.mark.parametrize(
    ("content", "stop_reason", "kept"),
    [
        ([THINKING], "max_tokens", []),
        ([THINKING, {"type": "text", "text": " "}], "max_tokens", []),
        ([TEXT, THINKING, SEARCH], "max_tokens", [TEXT]),
        ([THINKING, SEARCH], "pause_turn", [THINKING, SEARCH]),
        ([THINKING, SEARCH, USE], "tool_use", [THINKING, SEARCH, USE]),
    ],
)
def test_how_a_turn_of_anthropics_may_end(content, stop_reason, kept):
    reply = anthropic.read({"type": "message", "content": content, "stop_reason": stop_reason})
    turns = [m for m in anthropic.follow_up(reply, TOOLBOX.run(reply)) if m["role"] == "assistant"]
    assert [turn["content"] for turn in turns] == ([kept] if kept else [])


def test_a_turn_of_bedrocks_does_not_end_in_reasoning():
    content = [{"reasoningContent": {"reasoningText": {"text": "Hm.", "signature": "c2ln"}}}]
    output = {"message": {"content": [*content, {"text": ""}]}}
    assert bedrock.follow_up(bedrock.read({"output": output, "stopReason": "max_tokens"})) == []


def test_what_is_no_answer_and_no_toolbox_is_named():
    reply = openai_chat.read(CHAT.response(Turn(calls=[("f", "{}")])))
    for answers, kind in [(TOOLBOX.check(reply), "CheckedCall"), (["Done."], "str")]:
        with pytest.raises(TypeError, match=f"toolbox.run, .* cannot be a {kind}"):
            openai_chat.follow_up(reply, answers)
    with pytest.raises(TypeError, match="takes a Toolbox, not list"):
        openai_chat.tools([print])


@every_api
def test_an_accumulator_can_be_pickled_in_mid_stream(api):
    events = list(api.events(Turn("Hello there.", [("f", '{"a": "some text"}')])))
    accumulator = api.adapter.Accumulator()
    for event in events:
        accumulator = pickle.loads(pickle.dumps(accumulator))
        accumulator.feed(event)
    assert accumulator.close() == accumulate(api, events)
