"""`ask` through the openai SDK, against llama.cpp's server on loopback."""

import asyncio

import openai
import pytest

import jsonladder as jl
from jsonladder.providers import openai_chat
from tasks import MAX_TOKENS, PROMPTS, SCHEMAS, TEMPERATURE, attempts, is_valid


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("engine", [None, "llama.cpp"])
def test_a_pattern_with_a_digit_shorthand_is_enforced(client, engine, stream):
    request = {"engine": engine, "stream": stream, "temperature": 0, "max_tokens": MAX_TOKENS}
    model = openai_chat.model(client, "m", **request)
    (attempt,) = jl.ask(model, PROMPTS["claim"][0], SCHEMAS["claim"]).attempts
    assert is_valid("claim", attempt.text)


@pytest.mark.parametrize(
    "pattern",
    [r"^[\w.]{2,5}@\d\d$", r"^(?:ab|c\+)\s\S{2}$", r"^[^,a-z]{3}.?$", r"^\(\d{3}\) [\d\-\]]{2}$"],
)
def test_respelled_patterns_hold(client, pattern):
    model = openai_chat.model(client, "m", engine="llama.cpp", seed=1, max_tokens=40)
    schema = {"type": "string", "pattern": pattern}
    assert jl.ask(model, "Write a poem.", schema, max_attempts=1).attempts[0].grade == "exact"


def test_async_with_a_wrapped_root_and_a_cut(client):
    waiting = openai.AsyncOpenAI(base_url=client.base_url, api_key="none")
    schema = {"type": "array", "items": {"enum": ["red", "blue"]}, "minItems": 1, "maxItems": 2}
    model = openai_chat.model(waiting, "m", stream=True, temperature=0, max_tokens=60)
    answer = asyncio.run(jl.aask(model, "Name a colour.", schema))
    assert "wrapped_value" in answer.replies[0].text
    assert answer.value[0] in ("red", "blue")
    cut = attempts(openai_chat.model(client, "m", max_tokens=2), "Name a colour.", schema)
    assert [attempt.cause for attempt in cut] == ["truncated"] * 2


@pytest.mark.parametrize("task", SCHEMAS)
def test_a_reply_that_ends_is_valid(client, task):
    request = {"seed": 1, "temperature": TEMPERATURE, "max_tokens": MAX_TOKENS}
    model = openai_chat.model(client, "m", engine="llama.cpp", **request)
    (attempt,) = attempts(model, PROMPTS[task][1], SCHEMAS[task], max_attempts=1)
    assert attempt.ok == is_valid(task, attempt.text) == (attempt.stop == "complete")
