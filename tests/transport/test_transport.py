"""The guard at the wire, as the official SDKs meet it."""

import asyncio
import gzip
import json
import runpy

import anthropic
import httpx2
import openai
import pytest

from agents.servers import NOWHERE, holds, server_sent
from agents.wire import CHAT, MESSAGES, RESPONSES, SIGNATURE, Turn, api_name, chunk
from calls.render import RENDER
from jsonladder.http import AsyncTransport, Transport
from suites import ROOT
from transport.upstream import (
    APIS,
    BAD,
    GOOD,
    LS,
    ROUTES,
    Upstream,
    events_in,
    events_of,
    request_for,
    response_of,
    sse,
    stream_of,
)

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
LEAK = RENDER["qwen_xml"]([("shell", {"command": "ls", "limit": 5})])
LIMITED = ("shell", {"command": "ls", "limit": 5})
SDK_ERRORS = openai.APIError, anthropic.APIError


@every_api
@both_ways
@pytest.mark.parametrize(
    ("turn", "text"),
    [
        (Turn(LEAK), ""),
        (Turn(f"Let me look.\n\n{LEAK}"), "Let me look."),
        (Turn(f"<think>A draft: {LEAK}</think>\nOn it.\n{LEAK}<|im_end|>"), "On it."),
        (Turn("So <b>.", [("shell", '{"command": "ls", "limit": "5"}')]), "So <b>."),
        (Turn(calls=[("functions.shell", '{"command": "ls", "limit": 5}')]), ""),
    ],
    ids=["leak", "after prose", "after reasoning", "conversion", "name"],
)
def test_a_plain_turn_arrives_mended_with_no_second_request(api, stream, turn, text):
    upstream = Upstream(api, turn)
    seen = upstream.ask(stream=stream)
    assert (seen.text.strip(), seen.calls, seen.output_tokens) == (text, [LIMITED], 3)
    assert ("A draft" in seen.reasoning) == ("<think>" in turn.text)
    assert SIGNATURE in json.dumps(seen.turn)


@every_api
@both_ways
@pytest.mark.parametrize("thinking", [False, True])
def test_reasoning_goes_to_its_own_field(api, stream, thinking):
    text = "<think>" * (not thinking) + "Two and two.</think>\n\nIt is 4 < 5."
    response = response_of(api, Turn(text))
    events = [it for it in events_of(api, Turn(text)) if SIGNATURE not in json.dumps(it)]
    if thinking and api is not RESPONSES:  # The server has taken no reasoning out.
        response = json.loads(json.dumps(response).replace(SIGNATURE, "").replace("Hm.", ""))
        events = json.loads(json.dumps(events).replace("Hm.", ""))
    whole = Turn(text) if api is RESPONSES or not thinking else httpx2.Response(200, json=response)
    streamed = sse(stream_of(api, events)) if isinstance(whole, httpx2.Response) else whole
    seen = Upstream(api, streamed if stream else whole, thinking=thinking).ask(stream=stream)
    assert (seen.text, seen.reasoning[-12:]) == ("It is 4 < 5.", "Two and two.")


@every_api
@both_ways
@pytest.mark.parametrize(
    "bad",
    [
        BAD,
        Turn(calls=[("shell", '{"command": "rm -r /srv/app')], is_cut=True),
        Turn(calls=[("remove", "{}")]),
        Turn(calls=[*GOOD.calls, *BAD.calls, *GOOD.calls]),
        Turn(LEAK[:-30]),
        Turn(f"<think>{LEAK}"),
    ],
    ids=["schema", "cut", "unknown", "among others", "cut leak", "in reasoning"],
)
def test_a_refused_turn_is_asked_for_again(api, stream, bad):
    upstream = Upstream(api, bad, GOOD)
    seen = upstream.ask(stream=stream)
    assert (seen.text, seen.calls, seen.output_tokens) == ("", [("shell", LS)], 6)
    first, second = upstream.requests
    assert second | {api.history: second[api.history][:1]} == first
    assert json.dumps(second).count("The call was not run") == max(len(bad.calls), 1)
    assert [result.ok for result in upstream.results][-1]
    assert not all(upstream.results)


@every_api
@pytest.mark.parametrize(
    ("second", "text"), [("Let me look.", "Let me look."), ("No.", "Let me look.\n\nNo.")]
)
def test_text_that_was_shown_stays_in_the_turn(api, second, text):
    upstream = Upstream(api, Turn("Let me look.", BAD.calls), Turn(second, GOOD.calls))
    seen = upstream.ask(stream=True)
    assert (seen.text, seen.calls) == (text, [("shell", LS)])


def test_a_stored_turn_is_continued_from_the_attempt_that_was_approved():
    events = json.dumps(events_of(RESPONSES, GOOD)).replace('"id": "r"', '"id": "second"')
    upstream = Upstream(RESPONSES, BAD, sse(stream_of(RESPONSES, json.loads(events))), Turn("Ok."))
    assert upstream.ask(stream=True).calls == [("shell", LS)]
    upstream.post(previous_response_id="r")
    assert upstream.requests[2]["previous_response_id"] == "second"


def test_reasoning_without_its_call_is_not_left_in_the_history():
    seen = Upstream(RESPONSES, BAD, GOOD).ask(stream=True)
    assert [item["type"] for item in seen.turn] == ["reasoning", "function_call"]


@every_api
@both_ways
def test_a_spent_budget_is_an_error_that_the_sdk_does_not_retry(api, stream):
    upstream = Upstream(api, BAD, BAD, max_attempts=2)
    with pytest.raises(SDK_ERRORS, match=r"(?s)no acceptable tool call in 2 attempts.*not of type"):
        upstream.ask(stream=stream)
    assert len(upstream.received) == 2


@both_ways
@pytest.mark.parametrize(
    ("api", "more"),
    [
        (CHAT, {"web_search_options": {}}),
        (RESPONSES, {"conversation": "conv_1"}),
        (RESPONSES, {"previous_response_id": "resp_1"}),
        (RESPONSES, {"tools": [*request_for(RESPONSES)["tools"], {"type": "code_interpreter"}]}),
        (MESSAGES, {"tools": [*request_for(MESSAGES)["tools"], {"type": "web_search_20250305"}]}),
    ],
)
def test_a_request_with_effects_is_sent_once(api, more, stream):
    upstream = Upstream(api, BAD)
    with pytest.raises(SDK_ERRORS, match="is sent once"):
        upstream.ask(stream=stream, **more)


@every_api
@both_ways
def test_an_example_that_the_model_stands_by_is_text(api, stream):
    example = Turn(f"A call looks so:\n```xml\n{LEAK}\n```\nThat is all.")
    upstream = Upstream(api, example, example, max_attempts=2)
    seen = upstream.ask(stream=stream)
    assert (seen.calls, example.text in seen.text) == ([], True)
    assert "only an example" in json.dumps(upstream.requests[1])


@every_api
@both_ways
def test_the_turn_goes_back_as_history_that_the_api_takes(api, stream):
    upstream = Upstream(api, Turn(f"<think>Look.</think>{LEAK}"), Turn("Done."))
    seen = upstream.ask(stream=stream)
    upstream.post(**{api.history: [{"role": "user", "content": "Go."}, *seen.turn]})
    history = json.dumps(upstream.requests[1][api.history])
    assert ("jsonladder" in history, SIGNATURE in history, "limit" in history) == (0, 1, 1)


def test_the_answer_to_a_call_that_a_stored_conversation_has_as_text():
    upstream = Upstream(RESPONSES, Turn(LEAK), Turn("Done."))
    call_id = upstream.ask().turn[-1]["call_id"]
    answer = {"type": "function_call_output", "call_id": call_id, "output": "a.txt"}
    upstream.post(previous_response_id="r", input=[answer])
    (told,) = upstream.requests[1]["input"]
    assert (told["role"], told["content"][-5:]) == ("user", "a.txt")


@every_api
def test_broken_arguments_in_the_history_are_wrapped(api):
    cut = '{"command": "rm'
    turn = {
        CHAT: {"role": "assistant", "tool_calls": [{"function": {"name": "f", "arguments": cut}}]},
        RESPONSES: {"type": "function_call", "call_id": "1", "name": "f", "arguments": cut},
        MESSAGES: {"role": "assistant", "content": [{"type": "tool_use", "input": cut}]},
    }[api]
    upstream = Upstream(api, Turn("Done."))
    upstream.post(tools=[], **{api.history: [turn]})
    wrapped = {"invalid_json": cut}
    assert holds(upstream.requests[0], wrapped) or holds(upstream.requests[0], json.dumps(wrapped))


def json_request(api):
    schema = {"type": "object", "properties": {"n": {"type": "number"}}, "required": ["n"]}
    setting = {"type": "json_schema", "schema": schema}
    return {"tools": []} | {
        CHAT: {"response_format": {"type": "json_schema", "json_schema": {"schema": schema}}},
        RESPONSES: {"text": {"format": setting}},
        MESSAGES: {"output_config": {"format": setting}},
    }[api]


@every_api
def test_an_answer_in_json_is_mended_or_asked_for_again(api):
    upstream = Upstream(api, Turn('{"m": 1}'), Turn("<think>Hm?</think>```json\n{n: 1.10,}\n```"))
    reply = api.adapter.read(upstream.post(**json_request(api)).json())
    assert (reply.text, reply.reasoning[-3:]) == ('{"n": 1.10}', "Hm?")
    assert reply.usage.output_tokens == 6
    assert "required property" in json.dumps(upstream.requests[1])
    spent = Upstream(api, Turn("No."), max_attempts=1).post(**json_request(api))
    assert (spent.status_code, spent.json()["error"]["code"]) == (422, "answer_refused")


@every_api
def test_a_streamed_answer_passes_and_its_verdict_is_reported(api):
    turn = Turn("```json\n{m: 1}\n```")
    upstream = Upstream(api, turn)
    content = upstream.post(stream=True, **json_request(api)).content
    assert content == stream_of(api, events_of(api, turn))
    assert [result.cause for result in upstream.results] == ["schema"]


@every_api
@both_ways
@pytest.mark.parametrize("more", [{"tools": []}, {"tool_choice": "none"}], ids=str)
def test_markup_is_text_where_no_call_was_asked_for(api, stream, more):
    turn = Turn(f"<think>a</think>{LEAK}")
    content = Upstream(api, turn).post(stream=stream, **more).content
    whole = httpx2.Response(200, json=response_of(api, turn)).content
    assert content == (stream_of(api, events_of(api, turn)) if stream else whole)


@every_api
def test_errors_other_routes_and_headers_pass(api):
    limited = httpx2.Response(429, headers={"retry-after": "7"}, content=b"Slow down")
    zipped = gzip.compress(body := json.dumps(response_of(api, GOOD), indent=3).encode())
    healthy = httpx2.Response(
        200, headers={"content-encoding": "gzip", "x-id": "1"}, content=zipped
    )
    upstream = Upstream(api, BAD, limited, healthy, httpx2.Response(200, content=b"<tool_call>"))
    upstream.http.headers |= {"authorization": "Bearer k", "idempotency-key": "1"}
    response = upstream.post()
    assert (response.status_code, response.headers["retry-after"]) == (429, "7")
    assert [
        sorted(it.headers.keys() & {"authorization", "idempotency-key"}) for it in upstream.received
    ] == [
        ["authorization", "idempotency-key"],
        ["authorization"],
    ]
    response = upstream.post()
    assert (response.content, response.headers["x-id"]) == (body, "1")
    assert response.elapsed.total_seconds() > 0
    assert upstream.http.post("/v1/completions", json=request_for(api)).text == "<tool_call>"


@every_api
def test_an_error_in_a_stream_ends_it_and_takes_the_held_call_along(api):
    error = server_sent({"type": "error", "error": {"message": "Overloaded"}})
    begun = b"".join(map(server_sent, events_of(api, GOOD)[:-3]))
    content = Upstream(api, sse(begun + error)).post(stream=True).content
    assert (content.endswith(error), b"shell" in content) == (True, False)


@every_api
@pytest.mark.parametrize("body", [b"<html>", b"[]", b'{"choices": 1, "content": 1}', b""])
def test_nonsense_is_a_bad_gateway(api, body):
    for stream, response in [
        (False, httpx2.Response(200, content=body)),
        (True, sse(b"data: " + (body or b"?") + b"\n\n")),
    ]:
        answer = Upstream(api, response).post(stream=stream)
        assert "cannot be checked" in answer.text
        assert answer.status_code == 502 or (stream and body[:1] == b"{")


@every_api
def test_a_schema_that_does_not_compile_approves_nothing_and_breaks_nothing_else(api):
    upstream, schema = Upstream(api, Turn("Hello."), GOOD), {"properties": {"a": {"type": "text"}}}
    assert upstream.post(schema=schema).status_code == 200
    refused = upstream.post(schema=schema)
    assert (refused.status_code, "tool 'shell'" in refused.text) == (400, True)


@every_api
@both_ways
def test_unknown_fields_and_events_survive_a_mend(api, stream):
    def marked(node):
        if isinstance(node, list):
            return list(map(marked, node))
        if not isinstance(node, dict):
            return node
        is_marked = node.get("id") in ("call_0", "fc_call_0") or "usage" in node
        return {key: marked(node[key]) for key in node} | ({"x_seal": 1} if is_marked else {})

    turn = Turn(calls=[("shell", '{"command": "ls", "limit": "5"}')])
    events = marked(events_of(api, turn))
    events.insert(-3, {"type": "novel", "x_news": 2})
    whole = httpx2.Response(200, json=marked(response_of(api, turn)))
    content = (
        Upstream(api, sse(stream_of(api, events)) if stream else whole).post(stream=stream).content
    )
    found = events_in(content) if stream else json.loads(content)
    assert any(it.get("x_seal") and "shell" in json.dumps(it) for it in objects_in(found))
    assert any(it.get("x_seal") and "usage" in it for it in objects_in(found))
    assert not stream or any(event.get("x_news") for event in found)
    assert '"5' not in content.decode().replace("\\", "")


def objects_in(node):
    if isinstance(node, dict):
        yield node
    for inner in node.values() if isinstance(node, dict) else node if type(node) is list else ():
        yield from objects_in(inner)


@every_api
def test_text_flows_until_what_may_be_a_marker(api):
    received, progress = [], []

    def chunks():
        for event in events_of(api, Turn(f"Let me see. Now {LEAK}")):
            progress.append((event, "".join(received)))
            yield server_sent(event)

    upstream, accumulator = Upstream(api, sse(chunks())), api.adapter.Accumulator()
    with upstream.http.stream("POST", ROUTES[api], json=request_for(api, stream=True)) as response:
        for piece in response.iter_bytes():
            fragments = [it for event in events_in(piece) for it in accumulator.feed(event)]
            received += [it.text for it in fragments if it.kind == "text"]
    assert progress[-1][1] == "Let me see. Now"
    assert "".join(received).strip() == "Let me see. Now"


@both_ways
def test_every_choice_is_judged(stream):
    def with_second(turn):
        second = response_of(CHAT, turn)["choices"][0] | {"index": 1}
        if not stream:
            first = response_of(CHAT, GOOD)
            return httpx2.Response(200, json=first | {"choices": [*first["choices"], second]})
        others = [it | {"choices": [it["choices"][0] | {"index": 1}]} for it in CHAT.events(turn)]
        return sse(stream_of(CHAT, [*others, *events_of(CHAT, GOOD)]))

    upstream = Upstream(CHAT, with_second(BAD), with_second(Turn(LEAK)))
    client = openai.OpenAI(api_key="k", base_url=f"{NOWHERE}/v1", http_client=upstream.http)
    if stream:
        with client.chat.completions.stream(**request_for(CHAT, n=2)) as events:
            choices = events.get_final_completion().choices
    else:
        choices = client.chat.completions.create(**request_for(CHAT, n=2)).choices
    calls = [
        [json.loads(it.function.arguments) for it in one.message.tool_calls] for one in choices
    ]
    assert calls == [[LS], [LIMITED[1]]]


def test_tools_without_a_schema_are_judged_by_the_stop_alone():
    item = {"type": "custom_tool_call", "call_id": "1", "name": "patch", "input": "*** Begin"}
    whole = response_of(RESPONSES, Turn()) | {"output": [item]}
    script = (httpx2.Response(200, json=it) for it in (whole | {"status": "incomplete"}, whole))
    upstream = Upstream(RESPONSES, *script)
    assert upstream.post(tools=[{"type": "custom", "name": "patch"}]).json()["output"] == [item]
    assert upstream.requests[1]["input"][-1]["type"] == "custom_tool_call_output"


def test_a_tool_in_a_namespace():
    tools = [{"type": "namespace", "name": "os", "tools": request_for(RESPONSES)["tools"]}]
    leak = RENDER["hermes"]([("os.shell", LS)])
    (*_, call) = Upstream(RESPONSES, Turn(leak)).post(tools=tools).json()["output"]
    assert (call["namespace"], call["name"]) == ("os", "shell")


def test_a_server_that_never_says_why_it_stopped():
    events = [*CHAT.events(GOOD)][:-1]
    refused = Upstream(CHAT, sse(stream_of(CHAT, events)), max_attempts=1).post(stream=True)
    assert (b"assume_complete" in refused.content, b'"ls' in refused.content) == (True, False)
    taken = Upstream(CHAT, sse(stream_of(CHAT, events)), assume_complete=True).post(stream=True)
    assert taken.content == stream_of(CHAT, events)


def test_options_are_those_of_the_gate():
    assert Upstream(CHAT, Turn(calls=[("shell", "{'command': 'ls'}")])).ask().calls
    exact = Upstream(CHAT, Turn(calls=[("shell", "{'command': 'ls'}")]), GOOD, allow="exact")
    assert exact.ask().output_tokens == 6
    for options in {"allow": "guessed"}, {"max_attempts": 0}, {"deny": "nothing"}:
        with pytest.raises(ValueError, match=r"allow|max_attempts|deny"):
            Transport(**options)


def test_a_client_that_leaves_closes_the_upstream():
    closed = []

    class Endless(httpx2.SyncByteStream):
        def __iter__(self):
            while True:
                yield server_sent(chunk({"content": "on "}))

        def close(self):
            closed.append(True)

    endless = httpx2.Response(200, headers={"content-type": "text/event-stream"}, stream=Endless())
    http = Upstream(CHAT, endless).http
    with http.stream("POST", ROUTES[CHAT], json=request_for(CHAT, stream=True)) as response:
        next(response.iter_bytes())
    assert closed == [True]


@both_ways
def test_the_asynchronous_transport(stream):
    def answer(request):
        turn = GOOD if b"not run" in request.content else BAD
        if stream:
            return sse(stream_of(CHAT, events_of(CHAT, turn)))
        return httpx2.Response(200, json=response_of(CHAT, turn))

    async def ask():
        transport = AsyncTransport(httpx2.MockTransport(answer))
        async with httpx2.AsyncClient(transport=transport, base_url=NOWHERE) as http:
            return await http.post(ROUTES[CHAT], json=request_for(CHAT, stream=stream))

    assert json.dumps(json.dumps(LS)).encode() in asyncio.run(ask()).content


def test_the_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "guard_at_the_wire.py"), run_name="__main__")
    assert capsys.readouterr().out.splitlines() == [
        'Without the guard: {"command": "rm -r /srv/app',
        'With it: {"command": "rm -r /srv/app/tmp"}',
    ]
