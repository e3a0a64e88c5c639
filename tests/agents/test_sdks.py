"""The official SDKs, driven against a mock transport that records what they send."""

import asyncio
import json

import anthropic
import httpx2
import openai
import pytest
from google import genai

import jsonladder as jl
from agents.wire import (
    APIS,
    CHAT,
    GENERATE_CONTENT,
    INTERACTIONS,
    MESSAGES,
    RESPONSES,
    SIGNATURE,
    Turn,
    accumulate,
    api_name,
    calls_of,
)

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
ORDER = {
    "type": "object",
    "properties": {"sku": {"type": "string", "minLength": 4}, "max_count": {"type": "integer"}},
    "required": ["sku"],
}
BAD, GOOD = '{"sku": "a", "max_count": 2}', '{"sku": "abcd", "max_count": 2}'


class Server:
    """Answers each request with the next Turn, list of events or HTTP status."""

    def __init__(self, api, *turns):
        self.api, self.turns, self.requests = api, list(turns), []

    def __call__(self, request):
        self.requests.append(body := json.loads(request.content))
        turn = self.turns.pop(0)
        if isinstance(turn, int):
            return httpx2.Response(turn, json={"error": {"code": turn, "message": "no"}})
        if not body.get("stream") and "stream" not in request.url.path:
            return httpx2.Response(200, json=self.api.response(turn))
        events = turn if isinstance(turn, list) else self.api.events(turn)
        text = "".join(
            (f"event: {e['type']}\n" if "type" in e else "") + f"data: {json.dumps(e)}\n\n"
            for e in events
        )
        return httpx2.Response(200, text=text, headers={"content-type": "text/event-stream"})

    def client(self, is_async=False):
        transport = httpx2.MockTransport(self)
        plain, waiting = httpx2.Client(transport=transport), httpx2.AsyncClient(transport=transport)
        if self.api in (GENERATE_CONTENT, INTERACTIONS):
            options = {"httpx_client": plain, "httpx_async_client": waiting}
            return genai.Client(api_key="dummy", vertexai=False, http_options=options)
        kinds = (openai.OpenAI, openai.AsyncOpenAI)
        if self.api is MESSAGES:
            kinds = (anthropic.Anthropic, anthropic.AsyncAnthropic)
        http_client = waiting if is_async else plain
        return kinds[is_async](api_key="dummy", max_retries=0, http_client=http_client)

    def model(self, is_async=False, **request):
        if self.api is INTERACTIONS:
            request = {"store": False} | request
        return self.api.adapter.model(self.client(is_async), "m", **request)

    def history(self, number):
        return self.requests[number][self.api.history]


def sent_schema(api, request):
    if api is CHAT:
        assert request["response_format"]["json_schema"]["strict"] is True
        return request["response_format"]["json_schema"]["schema"]
    if api is RESPONSES:
        assert request["text"]["format"]["strict"] is True
        return request["text"]["format"]["schema"]
    if api is MESSAGES:
        return request["output_config"]["format"]["schema"]
    if api is GENERATE_CONTENT:
        assert request["generationConfig"]["responseMimeType"] == "application/json"
        return request["generationConfig"]["responseJsonSchema"]
    return request["response_format"]["schema"]


def holds(whole, part):
    """Whether `part` stands anywhere in the JSON data `whole`."""
    inner = whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ()
    return whole == part or any(holds(item, part) for item in inner)


@every_api
@both_ways
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_ask_retries_with_the_whole_turn_and_the_errors(api, stream, is_async):
    server = Server(api, Turn(BAD), Turn(GOOD))
    model = server.model(is_async, stream=stream)
    if is_async:
        answer = asyncio.run(jl.aask(model, "Order it.", ORDER))
    else:
        answer = jl.ask(model, "Order it.", ORDER)
    assert answer.value == json.loads(GOOD)
    assert [sent_schema(api, r) for r in server.requests] == [api.adapter.lower(ORDER)] * 2
    first, second = server.history(0), server.history(1)
    assert holds(first, "Order it.")
    assert second[: len(first)] == first
    assert holds(second[len(first) : -1], BAD)
    assert holds(second[len(first) : -1], SIGNATURE)
    assert holds(second[-1], answer.attempts[0].feedback())


@every_api
@both_ways
def test_ask_through_a_tool_answers_the_call(api, stream):
    server = Server(api, Turn(calls=[("answer", BAD)]), Turn(calls=[("answer", GOOD)]))
    answer = jl.ask(server.model(via="tool", stream=stream), "Order it.", ORDER)
    assert answer.value == json.loads(GOOD)
    assert holds(server.requests[0]["tools"], api.adapter.lower(ORDER))
    assert holds({k: v for k, v in server.requests[0].items() if k != "tools"}, "answer")
    assert holds(server.history(1)[-1], "call_0")
    assert "$.sku" in json.dumps(server.history(1)[-1])


@every_api
def test_ask_through_the_prompt_sends_no_format(api):
    server = Server(api, Turn(f"```json\n{GOOD}\n```"))
    assert jl.ask(server.model(via="prompt"), "Order it.", ORDER).value == json.loads(GOOD)
    assert "minLength" in json.dumps(server.history(0))
    assert not holds(server.requests[0], api.adapter.lower(ORDER))


@every_api
def test_a_system_message_goes_where_the_api_wants_it(api):
    server = Server(api, Turn(GOOD))
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Order it."}]
    jl.ask(server.model(), prompt, ORDER)
    assert holds(server.requests[0], "Be brief.")
    assert holds(server.history(0), "Be brief.") == (api in (CHAT, RESPONSES))


@every_api
def test_a_transport_error_passes_through(api):
    server = Server(api, 400, Turn(GOOD))
    with pytest.raises(Exception, match="400") as caught:
        jl.ask(server.model(), "Order it.", ORDER)
    assert type(caught.value).__module__.startswith(("openai", "anthropic", "google.genai"))
    assert len(server.requests) == 1


def test_a_stored_interaction_is_continued_by_its_id():
    server = Server(INTERACTIONS, Turn(BAD), Turn(GOOD))
    answer = jl.ask(server.model(store=True), "Order it.", ORDER)
    assert server.requests[1]["previous_interaction_id"] == "i"
    assert len(server.history(1)) == 1
    assert holds(server.history(1), answer.attempts[0].feedback())


@every_api
@both_ways
def test_an_agent_loop_answers_every_call(api, stream):
    toolbox = jl.Toolbox({"order": ORDER}, descriptions={"order": "Place an order."})
    cut = Turn("Ordering.", [("order", GOOD), ("order", '{"sku": "abcd", "max_count": 2')], True)
    server = Server(api, cut, Turn(calls=[("order", GOOD), ("nap", "{}")]), Turn("Done."))
    model = server.model(tools=api.adapter.tools(toolbox), stream=stream)
    history, ran = [{"role": "user", "content": "Order it."}], []
    while (reply := model(history)).tool_calls:
        answers = []
        for checked in toolbox.check(reply):
            if checked.ok:
                ran.append(checked.arguments)
                answers.append(api.adapter.tool_result(checked.call, {"placed": True}))
            else:
                answers.append(api.adapter.tool_error(checked.call, checked.result))
        history += api.adapter.follow_up(reply, answers)
    assert (reply.text, ran) == ("Done.", [json.loads(GOOD)])
    assert holds(server.requests[0]["tools"], api.adapter.lower(ORDER))
    assert holds(server.requests[0]["tools"], "Place an order.")
    second, third = server.history(1), server.history(2)
    assert third[: len(second)] == second
    assert holds(second, SIGNATURE)
    assert json.dumps(second).count("The call was not run") == 2
    assert json.dumps(third).count('"call_1"') == 4
    assert "no tool named 'nap'" in json.dumps(third)
    assert not holds(third, cut.calls[1][1]) or "invalid_json" in json.dumps(third)


@every_api
@both_ways
def test_arguments_survive_the_sdks_objects(api, stream):
    arguments = {"a_b": None, "deep": {"parsed": None, "x": [None, 1.5]}, "big": 2**70, "é": "\n"}
    server = Server(api, Turn(calls=[("f", json.dumps(arguments))]), Turn("Done."))
    model = server.model(stream=stream)
    reply = model([{"role": "user", "content": "Go."}])
    assert (reply.stop, calls_of(reply)) == ("complete", [("f", arguments)])


@every_api
def test_a_stream_that_just_ends_is_truncated(api):
    events = list(api.events(Turn(calls=[("order", GOOD)])))
    server = Server(api, events[: -2 if api is MESSAGES else -1])
    reply = server.model(stream=True)([{"role": "user", "content": "Go."}])
    assert reply.stop == "truncated"
    assert [checked.ok for checked in jl.Toolbox({"order": ORDER}).check(reply)] == [False]


def test_the_cut_list_that_the_sdk_closes_is_refused():
    server = Server(MESSAGES, Turn(calls=[("delete", '{"ids":[1,2')], is_cut=True))
    request = {"model": "m", "max_tokens": 9, "messages": [{"role": "user", "content": "Go."}]}
    with server.client().messages.stream(**request) as events:
        reply = accumulate(MESSAGES, events)
        final = MESSAGES.adapter.read(events.get_final_message())
    assert final.tool_calls[0].arguments == {"ids": [1, 2]}
    assert reply.tool_calls[0].arguments == '{"ids":[1,2'
    toolbox = jl.Toolbox({"delete": {"type": "object"}})
    assert not any(toolbox.check(reply) + toolbox.check(final))


@pytest.mark.parametrize("api", [CHAT, RESPONSES, MESSAGES], ids=api_name)
def test_the_events_of_the_sdks_stream_helpers_are_read(api):
    client = Server(api, Turn("Ordering now.", [("order", GOOD)])).client()
    messages = [{"role": "user", "content": "Go."}]
    if api is CHAT:
        helper = client.chat.completions.stream(model="m", messages=messages)
    elif api is RESPONSES:
        helper = client.responses.stream(model="m", input=messages)
    else:
        helper = client.messages.stream(model="m", messages=messages, max_tokens=9)
    with helper as events:
        reply = accumulate(api, events)
    assert (reply.text, reply.stop) == ("Ordering now.", "complete")
    assert calls_of(reply) == [("order", json.loads(GOOD))]
    assert "parsed" not in json.dumps(api.adapter.follow_up(reply, [{}]))


def test_an_async_client_needs_aask():
    with pytest.raises(TypeError, match="use aask"):
        jl.ask(Server(CHAT).model(is_async=True), "Order it.", ORDER)
