"""What became of many rows, in counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from jsonladder._batches import display

if TYPE_CHECKING:
    from jsonladder._native import _Counted, _Counts, _Tally

STORED_VIOLATIONS = 100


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

    `values` are its commonest offending values. A missing or surplus property has none.
    """

    path: str
    keyword: str
    message: str
    count: int
    example: int
    file: str | None = None
    values: tuple[CommonValue, ...] = ()


@dataclass(frozen=True, repr=False)
class Summary:
    """Counts of rows: the accepted by grade, the rejected by cause, and all by the fixes they took.

    `warnings` counts the rows that have each, and `warned` the accepted rows that have any.
    `violations` are those of the rows that were rejected for their schema, the commonest first.
    `groups` has a Summary for each label, if the rows were grouped.
    """

    grades: dict[str, int]
    causes: dict[str, int]
    fixes: dict[str, int]
    violations: list[CommonViolation]
    groups: dict[Any, Summary] | None = None
    warnings: dict[str, int] = field(default_factory=dict)
    warned: int = 0

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release has no warnings."""
        vars(self).update({"warnings": {}} | state)

    @classmethod
    def _of(
        cls, tally: _Tally, files: Sequence[str] = (), label: Callable[[bytes], Any] | None = None
    ) -> Summary:
        """`label` turns the tally's label of a group into the user's."""
        summary = cls._of_counts(tally.counts(), files)
        if label is None:
            return summary
        groups = {label(key): cls._of_counts(counts, files) for key, counts in tally.groups()}
        return replace(summary, groups=groups)

    @classmethod
    def _of_counts(cls, counts: _Counts, files: Sequence[str]) -> Summary:
        def fields(counted: _Counted) -> dict[str, Any]:
            message, count, _, source, row = counted
            file = files[source] if files else None
            return {"message": message, "count": count, "example": row, "file": file}

        grades, *ranked, warned, faults = counts
        violations = []
        for path, keyword, counted, values in faults:
            common = tuple(CommonValue(value, exact=one[2], **fields(one)) for value, one in values)
            violations.append(CommonViolation(path, keyword, values=common, **fields(counted)))
        causes, fixes, warnings = (dict(sorted(some, key=lambda it: -it[1])) for some in ranked)
        return cls(dict(grades), causes, fixes, violations, None, warnings, warned)

    @property
    def accepted(self) -> int:
        return sum(self.grades.values())

    @property
    def rejected(self) -> int:
        return sum(self.causes.values())

    @property
    def rows(self) -> int:
        return self.accepted + self.rejected

    def to_dict(self) -> dict[str, Any]:
        """As JSON data, in the layout of `jsonladder check --summary-json`."""
        data = {
            "version": 1,
            "rows": self.rows,
            "accepted": self.accepted,
            "rejected": self.rejected,
            "grades": dict(self.grades),
            "causes": dict(self.causes),
            "fixes": dict(self.fixes),
            "warnings": dict(self.warnings),
            "warned": self.warned,
            "violations": [_as_data(one) for one in self.violations[:STORED_VIOLATIONS]],
        }
        if self.groups is not None:
            data["groups"] = [
                {"label": label if isinstance(label, str | int | float | None) else str(label)}
                | group.to_dict()
                for label, group in self.groups.items()
            ]
        return data

    def __repr__(self) -> str:
        return display.as_text(self)

    def _repr_html_(self) -> str:
        return display.as_html(self)


def _as_data(record: CommonViolation | CommonValue) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if value not in (None, ())}
    if "values" in fields:
        fields["values"] = [_as_data(one) for one in fields["values"]]
    return fields
