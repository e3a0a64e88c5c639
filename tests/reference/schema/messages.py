"""Why a value is not valid."""

from typing import NamedTuple

from . import keywords
from .branches import OtherKind, Unlisted, meant
from .keywords import is_valid
from .nodes import canonical, conjuncts, is_among, kind_of
from .rules import Inner, checks, unknown_key
from .wording import hint, shown, shown_list, shown_types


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
    for check in checks(node, value, is_valid):
        if not isinstance(check, Inner):
            yield check
        elif check.step is not None:
            yield from _explain(check.schema, check.value, (*path, check.step))
        else:
            for violation in _explain(check.schema, check.value, ()):
                yield violation._replace(path=path, message=f"the key {violation.message}")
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
            yield "unevaluatedProperties", unknown_key(step, conjuncts([node]), value)
        else:
            yield "unevaluatedItems", f"item {step} ({shown(value[step])}) is not allowed"
