"""What a tool returns, as each API is sent it."""

import enum
import json
from collections import deque
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from ipaddress import ip_address
from uuid import UUID

import msgspec
import pytest
from pydantic import AnyUrl, BaseModel

import jsonladder as jl
from agents.servers import Server, holds
from agents.wire import (
    APIS,
    CHAT,
    CONVERSE,
    GENERATE_CONTENT,
    INTERACTIONS,
    MESSAGES,
    RESPONSES,
    Turn,
    api_name,
)

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
CALL = jl.ToolCall("1", "f", "{}")
PIXELS = "iVBORw0KGgo="
SCREENSHOT = {
    "content": [
        {"type": "text", "text": "The page."},
        {"type": "image", "mimeType": "image/png", "data": PIXELS},
    ],
    "isError": False,
}


class Size(enum.Enum):
    LARGE = "L"


class Line(BaseModel):
    due: date
    note: str | None = None


@dataclass
class Order:
    lines: list[Line]
    size: Size


def sent(api, output):
    """The answer as it arrives, after the SDK has had it."""
    server = Server(api, Turn(calls=[("f", "{}")]), Turn("Done."))
    model, history = server.model(), [{"role": "user", "content": "Go."}]
    reply = model(history)
    answer = api.adapter.tool_result(reply.tool_calls[0], output)
    model(history + api.adapter.follow_up(reply, [answer]))
    return server.history(1)[-1]


@every_api
def test_models_dataclasses_and_dates_become_json(api):
    order = Order([Line(due=date(2026, 1, 2))], Size.LARGE)
    output = {"order": order, date(2026, 1, 3): (datetime(2026, 1, 3, 4), Decimal("1.10"), {2, 1})}
    data = {
        "order": {"lines": [{"due": "2026-01-02", "note": None}], "size": "L"},
        "2026-01-03": ["2026-01-03T04:00:00", "1.10", [1, 2]],
    }
    assert holds(sent(api, output), data if api is GENERATE_CONTENT else json.dumps(data))
    assert holds(api.adapter.tool_result(CALL, UUID(int=0)), str(UUID(int=0)))


@every_api
def test_an_mcp_result_is_its_content(api):
    answer = sent(api, SCREENSHOT)
    assert "The page." in json.dumps(answer)
    assert "isError" not in json.dumps(answer)
    if api is CHAT:  # Its tool messages hold only text.
        assert "image/png, which cannot be shown" in answer["content"]
    else:
        assert holds(answer, f"data:image/png;base64,{PIXELS}" if api is RESPONSES else PIXELS)


@every_api
def test_an_mcp_error_is_an_error(api):
    failed = {"content": [{"type": "text", "text": "No."}], "isError": True}
    assert api.adapter.tool_result(CALL, failed) == api.adapter.tool_error(CALL, "No.")
    structured = {"content": [], "structuredContent": {"n": 1}}
    assert api.adapter.tool_result(CALL, structured) == api.adapter.tool_result(CALL, {"n": 1})


def test_an_mcp_result_that_was_dumped_without_its_aliases():
    image = {"type": "image", "mime_type": "image/png", "data": PIXELS, "meta": None}
    content = [SCREENSHOT["content"][0] | {"meta": None}, image]
    dumped = {"meta": None, "content": content, "structured_content": None, "is_error": True}
    answer = MESSAGES.adapter.tool_result
    assert answer(CALL, dumped) == answer(CALL, SCREENSHOT | {"isError": True})
    assert answer(CALL, {"is_error": False})["content"] == '{"is_error": false}'


class Row(msgspec.Struct, rename="camel"):
    row_id: int
    note: str | msgspec.UnsetType = msgspec.UNSET


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ([deque([1]), range(2), {"a": 1}.keys()], '[[1], [0, 1], ["a"]]'),
        ([AnyUrl("https://example.com/a"), ip_address("::1")], '["https://example.com/a", "::1"]'),
        (Row(1), '{"rowId": 1}'),
        ("caf\udce9 é", "caf\\udce9 é"),
    ],
)
def test_other_things_that_tools_return(output, text):
    assert sent(CHAT, output)["content"] == text


@pytest.mark.parametrize(
    ("api", "image"),
    [
        (MESSAGES, {"type": "image", "source": {"type": "url", "url": "https://example.com/a"}}),
        (RESPONSES, {"type": "input_image", "file_id": "1"}),
        (INTERACTIONS, {"type": "image", "mime_type": "image/png", "data": PIXELS}),
        (CONVERSE, {"image": {"format": "png", "source": {"bytes": b"\xfb\xff"}}}),
    ],
    ids=api_name,
)
def test_an_apis_own_blocks_stay_blocks(api, image):
    text = {CONVERSE: {}, RESPONSES: {"type": "input_text"}}.get(api, {"type": "text"})
    blocks = [text | {"text": "The page."}, image]
    assert holds(api.adapter.tool_result(CALL, blocks), blocks)


@pytest.mark.parametrize(
    "records",
    [[{"type": "text", "text": "Hi.", "author": "Ann"}], {"content": []}, [], None, {"type": []}],
)
def test_data_that_resembles_blocks_stays_data(records):
    assert MESSAGES.adapter.tool_result(CALL, records)["content"] == json.dumps(records)


@every_api
@pytest.mark.parametrize(
    "record",
    [
        {"type": "document", "source": "wiki", "body": "Tea."},
        {"type": "search_result", "source": "wiki", "title": "Tea", "snippet": "Green."},
        {"type": "image", "mime_type": "image/png", "path": "a.png"},
        {"type": "resource", "resource": "database", "text": "up", "id": 4},
        {"document": {"source": {"name": "wiki"}, "body": "Tea."}},
    ],
)
def test_a_record_with_the_type_of_a_block_stays_data(api, record):
    expected = [record] if api is GENERATE_CONTENT else json.dumps([record])
    assert holds(api.adapter.tool_result(CALL, [record]), expected)


def test_an_error_is_never_empty_and_a_nan_is_never_sent_bare():
    silent = MESSAGES.adapter.tool_result(CALL, {"content": [], "isError": True})
    assert (silent["content"], silent["is_error"]) == ("The tool failed.", True)
    assert holds(sent(GENERATE_CONTENT, {"mean": float("nan")}), {"mean": "NaN"})


def test_an_output_without_a_json_form_is_named():
    with pytest.raises(TypeError, match="cannot hold object"):
        CHAT.adapter.tool_result(CALL, {"handle": object()})
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="holds itself"):
        CHAT.adapter.tool_result(CALL, endless)


@every_api
def test_follow_up_takes_what_a_toolbox_ran(api):
    def due(days: int) -> date:
        return date(2026, 1, days)

    reply = api.adapter.read(api.response(Turn(calls=[("due", '{"days": 2}'), ("due", "{}")])))
    history = api.adapter.follow_up(reply, jl.Toolbox([due]).run(reply))
    assert holds(history, "2026-01-02")
    assert json.dumps(history).count("The call was not run") == 1
