"""What shows a value to stand in another syntax: a program, a command, a table, XML or YAML."""

import re

from ..reply import marker_at
from ..source import ASCII_SPACE
from .layout import DECORATION, end_of_lead, standing_after_lead
from .pieces import ends_with

YAML_LINE = r"[ \t-]*+[a-z][\w-]*:[ \t\n\r\f]"
YAML_KEY = r"(?:[ \t][ \t-]*+[\w-]+|(?:-[ \t-]*[ \t])?[a-z][\w-]*):"
HTML_WRAPPERS = "code|pre|b|strong|div|span"


def is_in_other_syntax(source, reading, is_fenced):
    """Whether a value stands in a program, a command, a table, XML or YAML."""
    before, after = source[: reading.start], source[reading.end :]
    *earlier_lines, line = re.split("\r\n|[\n\r]", before)
    follows_key = earlier_lines and re.match(YAML_LINE, earlier_lines[-1] + "\n", re.ASCII)
    precedes_key = re.match(rf"[ \t]*(?:\r\n|[\n\r]){YAML_LINE}", after, re.ASCII)
    is_key = re.fullmatch(rf"{YAML_KEY}[ \t]*", line, re.A)
    return any(
        [
            ends_with(r"=[ \t]*|\|[ \t`*]*", line),
            re.match(r"[ \t`*]*\||(?i:</td>)|\.\w+\(", after, re.ASCII),
            _is_string_of_a_command(source, reading),
            is_key and (follows_key or precedes_key),
            re.fullmatch(r"[ \t>]*-[ \t]*", line) and follows_key,
            earlier_lines and re.fullmatch(rf"[ \t]{'*' if is_fenced else '+'}[a-z]+[ \t]*", line),
            re.fullmatch(r"[ \t]+", line) and _opens_yaml_block(earlier_lines, precedes_key),
            ends_with(r"[a-z][ \t]*", line) and re.match(r";(?:[\n\r]|\Z)", after),
            # A field of CSV or TSV, a command's flag, and R's and Ruby's arrows.
            ends_with(r"[A-Za-z0-9](?:[,;]|[ \t]*\t)| -[\w-]*[a-z] [ \t]*| <[-<][ \t]*", line),
            re.match(r"\[[\"']| == ", after),
            _ends_nested_element(source, reading.end),
            ends_with(r" =[ \"'`\\]*(?<!```)(?<![ ])[ \t\r\f]*\n?[ \t\r\f]*", before),
            _follows_here_document(before),
            ends_with(
                r"(?<![^\n\r])[ \t>]*Observation:", source[: end_of_lead(source, reading.start)]
            ),
        ]
    )


def follows_code(source, start):
    """Whether a value has more than a label before it on its line. In a fence, that is code."""
    end = source.skip_back(DECORATION, start)
    is_in_sentence = standing_after_lead(source, start) == "in sentence"
    return is_in_sentence and "`" not in source[end:start] and source[end - 1] not in "}],>"


def _opens_yaml_block(lines, precedes_key):
    *earlier, line = ["", "", *lines]
    while not line and len(earlier) > 1:
        line = earlier.pop()
    follows_key = re.match(YAML_LINE, earlier[-1] + "\n", re.ASCII)
    is_among_keys = re.fullmatch(YAML_KEY, line, re.ASCII) and (follows_key or precedes_key)
    return is_among_keys or ends_with(r": [|>+-]+", line)


def _follows_here_document(before):
    lead = before.rstrip(ASCII_SPACE)
    opener = r"[^<\n\r]<<['\"\- ]*+[A-Za-z]\w{2,}+(?!>)[^<\n\r]*"
    return re.search("[\n\r]", before[len(lead) :]) and ends_with(opener, lead)


def _ends_nested_element(source, end):
    """Whether a value ends an element inside another, perhaps before siblings with no bracket."""
    at = _after_plain_closing_tag(source, end)
    while at and not _after_plain_closing_tag(source, at):
        sibling = source.match(r"<[A-Za-z][^<{\[]*", source.skip_whitespace(at))
        at = sibling and _after_plain_closing_tag(source, sibling.end())
    return at


def _after_plain_closing_tag(source, end):
    at = end and source.skip_whitespace(end)
    tag = at and source.match(rf"</(?!(?i:{HTML_WRAPPERS})>)[\w-]*>", at)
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
