"""`adapter.stream`, `astream` and `partials`."""

import asyncio
import enum
import json
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal, NotRequired, TypedDict

import httpx2
import msgspec
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import (
    AliasPath,
    BaseModel,
    Field,
    RootModel,
    TypeAdapter,
    computed_field,
    field_validator,
)

import jsonladder as jl
from agents.servers import NOWHERE, Server, server_sent
from agents.test_servers import FALLBACK, block_events, message_events
from agents.wire import (
    APIS,
    CHAT,
    CONVERSE,
    MESSAGES,
    RESPONSES,
    Turn,
    accumulate,
    api_name,
    call_chunk,
    chunk,
    pieces,
    without_ending,
)
from jsonladder.providers import ResponseError, anthropic, bedrock, openai_chat, openai_responses
from suites import ROOT
from test_docs import examples

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
GO = [{"role": "user", "content": "Go."}]


class Line(BaseModel):
    sku: str
    count: int = 1


class Order(BaseModel):
    customer: str
    lines: list[Line]


TEXT = '{"customer": "Ann Lee", "lines": [{"sku": "A", "count": 2}, {"sku": "B", "count": 30}]}'
ORDER = Order.model_validate_json(TEXT)


def request(server, is_async=False):
    """What the SDK gives for a request with stream=True."""
    adapter = server.api.adapter
    send = adapter.asend if is_async else adapter.send
    return send(server.client(is_async), "m", adapter.write_messages(GO), {"stream": True})


async def collected(iterator):
    return [item async for item in iterator]


@every_api
@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_an_sdks_stream_gives_typed_partials_and_the_result(api, is_async):
    events = request(Server(api, Turn(TEXT)), is_async)
    stream = (api.adapter.astream if is_async else api.adapter.stream)(events, Order)
    partials = asyncio.run(collected(stream.partials())) if is_async else list(stream.partials())
    assert {type(partial) for partial in partials} == {Order}
    assert (partials[0].customer, partials[0].lines) == (None, None)
    assert "Ann Le" in [partial.customer for partial in partials]
    assert any(p.lines and (p.lines[-1].sku, p.lines[-1].count) == ("B", None) for p in partials)
    assert partials[-1] == stream.result.value == ORDER
    assert (stream.reply.text, stream.reply.stop) == (TEXT, "complete")


@given(st.sampled_from(APIS), st.integers(0, len(TEXT)), st.booleans(), st.integers(0, 3))
def test_the_result_is_that_of_the_whole_reply(api, length, is_cut, dropped):
    events = list(api.events(Turn(TEXT[:length], is_cut=is_cut)))
    events = events[: len(events) - dropped]
    stream = api.adapter.stream(events, Order)
    list(stream.partials())
    assert stream.result == jl.parse(accumulate(api, events), Order)
    is_whole = length == len(TEXT) and len(events) > len(
        without_ending(api, api.events(Turn(TEXT)))
    )
    assert stream.result.ok == (is_whole and not is_cut)


@every_api
def test_a_tools_arguments_are_followed_only_when_it_is_named(api):
    turn = Turn("Ordering.", [("note", '{"a": 1}'), ("order", TEXT)])
    stream = api.adapter.stream(api.events(turn), Order, tool="order")
    assert [line.value for _, line in stream.items("lines")] == ORDER.lines
    assert stream.result.value == ORDER
    twice = Turn(calls=[("order", TEXT), ("order", TEXT.replace("Ann", "Bo"))])
    for events, tool in ((api.events(turn), None), (api.events(twice), "order")):
        stream = api.adapter.stream(events, Order, tool=tool)
        list(stream)
        assert not stream.result.ok


def test_the_lowering_is_undone_on_the_way():
    events = list(
        CHAT.events(
            Turn('{"wrapped_value": [{"sku": "A", "count": null}, {"sku": "B", "count": 2}]}')
        )
    )
    lines = [Line(sku="A"), Line(sku="B", count=2)]
    stream = openai_chat.stream(events, list[Line])
    for partial in stream.partials():
        assert isinstance(partial, list)
        assert stream.violations == []
    assert stream.result.value == lines
    assert [line.value for _, line in openai_chat.stream(events, list[Line]).items()] == lines


def test_an_early_violation_lets_the_caller_close_the_sdks_stream():
    events = request(
        Server(CHAT, Turn('{"lines": "none at all, and on and on", "customer": "Ann Lee"}'))
    )
    closed = []
    events.close = lambda: closed.append(True)
    with openai_chat.stream(events, Order) as stream:
        for _ in stream.partials():
            if stream.violations:
                assert stream.violations[0].path == ("lines",)
                break
    assert closed == [True]
    assert (stream.result.ok, stream.reply.stop) == (False, "truncated")
    assert "on and on" not in stream.result.text


def test_leaving_an_async_stream_closes_its_source():
    async def events():
        try:
            for event in CHAT.events(Turn(TEXT)):
                yield event
        finally:
            closed.append(True)

    async def first():
        async with openai_chat.astream(events(), Order) as stream:
            await anext(stream.partials())
        assert closed == [True]
        return stream.result

    closed = []
    assert asyncio.run(first()).cause == "truncated"


def test_an_error_of_the_sdk_passes_and_fails_the_result():
    failure = {"modelStreamErrorException": {"message": "Lost."}}
    server = Server(CONVERSE, [*without_ending(CONVERSE, CONVERSE.events(Turn(TEXT))), failure])
    response = server.client().converse_stream(modelId="m", messages=bedrock.write_messages(GO))
    stream = bedrock.stream(response, Order)
    with pytest.raises(Exception, match="Lost"):
        list(stream)
    assert (stream.result.cause, stream.reply.stop) == ("failed", "failed")


def test_a_stream_helper_is_entered():
    settings = {"model": "m", "max_tokens": 9, "messages": GO}
    server = Server(MESSAGES, Turn(TEXT), Turn(TEXT))
    stream = anthropic.stream(server.client().messages.stream(**settings), Order)
    assert list(stream.partials())[-1] == ORDER
    stream = anthropic.astream(server.client(True).messages.stream(**settings), Order)
    assert asyncio.run(collected(stream.partials()))[-1] == ORDER


def test_text_that_a_fallback_withdrew_is_taken_back():
    def text(index, written, **stop):
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces(written)]
        return block_events(index, {"type": "text", "text": ""}, *deltas, **stop)

    blocks = text(0, '{"customer": "Bo', incomplete=True), block_events(0, FALLBACK), text(1, TEXT)
    stream = anthropic.stream(message_events("end_turn", *blocks), Order)
    events = [event.to_dict() for event in stream.events()]
    reset = events.index({"kind": "reset", "path": [], "value": None})
    assert "".join(event["value"] for event in events[:reset]) == "Bo"
    assert json.loads(json.dumps(events))[-1]["value"] == json.loads(TEXT)
    assert stream.result.value == ORDER


def test_text_that_came_only_with_the_last_event_counts():
    events = list(RESPONSES.events(Turn(TEXT)))
    assert list(openai_responses.stream([events[0], events[-1]], Order).partials()) == [ORDER]


def test_an_event_is_strict_json_even_for_a_number_that_is_not_finite():
    events = list(jl.stream(["[NaN, 1e999]"]).events())
    assert [event.to_dict()["value"] for event in events] == [
        "NaN",
        "Infinity",
        ["NaN", "Infinity"],
    ]
    assert events[-1].value[1] == float("inf")


def test_what_is_no_stream_is_named():
    with pytest.raises(ResponseError, match="stream=True"):
        openai_chat.stream(CHAT.response(Turn(TEXT)), Order)
    with pytest.raises(ResponseError, match=r"use anthropic\.Accumulator"):
        list(openai_chat.stream(MESSAGES.events(Turn(TEXT)), Order))
    pending = request(Server(CHAT), is_async=True)
    with pytest.raises(TypeError, match="use astream"):
        openai_chat.stream(pending, Order)
    pending.close()


def partials_of(text, schema):
    """One for each character. The last is left off, so that none is a validated value."""
    return list(jl.stream(list(text[:-1]), schema).partials())


class Size(enum.Enum):
    LARGE = "large"


class Cat(BaseModel):
    name: str
    kind: Literal["cat"]


class Cow(BaseModel):
    name: str
    kind: Literal["cow"]


class Everything(BaseModel):
    size: Size
    due: date
    price: Decimal = Field(alias="unitPrice")
    first: int = Field(validation_alias=AliasPath("many", 0))
    pair: tuple[int, Line]
    by_name: dict[str, Line | None]
    pet: Annotated[Cat | Cow, Field(discriminator="kind")]
    tags: RootModel[list[str]]


def test_each_field_is_none_or_of_its_type():
    data = {"size": "large", "due": "2026-01-12", "unitPrice": "12.50", "many": [7]}
    data |= {"pair": [1, {"sku": "A", "count": 2}], "by_name": {"a": None}}
    data |= {"pet": {"name": "Bo", "kind": "cow"}, "tags": ["x"]}
    partials, whole = partials_of(json.dumps(data), Everything), Everything.model_validate(data)
    for name in ("size", "due", "price", "first"):
        assert {getattr(partial, name) for partial in partials} == {None, getattr(whole, name)}
    assert {type(partial.pet) for partial in partials} == {type(None), Cow}
    assert (1, None) in [partial.pair for partial in partials]
    assert partials[-1] == whole
    assert vars(partials[0]) == dict.fromkeys(Everything.model_fields)


calls = []


class Checked(BaseModel):
    name: str
    age: int

    @field_validator("name")
    @classmethod
    def check(cls, name):
        calls.append(name)
        return name

    def model_post_init(self, _):
        calls.append(self)


@dataclass(frozen=True, slots=True)
class Record:
    name: str
    age: int

    def __post_init__(self):
        calls.append(self)


class Struct(msgspec.Struct, frozen=True):
    name: str
    age: int

    def __post_init__(self):
        calls.append(self)


@pytest.mark.parametrize("kind", [Checked, Record, Struct])
@pytest.mark.parametrize("wrap", [lambda kind: kind, jl.Schema], ids=["type", "Schema"])
def test_no_code_of_the_users_runs_on_a_partial(kind, wrap):
    calls.clear()
    partials = partials_of('{"name": "Bo", "age": "x"}', wrap(kind))
    assert {(p.name, p.age) for p in partials} == {(name, None) for name in (None, "", "B", "Bo")}
    assert type(partials[-1]) is kind
    assert calls == []


class Fields(TypedDict):
    name: str
    age: NotRequired[int]


def test_a_typed_dict_gets_its_keys_and_a_json_schema_gives_snapshots():
    text = '{"name": "Bo"}'
    assert partials_of(text, Fields)[-1] == {"name": "Bo", "age": None}
    assert (
        partials_of(text, {"type": "object"})[-1] == partials_of(text, None)[-1] == {"name": "Bo"}
    )
    assert partials_of(f"[{text}]", TypeAdapter(list[Record]))[-1][0].name == "Bo"


def test_a_computed_field_of_a_partial_is_none():
    class Box(BaseModel):
        side: int

        @computed_field
        def area(self) -> int:
            return self.side**2

    *early, last = jl.stream(list('[{"side": 3}]'), list[Box]).partials()
    dumped = TypeAdapter(list[Box]).dump_python(early[1])
    assert (dumped, repr(early[1])) == (
        [{"side": None, "area": None}],
        "[Box(side=None, area=None)]",
    )
    assert isinstance(early[1][0], Box)
    assert last[0].area == 9


@given(st.dictionaries(st.sampled_from("abc"), st.lists(st.integers(0, 99), max_size=3)), st.data())
def test_a_partial_does_not_depend_on_those_before_it(counts, data):
    orders = [
        (
            key,
            {"lines": [{"count": n, "other": [n], "sku": key * 3} for n in each], "customer": key},
        )
        for key, each in [*counts.items(), *counts.items()][: data.draw(st.integers(0, 4))]
    ]
    # Keys may come again, and replace what was shown.
    text = "{" + ", ".join(f'"{key}": {json.dumps(order)}' for key, order in orders)
    end = data.draw(st.integers(1, len(text)))
    at_once = next(jl.stream([text[:end]], dict[str, Order]).partials())
    assert partials_of(text[:end] + " ", dict[str, Order])[-1] == at_once


def test_partials_share_what_is_finished_and_never_change():
    stream = jl.stream(list(TEXT), Order)
    seen = [(partial, partial.model_dump()) for partial in stream.partials()]
    assert all(partial.model_dump() == then for partial, then in seen)
    firsts = [partial.lines[0] for partial, _ in seen[:-1] if len(partial.lines or ()) == 2]
    assert len(firsts) > 2
    assert len(set(map(id, firsts))) == 1


def test_the_manuals_endpoint_keeps_concurrent_requests_apart():
    manual, count = {"BaseModel": BaseModel, "openai_chat": openai_chat}, 20
    for code in examples(ROOT / "docs" / "providers.md"):
        exec(code, manual)

    async def provider(request):
        question = json.loads(request.content)["messages"][0]["content"]
        turn = Turn(json.dumps({"query": question, "limit": None}), is_cut=question.endswith("7"))

        async def body():
            for event in CHAT.events(turn):
                await in_step.wait()  # No request gets an event until all have had the last one.
                yield server_sent(event)

        return httpx2.Response(200, content=body(), headers={"content-type": "text/event-stream"})

    async def visit(questions):
        upstream = httpx2.AsyncClient(transport=httpx2.MockTransport(provider))
        app = manual["create_app"](openai.AsyncOpenAI(api_key="dummy", http_client=upstream))
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url=NOWHERE) as web:
            requests = (web.get("/search", params={"question": each}) for each in questions)
            return await asyncio.wait_for(asyncio.gather(*requests), 60)

    in_step, questions = asyncio.Barrier(count), [f'a "tea" no. {n:02}' for n in range(count)]
    for question, response in zip(questions, asyncio.run(visit(questions)), strict=True):
        lines = [line for line in response.text.splitlines() if line.startswith("data: ")]
        *events, result = (json.loads(line.removeprefix("data: ")) for line in lines)
        assert "".join(event["value"] for event in events if event["kind"] == "delta") == question
        assert result["cause"] == ("truncated" if question.endswith("7") else None)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [('{"query": "tea"}', None), ('{"query": 5, "limit": 1}', "schema"), ("", "no_json")],
)
def test_the_manuals_endpoint_sends_no_reasoning_and_names_the_cause(answer, cause):
    manual = {}
    for code in examples(ROOT / "docs" / "providers.md"):
        exec(code, manual)
    server = Server(CHAT, Turn(f'<think>A secret: {{"query": "secret"}}</think>{answer}'))
    transport = httpx2.ASGITransport(manual["create_app"](server.client(is_async=True)))
    web = httpx2.AsyncClient(transport=transport, base_url=NOWHERE)
    sent = asyncio.run(web.get("/search", params={"question": "Tea?"})).text
    assert "secret" not in sent
    verdict = json.loads(sent.rpartition("data: ")[2])
    assert (verdict["ok"], verdict["cause"]) == (cause is None, cause)


def test_a_server_without_finish_reasons_can_be_streamed():
    events = [chunk({"content": TEXT})]
    for settings in ({}, {"assume_complete": True}):
        stream = openai_chat.stream(events, Order, **settings)
        list(stream)
        assert stream.result.ok == bool(settings)


class Shell(BaseModel):
    command: str = "the default"


SHELLS = jl.Toolbox({"shell": Shell, "fs.run": Shell})
MARKUP = '<tool_call>{"name": "shell", "arguments": {"command": "ls"}}</tool_call>'


def followed(api, turn, tool="shell", **options):
    stream = api.adapter.stream(api.events(turn), Shell, tool=tool, **options)
    return [partial.command for partial in stream.partials()], stream


@every_api
def test_a_call_in_the_text_is_followed(api):
    shown, stream = followed(api, Turn(f"One moment. {MARKUP}"), tools=SHELLS)
    assert (shown[-1], stream.result.value) == ("ls", Shell(command="ls"))


@pytest.mark.parametrize(
    "text",
    [
        f"<think>{MARKUP}</think>No.",
        f"For example:\n```\n{MARKUP}\n```",
        MARKUP.replace('"ls"', '"ls", "command": "rm"'),
        MARKUP[: MARKUP.index('s"}}')],
    ],
)
def test_a_call_in_the_text_that_the_toolbox_refuses_is_refused(text):
    shown, stream = followed(CHAT, Turn(text), tools=SHELLS)
    (checked,) = SHELLS.check(stream.reply)
    assert not stream.result.ok
    assert stream.result.feedback() == stream.close().feedback() == checked.result.feedback()
    assert "the default" not in shown


def test_a_tool_is_followed_under_its_alias():
    turn = Turn(calls=[("fs_run", '{"command": "ls"}')])
    shown, stream = followed(CHAT, turn, "fs.run", tools=SHELLS)
    assert (shown[0], stream.result.value.command) == (None, "ls")


@pytest.mark.parametrize(
    ("turn", "options", "command"),
    [
        (Turn("Hm.</think>", [("shell", '{"command": "ls"}')]), {}, "ls"),
        (Turn(f"Hm.</think>{MARKUP}"), {"tools": SHELLS}, "ls"),
        (Turn('{"command": "a"}</think>{"command": "ls"}'), {"tools": SHELLS, "tool": None}, "ls"),
    ],
)
def test_reasoning_that_the_prompt_opened(turn, options, command):
    result = followed(CHAT, turn, thinking=True, **options)[1].result
    assert (result.value.command if result.ok else None) == command


@pytest.mark.parametrize("reasoning", ["", "Hm."])
def test_the_text_is_reasoning_unless_the_server_has_taken_that_out(reasoning):
    deltas = [{"reasoning_content": reasoning}, {"content": '{"command": "ls"}'}]
    events = [*map(chunk, deltas), chunk(finish="stop")]
    stream = CHAT.adapter.stream(events, Shell, tools=SHELLS, thinking=True)
    list(stream)
    assert stream.result.ok == bool(reasoning)


def test_a_call_in_the_text_between_the_pieces_of_another():
    first, rest = call_chunk('{"comm', "shell", index=0), call_chunk('and": "pwd"}')
    events = [first, chunk({"content": MARKUP}), rest, chunk(finish="stop")]
    checked = SHELLS.check(accumulate(CHAT, events, tools=SHELLS))
    assert [each.arguments.command for each in checked] == ["ls", "pwd"]
