"""Answers to the items of the Responses API that wait for the client, other than function calls."""

from __future__ import annotations

from typing import Any

from jsonladder._agents.reply import ToolCall
from jsonladder.providers._content import Media, Shape, ToolContent
from jsonladder.providers._wire import Json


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
