"""Rewrites a schema into the subset that a provider or a grammar engine enforces, and back."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

from jsonladder._errors import SchemaError
from jsonladder._lowering.dialects import Dialect
from jsonladder._lowering.document import Document
from jsonladder._lowering.limits import check
from jsonladder._lowering.lower import Lowered, Lowerer
from jsonladder._native import Schema


def lowered(schema: Any, dialect: Dialect, *, object_root: bool) -> Lowered:
    """The rewrite of a Schema, dict or type. It is shared, so it is not to be changed."""
    compiled = Schema(schema)
    return _lowered(json.dumps([compiled.json_schema, compiled.registry]), dialect, object_root)


def lower(schema: Any, dialect: Dialect, *, object_root: bool) -> dict[str, Any]:
    """The rewritten schema, as a copy that the caller may keep."""
    root = lowered(schema, dialect, object_root=object_root).root
    copy: dict[str, Any] = json.loads(json.dumps(root))
    return copy


@lru_cache(maxsize=256)
def _lowered(text: str, dialect: Dialect, object_root: bool) -> Lowered:
    try:
        result = Lowerer(Document(*json.loads(text)), dialect).run(object_root=object_root)
        check(result, dialect)
    except RecursionError:
        raise SchemaError(f"#: the schema is nested too deeply for {dialect.title}") from None
    return result
