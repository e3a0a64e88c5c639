"""A real MCP server's tools, through a Toolbox and the official SDKs."""

import ast
import asyncio
import re
from pathlib import Path

import pytest
from anthropic import AsyncAnthropic
from mcp import Client, ClientSession, StdioServerParameters, stdio_client, types
from mcp.server import Server
from openai import AsyncOpenAI

import jsonladder as jl
import mcp_server
from jsonladder.providers import anthropic, openai_chat
from scripted import DONE, Turn, call


@pytest.mark.parametrize("adapter", [openai_chat, anthropic], ids=["openai", "anthropic"])
def test_an_agent_loop(server, tmp_path, adapter):
    reads = [("fs_read", f'{{"path": {path}}}') for path in ('"a"', "5", '"missing"')]
    cut, whole = call("", "remove", is_cut=True), call('{"path": "b"}', "remove")
    server.play(Turn(calls=reads), cut, whole, DONE)
    address = {"base_url": server.url, "api_key": "none"}
    if adapter is anthropic:
        create = AsyncAnthropic(**address).messages.create
    else:
        create = AsyncOpenAI(**address).chat.completions.create

    async def loop():
        launch = StdioServerParameters(**mcp_server.launch(tmp_path / "log"))
        async with stdio_client(launch) as pipes, ClientSession(*pipes) as session:
            await session.initialize()
            toolbox = jl.Toolbox((await session.list_tools()).tools, call=session.call_tool)
            request = {
                "model": "m",
                "max_tokens": 99,
                "tools": adapter.tools(toolbox, strict="auto"),
            }
            messages = [{"role": "user", "content": "Go."}]
            while (reply := adapter.read(await create(messages=messages, **request))).tool_calls:
                messages += adapter.follow_up(reply, await toolbox.arun(reply))

    asyncio.run(loop())
    assert (tmp_path / "log").read_text() == "read a\nremove b\n"
    sent = [tool.get("function", tool) for tool in server.requests[0]["tools"]]
    # No strict mode can express the open dict of `fs.read`.
    assert {t["name"]: bool(t.get("strict")) for t in sent} == {"remove": True, "fs_read": False}
    assert "the text of a" in server.told()
    if adapter is anthropic:
        answers = server.requests[1]["messages"][-1]["content"]
        assert [bool(answer.get("is_error")) for answer in answers] == [False, True, True]
    server.assert_history_is_valid()


def test_the_manual_offers_every_page_of_the_models_tools():
    manual = (Path(__file__).parents[1] / "docs" / "agents.md").read_text(encoding="utf-8")
    source = re.search(r"needs an MCP session -->\n```python\n(.*?)```", manual, re.DOTALL)[1]
    code = compile(source, "agents.md", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)

    async def list_tools(context, params):
        page = int((params and params.cursor) or 0)
        meta = {"ui": {"visibility": ["app"]}} if page == 1 else None
        tool = types.Tool(name=f"tool{page}", input_schema={"type": "object"}, _meta=meta)
        return types.ListToolsResult(tools=[tool], next_cursor=str(page + 1) if page < 2 else None)

    async def offered():
        async with Client(Server("paged", on_list_tools=list_tools)) as client:
            await eval(code, names := {"jl": jl, "session": client.session})
        return list(names["toolbox"].schemas)

    assert asyncio.run(offered()) == ["tool0", "tool2"]
