"""What shows a value to be a piece of other JSON."""

import re

from ..reply import starts_line
from ..source import ANY_SPACE, ASCII_SPACE
from ..tolerant.lookahead import (
    member_at,
    member_form,
    starts_member,
    starts_quoted_member,
    starts_value,
)


def ends_with(pattern, text):
    return re.search(rf"(?:{pattern})\Z", text, re.ASCII)


def json_beside(source, reading):
    """The span of a `"key":`, an element or a string's end that the value may belong to."""
    lead = source[: reading.start].rstrip(ASCII_SPACE)
    key_end = ends_with("[\"'] *:", lead)
    is_below = source.has_line_break(len(lead), reading.start)
    if key_end and not (is_below and _ends_quotation(lead[: key_end.start() + 1])):
        return key_end.span()
    name = ends_with(r"\w+ *:", lead)
    if name and starts_line(source, name.start()) and _is_among_members(source, name, reading):
        return name.span()
    # The value's last bracket may be part of a string, as in `[1, ]// x"]`.
    if rest := source.match(r'(?![ \t\r])[^"\n{\[]+(?<![, ])"(?=[,:\]}\r\n])', reading.end):
        return rest.span()
    after = source.skip_whitespace(reading.end)
    has_comma = source[after] == ","
    key = source.skip_whitespace(after + 1) if has_comma else after
    if starts_quoted_member(source, key) and (has_comma or starts_member(source, key)):
        return after, member_at(source, key).after_colon
    if has_comma and member_form(source, key) == "cut":
        return after, len(source)
    is_element = source.match('"|[-+.0-9A-Za-z]+,', key) and starts_value(source, key)
    return (after, key + 1) if has_comma and is_element else None


def _ends_quotation(text):
    """Whether the last quote closes a quotation that follows a word, as no key does."""
    quote = text[-1]
    found = ends_with(f"([^ ])( *){quote}[^{quote}\n\r]*{quote}", text)
    return found and found[1].isalpha() and (found[2] or not found[1].isascii())


def _is_among_members(source, name, reading):
    """Whether a comma joins a `name: value` to a line of the same form."""
    member = rf"[{ANY_SPACE}]*[\w-]+:"
    line_before = re.split("[\n\r]", source[: name.start()].rstrip(ASCII_SPACE))[-1]
    follows_one = line_before.endswith(",") and re.match(member, line_before, re.ASCII)
    return follows_one or source.match(rf",[ \t]*[\n\r]{member}", reading.end)
