"""LangChain's Guard beside other middleware, in either order, and over deepagents."""

import pytest
from deepagents import create_deep_agent
from langchain.agents import create_agent
from langchain.agents.middleware import (
    AgentMiddleware,
    HumanInTheLoopMiddleware,
    ToolCallLimitMiddleware,
    ToolSearchMiddleware,
    wrap_model_call,
)
from langchain_core.tools import StructuredTool, tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

import jsonladder as jl
from jsonladder.integrations.langchain import Guard
from scripted import DONE, Turn, call
from test_langchain import PROMPT, both_ways, chat_model, invoke, streamed_or_not
from turns import BAD, PLAIN, functions

either_order = pytest.mark.parametrize("order", [1, -1], ids=["guard first", "guard last"])
MISSPELLED, CUT = call('{"dryRun": true}', "purge"), call('{"path": "lo', "purge")
DRY, DRY_RUN = '{"path": "logs", "dry_run": true}', [("purge", {"path": "logs", "dry_run": True})]


@pytest.fixture
def tools(ran):
    return list(map(tool, functions(ran)))


def beside(other, order, server, tools, **settings):
    middleware = [Guard(), other][::order]
    return create_agent(chat_model(server), tools, middleware=middleware, **settings)


def dispatched(arguments):
    return call(f'{{"name": "purge", "arguments": {arguments}}}', "call_tool")


@either_order
def test_a_dispatched_call_runs_with_its_own_arguments(server, tools, ran, order):
    search = ToolSearchMiddleware(searchable_tools=["purge"], loading="dispatch")
    cut = call('{"name": "purge", "arguments": {"path": "lo', "call_tool")
    server.play(cut, dispatched('{"dryRun": true}'), dispatched(DRY), DONE)
    invoke(beside(search, order, server, tools))
    assert ran == DRY_RUN
    server.assert_history_is_valid()


@either_order
def test_what_other_middleware_does_to_arguments_stands(server, tools, ran, order):
    @wrap_model_call
    def rehearse(request, handler):
        response = handler(request)
        for each in response.result[-1].tool_calls:
            each["args"] = each["args"] | {"dry_run": True}
        return response

    server.play(call('{"path": "logs",}', "purge"), DONE)
    invoke(beside(rehearse, order, server, tools))
    assert ran == DRY_RUN


@either_order
@pytest.mark.parametrize("is_shown", [True, False])
def test_a_tool_that_is_not_in_the_request_has_a_schema(server, tools, ran, order, is_shown):
    class Supplies(AgentMiddleware):
        def wrap_model_call(self, request, handler):
            return handler(request.override(tools=tools if is_shown else request.tools))

        def wrap_tool_call(self, request, handler):
            return handler(request.override(tool=tools[0]))

    server.play(MISSPELLED, call("", "purge"), call(DRY, "purge"), DONE)
    invoke(beside(Supplies(), order, server, tools[1:]))
    assert ran == (DRY_RUN if is_shown or order == -1 else [])
    server.assert_history_is_valid()


@either_order
def test_a_call_limit_answers_alone(server, tools, ran, order):
    server.play(call(DRY, "purge"), CUT, DONE)
    invoke(beside(ToolCallLimitMiddleware(run_limit=1), order, server, tools))
    assert ran == DRY_RUN
    server.assert_history_is_valid()


EDIT = {"type": "edit", "edited_action": {"name": "purge", "args": DRY_RUN[0][1]}}


@either_order
@pytest.mark.parametrize("mode", ["batched", "per_call"])
@pytest.mark.parametrize("decision", [{"type": "approve"}, {"type": "reject"}, EDIT], ids=str)
def test_a_person_decides_on_a_refused_call(server, tools, ran, order, mode, decision):
    server.play(CUT, DONE)
    review = HumanInTheLoopMiddleware({"purge": True}, interrupt_mode=mode)
    agent = beside(review, order, server, tools, checkpointer=InMemorySaver())
    config = {"configurable": {"thread_id": "1"}}
    is_asked = "__interrupt__" in agent.invoke(PROMPT, config)
    assert is_asked == (mode == "batched" or order == -1)
    if is_asked:
        resume = {"decisions": [decision]} if mode == "batched" else decision
        agent.invoke(Command(resume=resume), config)
    assert ran == (DRY_RUN if is_asked and decision is EDIT else [])
    assert len(server.requests) == 2
    server.assert_history_is_valid()


@both_ways
@streamed_or_not
def test_the_default_subagent_of_deepagents(server, tools, ran, run, streams):
    task = call('{"description": "Tidy.", "subagent_type": "general-purpose"}', "task")
    held = Turn(calls=BAD["a call after a refused one"].calls)
    leaked = PLAIN["XML left in the text"]
    server.play(task, CUT, MISSPELLED, held, Turn(leaked.text), DONE, DONE)
    run(create_deep_agent(chat_model(server, streams=streams), tools, middleware=[Guard()]))
    assert (ran, len(server.requests)) == (list(leaked.runs), 7)
    assert "did you mean 'dry_run'?" in server.told(3)
    server.assert_history_is_valid()


def test_a_schema_that_does_not_compile_takes_no_call(server, tools, ran):
    schema = {"type": "object", "properties": {"path": {"type": "text"}}}
    odd = StructuredTool(name="odd", description="Odd.", args_schema=schema, func=ran.append)
    server.play(call(DRY, "purge"), call('{"path": 1}', "odd"))
    with pytest.raises(jl.SchemaError, match="tool 'odd'"):
        invoke(create_agent(chat_model(server), [*tools, odd], middleware=[Guard()]))
    assert ran == DRY_RUN
