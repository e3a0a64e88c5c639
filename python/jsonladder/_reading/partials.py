"""A stream's snapshots as instances of the schema's type, with None for what has not come.

The text is not accepted yet, so no validator, `__init__` or hook of the user's is run. Snapshots
share their finished parts, so only the last value at each level is made again.
"""

from __future__ import annotations

from typing import Any

from jsonladder._types.shapes import ArrayShape, RecordShape, Shape


class _Made:
    """One value, and for a container what it was made of."""

    __slots__ = ("form", "items", "keys", "last", "parts", "value")
    keys: list[str]
    items: list[Any]
    parts: Any
    last: _Made | None

    def __init__(self, value: Any, form: object = None) -> None:
        self.value, self.form = value, form


_NOTHING = _Made(None)


class Partials:
    """Converts one stream's snapshots."""

    def __init__(self, hint: Any) -> None:
        self._shape, self._made = Shape(hint), _NOTHING

    def of(self, snapshot: Any) -> Any:
        """None if nothing can be shown yet, and the same object if nothing shows a change."""
        try:
            made = _made(self._shape, snapshot, True, self._made)
        except RecursionError:
            return None
        if made.form is not None or made.value != self._made.value:
            self._made = made
        return self._made.value


def _made(shape: Shape, data: Any, is_open: bool, before: _Made) -> _Made:
    """`is_open` holds for the last value at each level, which may still be growing."""
    for root in shape.roots:
        made = _container(root, ["root"], [data], is_open, before)
        if made.parts["root"] is not None:
            return made
    if type(data) is list:
        if shape.array is not None:
            return _container(shape.array, [], data, is_open, before)
    elif type(data) is not dict:
        return _Made(shape.scalar(data, is_open))
    elif record := _record_for(shape, data, is_open):
        if record.has_aliases:
            data, ends_alike = record.by_name(data)
            is_open &= ends_alike
        return _container(record, [*data], [*data.values()], is_open, before)
    elif shape.values is not None:
        return _container(shape.values, [*data], [*data.values()], is_open, before)
    return _Made(data if shape.is_any else None)


def _record_for(shape: Shape, data: dict[str, Any], is_open: bool) -> RecordShape | None:
    if len(shape.records) == 1:
        return shape.records[0]
    return shape.likeliest(data, next(reversed(data), None) if is_open else None)


def _unchanged(form: object, keys: list[str], items: list[Any], before: _Made) -> int | None:
    """How many items were finished in `before`; None unless the container has only grown since."""
    if before.form is not form or len(before.items) > len(items):
        return None
    count = len(before.items) - 1 if before.items else 0
    is_same = items[:count] == before.items[:count] and keys[: len(before.keys)] == before.keys
    return count if is_same else None


def _container(form: Any, keys: list[str], items: list[Any], is_open: bool, before: _Made) -> _Made:
    """`form` is a RecordShape, an ArrayShape, or the Shape of a map's values."""
    is_array, is_record = type(form) is ArrayShape, type(form) is RecordShape
    parts: Any
    if (start := _unchanged(form, keys, items, before)) is None:
        parts = [] if is_array else form.blank.copy() if is_record else {}
        start, last, is_new = 0, None, True
    else:
        parts = before.parts[:start] if is_array else before.parts.copy()
        last, is_new = before.last, False
    earlier = last
    for position in range(start, len(items)):
        if is_array:
            shape = form.first[position] if position < len(form.first) else form.rest
        elif (shape := form.fields.get(keys[position]) if is_record else form) is None:
            earlier = last = None
            continue
        if type(part := items[position]) in shape.plain:
            last = None
        else:
            last = _made(shape, part, is_open and position == len(items) - 1, earlier or _NOTHING)
            part = last.value
            # Instances are slow to compare.
            is_new |= last.form is not None and (earlier is None or part is not earlier.value)
        earlier = None
        if is_array:
            parts.append(part)
        else:
            parts[keys[position]] = part
    if not is_new and parts == before.parts:
        made = _Made(before.value, form)
    elif is_record:
        made = _Made(form.record.make(parts.copy(), form.blank.keys() & keys), form)
    elif is_array and form.is_tuple:
        made = _Made((*parts, *[None] * (len(form.first) - len(parts))), form)
    else:
        made = _Made(parts, form)
    made.keys, made.items, made.parts, made.last = keys, items, parts, last
    return made
