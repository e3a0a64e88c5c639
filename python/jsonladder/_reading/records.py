"""Results and the values of events as strict JSON data, for logs and browsers."""

from __future__ import annotations

import json
import math
from typing import Any

from jsonladder._native import Fix, Result, Violation


def of_result(result: Result[Any], values: bool) -> dict[str, Any]:
    """Without `values`, paths and messages are left out too, since they quote the text."""
    record = {
        "ok": result.ok,
        "grade": result.grade,
        "cause": result.cause,
        "stop": result.stop,
        "fixes": [_of_fix(fix, values) for fix in result.fixes],
        "warnings": [_of_fix(warning, values) for warning in result.warnings],
        "violations": [_of_violation(violation, values) for violation in result.violations],
    }
    if not values:
        return record
    text = result.text
    return record | {
        "message": None if result.ok else str(result.error),
        "text": str(text) if isinstance(text, str) else text.decode(errors="backslashreplace"),
        "data": strict_copy(result.data),
    }


def _of_fix(fix: Fix, values: bool) -> dict[str, Any]:
    record = {"kind": fix.kind, "grade": fix.grade, "start": fix.start, "end": fix.end}
    return record | {"path": list(fix.path)} if values else record


def _of_violation(violation: Violation, values: bool) -> dict[str, Any]:
    record = {"keyword": violation.keyword, "schema_path": list(violation.schema_path)}
    quoted = {"path": list(violation.path), "message": violation.message}
    return record | quoted if values else record


def strict_copy(data: Any) -> Any:
    """A copy with NaN and the infinities as strings. Data may be too deep for recursion."""
    root = [data]
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        for key in container if isinstance(container, dict) else range(len(container)):
            value = container[key]
            if isinstance(value, dict | list):
                container[key] = value.copy()
                pending.append(container[key])
            elif isinstance(value, float) and not math.isfinite(value):
                container[key] = json.dumps(value)
    return root[0]
