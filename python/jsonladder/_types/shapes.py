"""What an annotation makes of each kind of JSON data, worked out once."""

from __future__ import annotations

import contextlib
import datetime
import types
from collections.abc import Callable, Collection, Mapping
from decimal import Decimal
from enum import Enum
from functools import cached_property, lru_cache
from itertools import takewhile
from typing import Annotated, Any, Literal, Union, get_args, get_origin
from uuid import UUID

from jsonladder._types.model import Path
from jsonladder._types.records import Record, record_of

_FROM_TEXT: dict[type, Callable[[str], Any]] = {
    datetime.datetime: datetime.datetime.fromisoformat,
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
}
_JSON_TYPES: dict[Any, tuple[type, ...]] = {
    str: (str,),
    bool: (bool,),
    int: (int,),
    float: (float, int),
    type(None): (type(None),),
}
_QUALIFIERS = ("Required", "NotRequired", "ReadOnly")
_ABSENT: Any = object()


class Shape:
    """The classes, the map, the array and the scalars that one annotation allows."""

    def __init__(self, hint: Any) -> None:
        hints = _branches(hint)
        records = [_record_shape(it) for it in map(record_of, hints) if it is not None]
        self.roots = [each for each in records if each.record.is_root]
        self.records = [each for each in records if not each.record.is_root]
        others = [hint for hint in hints if record_of(hint) is None]
        self._map = next((hint for hint in others if _is_a(hint, Mapping)), None)
        self._array = next(filter(_is_array, others), None)
        self._scalars = [it for it in others if not (_is_a(it, Mapping) or _is_array(it))]
        self._choices = list(map(_choices, self._scalars))
        self._is_any = Any in hints
        leading = takewhile(_JSON_TYPES.__contains__, [] if self.roots else self._scalars)
        self.plain = {kind for hint in leading for kind in _JSON_TYPES[hint]}
        """The types of data that stay as they are, whatever their value."""

    @cached_property
    def values(self) -> Shape | None:
        """Of its map's values."""
        return None if self._map is None else Shape((*get_args(self._map), Any, Any)[1])

    @cached_property
    def array(self) -> ArrayShape | None:
        return None if self._array is None else ArrayShape(self._array)

    def leaf(self, data: Any, is_open: bool) -> Any:
        """`data` as the first type without parts that it is of, or else None."""
        if type(data) is dict or type(data) is list:
            return data if self._is_any else None
        for hint, choices in zip(self._scalars, self._choices, strict=True):
            if choices:
                for spelled, choice in choices:
                    if spelled == data and isinstance(spelled, bool) == isinstance(data, bool):
                        return choice
            elif hint is Any or type(data) in _JSON_TYPES.get(hint, ()):
                return data
            elif hint in _FROM_TEXT:
                # The start of a date or a number would be another date or number.
                if not (is_open and isinstance(data, str)) and data is not None:
                    with contextlib.suppress(ArithmeticError, ValueError):
                        return _FROM_TEXT[hint](str(data))
            elif hint not in _JSON_TYPES:
                return data  # Such as a URL, which only its own validation can make.
        return None

    def likeliest(self, data: dict[str, Any], growing: str | None) -> RecordShape | None:
        """The class of a union that `data` is of; None while its tag may still say otherwise."""
        if len(self.records) == 1:
            return self.records[0]
        scored = []
        for shape in self.records:
            tags = [(choices, *_find(paths, data)) for paths, choices in shape.tags]
            if all(tag is _ABSENT or tag in choices or at == growing for choices, at, tag in tags):
                matched = sum(tag in choices for choices, _, tag in tags)
                known = len(shape.by_name(data)[0])
                scored.append(((matched, known), matched < len(tags), shape))
        best = max((score for score, _, _ in scored), default=None)
        leaders = [(waits, shape) for score, waits, shape in scored if score == best]
        is_early = len(leaders) > 1 and (not data or any(waits for waits, _ in leaders))
        return None if is_early or not leaders else leaders[0][1]


class ArrayShape:
    def __init__(self, hint: Any) -> None:
        parts = get_args(hint) or (Any,)
        is_fixed = get_origin(hint) is tuple and ... not in parts
        self.is_tuple = _is_a(hint, tuple)
        self.first = [Shape(part) for part in parts] if is_fixed else []
        self.rest = Shape(Any if is_fixed else parts[0])


class RecordShape:
    def __init__(self, record: Record) -> None:
        self.record = record
        self.blank = dict.fromkeys(field.name for field in record.fields)
        self.has_aliases = any(field.paths != ((field.name,),) for field in record.fields)
        listed = (field for field in record.fields if get_origin(field.hint) is Literal)
        self.tags = [(field.paths, get_args(field.hint)) for field in listed]
        """The listed values by which a union tells its classes apart, and where they stand."""
        self.tags += [(((record.tag[0],),), record.tag[1:])] if record.tag else []

    @cached_property
    def fields(self) -> dict[str, Shape]:
        return {field.name: Shape(field.hint) for field in self.record.fields}

    def by_name(self, data: dict[str, Any]) -> tuple[dict[str, Any], bool]:
        """What `data` has for the fields, in its order, and whether that ends as `data` does."""
        found: dict[Any, list[tuple[str, Any]]] = {key: [] for key in data}
        for field in self.record.fields:
            key, item = _find(field.paths, data)
            if item is not _ABSENT:
                found[key].append((field.name, item))
        named = {name: item for members in found.values() for name, item in members}
        return named, bool(next(reversed(found.values()), None))


_record_shape = lru_cache(maxsize=1024)(RecordShape)


def _find(paths: tuple[Path, ...], data: dict[str, Any]) -> tuple[Any, Any]:
    """The key of `data` that one of the paths begins with, and the value at its end."""
    for path in paths:
        value: Any = data
        for step in path:
            is_there = isinstance(value, dict) and step in value
            is_there |= isinstance(value, list) and step in range(len(value))
            value = value[step] if is_there else _ABSENT
        if value is not _ABSENT:
            return path[0], value
    return None, _ABSENT


def _branches(hint: Any) -> list[Any]:
    """The types of which a value must be one, without what merely wraps them."""
    origin = get_origin(hint)
    if origin in (Union, types.UnionType):
        return [branch for part in get_args(hint) for branch in _branches(part)]
    if origin is Annotated or getattr(origin, "_name", "") in _QUALIFIERS:
        return _branches(get_args(hint)[0])
    if type(hint).__name__ == "TypeAliasType":
        return _branches(hint.__value__)
    if hasattr(hint, "__supertype__"):
        return _branches(hint.__supertype__)
    is_known = isinstance(origin or hint, type) or origin is Literal
    return [hint if is_known and hint is not object else Any]


def _choices(hint: Any) -> list[tuple[Any, Any]]:
    """The listed values, each after the way that JSON spells it."""
    is_listed = get_origin(hint) is Literal or _is_a(hint, Enum)
    listed = (get_args(hint) or hint) if is_listed else ()
    return [(each.value if isinstance(each, Enum) else each, each) for each in listed]


def _is_a(hint: Any, kind: Any) -> bool:
    origin = get_origin(hint) or hint
    return isinstance(origin, type) and origin is not Any and issubclass(origin, kind)


def _is_array(hint: Any) -> bool:
    return _is_a(hint, Collection) and not _is_a(hint, str | bytes | bytearray | Mapping | Enum)
