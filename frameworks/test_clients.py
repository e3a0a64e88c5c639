"""The adapters with the clients and objects of LiteLLM, Groq, Mistral and MCP."""

import asyncio
import json
from functools import partial

import groq
import httpx
import litellm
import mcp.types
import pytest
import wire
from litellm.llms.custom_httpx.http_handler import HTTPHandler
from mistralai.client import Mistral

import jsonladder as jl
from jsonladder.providers import anthropic, openai_chat
from scripted import Turn, call

COUNT = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
either_caller = pytest.mark.parametrize("is_async", [False, True], ids=["ask", "aask"])


def ask(model, is_async):
    arguments = model, "Count.", COUNT
    return asyncio.run(jl.aask(*arguments)) if is_async else jl.ask(*arguments)


@both_ways
@either_caller
@pytest.mark.parametrize("name", ["openai/m", "anthropic/claude-opus-5-5"])
def test_litellm_is_asked_again_with_its_reasoning_whole(server, name, stream, is_async):
    server.play(call('{"n": "x"}', "answer"), call('{"n": 1}', "answer"))
    settings = {"api_base": server.url, "api_key": "dummy", "stream": stream}
    answer = ask(openai_chat.model(litellm, name, via="tool", **settings), is_async)
    assert answer.value == {"n": 1}
    server.assert_history_is_valid()
    assert "$.n" in server.told()
    if "claude" in name:
        assert "tool_choice" not in server.requests[0]
        thinking = {"type": "thinking", "thinking": "Hm.", "signature": wire.SIGNATURE}
        assert server.requests[1]["messages"][1]["content"][0] == thinking


@both_ways
@either_caller
def test_mistrals_client_makes_a_model(server, stream, is_async):
    server.play(Turn('{"n": "x"}'), Turn('{"n": 1}'))
    client = Mistral(api_key="dummy", server_url=server.url)
    answer = ask(openai_chat.model(client, "m", stream=stream), is_async)
    assert (answer.value, answer.usage.output_tokens) == ({"n": 1}, 2)
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == openai_chat.lower(
        COUNT
    )


@pytest.mark.parametrize("through_litellm", [False, True])
def test_a_call_that_groq_rejects_is_fed_back(through_litellm):
    def respond(request):
        requests.append(json.loads(request.content))
        if requests[1:]:
            response = wire.CHAT.response(wire.Turn(calls=[("answer", '{"n": 1}')]))
            return httpx.Response(200, json=response | {"created": 1})
        error = {"message": "missing 'n'", "code": "tool_use_failed", "failed_generation": "{}"}
        return httpx.Response(400, json={"error": error})

    requests, http = [], httpx.Client(transport=httpx.MockTransport(respond))
    if through_litellm:
        settings = {"api_base": "http://127.0.0.1:9", "api_key": "dummy"}
        client = partial(litellm.completion, client=HTTPHandler(client=http), **settings)
        model = openai_chat.model(client, "groq/m", via="tool")
    else:
        client = groq.Groq(api_key="dummy", base_url="http://127.0.0.1:9", http_client=http)
        model = openai_chat.model(client, "m", via="tool")
    assert ask(model, False).value == {"n": 1}
    _, turn, feedback = requests[1]["messages"]
    assert turn["content"] == "{}"
    assert "missing 'n'" in feedback["content"]


def test_mcps_own_objects_are_results():
    text = mcp.types.TextContent(type="text", text="No.")
    image = mcp.types.ImageContent(type="image", data="AAAA", mimeType="image/png")
    result = mcp.types.CallToolResult(content=[text, image], isError=True)
    source = {"type": "base64", "media_type": "image/png", "data": "AAAA"}
    blocks = [{"type": "text", "text": "No."}, {"type": "image", "source": source}]
    tool_call = jl.ToolCall("1", "f", {})
    answer = anthropic.tool_result(tool_call, result)
    assert (answer["content"], answer["is_error"]) == (blocks, True)
    assert anthropic.tool_result(tool_call, result.content)["content"] == blocks
