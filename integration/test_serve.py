"""`jsonladder serve` before llama.cpp's server, whose model leaves its calls in the text."""

import json
import re
import subprocess
import sys

import anthropic
import openai
import pytest

WEATHER = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
TOOL = {"name": "weather", "parameters": WEATHER}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])


def example(city):
    call = json.dumps({"name": "weather", "arguments": {"city": city}})
    asked = {"role": "user", "content": f"Weather in {city}?"}
    return [asked, {"role": "assistant", "content": f"<tool_call>{call}</tool_call>"}]


# The model's template has no tools, so examples teach it the markup and the server passes that by.
MESSAGES = [it for city in ("Oslo", "Lima", "Rome", "Paris") for it in example(city)][:-1]


@pytest.fixture(scope="module")
def url(client):
    command = [sys.executable, "-m", "jsonladder", "serve", "--upstream", str(client.base_url)]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as run:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+", run.stderr.readline())[0]
        finally:
            run.terminate()


@pytest.fixture
def guarded(url):
    return openai.OpenAI(base_url=f"{url}/v1", api_key="none", max_retries=0)


def completion(client, stream, **more):
    tools = [{"type": "function", "function": TOOL}]
    request = {"model": "m", "messages": MESSAGES, "tools": tools, "temperature": 0} | more
    if not stream:
        return client.chat.completions.create(**request)
    with client.chat.completions.stream(**request) as events:
        return events.get_final_completion()


@both_ways
def test_chat(client, guarded, stream):
    assert "<tool_call>" in completion(client, stream).choices[0].message.content
    message = completion(guarded, stream).choices[0].message
    assert not message.content
    assert [json.loads(it.function.arguments) for it in message.tool_calls] == [{"city": "Paris"}]


@both_ways
def test_a_cut_call_is_asked_for_again_and_never_delivered(guarded, stream):
    more = {"stream_options": {"include_usage": True}} if stream else {}
    reply = completion(guarded, stream, max_tokens=14, **more)  # The next attempt is in prose.
    assert (reply.choices[0].message.tool_calls, reply.usage.completion_tokens > 14) == (None, True)


@both_ways
def test_responses(guarded, stream):
    turns = [{"type": "message"} | turn for turn in MESSAGES]
    request = {"model": "m", "input": turns, "tools": [{"type": "function"} | TOOL]}
    response = guarded.responses.create(**request, temperature=0, stream=stream)
    response = [*response][-1].response if stream else response
    assert [json.loads(item.arguments) for item in response.output] == [{"city": "Paris"}]


@both_ways
def test_messages(url, stream):
    messages = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0).messages
    request = {"model": "m", "messages": MESSAGES, "max_tokens": 60}
    request |= {"tools": [{"name": "weather", "input_schema": WEATHER}]}
    request |= {"extra_body": {"temperature": 0}}
    if stream:
        with messages.stream(**request) as events:
            message = events.get_final_message()
    else:
        message = messages.create(**request)
    assert [block.input for block in message.content] == [{"city": "Paris"}]
