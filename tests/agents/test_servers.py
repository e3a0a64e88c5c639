"""Where real servers and models differ from the plain form of their API."""

import asyncio
import json
from types import SimpleNamespace

import pytest

import jsonladder as jl
from agents.schemas import INTEGER, STRING, object_of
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
    Turn,
    accumulate,
    api_name,
    call_chunk,
    calls_of,
    chunk,
)
from jsonladder.providers import (
    ResponseError,
    anthropic,
    bedrock,
    gemini_interactions,
    ollama,
    openai_chat,
    openai_responses,
)

COUNT = object_of(["n"], n=INTEGER)
ANSWER = Turn(calls=[("answer", '{"n": 1}')])
THINKING = {"type": "enabled", "budget_tokens": 1024}
GO = [{"role": "user", "content": "Go."}]


def sent_back(api, reply):
    """The model's turn as `follow_up` gives it."""
    answers = [api.adapter.tool_error(call, "No.") for call in reply.tool_calls]
    return api.adapter.follow_up(reply, answers)[0]


@pytest.mark.parametrize(
    ("api", "name", "settings", "is_forced"),
    [
        (MESSAGES, "claude-opus-5-5", {}, False),
        (MESSAGES, "claude-sonnet-5-5", {}, False),
        (MESSAGES, "claude-fable-5-1", {}, False),
        (MESSAGES, "claude-opus-6", {}, False),
        (MESSAGES, "claude-opus-5", {}, True),
        (MESSAGES, "claude-opus-5-20260701", {}, True),
        (MESSAGES, "claude-haiku-4-5", {"thinking": {"type": "disabled"}}, True),
        (MESSAGES, "claude-haiku-4-5", {"thinking": THINKING}, False),
        (MESSAGES, "m", {"tool_choice": {"type": "auto"}}, False),
        (CHAT, "anthropic/claude-sonnet-5.5", {}, False),
        (CHAT, "claude-3-7-sonnet", {"reasoning_effort": "low"}, False),
        (CHAT, "gpt-5.5", {"reasoning_effort": "low"}, True),
        (CHAT, "m", {"extra_body": {"thinking": {"type": "enabled"}}}, False),
        (CHAT, "m", {"engine": "ollama"}, False),
        (CONVERSE, "us.anthropic.claude-opus-5-5-v1:0", {}, False),
        (CONVERSE, "us.anthropic.claude-sonnet-4-6", {}, True),
        (CONVERSE, "m", {"additionalModelRequestFields": {"thinking": THINKING}}, False),
        (CONVERSE, "amazon.nova-pro-v1:0", {}, True),
        (CONVERSE, "us.meta.llama3-3-70b-instruct-v1:0", {}, False),
    ],
    ids=api_name,
)
def test_a_tool_is_forced_where_that_is_allowed_and_asked_for_elsewhere(
    api, name, settings, is_forced
):
    server = Server(api, ANSWER)
    assert jl.ask(server.model(name=name, via="tool", **settings), "Count.", COUNT).value == {
        "n": 1
    }
    assert server.is_forced() == is_forced
    assert ("calling the tool" in json.dumps(server.history(0))) != is_forced


def test_a_cut_that_is_labelled_finished_ends_the_attempts_too():
    cut = CHAT.response(Turn('{"n": 1')) | {"usage": {"completion_tokens": 9}}
    with pytest.raises(jl.AttemptsExhausted, match=r"in 2 attempts.*raise max_tokens above 9"):
        jl.ask(Server(CHAT, cut, cut, cut).model(max_tokens=9), "Count.", COUNT)
    with pytest.raises(jl.AttemptsExhausted, match="in 3 attempts"):
        jl.ask(Server(CHAT, cut, cut, cut).model(max_tokens=99), "Count.", COUNT)


def test_llama_cpp_is_forced_with_a_string():
    server = Server(CHAT, ANSWER)
    jl.ask(server.model(via="tool", engine="llama.cpp"), "Count.", COUNT)
    assert server.requests[0]["tool_choice"] == "required"


def test_a_model_that_was_only_asked_may_answer_in_text():
    server = Server(MESSAGES, Turn("Which count?"), Turn('{"n": 1}'))
    answer = jl.ask(server.model(name="claude-opus-5-5", via="tool"), "Count.", COUNT)
    assert answer.value == {"n": 1}


def with_items(*items):
    return RESPONSES.response(Turn()) | {"output": list(items)}


def function_call(name, namespace):
    item = {"type": "function_call", "call_id": "1", "arguments": '{"n": 1}'}
    return item | {"name": name, "namespace": namespace}


def test_namespaces_are_sent_and_found():
    toolbox = jl.Toolbox({"crm.find": COUNT, "plain": COUNT, "crm.crm": COUNT, "a.b.c": COUNT})
    crm, plain, deep = openai_responses.tools(toolbox)
    assert (crm["type"], crm["name"], plain["name"]) == ("namespace", "crm", "plain")
    assert [tool["name"] for tool in crm["tools"]] == ["find", "crm"]
    assert crm["description"]
    # The last is a deferred function, which has its own name for a namespace.
    for name, namespace in [("find", "crm"), ("crm", "crm"), (deep["name"], None), ("plain",) * 2]:
        assert toolbox.check(openai_responses.read(with_items(function_call(name, namespace))))[0]
    assert not toolbox.check(openai_responses.read(with_items(function_call("plain", "crm"))))[0]


@pytest.mark.parametrize("api", APIS, ids=api_name)
def test_a_name_that_an_api_forbids_goes_there_and_back(api):
    toolbox = jl.Toolbox({"files/read all": COUNT})
    alias = toolbox.aliases["files/read all"]
    assert holds(api.adapter.tools(toolbox), alias)
    assert toolbox.check(api.adapter.read(api.response(Turn(calls=[(alias, '{"n": 1}')]))))[0]


WAITING = {
    "shell_call": ({"action": {"commands": ["ls"]}}, "shell_call_output"),
    "local_shell_call": ({"action": {"command": ["ls"]}}, "local_shell_call_output"),
    "apply_patch_call": ({"operation": {"type": "delete_file"}}, "apply_patch_call_output"),
    "tool_search_call": ({"arguments": {}, "execution": "client"}, "tool_search_output"),
    "mcp_approval_request": ({"name": "drop", "arguments": "{}"}, "mcp_approval_response"),
    "novel_call": ({"x": 1}, "novel_call_output"),
}


@pytest.mark.parametrize("kind", WAITING)
def test_an_item_that_waits_for_the_client_is_a_call(kind):
    fields, answer_kind = WAITING[kind]
    item = {"type": kind, "id": "7"} | fields | ({} if "mcp" in kind else {"call_id": "7"})
    done = {"type": "response.output_item.done", "output_index": 0, "item": item}
    events = [done, {"type": "response.completed", "response": with_items()}]
    for reply in (openai_responses.read(with_items(item)), accumulate(RESPONSES, events)):
        (call,) = reply.tool_calls
        assert (call.id, call.name, call.kind) == ("7", kind, "builtin")
        assert call.arguments == {k: v for k, v in fields.items() if k != "execution"}
        with pytest.raises(ValueError, match="answer each call"):
            openai_responses.follow_up(reply)
        (checked,) = jl.Toolbox({"shell": COUNT}).check(reply)
        error = openai_responses.tool_error(call, checked.result)
        assert (error["type"], error.get("approve", False)) == (answer_kind, False)
        assert holds(error, "7")
        assert openai_responses.follow_up(reply, [error]) == [item, error]
    cut = openai_responses.read(with_items(item | {"status": "incomplete"}))
    assert cut.stop == "truncated"


def test_only_true_approves_an_mcp_call():
    call = jl.ToolCall("7", "mcp_approval_request", {}, kind="builtin")
    assert openai_responses.tool_result(call, True)["approve"] is True
    with pytest.raises(TypeError, match="True or False"):
        openai_responses.tool_result(call, "no")


def test_what_the_server_runs_itself_is_no_call():
    hosted = {"type": "container_reference", "container_id": "c"}
    response = with_items(
        {"type": "web_search_call", "id": "1", "status": "failed"},
        {"type": "tool_search_call", "call_id": "2", "execution": "server"},
        {"type": "shell_call", "call_id": "3", "environment": hosted},
        {"type": "shell_call", "call_id": "4"},
        {"type": "shell_call_output", "call_id": "4"},
        {"type": "mcp_call", "id": "5", "name": "f", "arguments": "{}"},
    )
    reply = openai_responses.read(response)
    assert (reply.stop, reply.tool_calls) == ("complete", [])


def streamed_turn(*deltas, finish="stop"):
    reply = accumulate(CHAT, [*map(chunk, deltas), chunk(finish=finish)])
    return reply, sent_back(CHAT, reply)


def test_openrouters_reasoning_goes_back_whole():
    def text(index, **fields):
        return {"type": "reasoning.text", "format": "v1", "index": index} | fields

    secrets = [{"type": "reasoning.encrypted", "data": data, "index": 0} for data in "xy"]
    details = [text(0, text="Let ", signature=""), text(1, text="Then"), text(0, text="me.")]
    details += [text(0, signature="s0"), text(1, signature="s1"), *secrets]
    reply, turn = streamed_turn(*({"reasoning_details": [piece]} for piece in details))
    whole = [text(0, text="Let me.", signature="s0"), text(1, text="Then", signature="s1")]
    assert turn["reasoning_details"] == whole + secrets
    assert reply.reasoning == "Let me.Then"


@pytest.mark.parametrize("index", [{}, {"index": 0}])
@pytest.mark.parametrize("repeated", ["", "Let me."])
def test_litellms_thinking_goes_back_whole(index, repeated):
    def block(thinking, **fields):
        return {"type": "thinking", "thinking": thinking} | fields

    hidden = {"type": "redacted_thinking", "data": "x"}
    pieces = [block("Let "), block("me."), block(repeated, signature="s0"), hidden]
    pieces += [block("More."), block("", signature="s1"), block("Cut of")]
    fields = [{"thinking_blocks": [piece | index]} for piece in pieces]
    _, turn = streamed_turn(*(f | {"provider_specific_fields": f} for f in fields))
    whole = [block("Let me.", signature="s0"), hidden, block("More.", signature="s1")]
    assert turn == {"role": "assistant", "content": "", "thinking_blocks": whole}


def thought(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


def test_mistrals_thinking_goes_back_and_its_events_are_unwrapped():
    contents = [[thought("Let ")], [thought("me."), {"type": "text", "text": "{"}], "}"]
    events = [*(chunk({"content": content}) for content in contents), chunk(finish="stop")]
    reply = accumulate(CHAT, [{"data": event} for event in events])
    assert (reply.text, reply.reasoning, reply.stop) == ("{}", "Let me.", "complete")
    assert sent_back(CHAT, reply)["content"] == [thought("Let me."), {"type": "text", "text": "{}"}]
    assert streamed_turn({"content": [thought("Le")]}, finish="length")[1]["content"]
    assert streamed_turn({"content": ""}, finish="length")[1]["content"]


def test_what_describes_a_chunk_does_not_go_back():
    described = {"channel": "analysis", "token_id": 7, "index": 0, "executed_tools": [{"index": 1}]}
    signed = {"reasoning_opaque": "s", "extra_content": {"google": {"thought_signature": "s"}}}
    _, turn = streamed_turn({"reasoning": "Hm."} | described, {"content": "{}"} | signed)
    assert turn == {"role": "assistant", "content": "{}", "reasoning": "Hm."} | signed


def test_the_steps_of_geminis_own_tools_go_back_whole():
    call = {"type": "google_search_call", "arguments": {"queries": ["tea"]}, "signature": "s0"}
    result = {"type": "google_search_result", "result": [{"search_suggestions": "x"}]}
    steps = [({"id": "1"}, [call]), ({"call_id": "1"}, [result, result | {"signature": "s1"}])]
    events = []
    for index, (start, deltas) in enumerate(steps):
        step = start | {"type": deltas[0]["type"], "signature": ""}
        events.append({"event_type": "step.start", "index": index, "step": step})
        events += [{"event_type": "step.delta", "index": index, "delta": d} for d in deltas]
    events.append({"event_type": "interaction.completed", "interaction": {"status": "completed"}})
    reply = accumulate(INTERACTIONS, events)
    assert (reply.stop, reply.tool_calls) == ("complete", [])
    assert gemini_interactions.follow_up(reply) == [
        call | {"id": "1"},
        result | {"call_id": "1", "result": result["result"] * 2, "signature": "s1"},
    ]


BLANKS = {
    "role": "",
    "refusal": "",
    "function_call": {"name": "", "arguments": ""},
    "audio": {"id": "", "data": "", "expires_at": 0},
}
CUSTOM = {"custom": {"name": "", "input": ""}}
BLANK_CALL = {"id": "", "type": "", "index": 0, "function": BLANKS["function_call"]} | CUSTOM


def test_blank_stand_ins_are_no_calls():
    call = {"id": "1", "type": "function", "function": {"name": "f", "arguments": '{"n": 0}'}}
    for calls in ([], [call]):
        message = BLANKS | {"content": "Hi.", "tool_calls": [c | CUSTOM for c in calls] or None}
        whole = {"choices": [{"message": message, "finish_reason": "stop"}]}
        events = [chunk(message), chunk(BLANKS | {"tool_calls": [BLANK_CALL]}, "stop")]
        for reply in (openai_chat.read(whole), accumulate(CHAT, events)):
            assert (reply.stop, calls_of(reply)) == ("complete", [("f", {"n": 0})] * len(calls))
            expected = {"role": "assistant", "content": "Hi."}
            assert sent_back(CHAT, reply) == expected | ({"tool_calls": calls} if calls else {})


def test_a_call_that_was_cut_before_its_name_is_still_answered():
    reply = accumulate(CHAT, [call_chunk("", index=0, id="1"), chunk(finish="length")])
    assert [call.id for call in reply.tool_calls] == ["1"]
    assert sent_back(CHAT, reply)["tool_calls"][0]["id"] == "1"


def test_a_missing_finish_reason_is_complete_only_on_request():
    response = CHAT.response(Turn("{}")) | {"usage": {"completion_tokens": 9}}
    response["choices"][0]["finish_reason"] = ""
    assert openai_chat.read(response).stop == "failed"
    assert openai_chat.read(response, assume_complete=True).stop == "complete"
    assert openai_chat.read(response, assume_complete=True, max_tokens=9).stop == "truncated"
    assert openai_chat.read(response | {"error": "x"}, assume_complete=True).stop == "failed"
    events = [chunk({"content": '{"n": 1}'}, "")]
    assert accumulate(CHAT, events).stop == "truncated"
    assert accumulate(CHAT, [], assume_complete=True).stop == "truncated"
    model = Server(CHAT, events).model(stream=True, assume_complete=True)
    assert jl.ask(model, "Count.", COUNT).value == {"n": 1}


def test_a_call_that_is_only_a_name_needs_a_sign_that_the_stream_ended():
    named = [call_chunk("", "wipe", index=0, id="1")]
    assert accumulate(CHAT, named, assume_complete=True).stop == "truncated"
    for sign in ("[DONE]", chunk(choices=[], usage={"completion_tokens": 3})):
        assert accumulate(CHAT, [*named, sign], assume_complete=True).stop == "complete"


@pytest.mark.parametrize("finish", ["error", "stop"])
def test_the_error_of_a_choice_is_the_reason(finish):
    response, event = CHAT.response(Turn("{}")), chunk({"content": "{}"})
    for holder in (response, event):
        holder["choices"][0] |= {"finish_reason": finish, "error": {"message": "Upstream down."}}
    for reply in (openai_chat.read(response), accumulate(CHAT, [event])):
        assert (reply.stop, reply.reason) == ("failed", "Upstream down.")


WRITTEN = '{"n": 7}'
GROQ = {"message": "missing 'n'", "code": "tool_use_failed", "failed_generation": WRITTEN}


@pytest.mark.parametrize(
    ("api", "failure", "stream"),
    [
        (CHAT, (400, {"error": GROQ}), False),
        (CHAT, [{"error": GROQ}], True),
        (
            OLLAMA,
            (500, {"error": f"error parsing tool call: raw='{WRITTEN}', err=missing 'n'"}),
            False,
        ),
    ],
    ids=["Groq", "Groq, streamed", "Ollama"],
)
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_what_the_server_rejected_is_fed_back_and_never_accepted(api, failure, stream, is_async):
    server = Server(api, failure, ANSWER)
    arguments = server.model(is_async, via="tool", stream=stream), "Count.", COUNT
    answer = asyncio.run(jl.aask(*arguments)) if is_async else jl.ask(*arguments)
    assert (answer.value, [each.ok for each in answer.attempts]) == ({"n": 1}, [False, True])
    _, turn, feedback = server.history(1)
    assert turn == {"role": "assistant", "content": WRITTEN}
    assert "missing 'n'" in feedback["content"]


def test_outside_ask_a_rejection_stays_the_sdks_exception():
    with pytest.raises(Exception, match="400"):
        Server(CHAT, (400, {"error": GROQ})).model()(GO)
    for reply in (openai_chat.read({"error": GROQ}), accumulate(CHAT, [{"error": GROQ}])):
        assert (reply.stop, reply.text, reply.objection) == ("failed", WRITTEN, "missing 'n'")


def block_events(index, start, *deltas, **stop):
    yield {"type": "content_block_start", "index": index, "content_block": start}
    yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
    yield {"type": "content_block_stop", "index": index} | stop


def message_events(stop_reason, *blocks):
    yield {"type": "message_start", "message": {"type": "message", "content": []}}
    yield from (event for block in blocks for event in block)
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}}


def use(id_, kind="tool_use"):
    return {"type": kind, "id": id_, "name": "f", "input": {"n": 1}}


FALLBACK = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
CUT = {"type": "input_json_delta", "partial_json": '{"n": 2'}


def test_a_fallback_voids_what_the_first_model_wrote_for_itself():
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    found = {"type": "web_search_tool_result", "tool_use_id": "a", "content": []}
    kept = [{"type": "text", "text": "So,"}, use("a", "server_tool_use"), found]
    before = [thinking, *kept, use("b", "server_tool_use"), use("c")]
    blocks = [block_events(n, block) for n, block in enumerate(before)]
    blocks.append(block_events(6, use("d") | {"input": {}}, CUT, incomplete=True))
    after = [FALLBACK, thinking, use("e")]
    blocks += [block_events(n, block) for n, block in enumerate(after, 6)]
    whole = {"type": "message", "content": before + after, "stop_reason": "tool_use"}
    for reply in (accumulate(MESSAGES, message_events("tool_use", *blocks)), anthropic.read(whole)):
        assert (reply.stop, [call.id for call in reply.tool_calls]) == ("complete", ["e"])
        assert sent_back(MESSAGES, reply)["content"] == kept + after


@pytest.mark.parametrize("stop_reason", ["max_tokens", "tool_use"])
def test_an_incomplete_block_is_neither_run_nor_sent_back(stop_reason):
    blocks = block_events(0, use("a")), block_events(1, use("b"), CUT, incomplete=True)
    reply = accumulate(MESSAGES, message_events(stop_reason, *blocks))
    assert reply.stop == "truncated"
    assert sent_back(MESSAGES, reply)["content"] == [use("a")]


def test_a_toolset_is_named_in_the_result():
    content = [use("a") | {"toolset_name": "browser"}]
    reply = anthropic.read({"content": content, "stop_reason": "tool_use"})
    assert sent_back(MESSAGES, reply)["content"] == content
    assert anthropic.tool_result(reply.tool_calls[0], "ok")["toolset_name"] == "browser"


@pytest.mark.parametrize(
    ("name", "given", "sent", "top"),
    [
        ("claude-opus-5-5", "SUS", "US", "0"),
        ("claude-opus-4-8", "USAU", "USAU", ""),
        ("claude-opus-5-5", "UASSU", "UAUS", ""),
        ("claude-opus-5-5", "UAS", "UA", "2"),
        ("claude-sonnet-5", "SUSAU", "UAU", "02"),
        ("claude-haiku-4-5", "US", "U", "1"),
    ],
)
def test_a_later_system_message_stays_where_the_model_takes_it(name, given, sent, top):
    roles = {"S": "system", "U": "user", "A": "assistant"}
    server = Server(MESSAGES, Turn("Hi."))
    server.model(name=name)([{"role": roles[r], "content": str(n)} for n, r in enumerate(given)])
    assert [message["role"] for message in server.history(0)] == [roles[r] for r in sent]
    assert [block["text"] for block in server.requests[0].get("system", [])] == list(top)
    assert all(holds(server.requests[0], str(n)) for n in range(len(given)))


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_bedrocks_redacted_reasoning_goes_back_as_the_same_bytes(stream):
    hidden = {"reasoningContent": {"redactedContent": "+/8A"}}
    response, events = CONVERSE.response(Turn("no")), list(CONVERSE.events(Turn("no")))
    response["output"]["message"]["content"][0] = hidden
    events[1:3] = [{"contentBlockDelta": {"contentBlockIndex": 0, "delta": hidden}}]
    server = Server(CONVERSE, events if stream else response, Turn('{"n": 1}'))
    jl.ask(server.model(stream=stream), "Count.", COUNT)
    assert server.history(1)[1]["content"] == [hidden, {"text": "no"}]


def test_bedrock_gets_alternating_roles_and_no_status_for_other_makers():
    server = Server(CONVERSE, Turn(is_cut=True), Turn(calls=[("answer", "{}")]), ANSWER)
    server.turns[0] = CONVERSE.response(server.turns[0])
    server.turns[0]["output"]["message"]["content"] = [{"text": " "}]
    model = server.model(name="mistral.mistral-large-2407-v1:0", via="tool", max_tokens=50)
    assert jl.ask(model, "Count.", COUNT).value == {"n": 1}
    assert [message["role"] for message in server.history(2)] == ["user", "assistant", "user"]
    assert not holds(server.history(2), "error")
    assert server.requests[0]["inferenceConfig"] == {"maxTokens": 50}


@pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])
def test_a_bedrock_client_with_coroutines_is_awaited(stream):
    async def events():
        for event in CONVERSE.events(Turn('{"n": 1}')):
            yield event

    async def converse(**_):
        return {"stream": events()} if stream else CONVERSE.response(Turn('{"n": 1}'))

    client = SimpleNamespace(**{"converse_stream" if stream else "converse": converse})
    model = bedrock.model(client, "m", stream=stream)
    assert asyncio.run(jl.aask(model, "Count.", COUNT)).value == {"n": 1}


def test_bedrocks_cited_text_counts_and_its_own_tools_do_not():
    response = CONVERSE.response(Turn('{"n": ', [("search", "{}")]))
    content = response["output"]["message"]["content"]
    content[-1]["toolUse"]["type"] = "server_tool_use"
    content.append({"citationsContent": {"content": [{"text": "1}"}], "citations": []}})
    reply = bedrock.read(response)
    assert (reply.text, reply.tool_calls) == ('{"n": 1}', [])


def test_ollamas_client_loses_nothing_of_a_nested_parameter():
    schema = object_of(["to"], to={"$ref": "#/$defs/place"})
    toolbox = jl.Toolbox({"ship": schema | {"$defs": {"place": object_of(["city"], city=STRING)}}})
    server = Server(OLLAMA, Turn("Hi."))
    server.model(tools=ollama.tools(toolbox))(GO)
    sent = server.tools()[0]["function"]["parameters"]["properties"]["to"]
    assert sent["type"] == "object"
    assert '"required": ["city"]' in sent["description"]


def test_one_chunk_of_ollama_is_not_a_whole_reply():
    assert ollama.read(OLLAMA.part(content="{}")).stop == "truncated"
    generated = {"model": "m", "response": "{}", "done": True, "done_reason": "stop"}
    assert jl.parse(ollama.read(generated)).value == {}


USAGE = {
    CHAT: {
        "usage": {
            "prompt_tokens": 30,
            "completion_tokens": 9,
            "prompt_tokens_details": {"cached_tokens": 20},
            "completion_tokens_details": {"reasoning_tokens": 4},
        }
    },
    RESPONSES: {
        "usage": {
            "input_tokens": 30,
            "output_tokens": 9,
            "input_tokens_details": {"cached_tokens": 20},
            "output_tokens_details": {"reasoning_tokens": 4},
        }
    },
    MESSAGES: {
        "usage": {
            "input_tokens": 3,
            "cache_creation_input_tokens": 7,
            "cache_read_input_tokens": 20,
            "output_tokens": 9,
            "output_tokens_details": {"thinking_tokens": 4},
        }
    },
    GENERATE_CONTENT: {
        "usage_metadata": {
            "prompt_token_count": 30,
            "cached_content_token_count": 20,
            "candidates_token_count": 5,
            "thoughts_token_count": 4,
        }
    },
    INTERACTIONS: {
        "usage": {
            "total_input_tokens": 30,
            "total_cached_tokens": 20,
            "total_output_tokens": 5,
            "total_thought_tokens": 4,
        }
    },
    CONVERSE: {"usage": {"inputTokens": 10, "cacheReadInputTokens": 20, "outputTokens": 9}},
    OLLAMA: {"prompt_eval_count": 30, "eval_count": 9},
}


@pytest.mark.parametrize("api", APIS, ids=api_name)
def test_usage_is_counted_alike(api):
    events = list(api.events(Turn("{}")))
    last = events[-2 if api is MESSAGES else -1]
    inner = next(
        (last[key] for key in ("response", "interaction", "metadata") if key in last), last
    )
    inner |= USAGE[api]
    parts = {"cached_tokens": 20, "reasoning_tokens": 4}
    parts = {CONVERSE: {"cached_tokens": 20}, OLLAMA: {}}.get(api, parts)
    for reply in (api.adapter.read(api.response(Turn("{}")) | USAGE[api]), accumulate(api, events)):
        assert reply.usage == jl.Usage(30, 9, **parts)


def test_groqs_usage_and_errors_are_read_from_its_own_field():
    assert accumulate(CHAT, [chunk(finish="stop", x_groq=USAGE[CHAT])]).usage.total_tokens == 39
    assert accumulate(CHAT, [chunk(finish="stop", x_groq={"error": "Full."})]).reason == "Full."


STRANGERS = {
    "LangChain": {
        "type": "ai",
        "content": "{}",
        "additional_kwargs": {},
        "response_metadata": {},
        "usage_metadata": {"input_tokens": 1},
    },
    "Completions": {"object": "text_completion", "choices": [{"text": "{}", "index": 0}]},
    "Cohere": {"id": "1", "finish_reason": "COMPLETE", "message": {"content": []}},
    "a job": {"id": "1", "status": "succeeded", "output": ["{", "}"]},
}


@pytest.mark.parametrize("api", APIS, ids=api_name)
@pytest.mark.parametrize("name", STRANGERS)
def test_no_adapter_is_named_for_what_none_reads(api, name):
    for read in (api.adapter.read, lambda event: accumulate(api, [event])):
        with pytest.raises(ResponseError) as caught:
            read(STRANGERS[name])
        assert ("looks like" in str(caught.value)) == (name == "LangChain")
        assert ".read" not in str(caught.value)


def test_litellm_and_mistral_are_called_in_their_own_ways():
    def method(name):
        return lambda **request: called.append(name) or CHAT.response(Turn('{"n": 1}'))

    called = []
    litellm = SimpleNamespace(**{name: method(name) for name in ("completion", "acompletion")})
    chat = SimpleNamespace(**{name: method(name) for name in ("complete", "complete_async")})
    for client in (litellm, SimpleNamespace(chat=chat), method("function")):
        assert jl.ask(openai_chat.model(client, "m"), "Count.", COUNT).value == {"n": 1}
        asyncio.run(jl.aask(openai_chat.model(client, "m"), "Count.", COUNT))
    assert called == ["completion", "acompletion", "complete", "complete_async", *["function"] * 2]
