import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_model_call
from langchain.agents.structured_output import ProviderStrategy, ToolStrategy
from langchain.chat_models import init_chat_model
from langchain_anthropic import ChatAnthropic
from langchain_core.caches import InMemoryCache
from langchain_core.exceptions import OutputParserException
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.output_parsers import PydanticOutputParser
from langchain_core.tools import InjectedToolCallId, StructuredTool, Tool, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command
from pydantic import BaseModel

import jsonladder as jl
from jsonladder.integrations.langchain import Guard, Parser
from scripted import (
    APIS,
    COMMAND,
    CUT,
    CUT_PAYMENT,
    CUTS,
    DONE,
    PAYMENT,
    WHOLE,
    Turn,
    call,
    is_possible,
)

PROMPT = {"messages": [("user", "Clear the cache.")]}
every_api = pytest.mark.parametrize("api", APIS)
streamed_or_not = pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])


def chat_model(server, api="completions", streams=True, **settings):
    settings |= {"model": "m", "api_key": "none", "max_retries": 0}
    settings |= {"streaming": True} if streams else {}
    if api == "messages":
        return ChatAnthropic(base_url=server.url, **settings)
    return ChatOpenAI(base_url=server.url, use_responses_api=api == "responses", **settings)


def invoke(runnable, given=PROMPT):
    return runnable.invoke(given)


def ainvoke(runnable, given=PROMPT):
    return asyncio.run(runnable.ainvoke(given))


both_ways = pytest.mark.parametrize("run", [invoke, ainvoke])


@pytest.fixture
def shell(ran):
    @tool
    def shell(command: str = "the default", dry_run: bool = False) -> str:
        """Run a command."""
        ran.append(command)
        return "exit status 0"

    return shell


def in_middleware(model, tools, **options):
    return create_agent(model, tools, middleware=[Guard(**options)])


def in_own_graph(model, tools, **options):
    bound = Guard(**options).bind_tools(model, tools)
    graph = StateGraph(MessagesState)
    graph.add_node("model", (lambda state: state["messages"]) | bound | (lambda m: {"messages": m}))
    graph.add_node("tools", ToolNode(tools))
    graph.add_edge(START, "model").add_edge("tools", "model")
    return graph.add_conditional_edges("model", tools_condition).compile()


both_agents = pytest.mark.parametrize("make", [in_middleware, in_own_graph])


def test_without_the_guard_a_cut_command_runs(server, shell, ran):
    server.play(CUTS["length"], DONE)
    create_agent(chat_model(server), [shell]).invoke(PROMPT)
    assert ran == ["rm -r /srv/app"]


CASES = [c for c in product(CUTS, APIS, [False, True]) if is_possible(*c)]


@pytest.mark.parametrize(("cut", "api", "streams"), CASES)
@both_ways
@both_agents
def test_a_cut_call_never_runs(server, shell, ran, cut, api, streams, run, make):
    server.play(CUTS[cut], call(WHOLE), DONE)
    state = run(make(chat_model(server, api, streams), [shell]))
    assert (ran, state["messages"][-1].text) == ([COMMAND], "Done.")
    assert CUTS[cut].drop or "The call was not run." in server.told(1)
    server.assert_history_is_valid()


def by_messages(agent):
    list(agent.stream(PROMPT, stream_mode="messages"))


def by_events(agent):
    async def consume():
        return [event async for event in agent.astream_events(PROMPT, version="v2")]

    asyncio.run(consume())


def by_protocol(agent):
    assert agent.stream_events(PROMPT, version="v3").output


@pytest.mark.filterwarnings("ignore:.*v3.* is deprecated")
@pytest.mark.parametrize("consume", [by_messages, by_events, by_protocol])
@pytest.mark.parametrize("version", ["v0", "v1"])
@every_api
def test_a_stream_that_the_caller_asked_for(server, shell, ran, consume, version, api):
    twice = call('{"command": "ls", "command": "rm"}')
    server.play(call(CUT), twice, CUTS["closed after the call"], call(WHOLE), DONE)
    settings = {"output_version": "v1"} if version == "v1" else {}
    consume(in_middleware(chat_model(server, api, streams=False, **settings), [shell]))
    assert ran == [COMMAND]
    server.assert_history_is_valid()


@every_api
@streamed_or_not
def test_each_call_of_a_reply_has_its_own_verdict(server, shell, ran, api, streams):
    bad = ['{"command": 5}', '{"command": "a", "dryRun": true}']
    server.play(Turn(calls=[("shell", a) for a in (bad[0], WHOLE, bad[1])] + [("sh", "{}")]), DONE)
    state = invoke(in_middleware(chat_model(server, api, streams), [shell], independent=True))
    assert ran == [COMMAND]
    assert "$.command: " in server.told()
    causes = [m.response_metadata.get("jsonladder", {}).get("cause") for m in state["messages"]]
    assert causes.count("schema") == 2
    server.assert_history_is_valid()


def test_in_a_graph_a_refused_call_holds_back_its_neighbours(server, shell, ran):
    server.play(Turn(calls=[("shell", WHOLE), ("shell", CUT)]), call(WHOLE), DONE)
    state = invoke(in_own_graph(chat_model(server), [shell]))
    assert (ran, len(state["messages"])) == ([COMMAND], 4)
    assert "Send this one again too." in server.told(1)


def test_a_reply_that_used_every_token_is_cut(server, shell, ran):
    server.play(call("{}", tokens=20), call(WHOLE, tokens=19), DONE)
    invoke(in_middleware(chat_model(server, streams=False, max_tokens=20), [shell]))
    assert ran == [COMMAND]


@pytest.mark.parametrize(("api", "text"), [("completions", "{}"), ("messages", "")])
@streamed_or_not
def test_a_call_that_means_the_defaults_runs(server, shell, ran, api, text, streams):
    server.play(call(text), DONE)
    invoke(in_middleware(chat_model(server, api, streams), [shell]))
    assert ran == ["the default"]


def test_other_kinds_of_tool(server, ran):
    @tool
    def now(call_id: Annotated[str, InjectedToolCallId]):
        """No parameters that the model sees."""
        ran.append("now")

    schema = {"type": "object", "properties": {"n": {"type": "integer"}}}
    counted = StructuredTool(
        name="count", description="Count.", args_schema=schema, func=lambda n: ran.append(n)
    )
    tools = [now, counted, Tool("echo", ran.append, "Echo."), {"type": "web_search_20250305"}]
    calls = [
        ("now", ""),
        ("count", '{"n": "one"}'),
        ("count", '{"n": 2}'),
        ("echo", '{"__arg1": "e"}'),
    ]
    server.play(Turn(calls=calls), DONE)
    invoke(in_middleware(chat_model(server, "messages"), tools, independent=True))
    assert sorted(map(str, ran)) == ["2", "e", "now"]


@both_ways
@streamed_or_not
def test_what_langchain_would_read_as_an_object(server, shell, ran, run, streams):
    texts = ["null", "[]", '{"command": "ls", "command": "rm"}', WHOLE, ""]
    server.play(Turn(calls=[("shell", text) for text in texts]), DONE)
    run(in_middleware(chat_model(server, streams=streams), [shell], independent=True))
    assert ran == [COMMAND]


@streamed_or_not
def test_repairs_that_need_no_guess_are_reported(server, shell, ran, streams):
    seen = []
    server.play(call("{'command': 'ls',}"), call(CUT), DONE)
    model = chat_model(server, streams=streams)
    invoke(in_middleware(model, [shell], on_result=seen.append))
    assert (ran, [result.grade for result in seen]) == (["ls"], ["normalized", "truncated"])


@both_agents
def test_a_model_that_is_always_cut_is_not_asked_for_ever(server, shell, ran, make):
    server.play(call(CUT), call(WHOLE), *[CUTS["length"]] * 9)
    with pytest.raises(jl.AttemptsExhausted, match=r"3 replies in a row .* Raise max_tokens"):
        invoke(make(chat_model(server), [shell], max_attempts=3))
    assert (ran, len(server.requests)) == ([COMMAND], 5)


@both_ways
def test_errors_pass_and_a_stream_that_always_drops_raises(server, shell, run):
    agent = in_middleware(chat_model(server), [shell], max_attempts=2)
    with pytest.raises(Exception, match="the script has run out"):
        run(agent)
    server.play(*[CUTS["reset"]] * 3)
    with pytest.raises(Exception, match=r"(?i)connection"):
        run(agent)
    assert len(server.requests) == 3


def test_a_server_that_gives_no_stop(server, shell, ran):
    server.play(call(CUT, drop="closed"), call(WHOLE, drop="closed"), DONE)
    invoke(in_middleware(chat_model(server), [shell], require_stop=False))
    assert ran == [COMMAND]


def test_a_fake_model_in_a_users_test(shell, ran):
    class Fake(GenericFakeChatModel):
        def bind_tools(self, *_, **__):
            return self

    asked = AIMessage("", tool_calls=[{"id": "1", "name": "shell", "args": {"command": "ls"}}])
    invoke(in_middleware(Fake(messages=iter([asked, "Done."])), [shell]))
    assert ran == ["ls"]


@pytest.mark.parametrize("call_id", [None, "same"])
@pytest.mark.parametrize("order", [1, -1])
def test_calls_that_share_an_id_or_have_none(server, shell, ran, monkeypatch, call_id, order):
    monkeypatch.setattr(Turn, "numbered_calls", lambda turn: [(call_id, *c) for c in turn.calls])
    server.play(Turn(calls=[("shell", text) for text in (CUT, "]", WHOLE)[::order]]), DONE)
    invoke(in_middleware(chat_model(server), [shell], independent=True))
    assert ran == [COMMAND]
    server.assert_history_is_valid()


def test_a_model_that_later_middleware_swaps_in(server, shell, ran):
    @wrap_model_call
    def swap(request, handler):
        return handler(request.override(model=chat_model(server, "messages")))

    server.play(call(CUT), call(WHOLE), DONE)
    invoke(create_agent(chat_model(server), [shell], middleware=[Guard(), swap]))
    assert ran == [COMMAND]


@pytest.mark.parametrize(("cut", "streams"), [(CUT, True), ("", False)])
@both_ways
def test_a_cache_keeps_only_whole_calls(server, shell, ran, cut, streams, run):
    agent = in_middleware(chat_model(server, streams=streams, cache=InMemoryCache()), [shell])
    server.play(call(cut), DONE, call(WHOLE), DONE, DONE)  # The last run's call is a hit.
    for _ in range(3):
        run(agent)
    assert ran == [COMMAND] * 2


@pytest.mark.parametrize(("cut", "streams"), [(CUT, True), ("", False)])
def test_a_call_that_was_cached_without_the_guard(server, shell, ran, cut, streams):
    model = chat_model(server, streams=streams, cache=InMemoryCache())
    server.play(call(cut), DONE, call(WHOLE), DONE)
    invoke(create_agent(model, [shell]))
    invoke(in_middleware(model, [shell]))
    assert ran[1:] == [COMMAND]


def test_a_model_with_configurable_fields(server, shell, ran):
    address = {"base_url": server.url, "api_key": "none", "use_responses_api": False}
    model = init_chat_model("openai:m", configurable_fields=["temperature"], **address)
    server.play(call(""), call(WHOLE), DONE)
    invoke(in_middleware(model, [shell]))
    assert ran == [COMMAND]


def test_reasoning_that_was_left_in_the_text(server, shell):
    server.play(Turn("<think>No need.</think>Done."))
    reply = invoke(in_middleware(chat_model(server), [shell]))["messages"][-1]
    assert (reply.text, reply.additional_kwargs["reasoning_content"]) == ("Done.", "No need.")


def test_a_model_with_bound_settings(server, shell, ran):
    server.play(call(""), call(WHOLE), DONE)
    invoke(in_middleware(chat_model(server, streams=False).bind(temperature=0), [shell]))
    assert ran == [COMMAND]


def test_a_person_who_approves_everything_cannot_run_a_cut_call(server, shell, ran):
    server.play(call(CUT), call(WHOLE), DONE)
    middleware = [Guard(), HumanInTheLoopMiddleware({"shell": True})]
    agent = create_agent(
        chat_model(server), [shell], middleware=middleware, checkpointer=InMemorySaver()
    )
    config = {"configurable": {"thread_id": "1"}}
    state = agent.invoke(PROMPT, config)
    for _ in range(2):
        assert "__interrupt__" in state
        state = agent.invoke(Command(resume={"decisions": [{"type": "approve"}]}), config)
    assert ran == [COMMAND]
    server.assert_history_is_valid()


@pytest.mark.parametrize("in_threads", [False, True])
def test_concurrent_runs_do_not_mix(server, shell, ran, in_threads):
    names = [f"job-{n}." for n in range(6)]
    server.barrier = threading.Barrier(len(names))
    for n, name in enumerate(names):
        whole, cut = call(f'{{"command": "{name}"}}'), call(f'{{"command": "cut {name}')
        server.play(*([whole, cut] if n % 2 else [cut, whole]), DONE, to=name)
    agent = in_middleware(chat_model(server), [shell])
    prompts = [{"messages": [("user", name)]} for name in names]
    if in_threads:
        with ThreadPoolExecutor(len(names)) as pool:
            list(pool.map(agent.invoke, prompts))
    else:
        asyncio.run(agent.abatch(prompts))
    assert sorted(ran) == names


class Payment(BaseModel):
    payee: str
    amount: int


PAID = Payment(payee="Acme", amount=1250)


@pytest.mark.parametrize("has_tools", [False, True])
@streamed_or_not
def test_structured_output_by_a_tool(server, shell, has_tools, streams):
    server.play(call(CUT_PAYMENT, "Payment"), call(PAYMENT, "Payment"))
    agent = create_agent(
        chat_model(server, streams=streams),
        [shell] * has_tools,
        response_format=ToolStrategy(Payment),
        middleware=[Guard()],
    )
    assert invoke(agent)["structured_response"] == PAID
    server.assert_history_is_valid()


def test_structured_output_beside_a_refused_call_does_not_end_the_run(server, shell, ran):
    both = Turn(calls=[("Payment", CUT_PAYMENT + "}"), ("shell", CUT)])
    server.play(both, call(WHOLE), call(PAYMENT, "Payment"))
    output = ToolStrategy(Payment)
    agent = create_agent(chat_model(server), [shell], response_format=output, middleware=[Guard()])
    assert (invoke(agent)["structured_response"], ran) == (PAID, [COMMAND])
    server.assert_history_is_valid()


class Deploy(BaseModel):
    dry_run: bool = False


def test_a_misspelled_key_of_structured_output_is_sent_back(server):
    server.play(call('{"dryRun": true}', "Deploy"), call('{"dry_run": true, "x": 1}', "Deploy"))
    output = ToolStrategy(Deploy)
    agent = create_agent(chat_model(server), response_format=output, middleware=[Guard()])
    assert invoke(agent)["structured_response"].dry_run


@both_ways
def test_calls_beside_the_providers_structured_output(server, shell, ran, run):
    server.play(call('{"command": "ls", "command": "rm"}'), call(WHOLE), Turn(PAYMENT))
    model, output = chat_model(server, streams=False), ProviderStrategy(Payment)
    agent = create_agent(model, [shell], response_format=output, middleware=[Guard()])
    assert (run(agent)["structured_response"], ran) == (PAID, [COMMAND])


def stream(runnable, given):
    return list(runnable.stream(given))[-1]


def astream(runnable, given):
    async def last():
        return [value async for value in runnable.astream(given)][-1]

    return asyncio.run(last())


every_way = pytest.mark.parametrize("run", [invoke, ainvoke, stream, astream])
DRAFTED = f"<think>Perhaps ```json\n{CUT_PAYMENT}}}\n```</think>Here: {PAYMENT}"


def test_langchains_own_parser_takes_a_cut_amount_and_a_draft():
    parser = PydanticOutputParser(pydantic_object=Payment)
    assert parser.invoke(CUT_PAYMENT).amount == parser.invoke(DRAFTED).amount == 12


@every_api
@every_way
def test_the_parser(server, api, run):
    chain = chat_model(server, api, streams=False) | Parser(Payment)
    server.play(Turn(DRAFTED))
    assert run(chain, "Pay.") == PAID
    refused = [
        (Turn(CUT_PAYMENT), jl.TruncatedError),
        (Turn(PAYMENT, is_cut=True), jl.TruncatedError),
        (Turn('{"payee": "Acme"}'), jl.ValidationError),
    ]
    if run in (stream, astream):
        refused.append((Turn(PAYMENT, drop="closed"), jl.TruncatedError))
    for turn, cause in refused:
        server.play(turn)
        with pytest.raises(OutputParserException) as raised:
            run(chain, "Pay.")
        error = raised.value
        assert isinstance(error.__cause__, cause)
        stop = "truncated" if turn.is_cut or turn.drop else "complete"
        assert error.observation == jl.parse(turn.text, Payment, stop=stop).feedback()
        assert (error.llm_output, error.send_to_llm) == (turn.text, True)


def test_the_parser_streams_partial_values(server):
    server.play(Turn(PAYMENT))
    *partial, last = (chat_model(server) | Parser(Payment)).stream("Pay.")
    assert {"payee": "Acm"} in partial or {"payee": "Acme"} in partial
    assert all(each.get("amount") in (None, 1250) for each in partial)
    assert last == PAID


@pytest.mark.parametrize("text", ["[1, 22, 333, 4444, 55555]", '"some long text"', PAYMENT])
def test_the_step_after_a_streamed_parser_gets_the_value_alone(server, text):
    server.play(Turn(text))
    chain = chat_model(server) | Parser() | (lambda value: [value])
    assert list(chain.stream("Go.")) == [[jl.loads(text)]]


def test_the_parsers_options_and_other_inputs():
    seen = []
    parser = Parser({"type": "array"}, allow="guessed", on_result=seen.append)
    assert parser.invoke("[1 2]") == parser.parse("[1, 2]") == [1, 2]
    assert [result.grade for result in seen] == ["guessed", "exact"]
    assert parser.invoke(AIMessage("[]", response_metadata={"finish_reason": "stopstop"})) == []
    assert '{"type": "array"}' in parser.get_format_instructions()
    assert Parser(Payment).get_output_jsonschema()["required"] == ["payee", "amount"]
    with pytest.raises(ValueError, match="guesed"):
        Parser(allow="guesed")
    with pytest.raises(ValueError, match="max_attempts"):
        Guard(max_attempts=0)
