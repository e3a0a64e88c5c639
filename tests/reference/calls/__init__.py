"""A turn's text, reasoning and graded calls, by the rules of docs/tool-calls.md.

It reads markers that are missing, surplus or spelled otherwise, and nonsense in the place of a
call. It does not read a marker that has lost a piece, or one inside a raw value.
"""

import re
from dataclasses import dataclass, field

from reference.calls.arguments import json_arguments, python_arguments
from reference.calls.formats import FORMATS, LIST

GRADES = ["extracted", "normalized", "guessed", "truncated"]
BARS = "[|｜]{1,2}"


@dataclass
class Call:
    # Both are None if the call cannot be read, and the arguments if it is cut.
    name: str | None = None
    arguments: dict | None = None
    grade: str = "extracted"
    # How much visible text precedes it, and whether a marker shows it to be a call.
    prose: int = 0
    is_marked: bool = True

    def lower_to(self, grade):
        self.grade = max(self.grade, grade, key=GRADES.index)


@dataclass
class Turn:
    calls: list[Call] = field(default_factory=list)
    text: str = ""
    reasoning: str = ""


def spellings(marker):
    """A tag in any letter case, with any bars, and with `_` for `▁`."""
    pattern = re.sub(r"\\\||｜", lambda _: BARS, re.escape(marker)).replace("▁", "[_▁]")
    return f"(?i:{pattern})" if "<" in marker else pattern


def calls_in(text, schemas):
    """The first format in which the text is calls alone, as written, and those calls; or None."""
    for name in FORMATS:
        turn = read_turn(text, schemas, name)
        if not turn.text and {call.grade for call in turn.calls} == {"extracted"}:
            return name, [(call.name, call.arguments) for call in turn.calls]
    return None


def read_turn(text, schemas, format):
    return _Reader(text, schemas, FORMATS[format]).read()


class _Reader:
    def __init__(self, text, schemas, format):
        self.text, self.at, self.schemas, self.format = text, 0, schemas, format
        self.turn = Turn()
        self.is_in_reasoning = self.is_in_fence = False
        # Whether a call has ended in doubt.
        self.is_doubted = False
        self.openers = [opener for opener, _ in format.wrappers]
        self.closers = [closer for _, closer in [*format.wrappers, ("", format.closer)] if closer]
        markers = [spellings(marker) for marker in self.openers + self.closers if "<" in marker]
        self.markup = "|".join([*markers, r"\[TOOL_CALLS\]"])

    def take(self, pattern):
        found = re.compile(rf"\s*(?:{pattern})").match(self.text, self.at)
        self.at = found.end() if found else self.at
        return found

    def take_marker(self, markers):
        """The marker that comes next, and the grade of its spelling."""
        for marker in markers:
            if found := self.take(spellings(marker)):
                self.has_marker |= marker not in LIST
                return marker, "extracted" if found[0].lstrip() == marker else "normalized"
        return None

    def read(self):
        openers = [spellings(opener) for opener in self.openers if opener != LIST[0]]
        start = re.compile("|".join([*openers, rf"\[?{self.format.head}"]))
        while self.at < len(self.text):
            may_start = self.format.counts_in_reasoning or not self.is_in_reasoning
            if may_start and start.match(self.text, self.at):
                self.read_calls()
            elif found := re.compile("</?think>|```").match(self.text, self.at):
                self.is_in_fence ^= found[0] == "```"
                self.is_in_reasoning = found[0] == "<think>"
                self.at = found.end()
            else:
                self.keep_character()
        is_quoted = False
        for call in self.turn.calls:
            # No template writes prose on both sides of a call.
            is_quoted |= call.prose > 0 and (call.prose < self.prose() or not call.is_marked)
            call.lower_to("guessed" if is_quoted else "extracted")
        self.turn.text, self.turn.reasoning = self.turn.text.strip(), self.turn.reasoning.strip()
        return self.turn

    def prose(self):
        return len(self.turn.text.strip())

    def keep_character(self):
        if self.is_in_reasoning:
            self.turn.reasoning += self.text[self.at]
        else:
            self.turn.text += self.text[self.at]
        self.at += 1

    def read_calls(self):
        """Reads markers and calls for as long as no prose comes between them."""
        start, first = self.at, len(self.turn.calls)
        # What is open, as its opener, its closer and the grade of its spelling.
        self.open = []
        # The call that an opener has announced.
        self.announced = None
        self.has_marker = False
        self.is_amid_markup = True
        while self.read_opener() or self.read_call() or self.read_closer() or self.read_nonsense():
            pass
        self.is_amid_markup = False
        if self.announced:
            self.add(self.announced, "truncated" if self.at == len(self.text) else "guessed")
        self.give_up_closers(0)
        for call in self.turn.calls[first:]:
            call.prose, call.is_marked = self.prose(), self.format.marks_head or self.has_marker
            call.lower_to("guessed" if self.is_in_reasoning or self.is_in_fence else "extracted")
        if self.at == start:
            self.keep_character()

    def read_opener(self):
        if not (taken := self.take_marker(self.openers)):
            return False
        opener, grade = taken
        places = [place for place, (other, *_) in enumerate(self.open) if other == opener]
        if places and self.announced:
            self.announced.lower_to("normalized")
            return True
        self.give_up_closers(min(places, default=len(self.open)))
        self.open.append((opener, dict(self.format.wrappers)[opener], grade))
        self.announced = self.announced or Call()
        return True

    def read_call(self):
        format = self.format
        between = format.between if self.turn.calls and not self.announced else ""
        if not (head := self.take(rf"(?:{between})?\s*{format.head}")):
            return False
        if self.open and self.open[-1][0] == "head":
            self.give_up_closers(len(self.open) - 1)
        call = self.announced or Call()
        call.name = head["name"]
        for _, _, grade in self.open:
            call.lower_to(grade)
        if len(self.open) < len(format.wrappers) and not format.may_be_bare:
            call.lower_to("normalized")
        # A head that is a tag shows by itself where the next call starts.
        end = self.markup + ("|" + format.head.replace("?P<name>", "") if format.closer else "")
        try:
            arguments = format.arguments(self.text, self.at, self.schemas[call.name], end)
        except (KeyError, SyntaxError, ValueError):
            self.at = len(self.text)
            self.add(call, "truncated")
            return False
        call.arguments, self.at = arguments.values, arguments.end
        if format.tail:
            self.take(format.tail)
        if format.closer:
            self.open.append(("head", format.closer, "extracted"))
        self.add(call, "guessed" if arguments.lacks_closer else "extracted")
        return True

    def read_closer(self):
        if self.announced or not (taken := self.take_marker(self.closers)):
            return False
        closer, grade = taken
        places = [place for place, (_, other, _) in enumerate(self.open) if other == closer]
        if places:
            self.give_up_closers(places[-1] + 1)
            self.open.pop()
        self.turn.calls[-1].lower_to(grade if places else "normalized")
        return True

    def read_nonsense(self):
        """What follows an opener and is no call is a call that cannot be read."""
        if not (self.announced and self.take(rf"(?s:.+?)(?={self.markup}|\Z)")):
            return False
        self.add(self.announced, "guessed")
        return True

    def add(self, call, grade):
        call.lower_to("guessed" if self.is_doubted and grade != "truncated" else grade)
        self.is_doubted |= grade == "guessed" and not self.is_in_reasoning
        self.turn.calls.append(call)
        self.announced = None

    def give_up_closers(self, place):
        """The latest call pays for the closers of all that is open from `place` on."""
        closers = [closer for _, closer, _ in self.open[place:] if closer]
        if closers and self.turn.calls:
            # Brackets show by themselves that the arguments are whole.
            is_whole = self.format.arguments in (json_arguments, python_arguments)
            rest = self.text[self.at :].strip()
            is_at_boundary = not rest or re.match(self.markup, rest) or self.is_amid_markup
            is_plain = is_whole and is_at_boundary and LIST[1] not in closers
            self.turn.calls[-1].lower_to("normalized" if is_plain else "guessed")
            self.is_doubted |= not is_plain and not self.is_in_reasoning
        del self.open[place:]
