"""What became of many rows, in counts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from jsonladder._batches import display
from jsonladder._batches.counts import CommonValue, CommonViolation, Counts, ToolCounts

if TYPE_CHECKING:
    from jsonladder._native import _ByName, _Counted, _Counts, _Tally

STORED_VIOLATIONS = 100


@dataclass(frozen=True, repr=False)
class Summary(Counts):
    """Counts of rows: the accepted by grade, the rejected by cause, and all by the fixes they took.

    `warnings` counts the rows that have each, and `warned` the accepted rows that have any.
    `violations` are those of the rows that were rejected for their schema, the commonest first.
    `groups` has a Summary for each label, if the rows were grouped. `tools` counts the calls of
    each tool, and `without_calls` the rows that have none, if calls were checked.
    """

    __module__ = "jsonladder"

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle of an earlier release lacks the last fields."""
        vars(self).update({"warnings": {}, "tools": {}} | state)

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

        grades, causes, fixes, warnings, warned, faults, tools, without_calls = counts
        violations = []
        for tool, path, keyword, counted, values in faults:
            common = tuple(CommonValue(value, exact=one[2], **fields(one)) for value, one in values)
            violations.append(
                CommonViolation(path, keyword, values=common, tool=tool or None, **fields(counted))
            )
        calls = {name: ToolCounts(dict(good), _ranked(bad)) for name, good, bad in tools}
        return cls(
            dict(grades),
            _ranked(causes),
            _ranked(fixes),
            violations,
            warnings=_ranked(warnings),
            warned=warned,
            tools=dict(sorted(calls.items(), key=lambda tool: -tool[1].calls)),
            without_calls=without_calls,
        )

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
        if self.tools or self.without_calls is not None:
            data["tools"] = {
                name: {"calls": one.calls, "accepted": one.accepted, "rejected": one.rejected}
                | {"grades": dict(one.grades), "causes": dict(one.causes)}
                for name, one in self.tools.items()
            }
        if self.without_calls is not None:
            data["without_calls"] = self.without_calls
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


def _ranked(counts: _ByName) -> dict[str, int]:
    return dict(sorted(counts, key=lambda count: -count[1]))


def _as_data(record: CommonViolation | CommonValue) -> dict[str, Any]:
    fields = {name: value for name, value in vars(record).items() if value not in (None, ())}
    if "values" in fields:
        fields["values"] = [_as_data(one) for one in fields["values"]]
    return fields
