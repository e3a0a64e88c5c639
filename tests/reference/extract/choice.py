"""Choosing among what the search found, which comes in the order of the text."""

from dataclasses import dataclass
from typing import NamedTuple

from ..fix import GRADES, Fix
from ..reading import Reading
from ..schema.nodes import canonical
from . import doubt
from .context import is_citation


@dataclass(eq=False)
class Candidate:
    reading: Reading
    # How it stands to the schema: "rival", "other shape" or "echo".
    fit: str
    stands_out: bool
    follows_comma: bool
    # The span of what shows it to be a piece of something larger, if anything does.
    leftover: tuple | None

    @property
    def rank(self):
        return self.fit != "echo", self.fit == "rival", self.stands_out


class StrayCloser(NamedTuple):
    """A closing bracket that nothing opened. The value before it may be a piece."""

    span: tuple


class Gap(NamedTuple):
    """Where the answer may have been: an unreadable JSON fence, or reasoning that never ends."""

    span: tuple


class Remark(NamedTuple):
    """A container that is prose. It may still show the value before it to be an example."""

    reading: Reading


def best(source, findings):
    """The answer, with the doubts about it among its fixes, in a list that is empty if none is."""
    held = rival = leftover = None
    for found in findings:
        if isinstance(found, Candidate):
            match _contest(source, held, found) if held else "wins":
                case "wins":
                    held, rival, leftover = found, None, None
                case "wins_as_the_last":
                    held, rival, leftover = found, held.reading.span, None
                case "is_a_better_copy":
                    held = found
                case "casts_doubt":
                    rival = rival or found.reading.span
            if held is found:
                leftover = leftover or found.leftover
        elif isinstance(found, StrayCloser):
            leftover = leftover or found.span
        elif isinstance(found, Gap):
            rival = rival or found.span
        elif held and doubt.cast_by(source, held.reading, found.reading) == "example":
            rival = rival or found.reading.span
    if held is None:
        return []
    doubts = {"rival": rival, "leftover": leftover}
    held.reading.fixes += [Fix(kind, *span) for kind, span in doubts.items() if span]
    return [held.reading]


def _contest(source, held, later):
    """What becomes of a later candidate."""
    if later.fit == "echo" and held.fit != "echo":
        return "loses"
    # A cut answer is never passed over for an earlier complete one.
    if later.reading.grade == "truncated" or later.rank > held.rank:
        return "wins"
    if later.rank < held.rank:
        if later.stands_out:
            return "casts_doubt"
        if later.fit != held.fit or _is_same(held.reading, later.reading):
            return "loses"
        outcomes = {"example": "wins_as_the_last", "open": "casts_doubt", None: "loses"}
        return outcomes[doubt.cast_by(source, held.reading, later.reading)]
    if _is_same(held.reading, later.reading):
        is_as_clean = GRADES.index(later.reading.grade) <= GRADES.index(held.reading.grade)
        return "is_a_better_copy" if is_as_clean else "loses"
    is_source_note = is_citation(later.reading) and isinstance(held.reading.data, dict)
    return "casts_doubt" if is_source_note else "wins_as_the_last"


def _is_same(one, other):
    is_same_size = len(list(one.root.walk())) == len(list(other.root.walk()))
    return is_same_size and canonical(one.data) == canonical(other.data)


@dataclass
class Row:
    """Values that commas join. They are pieces of the same thing, and so share a leftover."""

    candidates: list
    leftover: tuple | None = None


def every(_source, findings):
    """Every value but the echoes of the schema, of which the last is kept if there is no other."""
    rows, last = [], None
    for found in findings:
        if isinstance(found, StrayCloser) and rows:
            rows[-1].leftover = rows[-1].leftover or found.span
        if not isinstance(found, Candidate) or (last and found.fit == "echo" != last.fit):
            continue
        if last and last.fit == "echo":
            rows[-1].candidates.remove(last)
        if not (last and found.follows_comma):
            rows.append(Row([]))
        rows[-1].candidates.append(found)
        rows[-1].leftover = rows[-1].leftover or found.leftover
        last = found
    for row in rows:
        for candidate in row.candidates if row.leftover else ():
            candidate.reading.fixes.append(Fix("leftover", *row.leftover))
    return [candidate.reading for row in rows for candidate in row.candidates]
