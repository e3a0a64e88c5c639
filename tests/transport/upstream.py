"""A scripted server behind a mock transport, and the official SDKs as its clients."""

import json
from dataclasses import dataclass, field

import anthropic
import httpx2
import openai

from agents.servers import NOWHERE, server_sent
from agents.wire import CHAT, MESSAGES, RESPONSES, Turn
from jsonladder.http import Transport

APIS = [CHAT, RESPONSES, MESSAGES]
ROUTES = {CHAT: "/v1/chat/completions", RESPONSES: "/v1/responses", MESSAGES: "/v1/messages"}
SHELL = {
    "type": "object",
    "properties": {"command": {"type": "string"}, "limit": {"type": "integer"}},
    "required": ["command"],
}
LS = {"command": "ls"}
GOOD = Turn(calls=[("shell", json.dumps(LS))])
BAD = Turn(calls=[("shell", '{"command": 1}')])


def request_for(api, *, stream=False, schema=SHELL, **more):
    tool = {
        CHAT: {"type": "function", "function": {"name": "shell", "parameters": schema}},
        RESPONSES: {"type": "function", "name": "shell", "parameters": schema},
        MESSAGES: {"name": "shell", "input_schema": schema},
    }[api]
    request = {"model": "m", api.history: [{"role": "user", "content": "Go."}], "tools": [tool]}
    request |= {"max_tokens": 100} if api is MESSAGES else {}
    return request | ({"stream": True} if stream else {}) | more


def usage_of(api):
    if api is CHAT:
        return {"prompt_tokens": 10, "completion_tokens": 3, "total_tokens": 13}
    return {"input_tokens": 10, "output_tokens": 3}


def response_of(api, turn):
    return api.response(turn) | {"usage": usage_of(api)}


def events_of(api, turn):
    events = list(api.events(turn))
    if api is CHAT:
        return [*events, events[-1] | {"choices": [], "usage": usage_of(api)}]
    if api is RESPONSES:
        events[-1]["response"] |= {"usage": usage_of(api)}
        return [event | {"sequence_number": n} for n, event in enumerate(events)]
    events[0]["message"]["usage"] = usage_of(api) | {"output_tokens": 0}
    events[-2]["usage"] = {"output_tokens": 3}
    return events


def stream_of(api, events):
    return b"".join(map(server_sent, events)) + b"data: [DONE]\n\n" * (api is CHAT)


def events_in(content):
    lines = (line.removeprefix(b"data:") for line in content.splitlines() if line[:5] == b"data:")
    return [json.loads(line) for line in lines if line.strip() not in (b"[DONE]", b"")]


def sse(chunks, **headers):
    headers = {"content-type": "text/event-stream"} | headers
    return httpx2.Response(200, headers=headers, content=chunks)


@dataclass
class Seen:
    text: str
    reasoning: str
    calls: list
    output_tokens: int
    turn: list = field(repr=False)


class Upstream:
    """Plays turns, or whole responses, to a client that has our transport."""

    def __init__(self, api, *script, **options):
        self.api, self.script, self.received, self.results = api, list(script), [], []
        mock = httpx2.MockTransport(self.answer)
        transport = Transport(mock, on_result=self.results.append, **options)
        self.http = httpx2.Client(transport=transport, base_url=NOWHERE)

    @property
    def requests(self):
        return [json.loads(request.content) for request in self.received]

    def answer(self, request):
        self.received.append(request)
        turn = self.script.pop(0)
        if isinstance(turn, httpx2.Response):
            return turn
        if json.loads(request.content).get("stream"):
            return sse(map(bytes, [stream_of(self.api, events_of(self.api, turn))]))
        return httpx2.Response(200, json=response_of(self.api, turn))

    def post(self, **request):
        return self.http.post(ROUTES[self.api], json=request_for(self.api, **request))

    def ask(self, *, stream=False, **request):
        """What the SDK makes of the reply. Its helpers hold a stream to the API's order."""
        request = request_for(self.api, **request)
        if self.api is MESSAGES:
            client = anthropic.Anthropic(api_key="k", base_url=NOWHERE, http_client=self.http)
            return _seen_message(client.messages, request, stream)
        client = openai.OpenAI(api_key="k", base_url=f"{NOWHERE}/v1", http_client=self.http)
        if self.api is CHAT:
            return _seen_completion(client.chat.completions, request, stream)
        return _seen_response(client.responses, request, stream)


def _seen_message(messages, request, stream):
    if stream:
        with messages.stream(**request) as events:
            message = events.get_final_message()
    else:
        message = messages.create(**request)
    blocks = [block.model_dump(exclude_none=True) for block in message.content]
    calls = [(it["name"], it["input"]) for it in blocks if it["type"] == "tool_use"]
    assert (message.stop_reason == "tool_use") == bool(calls)
    text, reasoning = ("".join(it.get(key, "") for it in blocks) for key in ("text", "thinking"))
    turn = [{"role": "assistant", "content": blocks}]
    return Seen(text, reasoning, calls, message.usage.output_tokens, turn)


def _seen_completion(completions, request, stream):
    if stream:
        with completions.stream(**request) as events:
            completion = events.get_final_completion()
    else:
        completion = completions.create(**request)
    choice = completion.choices[0]
    message = choice.message.model_dump(exclude_none=True, warnings=False)
    functions = [entry["function"] for entry in message.get("tool_calls", ())]
    calls = [(it["name"], json.loads(it["arguments"])) for it in functions]
    assert (message["role"], choice.finish_reason == "tool_calls") == ("assistant", bool(calls))
    text, reasoning = message.get("content", ""), message.get("reasoning_content", "")
    return Seen(text, reasoning, calls, completion.usage.completion_tokens, [message])


def _seen_response(responses, request, stream):
    if stream:
        with responses.stream(**request) as events:
            all_events = list(events)
            response = events.get_final_response()
        assert [it.sequence_number for it in all_events] == list(range(len(all_events)))
        added, done = (
            [it.output_index for it in all_events if it.type == f"response.output_item.{phase}"]
            for phase in ("added", "done")
        )
        assert added == done == list(range(len(added)))
        deltas = [it.delta for it in all_events if it.type == "response.output_text.delta"]
        assert "".join(deltas) == response.output_text
    else:
        response = responses.create(**request)
    items = [item.model_dump(exclude_none=True, warnings=False) for item in response.output]
    calls = [(it["name"], json.loads(it["arguments"])) for it in items if "call_id" in it]
    thoughts = [it for it in items if it["type"] == "reasoning"]
    reasoning = "".join(part["text"] for it in thoughts for part in it.get("content", ()))
    return Seen(response.output_text, reasoning, calls, response.usage.output_tokens, items)
