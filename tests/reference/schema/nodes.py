"""A subschema with its place, and JSON values as JSON Schema sees them."""

import math
from functools import cached_property

# `1.0` is a whole number, and NaN and the infinities are of no type.
INTEGER = frozenset({"whole"})
NUMBER = INTEGER | {"fraction"}
CONTAINER = frozenset({"array", "object"})
TYPES = {
    "object": {"object"},
    "array": {"array"},
    "string": {"string"},
    "number": NUMBER,
    "integer": INTEGER,
    "boolean": {"boolean"},
    "null": {"null"},
}
ALL_KINDS = frozenset({"non-finite"}).union(*TYPES.values())

ANNOTATIONS = {"$schema", "$defs", "title", "description", "default", "examples"}


def kind_of(value):
    if isinstance(value, float):
        if not math.isfinite(value):
            return "non-finite"
        return "whole" if value.is_integer() else "fraction"
    names = {type(None): "null", bool: "boolean", int: "whole", str: "string", list: "array"}
    return names.get(type(value), "object")


def canonical(value):
    """The same for equal values: `1` is `1.0` but not `true`, and keys have no order."""
    if isinstance(value, dict):
        return "object", frozenset((key, canonical(item)) for key, item in value.items())
    if isinstance(value, list):
        return "array", tuple(map(canonical, value))
    return kind_of(value), value


def is_among(value, values):
    return canonical(value) in map(canonical, values)


class Node:
    """One subschema. There is one Node for each place, so nodes compare by identity."""

    def __init__(self, document, place, known):
        self.document, self.place, self._known = document, place, known
        self.source = document
        for step in place:
            self.source = self.source[step]
        self.is_false = self.source is False
        self.keywords = self.source if isinstance(self.source, dict) else {}

    @classmethod
    def root(cls, document):
        return cls(document, (), {}).child()

    def _at(self, place):
        """The node at a place; a bare reference stands for its target."""
        if place not in self._known:
            node = Node(self.document, place, self._known)
            is_bare = node.keywords.keys() - ANNOTATIONS == {"$ref"}
            self._known[place] = node._target() if is_bare else node
        return self._known[place]

    def _target(self):
        return self._at(tuple(self.keywords["$ref"].split("/")[1:]))

    def child(self, *steps):
        """The subschema under `steps`, or None if the keyword is absent."""
        return self._at(self.place + steps) if not steps or steps[0] in self.keywords else None

    def listed(self, keyword):
        return [self.child(keyword, at) for at in range(len(self.keywords.get(keyword, ())))]

    def named(self, keyword):
        return {name: self.child(keyword, name) for name in self.keywords.get(keyword, ())}

    @cached_property
    def types(self):
        if "type" not in self.keywords:
            return frozenset() if self.is_false else ALL_KINDS
        names = self.keywords["type"]
        return frozenset().union(*map(TYPES.get, [names] if isinstance(names, str) else names))

    @cached_property
    def choices(self):
        """Each `enum` and `const`, with its values."""
        return [
            (keyword, given if keyword == "enum" else [given])
            for keyword, given in self.keywords.items()
            if keyword in ("enum", "const")
        ]

    @cached_property
    def parts(self):
        """The schemas that always apply to the same value."""
        parts = []
        for keyword in self.keywords:
            if keyword == "$ref":
                parts.append(self._target())
            elif keyword == "allOf":
                parts += self.listed("allOf")
        return parts

    @cached_property
    def unions(self):
        return [(key, self.listed(key)) for key in self.keywords if key in ("anyOf", "oneOf")]

    @cached_property
    def admits(self):
        """The kinds of which some value may be valid."""
        kinds = self.types
        for _, values in self.choices:
            kinds &= set(map(kind_of, values))
        for part in self.parts:
            kinds &= part.admits
        for _, branches in self.unions:
            kinds &= frozenset().union(*(branch.admits for branch in branches))
        return kinds

    @cached_property
    def names(self):
        """The keys that `properties` and `required` name."""
        return list(dict.fromkeys([*self.named("properties"), *self.keywords.get("required", ())]))

    @cached_property
    def required(self):
        return [name for name in self.names if name in self.keywords.get("required", ())]

    def element(self, position):
        """The schema of an array's element, or None."""
        prefix = self.listed("prefixItems")
        return prefix[position] if position < len(prefix) else self.child("items")


def walk(nodes, onward):
    """The nodes and all that `onward` leads to, depth first and each once."""
    seen = []

    def visit(node):
        if node not in seen:
            seen.append(node)
            for other in onward(node):
                visit(other)

    for node in nodes:
        visit(node)
    return seen


def conjuncts(nodes):
    return walk(nodes, lambda node: node.parts)


def family(nodes):
    """The nodes, and all that they may apply to the same value."""

    def applied(node):
        arms = [node.child("then"), node.child("else")] if "if" in node.keywords else []
        branches = [branch for _, union in node.unions for branch in union]
        return [
            *node.parts,
            *branches,
            *filter(None, arms),
            *node.named("dependentSchemas").values(),
        ]

    return walk(nodes, applied)
