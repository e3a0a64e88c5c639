"""Conversions that the schema suggests for a value that it rejects."""

import json
import re
from decimal import Decimal
from typing import Any, NamedTuple

from . import keywords
from .branches import Unlisted, closeness, meant
from .fit import element_schemas, has_shape, names
from .keywords import is_valid
from .nodes import CONTAINER, NUMBER, family, is_among, kind_of
from .rules import judged_elements, judges_objects, matches, schemas_of

LOSSLESS = {f"coerced_{kind}" for kind in ("number", "boolean", "json", "null")}
EVERY = LOSSLESS | {
    f"coerced_{kind}" for kind in ("case", "array", "wrapper", "key", "bare_array", "envelope")
}
ROUNDS = 8
SPACE = " \t\n\r\f"
# `2.400` is 2400 in much of the world, and as a fraction it has no use for its last zero.
MAY_GROUP_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{2}0")

# The keys of a call, without style.
NAME = {"name", "tool", "toolname", "functionname", "action"}
ARGUMENTS = {"arguments", "args", "parameters", "params", "input", "toolinput", "actioninput"}
FUNCTION = {"function", "functioncall", "toolcall", "tooluse"}
BOOKKEEPING = {"type", "id", "callid", "toolcallid", "tooluseid", "index"}

DROPPED = object()
KEY = object()  # A last step that stands for the key of a member, in the place of its value.


class Edit(NamedTuple):
    """The value at `inner` steps below, or else `replacement`, goes `outer` steps below."""

    kind: str
    replacement: Any = None
    inner: tuple | None = None
    outer: tuple = ()


def coerce(root, value, chosen=EVERY):
    """The value after its conversions, and the kind and path of each.

    A round makes the outermost conversions, and the next looks inside what they uncovered.
    """
    done, lost_a_member = [], []
    for _ in range(ROUNDS):
        plan = Plan(chosen)
        plan.visit(root, value, ())
        edits = {
            path: edit
            for path, edit in plan.edits.items()
            if (edit.kind, path) not in done
            and not (edit.kind in ("coerced_wrapper", "coerced_envelope") and path in lost_a_member)
        }
        if not edits:
            break
        moves, made = {}, []
        value = _apply(value, (), (), edits, moves, made)
        done = [(kind, _moved(path, moves)) for kind, path in done]
        done += [(edit.kind, path) for edit, path in made]
        lost_a_member = [_moved(path, moves) for path in lost_a_member]
        lost_a_member += [path[:-1] for edit, path in made if edit.replacement is DROPPED]
    return value, [(kind, tuple(step for step in path if step is not KEY)) for kind, path in done]


def _moved(path, moves):
    return moves[path] if path in moves else (*_moved(path[:-1], moves), path[-1])


def _apply(value, old, new, edits, moves, made, own_edit=True):
    """The value at the path `old`, edited, which goes to the path `new`."""
    moves[old] = new
    if own_edit and (edit := edits.get(old)):
        made.append((edit, new))
        if edit.inner is None:
            return edit.replacement
        for step in edit.inner:
            value = value[step]
        value = _apply(value, old + edit.inner, new + edit.outer, edits, moves, made, False)
        for step in edit.outer:
            value = [value] if step == 0 else {step: value}
        return value
    if isinstance(value, list):
        return [
            _apply(one, (*old, at), (*new, at), edits, moves, made) for at, one in enumerate(value)
        ]
    if not isinstance(value, dict):
        return value
    members = {}
    for key, member in value.items():
        name = key
        if rename := edits.get((*old, key, KEY)):
            name = rename.replacement
            made.append((rename, (*new, name, KEY)))
        moves[*old, key, KEY] = (*new, name, KEY)
        members[name] = _apply(member, (*old, key), (*new, name), edits, moves, made)
    return {key: member for key, member in members.items() if member is not DROPPED}


class Plan:
    """The edits of one round, by the path of what they change."""

    def __init__(self, chosen):
        self.chosen, self.edits = chosen, {}

    def visit(self, node, value, path):
        if path in self.edits or is_valid(node, value):
            return
        if edits := self.conversion(node, value):
            self.edits |= {path + steps: edit for steps, edit in edits.items()}
        else:
            self.look_inside(node, value, path)

    def look_inside(self, node, value, path):
        if kind_of(value) not in CONTAINER or not value or is_valid(node, value):
            return
        if isinstance(value, dict):
            children = [(key, schema) for key in value for schema in schemas_of(node, key)]
        else:
            children = [(at, schema) for at, schema, _ in judged_elements(node, value)]
        for step, schema in children:
            if value[step] is None and self.is_needless_null(node, step):
                self.edits[*path, step] = Edit("coerced_null", DROPPED)
            self.visit(schema, value[step], (*path, step))
        for part in keywords.applied(node, value):
            self.look_inside(part, value, path)
        for _, branches in node.unions:
            if not any(is_valid(branch, value) for branch in branches):
                self.look_into_union(branches, value, path)
        for step in keywords.unevaluated(node, value):
            self.visit(keywords.rest_schema(node, value), value[step], (*path, step))

    def is_needless_null(self, node, key):
        declared = node.named("properties").get(key)
        is_optional = declared is not None and key not in node.required
        return "coerced_null" in self.chosen and is_optional and not is_valid(declared, None)

    def look_into_union(self, union, value, path):
        found = meant(union, value)
        if isinstance(found, Unlisted):
            tag = value[found.steps[0]] if found.steps else value
            if isinstance(tag, str) and (edit := self.if_chosen(_recased(tag, found.choices))):
                self.edits[path + found.steps] = edit
        elif isinstance(found, list) and len(found) == 1:
            self.look_inside(found[0], value, path)
        elif isinstance(found, list):
            plans = []
            for branch in found:
                if closeness(branch, value) == closeness(found[0], value):
                    plans.append(Plan(self.chosen))
                    plans[-1].look_inside(branch, value, path)
            outcomes = {frozenset(map(repr, p.edits.items())): p.edits for p in plans if p.edits}
            if len(outcomes) == 1:
                self.edits.update(*outcomes.values())

    def if_chosen(self, edit):
        return edit if edit and edit.kind in self.chosen else None

    def conversion(self, node, value):
        """Edits by their steps from `value`. Two conversions that both fit cancel each other."""
        if envelope := self.if_chosen(_envelope(node, value)):
            return {(): envelope}
        finders = [self.of_string, _spelled_null, self.wrapper, self.bare_array, self.lone_item]
        fitting = [{(): edit} for find in finders if (edit := self.if_chosen(find(node, value)))]
        if "coerced_key" in self.chosen and (renamed := _renamed_keys(node, value)):
            fitting.append(renamed)
        return fitting[0] if len(fitting) == 1 else {}

    def of_string(self, node, string):
        if not isinstance(string, str):
            return None
        edit = self.if_chosen(_recased(string, [c for one in family([node]) for c in one.choices]))
        if edit and is_valid(node, edit.replacement):
            return edit
        if not (edit := self.if_chosen(_decoded(string))):
            return None
        value = edit.replacement
        # Where no string will do, a value of the right kind is closer even if it is invalid.
        is_closer = kind_of(value) in node.admits and "string" not in node.admits
        is_item = isinstance(value, dict) and has_shape(element_schemas([node]), value)
        return edit if is_closer or is_item or is_valid(node, value) else None

    def is_attempt(self, node, value):
        """Valid, or near enough for conversions to complete it."""
        if is_valid(node, value) or self.of_string(node, value):
            return True
        return kind_of(value) in CONTAINER and has_shape([node], value)

    def lone_item(self, node, value):
        if "array" not in node.admits or kind_of(value) in node.admits | {"array", "null"}:
            return None
        items = element_schemas([node])
        if isinstance(value, str) and _may_not_be_one_item(value):
            fits = any(is_among(value, listed) for n in family(items) for _, listed in n.choices)
        else:
            fits = not items or any(
                self.is_attempt(n, value) and has_shape([n], value) for n in items
            )
        return fits and Edit("coerced_array", inner=(), outer=(0,))

    def wrapper(self, node, value):
        if not isinstance(value, dict) or len(value) != 1:
            return None
        [(key, inner)] = value.items()
        decoded = isinstance(inner, str) and _decoded(inner)
        # A scalar owes its meaning to its key, as in `{"error": 404}`.
        is_container = kind_of(decoded.replacement if decoded else inner) in CONTAINER
        if key in names([node]) or not is_container:
            return None
        # In a map any key may be meant, so only content that is valid shows the key to be needless.
        is_map = any(judges_objects(one) and not one.names for one in family([node]))
        fits = is_valid(node, inner) if is_map else self.is_attempt(node, inner)
        return fits and Edit("coerced_wrapper", inner=(key,))

    def bare_array(self, node, value):
        known = set(names([node]))
        if not isinstance(value, list) or node.admits & CONTAINER != {"object"} or len(known) != 1:
            return None
        [name] = known
        declared = filter(None, (one.named("properties").get(name) for one in family([node])))
        fits = any(self.is_attempt(one, value) for one in declared)
        return fits and Edit("coerced_bare_array", inner=(), outer=(name,))


def _spelled_null(node, value):
    is_spelled = isinstance(value, str) and value.lower() == "null"
    return is_spelled and is_valid(node, None) and Edit("coerced_null", None)


def _unstyled(key):
    return re.sub("[-_ ]", "", key).lower()


def _renamed_keys(node, value):
    patterns = [one for part in family([node]) for one in part.named("patternProperties")]
    edits = {}
    for key in value if isinstance(value, dict) else ():
        meant = {name for name in names([node]) if _unstyled(name) == _unstyled(key) != ""}
        is_alone = [_unstyled(other) for other in value].count(_unstyled(key)) == 1
        has_rule = key in meant or any(matches(pattern, key) for pattern in patterns)
        if len(meant) == 1 and is_alone and not has_rule:
            edits[key, KEY] = Edit("coerced_key", *meant)
    return edits


def _envelope(node, value):
    steps, call = (), _essentials(value)
    if len(call) == 1 and _unstyled(key := next(iter(call))) in FUNCTION:
        steps, call = (key,), _essentials(call[key])
    tools = [call[key] for key in call if _unstyled(key) in NAME | FUNCTION]
    keys = [key for key in call if _unstyled(key) in ARGUMENTS]
    if (len(call), len(keys), [type(tool) for tool in tools]) != (2, 1, [str]):
        return None
    steps, arguments = (*steps, *keys), call[keys[0]]
    edit = Edit("coerced_envelope", inner=steps)
    if isinstance(arguments, str) and (decoded := _decoded(arguments)):
        arguments = decoded.replacement
        edit = Edit("coerced_envelope", arguments)
    if steps[0] in names([node]) or not isinstance(arguments, dict):
        return None
    return (has_shape([node], arguments) or (not arguments and is_valid(node, {}))) and edit


def _essentials(value):
    members = value.items() if isinstance(value, dict) else ()
    return {key: member for key, member in members if _unstyled(key) not in BOOKKEEPING}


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
        return Edit("coerced_number", value) if Decimal(repr(value)) == Decimal(text) else None
    return Edit("coerced_json", value) if kind_of(value) in CONTAINER else None


def _may_not_be_one_item(string):
    """It may mean no items, or several."""
    text = string.strip(SPACE)
    return text.lower() in ("", "null", "none", "n/a") or bool(re.search(r"^[\[{]|[,;\n]", text))
