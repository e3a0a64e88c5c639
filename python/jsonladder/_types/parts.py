"""The type of the value at a path inside a type."""

from __future__ import annotations

import dataclasses
import functools
import operator
import types
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Annotated, Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, RootModel
from typing_extensions import NotRequired, Required, is_typeddict  # noqa: UP035

if TYPE_CHECKING:
    from jsonladder._types.pydantic import Model, Path


def part_of(model: Model, path: Path) -> Any:
    """None where the annotations do not tell."""
    hints = [model.source]
    try:
        for step in path:
            hints = [part for hint in hints for part in _parts(hint, step)]
        return functools.reduce(operator.or_, hints) if hints else None
    except (NameError, TypeError):  # A forward reference, which only Pydantic has resolved.
        return None


def _parts(hint: Any, step: str | int) -> list[Any]:
    """The types that the alternatives of `hint` have one step down."""
    origin, arguments = get_origin(hint), get_args(hint)
    if origin in (Annotated, Required, NotRequired):
        return _parts(arguments[0], step)
    if origin in (Union, types.UnionType):
        return [part for branch in arguments for part in _parts(branch, step)]
    if type(hint).__name__ == "TypeAliasType" and not hint.__type_params__:
        return _parts(hint.__value__, step)
    if isinstance(origin, type):
        return _of_generic(origin, arguments, step)
    if not isinstance(hint, type):
        return []
    if issubclass(hint, RootModel):
        return _parts(hint.model_fields["root"].annotation, step)
    if issubclass(hint, BaseModel):
        return [
            field.annotation
            for name, field in hint.model_fields.items()
            if step == (field.validation_alias or name)
        ]
    if dataclasses.is_dataclass(hint) or is_typeddict(hint):
        fields = get_type_hints(hint, include_extras=True)
        return [fields[step]] if isinstance(step, str) and step in fields else []
    return []


def _of_generic(origin: type, arguments: tuple[Any, ...], step: str | int) -> list[Any]:
    if issubclass(origin, Mapping):
        return list(arguments[1:]) if isinstance(step, str) else []
    if isinstance(step, str) or not issubclass(origin, Collection):
        return []
    is_fixed = origin is tuple and ... not in arguments
    return list(arguments[step : step + 1] if is_fixed else arguments[:1])
