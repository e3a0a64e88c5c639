"""What became of many rows, as plain counts."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Self


@dataclass(frozen=True)
class CommonValue:
    """An offending `value`, as JSON text, that `count` rows have: at least, unless `exact`."""

    value: str
    message: str
    count: int
    exact: bool
    example: int
    file: str | None = None


@dataclass(frozen=True)
class CommonViolation:
    """A fault that `count` rows have. `message` is what was said of it in the row `example`.

    `values` are its commonest offending values. A missing or surplus property has none. `tool` is
    that of the calls which have the fault, if calls were checked.
    """

    path: str
    keyword: str
    message: str
    count: int
    example: int
    file: str | None = None
    values: tuple[CommonValue, ...] = ()
    tool: str | None = None


@dataclass(frozen=True)
class Outcomes:
    """Of rows or of calls: the accepted by grade, and the rejected by cause."""

    grades: dict[str, int]
    causes: dict[str, int]

    @property
    def accepted(self) -> int:
        return sum(self.grades.values())

    @property
    def rejected(self) -> int:
        return sum(self.causes.values())


@dataclass(frozen=True)
class ToolCounts(Outcomes):
    """What became of the calls of one tool."""

    @property
    def calls(self) -> int:
        return self.accepted + self.rejected


@dataclass(frozen=True)
class Counts(Outcomes):
    """The fields of a Summary."""

    fixes: dict[str, int]
    violations: list[CommonViolation]
    groups: dict[Any, Self] | None = None
    warnings: dict[str, int] = field(default_factory=dict)
    warned: int = 0
    tools: dict[str, ToolCounts] = field(default_factory=dict)
    without_calls: int | None = None

    @property
    def rows(self) -> int:
        return self.accepted + self.rejected
