"""Undoing a lowering: the wrapper around a root goes, and so do the nulls that mean "absent".

`plan` is the lowered schema, with `nullable` for the properties of each object that were optional.
"""

WRAPPER = "wrapped_value"
TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", type(None): "null"}


def undo(plan, value, is_certain=False):
    node = plan.root
    if plan.is_wrapped:
        if not isinstance(value, dict) or list(value) != [WRAPPER]:
            return value
        node, value = node["properties"][WRAPPER], value[WRAPPER]
    return _in_union(plan, value, node, is_certain)[0]


def _in_union(plan, value, node, is_certain):
    """The value without its nulls, and whether it fits. Branches that disagree change nothing."""
    readings = [_as(plan, value, branch, is_certain) for branch in plan.alternatives(node)]
    fitting = [reading for reading, fits in readings if fits]
    rivals = fitting or [reading for reading, _ in readings if reading != value]
    agree = rivals and all(rival == rivals[0] for rival in rivals)
    return rivals[0] if agree else value, bool(fitting)


def _types_of(value):
    if type(value) in TYPES:
        return {TYPES[type(value)]}
    return {"number", "integer"} if value % 1 == 0 else {"number"}


def _as(plan, value, node, is_certain):
    wanted = node.get("type", [*_types_of(value)])
    if not _types_of(value) & {*([wanted] if isinstance(wanted, str) else wanted)}:
        return value, False
    if isinstance(value, list):
        items = [_in_union(plan, item, node.get("items", {}), is_certain) for item in value]
        return [item for item, _ in items], all(fits for _, fits in items)
    if not isinstance(value, dict):
        listed = node.get("enum", [value])
        return value, any(one == value and _types_of(one) == _types_of(value) for one in listed)
    properties, optional = node.get("properties", {}), plan.nullable.get(id(node), set())
    missing = properties.keys() - value.keys()
    # Strict mode writes every property, so an object that lacks one may never have been lowered.
    may_drop = is_certain or not missing
    fits = may_drop and missing <= optional and value.keys() <= properties.keys()
    restored = {}
    for name, member in value.items():
        if name not in properties:
            restored[name] = member
        elif not (member is None and name in optional and may_drop):
            restored[name], member_fits = _in_union(plan, member, properties[name], is_certain)
            fits = fits and member_fits
    return restored, fits
