import asyncio
import enum
import json
from typing import Any, Literal

import dspy
import pytest
from dspy.utils.exceptions import AdapterParseError

import jsonladder as jl
from jsonladder.integrations.dspy import Adapter
from scripted import COMMAND, CUT, CUT_PAYMENT, CUTS, PAYMENT, WHOLE, Turn, call, is_possible

MODELS = {
    "completions": {"model": "openai/gpt-4o", "model_type": "chat"},
    "responses": {"model": "openai/gpt-4o", "model_type": "responses"},
    "messages": {"model": "anthropic/claude-sonnet-4-5"},
}
PAY = dspy.Predict("invoice -> payee, amount: int")


def language_model(server, api="completions", cache=False):
    address = {"api_base": f"{server.url}/v1", "api_key": "none"}
    return dspy.LM(**MODELS[api], **address, cache=cache, num_retries=0, engine="lm15")


def using(server, adapter, api="completions", cache=False):
    return dspy.context(lm=language_model(server, api, cache), adapter=adapter)


def run_sync(program, **inputs):
    return program(**inputs)


def run_async(program, **inputs):
    return asyncio.run(program.acall(**inputs))


def streamed(program, listeners=None, **inputs):
    async def collect():
        try:
            return [each async for each in dspy.streamify(program, None, listeners)(**inputs)]
        except ExceptionGroup as group:
            raise group.exceptions[0] from None

    return asyncio.run(collect())


def run_streamed(program, **inputs):
    return streamed(program, **inputs)[-1]


every_way = pytest.mark.parametrize("run", [run_sync, run_async, run_streamed])


def test_dspys_own_adapter_returns_a_cut_amount(server):
    server.play(Turn(CUT_PAYMENT, is_cut=True))
    with using(server, dspy.JSONAdapter()):
        assert PAY(invoice="").amount == 12


@every_way
@pytest.mark.parametrize("api", MODELS)
def test_cut_and_guessed_fields_are_refused(server, api, run):
    seen = []
    with using(server, Adapter(on_result=seen.append), api):
        for turn, feedback in [
            (Turn(CUT_PAYMENT, is_cut=True), "cut off"),
            (Turn(CUT_PAYMENT), "left open"),
            (Turn(PAYMENT, is_cut=True), "cut off"),
            (Turn('{"payee": "Acme" "amount": 1}'), "missing comma"),
            (Turn('{"payee": "Acme"}'), "'amount' is a required property"),
            (Turn('{"payee": null, "amount": 1}'), r"\$\.payee"),
            (Turn('{"payee": "Acme", "amount": []}'), "amount"),
        ]:
            server.play(turn)
            with pytest.raises(AdapterParseError, match=feedback):
                run(PAY, invoice="")
        server.play(Turn(f"<think>{CUT_PAYMENT}}}</think>\n```json\n{PAYMENT}\n```"))
        assert run(PAY, invoice="").amount == 1250
    assert [result.ok for result in seen] == [False] * 7 + [True]


@every_way
def test_it_asks_again_past_the_cache(server, run):
    server.play(*[Turn(CUT_PAYMENT, is_cut=True)] * 2, Turn(PAYMENT))
    with using(server, Adapter(max_attempts=3), cache=True):
        assert run(PAY, invoice=run.__name__).amount == 1250
        assert run(PAY, invoice=run.__name__).amount == 1250
    assert len(server.requests) == 3
    assert "Your reply was cut off" in server.told()


class Colour(enum.Enum):
    RED = "r"


class Mixed(dspy.Signature):
    items: list[int] = dspy.OutputField()
    count: int = dspy.OutputField()
    anything: Any = dspy.OutputField()
    colour: Colour = dspy.OutputField()
    size: Literal["s", "m"] = dspy.OutputField()
    note: str | None = dspy.OutputField()


def test_a_string_is_never_repaired_into_another_type():
    text = '{"items": "%s", "count": "3", "anything": "see [1", "colour": "RED", "size": "s"}'
    assert Adapter().parse(Mixed, text % "[1, 2]") == {
        "items": [1, 2],
        "count": 3,
        "anything": "see [1",
        "colour": Colour.RED,
        "size": "s",
        "note": None,
    }
    assert dspy.JSONAdapter().parse(Mixed, text % "[1, 2")["items"] == [1, 2]
    with pytest.raises(AdapterParseError, match=r"\$\.items"):
        Adapter().parse(Mixed, text % "[1, 2")
    assert Adapter(allow="guessed").parse(Mixed, text % "[1 2]")["items"] == [1, 2]


def test_stream_listeners_work(server):
    server.play(Turn('{"payee": "Acme Anvils and Rockets", "amount": 1250}'))
    with using(server, Adapter()):
        *pieces, last = streamed(PAY, [dspy.streaming.StreamListener("payee")], invoice="")
    assert "Acme Anvils and Rockets" in "".join(piece.chunk for piece in pieces)
    assert last.amount == 1250


CASES = [
    (cut, api, run)
    for cut, turn in CUTS.items()
    for api in MODELS
    for run in (run_sync, run_async, run_streamed)
    if is_possible(cut, api, run is run_streamed)
]


@pytest.mark.parametrize(("cut", "api", "run"), CASES)
def test_a_cut_call_never_runs(server, cut, api, run):
    ran = []

    def shell(command: str = "the default"):
        """Run a command."""
        ran.append(command)

    server.play(CUTS[cut], call(WHOLE), call('{"answer": "Done."}', "submit"))
    with using(server, Adapter(max_attempts=2), api):
        answer = run(dspy.ReAct("task -> answer", [shell]), task="Go.").answer
    assert (answer, ran) == ("Done.", [COMMAND])


@pytest.mark.parametrize(("api", "text"), [("completions", "{}"), ("messages", "")])
@every_way
def test_a_call_that_means_the_defaults_runs(server, api, text, run):
    ran = []
    shell = dspy.Tool(lambda command="the default": ran.append(command), name="shell")
    server.play(call(text), call('{"answer": "Done."}', "submit"))
    with using(server, Adapter(), api):
        run(dspy.ReAct("task -> answer", [shell]), task="Go.")
    assert ran == ["the default"]


@pytest.mark.parametrize(
    "written",
    [
        {"tool_calls": [{"name": "shell", "args": CUT}]},
        [{"function": {"name": "shell", "arguments": CUT}}],
        [{"function": {"name": "shell"}}],
        {"name": "shell", "arguments": ["ls"]},
        {"name": "shell", "args": {"comand": "ls"}},
    ],
)
def test_a_call_in_a_field_is_judged_too(server, ran, written):
    shell = dspy.Tool(lambda command="the default": ran.append(command), name="shell")
    whole = [{"name": "shell", "args": WHOLE}, {"name": "submit", "args": {"answer": "Done."}}]
    for calls in (written, whole):
        server.play(Turn(json.dumps({"next_thought": "Hm.", "tool_calls": calls})))
    with using(server, Adapter(max_attempts=2, use_native_function_calling=False)):
        answer = dspy.ReAct("task -> answer", [shell])(task="Go.").answer
    assert (answer, ran) == ("Done.", [COMMAND])


def test_a_schema_that_does_not_compile_takes_no_call(server):
    class Choose(dspy.Signature):
        tools: list[dspy.Tool] = dspy.InputField()
        calls: dspy.ToolCalls = dspy.OutputField()

    shell = dspy.Tool(lambda command: None, "shell", args={"command": {"type": "text"}})
    server.play(call(WHOLE))
    with using(server, Adapter()), pytest.raises(jl.SchemaError, match="tool 'shell'"):
        dspy.Predict(Choose)(tools=[shell])


def test_concurrent_runs_do_not_mix(server):
    names = [f"job-{n}." for n in range(8)]
    for n, name in enumerate(names):
        server.play(Turn(PAYMENT, is_cut=bool(n % 2)), to=name)

    async def together():
        return await asyncio.gather(*(PAY.acall(invoice=n) for n in names), return_exceptions=True)

    with using(server, Adapter()):
        outcomes = asyncio.run(together())
    assert [isinstance(each, AdapterParseError) for each in outcomes] == [False, True] * 4
    assert [each.amount for each in outcomes[::2]] == [1250] * 4
