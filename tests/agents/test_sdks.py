"""The official SDKs, driven against a mock transport that records what they send."""

import asyncio
import json

import pytest

import jsonladder as jl
from agents.servers import Server, holds
from agents.wire import (
    APIS,
    CHAT,
    CONVERSE,
    GENERATE_CONTENT,
    INTERACTIONS,
    MESSAGES,
    OLLAMA,
    RESPONSES,
    SIGNATURE,
    Turn,
    accumulate,
    api_name,
    calls_of,
    without_ending,
)

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
both_ways = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
ORDER = {
    "type": "object",
    "properties": {"sku": {"type": "string", "minLength": 4}, "max_count": {"type": "integer"}},
    "required": ["sku"],
}
BAD, GOOD = '{"sku": "a", "max_count": 2}', '{"sku": "abcd", "max_count": 2}'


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
    if api is CONVERSE:
        definition = request["outputConfig"]["textFormat"]["structure"]["jsonSchema"]
        return json.loads(definition["schema"])
    return request["format"] if api is OLLAMA else request["response_format"]["schema"]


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
    assert "Order it." in json.dumps(first)
    assert ("minLength" in json.dumps(first)) == (api is OLLAMA)  # Its model sees no format.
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
    assert api is OLLAMA or holds(server.tools(), api.adapter.lower(ORDER))
    assert server.is_forced() == (api is not OLLAMA)
    assert ("calling the tool `answer`" in json.dumps(server.history(0))) == (api is OLLAMA)
    assert holds(server.history(1)[-1], "answer" if api is OLLAMA else "call_0")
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
    assert holds(server.history(0), "Be brief.") == (api in (CHAT, RESPONSES, OLLAMA))


@every_api
def test_a_transport_error_passes_through(api):
    server = Server(api, 400, Turn(GOOD))
    with pytest.raises(Exception, match=r"400|Bad Request") as caught:
        jl.ask(server.model(), "Order it.", ORDER)
    sdks = ("openai", "anthropic", "google.genai", "botocore", "ollama")
    assert type(caught.value).__module__.startswith(sdks)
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
    assert api is OLLAMA or holds(server.tools(), api.adapter.lower(ORDER))
    assert holds(server.tools(), "Place an order.")
    second, third = server.history(1), server.history(2)
    assert third[: len(second)] == second
    assert holds(second, SIGNATURE)
    assert json.dumps(second).count("The call was not run") == 2
    assert json.dumps(third).count('"call_1"') == (
        0 if api is OLLAMA else 4
    )  # Its client drops ids.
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
    server = Server(api, without_ending(api, api.events(Turn(calls=[("order", GOOD)]))))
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


@pytest.mark.parametrize(
    "api", [api for api in APIS if api not in (MESSAGES, CONVERSE)], ids=api_name
)
def test_json_mode_sends_the_schema_in_the_prompt_and_wraps_a_list(api):
    server = Server(api, Turn(GOOD), Turn('{"wrapped_value": [1, 2]}'))
    model = server.model(via="json")
    assert jl.ask(model, "Order it.", ORDER).value == json.loads(GOOD)
    settings = {k: v for k, v in server.requests[0].items() if k != api.history}
    assert any(holds(settings, mode) for mode in ("json_object", "application/json", "json"))
    assert "sku" not in json.dumps(settings)
    assert "minLength" in json.dumps(server.history(0))
    assert jl.ask(model, "Count.", list[int]).value == [1, 2]
    assert "wrapped_value" in json.dumps(server.history(1))


@pytest.mark.parametrize("api", [MESSAGES, CONVERSE], ids=api_name)
def test_an_api_without_json_mode_says_so_before_any_request(api):
    with pytest.raises(ValueError, match="has no JSON mode; via='prompt'"):
        jl.ask(Server(api).model(via="json"), "Order it.", ORDER)


LIMITS = {
    CHAT: ("max_completion_tokens", {"max_completion_tokens": 9}),
    RESPONSES: ("max_output_tokens", {"max_output_tokens": 9}),
    MESSAGES: ("max_tokens", {"max_tokens": 9}),
    GENERATE_CONTENT: ("config.max_output_tokens", {"config": {"max_output_tokens": 9}}),
    INTERACTIONS: (
        "generation_config.max_output_tokens",
        {"generation_config": {"max_output_tokens": 9}},
    ),
    CONVERSE: ("inferenceConfig.maxTokens", {"inferenceConfig": {"maxTokens": 9}}),
    OLLAMA: ("options.num_predict", {"options": {"num_predict": 9}}),
}


@every_api
@both_ways
def test_a_reply_that_is_cut_twice_names_the_setting_to_raise(api, stream):
    setting, request = LIMITS[api]
    server = Server(api, Turn(GOOD[:9], is_cut=True), Turn(GOOD[:9], is_cut=True), Turn(GOOD))
    with pytest.raises(jl.AttemptsExhausted, match=f"cut off twice.*raise {setting} above 9"):
        jl.ask(server.model(stream=stream, **request), "Order it.", ORDER, max_attempts=5)
    assert len(server.requests) == 2


@every_api
def test_a_stream_that_drops_twice_is_asked_for_again(api):
    dropped = without_ending(api, api.events(Turn(GOOD)))
    server = Server(api, dropped, dropped, Turn(GOOD))
    assert len(jl.ask(server.model(stream=True), "Order it.", ORDER).attempts) == 3


@pytest.mark.parametrize("api", [api for api in APIS if api is not RESPONSES], ids=api_name)
def test_parts_in_chats_spelling_are_converted(api):
    server = Server(api, Turn("Hi."))
    parts = [{"type": "text", "text": "Look."}]
    server.model()([{"role": "system", "content": parts}, {"role": "user", "content": parts}])
    assert json.dumps(server.requests[0]).count('"Look."') == 2
    assert holds(server.history(0), "text") == (api in (CHAT, MESSAGES, INTERACTIONS))


@every_api
def test_retry_messages_are_what_ask_appends(api):
    for turn in (Turn(BAD), Turn(calls=[("answer", BAD)])):
        server = Server(api, turn, Turn(GOOD), Turn(GOOD))
        answer = jl.ask(server.model(via="tool"), "Order it.", ORDER)
        added = api.adapter.retry_messages(answer.replies[0], answer.attempts[0].feedback())
        server.model()([{"role": "user", "content": "Again."}, *added])
        assert server.history(2)[1:] == server.history(1)[1:]
