"""A stream's snapshots as instances of the schema's type, with None for what has not come.

The text is not accepted yet, so no validator, `__init__` or hook of the user's is run. A snapshot
differs from the one before at its end, unless something was taken back. So each unfinished
container has a `_Growth`, which converts only what is new in it.
"""

from __future__ import annotations

from itertools import islice
from typing import Any, Protocol

from jsonladder._types.shapes import ArrayShape, RecordShape, Shape

_ABSENT: Any = object()


class _Growth(Protocol):
    def of(self, data: Any, is_open: bool) -> Any:
        """What `data` becomes: the same object as last time, if nothing that shows has changed.

        `is_open` holds for the last value at each level, which may still be growing.
        """


_Growths = dict[Any, tuple[type, _Growth]]
"""By their place in a container, each after the type of its data."""


class Partials:
    """Converts one stream's snapshots."""

    def __init__(self, hint: Any) -> None:
        self._shape, self._value = Shape(hint), None
        self._growths: _Growths = {}

    def of(self, snapshot: Any) -> Any:
        """None if nothing can be shown yet, and the same object if nothing shows a change."""
        try:
            self._value = _convert(self._growths, 0, self._shape, snapshot, True, self._value)
        except RecursionError:
            self._growths, self._value = {}, None
        return self._value


def _convert(growths: _Growths, at: Any, shape: Shape, data: Any, is_open: bool, old: Any) -> Any:
    """What `data` becomes in the place of `old`, which stays if it is no different."""
    kind = type(data)
    if kind in shape.plain:
        return old if type(old) is kind and old == data else data
    known = growths.get(at)
    if known is None or known[0] is not kind:
        growth = _Choice(shape) if shape.roots else _growth_of(shape, kind)
        if growth is None:
            value = shape.leaf(data, is_open)
            return old if type(old) is type(value) and old == value else value
        known = growths[at] = kind, growth
    if not is_open:
        del growths[at]
    return known[1].of(data, is_open)


def _growth_of(shape: Shape, kind: type) -> _Growth | None:
    if kind is list and shape.array:
        return _Elements(shape.array)
    if kind is not dict or not (shape.records or shape.values):
        return None
    if len(shape.records) == 1 and not shape.records[0].has_aliases:
        return _Members(shape.records[0], None)
    return _Choice(shape) if shape.records else _Members(None, shape.values)


class _Members:
    """An object, as an instance of `record`, or else as a dict whose values are of one shape."""

    def __init__(self, record: RecordShape | None, values: Shape | None) -> None:
        self._record, self._rest = record and record.record, values
        self._shapes = record.fields if record else {}
        self._blank: dict[str, Any] = record.blank if record else {}
        self.parts = self._blank.copy()
        self._given: set[str] = set()
        self._seen: dict[str, Any] = {}
        self._growths: _Growths = {}
        self._last: Any = None
        self._value: Any = None

    def of(self, data: dict[str, Any], is_open: bool) -> Any:
        seen, last, parts = self._seen, self._last, self.parts
        if last in data:
            item = seen[last] = data[last]
        inner = self._growths.get(last)
        if inner and is_open and seen == data and type(item) is inner[0]:
            # Most snapshots differ only further down.
            if (new := inner[1].of(item, True)) is not parts[last]:
                parts[last], self._value = new, None
        else:
            for key in self._catch_up(data):
                if shape := self._shapes.get(key, self._rest):
                    old, grows = parts.get(key, _ABSENT), is_open and key == self._last
                    new = _convert(self._growths, key, shape, data[key], grows, old)
                    self._given.add(key)
                    if new is not old:
                        parts[key], self._value = new, None
        if self._value is None:
            record = self._record
            self._value = record.make(parts.copy(), self._given.copy()) if record else parts.copy()
        return self._value

    def _catch_up(self, data: dict[str, Any]) -> list[str]:
        """The keys that are new or were unfinished, and those whose values were replaced."""
        seen = self._seen
        keys = [self._last] if self._last in data else []
        if len(data) > len(seen):
            for key in islice(data, len(seen), None):
                seen[key] = data[key]
                keys.append(key)
        if seen != data:
            for key in self._given - data.keys():
                self._given.remove(key)
                self._value = self.parts[key] = None
                if key not in self._blank:
                    del self.parts[key]
            new = {*keys, *islice(reversed(data), 1)}
            keys = [key for key in data if key in new or seen.get(key, _ABSENT) is not data[key]]
            self._seen = data.copy()
        self._last = keys[-1] if keys else None
        return keys


class _Elements:
    """An array, as a list or a tuple."""

    def __init__(self, shape: ArrayShape) -> None:
        self._shape = shape
        self._items: list[Any] = []
        self._finished: list[Any] = []
        self._growths: _Growths = {}
        self._value: Any = None

    def of(self, data: list[Any], is_open: bool) -> Any:
        items, finished, last, first = self._items, self._finished, len(data) - 1, self._shape.first
        if len(data) < len(items) or data[: len(finished)] != finished:
            pairs = enumerate(zip(data, finished, strict=False))
            kept = next((n for n, (now, then) in pairs if now is not then), max(last, 0))
            del finished[kept:], items[len(finished) :]
            self._value = None
        for index in range(len(finished), last + 1):
            shape = first[index] if first and index < len(first) else self._shape.rest
            if index == len(items):
                items.append(_ABSENT)
            old, item = items[index], data[index]
            new = _convert(self._growths, index, shape, item, is_open and index == last, old)
            if new is not old:
                items[index], self._value = new, None
            if index < last:
                finished.append(item)
        if self._value is None and self._shape.is_tuple:
            self._value = (*items, *[None] * (len(first) - len(items)))
        elif self._value is None:
            self._value = items.copy()
        return self._value


class _Choice:
    """A value that a root model may hold, or whose class or fields depend on its keys."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._roots = [_Members(root, None) for root in shape.roots]
        self._chosen: tuple[object, _Growth | None] = _ABSENT, None

    def of(self, data: Any, is_open: bool) -> Any:
        for root in self._roots:
            value = root.of({"root": data}, is_open)
            if root.parts["root"] is not None:
                return value
        shape, record = self._shape, None
        if is_object := type(data) is dict:
            record = shape.likeliest(data, next(reversed(data), None) if is_open else None)
        if record is not self._chosen[0]:
            is_known = is_object and (record or shape.values)
            other = None if is_object else _growth_of(shape, type(data))
            rest = None if record else shape.values
            self._chosen = record, _Members(record, rest) if is_known else other
        if record and record.has_aliases:
            data, ends_alike = record.by_name(data)
            is_open &= ends_alike
        growth = self._chosen[1]
        return growth.of(data, is_open) if growth else shape.leaf(data, is_open)
