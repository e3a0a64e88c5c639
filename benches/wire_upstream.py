"""A model's server that answers at once, for bench_wire.py: `python wire_upstream.py PORT`."""

import asyncio
import json
import sys

from aiohttp import web

ARGUMENTS = {"command": "grep -rn 'def main' src", "timeout": 30}
HEAD = {"id": "c", "created": 1, "model": "m"}
CALL = {
    "id": "call_1",
    "type": "function",
    "function": {"name": "shell", "arguments": json.dumps(ARGUMENTS)},
}
USAGE = {"prompt_tokens": 400, "completion_tokens": 30, "total_tokens": 430}
MESSAGE = {"role": "assistant", "content": "Let me look.", "tool_calls": [CALL]}
CHOICE = {"index": 0, "message": MESSAGE, "finish_reason": "tool_calls"}
WHOLE = json.dumps(HEAD | {"object": "chat.completion", "choices": [CHOICE], "usage": USAGE})


def event(delta, reason=None):
    choice = {"index": 0, "delta": delta, "finish_reason": reason}
    chunk = HEAD | {"object": "chat.completion.chunk", "choices": [choice]}
    return f"data: {json.dumps(chunk)}\n\n".encode()


WORD = event({"content": "word "})
END = event({"tool_calls": [CALL | {"index": 0}]}) + event({}, "tool_calls") + b"data: [DONE]\n\n"


async def complete(request):
    """A stream has `seed` words, `pause` seconds apart."""
    body = await request.json()
    if not body.get("stream"):
        return web.Response(text=WHOLE, content_type="application/json")
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    await response.prepare(request)
    await response.write(event({"role": "assistant", "content": "word "}))
    for _ in range(body["seed"]):
        await asyncio.sleep(body["pause"])
        await response.write(WORD)
    await response.write(END)
    return response


if __name__ == "__main__":
    application = web.Application()
    application.router.add_post("/v1/chat/completions", complete)
    web.run_app(application, host="127.0.0.1", port=int(sys.argv[1]), print=None, backlog=1024)
