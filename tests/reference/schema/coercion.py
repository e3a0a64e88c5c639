"""Conversions that the schema suggests for a value that it rejects."""

import json
import re
from typing import Any, NamedTuple

from . import keywords
from .branches import Unlisted, closeness, meant
from .fit import element_schemas, has_shape, names
from .keywords import is_valid
from .nodes import CONTAINER, NUMBER, family, is_among, kind_of

ROUNDS = 8
SPACE = " \t\n\r\f"
# `2.400` is 2400 in much of the world, and as a fraction it has no use for its last zero.
MAY_GROUP_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{2}0")


class Edit(NamedTuple):
    kind: str
    replacement: Any


def coerce(root, value):
    """The value after its conversions, and the kind and path of each.

    A round makes the outermost conversions, and the next looks inside what they uncovered.
    """
    done = []
    for _ in range(ROUNDS):
        edits = {}
        _visit(root, value, (), edits)
        edits = {path: edit for path, edit in edits.items() if (edit.kind, path) not in done}
        if not edits:
            break
        made = {}
        value = _apply(value, (), (), edits, made)
        done = [(kind, _moved(path, edits)) for kind, path in done]
        done += [(edit.kind, path) for path, edit in made.items()]
    return value, done


def _apply(value, old, new, edits, made, own_edit=True):
    """The value at the path `old`, edited, which goes to the path `new`."""
    if own_edit and old in edits:
        edit = made[new] = edits[old]
        if edit.kind == "coerced_array":
            return [_apply(value, old, (*new, 0), edits, made, own_edit=False)]
        if edit.kind == "coerced_wrapper":
            [(key, inner)] = value.items()
            return _apply(inner, (*old, key), new, edits, made, own_edit=False)
        return edit.replacement

    def child(step):
        return _apply(value[step], (*old, step), (*new, step), edits, made)

    if isinstance(value, dict):
        return {key: child(key) for key in value}
    return list(map(child, range(len(value)))) if isinstance(value, list) else value


def _moved(path, edits):
    """Where the edits take the value at `path`."""
    new, is_unwrapped = (), False
    for depth, step in enumerate(path):
        kind = edits[path[:depth]].kind if path[:depth] in edits and not is_unwrapped else None
        is_unwrapped = kind == "coerced_wrapper"
        new += () if is_unwrapped else (0, step) if kind == "coerced_array" else (step,)
    is_wrapped = path in edits and not is_unwrapped and edits[path].kind == "coerced_array"
    return (*new, 0) if is_wrapped else new


def _visit(node, value, path, edits):
    if path in edits or is_valid(node, value):
        return
    if edit := _conversion(node, value):
        edits[path] = edit
    else:
        _look_inside(node, value, path, edits)


def _look_inside(node, value, path, edits):
    if kind_of(value) not in CONTAINER or not value or is_valid(node, value):
        return
    if isinstance(value, dict):
        children = [(key, schema) for key in value for schema in keywords.schemas_of(node, key)]
    else:
        children = [(at, schema) for at, schema, _ in keywords.judged_elements(node, value)]
    for step, schema in children:
        _visit(schema, value[step], (*path, step), edits)
    for part in keywords.applied(node, value):
        _look_inside(part, value, path, edits)
    for _, branches in node.unions:
        if not any(is_valid(branch, value) for branch in branches):
            _look_into_union(branches, value, path, edits)
    for step in keywords.unevaluated(node, value):
        _visit(keywords.rest_schema(node, value), value[step], (*path, step), edits)


def _look_into_union(union, value, path, edits):
    found = meant(union, value)
    if isinstance(found, Unlisted):
        tag = value[found.steps[0]] if found.steps else value
        if isinstance(tag, str) and (edit := _recased(tag, found.choices)):
            edits[path + found.steps] = edit
    elif isinstance(found, list) and len(found) == 1:
        _look_inside(found[0], value, path, edits)
    elif isinstance(found, list):
        plans = []
        for branch in found:
            if closeness(branch, value) == closeness(found[0], value):
                plans.append({})
                _look_inside(branch, value, path, plans[-1])
        outcomes = {frozenset(map(repr, plan.items())): plan for plan in plans if plan}
        if len(outcomes) == 1:
            edits.update(*outcomes.values())


def _conversion(node, value):
    """Two conversions that both fit cancel each other."""
    if isinstance(value, str):
        other = _string_conversion(node, value)
    else:
        other = Edit("coerced_wrapper", None) if _is_wrapper(node, value) else None
    if _is_lone_item(node, value):
        return None if other else Edit("coerced_array", None)
    return other


def _string_conversion(node, string):
    edit = _recased(string, [choices for one in family([node]) for choices in one.choices])
    if edit and is_valid(node, edit.replacement):
        return edit
    if not (edit := _decoded(string)):
        return None
    value = edit.replacement
    # Where no string will do, a value of the right kind is closer even if it is invalid.
    is_closer = kind_of(value) in node.admits and "string" not in node.admits
    is_item = isinstance(value, dict) and has_shape(element_schemas([node]), value)
    return edit if is_closer or is_item or is_valid(node, value) else None


def _recased(string, choices):
    listed = {one for _, values in choices for one in values if isinstance(one, str)}
    alike = [name for name in listed if name.lower() == string.lower()]
    return Edit("coerced_case", alike[0]) if len(alike) == 1 and alike != [string] else None


def _decoded(string):
    text = string.strip(SPACE)
    if text.lower() in ("true", "false"):
        return Edit("coerced_boolean", text.lower() == "true")
    try:
        value = json.loads(text)
    except ValueError:
        return None
    if kind_of(value) in NUMBER and not MAY_GROUP_THOUSANDS.fullmatch(text):
        return Edit("coerced_number", value)
    return Edit("coerced_json", value) if kind_of(value) in CONTAINER else None


def _is_attempt(node, value):
    """Valid, or near enough for conversions to complete it."""
    if is_valid(node, value):
        return True
    if isinstance(value, str):
        return _string_conversion(node, value) is not None
    return kind_of(value) in CONTAINER and has_shape([node], value)


def _is_lone_item(node, value):
    if "array" not in node.admits or kind_of(value) in node.admits | {"array", "null"}:
        return False
    items = element_schemas([node])
    if isinstance(value, str) and _may_not_be_one_item(value):
        return any(is_among(value, values) for one in family(items) for _, values in one.choices)
    return not items or any(_is_attempt(one, value) and has_shape([one], value) for one in items)


def _may_not_be_one_item(string):
    """It may mean no items, or several."""
    text = string.strip(SPACE)
    return text.lower() in ("", "null", "none", "n/a") or bool(re.search(r"^[\[{]|[,;\n]", text))


def _is_wrapper(node, value):
    if not isinstance(value, dict) or len(value) != 1:
        return False
    [(key, inner)] = value.items()
    if key in names([node]) or inner is None:
        return False
    # In a map any key may be meant, so only content that is valid shows the key to be needless.
    if any(one.judges_objects and not one.names for one in family([node])):
        return is_valid(node, inner)
    return _is_attempt(node, inner)
