import asyncio
import threading
from decimal import Decimal
from itertools import product

import pytest
from pydantic import BaseModel, field_validator
from pydantic_ai import (
    Agent,
    DeferredToolRequests,
    NativeOutput,
    PromptedOutput,
    TextOutput,
    Tool,
    ToolOutput,
)
from pydantic_ai.exceptions import ModelConnectionError, UnexpectedModelBehavior
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
from pydantic_ai.models.test import TestModel as ModelForTests
from pydantic_ai.providers.anthropic import AnthropicProvider
from pydantic_ai.providers.openai import OpenAIProvider

import jsonladder as jl
from jsonladder.integrations.pydantic_ai import Guard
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


def model(server, api="completions"):
    if api == "messages":
        return AnthropicModel("m", provider=AnthropicProvider(base_url=server.url, api_key="none"))
    kind = OpenAIResponsesModel if api == "responses" else OpenAIChatModel
    return kind("m", provider=OpenAIProvider(base_url=server.url, api_key="none"))


async def consume(ctx, events):
    async for _ in events:
        pass


def run_sync(agent, streams):
    return agent.run_sync("Go.", event_stream_handler=consume if streams else None).output


def run_async(agent, streams):
    return asyncio.run(agent.run("Go.", event_stream_handler=consume if streams else None)).output


def run_stream(agent, streams=True):
    async def outputs():
        async with agent.run_stream("Go.") as result:
            return [output async for output in result.stream_output(debounce_by=None)]

    return asyncio.run(outputs())[-1]


@pytest.fixture
def shell(ran):
    def shell(command: str = "the default", depth: int = 0) -> str:
        """Run a command."""
        ran.append(command)
        return "exit status 0"

    return shell


def guarded_agent(server, tools=(), api="completions", guard=None, **settings):
    settings = {"model_settings": {"max_tokens": 100}} | settings
    return Agent(model(server, api), tools=tools, capabilities=[guard or Guard()], **settings)


def test_without_the_guard_a_call_cut_after_its_name_runs(server, shell, ran):
    server.play(CUTS["after the name"], DONE)
    Agent(model(server), tools=[shell]).run_sync("Go.")
    assert ran == ["the default"]


CASES = [
    (*case, run)
    for case in product(CUTS, APIS, [False, True])
    for run in [run_sync, run_async, run_stream]
    if is_possible(*case) and (case[2] or run is not run_stream)
]


@pytest.mark.parametrize(("cut", "api", "streams", "run"), CASES)
def test_a_cut_call_never_runs(server, shell, ran, cut, api, streams, run):
    server.play(CUTS[cut], call(WHOLE), DONE)
    agent = guarded_agent(server, [shell], api)
    if (cut, run) == ("reset", run_stream):  # There, no hook hears of the error.
        with pytest.raises(ModelConnectionError):
            run(agent)
        assert ran == []
        return
    assert (run(agent, streams), ran) == ("Done.", [COMMAND])
    assert CUTS[cut].drop or "The call was not run." in server.told(1)
    server.assert_history_is_valid()


def test_each_call_of_a_reply_has_its_own_verdict(server, shell, ran):
    texts = ['{"depth": "one"}', WHOLE, '{"command": "ls", "command": "rm"}']
    server.play(Turn(calls=[("shell", text) for text in texts]), DONE)
    run_sync(guarded_agent(server, [shell], guard=Guard(independent=True)), False)
    assert ran == [COMMAND]
    assert server.told().count("The call was not run.") == 2


def test_a_reply_that_used_every_token_is_cut(server, shell, ran):
    server.play(call("{}", tokens=100), call(WHOLE), DONE)
    run_sync(guarded_agent(server, [shell]), False)
    assert ran == [COMMAND]


@pytest.mark.parametrize(("api", "text"), [("completions", "{}"), ("messages", "")])
def test_a_call_that_means_the_defaults_runs(server, shell, ran, api, text):
    server.play(call(text), DONE)
    run_sync(guarded_agent(server, [shell], api), True)
    assert ran == ["the default"]


def test_a_tool_without_parameters_needs_no_text(server, ran):
    server.play(call("", "now"), DONE)
    run_sync(guarded_agent(server, [Tool(lambda: ran.append("now"), name="now")]), False)
    assert ran == ["now"]


def test_a_key_that_a_tools_model_would_drop_is_sent_back(server, ran):
    class Deploy(BaseModel):
        dry_run: bool = False

    def deploy(settings: Deploy) -> None:
        ran.append(settings.dry_run)

    server.play(call('{"dryRun": true}', "deploy"), call('{"dry_run": true}', "deploy"), DONE)
    run_sync(guarded_agent(server, [deploy]), False)
    assert ran == [True]
    assert "did you mean 'dry_run'?" in server.told(1)


def test_a_schema_that_does_not_compile_takes_no_call(server, shell, ran):
    schema = {"type": "object", "properties": {"command": {"type": "text"}}}
    server.play(call(WHOLE))
    with pytest.raises(jl.SchemaError, match="tool 'shell'"):
        run_sync(guarded_agent(server, [Tool.from_schema(shell, "shell", "Run.", schema)]), False)
    assert ran == []


def test_options(server, shell, ran):
    seen = []
    server.play(call(CUT, drop="closed"), call("{'command': 'ls',}", drop="closed"), DONE)
    guard = Guard(require_stop=False, on_result=seen.append)
    run_sync(guarded_agent(server, [shell], guard=guard), True)
    assert (ran, [result.grade for result in seen]) == (["ls"], ["truncated", "normalized"])


def test_the_agents_retries_end_the_run(server, shell, ran):
    server.play(*[CUTS["length"]] * 9)
    with pytest.raises(UnexpectedModelBehavior):
        run_sync(guarded_agent(server, [shell], retries=2), False)
    assert (ran, len(server.requests)) == ([], 3)


def test_a_stream_that_always_breaks_off_raises(server):
    server.play(*[Turn("Do", drop="reset")] * 9)
    with pytest.raises(ModelConnectionError):
        run_sync(guarded_agent(server), True)
    assert len(server.requests) == 3


def test_only_an_approved_call_is_put_to_a_person(server, shell, ran):
    server.play(CUTS["after the name"], call(WHOLE), DONE)
    tools, outputs = [Tool(shell, requires_approval=True)], [str, DeferredToolRequests]
    agent = guarded_agent(server, tools, output_type=outputs)
    paused = agent.run_sync("Go.")
    assert [each.args for each in paused.output.approvals] == [WHOLE]
    results = paused.output.build_results(approve_all=True)
    agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=results)
    assert ran == [COMMAND]


def test_the_test_model_in_a_users_test(shell, ran):
    Agent(ModelForTests(), tools=[shell], capabilities=[Guard()]).run_sync("Go.")
    assert len(ran) == 1


def test_concurrent_runs_do_not_mix(server, shell, ran):
    names = [f"job-{n}." for n in range(6)]
    server.barrier = threading.Barrier(len(names))
    for n, name in enumerate(names):
        whole, cut = call(f'{{"command": "{name}"}}'), call('{"command": "cut"}', is_cut=True)
        server.play(*([whole, cut] if n % 2 else [cut, whole]), DONE, to=name)
    agent = guarded_agent(server, [shell])

    async def together():
        await asyncio.gather(*(agent.run(name, event_stream_handler=consume) for name in names))

    asyncio.run(together())
    assert sorted(ran) == names


class Payment(BaseModel):
    payee: str = "nobody"
    amount: Decimal = Decimal(0)

    @field_validator("payee", mode="before")
    @classmethod
    def as_text(cls, payee):
        if payee == "Mallory":
            raise ValueError("not that one")
        return str(payee)


PAID = Payment(payee="Acme", amount=1250)


@pytest.mark.parametrize("streams", [False, True])
def test_output_by_a_tool(server, streams):
    cuts = [call(CUT_PAYMENT, "pay", is_cut=True), call("", "pay", is_cut=True), call("", "pay")]
    server.play(*cuts, call(PAYMENT, "pay"))
    agent = guarded_agent(server, output_type=ToolOutput(Payment, name="pay"), retries=3)
    assert run_sync(agent, streams) == PAID
    server.assert_history_is_valid()


@pytest.mark.parametrize("mode", [NativeOutput, PromptedOutput])
@pytest.mark.parametrize("streams", [False, True])
def test_output_in_text(server, mode, streams):
    seen = []
    refused = [
        Turn(CUT_PAYMENT, is_cut=True),
        Turn('{"payee": "Acme"}', is_cut=True),
        Turn('{"amount": 1} or rather {"amount": 2}'),
        Turn('{"amount": []}'),
        Turn('{"payee": "Mallory"}'),
    ]
    server.play(*refused, Turn("Here:\n```json\n{payee: 7, amount: 1250,}\n```"))
    guard = Guard(on_result=seen.append)
    agent = guarded_agent(server, guard=guard, output_type=mode(Payment), retries=5)
    assert run_sync(agent, streams) == Payment(payee="7", amount=1250)
    assert [result.ok for result in seen] == [False] * 5 + [True]
    assert [result.cause for result in seen[3:5]] == ["schema", "schema"]
    assert "Your reply was cut off" in server.told(1)
    assert "not that one" in server.told()


def test_an_output_function_runs_once_on_whole_arguments(server, shell, ran):
    agent = guarded_agent(server, output_type=ToolOutput(shell, name="shell"))
    server.play(call(WHOLE), CUTS["after the name"])
    run_stream(agent)
    with pytest.raises(UnexpectedModelBehavior):
        run_stream(agent)
    assert ran == [COMMAND]


@pytest.mark.parametrize("streams", [False, True])
def test_a_function_of_the_text_gets_no_cut_text(server, shell, ran, streams):
    def act(text: str) -> str:
        return shell(text)

    server.play(Turn("rm -r /srv", is_cut=True), Turn(COMMAND))
    run_sync(guarded_agent(server, output_type=TextOutput(act)), streams)
    assert ran == [COMMAND]


@pytest.mark.parametrize("by_tool", [False, True])
def test_run_stream_cannot_retry_so_it_raises(server, by_tool):
    output_type = ToolOutput(Payment, name="pay") if by_tool else PromptedOutput(Payment)
    turn = (lambda text, **k: call(text, "pay", **k)) if by_tool else Turn
    agent = guarded_agent(server, output_type=output_type)
    server.play(turn(PAYMENT), turn(CUT_PAYMENT, is_cut=True), turn(CUT_PAYMENT, drop="closed"))
    assert run_stream(agent) == PAID
    for _ in range(2):
        with pytest.raises(UnexpectedModelBehavior):
            run_stream(agent)
