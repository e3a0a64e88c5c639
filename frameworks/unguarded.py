"""Clients with no integration of ours. Each runs an agent to its end, on the tools that it gets."""

import asyncio
import json
import subprocess
from dataclasses import dataclass

import anthropic
import httpx2
import openai

from jsonladder.http import AsyncTransport, Transport
from turns import MAX_TOKENS, TOOLS

PROMPT = "Go."


@dataclass
class Link:
    """The way to a server. A guarded one has our transport in its HTTP clients."""

    url: str
    is_guarded: bool

    # Loading certificates would take most of the tests' time, and the server has no TLS.
    def http(self):
        plain = httpx2.HTTPTransport(verify=False)
        return httpx2.Client(transport=Transport(plain) if self.is_guarded else plain)

    def async_http(self):
        plain = httpx2.AsyncHTTPTransport(verify=False)
        return httpx2.AsyncClient(transport=AsyncTransport(plain) if self.is_guarded else plain)

    def openai(self):
        return openai.OpenAI(base_url=f"{self.url}/v1", api_key="none", http_client=self.http())

    def async_openai(self):
        address = {"base_url": f"{self.url}/v1", "api_key": "none"}
        return openai.AsyncOpenAI(**address, http_client=self.async_http())


def _by_name(tools):
    return {tool.__name__: tool for tool in tools}


def _chat_loop(ask, tools):
    definitions = [
        {"type": "function", "function": {"name": name, "parameters": schema}}
        for name, schema in TOOLS.items()
    ]
    history = [{"role": "user", "content": PROMPT}]
    request = {"model": "m", "messages": history, "tools": definitions, "max_tokens": MAX_TOKENS}
    while calls := (message := ask(request)).get("tool_calls"):
        history.append(message)
        for call in calls:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            output = _by_name(tools)[name](**arguments)
            history.append({"role": "tool", "tool_call_id": call["id"], "content": output})


def openai_chat(link, tools, streams):
    completions = link.openai().chat.completions

    def ask(request):
        if not streams:
            return completions.create(**request).choices[0].message.to_dict()
        with completions.stream(**request) as events:
            return events.get_final_completion().choices[0].message.to_dict(warnings=False)

    _chat_loop(ask, tools)


def curl(link, tools, streams):
    def ask(request):
        command = ["curl", "-sSN", "--fail", "--noproxy", "*", f"{link.url}/v1/chat/completions"]
        command += ["--data-binary", json.dumps(request | {"stream": streams})]
        output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
        if not streams:
            return json.loads(output)["choices"][0]["message"]
        chunks = [json.loads(line[6:]) for line in output.splitlines() if line[:7] == "data: {"]
        calls = {}
        for choice in (choice for chunk in chunks for choice in chunk["choices"]):
            for part in choice["delta"].get("tool_calls", ()):
                blank = part | {"function": part["function"] | {"arguments": ""}}
                function = calls.setdefault(part["index"], blank)["function"]
                function["arguments"] += part["function"]["arguments"]
        return {"role": "assistant", "tool_calls": list(calls.values())}

    _chat_loop(ask, tools)


def openai_responses(link, tools, streams):
    responses, history = link.openai().responses, [{"role": "user", "content": PROMPT}]
    definitions = [{"type": "function", "name": n, "parameters": s} for n, s in TOOLS.items()]
    request = {"model": "m", "input": history, "tools": definitions}

    def ask():
        if not streams:
            return responses.create(**request, max_output_tokens=MAX_TOKENS).output
        with responses.stream(**request, max_output_tokens=MAX_TOKENS) as events:
            return events.get_final_response().output

    while (output := ask()) and (calls := [it for it in output if it.type == "function_call"]):
        history += [item.to_dict(warnings=False) for item in output]
        for call in calls:
            text = _by_name(tools)[call.name](**json.loads(call.arguments))
            history.append(
                {"type": "function_call_output", "call_id": call.call_id, "output": text}
            )


def anthropic_messages(link, tools, streams):
    client = anthropic.Anthropic(base_url=link.url, api_key="none", http_client=link.http())
    history = [{"role": "user", "content": PROMPT}]
    definitions = [{"name": name, "input_schema": schema} for name, schema in TOOLS.items()]
    request = {"model": "m", "messages": history, "tools": definitions, "max_tokens": MAX_TOKENS}

    def ask():
        if not streams:
            return client.messages.create(**request).content
        with client.messages.stream(**request) as events:
            return events.get_final_message().content

    while (blocks := ask()) and (calls := [it for it in blocks if it.type == "tool_use"]):
        results = [
            {"type": "tool_result", "tool_use_id": call.id}
            | {"content": _by_name(tools)[call.name](**call.input)}
            for call in calls
        ]
        history += [{"role": "assistant", "content": blocks}, {"role": "user", "content": results}]


def _chat_openai(link, streams):
    from langchain_openai import ChatOpenAI

    return ChatOpenAI(
        model="m",
        base_url=f"{link.url}/v1",
        api_key="none",
        max_tokens=MAX_TOKENS,
        streaming=streams,
        http_client=link.http(),
        http_async_client=link.async_http(),
    )


def langchain(link, tools, streams):
    from langchain.agents import create_agent

    create_agent(_chat_openai(link, streams), tools).invoke({"messages": [("user", PROMPT)]})


def deepagents_subagent(link, tools, streams):
    from deepagents import create_deep_agent

    agent = create_deep_agent(_chat_openai(link, streams), tools)
    agent.invoke({"messages": [("user", PROMPT)]})


def pydantic_ai(link, tools, streams):
    from pydantic_ai import Agent
    from pydantic_ai.models.openai import OpenAIChatModel
    from pydantic_ai.providers.openai import OpenAIProvider

    async def consume(context, events):
        async for _ in events:
            pass

    model = OpenAIChatModel("m", provider=OpenAIProvider(openai_client=link.async_openai()))
    agent = Agent(model, tools=tools, model_settings={"max_tokens": MAX_TOKENS})
    asyncio.run(agent.run(PROMPT, event_stream_handler=consume if streams else None))


def openai_agents(link, tools, streams):
    from agents import Agent, ModelSettings, OpenAIChatCompletionsModel, Runner, function_tool

    agent = Agent(
        "agent",
        model=OpenAIChatCompletionsModel("m", link.async_openai()),
        tools=[function_tool(tool, strict_mode=False) for tool in tools],
        model_settings=ModelSettings(max_tokens=MAX_TOKENS),
    )

    async def run():
        if not streams:
            return await Runner.run(agent, PROMPT)
        async for _ in Runner.run_streamed(agent, PROMPT).stream_events():
            pass

    asyncio.run(run())


def dspy(link, tools, streams):
    import dspy
    import litellm

    # DSPy's own engine takes no HTTP client, and LiteLLM takes one only for Chat Completions.
    address = {"api_base": f"{link.url}/v1", "api_key": "none"}
    address |= {"engine": "litellm", "model_type": "chat"} if link.is_guarded else {}
    litellm.client_session, litellm.aclient_session = link.http(), link.async_http()
    litellm.in_memory_llm_clients_cache.flush_cache()
    model = dspy.LM("openai/gpt-4o", **address, max_tokens=MAX_TOKENS, cache=False, num_retries=0)
    program = dspy.ReAct("task -> answer", tools)

    async def streamed():
        async for _ in dspy.streamify(program, is_async_program=True)(task=PROMPT):
            pass

    with dspy.context(lm=model, adapter=dspy.JSONAdapter(use_native_function_calling=True)):
        asyncio.run(streamed()) if streams else program(task=PROMPT)


def strands(link, tools, streams):
    from strands import Agent, tool
    from strands.models.openai import OpenAIModel

    params = {"max_tokens": MAX_TOKENS}
    model = OpenAIModel(link.async_openai(), model_id="m", params=params, stream=streams)
    asyncio.run(
        Agent(model, tools=list(map(tool, tools)), callback_handler=None).invoke_async(PROMPT)
    )


def llama_index(link, tools, streams):
    from llama_index.core.agent.workflow import FunctionAgent
    from llama_index.llms.openai_like import OpenAILike

    model = OpenAILike(
        model="m",
        api_base=f"{link.url}/v1",
        api_key="none",
        max_tokens=MAX_TOKENS,
        is_chat_model=True,
        is_function_calling_model=True,
        async_openai_client=link.async_openai(),
    )

    async def run():
        await FunctionAgent(llm=model, tools=tools, streaming=streams).run(PROMPT)

    asyncio.run(run())
