"""Lines and indentation, as a second witness for a repair.

Where a container has one member to a line, the lines say where each member ends. A comma that is
missing there, and pairs of quotes before there, then have only one reading.
"""

import re

from ..reading import Container
from .lookahead import member_at, skip_blank, starts_quoted_member, starts_value

# A token further than this from the start of its line has no indentation to go by.
LONGEST_LINE = 256


def indentation(source, at):
    """The indentation of the line that `at` is on."""
    first = _first_on_line(source, at)
    return None if first is None else source.column(first)


def _first_on_line(source, at):
    start = max(source.text.rfind(line_break, 0, at) for line_break in "\n\r") + 1
    return source.skip_spaces(start) if at - start <= LONGEST_LINE else None


def _member_column(source, frame, value):
    """The indentation of a value's member, if it and the container's first are lined up."""
    indent, start = (
        source.column(skip_blank(source, frame.start + 1)),
        _first_on_line(source, value),
    )
    if start is None or source.column(start) != indent:
        return None
    if not frame.is_object:
        return indent if start == value else None
    member = member_at(source, start)
    is_own = member and member.form != "cut" and source.skip_spaces(member.after_colon) == value
    return indent if is_own else None


def is_on_next_line(reader):
    """Whether the member here, with no comma before it, is lined up below the one before."""
    source, at, top = reader.source, reader.at, reader.top
    previous = top.items[-1] if top.items else None
    if not previous or not (previous is reader.last or isinstance(previous, Container)):
        return False
    indent = _member_column(source, top, previous.start)
    if indent is None or source.column(at) != indent:
        return False
    if top.is_object:
        # Among quoted keys, `Note: 5` is a remark.
        is_bare_too = not starts_quoted_member(source, _first_on_line(source, previous.start))
        return starts_quoted_member(source, at) or (is_bare_too and member_at(source, at))
    # Python joins strings on successive lines, and its writers leave a space at the joint.
    are_strings = getattr(previous, "string", None) and source[at] in "\"'"
    has_joint = source[at + 1] == " " or source[: previous.end - 1].endswith((" ", "\\n"))
    is_element = top.closer == "]" and starts_value(source, at) and source[at] != "+"
    return is_element and not (are_strings and has_joint)


def confirms_quotations(source, frames, start, end, inner):
    """Whether a string is all the rest of its member's lines, and its inner quotes are paired."""
    if not frames or len(inner) % 2 or any(after - at > 1 for at, after in inner):
        return False
    frame, token = frames[-1], source.skip_whitespace(source.skip("[ \t]*,", end))
    indent, next_indent = _member_column(source, frame, start), source.column(token)
    if indent is None or next_indent is None:
        return False
    if source[token] == frame.closer:
        goes_on = next_indent <= indent
    else:
        goes_on = next_indent == indent and (not frame.is_object or member_at(source, token))

    def may_be_member(opening, closing):
        is_key = starts_quoted_member(source, opening)
        if source.starts_line(opening):
            return is_key or source.column(opening) == indent
        has_string = source.match('[ \t]*.[ \t]*"', closing + 1)
        return is_key and has_string and "{" not in source[start:opening]

    quotes = [at for at, _ in inner]
    return goes_on and all(
        _is_quotation(source, start, end, *pair) and not may_be_member(*pair)
        for pair in zip(quotes[::2], quotes[1::2], strict=True)
    )


def _is_quotation(source, start, end, opening, closing):
    """Whether two quotes are placed as a quotation's, and not as between two strings."""

    def is_word(char):
        # Scripts that put no space between words start here.
        return char.isalnum() and char < "\u2000"

    before, after, quoted = source[opening - 1], source[closing + 1], source[opening + 1 : closing]
    is_first, is_last = opening == start + 1, closing == end - 2
    opens = (
        is_first
        or source.match(r"(?<=\\[nrt])|(?<=[ (=`][bfru])", opening)
        or not (is_word(before) or before in '".!?)]}%;')
    )
    closes = is_last or not (is_word(after) or after == '"')
    is_padded = re.match("[ \t]", quoted) and quoted.endswith(" ") and before not in "`("
    is_expression = re.fullmatch(r"[ \t]*(?:\+.*|.*\+|\..*\() *", quoted)
    is_other = (is_first and is_last) or is_padded or is_expression
    return opens and closes and not is_other and not source.has_line_break(opening, closing)
