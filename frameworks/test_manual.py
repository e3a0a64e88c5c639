"""The manual's lines and recipes, and the README's example, as they are written."""

import importlib
import inspect
import logging
import re
import subprocess
import sys
import types
from pathlib import Path

import pytest
from openai import OpenAI

import jsonladder as jl
from scripted import COMMAND, CUT, CUT_PAYMENT, CUTS, DONE, PAYMENT, WHOLE, Turn, call

ROOT = Path(__file__).parent.parent
RAN = f"would run {COMMAND}"


@pytest.fixture
def run_section(monkeypatch):
    def run(heading, **names):
        page = (ROOT / "docs/frameworks.md").read_text("utf-8")
        module = types.ModuleType("example")
        monkeypatch.setitem(sys.modules, "example", module)
        vars(module).update(names)
        for section in ("A framework's own hooks", heading):
            part = page.partition(f"\n## {section}\n")[2]
            exec(re.search(r"```python\n(.*?)```", part, re.S)[1], vars(module))
        return module

    return run


def ran_only_the_whole_call(server):
    told = "".join(server.told(n) for n in range(len(server.requests)))
    return set(re.findall(r"would run [^\"\\]*", told)) == {RAN}


def test_the_transport(server, run_section, monkeypatch):
    from langchain.agents import create_agent

    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    page = run_section("Any framework")
    server.play(call(""), call(WHOLE), DONE)
    assert len(create_agent(page.model, [page.shell]).invoke({"messages": "Go."})["messages"]) == 4
    assert ran_only_the_whole_call(server)


def test_langchain(server, run_section):
    from test_langchain import chat_model

    server.play(call(CUT), call(WHOLE), DONE, Turn(PAYMENT))
    assert run_section("LangChain and LangGraph", model=chat_model(server)).payment.amount == 1250
    assert ran_only_the_whole_call(server)


def test_pydantic_ai(server, run_section):
    from test_pydantic_ai import model

    server.play(CUTS["length"], call(WHOLE), call(PAYMENT, "final_result"))
    assert run_section("Pydantic AI", model=model(server)).payment.amount == 1250
    assert ran_only_the_whole_call(server)


def test_openai_agents(server, run_section):
    from test_openai_agents import make_agent

    server.play(call(CUT), call(WHOLE), Turn(PAYMENT))
    assert run_section("OpenAI Agents", model=make_agent(server).model).payment.amount == 1250
    assert ran_only_the_whole_call(server)


def test_dspy(server, run_section):
    from test_dspy import language_model

    server.play(Turn(CUT_PAYMENT, is_cut=True), Turn(PAYMENT))
    assert run_section("DSPy", model=language_model(server)).amount == 1250


def test_instructor(server, run_section):
    import instructor

    client = OpenAI(base_url=server.url, api_key="none")
    server.play(call(PAYMENT, "Payment"), call(CUT_PAYMENT, "Payment", is_cut=True))
    page = run_section("instructor", client=client)
    assert page.payment.amount == 1250
    request = {"model": "m", "messages": page.messages, "response_model": page.Payment}
    assert list(instructor.from_openai(client).create_partial(**request))[-1].amount == 12
    for fields in [{"is_cut": True}, {}, {"drop": "closed"}]:
        server.play(call(CUT_PAYMENT, "Payment", **fields))
        with pytest.raises(jl.TruncatedError):
            run_section("instructor", client=client)


@pytest.mark.parametrize("name", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5"])
def test_litellm(server, run_section, name):
    server.play(CUTS["length"], CUTS["mislabelled"], CUTS["after the name"], call(WHOLE), DONE)
    settings = {"model": name, "api_base": server.url, "api_key": "none"}
    assert run_section("LiteLLM", settings=settings).reply.text == "Done."
    assert ran_only_the_whole_call(server)
    server.assert_history_is_valid()


def test_counting_verdicts(run_section, caplog):
    from opentelemetry import metrics
    from opentelemetry.sdk.metrics import MeterProvider
    from opentelemetry.sdk.metrics.export import InMemoryMetricReader

    reader = InMemoryMetricReader()
    metrics.set_meter_provider(MeterProvider(metric_readers=[reader]))
    record = run_section("Counting verdicts").record
    caplog.set_level(logging.DEBUG, "llm.json")
    for text in ['{"secret": 1}', '{"secret": 1,}', '{"secret": 2,}', '{"secret": 1', "secret"]:
        record(jl.parse(text))
    scopes = reader.get_metrics_data().resource_metrics[0].scope_metrics
    counts = {
        tuple(point.attributes.values()): point.value
        for scope in scopes
        for metric in scope.metrics
        for point in metric.data.data_points
    }
    assert counts[("normalized", "accepted")] == counts[("trailing_comma",)] == 2
    assert counts[("truncated", "truncated")] == counts[("none", "no_json")] == 1
    assert [each.levelname for each in caplog.records] == ["DEBUG"] * 3 + ["WARNING"] * 2
    assert "secret" not in repr([(each.getMessage(), each.verdict) for each in caplog.records])


def test_the_readme_shows_what_the_example_prints():
    command = [sys.executable, ROOT / "examples/cut_command.py"]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert re.findall("runs: (.*)", printed) == ["rm -r /srv/app", "rm -r /srv/app/tmp/cache"]
    assert printed in (ROOT / "README.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("name", "keywords"),
    [
        ("langchain.Guard", "allow max_attempts require_stop on_result"),
        ("langchain.Parser", "schema require_stop on_result"),
        ("pydantic_ai.Guard", "allow require_stop on_result"),
        ("openai_agents.guarded", "agent on_result"),
        ("dspy.Adapter", "max_attempts allow deny on_result"),
    ],
)
def test_released_keywords_stay(name, keywords):
    module, _, attribute = f"jsonladder.integrations.{name}".rpartition(".")
    thing = getattr(importlib.import_module(module), attribute)
    function = thing.__init__ if inspect.isclass(thing) else thing
    assert set(keywords.split()) <= inspect.signature(function).parameters.keys()
