"""The items of the Responses API that wait for the client, other than calls of its functions."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import ToolCall
from jsonladder.providers._content import Media, Shape, ToolContent
from jsonladder.providers._wire import Json, child, string

_APPROVAL = "mcp_approval_request"
_NOT_BUILTIN = ("function_call", "custom_tool_call", "clock_call")
# What identifies an item. The rest says what to do, and is the call's arguments.
_ENVELOPE = ("type", "id", "call_id", "status", "execution", "caller", "created_by")


def waiting_calls(items: list[Json]) -> dict[int, ToolCall]:
    """The items that are left to the client, by position, each as a call named by its type."""
    answered = {string(i, "call_id") for i in items if string(i, "type").endswith("_output")}
    return {
        position: ToolCall(
            string(item, "id" if item["type"] == _APPROVAL else "call_id"),
            item["type"],
            {key: value for key, value in item.items() if key not in _ENVELOPE},
            kind="builtin",
        )
        for position, item in enumerate(items)
        if item.get("type") == _APPROVAL
        or (_is_for_client(item) and item["call_id"] not in answered)
    }


def _is_for_client(item: Json) -> bool:
    kind = string(item, "type")
    if not kind.endswith("_call") or kind in _NOT_BUILTIN or not string(item, "call_id"):
        return False
    is_hosted = child(item, "environment").get("type", "local") != "local"
    return not is_hosted and item.get("execution") != "server"


def builtin_output(call: ToolCall, content: ToolContent) -> Json:
    """The item that answers `call`. Each type has a shape of its own."""
    data, failed = content.data, content.is_error
    answer: Json = {"type": f"{call.name}_output", "call_id": call.id}
    match call.name:
        case "mcp_approval_request":
            if not failed and not isinstance(data, bool):
                raise TypeError("answer an mcp_approval_request with True or False")
            answer = {"type": "mcp_approval_response", "approval_request_id": call.id}
            return answer | ({"approve": False, "reason": data} if failed else {"approve": data})
        case "shell_call":
            return answer | {"output": _shell_output(content)}
        case "local_shell_call":
            return answer | {"id": call.id, "output": content.text}
        case "apply_patch_call":
            return answer | {"status": "failed" if failed else "completed", "output": content.text}
        case "tool_search_call":
            tools = [] if failed else data
            return answer | {"type": "tool_search_output", "execution": "client", "tools": tools}
        case "computer_call":
            return answer | {"output": _screenshot(content)}
    return answer | {"output": data}


def _shell_output(content: ToolContent) -> Any:
    data = content.data
    if isinstance(data, list) and all(isinstance(d, dict) and "outcome" in d for d in data):
        return data
    stdout, stderr = ("", content.text) if content.is_error else (content.text, "")
    outcome = {"type": "exit", "exit_code": int(content.is_error)}
    return [{"stdout": stdout, "stderr": stderr, "outcome": outcome}]


def _screenshot(content: ToolContent) -> Any:
    if Shape("computer_screenshot").fits(content.data):
        return content.data
    for part in content.parts:
        if isinstance(part, Media):
            return {"type": "computer_screenshot", "image_url": part.url}
    raise ValueError("a computer_call takes no error and no text: answer it with a screenshot")
