"""From the items of a response to a Reply, and back."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from agents.models.fake_id import FAKE_RESPONSES_ID
from openai.types.responses import ResponseFunctionToolCall, ResponseReasoningItem

import jsonladder as jl
from agents import FunctionTool
from jsonladder._agents.checker import REFUSED, UNSEEN, Call, Checker, as_typed
from jsonladder.literals import Stop

# The calls that the SDK runs and that have no JSON arguments.
_LOCAL = ("custom_tool_call", "shell_call", "local_shell_call", "apply_patch_call", "computer_call")


def checked(checker: Checker, response: Any, stop: Stop, request: Mapping[str, Any]) -> list[Any]:
    """The output as it was meant. `request` has the parameters of `Model.get_response`."""
    tools, handoffs, settings = request["tools"], request["handoffs"], request["model_settings"]
    functions = {tool.qualified_name: tool for tool in tools if isinstance(tool, FunctionTool)}
    sent = {name: (t.params_json_schema, t.strict_json_schema) for name, t in functions.items()}
    sent |= {h.tool_name: (h.input_json_schema, h.strict_json_schema) for h in handoffs}
    raw = {name for name, tool in functions.items() if not hasattr(tool, "__wrapped__")}
    schemas = {name: as_typed(_as_declared(*each), name not in raw) for name, each in sent.items()}
    # The SDK has its own use for these, or none for their arguments.
    free = {"json_tool_call", "apply_patch", *_LOCAL} - functions.keys()
    free |= {h.tool_name for h in handoffs if not h.input_json_schema.get("properties")}
    made = [item for item in response.output if item.type in ("function_call", *_LOCAL)]
    calls = []
    for item in made:
        name = item.name if item.type == "function_call" else item.type
        schema, is_strict = sent.get(name, ({}, False))
        if name in free:
            schemas[name], arguments = UNSEEN, "{}"
        elif is_strict and schema.get("properties") and "".join(item.arguments.split()) == "{}":
            arguments = jl.UnreadableArguments()  # Some servers turn a cut call into that.
        else:
            arguments = item.arguments
        namespace = getattr(item, "namespace", None) if name not in free else None
        calls.append(jl.ToolCall(item.call_id, name, arguments, namespace=namespace))
    messages = [item for item in response.output if item.type == "message"]
    texts = [part for item in messages for part in item.content if part.type == "output_text"]
    usage = response.usage and jl.Usage(output_tokens=response.usage.output_tokens)
    reply = jl.Reply("".join(part.text for part in texts), stop=stop, tool_calls=calls, usage=usage)
    wanted = request["output_schema"]
    shape = None if wanted is None or wanted.is_plain_text() else wanted.json_schema()
    turn = checker.turn(reply, schemas, settings.max_tokens, settings.tool_choice, shape)

    for call in (call for call in turn.calls if call.refusal and call.name not in functions):
        # A fault in its input is for a handoff to raise.
        if call.name in free or call.name not in sent or call.result.cause == "held_back":
            # The SDK looks the call up in these lists next, and would raise or hand off.
            handoffs[:] = [each for each in handoffs if each.tool_name != call.name]
            tools.append(_answering(call.name))
    pairs = zip(made, turn.native, strict=True)
    new = {id(i): _item_of(c, functions, i) for i, c in pairs if c.refusal or c.name not in free}
    output = [new.get(id(item), item) for item in response.output]
    if turn.text is not None:
        for part in texts:
            part.text = turn.text if part is texts[-1] else ""
        output = [item for item in output if turn.text or item.type != "message"]
    first = next((n for n, item in enumerate(output) if item.type == "function_call"), len(output))
    output[first:first] = [_item_of(call, functions, None) for call in turn.recovered]
    summary = [{"type": "summary_text", "text": turn.reasoning}]
    # With `provider_data`, the SDK does not send it to an API that never made it.
    fields: Any = {"id": FAKE_RESPONSES_ID, "summary": summary, "provider_data": {"model": ""}}
    return [ResponseReasoningItem(type="reasoning", **fields)] * bool(turn.reasoning) + output


def _answering(name: str) -> FunctionTool:
    async def refuse(context: Any, arguments: str) -> Any:
        return json.loads(arguments)[REFUSED]

    return FunctionTool(name, "", {}, refuse, strict_json_schema=False)


def _item_of(call: Call, functions: Mapping[str, FunctionTool], item: Any) -> Any:
    """A refused call of any kind becomes a function call, which the SDK can answer."""
    kind = "function_call"
    kept = item.model_dump(exclude_unset=True) if item and item.type == kind else {"type": kind}
    name = functions[call.name].name if call.name in functions else call.name
    fields: Any = {"call_id": call.id, "name": name, "arguments": call.marked()}
    if call.name not in functions:
        kept.pop("namespace", None)
    elif name != call.name:
        fields["namespace"] = call.name.removesuffix(f".{name}")
    return ResponseFunctionToolCall.model_construct(**{"id": FAKE_RESPONSES_ID} | kept | fields)


def _as_declared(as_sent: Any, is_strict: bool) -> Any:
    """A strict schema requires every property, but the function needs only some of them."""
    return json.loads(json.dumps(as_sent), object_hook=_less_required) if is_strict else as_sent


def _less_required(node: dict[str, Any]) -> dict[str, Any]:
    properties, required = node.get("properties"), node.get("required")
    if isinstance(properties, dict) and isinstance(required, list):
        node["required"] = [name for name in required if not _has_default(properties.get(name))]
    return node


def _has_default(schema: Any) -> bool:
    """The SDK drops a default of None, so a property that may be null counts as having one."""
    if not isinstance(schema, dict):
        return False
    return "default" in schema or {"type": "null"} in schema.get("anyOf", ())
