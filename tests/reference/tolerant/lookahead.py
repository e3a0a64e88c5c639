"""Questions about the text ahead. None of them changes anything."""

import math
import re
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from ..source import ALNUM, ANY_SPACE
from . import quotes
from .comments import BLOCKQUOTE_MARK, NEEDLESS_ESCAPE, comment_end, may_end_string
from .escapes import CUT, HEX
from .numbers import Word

# How far a key or a run of comments is followed.
TOKEN_WINDOW = 256
# How far closing brackets are looked for.
BRACKET_WINDOW = 4096

# A fence or a closing tag: the JSON around it is over.
WRAPPER_END = r"```|~~~|</|<\|"
ELLIPSIS = r"\.\.\.|…"

FOREIGN_LETTER = f"[^\0-\x7f{ANY_SPACE}\u2010-\u2027\u3000-\u3011«»！-～−]"
KEY_LETTER = rf"[\w$@]|{FOREIGN_LETTER}|(?!{CUT})\\u{HEX}{{4}}"
BARE_KEY = f"(?:{KEY_LETTER})(?: ?(?:{KEY_LETTER}|[-.]))*"

NAN, INFINITY = float("nan"), float("inf")
LITERALS_BY_FIX = {
    None: {"true": True, "false": False, "null": None, "NaN": NAN, "Infinity": INFINITY},
    "python_literal": {"True": True, "False": False, "None": None}
    | {"TRUE": True, "FALSE": False, "NULL": None, "Null": None},
    "number_format": {"+NaN": NAN, "-NaN": NAN},
    "foreign_literal": {"undefined": None, "nil": None, "nan": NAN}
    | {"inf": INFINITY, "-inf": -INFINITY},
}
LITERALS = {
    word: (value, [kind] if kind else [])
    for kind, words in LITERALS_BY_FIX.items()
    for word, value in words.items()
}
LITERAL = f"(?:{'|'.join(map(re.escape, LITERALS))})(?!{ALNUM})"


def literal_at(source, at, pattern=LITERAL):
    if not (match := source.match(pattern, at)):
        return None
    value, kinds = LITERALS[match[0]]
    return Word(value, match.end(), kinds)


def bare_key_end(source, start, limit=math.inf):
    """The end of the words at `start` that could be a key without quotes."""
    end = source.skip(BARE_KEY, start)
    return end if end <= limit else max(start, source.skip_back(" ", limit))


def skip_blank(source, at):
    """Passes white space, comments, needless escapes and the marks of a quotation."""
    limit = at + TOKEN_WINDOW
    while True:
        at = source.skip(f"(?:[{ANY_SPACE}]|{NEEDLESS_ESCAPE}|{BLOCKQUOTE_MARK})+", at)
        if at >= limit or (end := comment_end(source, at, limit)) is None:
            return at
        at = end


def starts_value(source, at):
    """Whether a string, container, number or literal starts at `at`."""
    if source.symbol(at) in "{[0123456789":
        return True
    if source.symbol(at) in "-+.":
        return source.symbol(at + 1) in "0123456789I" or bool(source.match(r"\.\d", at + 1))
    return bool(quotes.opening(source, at) or literal_at(source, at))


class Member(NamedTuple):
    """How an object's member starts: "quoted" for `"key":`; "loose" for `key:`, `key":` and
    `"key:`; "cut" for a quoted key that the text ends in or after."""

    form: str
    after_colon: int | None = None


def member_at(source, at):
    def before_colon(form, key_end):
        colon = source.skip_spaces(key_end)
        return Member(form, colon + 1) if source.symbol(colon) == ":" else None

    if not (opening := quotes.opening(source, at)):
        end = bare_key_end(source, at, at + TOKEN_WINDOW)
        return before_colon("loose", source.skip("[\"']", end)) if end > at else None
    quote, content = opening
    end = content
    while end < content + TOKEN_WINDOW and source[end] not in "\n\r":
        closed = quote.closing(source, end)
        if source.is_end(end) or (closed and source.is_end(source.skip_whitespace(closed))):
            return Member("cut")
        if closed or source[end] in quote.mismatched:
            if member := before_colon("quoted", closed or end + 1):
                return member
            if closed:
                break
        end = source.skip(r"\\?.", end)
    end = bare_key_end(source, content, content + TOKEN_WINDOW)
    return before_colon("loose", end) if end > content else None


def member_form(source, at):
    member = member_at(source, at)
    return member and member.form


def starts_quoted_member(source, at):
    return member_form(source, at) == "quoted"


def starts_member(source, at):
    """Whether a key, a colon and the start of a proper value are at `at`."""
    member = member_at(source, at)
    if not member or member.form == "cut":
        return False
    return starts_value(source, source.skip_whitespace(member.after_colon))


class Continuity(IntEnum):
    """How well the text after a value continues the document, worst first."""

    TEXT = auto()  # Like more of a sentence.
    FAULTY = auto()  # Like punctuation, but with a fault of its own.
    CUT = auto()  # The text ends before it shows.
    FITS = auto()
    FITS_WITH_KEY = auto()  # With a quoted key and its colon, which strings seldom hold.


def fits(source, frames, end):
    return continuity(source, frames, end) >= Continuity.FITS


def continuity(source, frames, end):
    """Judges the text at `end` as what follows a value inside `frames`."""
    if not frames:
        return Continuity.FITS
    if _comment_may_be_content(source, end):
        return Continuity.FAULTY
    frames, at, is_punctuated, is_separated = list(frames), end, False, False
    while frames:
        top, token = frames[-1], skip_blank(source, at)
        symbol, is_on_new_line = source.symbol(token), source.has_line_break(at, token)
        if source.is_end(token):
            return Continuity.CUT
        if symbol == top.closer:
            at = source.skip(f"}}{{0,{frames.pop().surplus}}}", token + 1)
            is_punctuated, is_separated = True, False
            continue
        if not is_separated and _is_separator(source, token):
            at, is_punctuated, is_separated = token + 1, True, True
            continue
        if is_on_new_line and source.match(WRAPPER_END, token):
            return Continuity.FITS
        if is_separated and source.match(ELLIPSIS, token):
            return Continuity.FITS
        is_set_off = is_separated or is_on_new_line
        if top.is_object:
            if starts_quoted_member(source, token):
                return Continuity.FITS_WITH_KEY
            if is_set_off and member_form(source, token) == "cut":
                return Continuity.CUT
            if is_set_off and starts_member(source, token):
                return Continuity.FITS
        elif starts_value(source, token):
            if is_set_off or is_punctuated:
                return Continuity.FITS
            if token > at:
                return Continuity.FAULTY
        is_remark = symbol == "(" and token > at
        is_faulty = is_remark or is_punctuated or is_on_new_line or symbol in "]}:\"'"
        return Continuity.FAULTY if is_faulty else Continuity.TEXT
    return Continuity.FAULTY if closes_again_on_line(source, at) else Continuity.FITS


def _comment_may_be_content(source, end):
    start = source.skip(",?[ \t]*", end)
    if not source.match("#|//", start):
        return False
    return start == end or may_end_string(
        source, end, start, comment_end(source, start, start + TOKEN_WINDOW)
    )


def _is_separator(source, at):
    if source.symbol(at) == ".":
        return starts_quoted_member(source, source.skip_whitespace(at + 1))
    return source.symbol(at) in ",;"


def closes_again_on_line(source, at):
    """Whether the line goes on, after the root, with a quote and then a closing bracket."""
    stop = source.find("{[}]\n", at)
    return source[stop] in "}]" and source.find("\"'", at) < stop


@dataclass
class Closers:
    """The closing brackets ahead that nothing ahead opens."""

    found: str = ""
    # Whether the window ended before the search did.
    gave_up: bool = False
    # Whether a `"key":`, and whether a comma, was passed outside all brackets.
    passed_key: bool = False
    passed_comma: bool = False

    def agreement(self, expected):
        """How well they close containers that need `expected`, innermost first. More is better."""
        expected = expected.replace(")", "")
        agreed = max(n for n in range(len(self.found) + 1) if expected.startswith(self.found[:n]))
        is_exact = self.found == expected or (self.gave_up and expected.startswith(self.found))
        return agreed, is_exact


def closers_ahead(source, start, wanted=1, stops_at_key=False):
    closers, at, nesting, quote = Closers(), start, 0, None
    while len(closers.found) < wanted and not source.is_end(at):
        char = source[at]
        if stops_at_key and closers.passed_key:
            break
        if at - start >= BRACKET_WINDOW:
            closers.gave_up = True
            break
        if char == "\\":
            at += 1
        elif char == quote:
            closers.passed_key |= nesting == 0 and source[at + 1] == ":"
            quote = None
        elif quote:
            quote = None if char == "\n" else quote
        elif source.match(f"(?<!{ALNUM})[\"']", at):
            quote = char
        elif char == ",":
            closers.passed_comma |= nesting == 0
        elif char in "{[":
            nesting += 1
        elif char in "}]" and nesting:
            nesting -= 1
        elif char in "}]":
            closers.found += char
        elif source.match("```", at):
            break
        at += 1
    return closers


def goes_on(source, at):
    """Whether the document goes on after `at`, or what is there is prose after an open one."""
    closers = closers_ahead(source, at)
    return bool(closers.found) or closers.gave_up or closers.passed_key
