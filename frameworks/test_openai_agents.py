import asyncio
import threading

import pytest
from agents.mcp import MCPServerStdio
from openai import APIConnectionError, AsyncOpenAI
from pydantic import BaseModel

import jsonladder as jl
import mcp_server
from agents import (
    Agent,
    AgentOutputSchema,
    ModelBehaviorError,
    ModelSettings,
    OpenAIChatCompletionsModel,
    OpenAIResponsesModel,
    RunConfig,
    Runner,
    RunState,
    ToolGuardrailFunctionOutput,
    WebSearchTool,
    function_tool,
    handoff,
    tool_input_guardrail,
)
from jsonladder.integrations.openai_agents import guarded
from scripted import COMMAND, CUT, CUTS, DONE, WHOLE, Turn, call, is_possible


def make_agent(server, tools=(), api="completions", name="agent", **settings):
    kind = OpenAIResponsesModel if api == "responses" else OpenAIChatCompletionsModel
    model = kind("m", AsyncOpenAI(base_url=server.url, api_key="none", max_retries=0))
    return Agent(name, model=model, tools=list(tools), **settings)


def run_sync(agent):
    return Runner.run_sync(agent, "Go.")


def run_async(agent):
    return asyncio.run(Runner.run(agent, "Go."))


async def streamed(agent, prompt="Go."):
    result = Runner.run_streamed(agent, prompt)
    async for _ in result.stream_events():
        pass
    return result


def run_streamed(agent):
    return asyncio.run(streamed(agent))


every_way = pytest.mark.parametrize("run", [run_sync, run_async, run_streamed])


@pytest.fixture
def shell(ran):
    @function_tool
    def shell(command: str = "the default", depth: int = 0, user: str | None = None) -> str:
        """Run a command."""
        ran.append(command)
        return "exit status 0"

    return shell


def test_the_original_is_left_alone_and_runs_a_call_cut_after_its_name(server, shell, ran):
    agent = make_agent(server, [shell])
    guarded(agent)
    server.play(CUTS["after the name"], DONE)
    run_sync(agent)
    assert ran == ["the default"]


CASES = [
    (cut, api, run)
    for cut in CUTS
    for api in ("completions", "responses")
    for run in (run_sync, run_async, run_streamed)
    if is_possible(cut, api, run is run_streamed)
]


@pytest.mark.parametrize(("cut", "api", "run"), CASES)
def test_a_cut_call_never_runs(server, shell, ran, cut, api, run):
    server.play(CUTS[cut], call(WHOLE), DONE)
    agent = guarded(make_agent(server, [shell], api))
    assert (run(agent).final_output, ran) == ("Done.", [COMMAND])
    assert "The call was not run." in server.told(1) or "was cut off" in server.told(1)
    server.assert_history_is_valid()


@every_way
def test_a_reply_that_used_every_token_is_cut(server, shell, ran, run):
    server.play(call('{"command": "ls"}', tokens=20), call(WHOLE, tokens=19), DONE)
    run(guarded(make_agent(server, [shell], model_settings=ModelSettings(max_tokens=20))))
    assert ran == [COMMAND]


@pytest.mark.parametrize(
    ("cut", "run", "error"),
    [
        ("length", run_sync, ModelBehaviorError),
        ("length", run_streamed, ModelBehaviorError),
        ("closed", run_streamed, ModelBehaviorError),
        ("reset", run_streamed, APIConnectionError),
    ],
)
@pytest.mark.parametrize(("hosted", "requests"), [([], 3), ([WebSearchTool()], 1)])
def test_asking_again_has_an_end(server, shell, ran, cut, run, error, hosted, requests):
    server.play(*[CUTS[cut]] * 9)
    with pytest.raises(error):
        run(guarded(make_agent(server, [shell, *hosted], "responses")))
    assert (ran, len(server.requests)) == ([], requests)


def test_a_tool_that_is_added_later(server, shell, ran):
    server.play(call(""), call(WHOLE), DONE)
    run_sync(guarded(make_agent(server)).clone(tools=[shell]))
    assert ran == [COMMAND]


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
@pytest.mark.parametrize("how", ["append", "assign", "clone"])
def test_a_handoff_that_is_added_later(server, shell, ran, wrap, how):
    agent, target = guarded(make_agent(server)), wrap(make_agent(server, [shell], name="second"))
    if how == "append":
        agent.handoffs.append(target)
    elif how == "assign":
        agent.handoffs = [target]
    else:
        agent = agent.clone(handoffs=[target])
    server.play(call("{}", "transfer_to_second"), call(""), call(WHOLE), DONE)
    run_sync(agent)
    assert ran == [COMMAND]


def test_no_handoff_follows_a_refused_call(server, shell):
    agent = guarded(make_agent(server, [shell], handoffs=[make_agent(server, name="second")]))
    server.play(Turn(calls=[("shell", CUT), ("transfer_to_second", "{}")]), DONE)
    assert run_sync(agent).last_agent is agent
    server.assert_history_is_valid()


def test_a_model_in_the_run_config(server, shell, ran):
    server.play(CUTS["whole, but length"], call(WHOLE), DONE)
    config = RunConfig(model=make_agent(server).model)
    Runner.run_sync(guarded(Agent("agent", tools=[shell])), "Go.", run_config=config)
    assert ran == [COMMAND]


@pytest.mark.parametrize("is_later", [False, True])
def test_an_agent_as_a_tool(server, shell, ran, is_later):
    inner = make_agent(server, [shell]).as_tool("inner", "Delegate.")
    agent = guarded(make_agent(server, [] if is_later else [inner]))
    agent.tools += [inner] * is_later
    delegated = [call('{"input": "Go."}', "inner"), call("")]
    server.play(*delegated, call(WHOLE), DONE, DONE, *delegated, DONE, DONE)
    run_sync(agent)
    run_sync(make_agent(server, [inner]))  # The original is left alone.
    assert ran == [COMMAND, "the default"]


def test_a_schema_that_does_not_compile_takes_no_call(server, shell, ran):
    shell.params_json_schema["properties"]["command"] = {"type": "text"}
    server.play(call(WHOLE))
    with pytest.raises(jl.SchemaError, match="tool 'shell'"):
        run_sync(guarded(make_agent(server, [shell])))
    assert ran == []


def test_the_input_of_a_handoff(server, ran):
    second = make_agent(server, name="second")
    transfer = handoff(second, input_type=Payment, on_handoff=lambda _, paid: ran.append(paid))
    agent = guarded(make_agent(server, handoffs=[transfer]))
    server.play(call('{"payee": "A", "amount": 1, "amount": 2}', "transfer_to_second"))
    with pytest.raises(ModelBehaviorError, match="The call was not run"):
        run_sync(agent)
    server.play(call('{"payee": "A", "amount": 1}', "transfer_to_second"), DONE)
    run_sync(agent)
    assert ran == [Payment(payee="A", amount=1)]


def test_each_call_of_a_reply_has_its_own_verdict(server, shell, ran):
    seen = []
    texts = [
        '{"depth": "one"}',
        WHOLE,
        '{"command": "ls", "command": "rm"}',
        "{ }",
        '{"comand": ""}',
    ]
    server.play(Turn(calls=[("shell", text) for text in texts]), DONE)
    run_sync(guarded(make_agent(server, [shell]), independent=True, on_result=seen.append))
    assert (ran, len(seen)) == ([COMMAND], 5)
    assert server.told().count("The call was not run.") == 4


def test_empty_arguments_where_they_are_meant(server, ran):
    now = function_tool(lambda: ran.append("now"), name_override="now")
    lax = function_tool(lambda n=1: ran.append(n), name_override="lax", strict_mode=False)
    server.play(call("", "now"), call("", "lax"), call("{}", "lax"), DONE)
    run_sync(guarded(make_agent(server, [now, lax])))
    assert ran == ["now", 1]


def test_a_tools_own_guardrails_see_only_approved_calls(server, shell, ran):
    @tool_input_guardrail
    def note(data):
        ran.append(data.context.tool_arguments)
        return ToolGuardrailFunctionOutput.allow()

    shell.tool_input_guardrails = [note]
    server.play(call(CUT), call(WHOLE), DONE)
    run_sync(guarded(guarded(make_agent(server, [shell]))))
    assert ran == [WHOLE, COMMAND]


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
def test_handoffs_in_a_circle(server, shell, ran, wrap):
    first, second = (make_agent(server, [shell], name=name) for name in ("first", "second"))
    first.handoffs, second.handoffs = [wrap(second)], [wrap(first)]
    there, back = call("{}", "transfer_to_second"), call("{}", "transfer_to_first")
    server.play(there, call(""), back, call(""), call(WHOLE), DONE)
    agent = guarded(first)
    assert (run_sync(agent).last_agent is agent, ran) == (True, [COMMAND])


@pytest.mark.parametrize("wrap", [lambda agent: agent, handoff], ids=["agent", "handoff"])
def test_a_stored_run_resumes_guarded(server, shell, ran, wrap):
    shell.needs_approval = True
    second = make_agent(server, [shell], name="second")
    agent = guarded(make_agent(server, handoffs=[wrap(second)]))
    server.play(call("{}", "transfer_to_second"), call(""), call(WHOLE), DONE)

    async def approve_everything():
        result = await Runner.run(agent, "Go.")
        while result.interruptions:
            state = await RunState.from_json(agent, result.to_state().to_json())
            for request in state.get_interruptions():
                state.approve(request)
            result = await Runner.run(agent, state)

    asyncio.run(approve_everything())
    assert ran == [COMMAND]


def test_the_tools_of_an_mcp_server(server, tmp_path):
    server.play(
        call("", "remove"), call('{"path": "a', "remove"), call('{"path": "b"}', "remove"), DONE
    )

    async def run():
        launch = mcp_server.launch(tmp_path / "log")
        async with MCPServerStdio(launch, client_session_timeout_seconds=120) as files:
            await Runner.run(guarded(make_agent(server, mcp_servers=[files])).clone(), "Go.")

    asyncio.run(run())
    assert (tmp_path / "log").read_text() == "remove b\n"


def test_concurrent_runs_do_not_mix(server, shell, ran):
    names = [f"job-{n}." for n in range(6)]
    server.barrier = threading.Barrier(len(names))
    for n, name in enumerate(names):
        whole, cut = call(f'{{"command": "{name}"}}'), call("")
        server.play(*([whole, cut] if n % 2 else [cut, whole]), DONE, to=name)
    agent = guarded(make_agent(server, [shell]))

    async def together():
        await asyncio.gather(*(streamed(agent, name) for name in names))

    asyncio.run(together())
    assert sorted(ran) == names


class Payment(BaseModel):
    payee: str
    amount: int


@every_way
def test_output(server, run):
    agent = guarded(make_agent(server, output_type=Payment))
    server.play(Turn('<think>{"payee": "A", "amount": 1}</think>{payee: "Acme", amount: 1250}'))
    assert run(agent).final_output == Payment(payee="Acme", amount=1250)
    for text, feedback in [
        ('{"payee": "Acme", "amount": 12', "cut off"),
        ('{"payee": "Acme" "amount": 12}', "missing comma"),
        ('{"payee": "Acme", "amount": "12"}', r"\$\.amount"),
    ]:
        server.play(Turn(text))
        with pytest.raises(ModelBehaviorError, match=feedback):
            run(agent)


def test_a_wrapped_output_type_and_the_runs_error_handler(server):
    agent = guarded(make_agent(server, output_type=AgentOutputSchema(list[int])))
    server.play(Turn('{"response": [1, 2,]}'), Turn('{"response": [1, 2'))
    assert run_sync(agent).final_output == [1, 2]
    handlers = {"invalid_final_output": lambda data: [0]}
    assert Runner.run_sync(agent, "Go.", error_handlers=handlers).final_output == [0]


@every_way
def test_reasoning_that_was_left_in_the_text(server, shell, run):
    server.play(Turn("<think>No need.</think>Done."))
    result = run(guarded(make_agent(server, [shell])))
    assert result.final_output == "Done."
    assert result.new_items[0].raw_item.summary[0].text == "No need."


def test_guarded_takes_an_agent():
    with pytest.raises(TypeError, match="takes an Agent, not list"):
        guarded([])
