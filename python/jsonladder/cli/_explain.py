"""Fixes under their lines of the source, as a compiler shows its warnings."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from jsonladder import Fix, Result
from jsonladder._batches.display import width
from jsonladder._native import _printable

# The characters of a line that are shown before a fix, and in all.
SHOWN_BEFORE, SHOWN = 50, 90


def notes(name: str, text: str, result: Result[Any]) -> Iterator[str]:
    """A paragraph for each fix and warning, in the order of the text, and then the grade."""
    starts = [0, *(ending.end() for ending in re.finditer("\n", text)), len(text) + 1]
    for fix in sorted([*result.fixes, *result.warnings], key=lambda fix: fix.start):
        yield _note(_printable(name), text, starts, fix)
    if result.grade:
        count = len(result.fixes)
        yield f"grade: {result.grade}, with {count or 'no'} {'fix' if count == 1 else 'fixes'}"


def _note(name: str, text: str, starts: list[int], fix: Fix) -> str:
    # A fix is shown at its first visible character, and one for the end after the last.
    covered = text[fix.start : fix.end]
    at = fix.end - len(covered.lstrip()) if covered.strip() else fix.start
    if at == len(text):
        at = len(text.rstrip())
    number = bisect_right(starts, at)
    line_start, line_end = starts[number - 1], starts[number] - 1
    start = max(line_start, at - SHOWN_BEFORE)
    end = min(line_end, start + SHOWN)
    marked_end = max(at, min(fix.end, end))
    before = "..." * (start > line_start) + _shown(text[start:at])
    marked, after = _shown(text[at:marked_end]), _shown(text[marked_end:end])
    last = bisect_right(starts, at + len(covered.strip()) - 1)
    margin = " " * len(str(number))
    return (
        f"{name}:{number}:{at - line_start + 1}: {fix.grade or 'warning'}: "
        f"{fix.message} [{fix.kind}]\n"
        f" {number} | {before}{marked}{after}{'...' * (end < line_end)}\n"
        f" {margin} | {' ' * width(before)}{'^' * max(1, width(marked))}"
        + (f" (to line {last})" if last > number else "")
    )


def _shown(text: str) -> str:
    return _printable(text.replace("\t", "    "))
