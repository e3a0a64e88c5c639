"""`read` and `Accumulator`, on plain dicts."""

import copy
import json
import pickle
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from agents.wire import (
    APIS,
    CHAT,
    CONVERSE,
    GENERATE_CONTENT,
    INTERACTIONS,
    MESSAGES,
    OLLAMA,
    RESPONSES,
    Turn,
    accumulate,
    api_name,
    call_chunk,
    calls_of,
    candidate,
    chunk,
    without_ending,
)
from jsonladder.providers import ResponseError

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
TURN = Turn("Two calls.", [("a", '{"ids": [1, 22]}'), ("b", '{"s": "x}"}')])
CALLS = [("a", {"ids": [1, 22]}), ("b", {"s": "x}"})]
TOOLS = jl.Toolbox({"a": {"type": "object"}, "b": {"type": "object"}})
FINISH = chunk(finish="tool_calls")


def approved(reply):
    return [(checked.call.name, checked.arguments) for checked in TOOLS.check(reply) if checked]


@every_api
def test_a_response_and_its_stream_read_alike(api):
    response, events = api.response(TURN), list(api.events(TURN))
    untouched = copy.deepcopy([response, events])
    for reply in (api.adapter.read(response), accumulate(api, events)):
        assert (reply.text, reply.stop, calls_of(reply)) == ("Two calls.", "complete", CALLS)
        assert [call.id for call in reply.tool_calls] == ["call_0", "call_1"]
        assert approved(pickle.loads(pickle.dumps(reply))) == CALLS
        assert api.adapter.follow_up(reply, [{}, {}])
    assert [response, events] == untouched


def with_stop(api, value):
    response = api.response(Turn("{}"))
    if api is CHAT:
        response["choices"][0]["finish_reason"] = value
    elif api is GENERATE_CONTENT:
        response["candidates"][0]["finishReason"] = value
    elif api is RESPONSES and value and ":" in value:
        status, reason = value.split(":")
        response |= {"status": status, "incomplete_details": {"reason": reason}}
    else:
        keys = {MESSAGES: "stop_reason", CONVERSE: "stopReason", OLLAMA: "done_reason"}
        response[keys.get(api, "status")] = value
    return response


@pytest.mark.parametrize(
    ("api", "stop", "values"),
    [
        (CHAT, "complete", "stop tool_calls function_call eos eos_token"),
        (CHAT, "truncated", "length model_length"),
        (CHAT, "refused", "content_filter"),
        (CHAT, "failed", "abort repetition"),
        (RESPONSES, "truncated", "incomplete incomplete:max_output_tokens incomplete:max_messages"),
        (RESPONSES, "truncated", "incomplete:reasoning_deadline_exceeded"),
        (RESPONSES, "refused", "incomplete:content_filter"),
        (RESPONSES, "paused", "queued in_progress incomplete:steered"),
        (RESPONSES, "failed", "failed cancelled"),
        (MESSAGES, "complete", "end_turn tool_use stop_sequence"),
        (MESSAGES, "truncated", "max_tokens model_context_window_exceeded"),
        (MESSAGES, "refused", "refusal"),
        (MESSAGES, "paused", "pause_turn compaction server_timeout"),
        (MESSAGES, "failed", "schema_enforcement_failed"),
        (GENERATE_CONTENT, "truncated", "MAX_TOKENS"),
        (GENERATE_CONTENT, "refused", "SAFETY RECITATION BLOCKLIST PROHIBITED_CONTENT SPII"),
        (GENERATE_CONTENT, "paused", "CONTINUATION"),
        (GENERATE_CONTENT, "failed", "MALFORMED_FUNCTION_CALL OTHER FINISH_REASON_UNSPECIFIED"),
        (INTERACTIONS, "complete", "completed requires_action"),
        (INTERACTIONS, "truncated", "incomplete budget_exceeded"),
        (INTERACTIONS, "paused", "queued in_progress idle requires_continuation"),
        (INTERACTIONS, "failed", "failed cancelled"),
        (CONVERSE, "complete", "end_turn tool_use stop_sequence"),
        (CONVERSE, "truncated", "max_tokens model_context_window_exceeded"),
        (CONVERSE, "refused", "guardrail_intervened content_filtered"),
        (CONVERSE, "failed", "malformed_model_output malformed_tool_use"),
        (OLLAMA, "truncated", "length"),
        (OLLAMA, "failed", "load unload"),
    ],
    ids=api_name,
)
def test_stop_values(api, stop, values):
    assert {api.adapter.read(with_stop(api, value)).stop for value in values.split()} == {stop}


@every_api
@pytest.mark.parametrize("value", [None, "", "something_new"])
def test_an_unknown_or_missing_stop_is_not_complete(api, value):
    reply = api.adapter.read(with_stop(api, value))
    assert reply.stop == "failed"
    assert not jl.parse(reply).ok


def test_refusals_keep_their_text():
    chat = CHAT.response(Turn())
    chat["choices"][0]["message"]["refusal"] = "No."
    responses = RESPONSES.response(Turn("x"))
    responses["output"][1]["content"] = [{"type": "refusal", "refusal": "No."}]
    replies = [
        CHAT.adapter.read(chat),
        accumulate(CHAT, [chunk({"refusal": "N"}), chunk({"refusal": "o."}, "stop")]),
        RESPONSES.adapter.read(responses),
        MESSAGES.adapter.read(
            with_stop(MESSAGES, "refusal") | {"stop_details": {"explanation": "No."}}
        ),
        GENERATE_CONTENT.adapter.read({"promptFeedback": {"blockReason": "No."}}),
    ]
    assert {(reply.stop, reply.reason) for reply in replies} == {("refused", "No.")}


def test_commentary_and_server_tools_are_left_out():
    response = RESPONSES.response(Turn('{"a": 1}'))
    aside = RESPONSES.response(Turn('Say {"a": 0}'))["output"][1] | {"phase": "commentary"}
    response["output"].insert(1, aside)
    assert RESPONSES.adapter.read(response).text == '{"a": 1}'
    message = MESSAGES.response(TURN)
    message["content"][2]["type"] = "server_tool_use"
    assert calls_of(MESSAGES.adapter.read(message)) == CALLS[1:]


ARGUMENTS = st.dictionaries(
    st.text("ab", max_size=2),
    st.integers() | st.text('x"}{é', max_size=6) | st.lists(st.integers(0, 99), max_size=3),
    max_size=3,
)


@given(st.sampled_from(APIS), st.lists(st.tuples(st.sampled_from("ab"), ARGUMENTS), max_size=3))
def test_no_cut_of_a_stream_approves_an_unfinished_call(api, calls):
    turn = Turn("Hi.", [(name, json.dumps(data) if data else "") for name, data in calls])
    events = list(api.events(turn))
    ending = len(without_ending(api, events)) + 1
    accumulator = api.adapter.Accumulator()
    for seen, event in enumerate(events):
        assert approved(accumulator.close()) == (calls if seen >= ending else [])
        accumulator.feed(event)
    assert approved(accumulator.close()) == calls


@pytest.mark.parametrize("api", [CHAT, RESPONSES, MESSAGES, INTERACTIONS, CONVERSE], ids=api_name)
def test_cut_arguments_under_a_clean_stop_are_refused(api):
    text = '{"ids": [1, 22], "s": "x}"}'
    for length in range(1, len(text)):
        reply = accumulate(api, api.events(Turn(calls=[("a", text[:length])])))
        assert reply.tool_calls[0].arguments == text[:length]
        assert approved(reply) == []


@every_api
def test_an_error_event_fails_the_reply(api):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy."}}
    if api is RESPONSES:
        error = {"type": "error", "code": "server_error", "message": "Busy."}
    elif api is INTERACTIONS:
        error = {"event_type": "error", "error": {"message": "Busy."}}
    elif api is CONVERSE:
        error = {"throttlingException": {"message": "Busy."}}
    elif api is OLLAMA:
        error = {"error": "Busy."}
    events = list(api.events(TURN))
    reply = accumulate(api, [*events[:3], error, *events[3:]])
    assert (reply.stop, reply.reason, approved(reply)) == ("failed", "Busy.", [])
    assert api.adapter.read({"error": {"message": "Busy."}}).reason == "Busy."


@every_api
def test_unknown_events_are_passed_over(api):
    noise = [{"type": "ping"}, {"type": "novel", "delta": 3}, {}]
    events = [item for event in api.events(TURN) for item in (event, *noise)]
    assert approved(accumulate(api, [*events, "[DONE]"])) == CALLS


@every_api
def test_fragments_spell_the_text_and_each_call(api):
    accumulator, seen = api.adapter.Accumulator(), {}
    for event in api.events(TURN):
        for fragment in (f for f in accumulator.feed(event) if f.kind != "reasoning"):
            key = fragment.call, fragment.name
            seen[key] = seen.get(key, "") + fragment.text
    expected = {(n, name): text for n, (name, text) in enumerate(TURN.calls)}
    assert seen == {(None, None): "Two calls."} | expected


@every_api
def test_a_stream_follows_each_call_from_whenever_it_is_asked_for(api):
    accumulator, snapshots = api.adapter.Accumulator(), []
    early = accumulator.stream(0)
    for event in api.events(Turn('{"text": 1}', TURN.calls)):
        accumulator.feed(event)
        snapshots.append(early.snapshot())
    assert accumulator.stream(0) is early
    assert (snapshots[0], snapshots[-1]) == (None, CALLS[0][1])
    assert {"ids": []} in snapshots or api in (GENERATE_CONTENT, OLLAMA)  # Their calls come whole.
    assert accumulator.stream(1).snapshot() == CALLS[1][1]
    assert accumulator.stream().snapshot() == {"text": 1}


A, B = '{"ids": [1, ', "22]}"
SECOND = '{"s": "x}"}'
DEVIATIONS = {
    "interleaved": [
        call_chunk(A, "a", index=0, id="1"),
        call_chunk(SECOND, "b", index=1, id="2"),
        call_chunk(B, index=0),
    ],
    "no index": [call_chunk(A, "a", id="1"), call_chunk(B), call_chunk(SECOND, "b", id="2")],
    "no index or id": [call_chunk(A, "a"), call_chunk(B), call_chunk(SECOND, "b")],
    "index always 0": [
        call_chunk(A + B, "a", index=0, id="1"),
        call_chunk(SECOND, "b", index=0, id="2"),
    ],
    "first index is 1": [
        call_chunk(A, "a", index=1, id="1"),
        call_chunk(B, index=1),
        call_chunk(SECOND, "b", index=2, id="2"),
    ],
    "id and name repeated": [
        call_chunk(A, "a", index=0, id="1"),
        call_chunk(B, "a", index=0, id="1"),
        call_chunk(SECOND, "b", index=1, id="2"),
    ],
    "id changes": [
        call_chunk(A, "a", index=0, id="1"),
        call_chunk(B, "a", index=0, id="other"),
        call_chunk(SECOND, "b", index=1, id="2"),
    ],
    "objects": [call_chunk(data, name, index=n) for n, (name, data) in enumerate(CALLS)],
    "empty first choices": [chunk(choices=[]), *list(CHAT.events(TURN))[:-1]],
}


@pytest.mark.parametrize("name", DEVIATIONS)
@pytest.mark.parametrize("finish", ["tool_calls", "stop"])
def test_deviations_of_compatible_servers(name, finish):
    reply = accumulate(CHAT, [*DEVIATIONS[name], chunk(finish=finish)])
    assert approved(reply) == CALLS
    assert len({call.id for call in reply.tool_calls}) == 2


def test_two_calls_of_one_tool_at_one_index_stay_apart():
    events = [call_chunk(A + B, "a", index=0, id=id_) for id_ in "12"]
    assert approved(accumulate(CHAT, [*events, FINISH])) == [CALLS[0]] * 2


def test_cumulative_arguments_are_never_inferred():
    events = [call_chunk(A, "a", index=0, id="1"), call_chunk(A + B, index=0), FINISH]
    assert approved(accumulate(CHAT, events)) == []
    assert approved(accumulate(CHAT, events, cumulative=True)) == CALLS[:1]


def test_a_call_that_used_every_token_is_cut_whatever_its_label():
    usage = {"usage": {"completion_tokens": 16}}
    response = CHAT.response(Turn(calls=[("a", "{}")])) | usage
    assert CHAT.adapter.read(response, max_tokens=17).stop == "complete"
    assert CHAT.adapter.read(response, max_tokens=16).stop == "truncated"
    events = [call_chunk("{}", "a", index=0), FINISH, chunk(choices=[], **usage)]
    assert accumulate(CHAT, events, max_tokens=16).stop == "truncated"


def test_arguments_encoded_twice_are_refused_by_any_schema():
    reply = CHAT.adapter.read(CHAT.response(Turn(calls=[("a", json.dumps(SECOND))])))
    (checked,) = jl.Toolbox({"a": {"required": ["s"]}}).check(reply)
    assert "must be a JSON object" in checked.message


def test_markup_left_in_the_content_is_no_call():
    text = '<tool_call>{"name": "a", "arguments": {}}</tool_call>'
    reply = CHAT.adapter.read(CHAT.response(Turn(text)))
    assert reply.tool_calls == []
    assert jl.parse(reply).value == {"name": "a", "arguments": {}}


def test_a_repeat_that_differs_from_the_stream_fails():
    events = list(RESPONSES.events(Turn(calls=[("a", '{"ids": [1, 2')])))
    events[-1] = {
        "type": "response.completed",
        "response": RESPONSES.response(Turn(calls=[("a", "{}")])),
    }
    assert accumulate(RESPONSES, events).stop == "failed"


def test_a_repeat_that_closes_a_cut_call_fails():
    events = list(RESPONSES.events(Turn(calls=[("a", '{"ids": [1, 2')])))
    closed = RESPONSES.response(Turn(calls=[("a", '{"ids": [1, 2]}')]))
    events[-1] = {"type": "response.completed", "response": closed}
    assert approved(accumulate(RESPONSES, events)) == []


def test_a_whole_input_at_the_start_of_a_block():
    events = [e for e in MESSAGES.events(TURN) if "partial_json" not in e.get("delta", ())]
    for event in events:
        if "input" in (block := event.get("content_block", {})):
            block["input"] = dict(CALLS)[block["name"]]
    assert approved(accumulate(MESSAGES, events)) == CALLS


def test_geminis_partial_arguments():
    def part(*entries, more=True, **call):
        return candidate({"functionCall": call | {"partialArgs": [*entries], "willContinue": more}})

    events = [
        part(name="a"),
        part({"jsonPath": "$.s", "stringValue": 'x"', "willContinue": True}),
        part({"jsonPath": "$.s", "stringValue": "y"}, {"jsonPath": "$.n[0].k", "numberValue": 2.0}),
        part({"jsonPath": "$.n[1]", "boolValue": False}),
        part({"jsonPath": "$['a.b']", "nullValue": "NULL_VALUE"}, more=False),
    ]
    stop = candidate(finishReason="STOP")
    expected = {"s": 'x"y', "n": [{"k": 2}, False], "a.b": None}
    assert approved(accumulate(GENERATE_CONTENT, [*events, stop])) == [("a", expected)]
    for length in range(1, len(events)):
        assert accumulate(GENERATE_CONTENT, [*events[:length], stop]).stop == "truncated"


def test_broken_arguments_go_back_as_valid_json_and_signatures_stay():
    signed = {"extra_content": {"google": {"thought_signature": "s"}}}
    events = [call_chunk(A, "a", index=0, id="1", **signed), chunk(finish="length")]
    reply = accumulate(CHAT, events)
    (checked,) = TOOLS.check(reply)
    error = CHAT.adapter.tool_error(checked.call, checked.result)
    turn, answer = CHAT.adapter.follow_up(reply, [error])
    assert json.loads(turn["tool_calls"][0]["function"]["arguments"]) == {"invalid_json": A}
    assert turn["tool_calls"][0]["extra_content"] == signed["extra_content"]
    assert answer == {"role": "tool", "tool_call_id": "1", "content": checked.message}
    with pytest.raises(ValueError, match="answer each call"):
        CHAT.adapter.follow_up(reply)


def test_the_error_of_each_api():
    call = jl.ToolCall("1", "a", "")
    assert [api.adapter.tool_error(call, "No.") for api in APIS] == [
        {"role": "tool", "tool_call_id": "1", "content": "No."},
        {"type": "function_call_output", "call_id": "1", "output": "No."},
        {"type": "tool_result", "tool_use_id": "1", "content": "No.", "is_error": True},
        {"functionResponse": {"id": "1", "name": "a", "response": {"error": "No."}}},
        {"type": "function_result", "call_id": "1", "name": "a", "result": "No.", "is_error": True},
        {"toolResult": {"toolUseId": "1", "content": [{"text": "No."}], "status": "error"}},
        {"role": "tool", "tool_name": "a", "tool_call_id": "1", "content": "No."},
    ]


@every_api
def test_what_another_api_sent_is_named(api):
    for other in set(APIS) - {api}:
        name = repr(other.adapter).rpartition(".")[2]
        with pytest.raises(ResponseError, match=rf"use {name}\.read"):
            api.adapter.read(other.response(TURN))
        with pytest.raises(ResponseError, match=rf"use {name}\."):
            accumulate(api, other.events(TURN))


@every_api
@pytest.mark.parametrize("junk", [None, "text", b"{}", [], {}, {"a": 1}])
def test_junk_is_no_response(api, junk):
    with pytest.raises(ResponseError, match="not a response of"):
        api.adapter.read(junk)


def damaged(value):
    """Each copy of `value` in which one part is missing or of another type."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            without = copy.copy(value)
            del without[key]
            yield without
            for part in (None, 7, "x", [7], {"x": []}, *damaged(value[key])):
                changed = copy.copy(value)
                changed[key] = part
                yield changed


@every_api
def test_a_damaged_shape_raises_nothing_but_response_error(api):
    turn = Turn("Hi.", [("a", '{"k":1}')])
    readers = [(api.adapter.read, response) for response in damaged(api.response(turn))]
    readers += [(lambda e: accumulate(api, e), events) for events in damaged([*api.events(turn)])]
    refused = 0
    for read, given_data in readers:
        try:
            reply = read(given_data)
            TOOLS.check(reply)
            api.adapter.follow_up(reply, [{}] * len(reply.tool_calls))
        except ResponseError:
            refused += 1
    assert 0 < refused < len(readers)


def test_no_sdk_is_imported():
    code = "import sys, jsonladder.providers; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"openai", "anthropic", "google.genai", "botocore", "ollama", "pydantic"} & set(
        modules
    )
