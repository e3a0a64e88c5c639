"""The way back: from a value in the lowered shape to one in the shape of the caller's schema."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jsonladder._errors import SchemaError
from jsonladder._lowering import lowered
from jsonladder._lowering.dialects import DIALECTS, UNENFORCED, Dialect
from jsonladder._lowering.document import Node
from jsonladder._lowering.facts import is_among, is_listed, type_of
from jsonladder._lowering.lower import WRAPPER, Lowered, types_in
from jsonladder._native import Result, Schema
from jsonladder._reading.results import with_data


@dataclass(frozen=True, slots=True)
class Restorer:
    """Undoes the two changes of shape: a wrapped root, and null for an absent property.

    A response does not say whether its schema was lowered. Unless that `is_certain`, a null is
    dropped only from an object that has every property, as one from strict mode does.
    """

    dialect: Dialect | str  # Stored replies have its name.
    is_certain: bool = False

    @property
    def rules(self) -> Dialect:
        return DIALECTS[self.dialect] if isinstance(self.dialect, str) else self.dialect

    def way_back(self, text: str, schema: Schema[Any]) -> WayBack | None:
        if WRAPPER in text or ("null" in text and self.rules.all_required):
            return _way_back(self, schema)
        return None


@dataclass(frozen=True, slots=True)
class WayBack:
    """`parse` reads the text against the schema as it was `sent`, and then calls `restore`."""

    sent: Schema[Any]
    _schema: Schema[Any]
    _plan: Lowered
    _is_certain: bool

    def restore(self, readings: list[Result[Any]]) -> list[Result[Any]] | None:
        """The readings, mapped back and validated; None if that would change none of them."""
        try:
            pairs = [(reading, self._restored(reading.data)) for reading in readings]
            if all(data is reading.data for reading, data in pairs):
                return None
            return [with_data(reading, data, self._schema) for reading, data in pairs]
        except RecursionError:
            return None  # The lowered shape stays, and validation refuses it.

    def _restored(self, data: Any) -> Any:
        node = self._plan.root
        if self._plan.is_wrapped:
            if not isinstance(data, dict) or data.keys() != {WRAPPER}:
                return data
            node, data = node["properties"][WRAPPER], data[WRAPPER]
        if not self._plan.nullable:
            return data
        return _Walk(self._plan, self._is_certain).visit(data, node)[0]


@lru_cache(maxsize=256)
def _way_back(origin: Restorer, schema: Schema[Any]) -> WayBack | None:
    for dialect in (origin.rules, UNENFORCED):
        try:
            plan = lowered(schema, dialect, object_root=True)
        except SchemaError:
            continue  # Then it cannot have been sent in this dialect.
        if not plan.is_wrapped and not plan.nullable:
            return None
        return WayBack(Schema(plan.root, formats=schema.formats), schema, plan, origin.is_certain)
    return None


class _Walk:
    def __init__(self, plan: Lowered, is_certain: bool) -> None:
        self._plan = plan
        self._is_certain = is_certain
        self._visited: dict[tuple[int, int], tuple[Any, bool]] = {}

    def visit(self, value: Any, node: Node) -> tuple[Any, bool]:
        """`value` without the nulls that mean absence, and whether it has the shape of `node`."""
        key = id(value), id(self._plan.resolve(node))
        if key not in self._visited:
            readings = [self._as(value, branch) for branch in self._plan.alternatives(node)]
            fitting = [reading for reading, fits in readings if fits]
            # With no fit the value is invalid anyway; its errors should not be about our nulls.
            rivals = fitting or [reading for reading, _ in readings if reading is not value]
            agree = rivals and all(rival == rivals[0] for rival in rivals[1:])
            self._visited[key] = rivals[0] if agree else value, bool(fitting)
        return self._visited[key]

    def _as(self, value: Any, node: Node) -> tuple[Any, bool]:
        kind = type_of(value)
        if not is_among(kind, types_in(node) or [kind]):
            return value, False
        if kind == "object":
            return self._as_object(value, node)
        if kind == "array":
            items = [self.visit(item, node["items"]) for item in value]
            is_same = all(new is old for (new, _), old in zip(items, value, strict=True))
            return value if is_same else [new for new, _ in items], all(fits for _, fits in items)
        return value, is_listed(value, node.get("enum", [value]))

    def _as_object(self, value: dict[str, Any], node: Node) -> tuple[Any, bool]:
        properties, nullable = node["properties"], self._plan.nullable.get(id(node), set())
        missing = properties.keys() - value.keys()
        may_drop = not missing or self._is_certain
        fits = may_drop and missing <= nullable and value.keys() <= properties.keys()
        restored = {}
        for name, item in value.items():
            if name not in properties:
                restored[name] = item
            elif not (item is None and name in nullable and may_drop):
                restored[name], item_fits = self.visit(item, properties[name])
                fits = fits and item_fits
        is_same = len(restored) == len(value) and all(restored[n] is value[n] for n in value)
        return value if is_same else restored, fits
