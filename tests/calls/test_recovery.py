"""Calls that a server left in the text, through every adapter."""

import json

import pytest

from agents.wire import APIS, Turn, api_name
from calls.render import RENDER, TOOLS, approved, joined
from jsonladder.providers import openai_chat

CALL = ("get_weather", {"city": "007", "days": 3})
LEAK = f"<think>Ask.</think>One moment.\n{RENDER['qwen_xml']([CALL])}"
EVERY_API = pytest.mark.parametrize("api", APIS, ids=api_name)


@EVERY_API
def test_a_call_in_the_text_goes_back_as_a_call(api):
    response = api.response(Turn(LEAK + "<tool_call>\n<function=get_ti"))
    assert not api.adapter.read(response).tool_calls
    reply = api.adapter.read(response, tools=TOOLS)
    checked = TOOLS.check(reply)
    assert (reply.text, approved(checked), len(checked)) == ("One moment.", [CALL], 2)
    assert reply.reasoning.endswith("Ask.")
    answers = [api.adapter.tool_error(each.call, "No.") for each in checked]
    sent = json.dumps(api.adapter.follow_up(reply, answers))
    assert [sent.count(call.id) for call in reply.tool_calls] == [2, 2]
    assert "One moment." in sent
    assert "<parameter" not in sent


@EVERY_API
def test_a_stream_shows_no_markup(api):
    accumulator = api.adapter.Accumulator(tools=TOOLS)
    fragments = [each for event in api.events(Turn(LEAK)) for each in accumulator.feed(event)]
    assert joined(fragments, "text") == "One moment."
    assert json.loads(joined(fragments, "arguments", 0)) == CALL[1]
    assert approved(TOOLS.check(accumulator.close())) == [CALL]


@EVERY_API
def test_a_reply_without_markup_is_untouched(api):
    response = api.response(Turn(" It is <b>4</b>.\n", (("get_time", "{}"),)))
    assert api.adapter.read(response, tools=TOOLS) == api.adapter.read(response)


def test_a_call_in_the_servers_reasoning_is_a_guess():
    message = {"content": "", "reasoning_content": f"Ask.\n{RENDER['hermes']([CALL])}"}
    response = {"choices": [{"message": message, "finish_reason": "stop"}]}
    (checked,) = TOOLS.check(openai_chat.read(response, tools=TOOLS))
    assert (checked.ok, checked.result.data) == (False, CALL[1])
