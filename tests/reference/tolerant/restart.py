"""A value that the model broke off and began again.

Read as one, the two attempts merge. So a reading that had to guess at a bracket like its own first
one, and that does not go on after the value which starts there, is ended before that bracket.
"""

import re

from ..source import ANY_SPACE, ASCII_SPACE
from .layout import indentation
from .lookahead import WRAPPER_END, starts_quoted_member

# How many characters of a value's opening are compared, white space aside.
LONGEST_OPENING = 64
# The guesses by which a second attempt can be drawn into the first.
MERGING = {
    *["inner_quote", "missing_quote", "missing_comma", "missing_colon"],
    *["missing_bracket", "extra_bracket", "bare_value", "stray_text"],
}


def end_of_first_attempt(source, reading, read_at):
    """Where the reading should have ended, if a second attempt follows. `read_at` reads one."""
    opener = source[reading.start]
    if opener not in "{[" or not reading.kinds & {*MERGING, "truncated"}:
        return None
    for at in range(reading.start + 1, reading.end):
        is_candidate = source[at] == opener and _may_restart_at(source, reading, at)
        if is_candidate and _ends_with(source, reading, read_at(at)):
            before = source[:at].rstrip(ASCII_SPACE)
            return len(re.sub(r"`{3,}[A-Za-z0-9]*\Z", "", before).rstrip(ASCII_SPACE))
    return None


def _may_restart_at(source, reading, at):
    """Whether the bracket at `at` looks like the reading's first, and took a guess to get past."""
    previous_end, colon = source.skip_back(ASCII_SPACE, at), source.find(":", at)
    is_nested = source[:previous_end].endswith(('":', "':")) or (
        source[previous_end - 1] in "[]{}" and not source.has_line_break(previous_end, at)
    )
    if is_nested or previous_end == reading.start + 1:
        return False

    def opening(start):
        head, colon, _ = re.sub(f"[{ANY_SPACE}]", "", source[start:]).partition(":")
        return head if colon and len(head) < LONGEST_OPENING else None

    own, first = source.column(at), indentation(source, reading.start)
    is_below_start = (
        source[at] == "{"
        and None not in (own, first)
        and own <= first
        and starts_quoted_member(source, source.skip_whitespace(at + 1))
    )

    def is_here(fix):
        # Words of apology before a colon pass for a key.
        if fix.kind == "bare_key":
            return fix.end + 1 == previous_end and " " in source[fix.start : fix.end]
        return fix.kind in MERGING and fix.end >= previous_end and fix.start < colon

    is_alike = is_below_start or (opening(at) and opening(at) == opening(reading.start))
    return is_alike and any(map(is_here, reading.fixes))


def _ends_with(source, reading, second):
    """Whether the second value stands by itself, and the reading has no end of its own after it."""
    token = source.skip_whitespace(second.end)
    ends_line = source.match(rf"[ \t]*(?:[\n\r]|\Z|{WRAPPER_END})", second.end)
    is_set_off = source.starts_line(second.start) or (ends_line and "truncated" not in second.kinds)
    is_left_open = "truncated" in reading.kinds or any(
        fix.kind == "missing_bracket" and fix.start == reading.end for fix in reading.fixes
    )
    return is_set_off and source[token] not in ",]}\"'\\" and (token >= reading.end or is_left_open)
