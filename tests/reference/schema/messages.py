"""Why a value is not valid."""

from typing import NamedTuple

from . import keywords
from .branches import OtherKind, Unlisted, meant
from .keywords import is_valid
from .nodes import canonical, conjuncts, is_among, kind_of
from .wording import counted, hint, nearest, quoted, shown, shown_list, shown_types

RELATIONS = {
    "minimum": "must be at least",
    "maximum": "must be at most",
    "exclusiveMinimum": "must be greater than",
    "exclusiveMaximum": "must be less than",
    "multipleOf": "is not a multiple of",
}


class Violation(NamedTuple):
    path: tuple
    keyword: str
    schema_path: tuple
    message: str


def violations(node, value):
    """Every violation. What two subschemas say in the same words is said once."""
    first = {}
    for violation in _explain(node, value, ()):
        first.setdefault((violation.path, violation.message), violation)
    return list(first.values())


def _explain(node, value, path):
    if node.is_false:
        yield Violation(path, "false", node.place, _forbidden(value, path))
    elif not is_valid(node, value):
        for fault in _faults(node, value, path):
            if isinstance(fault, Violation):
                yield fault
            else:
                keyword, message = fault
                yield Violation(path, keyword, (*node.place, keyword), message)


def _faults(node, value, path):
    """The node's own faults as (keyword, message), among the violations of its subschemas."""
    has_type = kind_of(value) in node.types
    if not has_type:
        yield "type", _wrong_type(value, node.types)
    for keyword, values in node.choices:
        if not is_among(value, values):
            yield keyword, _unlisted(value, [(keyword, values)])
    if not has_type:
        return
    by_kind = {str: _string, list: _array, dict: _object}
    yield from by_kind.get(type(value), _number)(node, value, path)
    for part in keywords.applied(node, value):
        yield from _explain(part, value, path)
    for keyword, branches in node.unions:
        if not keywords.union_holds(keyword, branches, value):
            yield from _union(node, keyword, branches, value, path)
    if (forbidden := node.child("not")) and is_valid(forbidden, value):
        yield "not", f"{shown(value)} must not match {shown(forbidden.source)}"
    yield from _unevaluated(node, value, path)


def _forbidden(value, path):
    is_property = path and isinstance(path[-1], str)
    return f"{'this property' if is_property else shown(value)} is not allowed"


def _wrong_type(value, kinds):
    return f"{shown(value)} is not of type {shown_types(kinds)}"


def _unlisted(value, choices):
    distinct = {}
    for _, values in choices:
        for one in values:
            distinct.setdefault(canonical(one), one)
    values = list(distinct.values())
    if len(values) == 1 and choices[0][0] == "const":
        return f"{shown(value)} is not the required value {shown(values[0])}"
    names = [one for one in values if isinstance(one, str)]
    near = hint(value, names) if isinstance(value, str) else ""
    return f"{shown(value)} is not one of {shown_list(values)}{near}"


def _number(node, value, _):
    for keyword in keywords.broken_by_number(node, value):
        yield keyword, f"{shown(value)} {RELATIONS[keyword]} {shown(node.keywords[keyword])}"


def _count(node, noun, count, description, least=0):
    low, high = keywords.limits(node, noun, least)
    if count < low:
        keyword = "contains" if (noun, low) == ("Contains", 1) else "min" + noun
        yield keyword, f"{description}, but the minimum is {low}"
    if count > high:
        yield "max" + noun, f"{description}, but the maximum is {high}"


def _string(node, string, _):
    has = f"{quoted(string)} has {counted(len(string), 'character', 'characters')}"
    yield from _count(node, "Length", len(string), has)
    if not keywords.matches(pattern := node.keywords.get("pattern", ""), string):
        yield "pattern", f"{quoted(string)} does not match '{pattern}'"


def _array(node, items, path):
    has = f"the array has {counted(len(items), 'item', 'items')}"
    yield from _count(node, "Items", len(items), has)
    judged = items
    if (rest := node.child("items")) and rest.is_false:
        judged = items[: len(node.listed("prefixItems"))]
        if len(judged) < len(items):
            yield "items", f"{has}, but the maximum is {len(judged)}"
    for position, schema, item in keywords.judged_elements(node, judged):
        yield from _explain(schema, item, (*path, position))
    if wanted := node.child("contains"):
        count = keywords.contained(node, items)
        has = f"the array has {counted(count, 'item', 'items')} matching {shown(wanted.source)}"
        yield from _count(node, "Contains", count, has, least=1)
    if node.keywords.get("uniqueItems") and (repeat := keywords.first_repeat(items)):
        yield (
            "uniqueItems",
            "items {} and {} are equal, but all items must be unique".format(*repeat),
        )


def _object(node, members, path):
    additional = node.child("additionalProperties")
    is_closed = additional is not None and additional.is_false
    # In a closed object the misspelled key gets a violation, and the hint, itself.
    unknown = [key for key in members if key not in node.names and not is_closed]
    for name in node.required:
        if name not in members:
            key = nearest(name, unknown)
            found = "" if key is None else f"; found {quoted(key)}, did you mean {quoted(name)}?"
            yield "required", f"{quoted(name)} is a required property{found}"
    for name, trigger in keywords.missing_dependents(node, members):
        yield "dependentRequired", f"{quoted(name)} is required when {quoted(trigger)} is present"
    has = f"the object has {counted(len(members), 'property', 'properties')}"
    yield from _count(node, "Properties", len(members), has)
    for key, member in members.items():
        if key_schema := node.child("propertyNames"):
            for violation in _explain(key_schema, key, ()):
                yield violation._replace(path=path, message=f"the key {violation.message}")
        for schema in keywords.schemas_of(node, key):
            if is_closed and schema is additional:
                yield "additionalProperties", _unknown_key(key, [node], members)
            else:
                yield from _explain(schema, member, (*path, key))


def _unknown_key(key, nodes, members):
    absent = [name for node in nodes for name in node.names if name not in members]
    return f"{quoted(key)} is not an allowed property{hint(key, absent)}"


def _union(node, keyword, branches, value, path):
    if valid := [at for at, branch in enumerate(branches) if is_valid(branch, value)]:
        yield keyword, f"{shown(value)} matches alternatives {valid}, but must match exactly one"
        return
    match meant(branches, value):
        case OtherKind(kinds) if not kinds:
            yield keyword, _forbidden(value, path)
        case OtherKind(kinds):
            yield keyword, _wrong_type(value, kinds)
        case Unlisted(steps, choices):
            message = _unlisted(value[steps[0]] if steps else value, choices)
            yield Violation(path + steps, keyword, (*node.place, keyword), message)
        case [closest, *_]:
            yield from _explain(closest, value, path)


def _unevaluated(node, value, path):
    rest = keywords.rest_schema(node, value)
    for step in keywords.unevaluated(node, value):
        if not rest.is_false:
            yield from _explain(rest, value[step], (*path, step))
        elif isinstance(step, str):
            yield "unevaluatedProperties", _unknown_key(step, conjuncts([node]), value)
        else:
            yield "unevaluatedItems", f"item {step} ({shown(value[step])}) is not allowed"
