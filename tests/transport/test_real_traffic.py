"""Requests as coding agents make them, and streams as compatible servers send them."""

import json
import re

import httpx2
import pytest

from agents.servers import server_sent
from agents.wire import CHAT, MESSAGES, RESPONSES, SIGNATURE, Turn, api_name, call_chunk, chunk
from calls.render import RENDER
from transport.upstream import (
    APIS,
    BAD,
    GOOD,
    LS,
    ROUTES,
    SHELL,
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
LEAK = RENDER["hermes"]([("shell", LS)])
DAMAGED = Turn(calls=[("shell", "{'command': 'ls'}")])


def with_second_tool(api):
    (tool,) = request_for(api)["tools"]
    return [tool, json.loads(json.dumps(tool).replace("shell", "other"))]


@every_api
@both_ways
@pytest.mark.parametrize("after", ["", f"\nNow:\n{LEAK}"], ids=["alone", "before a call"])
def test_an_example_stays_where_it_stood_and_is_sent_once(api, stream, after):
    prose = f"語 looks so:\n```\n{LEAK}\n```\nThat is all.{after.removesuffix(LEAK)}".strip()
    turn = Turn(f"<think>語</think>{prose}\n{LEAK * bool(after)}")
    seen = Upstream(api, turn, turn, max_attempts=2).ask(stream=stream)
    assert (seen.text, len(seen.calls)) == (prose, bool(after))


@both_ways
def test_reasoning_that_begins_as_the_answer_does_is_moved_too(stream):
    turn = Turn("Yes, I think.</think>Yes")
    body = stream_of(CHAT, events_of(CHAT, turn)) if stream else json.dumps(response_of(CHAT, turn))
    body = (body if stream else body.encode()).replace(SIGNATURE.encode(), b"")
    response = sse(body) if stream else httpx2.Response(200, content=body)
    seen = Upstream(CHAT, response, thinking=True).ask(stream=stream)
    assert (seen.reasoning, seen.text) == ("Yes, I think.", "Yes")


@pytest.mark.parametrize(
    ("api", "choice"),
    [
        (CHAT, "none"),
        (CHAT, {"type": "function", "function": {"name": "other"}}),
        (CHAT, {"allowed_tools": {"tools": [{"function": {"name": "other"}}]}}),
        (RESPONSES, {"type": "allowed_tools", "tools": [{"type": "function", "name": "other"}]}),
        (MESSAGES, {"type": "tool", "name": "other"}),
    ],
)
def test_no_call_passes_that_the_tool_choice_forbids(api, choice):
    request = {"tools": with_second_tool(api), "tool_choice": choice}
    upstream = Upstream(api, GOOD, Turn(LEAK), Turn(calls=[("other", json.dumps(LS))]))
    assert upstream.ask(**request).calls == [("other", LS)] * (choice != "none")


@pytest.mark.parametrize("name", ["remove", "shell"])
def test_a_custom_tool_that_was_not_offered(name):
    item = {"type": "custom_tool_call", "call_id": "1", "name": name, "input": json.dumps(LS)}
    whole = httpx2.Response(200, json=response_of(RESPONSES, Turn()) | {"output": [item]})
    assert Upstream(RESPONSES, whole, max_attempts=1).post().status_code == 422


def test_a_search_adds_tools_to_a_namespace():
    shell, other = with_second_tool(RESPONSES)
    broken = other | {"name": "broken", "parameters": {"type": "text"}}
    found = {"type": "namespace", "name": "os", "tools": [other, broken]}
    upstream = Upstream(RESPONSES, Turn(RENDER["hermes"]([("os.shell", LS), ("os.other", LS)])))
    seen = upstream.ask(
        tools=[found | {"tools": [shell]}], input=[{"type": "tool_search_output", "tools": [found]}]
    )
    assert seen.calls == [("shell", LS), ("other", LS)]


@pytest.mark.parametrize(
    ("api", "more"),
    [
        (CHAT, {"max_tokens": -1}),
        (CHAT, {"schema": SHELL | {"required": None}}),
        (MESSAGES, {"tools": [{"type": "bash_20250124", "name": "shell"}]}),
    ],
    ids=["no limit", "required is null", "a built-in tool"],
)
def test_a_healthy_call_for_an_unusual_request(api, more):
    assert Upstream(api, GOOD).ask(**more).calls == [("shell", LS)]


def test_a_streamed_answer_passes_even_if_its_schema_does_not_compile():
    wanted = {"type": "json_schema", "json_schema": {"schema": {"type": "text"}}}
    response = Upstream(CHAT, Turn("{}")).post(stream=True, tools=[], response_format=wanted)
    assert response.content == stream_of(CHAT, events_of(CHAT, Turn("{}")))


def test_a_request_that_only_the_server_can_read_gets_no_unchecked_call():
    body = json.dumps(request_for(CHAT)).replace("Go.", "é").encode("latin-1")
    taken, refused = httpx2.Response(200, json=response_of(CHAT, BAD)), httpx2.Response(418)
    http = Upstream(CHAT, taken, refused).http
    assert [http.post(ROUTES[CHAT], content=body).status_code for _ in "12"] == [400, 418]


def test_references_to_items_that_the_server_never_had_leave_the_history():
    upstream = Upstream(RESPONSES, Turn(f"<think>Look.</think>{LEAK}"), Turn("Done."))
    references = [{"type": "item_reference", "id": item["id"]} for item in upstream.ask().turn]
    upstream.post(input=references)
    assert upstream.requests[1]["input"] == [{"type": "item_reference", "id": "rs"}]


@pytest.mark.parametrize(
    ("calls", "count"),
    [
        ([call_chunk(json.dumps(LS), "shell", index=0, id=id_) for id_ in "ab"], 2),
        ([call_chunk(it, "shell", index=0, id="a") for it in ('{"command"', ': "ls"}')], 1),
        ([call_chunk(LS, "shell", index=0, id="a")], 1),
    ],
    ids=["one index for all", "the name in each chunk", "arguments as an object"],
)
def test_the_sdk_puts_together_the_calls_that_were_approved(calls, count):
    events = events_of(CHAT, GOOD)
    upstream = Upstream(CHAT, sse(stream_of(CHAT, [events[0], *calls, *events[-2:]])))
    assert upstream.ask(stream=True).calls == [("shell", LS)] * count


def test_an_error_takes_along_the_call_in_its_own_chunk():
    event = call_chunk('{"command": 1}', "shell", index=0) | {"error": {"message": "Overloaded"}}
    content = Upstream(CHAT, sse(server_sent(event))).post(stream=True).content
    assert events_in(content) == [{"error": {"message": "Overloaded"}}]


def ended_late(api, turn):
    """llama.cpp ends no part of a reply before the whole."""
    *events, before, last = events_of(api, turn)
    events += [before] * (api is RESPONSES)
    late = [it for it in events if re.search(r"block_stop|\.done|signature_delta", str(it))]
    early = [it for it in events if it not in late]
    if api is RESPONSES:
        early[1] = early[1] | {"item": early[1]["item"] | {"encrypted_content": ""}}
    events = [*early, *late, *[before] * (api is MESSAGES), last]
    return [it | {"sequence_number": n} for n, it in enumerate(events)]


@pytest.mark.parametrize("api", [RESPONSES, MESSAGES], ids=api_name)
@pytest.mark.parametrize(
    "turns",
    [[DAMAGED], [Turn(LEAK)], [Turn(f"So.\n{LEAK}")], [Turn("So.", BAD.calls), GOOD]],
    ids=["damaged", "leak", "after prose", "again"],
)
def test_parts_that_the_server_ends_late_are_ended_whole(api, turns):
    def upstream():
        return Upstream(api, *(sse(stream_of(api, ended_late(api, turn))) for turn in turns))

    seen = upstream().ask(stream=True)
    assert (seen.calls, SIGNATURE in json.dumps(seen.turn)) == ([("shell", LS)], True)
    events = events_in(upstream().post(stream=True).content)
    begun, ended = (
        [it.get("index", it.get("output_index")) for it in events if it["type"].endswith(kinds)]
        for kinds in (("block_start", "item.added"), ("block_stop", "item.done"))
    )
    assert begun == ended == list(range(len(begun)))


def test_no_blank_text_is_left_where_a_call_stood():
    events = events_of(MESSAGES, Turn(f"\n\n   {LEAK}"))
    opener = next(n for n, it in enumerate(events) if it.get("index") == 1)
    events.insert(opener + 1, {"type": "ping"})
    (turn,) = Upstream(MESSAGES, sse(stream_of(MESSAGES, events))).ask(stream=True).turn
    assert [block["type"] for block in turn["content"]] == ["thinking", "tool_use"]


@pytest.mark.parametrize(
    ("api", "news"),
    [
        (CHAT, chunk() | {"choices": [{"index": 0, "delta": {}, "x_news": 1}]}),
        (CHAT, chunk({"tool_calls": [{"index": 1, "function": {"name": "shell", "x_news": 1}}]})),
        (RESPONSES, {"type": "response.x_news", "item_id": "fc_call_0", "output_index": 1}),
        (MESSAGES, {"type": "content_block_delta", "index": 1, "delta": {"type": "x_news"}}),
    ],
)
def test_what_we_do_not_know_of_a_held_call_survives_its_mend(api, news):
    events = events_of(api, DAMAGED)
    if "shell" in json.dumps(news):
        events.insert(-2, news)
        news = call_chunk(json.dumps(LS), index=1)
    events.insert(-2 if api is CHAT else -3, news)
    content = Upstream(api, sse(stream_of(api, events))).post(stream=True).content
    assert (str(events_in(content)).count("x_news"), b"'ls'" in content) == (1, False)


def test_a_refusal_in_a_later_attempt_reaches_the_client():
    part = {"type": "refusal", "refusal": "I will not."}
    item = {"type": "message", "id": "no", "role": "assistant", "content": [part]}
    response = response_of(RESPONSES, Turn()) | {"output": [item]}
    refusal = sse(server_sent({"type": "response.completed", "response": response}))
    assert Upstream(RESPONSES, BAD, refusal).ask(stream=True).turn[-1]["content"] == [part]


@pytest.mark.parametrize("more", [{}, {"tools": [], "response_format": {"type": "json_object"}}])
def test_the_servers_own_keep_alives_do_not_wait(more):
    comment, received = b": OPENROUTER PROCESSING\n\n", []

    def chunks():
        yield comment
        assert received == [comment]
        yield stream_of(CHAT, events_of(CHAT, Turn("{}")))

    request = request_for(CHAT, stream=True, **more)
    with Upstream(CHAT, sse(chunks())).http.stream("POST", ROUTES[CHAT], json=request) as response:
        for piece in response.iter_bytes():
            received.append(piece)
    assert received[-1].endswith(b"[DONE]\n\n")


@pytest.mark.parametrize(("error", "attempts"), [(httpx2.ReadTimeout, 1), (httpx2.ReadError, 3)])
def test_a_server_that_breaks_off_in_a_call_is_not_blamed_on_the_model(error, attempts):
    def chunks():
        yield from map(server_sent, events_of(CHAT, GOOD)[:3])
        raise error("gone")

    upstream = Upstream(CHAT, *(sse(chunks()) for _ in range(3)))
    with pytest.raises(error):
        upstream.post(stream=True)
    assert len(upstream.received) == attempts


@every_api
def test_the_servers_error_in_a_later_attempt_passes(api):
    body = {"error": {"type": "rate_limit_error", "message": "Slow down"}}
    streamed = Upstream(api, BAD, httpx2.Response(429, json=body)).post(stream=True)
    assert events_in(streamed.content)[-1]["error"] == body["error"]
    assert (b"event: error" in streamed.content) == (api is not CHAT)
    # OpenRouter has sent its status before the model fails.
    whole = Upstream(api, BAD, httpx2.Response(200, json=body)).post()
    assert whole.json()["error"] == body["error"]
