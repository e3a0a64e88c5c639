"""The way back from a lowered schema: what the core needs in order to undo the lowering."""

from __future__ import annotations

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from jsonladder._errors import SchemaError
from jsonladder._lowering import lowered
from jsonladder._lowering.dialects import DIALECTS, UNENFORCED, Dialect
from jsonladder._lowering.document import Node, every_node
from jsonladder._lowering.lower import WRAPPER, Lowered
from jsonladder._native import Schema, _Lowering

_INNER = "urn:jsonladder:wrapped"
# Keywords that can refuse an object for a null which only stands for an absent property.
_SEE_NULLS = (
    *("not", "if", "then", "else", "contains", "uniqueItems", "maxProperties", "propertyNames"),
    *("dependencies", "dependentRequired", "dependentSchemas", "patternProperties"),
    *("unevaluatedProperties", "unevaluatedItems"),
)


@dataclass(frozen=True, slots=True)
class Restorer:
    """The dialect of one reply, which `dialect=` takes. Stored replies name this class.

    A response does not say whether its schema was lowered. Unless that `is_certain`, a null is
    dropped only from an object that has every property, as one from strict mode does.
    """

    dialect: Dialect | str
    is_certain: bool = False


@lru_cache(maxsize=256)
def lowering_for(given: Any, schema: Schema[Any] | None) -> _Lowering | None:
    """For an adapter, a Dialect, its name or a Restorer. None if the schema keeps its shape."""
    rules = _dialect_of(given)
    for dialect in (rules, UNENFORCED) if schema is not None else ():
        try:
            plan = lowered(schema, dialect, object_root=True)
        except SchemaError:
            continue  # Then it cannot have been sent in this dialect.
        if not plan.is_wrapped and not plan.nullable:
            break
        is_certain = isinstance(given, Restorer) and given.is_certain
        wrapper = WRAPPER if plan.is_wrapped else None
        return _Lowering(_with_optional(plan), wrapper, bool(plan.nullable), is_certain)
    return None


def _dialect_of(given: Any) -> Dialect:
    dialect = getattr(given, "dialect", given)
    if isinstance(dialect, Dialect):
        return dialect
    if not isinstance(dialect, str):
        wanted = "an adapter, such as jsonladder.providers.openai_chat"
        raise TypeError(f"dialect takes {wanted}, not {type(given).__name__}")
    if dialect not in DIALECTS:
        names = ", ".join(DIALECTS)
        raise ValueError(f"dialect takes an adapter or a name ({names}), not {dialect!r}")
    return DIALECTS[dialect]


def _with_optional(plan: Lowered) -> Schema[Any]:
    """The lowered schema, with the properties optional again for which null means absent."""
    copies: dict[int, Any] = {}
    root = copy.deepcopy(plan.root, copies)
    for original in plan.nullable.keys() & copies.keys():
        node = copies[original]
        node["required"] = [it for it in node["required"] if it not in plan.nullable[original]]
    return Schema(root, formats=False)


@lru_cache(maxsize=256)
def for_prefixes(
    schema: Schema[Any], lenient: Schema[Any] | None, is_wrapped: bool, drops_nulls: bool
) -> tuple[Schema[Any], Schema[Any] | None]:
    """`schema`, and one that takes all that it may end up accepting, for a text still lowered."""
    if drops_nulls:
        lenient = _with_nulls(lenient or schema)
    return (_wrapped(schema), lenient and _wrapped(lenient)) if is_wrapped else (schema, lenient)


def _wrapped(schema: Schema[Any]) -> Schema[Any]:
    registry = schema.registry | {_INNER: schema.json_schema}
    root = {"properties": {WRAPPER: {"$ref": _INNER}}}
    return Schema(root, formats=schema.formats, registry=registry)


def _with_nulls(schema: Schema[Any]) -> Schema[Any]:
    root, registry = schema.json_schema, schema.registry
    for document in [root, *registry.values()]:
        for node in every_node(document):
            _admit_nulls(node)
    try:
        return Schema(root, formats=schema.formats, registry=registry)
    except SchemaError:
        return Schema(True)  # A reference led into what has moved, so nothing is certain early.


def _admit_nulls(node: Node) -> None:
    if "patternProperties" in node:
        node.pop("additionalProperties", None)
    for keyword in _SEE_NULLS:
        node.pop(keyword, None)
    if "oneOf" in node:
        node["allOf"] = [*node.get("allOf", ()), {"anyOf": node.pop("oneOf")}]
    for name, value in node.get("properties", {}).items():
        if name not in node.get("required", ()):
            node["properties"][name] = {"anyOf": [value, {"type": "null"}]}
