"""A schema as a flat list of what it says about one value, through every `$ref` and `allOf`."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from itertools import combinations
from typing import Any, NamedTuple

from jsonladder._lowering.document import Document, Node, modern_bounds

ANNOTATIONS = ("title", "description", "default", "examples")
UNIONS = ("anyOf", "oneOf")
_KEYWORDS_BY_TYPE = {
    "object": "properties required additionalProperties patternProperties propertyNames "
    "minProperties maxProperties dependentRequired dependentSchemas dependencies "
    "unevaluatedProperties",
    "array": "items prefixItems additionalItems minItems maxItems uniqueItems contains "
    "minContains maxContains unevaluatedItems",
    "string": "minLength maxLength pattern format",
    "number": "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf",
}
_TYPE_OF_KEYWORD = {k: kind for kind, names in _KEYWORDS_BY_TYPE.items() for k in names.split()}
_FOR_ANY_TYPE = (
    "type",
    "enum",
    "const",
    "not",
    "if",
    "then",
    "else",
    "$dynamicRef",
    "$recursiveRef",
)
_KNOWN = frozenset((*ANNOTATIONS, *UNIONS, *_FOR_ANY_TYPE, *_TYPE_OF_KEYWORD))
_TYPE_NAMES: dict[type, str] = {
    dict: "object", list: "array", str: "string", bool: "boolean", int: "integer", float: "number"
}  # fmt: skip


class Impossible(Exception):
    """No value meets this part of the schema. The message gives the place and the reason."""


class Fact(NamedTuple):
    node: Node
    keyword: str
    value: Any

    @property
    def key(self) -> tuple[int, str]:
        return id(self.node), self.keyword

    def applies_to(self, kind: str) -> bool:
        own = _TYPE_OF_KEYWORD.get(self.keyword, kind)
        return own == kind or (own, kind) == ("number", "integer")


def gather(
    document: Document, schemas: Iterable[Any], place: str
) -> tuple[list[Fact], Node | None]:
    """What all of `schemas` say, and the first schema that was reached through a `$ref`."""
    facts: list[Fact] = []
    referred, seen, pending = None, set(), list(schemas)[::-1]
    while pending:
        node = pending.pop()
        if node is False:
            raise Impossible(f"{place}: the schema `false` allows no value")
        if not isinstance(node, dict) or id(node) in seen:
            continue
        seen.add(id(node))
        is_hidden = "$ref" in node and document.ref_hides_siblings
        known = ANNOTATIONS if is_hidden else _KNOWN
        facts += [Fact(node, k, value) for k, value in modern_bounds(node).items() if k in known]
        pending += [] if is_hidden else node.get("allOf", [])[::-1]
        if "$ref" in node:
            pending.append(target := document.target(node))
            if referred is None and isinstance(target, dict):
                referred = target
    return facts, referred


def values_of(facts: list[Fact], keyword: str) -> list[Any]:
    return [fact.value for fact in facts if fact.keyword == keyword]


def nodes_with(facts: list[Fact], *keywords: str) -> list[Node]:
    return list({id(f.node): f.node for f in facts if f.keyword in keywords}.values())


def type_of(value: Any) -> str:
    is_whole = isinstance(value, float) and value.is_integer()
    return "integer" if is_whole else _TYPE_NAMES.get(type(value), "null")


def is_among(kind: str, kinds: Iterable[str]) -> bool:
    return any(kind == other or (kind, other) == ("integer", "number") for other in kinds)


def is_listed(value: Any, choices: Iterable[Any]) -> bool:
    """As `in`, except that true is not 1."""
    return any(value == choice and type_of(value) == type_of(choice) for choice in choices)


def declared_types(facts: list[Fact]) -> list[str] | None:
    """The types that every `type` allows, or None if there is no `type`."""
    lists = [[kind] if isinstance(kind, str) else kind for kind in values_of(facts, "type")]
    named = dict.fromkeys(kind for kinds in lists for kind in kinds)
    return [k for k in named if all(is_among(k, kinds) for kinds in lists)] if lists else None


def implied_types(facts: list[Fact]) -> list[str]:
    """The types that a schema without `type` has keywords for, and so was written for."""
    return list(dict.fromkeys(filter(None, (_TYPE_OF_KEYWORD.get(f.keyword) for f in facts))))


def listed_values(facts: list[Fact]) -> list[Any] | None:
    """The values that `enum`, `const` and `type` leave, or None if values are not listed."""
    lists = [[value] for value in values_of(facts, "const")] + values_of(facts, "enum")
    if not lists:
        return None
    kinds = declared_types(facts)
    typed = (v for v in lists[0] if kinds is None or is_among(type_of(v), kinds))
    others = [set(map(_identity, other)) for other in lists[1:]]
    return [value for value in typed if all(_identity(value) in other for other in others)]


def _identity(value: Any) -> Hashable:
    """Equal for equal JSON values: 1.0 is 1, and true is not."""
    if isinstance(value, dict):
        return "object", frozenset((key, _identity(item)) for key, item in value.items())
    return type_of(value), tuple(map(_identity, value)) if isinstance(value, list) else value


def are_disjoint(document: Document, branches: list[list[Fact]]) -> bool:
    """Whether it is plain that no value meets two of the branches."""
    listed = [listed_values(branch) for branch in branches]
    if None not in listed:
        sets = [set(map(_identity, values or ())) for values in listed]
        if sum(map(len, sets)) == len(set().union(*sets)):
            return True
    return all(_differ(document, a, b, look_inside=True) for a, b in combinations(branches, 2))


def _differ(document: Document, a: list[Fact], b: list[Fact], *, look_inside: bool) -> bool:
    kinds, values = declared_types(a + b), listed_values(a + b)
    if kinds == [] or values == []:
        return True
    if not look_inside or kinds != ["object"]:
        return False
    for name in {name for names in values_of(a + b, "required") for name in names}:
        tags = [listed[name] for listed in values_of(a + b, "properties") if name in listed]
        if False in tags or _differ(document, gather(document, tags, "")[0], [], look_inside=False):
            return True
    return False
