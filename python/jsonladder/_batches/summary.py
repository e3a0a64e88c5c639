"""What became of many rows, in counts."""

from __future__ import annotations

import html
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from jsonladder._native import _printable, _Tally

SHOWN_VIOLATIONS = 10
SHOWN_FIXES = 8
STORED_VIOLATIONS = 100
BAR_WIDTH = 30


@dataclass(frozen=True)
class CommonViolation:
    """A fault that `count` rows have. `message` is what was said of it in the row `example`."""

    path: str
    keyword: str
    message: str
    count: int
    example: int
    file: str | None = None


@dataclass(frozen=True, repr=False)
class Summary:
    """Counts of rows: the accepted by grade, the rejected by cause, and all by the fixes they took.

    `violations` are those of the rows that were rejected for their schema, the commonest first.
    """

    grades: dict[str, int]
    causes: dict[str, int]
    fixes: dict[str, int]
    violations: list[CommonViolation]

    @classmethod
    def _of(cls, tally: _Tally, files: Sequence[str] = ()) -> Summary:
        violations = [
            CommonViolation(path, keyword, message, count, row, files[source] if files else None)
            for path, keyword, message, count, source, row in tally.faults()
        ]
        causes, fixes = (
            dict(sorted(counts, key=lambda count: -count[1]))
            for counts in (tally.causes(), tally.fixes())
        )
        return cls(dict(tally.grades()), causes, fixes, violations)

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
        violations = [
            {name: value for name, value in vars(violation).items() if value is not None}
            for violation in self.violations[:STORED_VIOLATIONS]
        ]
        return {
            "version": 1,
            "rows": self.rows,
            "accepted": self.accepted,
            "rejected": self.rejected,
            "grades": dict(self.grades),
            "causes": dict(self.causes),
            "fixes": dict(self.fixes),
            "violations": violations,
        }

    def __repr__(self) -> str:
        return self._text()

    def _headline(self) -> str:
        if not self.rows:
            return "0 rows"
        return (
            f"{self.rows:,} {'row' if self.rows == 1 else 'rows'}: "
            f"{self.accepted:,} accepted ({self._share(self.accepted)}), "
            f"{self.rejected:,} rejected ({self._share(self.rejected)})"
        )

    def _share(self, count: int) -> str:
        """A percentage that is 0 or 100 only when that is exact."""
        share = f"{count / self.rows:.1%}"
        return (
            {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(share, share) if count % self.rows else share
        )

    def _sections(self) -> Iterator[tuple[str, dict[str, int]]]:
        fixes = dict(list(self.fixes.items())[:SHOWN_FIXES])
        sections = {
            "Accepted, by grade": self.grades,
            "Rejected, by cause": self.causes,
            "Commonest fixes": fixes,
        }
        return ((title, counts) for title, counts in sections.items() if counts)

    def _examples(self, unit: str) -> Iterator[tuple[int, str, str]]:
        """The count, the words and the place of each violation that is shown."""
        for one in self.violations[:SHOWN_VIOLATIONS]:
            place = f"{_printable(one.file)}:{one.example}" if one.file else f"{unit} {one.example}"
            yield one.count, f"{one.path}: {one.message}", place

    def _text(self, unit: str = "row", bar: str = "█") -> str:
        lines, digits = [self._headline()], len(f"{self.rows:,}")
        width = max((len(name) for _, counts in self._sections() for name in counts), default=0)
        for title, counts in self._sections():
            lines += ["", title]
            for name, count in counts.items():
                drawn = bar * max(1, round(BAR_WIDTH * count / self.rows))
                lines.append(
                    f"  {name:{width}}  {count:{digits},}  {self._share(count):>6}  {drawn}"
                )
        if self.violations:
            lines += ["", "Commonest violations"]
        for count, words, place in self._examples(unit):
            lines.append(f"  {count:{digits},}  {words}  (as in {place})")
        if (more := len(self.violations) - SHOWN_VIOLATIONS) > 0:
            lines.append(f"  {'':{digits}}  and {more:,} more")
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        left = 'style="text-align:left"'
        rows = []
        for title, counts in self._sections():
            rows.append(f'<tr><th colspan="3" {left}>{title}</th></tr>')
            for name, count in counts.items():
                share = html.escape(self._share(count))
                size = f"width:{max(1, 200 * count // self.rows)}px;height:0.8em"
                bar = f'<span style="display:inline-block;background:#1f6feb;{size}"></span>'
                cells = f"<td {left}>{name}</td><td {left}>{bar} {share}</td>"
                rows.append(f"<tr><td>{count:,}</td>{cells}</tr>")
        if self.violations:
            rows.append(f'<tr><th colspan="3" {left}>Commonest violations</th></tr>')
        for count, words, place in self._examples("row"):
            # In <code>, a notebook does not take the dollar signs for mathematics.
            cells = f"<td {left}><code>{html.escape(words)}</code></td>"
            rows.append(f"<tr><td>{count:,}</td>{cells}<td {left}>{html.escape(place)}</td></tr>")
        return f"<p><b>{html.escape(self._headline())}</b></p><table>{''.join(rows)}</table>"
