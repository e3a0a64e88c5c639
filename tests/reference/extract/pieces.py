"""What shows a value to be a piece of something larger: of other JSON, or of other syntax."""

import re

from ..reply import marker_at, starts_line
from ..source import ANY_SPACE, ASCII_SPACE
from ..tolerant.lookahead import (
    member_at,
    member_form,
    starts_member,
    starts_quoted_member,
    starts_value,
)
from .layout import standing_after_lead

YAML_LINE = r"[ \t-]*+[a-z][\w-]*:[ \t\n\r\f]"


def ends_with(pattern, text):
    return re.search(rf"(?:{pattern})\Z", text, re.ASCII)


def json_beside(source, reading):
    """The span of a `"key":`, an element or a string's end that the value may belong to."""
    lead = source[: reading.start].rstrip(ASCII_SPACE)
    if key_end := ends_with("[\"'] *:", lead):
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


def _is_among_members(source, name, reading):
    """Whether a comma joins a `name: value` to a line of the same form."""
    member = rf"[{ANY_SPACE}]*[\w-]+:"
    line_before = re.split("[\n\r]", source[: name.start()].rstrip(ASCII_SPACE))[-1]
    follows_one = line_before.endswith(",") and re.match(member, line_before, re.ASCII)
    return follows_one or source.match(rf",[ \t]*[\n\r]{member}", reading.end)


def is_in_other_syntax(source, reading, is_fenced):
    """Whether a value stands in a program, a command, a table, XML or YAML."""
    before, after = source[: reading.start], source[reading.end :]
    *earlier_lines, line = re.split("\r\n|[\n\r]", before)
    follows_key = earlier_lines and re.match(YAML_LINE, earlier_lines[-1] + "\n", re.ASCII)
    precedes_key = re.match(rf"[ \t]*(?:\r\n|[\n\r]){YAML_LINE}", after, re.ASCII)
    is_key = re.fullmatch(
        r"(?:[ \t][ \t-]*+[\w-]+|(?:-[ \t-]*[ \t])?[a-z][\w-]*):[ \t]*", line, re.A
    )
    return any(
        [
            ends_with(r"=[ \t]*|\|[ \t`*]*", line),
            re.match(r"[ \t`*]*\||(?i:</td>)|\.\w+\(", after, re.ASCII),
            _is_string_of_a_command(source, reading),
            is_key and (follows_key or precedes_key),
            re.fullmatch(r"[ \t>]*-[ \t]*", line) and follows_key,
            earlier_lines and re.fullmatch(rf"[ \t]{'*' if is_fenced else '+'}[a-z]+[ \t]*", line),
            _after_plain_closing_tag(source, _after_plain_closing_tag(source, reading.end)),
            ends_with(r"<<['\"\- ]*[A-Z]+['\"\n\r]*[\n\r][ \t]*", before),
        ]
    )


def _after_plain_closing_tag(source, end):
    at = end and source.skip_whitespace(end)
    tag = at and source.match(r"</(?!(?i:code|pre|b|strong)>)[\w-]*>", at)
    return tag.end() if tag and not marker_at(source, at) else None


def _is_string_of_a_command(source, reading):
    """A sentence or a label may quote its answer too."""
    quote = reading.start - 1
    if source[quote] not in "\"'" or source[reading.end] != source[quote]:
        return False
    lead = source[:quote].rstrip(" ")
    return {
        "labelled": lead[-2:-1] in ("'", '"'),
        "apart": False,
        "in sentence": lead.endswith("=") or source[reading.end + 1] not in ".。",
    }[standing_after_lead(source, quote)]


def is_argument(source, reading, previous_end, was_argument):
    """Whether a value is among a call's arguments, as the one that ended before it may be."""
    lead = source.skip_back(ASCII_SPACE, reading.start)
    is_named = source[lead - 1] == ":" and source[reading.end] in "),"
    if source[lead - 1] not in "(," and not is_named:
        return False
    # For each open parenthesis, whether it is a call's. No call holds a fence.
    calls, is_in_earlier_call = [], was_argument
    for sign in re.compile(r"[()]|```").finditer(source.text, previous_end, lead):
        if sign[0] == "(":
            calls.append(bool(source.match(r"(?<=\w)", sign.start())))
        elif sign[0] == ")" and calls:
            calls.pop()
        else:
            calls, is_in_earlier_call = [], False
    return any(calls) or is_in_earlier_call
