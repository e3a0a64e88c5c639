"""A stream's snapshots as instances of the schema's type, with None for what has not come.

The text is not accepted yet, so no validator, `__init__` or hook of the user's is run.
"""

from __future__ import annotations

import contextlib
import dataclasses
import datetime
import sys
import types
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints
from uuid import UUID

Path = tuple[str | int, ...]

_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
}
_JSON_TYPES: dict[type, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (float, int),
    type(None): (type(None),),
}
_ABSENT: Any = object()


class _Field(NamedTuple):
    name: str
    hint: Any
    paths: tuple[Path, ...]  # Where the data may have it: under its aliases, or its name.

    def find(self, data: dict[str, Any]) -> tuple[Path, Any]:
        for path in self.paths:
            value: Any = data
            for step in path:
                is_there = isinstance(value, dict) and step in value
                is_there |= isinstance(value, list) and step in range(len(value))
                value = value[step] if is_there else _ABSENT
            if value is not _ABSENT:
                return path, value
        return (), _ABSENT


class _Built(NamedTuple):
    hint: Any
    data: Any
    is_open: bool
    value: Any


class Partials:
    """Converts one stream's snapshots. They share their finished parts, which it converts once."""

    def __init__(self, source: Any) -> None:
        """`source` is a type, a TypeAdapter or a Decoder. With None, snapshots stay as they are."""
        holder = {"TypeAdapter": "_type", "Decoder": "type"}.get(type(source).__name__)
        self._hint = Any if source is None else getattr(source, holder) if holder else source
        self._built: dict[Path, _Built] = {}
        self._items: dict[Path, _Built] = {}

    def of(self, snapshot: Any) -> Any:
        """None if nothing of the type can be shown yet."""
        try:
            return self._build(self._hint, snapshot, (), is_open=True)
        except RecursionError:
            return None

    def _build(self, hint: Any, data: Any, path: Path, *, is_open: bool) -> Any:
        """`is_open` holds for the last value at each level, which may still be growing."""
        known = self._built.get(path)
        if known and known.data is data and known.hint is hint and known.is_open == is_open:
            return known.value
        hints = _branches(hint)
        if not isinstance(data, dict | list) and not any(map(_is_root_model, hints)):
            return _scalar(hints, data, is_open)
        value = self._either(hints, data, path, is_open)
        self._built[path] = _Built(hint, data, is_open, value)
        return value

    def _either(self, hints: list[Any], data: Any, path: Path, is_open: bool) -> Any:
        for hint in filter(_is_root_model, hints):
            inner = _branches(hint.model_fields["root"].annotation)
            if (root := self._either(inner, data, path, is_open)) is not None:
                return _instance(hint, {"root": root}, {"root"})
        hints = [hint for hint in hints if not _is_root_model(hint)]
        if isinstance(data, dict):
            return self._object(hints, data, path, is_open)
        if isinstance(data, list):
            return self._array(hints, data, path, is_open)
        return _scalar(hints, data, is_open)

    def _object(self, hints: list[Any], data: dict[str, Any], path: Path, is_open: bool) -> Any:
        last = next(reversed(data), None) if is_open else None
        records = [hint for hint in hints if _fields(hint) is not None]
        if record := _likeliest(records, data, last):
            values: dict[str, Any] = {}
            given = set()
            for field in _fields(record) or ():
                at, item = field.find(data)
                values[field.name] = None
                if item is not _ABSENT:
                    given.add(field.name)
                    grows = at[0] == last
                    values[field.name] = self._build(field.hint, item, path + at, is_open=grows)
            return _instance(record, values, given)
        for hint in hints:
            if _is_a(hint, Mapping) and hint not in records:
                part = (*get_args(hint), Any, Any)[1]
                return {
                    key: self._build(part, item, (*path, key), is_open=key == last)
                    for key, item in data.items()
                }
        return data if Any in hints else None

    def _array(self, hints: list[Any], data: list[Any], path: Path, is_open: bool) -> Any:
        hint = next((hint for hint in hints if _is_array(hint)), None)
        if hint is None:
            return data if Any in hints else None
        items = self._finished_items(hint, data, path)
        parts = get_args(hint) or (Any,)
        is_fixed = get_origin(hint) is tuple and ... not in parts
        for index in range(len(items), len(data)):
            part = (*parts, Any)[min(index, len(parts))] if is_fixed else parts[0]
            grows = is_open and index == len(data) - 1
            items.append(self._build(part, data[index], (*path, index), is_open=grows))
        self._items[path] = _Built(hint, data, is_open, items)
        if _is_a(hint, tuple):
            return (*items, *[None] * (len(parts) - len(items) if is_fixed else 0))
        return items

    def _finished_items(self, hint: Any, data: list[Any], path: Path) -> list[Any]:
        """What the snapshot before had of this array, but for its last item."""
        known = self._items.get(path)
        count = len(known.data) - 1 if known and known.hint == hint else 0
        if known and 0 < count < len(data) and data[:count] == known.data[:count]:
            return list(known.value[:count])
        return []


def _branches(hint: Any) -> list[Any]:
    """The types of which a value must be one, without what merely wraps them."""
    origin = get_origin(hint)
    if origin in (Union, types.UnionType):
        return [branch for part in get_args(hint) for branch in _branches(part)]
    if origin is Annotated or getattr(origin, "_name", "") in (
        "Required",
        "NotRequired",
        "ReadOnly",
    ):
        return _branches(get_args(hint)[0])
    if type(hint).__name__ == "TypeAliasType":
        return _branches(hint.__value__)
    if hasattr(hint, "__supertype__"):
        return _branches(hint.__supertype__)
    is_known = isinstance(origin or hint, type) or origin is Literal
    return [hint if is_known and hint is not object else Any]


def _is_a(hint: Any, kind: Any) -> bool:
    origin = get_origin(hint) or hint
    return isinstance(origin, type) and origin is not Any and issubclass(origin, kind)


def _is_array(hint: Any) -> bool:
    return _is_a(hint, Collection) and not _is_a(hint, str | bytes | bytearray | Mapping | Enum)


def _is_root_model(hint: Any) -> bool:
    return bool(getattr(hint, "__pydantic_root_model__", False))


def _scalar(hints: list[Any], data: Any, is_open: bool) -> Any:
    """`data` as the first of `hints` that it is of, or else None."""
    for hint in hints:
        if _is_container(hint):
            continue
        if hint is Any or type(data) in _JSON_TYPES.get(hint, ()):
            return data
        if get_origin(hint) is Literal or _is_a(hint, Enum):
            for choice in get_args(hint) or hint:
                spelled = choice.value if isinstance(choice, Enum) else choice
                if spelled == data and isinstance(spelled, bool) == isinstance(data, bool):
                    return choice
        elif hint in _FROM_TEXT:
            # The start of a date or a number would be another date or number.
            if not (is_open and isinstance(data, str)) and data is not None:
                with contextlib.suppress(ArithmeticError, ValueError):
                    return _FROM_TEXT[hint](str(data))
        elif hint not in _JSON_TYPES:
            return data  # Such as a URL, which only its own validation can make.
    return None


def _is_container(hint: Any) -> bool:
    return _is_array(hint) or _is_a(hint, Mapping) or _fields(hint) is not None


@lru_cache(maxsize=256)
def _fields_of_class(record: type[Any]) -> tuple[_Field, ...] | None:
    if hasattr(record, "model_fields"):
        listed = record.model_fields.items()
        return tuple(_Field(name, f.annotation, _paths(name, f)) for name, f in listed)
    if hasattr(record, "__struct_fields__"):
        keys = dict(zip(record.__struct_fields__, record.__struct_encode_fields__, strict=True))
    elif dataclasses.is_dataclass(record):
        keys = {field.name: field.name for field in dataclasses.fields(record)}
    elif hasattr(record, "__required_keys__"):
        keys = {name: name for name in record.__annotations__}
    else:
        return None
    try:
        hints = get_type_hints(record)
    except NameError:  # A forward reference, which only Pydantic has resolved.
        hints = {}
    described = getattr(record, "__pydantic_fields__", {})
    return tuple(
        _Field(name, hints.get(name, Any), _paths(key, described.get(name)))
        for name, key in keys.items()
    )


def _fields(hint: Any) -> tuple[_Field, ...] | None:
    """None unless `hint` is a class with fields."""
    record = get_origin(hint) or hint
    return _fields_of_class(record) if isinstance(record, type) else None


def _paths(name: str, described: Any) -> tuple[Path, ...]:
    alias = getattr(described, "validation_alias", None)
    aliases = getattr(alias, "choices", [alias] if alias else [])
    return (*(tuple(getattr(each, "path", [each])) for each in aliases), (name,))


def _likeliest(records: list[Any], data: dict[str, Any], growing: str | None) -> Any:
    """The class of a union that `data` is of; None while its tag may still say otherwise."""
    if len(records) < 2:
        return next(iter(records), None)
    scored = []
    for record in records:
        tags = [(choices, field.find(data)) for field, choices in _tags(record)]
        if all(tag is _ABSENT or tag in choices or at[0] == growing for choices, (at, tag) in tags):
            matched = sum(tag in choices for choices, (_, tag) in tags)
            known = sum(field.find(data)[1] is not _ABSENT for field in _fields(record) or ())
            scored.append(((matched, known), matched < len(tags), record))
    best = max((score for score, _, _ in scored), default=None)
    leaders = [(waits, record) for score, waits, record in scored if score == best]
    is_early = len(leaders) > 1 and (not data or any(waits for waits, _ in leaders))
    return None if is_early or not leaders else leaders[0][1]


def _tags(record: Any) -> list[tuple[_Field, tuple[Any, ...]]]:
    """The fields that have listed values, by which a union tells its classes apart."""
    tags = [(f, get_args(f.hint)) for f in _fields(record) or () if get_origin(f.hint) is Literal]
    config: Any = getattr(record, "__struct_config__", None)
    if getattr(config, "tag_field", None):
        tags.append((_Field("", Any, ((config.tag_field,),)), (config.tag,)))
    return tags


def _instance(hint: Any, values: dict[str, Any], given: set[str]) -> Any:
    record = get_origin(hint) or hint
    if issubclass(record, dict):
        return values
    if hasattr(record, "__struct_fields__"):
        struct = _without_hook(record)(**values)
        sys.modules["msgspec"].structs.force_setattr(struct, "__class__", record)
        return struct
    instance = object.__new__(record)
    if hasattr(record, "model_fields"):
        # As `model_construct` does it, which would also run `model_post_init`.
        values = {"__dict__": values, "__pydantic_fields_set__": given}
        if not _is_root_model(record):
            values["__pydantic_extra__"] = (
                {} if record.model_config.get("extra") == "allow" else None
            )
            values["__pydantic_private__"] = {} if record.__private_attributes__ else None
    for name, value in values.items():
        object.__setattr__(instance, name, value)
    return instance


@lru_cache(maxsize=256)
def _without_hook(struct: Any) -> Any:
    """Only its constructor makes a Struct, and that runs `__post_init__`."""
    if not hasattr(struct, "__post_init__"):
        return struct
    return type(struct)(struct.__name__, (struct,), {"__post_init__": lambda self: None})
