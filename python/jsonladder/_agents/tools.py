"""One form for a tool, from each of the ways in which people write one."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import getitem
from typing import Any, get_origin

from jsonladder._agents.functions import Function, name_of
from jsonladder._errors import SchemaError
from jsonladder._native import Schema, _aliases, _definition, _parameters


@dataclass(frozen=True, slots=True)
class Tool:
    """`source` is a Function or a Schema. `call` takes the arguments that a Schema approved."""

    source: Function | Schema[Any]
    description: str = ""
    call: Callable[[Any], Any] | None = None
    is_class: bool = False

    @property
    def schema(self) -> Schema[Any]:
        return self.source.schema if isinstance(self.source, Function) else self.source

    @property
    def can_run(self) -> bool:
        return isinstance(self.source, Function) or self.call is not None or self.is_class

    @property
    def is_async(self) -> bool:
        if isinstance(self.source, Function):
            return self.source.is_async
        return inspect.iscoroutinefunction(self.call)

    def run(self, arguments: Any) -> Any:
        """What the tool returns. A class with nothing to call gives its instance."""
        if isinstance(self.source, Function):
            return self.source(arguments)
        return arguments if self.call is None else self.call(arguments)

    async def arun(self, arguments: Any) -> Any:
        from asyncio import to_thread  # Slow to import, and loaded by now.

        output = self.run(arguments) if self.is_async else await to_thread(self.run, arguments)
        return await output if inspect.isawaitable(output) else output


def tool_from(name: str, source: Any) -> Tool:
    """From a function, a type or a schema."""
    try:
        if not _is_function(source):
            return Tool(Schema(source), is_class=isinstance(source, type))
        function = Function(source)
    except SchemaError as error:
        raise SchemaError(f"tool {name!r}: {error}") from None
    return Tool(function, function.description)


def named_tool(entry: Any) -> tuple[str, Tool]:
    """From a function, a class or a definition, each of which knows its name."""
    if (definition := as_definition(entry)) is not None:
        return _defined(definition)
    if not _is_function(entry) and not isinstance(entry, type):
        raise TypeError(
            f"a tool is a function, a class or a tool definition, not {type(entry).__name__}"
        )
    if (name := name_of(entry)) is None:
        raise TypeError(f"{entry!r} has no name; give it one with Toolbox({{'name': tool}})")
    tool = tool_from(name, entry)
    if isinstance(entry, type):
        tool = replace(tool, description=_description(tool.schema.json_schema))
    return name, tool


def _description(root: Any) -> str:
    """The root of a Struct's schema, or a recursive model's, only refers to its definition."""
    defined = root.get("$defs", {}).get(root.get("$ref", "").rpartition("/")[2], root)
    return str(defined.get("description", ""))


def as_definition(entry: Any) -> Mapping[str, Any] | None:
    """A dict, or an SDK's object as one."""
    if hasattr(entry, "model_dump") and not callable(entry):
        entry = entry.model_dump(by_alias=True, exclude_none=True)
    return entry if isinstance(entry, Mapping) else None


def declarations_in(definition: Mapping[str, Any]) -> Any:
    """The definitions in one of Gemini's tools, which holds several. None for any other."""
    return definition.get("functionDeclarations", definition.get("function_declarations"))


def is_for_model(definition: Mapping[str, Any]) -> bool:
    """MCP Apps lets a server keep a tool for its own user interface."""
    match definition.get("_meta", definition.get("meta")):
        case {"ui": {"visibility": [*audiences]}}:
            return "model" in audiences
    return True


def _is_function(source: Any) -> bool:
    is_type = isinstance(source, type) or type(source).__module__ in ("typing", "typing_extensions")
    return callable(source) and not is_type and get_origin(source) is None


def _defined(definition: Mapping[str, Any]) -> tuple[str, Tool]:
    name, description, path = _definition(definition)
    schema: Any = reduce(getitem, path, definition) if path else {}
    try:
        if isinstance(schema, Mapping | str):
            schema = _parameters(schema)
    except SchemaError as error:
        raise SchemaError(f"tool {name!r}: {error}") from None
    return name, Tool(tool_from(name, schema).schema, description)


def aliases_of(names: Collection[str]) -> dict[str, str]:
    """For each name, one that every API takes. They do not depend on the order of the names."""
    return dict(zip(names, _aliases(list(names)), strict=True))
