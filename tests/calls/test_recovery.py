"""Calls that a server left in the text, through every adapter."""

import json
import pickle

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


@EVERY_API
def test_an_accumulator_that_recovers_can_be_stored_in_mid_stream(api):
    accumulator, fragments = api.adapter.Accumulator(tools=TOOLS), []
    events = list(api.events(Turn(LEAK)))
    for number, event in enumerate(events):
        if number == len(events) // 2:
            accumulator = pickle.loads(pickle.dumps(accumulator))
        fragments += accumulator.feed(event)
    assert joined(fragments, "text") == "One moment."
    assert json.loads(joined(fragments, "arguments", 0)) == CALL[1]


@EVERY_API
@pytest.mark.parametrize(
    ("text", "grade"),
    [(LEAK, "exact"), (LEAK.replace("</think>", ""), "guessed"), (LEAK[:-30], "truncated")],
    ids=["whole", "in reasoning", "cut"],
)
def test_a_stream_follows_a_call_in_the_text(api, text, grade):
    schema, events = TOOLS.schemas["get_weather"], api.events(Turn(text))
    stream = api.adapter.stream(events, schema, tool="get_weather", tools=TOOLS)
    assert {"city": "007"} in [dict(snapshot) for snapshot in stream]
    assert (stream.result.ok, stream.result.grade) == (grade == "exact", grade)
    assert stream.reply.tool_calls[0].name == "get_weather"


@pytest.mark.parametrize(
    "deltas",
    [
        [{"content": "Hm."}, {"content": "</think>Hello."}],
        [{"reasoning_content": "Hm."}, {"content": "Hello."}],
    ],
    ids=["left in the text", "divided by the server"],
)
def test_reasoning_that_the_prompt_opened(deltas):
    accumulator = openai_chat.Accumulator(tools=TOOLS, thinking=True)
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": "stop"}]
    fragments = [each for choice in choices for each in accumulator.feed({"choices": [choice]})]
    reply = accumulator.close()
    assert (joined(fragments, "text"), reply.text, reply.reasoning) == ("Hello.", "Hello.", "Hm.")


def test_a_call_in_the_servers_reasoning_is_a_guess():
    message = {"content": "", "reasoning_content": f"Ask.\n{RENDER['hermes']([CALL])}"}
    response = {"choices": [{"message": message, "finish_reason": "stop"}]}
    (checked,) = TOOLS.check(openai_chat.read(response, tools=TOOLS))
    assert (checked.ok, checked.result.data) == (False, CALL[1])
