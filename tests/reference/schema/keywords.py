"""Whether a value is valid."""

import operator
import re
from fractions import Fraction

from .nodes import NUMBER, canonical, is_among, kind_of, walk

BOUNDS = {
    "minimum": operator.ge,
    "maximum": operator.le,
    "exclusiveMinimum": operator.gt,
    "exclusiveMaximum": operator.lt,
}


def is_valid(node, value):
    return (
        kind_of(value) in node.types
        and all(is_among(value, values) for _, values in node.choices)
        and _keeps_rules_of_its_kind(node, value)
        and all(is_valid(part, value) for part in applied(node, value))
        and all(union_holds(keyword, branches, value) for keyword, branches in node.unions)
        and not ("not" in node.keywords and is_valid(node.child("not"), value))
        and all(is_valid(rest_schema(node, value), value[at]) for at in unevaluated(node, value))
    )


def _keeps_rules_of_its_kind(node, value):
    if isinstance(value, str):
        pattern = node.keywords.get("pattern", "")
        return is_within(node, "Length", len(value)) and matches(pattern, value)
    if isinstance(value, list):
        return _is_valid_array(node, value)
    if isinstance(value, dict):
        return _is_valid_object(node, value)
    return not broken_by_number(node, value)


def broken_by_number(node, value):
    """The bounds, and then the `multipleOf`, that a value breaks."""
    keywords = [key for key in node.keywords if key in BOUNDS]
    keywords += ["multipleOf"] if "multipleOf" in node.keywords else []
    if kind_of(value) not in NUMBER:
        return keywords if kind_of(value) == "non-finite" else []
    tests = BOUNDS | {"multipleOf": _is_multiple}
    return [key for key in keywords if not tests[key](value, node.keywords[key])]


def _is_multiple(number, divisor):
    """A float is taken at its shortest spelling, so 0.3 is a multiple of 0.1."""
    return Fraction(repr(number)) % Fraction(repr(divisor)) == 0


def matches(pattern, string):
    """Close enough to ECMA-262 for plain patterns; `$` does not match before a last newline."""
    return re.search(pattern.replace("$", r"\Z"), string, re.ASCII) is not None


def limits(node, noun, least=0):
    return node.keywords.get("min" + noun, least), node.keywords.get("max" + noun, float("inf"))


def is_within(node, noun, count, least=0):
    low, high = limits(node, noun, least)
    return low <= count <= high


def _is_valid_array(node, items):
    return (
        is_within(node, "Items", len(items))
        and all(is_valid(schema, item) for _, schema, item in judged_elements(node, items))
        and (
            "contains" not in node.keywords
            or is_within(node, "Contains", contained(node, items), 1)
        )
        and not (node.keywords.get("uniqueItems") and first_repeat(items))
    )


def judged_elements(node, items):
    return [(at, node.element(at), item) for at, item in enumerate(items) if node.element(at)]


def contained(node, items):
    return sum(is_valid(node.child("contains"), item) for item in items)


def first_repeat(items):
    forms = list(map(canonical, items))
    return next(
        ((forms.index(form), at) for at, form in enumerate(forms) if form in forms[:at]), None
    )


def _is_valid_object(node, members):
    key_schema = node.child("propertyNames")
    return (
        all(name in members for name in node.required)
        and not missing_dependents(node, members)
        and is_within(node, "Properties", len(members))
        and all(is_valid(key_schema, key) for key in members if key_schema)
        and all(is_valid(one, members[key]) for key in members for one in schemas_of(node, key))
    )


def missing_dependents(node, members):
    rules = node.keywords.get("dependentRequired", {})
    present = [trigger for trigger in rules if trigger in members]
    return [(name, key) for key in present for name in rules[key] if name not in members]


def schemas_of(node, key):
    """The schemas that apply to the value of a key."""
    found = [node.child("properties", key)] if key in node.named("properties") else []
    found += [
        one for pattern, one in node.named("patternProperties").items() if matches(pattern, key)
    ]
    if not found and "additionalProperties" in node.keywords:
        return [node.child("additionalProperties")]
    return found


def applied(node, value):
    """The schemas that must hold for the same value."""
    schemas = list(node.parts)
    if "if" in node.keywords:
        schemas.append(node.child("then" if is_valid(node.child("if"), value) else "else"))
    if isinstance(value, dict):
        schemas += [one for key, one in node.named("dependentSchemas").items() if key in value]
    return [schema for schema in schemas if schema]


def union_holds(keyword, branches, value):
    count = sum(is_valid(branch, value) for branch in branches)
    return count == 1 if keyword == "oneOf" else count > 0


def rest_schema(node, value):
    keywords = {dict: "unevaluatedProperties", list: "unevaluatedItems"}
    return node.child(keywords.get(type(value)))


def unevaluated(node, value):
    """The keys or indexes that are left to the node's `unevaluated` keyword."""
    if not rest_schema(node, value):
        return []
    counted = walk([node], lambda one: _counted_as_evaluating(one, value))
    if any(rest_schema(other, value) for other in counted[1:]):
        return []
    steps = value if isinstance(value, dict) else range(len(value))
    return [step for step in steps if not any(_evaluates(one, value, step) for one in counted)]


def _counted_as_evaluating(node, value):
    """A failed schema counts where the value is invalid anyway, so its keys get no second blame."""
    schemas = applied(node, value)
    for _, branches in node.unions:
        schemas += [branch for branch in branches if is_valid(branch, value)] or branches
    if "if" in node.keywords and is_valid(node.child("if"), value):
        schemas.append(node.child("if"))
    return schemas


def _evaluates(node, value, step):
    if isinstance(value, dict):
        return bool(schemas_of(node, step))
    contains = node.child("contains")
    return bool(node.element(step) or (contains and is_valid(contains, value[step])))
