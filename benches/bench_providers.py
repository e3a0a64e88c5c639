"""A provider's responses and events, against what a program does without an adapter."""

import json

import jsonschema_rs
import pytest
from openai._models import construct_type
from openai.types.chat import ChatCompletion, ChatCompletionChunk

import jsonladder
import workloads
from harness import OURS, Job, Target
from jsonladder.providers import openai_chat
from samples import sample

BY_HAND, SDK = "json + jsonschema-rs, by hand", "the SDK's parsing of that chunk"
CHECK = Job("An adapter's `read` + `Toolbox.check`", [Target(BY_HAND, mean=1)])
FEED = Job("`Accumulator.feed`", [Target(SDK, mean=2)], is_minor=True)
HEAD = {"id": "chatcmpl-1", "created": 1, "model": "m"}
FORMS = pytest.mark.parametrize("form", ["dict", "SDK's object"])


def call(arguments, **fields):
    return {"function": {"arguments": arguments, **fields}}


def response(arguments):
    calls = [{"id": "call_1", "type": "function", **call(arguments, name="f")}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
    usage = {"prompt_tokens": 9, "completion_tokens": 9, "total_tokens": 18}
    return HEAD | {"object": "chat.completion", "choices": [choice], "usage": usage}


def chunk(delta):
    choice = {"index": 0, "delta": delta, "finish_reason": None}
    return HEAD | {"object": "chat.completion.chunk", "choices": [choice]}


@FORMS
@pytest.mark.parametrize("name", ["tool_call", "record", "report"])
def test_read_and_check(race, name, form):
    texts, values = sample(name)
    validators = {"f": jsonschema_rs.validator_for(workloads.SCHEMAS[name])}

    def checked(name, arguments):
        validators[name].validate(value := json.loads(arguments))
        return value

    responses = list(map(response, texts))
    by_hand = """[checked(c['function']['name'], c['function']['arguments'])
        for c in text['choices'][0]['message']['tool_calls']]"""
    if form != "dict":
        responses = [construct_type(value=each, type_=ChatCompletion) for each in responses]
        by_hand = """[checked(c.function.name, c.function.arguments)
            for c in text.choices[0].message.tool_calls]"""
    contenders = {OURS: "[c.arguments for c in tools.check(read(text))]", BY_HAND: by_hand}
    names = {"tools": jsonladder.Toolbox({"f": workloads.SCHEMAS[name]}), "checked": checked}
    expected = [[value] for value in values]
    race(CHECK, f"{name}, {form}", contenders, responses, expected, read=openai_chat.read, **names)


@FORMS
@pytest.mark.parametrize("part", ["text", "arguments"])
def test_feed(race, part, form):
    text = sample("record")[0][0]
    deltas = [{"content": piece} for piece in workloads.chunks(text)]
    if part == "arguments":
        first = {"index": 0, "id": "call_1", "type": "function", **call("", name="f")}
        rest = ({"index": 0, **call(delta["content"])} for delta in deltas)
        deltas = [{"tool_calls": [entry]} for entry in (first, *rest)]
    lines = [json.dumps(chunk(delta)) for delta in deltas]

    def parsed(lines):
        return [construct_type(value=json.loads(line), type_=ChatCompletionChunk) for line in lines]

    def fed(events):
        feed = openai_chat.Accumulator().feed
        return [feed(event) for event in events]

    events = list(map(json.loads, lines)) if form == "dict" else parsed(lines)
    assert "".join(fragment.text for added in fed(events) for fragment in added) == text
    contenders, inputs = {OURS: "fed(text)", SDK: "parsed(text)"}, {OURS: [events], SDK: [lines]}
    race(FEED, f"{part}, {form}", contenders, inputs, fed=fed, parsed=parsed)
