"""The rewrite itself.

The result uses only `type`, `enum`, `anyOf`, `$ref`, the keywords of objects and arrays, and
the constraints that the dialect keeps. `allOf` is merged, and a union takes its siblings into
each branch. Whatever is left out goes into a description, and into `unenforced`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jsonladder._errors import SchemaError
from jsonladder._lowering.dialects import SCALARS, Dialect
from jsonladder._lowering.document import HOLD_SCHEMAS, Document, Node, below, positional_items
from jsonladder._lowering.facts import (
    ANNOTATIONS,
    UNIONS,
    Fact,
    Impossible,
    are_disjoint,
    declared_types,
    gather,
    implied_types,
    is_among,
    listed_values,
    nodes_with,
    type_of,
    values_of,
)
from jsonladder._lowering.members import Members

# The one property of the object that stands in for a root of another type.
WRAPPER = "wrapped_value"
# Unions beside unions multiply; no provider takes a schema anywhere near this size.
_MOST_NODES = 50_000
_OBJECT_SHAPE = ("properties", "required", "additionalProperties")
_ARRAY_SHAPE = ("items", "prefixItems", "additionalItems")
_RANGES = (
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
    ("minProperties", "maxProperties"),
)


class Unenforced(NamedTuple):
    """A keyword that was left out, and the place in the schema where it stands."""

    keyword: str
    place: str

    def __str__(self) -> str:
        return f"{self.keyword} at {self.place}"


Unenforced.__module__ = "jsonladder.constrain"


@dataclass(slots=True)
class Lowered:
    """The rewritten schema. `places` and `nullable` are keyed by the `id` of its nodes."""

    root: Node = field(default_factory=dict)
    definitions: dict[str, Node] = field(default_factory=dict)
    unenforced: dict[Unenforced, None] = field(default_factory=dict)
    # Each entry holds its node too, so that no `id` is used twice.
    places: dict[int, tuple[str, Node]] = field(default_factory=dict)
    # The optional properties of each object, where null now means that they are absent.
    nullable: dict[int, set[str]] = field(default_factory=dict)
    is_wrapped: bool = False

    def resolve(self, node: Node) -> Node:
        return self.definitions[node["$ref"].removeprefix("#/$defs/")] if "$ref" in node else node

    def place(self, node: Node) -> str:
        return self.places.get(id(node), ("#",))[0]

    def alternatives(self, node: Node) -> Iterator[Node]:
        """The branches of `node` that are neither unions nor references."""
        pending, seen = [node], set()
        while pending:
            node = self.resolve(pending.pop())
            if id(node) not in seen:
                seen.add(id(node))
                pending += node.get("anyOf", [])[::-1]
                yield from () if "anyOf" in node else (node,)


def types_in(node: Node) -> list[str] | None:
    return [node["type"]] if isinstance(node.get("type"), str) else node.get("type")


class Lowerer:
    def __init__(self, document: Document, dialect: Dialect) -> None:
        self._document = document
        self._dialect = dialect
        self._out = Lowered()
        self._names: dict[frozenset[tuple[int, str]], str] = {}
        self._objects: list[Node] = []
        self._nodes = 0

    def run(self, *, object_root: bool) -> Lowered:
        out = self._out
        try:
            root = self._build(gather(self._document, [self._document.root], "#")[0], "#")
        except Impossible as reason:
            raise SchemaError(f"no value can meet the schema: {reason}") from None
        if object_root and root.get("type") != "object":
            root = {"type": "object", "properties": {WRAPPER: root}, "required": [WRAPPER]}
            root["additionalProperties"], out.is_wrapped = False, True
        if self._dialect.all_required:
            for node in self._objects:
                self._require_all(node)
        out.root = root
        if out.definitions:
            root["$defs"] = out.definitions
        return out

    def _refuse(self, place: str, what: str, advice: str) -> SchemaError:
        return SchemaError(f"{place}: {self._dialect.title} cannot express {what}; {advice}")

    def _lower(self, schemas: list[Any], place: str, inherited: list[Fact] | None = None) -> Node:
        """The node for a value that meets all of `schemas`. A `$ref` stays a reference."""
        facts, referred = gather(self._document, schemas, place)
        facts = list({fact.key: fact for fact in [*(inherited or ()), *facts]}.values())
        if referred is None:
            return self._build(facts, place)
        key = frozenset(fact.key for fact in facts)
        if key not in self._names:
            self._define(key, facts, self._document.place(referred))
        reference = {"$ref": f"#/$defs/{self._names[key]}"}
        self._out.places[id(reference)] = place, reference
        return reference

    def _define(self, key: frozenset[tuple[int, str]], facts: list[Fact], place: str) -> None:
        definitions = self._out.definitions
        name = "Root" if place == "#" else re.sub("[^A-Za-z0-9_]", "_", place.rpartition("/")[2])
        while not name or name in definitions:
            name += f"_{len(definitions)}"
        defined, objects = len(definitions), len(self._objects)
        self._names[key], definitions[name] = name, {}
        try:
            definitions[name] = self._build(facts, place)
        except Impossible:
            # Whatever was defined on the way may refer to this one.
            while len(definitions) > defined:
                definitions.popitem()
                self._names.popitem()
            del self._objects[objects:]
            raise

    def _build(self, facts: list[Fact], place: str) -> Node:
        self._nodes += 1
        if self._nodes > _MOST_NODES:
            raise self._refuse(place, "this many combinations", "use fewer unions side by side")
        if any(schema in (True, {}) for schema in values_of(facts, "not")):
            raise Impossible(f"{place}: its `not` rules out every value")
        notes = [fact for fact in facts if fact.keyword in ANNOTATIONS]
        facts = [fact for fact in facts if fact.keyword not in ANNOTATIONS]
        if union := next(
            (f for f in facts if f.keyword in UNIONS and self._shapes(f, facts)), None
        ):
            node = self._union(union, [fact for fact in facts if fact is not union])
        else:
            node, left_out = self._typed(facts, place)
            notes += left_out
        if notes and "$ref" in node:  # A reference may have no siblings.
            node = {"anyOf": [node]}
        self._annotate(node, notes)
        self._out.places[id(node)] = place, node
        return node

    def _annotate(self, node: Node, notes: list[Fact]) -> None:
        if titles := values_of(notes, "title"):
            node["title"] = titles[0]
        prose = [*values_of(notes, "description")[:1], node.get("description")]
        others = [fact for fact in notes if fact.keyword not in ("title", "description")]
        if others:
            listed = (f"{fact.keyword}: {self._spelled(fact)}" for fact in others)
            prose.append(f"({', '.join(listed)})")
        if description := " ".join(filter(None, prose)):
            node["description"] = description
        for fact in others:
            if fact.keyword not in ANNOTATIONS:
                self._leave_out(fact)

    def _spelled(self, fact: Fact) -> str:
        """A keyword's value for a description, where a `$ref` would lead nowhere."""
        value = fact.value
        is_schema = fact.keyword in HOLD_SCHEMAS and isinstance(value, dict)
        if is_schema and value.keys() == {"$ref"}:
            value = self._document.target(value)
        return json.dumps(value, ensure_ascii=False)

    def _leave_out(self, fact: Fact) -> None:
        self._out.unenforced[Unenforced(fact.keyword, self._document.place(fact.node))] = None

    def _branches(self, union: Fact) -> list[tuple[Any, str]]:
        place = below(self._document.place(union.node), union.keyword)
        return [(b, below(place, i)) for i, b in enumerate(union.value) if b is not False]

    def _shapes(self, union: Fact, facts: list[Fact]) -> bool:
        """Whether the branches are needed for the shape, and are not mere conditions on it."""
        names = {name for listed in values_of(facts, "properties") for name in listed}
        if not names or not self._dialect.object_root:
            return True
        for branch, place in self._branches(union):
            try:
                own = gather(self._document, [branch], place)[0]
            except Impossible:
                continue
            adds = any(listed.keys() - names for listed in values_of(own, "properties"))
            if adds or nodes_with(own, *UNIONS):
                return True
        return False

    def _union(self, union: Fact, siblings: list[Fact]) -> Node:
        nodes, said, reasons = [], [], []
        for branch, place in self._branches(union):
            try:
                nodes.append(self._lower([branch], place, siblings))
                said.append(siblings + gather(self._document, [branch], place)[0])
            except Impossible as reason:
                reasons.append(reason)
        if not nodes:
            place = self._document.place(union.node)
            raise reasons[0] if reasons else Impossible(f"{place}: every branch is `false`")
        if union.keyword == "oneOf" and not are_disjoint(self._document, said):
            self._leave_out(union)
        return nodes[0] if len(nodes) == 1 else {"anyOf": nodes}

    def _typed(self, facts: list[Fact], place: str) -> tuple[Node, list[Fact]]:
        """The node for facts without a union, and the facts that it leaves out."""
        kinds, values = declared_types(facts), listed_values(facts)
        if kinds == [] or values == []:
            raise Impossible(f"{place}: its `type`, `enum` and `const` leave no value")
        if values is not None:
            kinds = list(dict.fromkeys(map(type_of, values)))
        kinds = kinds or implied_types(facts)
        kinds = [kind for kind in kinds if kind != "integer" or "number" not in kinds]
        if not kinds:
            if self._dialect.objects == "closed":
                raise self._refuse(place, "a value of any type", "give it a `type`")
            return {}, facts
        nodes, reasons = [], []
        left_out: dict[tuple[int, str], Fact] = {}
        for kind in kinds:
            own = [fact for fact in facts if fact.applies_to(kind) and fact.keyword != "type"]
            try:
                node, unsent = self._of_type(kind, own, values, place)
            except Impossible as reason:
                reasons.append(reason)
                continue
            nodes.append(node)
            left_out |= {fact.key: fact for fact in unsent}
            self._out.places[id(node)] = place, node
        if not nodes:
            raise reasons[0]
        return _either(nodes), list(left_out.values())

    def _of_type(
        self, kind: str, facts: list[Fact], values: list[Any] | None, place: str
    ) -> tuple[Node, list[Fact]]:
        for low, high in _RANGES:
            lows, highs = values_of(facts, low), values_of(facts, high)
            if lows and highs and max(lows) > min(highs):
                raise Impossible(f"{place}: {low} is above {high}")
        node: Node = {"type": kind}
        said: tuple[str, ...] = ()
        choices = [value for value in values or () if is_among(type_of(value), [kind])]
        if choices and (kind == "null" or self._can_list(kind, choices)):
            said = ("enum", "const")
            if kind != "null":
                node["enum"] = choices
        elif kind == "object":
            said = self._object(node, facts, place)
        elif kind == "array":
            said = self._array(node, facts, place)
        unsent = []
        for fact in facts:
            if fact.keyword in said or (fact.keyword, fact.value) == ("uniqueItems", False):
                continue
            value = self._dialect.sent(fact.keyword, fact.value, kind)
            if value is None or not _tighten(node, fact.keyword, value):
                unsent.append(fact)
        if not self._dialect.lengths_beside_patterns and node.keys() & {"pattern", "format"}:
            lengths = [key for key in ("minLength", "maxLength") if node.pop(key, None) is not None]
            left_out = {fact.key for fact in unsent}
            unsent += [f for f in facts if f.keyword in lengths and f.key not in left_out]
        return node, unsent

    def _can_list(self, kind: str, choices: list[Any]) -> bool:
        """Whether the dialect takes all of `choices` in an `enum`. Fewer would rule values out."""
        forbidden = set(self._dialect.enum_forbids)
        return kind in self._dialect.enum_types and (
            kind != "string" or all(map(forbidden.isdisjoint, choices))
        )

    def _object(self, node: Node, facts: list[Fact], place: str) -> tuple[str, ...]:
        """Fill in an object's shape, and return the keywords that this took care of."""
        owners = nodes_with(facts, "properties", "additionalProperties", "patternProperties")
        required = list(dict.fromkeys(n for names in values_of(facts, "required") for n in names))
        conditional = self._conditional_properties(facts)
        names = [n for listed in values_of(facts, "properties") for n in listed]
        properties: dict[str, Any] = {}
        members, needed = Members(self._document, owners), set(required)
        for name in dict.fromkeys([*names, *required, *conditional]):
            where = members.lister(name)
            at = below(self._document.place(where) if where else place, "properties", name)
            schemas = members.schemas_for(name)
            try:
                if where is None and len(choices := conditional.get(name, [])) > 1:
                    properties[name] = {"anyOf": [self._lower([*schemas, c], at) for c in choices]}
                else:
                    properties[name] = self._lower(
                        schemas + ([] if where else conditional.get(name, [])), at
                    )
            except Impossible:
                if name in needed:
                    raise
                properties[name] = False
        rest, said = self._other_properties(node, facts, len(properties), place)
        if rest is False:
            properties = {name: value for name, value in properties.items() if value is not False}
        node |= {"properties": properties} if properties or rest is False else {}
        node |= {"required": required} if required else {}
        node |= {} if rest is None else {"additionalProperties": rest}
        self._objects.append(node)
        return said

    def _conditional_properties(self, facts: list[Fact]) -> dict[str, list[Any]]:
        """Properties that a condition brings in, and that a closed object must leave room for."""
        conditions = values_of(facts, "then") + values_of(facts, "else")
        for keyword in ("dependentSchemas", "dependencies"):
            conditions += [c for named in values_of(facts, keyword) for c in named.values()]
        found: dict[str, list[Any]] = {}
        for condition in conditions if self._dialect.objects != "open" else ():
            if isinstance(condition, dict):
                for listed in values_of(gather(self._document, [condition], "")[0], "properties"):
                    for name in listed:
                        found.setdefault(name, []).extend(filter(None, [listed[name]]))
        return {name: schemas for name, schemas in found.items() if schemas}

    def _other_properties(
        self, node: Node, facts: list[Fact], listed: int, place: str
    ) -> tuple[Any, tuple[str, ...]]:
        """The value for `additionalProperties`, if any, and the keywords that are taken care of."""
        dialect = self._dialect
        rest = values_of(facts, "additionalProperties") or values_of(facts, "unevaluatedProperties")
        patterned = [named for named in values_of(facts, "patternProperties") if named]
        if not patterned and any(schema is False for schema in rest):
            return False, _OBJECT_SHAPE
        is_dict = (
            bool(patterned)
            or any(schema not in (True, {}) for schema in rest)
            or (not listed and bool(rest or not values_of(facts, "properties")))
            or max(values_of(facts, "minProperties"), default=0) > listed
        )
        if dialect.objects == "closed" and is_dict:
            advice = "list its properties, or make it an array of key and value objects"
            raise self._refuse(place, "an open dict", advice)
        if dialect.objects == "closed" or (
            dialect.objects == "listed" and not is_dict and not rest
        ):
            return False, _OBJECT_SHAPE
        said: tuple[str, ...] = _OBJECT_SHAPE
        if patterned:
            if (
                not dialect.pattern_properties
                or len(patterned) > 1
                or not all(dialect.sent("pattern", p, "string") for p in patterned[0])
            ):
                return True, ("properties", "required")
            at, said = below(place, "patternProperties"), (*said, "patternProperties")
            node["patternProperties"] = {
                p: self._or_false([s], below(at, p)) for p, s in patterned[0].items()
            }
        if not rest:
            return (True if dialect.objects == "listed" else None), said
        others = self._or_false(rest, below(place, "additionalProperties"))
        return (True if others == {} else others), said

    def _or_false(self, schemas: list[Any], place: str) -> Any:
        try:
            return self._lower(schemas, place)
        except Impossible:
            return False

    def _array(self, node: Node, facts: list[Fact], place: str) -> tuple[str, ...]:
        """Fill in an array's shape, and return the keywords that this took care of."""
        shapes = [positional_items(owner) for owner in nodes_with(facts, *_ARRAY_SHAPE)]
        width = max((len(first) for first, _ in shapes), default=0)
        longest = min(values_of(facts, "maxItems"), default=width + 1)
        items: list[Node] = []
        for index in range(min(width + 1, int(longest))):
            schemas = [first[index] if index < len(first) else rest for first, rest in shapes]
            at = below(place, "items") if index == width else below(place, "prefixItems", index)
            if (
                index == width > 0
                and self._dialect.objects == "closed"
                and all(s is True for s in schemas)
            ):
                break
            try:
                items.append(self._lower(schemas, at))
            except Impossible:
                if index < max(values_of(facts, "minItems"), default=0):
                    raise
                break
        if len(items) <= width and "maxItems" in self._dialect.keywords:
            node["maxItems"] = len(items)
        if width and self._dialect.tuples and items:
            node["prefixItems"], items = items[:width], items[width:]
            node |= {"items": items[0]} if items else {}
            return _ARRAY_SHAPE
        distinct = [item for index, item in enumerate(items) if item not in items[:index]]
        node["items"] = {"anyOf": distinct} if distinct[1:] else (distinct or [{"type": "null"}])[0]
        return _ARRAY_SHAPE if items and not width else ()

    def _require_all(self, node: Node) -> None:
        out, properties = self._out, node["properties"]
        for name in properties.keys() - node.get("required", []):
            value = properties[name]
            if any("null" in (types_in(branch) or ()) for branch in out.alternatives(value)):
                continue
            out.nullable.setdefault(id(node), set()).add(name)
            if "anyOf" in value:
                value["anyOf"].append({"type": "null"})
            elif _is_bare_scalar(value):
                value["type"] = [*(types_in(value) or ()), "null"]
            else:
                properties[name] = {"anyOf": [value, {"type": "null"}]}
        node["required"] = list(properties)


def _tighten(node: Node, keyword: str, value: Any) -> bool:
    """Add a constraint to `node`, unless it clashes with one that is there already."""
    if keyword in node and keyword.startswith(("min", "max", "exclusive")):
        node[keyword] = (max if "min" in keyword.lower() else min)(node[keyword], value)
        return True
    return bool(node.setdefault(keyword, value) == value)


def _is_bare_scalar(node: Node) -> bool:
    return "enum" not in node and SCALARS.issuperset(types_in(node) or ["any"])


def _either(nodes: list[Node]) -> Node:
    if len(nodes) == 1:
        return nodes[0]
    if not all(map(_is_bare_scalar, nodes)):
        return {"anyOf": nodes}
    merged = {keyword: value for node in nodes for keyword, value in node.items()}
    return merged | {"type": [node["type"] for node in nodes]}
