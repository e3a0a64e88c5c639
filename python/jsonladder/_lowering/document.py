"""A JSON Schema as a document: its subschemas, their places, and where its references lead."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote, urldefrag, urljoin

from jsonladder._errors import SchemaError

Node = dict[str, Any]

HOLD_SCHEMAS = frozenset(
    {
        *("additionalItems", "additionalProperties", "allOf", "anyOf", "contains", "else", "if"),
        *("items", "not", "oneOf", "prefixItems", "propertyNames", "then"),
        *("unevaluatedItems", "unevaluatedProperties"),
    }
)
_HOLD_NAMED_SCHEMAS = frozenset(
    {"$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"}
)
_OLD_DRAFTS = ("draft-04", "draft-06", "draft-07")


def below(place: str, *steps: object) -> str:
    """The JSON Pointer that leads on from `place`."""
    return place + "".join("/" + str(s).replace("~", "~0").replace("/", "~1") for s in steps)


def _subschemas(node: Node) -> Iterator[tuple[tuple[object, ...], Any]]:
    for keyword, value in node.items():
        if keyword in _HOLD_NAMED_SCHEMAS and isinstance(value, dict):
            yield from (((keyword, name), child) for name, child in value.items())
        elif keyword in HOLD_SCHEMAS and isinstance(value, list):
            yield from (((keyword, index), child) for index, child in enumerate(value))
        elif keyword in HOLD_SCHEMAS:
            yield (keyword,), value


def every_node(root: Any) -> Iterator[Node]:
    """Each subschema that is an object. One may be changed before its own are looked for."""
    pending = [root]
    while pending:
        if isinstance(node := pending.pop(), dict):
            yield node
            pending += (child for _, child in _subschemas(node))


def positional_items(node: Node) -> tuple[list[Any], Any]:
    """The schemas of an array's first items and of the rest, in either draft's spelling."""
    if isinstance(node.get("items"), list):
        return node["items"], node.get("additionalItems", True)
    return node.get("prefixItems", []), node.get("items", True)


def modern_bounds(node: Node) -> Node:
    """`node` with draft 4's `exclusiveMinimum: true` spelled as later drafts spell it."""
    node = dict(node)
    for exclusive, bound in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(exclusive), bool) and node.pop(exclusive) and bound in node:
            node[exclusive] = node.pop(bound)
    return node


class Document:
    """Indexes a schema that shares no subschema between places, as `json.loads` builds one."""

    def __init__(self, root: Any, registry: dict[str, Any]) -> None:
        self.root = root
        draft = str(root.get("$schema", "")) if isinstance(root, dict) else ""
        self.ref_hides_siblings = any(old in draft for old in _OLD_DRAFTS)
        self._id_keyword = "id" if "draft-04" in draft else "$id"
        self._located: dict[int, tuple[str, str]] = {}
        self._named: dict[str, Any] = {"": root}
        self._index(root, "#", "")
        for uri, other in registry.items():
            address = urldefrag(uri).url
            self._named.setdefault(address, other)
            self._index(other, f"{address}#", address)

    def _index(self, start: Any, place: str, base: str) -> None:
        pending = [(start, place, base)]
        while pending:
            node, place, base = pending.pop()
            if not isinstance(node, dict) or id(node) in self._located:
                continue
            is_hidden = "$ref" in node and self.ref_hides_siblings
            if isinstance(name := node.get(self._id_keyword), str) and not is_hidden:
                base, anchor = _resolve(base, name)
                self._named.setdefault(f"{base}#{anchor}" if anchor else base, node)
            for keyword in ("$anchor", "$dynamicAnchor"):
                if keyword in node:
                    self._named[f"{base}#{node[keyword]}"] = node
            self._located[id(node)] = place, base
            pending += [(child, below(place, *steps), base) for steps, child in _subschemas(node)]

    def place(self, node: Node) -> str:
        return self._located[id(node)][0]

    def base(self, node: Node) -> str:
        """The address against which the references in `node` are resolved."""
        return self._located[id(node)][1]

    def target(self, node: Node) -> Any:
        """The schema that the `$ref` of `node` names."""
        place, base = self._located[id(node)]
        base, fragment = _resolve(base, node["$ref"])
        try:
            if fragment and not fragment.startswith("/"):
                return self._named[f"{base}#{fragment}"]
            target = self._named[base]
            for step in unquote(fragment).split("/")[1:]:
                step = step.replace("~1", "/").replace("~0", "~")
                target = target[int(step) if isinstance(target, list) else step]
        except (LookupError, TypeError, ValueError):
            raise SchemaError(
                f"{place}: the $ref {node['$ref']!r} leads outside this schema; "
                "copy its target into $defs"
            ) from None
        # A pointer may lead under a keyword that holds no schemas by itself, such as `components`.
        self._index(target, "#" + fragment, base)
        return target


def _resolve(base: str, reference: str) -> tuple[str, str]:
    address, fragment = urldefrag(reference)
    return (urljoin(base, address) if address else base), fragment
