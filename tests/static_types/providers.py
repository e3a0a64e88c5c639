"""What the adapters give passes for the SDKs' own types. `make lint` checks this file."""

from typing import assert_type

import anthropic
import ollama
import openai
from anthropic.types import MessageParam
from google import genai
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputParam
from pydantic import BaseModel

import jsonladder as jl
from jsonladder import providers


class Order(BaseModel):
    sku: str


def chat(client: openai.OpenAI, toolbox: jl.Toolbox) -> None:
    adapter = providers.openai_chat
    messages: list[ChatCompletionMessageParam] = []
    response = client.chat.completions.create(
        model="m",
        messages=messages,
        tools=adapter.tools(toolbox),
        response_format=adapter.output_format(Order),
    )
    reply = adapter.read(response)
    messages += adapter.follow_up(reply, toolbox.run(reply))
    messages.append(adapter.tool_result(reply.tool_calls[0], Order(sku="A")))
    jl.parse(reply.text, stop=response.choices[0].finish_reason)
    adapter.Accumulator(cumulative=True)

    stream = adapter.stream(
        client.chat.completions.create(model="m", messages=[], stream=True), Order
    )
    assert_type(next(stream.partials()), Order)
    assert_type(stream.result.value, Order)
    assert_type(stream.reply.usage, jl.Usage | None)


async def responses(client: openai.AsyncOpenAI, toolbox: jl.Toolbox) -> None:
    adapter = providers.openai_responses
    history: ResponseInputParam = []
    response = await client.responses.create(
        model="m",
        input=history,
        tools=[*adapter.tools(toolbox), adapter.tool("f", Order)],
        text={"format": adapter.output_format(Order)},
    )
    history += adapter.follow_up(adapter.read(response))
    jl.parse(response.output_text, stop=response.status)
    async with adapter.astream(client.responses.create(stream=True), Order) as stream:
        async for partial in stream.partials():
            assert_type(partial, Order)


def messages(client: anthropic.Anthropic, toolbox: jl.Toolbox) -> None:
    adapter = providers.anthropic
    history: list[MessageParam] = []
    response = client.messages.create(
        model="m",
        max_tokens=9,
        messages=history,
        tools=adapter.tools(toolbox, strict="auto"),
        output_config={"format": adapter.output_format(Order)},
    )
    history.extend(adapter.follow_up(adapter.read(response)))
    jl.parse("", stop=response.stop_reason)
    answer = jl.ask(adapter.model(client, "m"), "Go.", Order, on_attempt=lambda result: result.ok)
    assert_type(answer.value, Order)


def gemini(client: genai.Client, toolbox: jl.Toolbox, reply: jl.Reply) -> None:
    adapter, history = providers.gemini, providers.gemini.follow_up(reply)
    client.models.generate_content(model="m", contents=history, config=adapter.output_format(Order))
    client.models.generate_content(model="m", contents="", config={"tools": adapter.tools(toolbox)})
    client.interactions.create(
        model="m",
        input=providers.gemini_interactions.follow_up(reply),
        tools=providers.gemini_interactions.tools(toolbox),
        response_format=providers.gemini_interactions.output_format(Order),
    )


def local(client: ollama.Client, toolbox: jl.Toolbox, reply: jl.Reply) -> None:
    adapter = providers.ollama
    history, tools = adapter.follow_up(reply), adapter.tools(toolbox)
    client.chat("m", history, tools=tools, format=adapter.output_format(Order))


def mistakes(result: jl.Result[Order]) -> None:
    """Under `--strict`, each of these comments is an error unless it silences one."""
    jl.parse("", allow="guesed")  # type: ignore[arg-type]
    jl.parse("", allow={"extracted", "missing_coma"})  # type: ignore[arg-type]
    jl.loads("", deny=["duplicate_keys"])  # type: ignore[list-item]
    jl.parse("", stop="lenght")  # type: ignore[call-overload]
    assert result.grade != "guesed"  # type: ignore[comparison-overlap]
    assert result.cause != "truncate"  # type: ignore[comparison-overlap]
    assert result.stop != "length"  # type: ignore[comparison-overlap]
    jl.stream([""], allow="guesed")  # type: ignore[arg-type]
    jl.validate_batch([""], allow="guesed")  # type: ignore[call-overload]
    jl.ask(lambda messages: "", "Go.", Order, allow="guesed")  # type: ignore[arg-type]
    providers.ollama.stream([], Order, allow="guesed")  # type: ignore[arg-type]
