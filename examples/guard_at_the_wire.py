"""One line guards the calls of any program that uses OpenAI's SDK.

The model's first call is cut off, and its second is left in the text. This runs offline: a script
stands in for the server. It needs `pip install openai "jsonladder[serve]"`.
"""

import json

import httpx2
import openai

from jsonladder.http import Transport

CUT = {"name": "shell", "arguments": '{"command": "rm -r /srv/app'}
LEAKED = {"name": "shell", "arguments": {"command": "rm -r /srv/app/tmp"}}
SHELL = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}


def server(request: httpx2.Request) -> httpx2.Response:
    if b"The call was not run" in request.content:
        message = {"role": "assistant", "content": f"<tool_call>{json.dumps(LEAKED)}</tool_call>"}
    else:
        call = {"id": "call_1", "type": "function", "function": CUT}
        message = {"role": "assistant", "tool_calls": [call]}
    return httpx2.Response(200, json={"choices": [{"message": message, "finish_reason": "stop"}]})


def arguments_through(transport: httpx2.BaseTransport) -> str:
    http_client = httpx2.Client(transport=transport)
    client = openai.OpenAI(base_url="http://127.0.0.1/v1", api_key="-", http_client=http_client)
    completion = client.chat.completions.create(
        model="local",
        messages=[{"role": "user", "content": "Clear the app's temporary files."}],
        tools=[{"type": "function", "function": {"name": "shell", "parameters": SHELL}}],
    )
    return completion.choices[0].message.tool_calls[0].function.arguments


if __name__ == "__main__":
    print("Without the guard:", arguments_through(httpx2.MockTransport(server)))
    print("With it:", arguments_through(Transport(httpx2.MockTransport(server))))
