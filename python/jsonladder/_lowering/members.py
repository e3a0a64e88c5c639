"""What several schemas of one object say about each of its properties."""

from __future__ import annotations

import json
import re
from typing import Any

from jsonladder._lowering.document import Document, Node


class Members:
    """Indexed, so that merging a long `allOf` does not visit every part for every property."""

    def __init__(self, document: Document, owners: list[Node]) -> None:
        self._owners = owners
        self._listers: dict[str, list[int]] = {}
        # The owners that constrain names which they do not list, grouped by how they do.
        self._alike: dict[str, list[int]] = {}
        for position, owner in enumerate(owners):
            for name in owner.get("properties", ()):
                self._listers.setdefault(name, []).append(position)
            rest, patterned = (
                owner.get("additionalProperties", True),
                owner.get("patternProperties"),
            )
            if patterned or rest not in (True, {}):
                rule = json.dumps([document.base(owner), rest, patterned])
                self._alike.setdefault(rule, []).append(position)

    def lister(self, name: str) -> Node | None:
        """The first schema that has `name` among its `properties`."""
        return self._owners[self._listers[name][0]] if name in self._listers else None

    def schemas_for(self, name: str) -> list[Any]:
        """The schemas that the property is held to."""
        listers = set(self._listers.get(name, ()))
        others = (
            next((n for n in alike if n not in listers), -1) for alike in self._alike.values()
        )
        concerned = sorted(listers.union(others) - {-1})
        return [schema for n in concerned for schema in _schemas_for(name, self._owners[n])]


def _schemas_for(name: str, owner: Node) -> list[Any]:
    schemas = [owner["properties"][name]] if name in owner.get("properties", ()) else []
    for pattern, schema in owner.get("patternProperties", {}).items():
        try:
            schemas += [schema] if re.search(pattern, name, re.ASCII) else []
        except re.error:
            return schemas  # Python cannot read the pattern, so validation has the last word.
    return schemas or [owner.get("additionalProperties", True)]
