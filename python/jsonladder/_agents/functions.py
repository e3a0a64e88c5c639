"""A Python function as a tool: its signature is the schema, and its docstring the description."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Annotated, Any, NotRequired

from jsonladder._agents.docstrings import split_docstring
from jsonladder._errors import SchemaError
from jsonladder._native import Schema

_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


class Function:
    """A function, ready to be called with a dict of approved arguments.

    The model is not offered `*args`, `**kwargs`, or what `functools.partial` has bound.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        named, bound = without_partials(function)
        body = named if inspect.isroutine(named) else type(named).__call__
        self.is_async = inspect.iscoroutinefunction(body)
        self.description, notes = split_docstring(inspect.getdoc(named) or "")
        self._parameters = [
            parameter
            for parameter in inspect.signature(function).parameters.values()
            if parameter.kind not in _VARIADIC and parameter.name not in bound
        ]
        arguments = _arguments_type(self._parameters, inspect.unwrap(body), notes)
        try:
            self.schema = Schema(arguments)
        except SchemaError as error:
            raise SchemaError(
                f"{str(error).partition('. ')[0]}. If that parameter is not for the model to give, "
                "bind it with functools.partial"
            ) from error

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._function,)  # Pickle cannot name the generated type.

    def __call__(self, arguments: dict[str, Any]) -> Any:
        keywords = dict(arguments)
        positional = [
            keywords.pop(parameter.name, parameter.default)
            for parameter in self._parameters
            if parameter.kind is Parameter.POSITIONAL_ONLY
        ]
        return self._function(*positional, **keywords)


def without_partials(function: Callable[..., Any]) -> tuple[Any, set[str]]:
    """What a chain of `partial`s leads to, and the keywords that they bind."""
    bound: set[str] = set()
    while isinstance(function, partial):
        bound |= function.keywords.keys()
        function = function.func
    return function, bound


def _arguments_type(parameters: list[Parameter], body: Any, notes: dict[str, str]) -> Any:
    try:
        from pydantic import ConfigDict
    except ImportError as error:
        raise ImportError(
            "a function as a tool needs Pydantic: pip install 'jsonladder[pydantic]'"
        ) from error
    scope = getattr(body, "__globals__", {})
    fields = {each.name: _field(each, scope, notes.get(each.name)) for each in parameters}
    arguments = typing.TypedDict("Arguments", fields)  # type: ignore[misc]
    arguments.__pydantic_config__ = ConfigDict(extra="forbid")  # type: ignore[attr-defined]
    return arguments


def _field(parameter: Parameter, scope: dict[str, Any], note: str | None) -> Any:
    from pydantic import Field
    from pydantic.fields import FieldInfo

    hint, default = _hint(parameter, scope), parameter.default
    own = [*getattr(hint, "__metadata__", ()), default]
    # As in other libraries, a bare string in `Annotated` describes the parameter.
    note = next((each for each in own[:-1] if isinstance(each, str)), note)
    if note and not any(isinstance(each, FieldInfo) and each.description for each in own):
        hint = Annotated[hint, Field(description=note)]
    if isinstance(default, FieldInfo):
        return Annotated[hint, default]
    if default is Parameter.empty:
        return hint
    # An absent argument stays absent, so that the function gets its own default, and no copy.
    try:
        shown = {"default": json.loads(json.dumps(default, allow_nan=False))}
    except (TypeError, ValueError):
        return NotRequired[hint]
    return NotRequired[Annotated[hint, Field(json_schema_extra=shown)]]


def _hint(parameter: Parameter, scope: dict[str, Any]) -> Any:
    """Only this annotation is evaluated: the others may name what is imported for type checks."""
    if parameter.annotation is Parameter.empty:
        return Any
    holder = SimpleNamespace(__annotations__={"hint": parameter.annotation})
    try:
        return typing.get_type_hints(holder, scope, include_extras=True)["hint"]
    except NameError as error:
        raise SchemaError(f"the annotation of {parameter.name!r} is unknown: {error}") from None
