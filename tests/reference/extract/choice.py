"""Choosing among what the search found, which comes in the order of the text."""

import re
import string
from dataclasses import dataclass
from typing import NamedTuple

from ..fix import GRADES, Fix
from ..reading import Container, Reading
from ..schema.nodes import canonical
from .guess import likelihood
from .layout import is_citation, is_record, shape_of, standing_after_lead

PLACEHOLDER = re.compile(r"\.{3,}|_{3,}|\?{3,}|…{1,2}|<[A-Za-z\x80-\U0010ffff][^<>=\n]*(?<!/)>")
WORDS = r"([ _A-Za-z\x80-\U0010ffff]*)"
IN_BRACKETS = re.compile(rf"\[{WORDS}\]|\{{\{{{WORDS}\}}\}}|\$?\{{{WORDS}\}}")
LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
TYPE_NAMES = ("string", "str", "integer", "int", "number", "float", "boolean", "bool")


def scalars_of(reading):
    """Each scalar with its key, which is empty outside an object."""
    nodes = list(reading.root.walk()) if reading.root else []
    members = [("", node) for node in nodes[:1]]
    for node in nodes:
        if isinstance(node, Container):
            keys = [key.value for key in node.keys] or [""] * len(node.items)
            members += zip(keys, node.items, strict=False)
    return [(key, item.value) for key, item in members if not isinstance(item, Container)]


def is_placeholder(key, value):
    if not isinstance(value, str):
        return False
    inside = IN_BRACKETS.fullmatch(value)
    words = inside[inside.lastindex].translate(LOWER).split(" ") if inside else []
    return PLACEHOLDER.fullmatch(value) or (key and key.translate(LOWER) in words)


def is_blank(value):
    return value is not False and not value


def looks_like_form(reading):
    """Whether a value holds only names of types and blanks. One blank alone is an answer."""
    values = [value for _, value in scalars_of(reading)]
    names = [value for value in values if not is_blank(value)]
    return all(name in TYPE_NAMES for name in names) and bool(names or len(values) > 1)


def content_of(reading):
    """Whether the scalars are "bare" placeholders, a "sketch" with 0 or null, or "filled"."""
    scalars = scalars_of(reading)
    rest = [value for key, value in scalars if not is_placeholder(key, value)]
    has_placeholder = len(rest) < len(scalars) or "placeholder" in reading.kinds
    if not has_placeholder or not all(map(is_blank, rest)):
        return "filled"
    return "sketch" if rest else "bare"


@dataclass(eq=False)
class Candidate:
    reading: Reading
    # How it stands to the schema: "rival", "other shape" or "echo".
    fit: str
    # "aside", "piece", "in sentence", "labelled" or "apart"
    standing: str
    follows_comma: bool
    is_last: bool
    # That of its fence. Backticks around it count as code.
    language: str | None
    # What its place in the text says against it.
    doubt: Fix | None

    def __post_init__(self):
        self.shape, self.content = shape_of(self.reading), content_of(self.reading)
        self.looks_like_form = looks_like_form(self.reading)
        self.is_cut = self.is_last and self.reading.grade == "truncated"
        self.is_object = self.shape.endswith("object")
        self.is_list = not self.is_object and self.shape != "scalar"
        self.stands_out = self.standing == "apart" or (
            self.standing == "labelled" and is_record(self.shape)
        )
        self.rank = (
            self.fit != "echo",
            self.is_cut,
            self.content == "filled",
            self.fit == "rival",
            self.stands_out,
            self.stands_out or is_record(self.shape),
            self.standing != "piece",
        )

    def equals(self, other):
        one, two = self.reading, other.reading
        return bool(one.root) == bool(two.root) and canonical(one.data) == canonical(two.data)

    @property
    def leftover(self):
        return self.doubt[1:3] if self.doubt and self.doubt.kind == "leftover" else None

    def settled(self, leftover):
        """The reading, with the doubts about it among its fixes."""
        if self.doubt and not self.leftover:
            self.reading.fixes.append(self.doubt)
        if leftover := leftover or self.leftover:
            self.reading.fixes.append(Fix("leftover", *leftover))
        return self.reading


class StrayCloser(NamedTuple):
    """A closing bracket that nothing opened. The value before it may be a piece."""

    span: tuple


class Gap(NamedTuple):
    """Where the answer may have been, after the values so far: an unreadable JSON fence, a tool
    call, or reasoning that never ends."""

    span: tuple


def leading(findings):
    """The value that ranks highest, the others, and the first gap and stray closer after it."""
    held = gap = leftover = None
    others = []
    for found in findings:
        if isinstance(found, StrayCloser):
            leftover = leftover or found.span
        elif isinstance(found, Gap):
            gap = gap or found.span
        elif found.standing == "aside":
            others.append(found)
        elif held and not found.is_cut and _is_copy(held, found):
            if (found.rank, _cleanness(found)) >= (held.rank, _cleanness(held)):
                held, gap = found, None
        elif not held or found.rank >= held.rank:
            others += [held] if held else []
            held, gap, leftover = found, None, None
        else:
            others.append(found)
    return held, others, gap, leftover


def best(search):
    """The answer, with the doubts about it among its fixes, in a list that is empty if none is."""
    held, others, gap, leftover = leading(search.findings)
    if not held or held.is_cut:
        return [held.settled(leftover)] if held else []

    rivals = [one for one in others if _could_be_answer(one, held, search)]
    rivals = sorted((one for one in rivals if not one.equals(held)), key=lambda o: o.reading.start)
    later_call = search.raw_call and search.raw_call[0] > held.reading.start and search.raw_call
    rival = rivals[0].reading.span if rivals else gap or search.second_call or later_call
    whole = [one for one in rivals if not one.is_cut]
    guess = max([*whole, held], key=lambda one: likelihood(search.source, one))
    if guess is not held:
        rival, leftover = held.reading.span, None
    if rival:
        guess.reading.fixes.append(Fix("rival", *rival))
    # Only a schema can say that one field of several is what was asked for.
    if search.fields > 1 and not search.schema and not guess.doubt:
        guess.reading.fixes.append(Fix("embedded", *guess.reading.span))
    return [guess.settled(leftover)]


def _is_copy(one, other):
    sizes = [len(list(c.reading.root.walk())) if c.reading.root else 0 for c in (one, other)]
    return sizes[0] == sizes[1] and one.equals(other)


def _cleanness(candidate):
    return not candidate.doubt, -GRADES.index(candidate.reading.grade)


def _could_be_answer(other, chosen, search):
    is_later = other.reading.start > chosen.reading.start
    in_prose = other.standing != "apart"
    if search.schema:
        is_alike = other.fit == "rival"
    elif other.is_object and chosen.is_object:
        own, wanted = other.reading.data, chosen.reading.data
        is_alike = not own or not wanted or own.keys() & wanted.keys()
    else:
        is_alike = other.is_list and chosen.is_list

    # A type's definition, or the code that builds such a value.
    is_program = (chosen.language, other.language) == ("json", "code")
    is_program = is_program and other.standing in ("piece", "aside")
    if other.fit == "echo" or (is_program and "bare_value" in other.reading.kinds):
        return False
    is_template = other.content == "bare" or (other.content == "sketch" and not is_later)
    if is_template and chosen.content == "filled":
        # It shows the form of the answer, which a value that stands lower must then have.
        return other.fit == "rival" and other.stands_out > chosen.stands_out and not is_alike
    if other.shape.startswith("empty") and other.standing == "piece":
        return False
    # Later, `[3]` may correct a list of numbers.
    if is_citation(other.reading) and other.standing == "aside" and not is_later:
        return False
    if in_prose and other.shape == "citations" and chosen.shape in ("words", "rows"):
        return False
    if in_prose and other.is_list and other.shape != "rows" and chosen.is_object:
        stands_as_high = other.standing == "labelled" and chosen.standing != "apart"
        is_data = other.shape in ("numbers", "words") and other.fit == "rival"
        return is_later and stands_as_high and is_data
    # Code and its output, shown on the way to a JSON fence.
    is_working = (
        not is_later and chosen.language == "json" and other.language in ("code", "unnamed")
    )
    is_equal_in_rank = other.standing != "aside" and other.rank == chosen.rank and not is_working
    lead = standing_after_lead(search.source, other.reading.start)
    is_set_off = other.standing == "in sentence" != lead and other.shape == "object"
    # It may be an error or a correction.
    is_prominent = (other.is_object and other.stands_out) or (is_set_off and not search.schema)
    return is_alike or is_equal_in_rank or (is_later and is_prominent)


@dataclass
class Row:
    """Values that commas join. They are pieces of the same thing, and so share a leftover."""

    candidates: list
    leftover: tuple | None = None


def every(search):
    """Every value but the echoes of the schema, of which the last is kept if there is no other."""
    rows, last = [], None
    for found in search.findings:
        if isinstance(found, StrayCloser) and rows:
            rows[-1].leftover = rows[-1].leftover or found.span
        if not isinstance(found, Candidate) or found.standing == "aside":
            continue
        if last and found.fit == "echo" != last.fit:
            continue
        if last and last.fit == "echo":
            rows[-1].candidates.remove(last)
        if not (last and found.follows_comma):
            rows.append(Row([]))
        rows[-1].candidates.append(found)
        rows[-1].leftover = rows[-1].leftover or found.leftover
        last = found
    return [candidate.settled(row.leftover) for row in rows for candidate in row.candidates]
