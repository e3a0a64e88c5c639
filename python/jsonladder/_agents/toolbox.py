"""Named tools: every call of a reply is checked against them, and only approved calls run."""

import inspect
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from types import MappingProxyType
from typing import Any

from jsonladder._agents.guard import rejection
from jsonladder._agents.reply import Reply, ToolCall
from jsonladder._agents.tools import (
    Tool,
    aliases_of,
    as_definition,
    declarations_in,
    is_for_model,
    named_tool,
    tool_from,
)
from jsonladder._native import Result, Schema, _Gate, _KnownTools
from jsonladder.literals import Allow, Coerce, Deny

Catch = type[Exception] | tuple[type[Exception], ...]


@dataclass(frozen=True, slots=True)
class CheckedCall:
    """A call with its verdict: `arguments` to run it with, or a `message` to send back."""

    __module__ = "jsonladder"

    call: ToolCall
    result: Result[Any]

    @property
    def ok(self) -> bool:
        return self.result.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def arguments(self) -> Any:
        """The approved arguments. Raises the result's error unless `ok`."""
        return self.result.value

    @property
    def message(self) -> str | None:
        """What to tell the model, or None if the call is approved."""
        return None if self.ok else rejection(self.result)


@dataclass(frozen=True, slots=True)
class ToolOutput:
    """The answer to one call, for an adapter's `follow_up`.

    `output` is what the tool returned or, unless `ok`, the message for the model. `result` is the
    verdict on the arguments, and `error` the tool's exception, if it was caught.
    """

    __module__ = "jsonladder"

    call: ToolCall
    output: Any
    result: Result[Any]
    error: Exception | None = None

    @property
    def ok(self) -> bool:
        """Whether the call was approved, and the tool returned."""
        return self.result.ok and self.error is None

    def __bool__(self) -> bool:
        return self.ok


class Toolbox:
    """The tools that a model may call. A tool in a namespace is named "namespace.name".

    `schemas` is a list of functions, classes, tool definitions and other toolboxes. Or it maps
    names to functions, types and schemas, and namespaces to toolboxes.

    `call(name, arguments)` runs the tools that are not functions, as an MCP client's `call_tool`.

    A call runs if it has one reading. `allow`, `deny` and `coerce` are those of `guard`; without
    `coerce`, the lossless conversions that `allow` covers are made. No call runs after one that
    was refused, unless they are `independent`.
    """

    __module__ = "jsonladder"

    def __init__(
        self,
        schemas: Mapping[str, Any] | Iterable[Any],
        *,
        descriptions: Mapping[str, str] | None = None,
        call: Callable[[str, Any], Any] | None = None,
        allow: Allow = "normalized",
        deny: Deny = (),
        coerce: Coerce | None = None,
        independent: bool = False,
    ) -> None:
        options = {"allow": allow, "deny": deny} | ({} if coerce is None else {"coerce": coerce})
        self._options: dict[str, Any] = {name: _storable(each) for name, each in options.items()}
        self._options["independent"] = independent
        self._tools: dict[str, Tool] = {}
        self._namespaces: dict[str, str] = {}
        for name, tool in self._collect(schemas):
            if name in self._tools:
                raise ValueError(f"two tools are named {name!r}")
            if call is not None and tool.call is None:
                tool = replace(tool, call=partial(call, name))
            self._tools[name] = tool
        for name, description in (descriptions or {}).items():
            if name in self._tools:
                self._tools[name] = replace(self._tools[name], description=description)
            elif name in self._namespaces:
                self._namespaces[name] = description
            else:
                raise ValueError(f"{name!r} has a description but no schema")
        self._index()

    def _index(self) -> None:
        self._schemas = {name: tool.schema for name, tool in self._tools.items()}
        self._descriptions = {n: t.description for n, t in self._tools.items() if t.description}
        self._aliases = aliases_of(self._tools)
        self._known = _KnownTools(self._schemas, self._aliases)
        self._gate = _Gate(self._known, **self._options)

    def __repr__(self) -> str:
        return f"<Toolbox of {list(self._tools)}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("_tools", "_namespaces", "_options")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # One that was stored before version 0.3 keeps its verdicts.
        self._options = state.get("_options", {"allow": "exact", "independent": True})
        if "_tools" not in state:  # Stored by version 0.1.
            state = vars(Toolbox(state["_schemas"], descriptions=state["_descriptions"]))
        self._tools, self._namespaces = state["_tools"], state["_namespaces"]
        self._index()

    @property
    def schemas(self) -> Mapping[str, Schema[Any]]:
        return MappingProxyType(self._schemas)

    @property
    def descriptions(self) -> Mapping[str, str]:
        return MappingProxyType(self._descriptions)

    @property
    def namespaces(self) -> Mapping[str, str]:
        """The description of each namespace, which may be empty."""
        return MappingProxyType(self._namespaces)

    @property
    def aliases(self) -> Mapping[str, str]:
        """The name under which each tool goes to an API that forbids its own."""
        return MappingProxyType(self._aliases)

    def resolve(self, name: str, namespace: str | None = None) -> str | None:
        """The tool that a call means by this name or alias, or None."""
        return self._gate.resolve(name, namespace)

    def check(self, reply: Reply) -> list[CheckedCall]:
        """A verdict on each call of `reply`, in order. The API wants an answer to every one."""
        return self._gate.check(reply)

    def run(self, reply: Reply, *, catch: Catch = ()) -> list[ToolOutput]:
        """Run the approved calls of `reply` in order, and answer every call.

        A tool's exception reaches the caller, unless it is one to `catch`: then the model is told.
        """
        outputs = []
        for checked, tool in self._plan(reply, catch, can_await=False):
            if tool is None:
                outputs.append(_not_run(checked))
                continue
            try:
                output = tool.run(checked.arguments)
            except catch as error:
                outputs.append(_failed(checked, error))
                continue
            if inspect.iscoroutine(output):
                output.close()
                raise _needs_arun(checked.call)
            outputs.append(ToolOutput(checked.call, output, checked.result))
        return outputs

    async def arun(self, reply: Reply, *, catch: Catch = ()) -> list[ToolOutput]:
        """`run`, for tools that may be asynchronous. The others run in a thread."""
        outputs = []
        for checked, tool in self._plan(reply, catch, can_await=True):
            if tool is None:
                outputs.append(_not_run(checked))
                continue
            try:
                output = await tool.arun(checked.arguments)
            except catch as error:
                outputs.append(_failed(checked, error))
                continue
            outputs.append(ToolOutput(checked.call, output, checked.result))
        return outputs

    def _collect(self, source: Mapping[str, Any] | Iterable[Any]) -> Iterator[tuple[str, Tool]]:
        if isinstance(source, Mapping):
            for name, entry in source.items():
                if isinstance(entry, Toolbox):
                    yield from self._in_namespace(name, "", entry)
                else:
                    yield name, tool_from(name, entry)
            return
        if isinstance(source, str) or not isinstance(source, Iterable) or as_definition(source):
            raise TypeError(f"Toolbox takes a list or a dict of tools, not {type(source).__name__}")
        for entry in source:
            definition = as_definition(entry) or {}
            if isinstance(entry, Toolbox):
                self._namespaces |= entry._namespaces
                yield from entry._tools.items()
            elif definition.get("type") == "namespace" and "name" in definition:
                members = Toolbox(definition.get("tools", ()))
                description = definition.get("description", "")
                yield from self._in_namespace(definition["name"], description, members)
            elif (declarations := declarations_in(definition)) is not None:
                yield from map(named_tool, declarations)
            elif is_for_model(definition):
                yield named_tool(entry)

    def _in_namespace(
        self, namespace: str, description: str, members: "Toolbox"
    ) -> Iterator[tuple[str, Tool]]:
        self._namespaces[namespace] = description
        return ((f"{namespace}.{name}", tool) for name, tool in members._tools.items())

    def _plan(
        self, reply: Reply, catch: Catch, *, can_await: bool
    ) -> list[tuple[CheckedCall, Tool | None]]:
        """Each call, with its tool if it is approved. A caller's mistake raises before any runs."""
        kinds = catch if isinstance(catch, tuple) else (catch,)
        if not all(isinstance(kind, type) and issubclass(kind, Exception) for kind in kinds):
            raise TypeError(f"catch takes an exception class or a tuple of them, not {catch!r}")
        plan = []
        for checked in self.check(reply):
            name = self.resolve(checked.call.name, checked.call.namespace)
            tool = self._tools[name] if checked.ok and name is not None else None
            if tool is not None and not tool.can_run:
                raise TypeError(
                    f"tool {name!r} has a schema but no function; "
                    "pass call= to the Toolbox, or use check in place of run"
                )
            if tool is not None and tool.is_async and not can_await:
                raise _needs_arun(checked.call)
            plan.append((checked, tool))
        return plan


def _storable(option: Any) -> Any:
    return tuple(option) if isinstance(option, Iterable) and not isinstance(option, str) else option


def _not_run(checked: CheckedCall) -> ToolOutput:
    return ToolOutput(checked.call, checked.message, checked.result)


def _failed(checked: CheckedCall, error: Exception) -> ToolOutput:
    message = f"The tool failed. {type(error).__name__}: {error}".removesuffix(": ")
    return ToolOutput(checked.call, message, checked.result, error)


def _needs_arun(call: ToolCall) -> TypeError:
    return TypeError(f"tool {call.name!r} is asynchronous; use `await toolbox.arun(reply)`")
