"""A Python function as a tool: its signature is the schema, and its docstring the description."""

from __future__ import annotations

import inspect
import json
import typing
from collections.abc import Callable
from enum import Enum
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
        layers = _layers(function)
        partials = [layer for layer in layers if isinstance(layer, partial)]
        core = layers[-1]
        body = core if inspect.isroutine(core) else type(core).__call__
        if inspect.isgeneratorfunction(body) or inspect.isasyncgenfunction(body):
            raise SchemaError("it is a generator, and a tool must return its output")
        outermost = next(layer for layer in layers if not isinstance(layer, partial))
        self.is_async = any(map(inspect.iscoroutinefunction, (outermost, type(outermost).__call__)))
        self.description, notes = split_docstring(_docstring(layers))
        if body is not core and inspect.isfunction(body) and body.__doc__:
            of_call, more = split_docstring(inspect.getdoc(body) or "")
            self.description, notes = self.description or of_call, more | notes
        bound = {name for layer in partials for name in layer.keywords}
        self._parameters = [
            parameter
            for parameter in _signature(function).parameters.values()
            if parameter.kind not in _VARIADIC and parameter.name not in bound
        ]
        if self._parameters and _is_receiver(self._parameters[0]):
            raise SchemaError("it is a method without its object; pass `instance.method`")
        arguments = _arguments_type(self._parameters, _scope(layers, body), notes)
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


def name_of(function: Callable[..., Any]) -> str | None:
    """None for a lambda, and for an object that has no name."""
    names = (getattr(layer, "__name__", None) for layer in _layers(function))
    return next((name for name in names if name and name != "<lambda>"), None)


def _layers(function: Callable[..., Any]) -> list[Any]:
    """`function`, and what each `partial` or decorator in turn leads to."""
    layers = [function]
    while True:
        last = layers[-1]
        inner = last.func if isinstance(last, partial) else getattr(last, "__wrapped__", None)
        if not callable(inner) or any(inner is layer for layer in layers):
            return layers
        layers.append(inner)


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """`inspect` would pass over a `partial` that `update_wrapper` gave its function's name."""
    inner = function if inspect.ismethod(function) else inspect.unwrap(function, stop=_is_final)
    if isinstance(inner, partial):
        inner = partial(inner.func, *inner.args, **inner.keywords)
    try:
        return inspect.signature(inner)
    except ValueError as error:
        raise SchemaError(f"{error}; wrap it in a function of your own") from None


def _is_final(layer: Any) -> bool:
    return isinstance(layer, partial) or inspect.ismethod(layer) or hasattr(layer, "__signature__")


def _docstring(layers: list[Any]) -> str:
    """A `partial` without one of its own has that of its class, and `wraps` copies that too."""
    own = (layer for layer in layers if layer.__doc__ != partial.__doc__)
    return next(filter(None, map(inspect.getdoc, own)), "")


def _is_receiver(parameter: Parameter) -> bool:
    return parameter.name == "self" and parameter.annotation is Parameter.empty


def _scope(layers: list[Any], body: Any) -> dict[str, Any]:
    """The names that annotations written as strings may use: the class's, then the module's."""
    owner = next((layer.__self__ for layer in layers if inspect.ismethod(layer)), layers[-1])
    classes = inspect.getmro(owner if isinstance(owner, type) else type(owner))
    nested = {k: v for c in classes[::-1] for k, v in vars(c).items() if isinstance(v, type)}
    return getattr(inspect.unwrap(body), "__globals__", {}) | nested


def _arguments_type(
    parameters: list[Parameter], scope: dict[str, Any], notes: dict[str, str]
) -> Any:
    try:
        from pydantic import ConfigDict
    except ImportError as error:
        raise ImportError(
            "a function as a tool needs Pydantic: pip install 'jsonladder[pydantic]'"
        ) from error
    fields = {each.name: _field(each, scope, notes.get(each.name)) for each in parameters}
    arguments = typing.TypedDict("Arguments", fields)  # type: ignore[misc]
    arguments.__pydantic_config__ = ConfigDict(extra="forbid")  # type: ignore[attr-defined]
    return arguments


def _field(parameter: Parameter, scope: dict[str, Any], note: str | None) -> Any:
    from pydantic import Field
    from pydantic.fields import FieldInfo

    hint, default = _hint(parameter, scope), parameter.default
    own = [*getattr(hint, "__metadata__", ()), default]
    # As in other libraries, a bare string or a `Doc` in `Annotated` describes the parameter.
    texts = (getattr(each, "documentation", each) for each in own[:-1])
    note = next((text for text in texts if isinstance(text, str)), note)
    if note and not any(isinstance(each, FieldInfo) and each.description for each in own):
        hint = Annotated[hint, Field(description=note)]
    if isinstance(default, FieldInfo):
        return Annotated[hint, default]
    if default is Parameter.empty:
        return hint
    # An absent argument stays absent, so that the function gets its own default, and no copy.
    try:
        spelled = default.value if isinstance(default, Enum) else default
        shown = {"default": json.loads(json.dumps(spelled, allow_nan=False))}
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
