"""Where a string ends when its first quote may not be the end, or no quote is.

The end is the first quote that the document can go on from and that closes no quotation inside the
string. The search never runs through what looks like the next member.
"""

import re
from dataclasses import dataclass
from typing import NamedTuple

from ..source import ALNUM, ANY_SPACE
from . import quotes
from .escapes import escape_at
from .lookahead import (
    Continuity,
    closes_again_on_line,
    continuity,
    fits,
    starts_member,
    starts_quoted_member,
)


class Ending(NamedTuple):
    """How a string ends: at a "quote" of its own style; "missing" that, at a quote of another style
    or with an empty span at none; or "cut" with the text."""

    kind: str
    start: int
    end: int
    inner_quotes: tuple = ()


@dataclass
class Tail:
    """What has followed the last character that is surely content."""

    start: int
    # Brackets that the content had left open there.
    nesting: int = 0
    has_separator: bool = False
    has_closer: bool = False
    has_opener: bool = False


def find(source, frames, quote, content):
    search, ending = Search(source, frames, quote, content), None
    while ending is None:
        ending = search.visit()
    passed = tuple(span for span in search.passed if span[0] < ending.start)
    return ending._replace(inner_quotes=passed)


class Search:
    """Each `visit` method gives the ending if it has found it, and otherwise moves on."""

    def __init__(self, source, frames, quote, content):
        self.source, self.frames, self.quote, self.content = source, frames, quote, content
        self.at, self.tail, self.nesting, self.passed = content, Tail(content), 0, []
        # Whether a quotation inside the string is open, in its own and in the mismatched style.
        self.is_quoting = self.is_quoting_mismatched = False
        # Quotations that are open inside that one, as in `f"{row["id"]}"`.
        self.inner_quotations = 0
        # Whether triple quotes inside the string are open.
        self.is_in_docstring = False
        # Whether backslashes are literal here, so that `\"` may be the end.
        self.has_raw_backslash = False
        # Where the string ends if the open quotation is really the next element.
        self.before_quotation = None
        # Second bests, in order of preference: a quote with a fault after it, a quote that closes
        # a quotation, and the place from which the text closes the whole document.
        self.before_fault = self.closing_quotation = self.before_closers = None

    @property
    def is_in_array(self):
        return self.frames and not self.frames[-1].is_object

    def give_up(self, last_resort=None):
        cut = Ending("cut", len(self.source), len(self.source))
        second_best = self.before_fault or self.closing_quotation or self.before_closers
        return second_best or last_resort or cut

    def take_as_content(self, end):
        self.at, self.tail = end, Tail(end, self.nesting)

    def visit(self):
        source, char = self.source, self.source[self.at]
        if source.is_end(self.at):
            return self.give_up()
        if self.is_at_docstring_mark():
            self.is_in_docstring, self.is_quoting = not self.is_in_docstring, False
            self.passed.append((self.at, self.at + 3))
            return self.take_as_content(self.at + 3)
        if end := self.quote.closing(source, self.at):
            return self.visit_quote(end)
        if char == "\\":
            return self.visit_backslash()
        if char in "{[]}" and not self.is_quoting:
            return self.visit_bracket(char)
        if self.is_at_last_fence():
            return self.give_up(self.missing_before_tail())
        if char == "," or char in ANY_SPACE:
            self.tail.has_separator |= char in ",\n"
            self.at += 1
            return None
        return self.visit_content(char)

    def is_at_docstring_mark(self):
        """Whether three quotes here are content, and not two and the end of the string."""
        source, end = self.source, self.at + 3
        if self.quote != quotes.DOUBLE or source[self.at : end] != '"""':
            return False
        return self.is_in_docstring or (
            source[end] != '"' and continuity(source, self.frames, end) < Continuity.CUT
        )

    def visit_quote(self, end):
        if self.is_at_next_member():
            return self.give_up(self.missing_before_tail())
        here, what_follows = (
            Ending("quote", self.at, end),
            continuity(self.source, self.frames, end),
        )
        # In `"a" + x + ", b: "` the comma is content.
        is_operand = self.passed and self.source.match(r"(?<=\+ )", self.at)
        if is_operand and self.source[end] == "," and what_follows == Continuity.FITS:
            what_follows = Continuity.FAULTY
        if not self.is_quoting:
            if what_follows >= Continuity.CUT:
                return here
            if self.is_in_array and self.starts_line_after_comma():
                return self.give_up(self.missing_before_tail())
            if what_follows == Continuity.FAULTY:
                self.before_fault = self.before_fault or here
        elif what_follows >= Continuity.FITS:
            self.closing_quotation = self.closing_quotation or self.before_quotation or here
            if what_follows == Continuity.FITS_WITH_KEY and self.nesting == 0:
                return self.give_up()
        self.pass_inner_quote(end)
        return None

    def pass_inner_quote(self, end):
        before, after, tail = self.source[self.at - 1], self.source[end], self.tail
        is_single = self.quote in (quotes.SINGLE, quotes.CURLY_SINGLE)
        is_apostrophe = is_single and before.isalnum() and after.isalpha()
        if self.is_quoting and before in "[(" and after.isalnum():
            self.inner_quotations += 1
        elif not is_apostrophe and self.inner_quotations:
            self.inner_quotations -= 1
        elif not is_apostrophe:
            self.is_quoting = not self.is_quoting and self.opens_quotation(before, after)
            may_be_element = self.is_in_array and tail.has_separator and tail.nesting == 0
            split = Ending("missing", tail.start, tail.start)
            self.before_quotation = split if may_be_element else None
        self.passed.append((self.at, end))
        self.take_as_content(end)

    def opens_quotation(self, before, after):
        """Tells the start of a quotation from an inch mark or a stray closing quote."""
        if self.source[self.at] in "”’」»":
            return False
        if self.source[self.at] in "“‘":
            return True
        if self.at == self.content:
            return after != before
        if before.isalpha() or before in "\"'.!?)]};%":
            return after.isalnum() or after in "{\\^$<"
        return before not in "0123456789"

    def visit_backslash(self):
        source, at = self.source, self.at
        follows_drive = source[at - 1] == ":" and source[at + 1] != "\\"
        self.has_raw_backslash |= follows_drive or escape_at(source, at).kind == "invalid"
        end = self.quote.closing(source, at + 1)
        if self.has_raw_backslash and end and self.may_end_at(end):
            return Ending("quote", at + 1, end)
        escape = r'\\\\\\"|\\.?' if self.quote == quotes.ESCAPED else r"\\.?"
        self.take_as_content(source.skip(escape, at))
        return None

    def visit_bracket(self, bracket):
        has_second_best = self.before_fault or self.closing_quotation
        if bracket in "{[":
            self.nesting += 1
            self.tail.has_opener = True
        elif self.nesting:
            self.nesting -= 1
            self.tail = Tail(self.at + 1, self.nesting)
        elif has_second_best and not closes_again_on_line(self.source, self.at + 1):
            return self.give_up()
        else:
            if not self.tail.has_closer and self.closes_document():
                self.before_closers = self.before_closers or self.missing_before_tail()
            self.tail.has_closer = True
        self.at += 1
        return None

    def visit_content(self, char):
        if char in self.quote.mismatched:
            if not self.is_quoting_mismatched and self.may_end_at(self.at + 1):
                return Ending("missing", self.at, self.at + 1)
            self.is_quoting_mismatched = char.isascii() and not self.is_quoting_mismatched
        elif char in "“‘":
            self.is_quoting_mismatched = True
        self.take_as_content(self.at + 1)
        return None

    def may_end_at(self, end):
        """Whether something that is no proper closing quote may serve as one."""
        return not self.is_quoting and self.frames and fits(self.source, self.frames, end)

    def is_at_next_member(self):
        """Whether the quote here opens the key of a member that comes after this string."""
        source, at, tail = self.source, self.at, self.tail
        is_nested = tail.nesting or (tail.has_opener and not tail.has_closer)
        if not self.frames or not tail.has_separator or is_nested:
            return False
        is_sure = starts_member(source, at) or self.starts_line_after_comma()
        return starts_quoted_member(source, at) and is_sure

    def starts_line_after_comma(self):
        source, tail = self.source, self.tail
        is_nested = tail.nesting or tail.has_opener
        return (
            not is_nested
            and source[tail.start] == ","
            and source.has_line_break(tail.start, self.at)
        )

    def closes_document(self):
        """Whether the brackets from here close every container, and end their line."""
        closers = f"[{ANY_SPACE}]*".join(re.escape(frame.closer) for frame in self.frames[::-1])
        return closers and self.source.match(rf"{closers}[ \t]*(?:[\n\r`<]|\Z)", self.at)

    def is_at_last_fence(self):
        """Whether the text ends with a fence here that the string did not open."""
        is_last = self.source.match(rf"(?<=\n)```[{ANY_SPACE}]*\Z", self.at)
        return is_last and self.source[self.content : self.at].count("\n```") % 2 == 0

    def missing_before_tail(self):
        """An escaped quote, or one of the other style, stands in if it has no partner."""
        end = self.tail.start
        content = self.source[self.content : end]
        other = {quotes.DOUBLE: "'", quotes.SINGLE: '"'}.get(self.quote)
        if self.quote == quotes.DOUBLE and re.fullmatch(r'[^"]*\\"', content):
            # One word is a path, which keeps its last backslash.
            return (
                Ending("missing", end - 2, end) if " " in content else Ending("quote", end - 1, end)
            )
        ends_with_other = other and re.search(rf"(?<!\\){other}\Z", content)
        if ends_with_other and not re.search(f"(?<!{ALNUM}){other}", content[:-1]):
            return Ending("missing", end - 1, end)
        return Ending("missing", end, end)
