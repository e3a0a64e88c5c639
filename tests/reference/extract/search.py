"""Divides a reply into sections at its markup, and finds the plain values in each."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from .. import tolerant
from ..reading import NeedsGuess, Undecided
from ..reply import marker_at, reasoning_end

BEGINS_JSON = re.compile(r"""(?i)\{|\[\s*(?:[-"'“‘\d\[{(/#]|true|false|null|none)""")
BRACKET = re.compile(r'"(?:\\.|[^"\\\n])*"|([\[{])|([\]}])|(?m:^(```))|<')
FIX_OF_ROLE = {"fence": "fence", "fence_end": "fence", "reasoning": "reasoning"}


@dataclass
class Section:
    """The text between two pieces of markup. `opener` is the role of the first."""

    start: int
    opener: str
    end: int = 0
    # That of the fence around it, if there is one.
    language: str | None = None
    readings: list = field(default_factory=list)

    def prose(self, text):
        """Its text, with spaces in the place of its values."""
        rest = list(text[: self.end])
        for one in self.readings:
            rest[one.start : one.end] = " " * (one.end - one.start)
        return self.without_box_end("".join(rest[self.start :]))

    def without_box_end(self, part):
        return part.replace("}", " ", 1) if self.opener == "box" else part


def divide(text, options):
    """The sections outside reasoning, and the fixes that the markup takes."""
    at, fence = int(text.startswith("\ufeff")), ""
    sections, fixes = [Section(at, "start")], {"bom"} if at else set()
    if options.thinking:
        if not (at := reasoning_end(text, 0)):
            return [], fixes
        sections, fixes = [Section(at, "reasoning")], fixes | {"reasoning"}
    while at < len(text):
        marker = marker_at(text, at)
        # Inside a fence, fewer backticks than opened it are content.
        if not marker or (text[at] == "`" and marker[0].count("`") < fence.count("`")):
            at = _read_or_pass(text, at, sections[-1], options)
            continue
        if fence and (end := _end_of_template(text, marker, fence)):
            # The rest of the fence is code, in which no marker counts.
            sections[-1].language = "template"
            while at < end:
                at = _read_or_pass(text, at, sections[-1], options)
            continue
        role, sections[-1].end, at = marker.lastgroup, at, marker.end()
        if role.startswith("unlisted"):
            raise Undecided("unlisted marker")
        # In its place, reasoning is one whole block before any value.
        is_late = "reasoning" in fixes or any(section.readings for section in sections)
        if role == "reasoning_end" or (role == "reasoning" and is_late):
            fixes.add("misplaced_reasoning")
        if role == "fence":
            marks = marker[0].strip()
            is_bare = not marks.strip("`~")
            role, fence = ("fence_end", "") if fence and is_bare else ("fence", marks)
        elif role == "reasoning" and not (at := reasoning_end(text, at, marker[0])):
            return [*sections, Section(0, "open_reasoning")], fixes | {"reasoning"}
        elif role == "reasoning_end" and "reasoning" not in fixes:
            # With no opener, the prompt opened it, and all so far was reasoning.
            role, sections, fixes, fence = (
                "reasoning",
                [],
                fixes & {"bom", "misplaced_reasoning"},
                "",
            )
        fixes.add(FIX_OF_ROLE.get(role, "tag"))
        sections.append(Section(at, role, language=fence.strip("`~ \t").lower() if fence else None))
        if role == "turn_end":
            break
    sections[-1].end = len(text)
    return sections, fixes


def _end_of_template(text, marker, fence):
    """Where the fence closes, if the marker shows that it quotes a chat template."""
    is_unnamed = fence.strip("`~") in ("", "text")
    is_led = not text.lstrip().startswith(fence)
    roles = {"turn_end": True, "token": is_unnamed, "reasoning": is_unnamed and is_led}
    run = re.escape(re.match(r"`+|~+", fence)[0])
    closer = re.compile(rf"{run}[`~]*(\w?)").search(text, marker.end())
    return roles.get(marker.lastgroup) and closer and not closer[1] and closer.start()


def _read_or_pass(text, at, section, options):
    """Adds the plain value at `at` to the section, if there is one. Gives where to go on."""
    is_first = not text[at].isspace() and not text[section.start : at].strip()
    if text[at - 1 : at + 2] in ('"{"', '"["'):
        return at + 1
    if text[at] in "[{" or is_first:
        with suppress(NeedsGuess):
            reading = tolerant.read(text, at, options)
            # A bracket at the end of a sentence is spoken of.
            is_begun = reading.data or reading.is_whole() or is_first
            if is_begun if text[at] in "[{" else _fills_section(text, reading):
                if section.opener in ("fence", "answer"):
                    reading.cut_if_number_touches(len(text), options.partial)
                section.readings.append(reading)
                return reading.end
        if text[at] in "[{":
            return _end_of_broken(text, at)
    return at + 1


def _fills_section(text, scalar):
    """Only a comment may follow it. Quotes that are not JSON's may wrap the answer, or be prose."""
    is_json = scalar.fixes.isdisjoint({"single_quotes", "curly_quotes", "triple_quotes"})
    is_wrapper = re.match(
        r"[^(][\s\"']*(?:[\[{](?s:.*)[\]}]|`|json)", text[scalar.start : scalar.end]
    )
    rest = re.compile(r"\s*(?:(?<=\s)(?://|# |/\*).*\s*)?").match(text, scalar.end).end()
    is_alone = rest == len(text) or marker_at(text, rest)
    return is_alone and (is_json or (scalar.is_whole() and not is_wrapper))


def _end_of_broken(text, start):
    """What a broken value holds is no value by itself. One that never closes may be prose."""
    if not BEGINS_JSON.match(text, start):
        return start + 1
    depth = 0
    for found in BRACKET.finditer(text, start):
        if (marker := marker_at(text, found.start())) and marker.lastgroup == "reasoning":
            break
        depth += bool(found[1]) - bool(found[2])
        if depth == 0 or found[3]:
            return found.end() if text[start] + found[0] in ("[]", "{}") else start + 1
    return start + 1
