"""Payloads of other programs, each of which an adapter once took wrongly."""

import asyncio
import pickle
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import Any

import ollama
import pytest

import jsonladder as jl
from agents.schemas import INTEGER, object_of
from agents.servers import Server, holds
from agents.test_tool_results import CALL, PIXELS, SCREENSHOT, sent
from agents.wire import (
    APIS,
    CHAT,
    CONVERSE,
    INTERACTIONS,
    MESSAGES,
    OLLAMA,
    RESPONSES,
    Turn,
    accumulate,
    api_name,
    chunk,
)
from jsonladder.providers import anthropic, bedrock, openai_chat

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
COUNT = object_of(["n"], n=INTEGER)
MARKUP = '<tool_call>{"name": "purge", "arguments": {"path": "a"}}</tool_call>'


def purge(path: str = "cache") -> str:
    return f"purged {path}"


@pytest.mark.parametrize("name", ["secret.png", "abcd"], ids=["a path", "a path that is base64"])
def test_an_image_names_no_file_for_ollamas_client(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("private")
    answer = sent(OLLAMA, [{"type": "image", "mimeType": "image/png", "data": name}])
    assert answer.get("images") == ([name] if name == "abcd" else None)
    assert name == "abcd" or "cannot be shown" in answer["content"]

    server = Server(OLLAMA, Turn("Done."))
    reply = OLLAMA.adapter.read(OLLAMA.part({"done_reason": "stop"}, images=[name]))
    server.model()(OLLAMA.adapter.follow_up(reply))
    assert not holds(server.requests, b64encode(b"private").decode())


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "error",
    [
        "XML syntax error on line 8: element <function> closed by </parameter>",
        "expected element type <function> but have <parameter>",
        "failed to parse JSON: unexpected end of JSON input",
        "failed to parse XML: XML syntax error on line 1: unexpected EOF",
        "EOF",
    ],
)
def test_ask_retries_a_call_that_ollama_could_not_parse(error, stream):
    failure = [{"error": error}] if stream else (500, {"error": error})
    server = Server(OLLAMA, failure, Turn(calls=[("answer", '{"n": 1}')]))
    assert jl.ask(server.model(via="tool", stream=stream), "Count.", COUNT).value == {"n": 1}
    assert error in server.history(1)[-1]["content"]


@pytest.mark.parametrize(
    ("status", "error"),
    [(400, "invalid character 'x' looking for beginning of value"), (500, 'Post "/run": EOF')],
)
def test_ollamas_other_errors_pass_through(status, error):
    with pytest.raises(ollama.ResponseError):
        jl.ask(Server(OLLAMA, (status, {"error": error})).model(), "Count.", COUNT)


@dataclass
class FastMcpResult:
    content: list
    structured_content: Any
    meta: Any
    data: Any = None
    is_error: bool = False


@pytest.mark.parametrize(
    "result",
    [
        FastMcpResult(SCREENSHOT["content"], None, None, data=object(), is_error=True),
        SCREENSHOT | {"isError": True, "elapsed": 3},
    ],
)
def test_an_mcp_result_with_another_key_keeps_its_flag_and_images(result):
    answer = anthropic.tool_result(CALL, result)
    assert answer == anthropic.tool_result(CALL, SCREENSHOT | {"isError": True})
    assert answer["is_error"]
    assert holds(answer, PIXELS)


@pytest.mark.parametrize(
    "record",
    [
        {"title": "Notes", "content": [{"type": "text", "text": "A page."}]},
        {"title": "Notes", "content": [], "is_error": False},
    ],
)
def test_a_record_with_content_keeps_its_other_keys(record):
    assert "Notes" in openai_chat.tool_result(CALL, record)["content"]


def test_a_tool_that_only_an_app_sees_is_neither_offered_nor_run():
    audiences = {"app": ["app"], "both": ["model", "app"], "nobody": [], "unsaid": None}
    tools = [
        {"name": name, "inputSchema": {}, "_meta": {"ui": {"visibility": visibility}}}
        for name, visibility in audiences.items()
    ]
    toolbox = jl.Toolbox(tools, call=pytest.fail)
    assert list(toolbox.schemas) == ["both", "unsaid"]
    reply = jl.Reply(stop="complete", tool_calls=[jl.ToolCall("1", "app", "{}")])
    assert not asyncio.run(toolbox.arun(reply))[0].ok


@pytest.mark.parametrize(("optional", "count"), [(0, 20), (5, 4), (25, 0)])
def test_auto_keeps_to_claudes_limits_on_bedrock(optional, count):
    schema = object_of(["n"], n=INTEGER, **{f"p{n}": INTEGER for n in range(optional)})
    toolbox = jl.Toolbox({f"f{n}": schema for n in range(30)})
    for strict, expected in ("auto", count), (True, 30):
        tools = bedrock.tools(toolbox, strict=strict)
        assert sum("strict" in tool["toolSpec"] for tool in tools) == expected


def test_unsigned_reasoning_does_not_go_back_to_bedrock():
    response = CONVERSE.response(Turn("Hi."))
    del response["output"]["message"]["content"][0]["reasoningContent"]["reasoningText"][
        "signature"
    ]
    reply = bedrock.read(response)
    assert reply.reasoning == "Hm."
    assert bedrock.follow_up(reply) == [{"role": "assistant", "content": [{"text": "Hi."}]}]


FOUND = {"searchResult": {"source": "s", "title": "t", "content": [{"text": "Tea."}]}}


@pytest.mark.parametrize("blocks", [[{"json": {"n": 1}}], [{"text": "One."}, FOUND], [FOUND]])
def test_bedrocks_own_result_blocks_stay_blocks(blocks):
    assert sent(CONVERSE, blocks)["content"][0]["toolResult"]["content"] == blocks


@pytest.mark.parametrize(
    "data", [{"text": "a"}, [{"text": 1}], [{"text": ""}], [{"json": 1}], [{"text": "a", "n": 1}]]
)
def test_data_that_bedrock_would_reject_as_blocks_is_text(data):
    (block,) = bedrock.tool_result(CALL, data)["toolResult"]["content"]
    assert jl.loads(block["text"]) == data


def test_ollama_gets_images_as_bytes():
    assert OLLAMA.adapter.tool_result(CALL, SCREENSHOT)["images"] == [b64decode(PIXELS)]


def shown(api, events, **settings):
    """What the fragments of each kind add up to, and the accumulator."""
    accumulator, texts = api.adapter.Accumulator(**settings), {}
    for fragment in (fragment for event in events for fragment in accumulator.feed(event)):
        texts[fragment.kind] = texts.get(fragment.kind, "") + fragment.text
    return texts, accumulator


def with_summaries(api, turn):
    """The events of `turn`, with summaries in the two APIs whose reasoning is otherwise sealed."""
    events = list(api.events(turn))
    if api is INTERACTIONS:
        delta = {"type": "thought_summary", "content": {"type": "text", "text": "Hm."}}
        events.insert(2, {"event_type": "step.delta", "index": 0, "delta": delta})
    if api is RESPONSES:
        summary = [{"type": "summary_text", "text": text} for text in ("Hm.", "So.")]
        events[2]["item"]["summary"] = summary
        head = {"type": "response.reasoning_summary_text.delta", "item_id": "rs", "output_index": 0}
        deltas = [(0, "H"), (0, "m."), (1, "So.")]
        events[2:2] = [head | {"summary_index": n, "delta": text} for n, text in deltas]
    return events


@every_api
def test_reasoning_comes_in_fragments_that_no_stream_follows(api):
    events = with_summaries(api, Turn('{"n": 1}'))
    texts, accumulator = shown(api, events)
    assert texts == {"reasoning": accumulator.close().reasoning, "text": '{"n": 1}'}
    assert accumulator.stream().close().text == '{"n": 1}'
    followed = api.adapter.stream(events, COUNT)
    assert (list(followed)[-1], followed.result.text) == ({"n": 1}, '{"n": 1}')


def test_reasoning_that_comes_only_as_a_whole_item_is_shown():
    events = [e for e in with_summaries(RESPONSES, Turn("Hi.")) if "summary_index" not in e]
    assert shown(RESPONSES, events)[0]["reasoning"] == "Hm.\n\nSo."


@every_api
def test_reasoning_in_the_text_comes_in_fragments_too(api):
    events = list(api.events(Turn('<think>Try {"n": 2}.</think>{"n": 1}')))
    texts, accumulator = shown(api, events, tools=jl.Toolbox([purge]))
    assert texts["reasoning"].endswith('Try {"n": 2}.')
    assert texts["text"] == accumulator.stream().close().text == '{"n": 1}'
    assert {"n": 2} not in api.adapter.stream(events, COUNT, tools=jl.Toolbox([purge]))


@pytest.mark.parametrize(
    "deltas",
    [
        [{"reasoning": text, "reasoning_details": [{"text": text}]} for text in ("H", "m.")],
        [{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]}],
        [
            {"thinking_blocks": [{"type": "thinking", "thinking": text, "signature": signature}]}
            for text, signature in [("H", ""), ("m.", ""), ("Hm.", "c2ln")]
        ],
    ],
    ids=["OpenRouter", "Mistral", "LiteLLM"],
)
def test_reasoning_that_a_server_repeats_is_shown_once(deltas):
    texts, accumulator = shown(CHAT, [chunk({"content": "Hi."}, "stop"), *map(chunk, deltas)])
    assert texts["reasoning"] == accumulator.close().reasoning == "Hm."
    assert accumulator.close().stop == "complete"


@every_api
def test_one_stream_keeps_its_recovered_ids(api):
    toolbox, events = jl.Toolbox([purge]), list(api.events(Turn(MARKUP * 2)))
    accumulator = shown(api, events, tools=toolbox)[1]
    followed = api.adapter.stream(events, tools=toolbox)
    list(followed)
    for get in accumulator.close, lambda: followed.reply:
        first, second = ([call.id for call in get().tool_calls] for _ in range(2))
        assert first == second
        assert len(set(first)) == 2
        stored = pickle.loads(pickle.dumps(get()))
        assert [output.output for output in toolbox.run(stored)] == ["purged a"] * 2


@pytest.mark.parametrize("api", [MESSAGES, CONVERSE, INTERACTIONS], ids=api_name)
def test_a_streamed_call_that_ends_without_argument_text_runs(api):
    toolbox = jl.Toolbox([purge])
    reply = accumulate(api, api.events(Turn(calls=[("purge", "")])), tools=toolbox)
    assert reply.tool_calls[0].arguments == {}
    assert toolbox.run(reply)[0].output == "purged cache"
    cut = accumulate(api, api.events(Turn(calls=[("purge", "")], is_cut=True)), tools=toolbox)
    assert not toolbox.run(cut)[0].ok
