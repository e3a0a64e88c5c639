"""Lowers tools for a request: each by itself, and then within the limits for all together."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

from jsonladder._errors import SchemaError
from jsonladder._lowering import lower
from jsonladder._lowering.dialects import UNENFORCED, Dialect
from jsonladder._lowering.limits import RequestBudget
from jsonladder.providers._wire import Json

Strict = bool | Literal["auto"]


@dataclass(frozen=True, slots=True)
class Tool:
    """A tool that is ready to be written: the API takes its name, and its schema is lowered."""

    name: str
    description: str
    schema: Json
    _: KW_ONLY
    strict: bool
    namespace: str | None = None
    namespace_description: str = ""

    @property
    def heading(self) -> Json:
        """The name and, unless it is empty, the description."""
        return {"name": self.name} | ({"description": self.description} if self.description else {})


class ToolLowerer:
    """For the tools of one request. With "auto", a tool that cannot be strict is sent as not."""

    def __init__(self, dialect: Dialect, strict: Strict, auto_limits: Mapping[str, int]) -> None:
        if isinstance(strict, str) and strict != "auto":
            raise ValueError(f"strict must be True, False or 'auto', not {strict!r}")
        self._dialect = dialect
        self._strict = strict
        limits = {**auto_limits, **dialect.limits} if strict == "auto" else dialect.limits
        self._budget = RequestBudget(replace(dialect, limits=limits))

    def tool(self, name: str, schema: Any, description: str) -> Tool:
        lowered = self._strictly(name, schema) if self._strict else None
        is_strict = lowered is not None
        if lowered is None:
            lowered = _lowered(name, schema, UNENFORCED)
        return Tool(name, description or lowered.get("description", ""), lowered, strict=is_strict)

    def _strictly(self, name: str, schema: Any) -> Json | None:
        try:
            lowered = _lowered(name, schema, self._dialect)
            self._budget.spend(lowered)
        except SchemaError:
            if self._strict != "auto":
                raise
            return None
        return lowered


def _lowered(name: str, schema: Any, dialect: Dialect) -> Json:
    try:
        return lower(schema, dialect, object_root=True)
    except SchemaError as error:
        raise SchemaError(f"tool {name!r}: {error}") from None
