"""The table of turns, and one verdict, through a Toolbox and through each framework."""

import json
import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import dspy
import pytest
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from langchain.agents import create_agent
from langchain_core.tools import StructuredTool
from openai import OpenAI
from pydantic_ai import Agent, Tool

import jsonladder as jl
import test_dspy
import test_langchain
import test_openai_agents
import test_pydantic_ai
from agents import FunctionTool, ModelSettings, function_tool
from jsonladder.integrations import langchain, openai_agents, pydantic_ai
from jsonladder.integrations.dspy import Adapter
from jsonladder.providers import openai_chat
from scripted import DONE, Turn, call
from turns import BAD, MAX_TOKENS, PLAIN, functions

# Each of these runs an agent to its end. `options` are the guard's, or None for no guard.


def with_toolbox(server, tools, streams, options):
    report = options.pop("on_result", lambda result: None)
    client, toolbox = OpenAI(base_url=server.url, api_key="none"), jl.Toolbox(tools, **options)
    messages, known = [{"role": "user", "content": "Go."}], {"max_tokens": MAX_TOKENS}
    while True:
        sent = client.chat.completions.create(model="m", messages=messages, stream=streams, **known)
        if streams:
            accumulator = openai_chat.Accumulator(tools=toolbox, **known)
            for chunk in sent:
                accumulator.feed(chunk)
        reply = accumulator.close() if streams else openai_chat.read(sent, tools=toolbox, **known)
        if not (outputs := toolbox.run(reply)):
            return
        for output in outputs:
            report(output.result)
        messages += openai_chat.follow_up(reply, outputs)


def with_langchain(server, tools, streams, options):
    model = test_langchain.chat_model(server, streams=streams, max_tokens=MAX_TOKENS)
    middleware = [] if options is None else [langchain.Guard(**options)]
    test_langchain.invoke(create_agent(model, tools, middleware=middleware))


def with_langgraph(server, tools, streams, options):
    model = test_langchain.chat_model(server, streams=streams, max_tokens=MAX_TOKENS)
    test_langchain.invoke(test_langchain.in_own_graph(model, tools, **options))


def with_pydantic_ai(server, tools, streams, options):
    guards = [] if options is None else [pydantic_ai.Guard(**options)]
    model, limit = test_pydantic_ai.model(server), {"max_tokens": MAX_TOKENS}
    agent = Agent(model, tools=tools, capabilities=guards, model_settings=limit)
    test_pydantic_ai.run_sync(agent, streams)


def with_openai_agents(server, tools, streams, options):
    limit = ModelSettings(max_tokens=MAX_TOKENS)
    tools = [each if isinstance(each, FunctionTool) else function_tool(each) for each in tools]
    agent = test_openai_agents.make_agent(server, tools, model_settings=limit)
    run = test_openai_agents.run_streamed if streams else test_openai_agents.run_async
    run(agent if options is None else openai_agents.guarded(agent, **options))


def with_dspy(server, tools, streams, options):
    server.scripts[""][-1] = call('{"answer": "Done."}', "submit")
    model = test_dspy.language_model(server).copy(max_tokens=MAX_TOKENS)
    with dspy.context(
        lm=model, adapter=dspy.JSONAdapter() if options is None else Adapter(**options)
    ):
        run = test_dspy.run_streamed if streams else test_dspy.run_sync
        run(dspy.ReAct("task -> answer", tools), task="Go.")


FRAMEWORKS = {
    "LangChain": with_langchain,
    "Pydantic AI": with_pydantic_ai,
    "OpenAI Agents": with_openai_agents,
    "DSPy": with_dspy,
}
ENTRIES = FRAMEWORKS | {"Toolbox": with_toolbox, "LangGraph": with_langgraph}
SECOND, SECOND_RUNS = call('{"path": "again"}', "purge"), [("purge", {"path": "again"})]


def scripted(turn):
    drop = None if turn.has_finish else "closed"
    return Turn(turn.text, turn.calls, turn.is_cut, drop, turn.tokens)


def cases(table):
    every = [(name, streams) for name in table for streams in (False, True)]
    return [(name, streams) for name, streams in every if streams or table[name].has_finish]


@pytest.mark.parametrize(("name", "streams"), cases(PLAIN))
@pytest.mark.parametrize("entry", ENTRIES)
def test_a_plain_turn_runs_once_with_no_second_request(server, ran, entry, name, streams):
    server.play(scripted(PLAIN[name]), DONE)
    ENTRIES[entry](server, functions(ran), streams, {})
    assert (ran, len(server.requests)) == (list(PLAIN[name].runs), 2)
    assert "<tool_call>" not in server.told()
    server.assert_history_is_valid()


@pytest.mark.parametrize(("name", "streams"), cases(BAD))
@pytest.mark.parametrize("entry", ENTRIES)
def test_a_bad_turn_is_asked_for_again(server, ran, entry, name, streams):
    server.play(scripted(BAD[name]), SECOND, DONE)
    ENTRIES[entry](server, functions(ran), streams, {})
    assert (ran, len(server.requests)) == (SECOND_RUNS, 3)
    server.assert_history_is_valid()


@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_the_manual_has_the_figures_of_the_bare_frameworks(server, framework):
    def runs_of(turn):
        server.reset()
        server.play(scripted(turn), DONE)
        with suppress(Exception):  # A bare framework may raise, and then has run what it has.
            FRAMEWORKS[framework](server, functions(ran := []), True, None)
        return tuple(ran)

    plain = sum(runs_of(turn) == turn.runs for turn in PLAIN.values())
    bad = sum(bool(runs_of(turn)) for turn in BAD.values())
    page = (Path(__file__).parent.parent / "docs/frameworks.md").read_text("utf-8")
    row = re.search(rf"^\| \[{framework}.*", page, re.M)[0]
    assert row.endswith(f"| {plain} → {len(PLAIN)} | {bad} → 0 |"), (plain, bad)


VALUES = st.sampled_from(["a", "5", 5, "true", True, None, ["a"], '["a"]', {"dry_run": True}])
KEYS = st.sampled_from(["path", "limit", "dry_run", "tags", "dryRun", "arguments"])
FORMS = [json.dumps, repr, lambda d: json.dumps(json.dumps(d)), lambda d: json.dumps(d)[:-1]]
FORMS += [lambda d: json.dumps(d)[:-1] + ",}", lambda d: f"```json\n{json.dumps(d)}\n```"]
OPTIONS = {
    "allow": st.sampled_from(["exact", "extracted", "normalized"]),
    "coerce": st.sampled_from([False, True, "coerced_number"]),
    "deny": st.sampled_from(["trailing_comma", "coerced_number"]),
}


# Each example runs six agents, which is too slow to shrink.
@settings(
    max_examples=20,
    phases=[Phase.explicit, Phase.generate],
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
@example(data={"arguments": "a", "path": "a"}, form=json.dumps, options={}, streams=False)
@given(
    data=st.dictionaries(KEYS, VALUES, min_size=1, max_size=2),
    form=st.sampled_from(FORMS),
    options=st.fixed_dictionaries({}, optional=OPTIONS),
    streams=st.booleans(),
)
def test_every_entry_point_gives_one_verdict(server, data, form, options, streams):
    def outcome(entry, as_tool=lambda function: function):
        server.reset()
        server.play(call(form(data), "purge"), DONE)
        tools = list(map(as_tool, functions(ran := [])))
        entry(server, tools, streams, options | {"on_result": (seen := []).append})
        return seen[0].ok, seen[0].cause, seen[0].ok and seen[0].grade, ran

    def with_langchains_schema(function):
        tool = StructuredTool.from_function(function)
        schemas = {tool.name: tool.tool_call_schema}
        return jl.Toolbox(schemas, call=lambda _, arguments: function(**dict(arguments)))

    # Of a function, LangChain alone makes a schema that takes other keys.
    closed, opened = outcome(with_toolbox), outcome(with_toolbox, with_langchains_schema)
    for name in ENTRIES.keys() - {"Toolbox"}:
        assert outcome(ENTRIES[name]) == (opened if name.startswith("Lang") else closed), name


@pytest.mark.parametrize("entry", ["LangChain", "Pydantic AI", "OpenAI Agents", "Toolbox"])
def test_independent_calls_run_after_a_refused_one(server, ran, entry):
    server.play(scripted(BAD["a call after a refused one"]), DONE)
    ENTRIES[entry](server, functions(ran), False, {"independent": True})
    assert ran == [("push", {})]


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_type_judges_its_own_format(server, ran, entry):
    def book(at: datetime) -> str:
        """Book a room."""
        ran.append(at)
        return "done"

    server.play(call('{"at": "2030-01-02T10:00:00"}', "book"), DONE)
    ENTRIES[entry](server, [book], False, {})
    assert ran == [datetime(2030, 1, 2, 10)]


@pytest.mark.parametrize("entry", FRAMEWORKS)
def test_the_format_of_a_mere_schema_is_checked(server, ran, entry):
    def book(**arguments):
        ran.append(arguments["at"])
        return "done"

    async def book_from_text(context, text):
        return book(**json.loads(text))

    properties = {"at": {"type": "string", "format": "date-time"}}
    schema = {"type": "object", "properties": properties}
    tool = {
        "LangChain": StructuredTool(name="book", description="", args_schema=schema, func=book),
        "Pydantic AI": Tool.from_schema(book, "book", "", schema),
        "OpenAI Agents": FunctionTool("book", "", schema, book_from_text),
        "DSPy": dspy.Tool(book, args=properties),
    }[entry]
    times = ["noon", "2030-01-02T10:00:00Z"]
    server.play(*(call(json.dumps({"at": at}), "book") for at in times), DONE)
    FRAMEWORKS[entry](server, [tool], False, {})
    assert ran == times[1:]
