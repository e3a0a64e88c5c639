"""What the frameworks make of the providers that do not speak as OpenAI or Anthropic do."""

import dspy
import pytest
from langchain_aws import ChatBedrockConverse
from langchain_ollama import ChatOllama
from pydantic_ai import Agent
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.models.groq import GroqModel
from pydantic_ai.providers.bedrock import BedrockProvider
from pydantic_ai.providers.groq import GroqProvider

import test_dspy
import test_langchain
import test_pydantic_ai
from jsonladder.integrations.dspy import Adapter
from jsonladder.integrations.pydantic_ai import Guard
from scripted import DONE, Turn, call
from turns import PLAIN, functions

CLAUDE = "anthropic.claude-sonnet-4-5-20250929-v1:0"
FIRST, SECOND = '{"path": "first"}', call('{"path": "second"}', "purge")
ENDINGS = {"cut": {"is_cut": True}, "unfinished": {"drop": "closed"}}


def langchain_on(model):
    def run(server, tools):
        agent = test_langchain.in_middleware(model(server.url), tools)
        test_langchain.by_messages(agent)

    return run


def pydantic_ai_on(model):
    def run(server, tools):
        agent = Agent(model(server.url), tools=tools, capabilities=[Guard()])
        test_pydantic_ai.run_sync(agent, streams=True)

    return run


def dspy_on(name, path, run_program=test_dspy.run_streamed, **settings):
    def run(server, tools):
        server.scripts[""][-1] = call('{"answer": "Done."}', "submit")
        address = {"api_base": server.url + path, "api_key": "none"}
        model = dspy.LM(name, **address, cache=False, num_retries=0, **settings)
        with dspy.context(lm=model, adapter=Adapter()):
            run_program(dspy.ReAct("task -> answer", tools), task="Go.")

    return run


GEMINI = ("gemini/gemini-2.5-flash", "/v1beta")
STREAMS = {
    "LangChain, Ollama": langchain_on(lambda url: ChatOllama(model="m", base_url=url)),
    "LangChain, Bedrock": langchain_on(lambda url: ChatBedrockConverse(model=CLAUDE, base_url=url)),
    "Pydantic AI, Bedrock": pydantic_ai_on(
        lambda url: BedrockConverseModel(CLAUDE, provider=BedrockProvider(base_url=url))
    ),
    "Pydantic AI, Groq": pydantic_ai_on(
        lambda url: GroqModel("m", provider=GroqProvider(base_url=url, api_key="none"))
    ),
    "DSPy, Gemini": dspy_on(*GEMINI, engine="lm15"),
    "DSPy, LiteLLM": dspy_on("openai/gpt-4o", "/v1", engine="litellm", model_type="chat"),
}


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("pair", STREAMS)
def test_a_whole_call_in_a_stream_that_did_not_finish_never_runs(server, ran, pair, ending):
    server.play(call(FIRST, "purge", **ENDINGS[ending]), SECOND, DONE)
    STREAMS[pair](server, functions(ran))
    assert ran == [("purge", {"path": "second"})]


def test_dspy_runs_no_call_of_a_reply_that_gemini_cut(server, ran):
    server.play(call(FIRST, "purge", is_cut=True), SECOND, DONE)
    dspy_on(*GEMINI, test_dspy.run_sync, engine="lm15")(server, functions(ran))
    assert ran == [("purge", {"path": "second"})]


def test_litellm_makes_no_object_of_a_call_that_was_cut_after_its_name(server, ran):
    server.play(call("", "purge"), call("{}", "purge"), DONE)
    STREAMS["DSPy, LiteLLM"](server, functions(ran))
    assert (ran, len(server.requests)) == ([("purge", {})], 3)


def test_chat_ollama_streams_even_when_it_is_invoked(server, ran):
    server.play(call(FIRST, "purge", drop="closed"), SECOND, DONE)
    model = ChatOllama(model="m", base_url=server.url)
    test_langchain.invoke(test_langchain.in_middleware(model, functions(ran)))
    assert ran == [("purge", {"path": "second"})]


@pytest.mark.parametrize("name", ["push", "purge"])
@pytest.mark.parametrize("pair", [pair for pair in STREAMS if "Bedrock" in pair])
def test_bedrock_streams_no_text_for_no_arguments(server, ran, pair, name):
    server.play(call("", name), DONE)
    STREAMS[pair](server, functions(ran))
    assert ran == [(name, {})]


@pytest.mark.parametrize("name", ["exact JSON", "a number as a string", "XML left in the text"])
@pytest.mark.parametrize("pair", STREAMS)
def test_a_plain_turn_runs(server, ran, pair, name):
    server.play(Turn(PLAIN[name].text, PLAIN[name].calls), DONE)
    STREAMS[pair](server, functions(ran))
    assert (ran, len(server.requests)) == (list(PLAIN[name].runs), 2)
