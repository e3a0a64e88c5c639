"""The keywords for numbers, strings, arrays and objects: each is decided and worded here."""

import operator
import re
from fractions import Fraction
from typing import Any, NamedTuple

from .nodes import NUMBER, canonical, kind_of
from .wording import counted, hint, nearest, quoted, shown

OBJECT_KEYWORDS = {
    "properties",
    "required",
    "patternProperties",
    "additionalProperties",
    "propertyNames",
    "minProperties",
    "maxProperties",
    "dependentRequired",
}
BOUNDS = {
    "minimum": (operator.ge, "must be at least"),
    "maximum": (operator.le, "must be at most"),
    "exclusiveMinimum": (operator.gt, "must be greater than"),
    "exclusiveMaximum": (operator.lt, "must be less than"),
}


class Inner(NamedTuple):
    """A child, or with no step a key, that must be valid against a subschema."""

    schema: Any
    value: Any
    step: str | int | None


def checks(node, value, is_valid):
    """Each broken keyword as (keyword, message), and each Inner, in the order of their reports."""
    if isinstance(value, str):
        return _string(node, value)
    if isinstance(value, list):
        return _array(node, value, is_valid)
    return _object(node, value) if isinstance(value, dict) else _number(node, value)


def _number(node, number):
    if kind_of(number) not in NUMBER | {"non-finite"}:
        return
    tests = BOUNDS | {"multipleOf": (_is_multiple, "is not a multiple of")}
    for keyword in sorted(filter(tests.get, node.keywords), key=lambda key: key not in BOUNDS):
        (holds, words), limit = tests[keyword], node.keywords[keyword]
        if kind_of(number) == "non-finite" or not holds(number, limit):
            yield keyword, f"{shown(number)} {words} {shown(limit)}"


def _is_multiple(number, divisor):
    """A float is taken at its shortest spelling, so 0.3 is a multiple of 0.1."""
    return Fraction(repr(number)) % Fraction(repr(divisor)) == 0


def matches(pattern, string):
    """Close enough to ECMA-262 for plain patterns; `$` does not match before a last newline."""
    return re.search(pattern.replace("$", r"\Z"), string, re.ASCII) is not None


def _count(node, noun, count, description, least=0):
    low, high = node.keywords.get("min" + noun, least), node.keywords.get("max" + noun, count)
    if count < low:
        keyword = "contains" if (noun, low) == ("Contains", 1) else "min" + noun
        yield keyword, f"{description}, but the minimum is {low}"
    if count > high:
        yield "max" + noun, f"{description}, but the maximum is {high}"


def _string(node, string):
    has = f"{quoted(string)} has {counted(len(string), 'character', 'characters')}"
    yield from _count(node, "Length", len(string), has)
    if not matches(pattern := node.keywords.get("pattern", ""), string):
        yield "pattern", f"{quoted(string)} does not match '{pattern}'"


def _array(node, items, is_valid):
    has = f"the array has {counted(len(items), 'item', 'items')}"
    yield from _count(node, "Items", len(items), has)
    judged = items
    if (rest := node.child("items")) and rest.is_false:
        judged = items[: len(node.listed("prefixItems"))]
        if len(judged) < len(items):
            yield "items", f"{has}, but the maximum is {len(judged)}"
    for position, schema, item in judged_elements(node, judged):
        yield Inner(schema, item, position)
    if wanted := node.child("contains"):
        count = sum(is_valid(wanted, item) for item in items)
        has = f"the array has {counted(count, 'item', 'items')} matching {shown(wanted.source)}"
        yield from _count(node, "Contains", count, has, least=1)
    forms = list(map(canonical, items)) if node.keywords.get("uniqueItems") else []
    if again := next((at for at, form in enumerate(forms) if form in forms[:at]), None):
        first = forms.index(forms[again])
        yield "uniqueItems", f"items {first} and {again} are equal, but all items must be unique"


def judged_elements(node, items):
    return [(at, node.element(at), item) for at, item in enumerate(items) if node.element(at)]


def _object(node, members):
    additional = node.child("additionalProperties")
    is_closed = additional is not None and additional.is_false
    # In a closed object the misspelled key gets a violation, and the hint, itself.
    unknown = [key for key in members if key not in node.names and not is_closed]
    for name in node.required:
        if name not in members:
            key = nearest(name, unknown)
            found = "" if key is None else f"; found {quoted(key)}, did you mean {quoted(name)}?"
            yield "required", f"{quoted(name)} is a required property{found}"
    for trigger, needed in node.keywords.get("dependentRequired", {}).items():
        for name in needed:
            if trigger in members and name not in members:
                message = f"{quoted(name)} is required when {quoted(trigger)} is present"
                yield "dependentRequired", message
    has = f"the object has {counted(len(members), 'property', 'properties')}"
    yield from _count(node, "Properties", len(members), has)
    for key, member in members.items():
        if key_schema := node.child("propertyNames"):
            yield Inner(key_schema, key, None)
        for schema in schemas_of(node, key):
            if is_closed and schema is additional:
                yield "additionalProperties", unknown_key(key, [node], members)
            else:
                yield Inner(schema, member, key)


def unknown_key(key, nodes, members):
    absent = [name for node in nodes for name in node.names if name not in members]
    return f"{quoted(key)} is not an allowed property{hint(key, absent)}"


def schemas_of(node, key):
    """The schemas that apply to the value of a key."""
    found = [node.child("properties", key)] if key in node.named("properties") else []
    found += [
        one for pattern, one in node.named("patternProperties").items() if matches(pattern, key)
    ]
    if not found and "additionalProperties" in node.keywords:
        return [node.child("additionalProperties")]
    return found


def judges_objects(node):
    return not OBJECT_KEYWORDS.isdisjoint(node.keywords)
