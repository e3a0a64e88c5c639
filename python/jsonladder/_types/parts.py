"""The type of the value at a path inside a type."""

from __future__ import annotations

import dataclasses
import functools
import operator
import types
from collections.abc import Callable, Collection, Mapping
from typing import (
    Annotated,
    Any,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
)

from jsonladder._types.model import Path

# For a class of one library: the type under each key, or the type that it stands for. Else None.
Fields = Callable[[Any], Any]


def part_of(root: Any, path: Path, fields: Fields) -> Any:
    """None where the annotations do not tell."""
    hints = [root]
    try:
        for step in path:
            hints = [part for hint in hints for part in _parts(hint, step, fields)]
        return functools.reduce(operator.or_, hints) if hints else None
    except (NameError, TypeError):  # A forward reference, which only the library has resolved.
        return None


def _parts(hint: Any, step: str | int, fields: Fields) -> list[Any]:
    """The types that the alternatives of `hint` have one step down."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Annotated, Required, NotRequired):
        return _parts(arguments[0], step, fields)
    if origin in (Union, types.UnionType):
        return [part for branch in arguments for part in _parts(branch, step, fields)]
    if type(hint).__name__ == "TypeAliasType" and not hint.__type_params__:
        return _parts(hint.__value__, step, fields)
    known = fields(hint)
    if known is None and isinstance(origin, type):
        return _of_generic(origin, arguments, step)
    # A TypedDict of typing_extensions is none to `typing.is_typeddict`.
    if known is None and (dataclasses.is_dataclass(hint) or hasattr(hint, "__required_keys__")):
        known = get_type_hints(hint, include_extras=True)
    if isinstance(known, dict):
        return [known[step]] if step in known else []
    return [] if known is None else _parts(known, step, fields)


def _of_generic(origin: type, arguments: tuple[Any, ...], step: str | int) -> list[Any]:
    if issubclass(origin, Mapping):
        return list(arguments[1:]) if isinstance(step, str) else []
    if isinstance(step, str) or not issubclass(origin, Collection):
        return []
    is_fixed = origin is tuple and ... not in arguments
    return list(arguments[step : step + 1] if is_fixed else arguments[:1])
