"""Which branch of an `anyOf` or a `oneOf` a value was meant for, when it is valid against none."""

from typing import NamedTuple

from .keywords import is_valid
from .nodes import ANNOTATIONS, canonical, conjuncts, is_among, kind_of, walk
from .rules import judged_elements, schemas_of


class OtherKind(NamedTuple):
    """No branch takes this kind of value; they take these."""

    kinds: frozenset


class Unlisted(NamedTuple):
    """The value, or its tag one step below, is in none of these `enum`s and `const`s."""

    steps: tuple
    choices: list


def meant(union, value):
    """OtherKind, Unlisted, or the branches still in question, the closest first."""
    everyone = _alternatives(union, value)
    branches = [branch for branch in everyone if kind_of(value) in branch.admits]
    listed = [_choices_of([branch]) for branch in branches or everyone]
    if len(listed) > 1 and all(one and not is_among(value, one[1]) for one in listed):
        return Unlisted((), listed)
    if not branches:
        return OtherKind(frozenset().union(*(branch.admits for branch in everyone)))
    for key, tag in value.items() if isinstance(value, dict) else ():
        by_branch = {branch: _choices_of(_declared(branch, key)) for branch in branches}
        listed = [one for one in by_branch.values() if one]
        if len({_signature(values) for _, values in listed}) < 2:
            continue
        naming = [branch for branch, one in by_branch.items() if one and is_among(tag, one[1])]
        branches = naming or [branch for branch, one in by_branch.items() if not one]
        if not branches:
            return Unlisted((key,), listed)
    return sorted(branches, key=lambda branch: -closeness(branch, value))


def _alternatives(union, value):
    """The branches, with those that are mere unions themselves spelled out."""

    def inner(node):
        if node.keywords.keys() - ANNOTATIONS not in ({"anyOf"}, {"oneOf"}):
            return []
        [(_, branches)] = node.unions
        return [] if any(is_valid(branch, value) for branch in branches) else branches

    return [node for node in walk(union, inner) if not inner(node)]


def _choices_of(nodes):
    return next((node.choices[0] for node in conjuncts(nodes) if node.choices), None)


def _declared(branch, key):
    parts = conjuncts([branch])
    return [part.child("properties", key) for part in parts if key in part.named("properties")]


def _signature(values):
    return frozenset(map(canonical, values))


def closeness(branch, value):
    """Known keys and accepted values count for a branch; missing and forbidden keys against it."""
    if not isinstance(value, list):
        return _object_closeness(branch, value)
    return sum(
        _agreement(schema, item) + _object_closeness(schema, item)
        for part in conjuncts([branch])
        for _, schema, item in judged_elements(part, value)
    )


def _object_closeness(node, value):
    if not isinstance(value, dict):
        choices = _choices_of([node])
        return -1 if choices and not is_among(value, choices[1]) else 0
    score = 0
    for part in conjuncts([node]):
        score -= sum(name not in value for name in part.required)
        for key, member in value.items():
            if key in part.named("properties"):
                score += 2 + _agreement(part.child("properties", key), member)
            elif not all(is_valid(schema, member) for schema in schemas_of(part, key)):
                score -= 1
    return score


def _agreement(node, value):
    if is_valid(node, value):
        return 2
    if any(len(_signature(values)) == 1 for _, values in node.choices):
        return -2
    return int(kind_of(value) in node.admits)
