"""The checks that need the whole of a lowered schema: recursion and sizes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from functools import cache

from jsonladder._errors import SchemaError
from jsonladder._lowering.dialects import Dialect
from jsonladder._lowering.document import Node
from jsonladder._lowering.lower import Lowered


def inner_nodes(node: Node, *, required_only: bool = False) -> list[Node]:
    properties = node.get("properties", {})
    inner = [
        v for name, v in properties.items() if not required_only or name in node.get("required", ())
    ]
    inner += [*node.get("anyOf", ()), *node.get("prefixItems", ()), node.get("items")]
    if not required_only:
        inner += [node.get("additionalProperties"), *node.get("patternProperties", {}).values()]
    return [child for child in inner if isinstance(child, dict)]


def all_nodes(root: Node) -> Iterator[Node]:
    pending = [*root.get("$defs", {}).values(), root]
    while pending:
        yield (node := pending.pop())
        pending += inner_nodes(node)[::-1]


def check(lowered: Lowered, dialect: Dialect) -> None:
    _check_finite(lowered)
    if dialect.recursion != "any":
        _check_recursion(lowered, dialect)
    if most := dialect.limits.get("levels of nesting"):
        _check_depth(lowered, dialect, most)
    totals: Counter[str] = Counter()
    for node in all_nodes(lowered.root):
        totals.pop("characters in one enum of over 250 values", None)
        totals.update(_sizes(node))
        _check_totals(totals, dialect, lowered.place(node))


class RequestBudget:
    """Anthropic's limits hold for all the strict tools of a request together."""

    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._totals: Counter[str] = Counter()

    def spend(self, tool: Node) -> None:
        """Count one more strict tool, or raise SchemaError and count nothing."""
        if "strict tools" in self._dialect.limits:
            totals = self._totals + Counter({"strict tools": 1})
            for node in all_nodes(tool):
                totals.update(_sizes(node))
            _check_totals(totals, self._dialect, "the tools together")
            self._totals = totals


def _sizes(node: Node) -> dict[str, int]:
    names, values = list(node.get("properties", ())), node.get("enum", [])
    characters = sum(len(value) for value in values if isinstance(value, str))
    return {
        "properties": len(names),
        "optional properties": len(names) - len(node.get("required", ())),
        "union types": len(node.get("anyOf", ())) > 1 or isinstance(node.get("type"), list),
        "enum values": len(values),
        "characters in names and values": characters
        + sum(map(len, [*names, *node.get("$defs", ())])),
        "characters in one enum of over 250 values": characters if len(values) > 250 else 0,
    }


def _check_totals(totals: Counter[str], dialect: Dialect, place: str) -> None:
    for what, most in dialect.limits.items():
        if totals[what] > most:
            raise SchemaError(
                f"{place}: the limit of {most:,} {what} for {dialect.title} is exceeded"
            )


def _check_depth(lowered: Lowered, dialect: Dialect, most: int) -> None:
    shallowest: set[int] = set()
    level = [lowered.root]
    for _ in range(most):
        level = [inner for node in level for inner in _next_objects(lowered, node, shallowest)]
    if level:
        place = lowered.place(level[0])
        raise SchemaError(
            f"{place}: the limit of {most} levels of nesting for {dialect.title} is exceeded"
        )


def _next_objects(lowered: Lowered, start: Node, seen: set[int]) -> Iterator[Node]:
    """The objects one level below `start` that no shorter way has led to."""
    pending = inner_nodes(start)
    while pending:
        node = lowered.resolve(pending.pop())
        if id(node) not in seen:
            seen.add(id(node))
            if node.get("type") == "object":
                yield node
            else:
                pending += inner_nodes(node)


def _check_recursion(lowered: Lowered, dialect: Dialect) -> None:
    required_only = dialect.recursion == "optional"
    entered: set[str] = set()

    def visit(node: Node) -> None:
        if (reference := node.get("$ref")) in entered:
            what = "recursion through required properties" if required_only else "recursion"
            advice = "make one optional" if required_only else "spell out a fixed depth"
            raise SchemaError(
                f"{lowered.place(node)}: {dialect.title} cannot express {what}; {advice}"
            )
        if reference:
            visit_definition(reference)
        for inner in inner_nodes(node, required_only=required_only):
            visit(inner)

    @cache
    def visit_definition(reference: str) -> None:
        entered.add(reference)
        visit(lowered.resolve({"$ref": reference}))
        entered.remove(reference)

    for name in lowered.definitions:
        visit_definition(f"#/$defs/{name}")


def _check_finite(lowered: Lowered) -> None:
    """Refuse a schema in which every value must hold another like itself."""
    endless = {f"#/$defs/{name}" for name in lowered.definitions}

    def can_end(node: Node) -> bool:
        if "anyOf" in node:
            return any(map(can_end, node["anyOf"]))
        needed = inner_nodes(node, required_only=True)
        if node.get("type") == "array":
            needed = needed[: int(node.get("minItems", 0))]
        return node.get("$ref") not in endless and all(map(can_end, needed))

    while ending := {name for name in endless if can_end(lowered.resolve({"$ref": name}))}:
        endless -= ending
    if not can_end(lowered.root):
        place = lowered.place(lowered.resolve({"$ref": min(endless)}))
        raise SchemaError(f"no value can meet the schema: {place} must contain itself without end")
