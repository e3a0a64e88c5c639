"""Whether a value is valid."""

from .nodes import is_among, kind_of, walk
from .rules import Inner, checks, schemas_of


def is_valid(node, value):
    return (
        kind_of(value) in node.types
        and all(is_among(value, values) for _, values in node.choices)
        and all(map(_passes, checks(node, value, is_valid)))
        and all(is_valid(part, value) for part in applied(node, value))
        and all(union_holds(keyword, branches, value) for keyword, branches in node.unions)
        and not ("not" in node.keywords and is_valid(node.child("not"), value))
        and all(is_valid(rest_schema(node, value), value[at]) for at in unevaluated(node, value))
    )


def _passes(check):
    return isinstance(check, Inner) and is_valid(check.schema, check.value)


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
