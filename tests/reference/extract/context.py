"""Telling JSON from prose by a bracket's surroundings and by what it holds."""

import re

from ..reading import Container
from ..source import ALNUM, ANY_SPACE, ASCII_SPACE
from ..tolerant import quotes
from ..tolerant.lookahead import (
    ELLIPSIS,
    member_at,
    member_form,
    skip_blank,
    starts_member,
    starts_quoted_member,
    starts_value,
)
from .markup import marker_at

# What Markdown puts around a value.
DECORATION = " \t`*"


def opens_json(source, at, is_set_off):
    """Whether the bracket at `at` is worth reading from. One that `is_set_off` does not stand in
    mid-sentence."""
    is_quoted_sign = source.match(rf"(?:(?<=\").\"|(?<=').'|(?<=`).`)(?!{ALNUM})", at)
    if is_quoted_sign:
        return False
    first = skip_blank(source, at + 1)
    if source.is_end(first):
        return True
    if source[at] == "[":
        is_list = source.has_line_break(at, first) or source.match(r"[^,\]\n\0]{0,255},", first)
        return source[first] in "](" or starts_value(source, first) or (is_set_off and is_list)
    if source[first] == "{":
        key = skip_blank(source, first + 1)
        return starts_quoted_member(source, key) or (is_set_off and member_at(source, key))
    if source[first] == "}" or quotes.opening(source, first) or member_at(source, first):
        return True
    return is_set_off and (
        source.has_line_break(at, first)
        # A key that is cut, or has an equals sign.
        or source.match(r"\w+(?:\Z|[ \t]*=)", first)
        or (source.match(ELLIPSIS, first) and source.match(r"[^:}\0]{0,255}:", first))
    )


def is_set_off(source, at):
    """Whether `at` starts its line or follows a colon."""
    return source[source.skip_back(DECORATION, at) - 1] in "\n\r:："


def ends_line(source, reading):
    """Whether nothing that matters follows a value on its line."""
    at = source.skip(f"[{DECORATION}.,;]*。?", reading.end)
    if source[at] == "/":
        return source[at + 1] in "/*"
    if source[at] == "<":
        return marker_at(source, at) is not None
    if source[at] in "{[}":
        # A row of values, or a stray bracket.
        return not is_citation(reading)
    has_closed_fence = source[reading.end : at].count("`") >= 3
    return source[at] in "\n\r#]" or source.is_end(at) or has_closed_fence


def is_citation(reading):
    """Whether the value looks like `[3]`."""
    data = reading.data
    return type(data) is list and len(data) == 1 and type(data[0]) is int and 0 <= data[0] < 1000


def is_prose(source, reading, stands_out, wants_scalars):
    """Whether a container that was read is ordinary writing after all."""
    items, kinds = reading.root.items, reading.kinds
    is_cut, is_guessed = reading.grade == "truncated", reading.grade == "guessed"
    if reading.root.is_object:
        if not items and not is_cut:
            return not stands_out or is_guessed
        return not stands_out and _has_bare_first_key(source, reading)
    if any(isinstance(item, Container) for item in items):
        return False
    # `[see below]` and `[...]`
    is_phrase = "bare_value" in kinds if len(items) == 1 else not items and "placeholder" in kinds
    is_wanted = wants_scalars and (items or is_cut) and not is_guessed
    return is_phrase or not (stands_out or is_wanted)


def _has_bare_first_key(source, reading):
    first = skip_blank(source, source.skip(r"\{*", reading.start))
    if source.is_end(first) or quotes.opening(source, first):
        return False
    member = member_at(source, first)
    return not (member and source[member.after_colon - 2] == '"')


def is_quoted_answer(source, reading):
    """Whether a string that is not in JSON's own quotes is rather a wrapper around the answer."""

    is_triple = "triple_quotes" in reading.kinds
    is_named = is_triple and source.match("(?i)json", reading.start + 3)

    def opens_answer(at):
        if is_triple and source[at] in "{[" and source.starts_line(at):
            return True
        return source[at] == "{" and starts_quoted_member(source, source.skip_whitespace(at + 1))

    return (
        quotes.opening(source, reading.start)
        and reading.kinds & {"triple_quotes", "single_quotes", "curly_quotes"}
        and (is_named or any(map(opens_answer, range(reading.start, reading.end))))
    )


def leftover_beside(source, reading, is_in_code):
    """What shows a value to be a piece: a `"key":` or an element beside it, or a call's `name=`."""
    colon_end = source.skip_back(ASCII_SPACE, reading.start)
    if key_end := re.search("[\"'] *:\\Z", source[:colon_end]):
        return key_end.span()
    name = re.search(r"\w+ *:\Z", source[:colon_end], re.ASCII)
    is_key = name and source.starts_line(name.start())
    if is_key and (is_in_code or _is_among_members(source, name, reading)):
        return name.span()
    if source.match(f"(?<={ALNUM}=)", reading.start) and source[reading.end] in ",)":
        return reading.start - 1, reading.start
    # The value's last bracket may be part of a string, as in `[1, ]// x"]`.
    closing_quote = r'(?![ \t\r])[^"\n\0]{1,255}(?<![{\[, ])"(?=[,:\]}\r\n])'
    if rest := source.match(closing_quote, reading.end):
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
    member = rf"[{ANY_SPACE}]*\w+:"
    line_before = re.split("[\n\r]", source[: name.start()].rstrip(ASCII_SPACE))[-1]
    follows_one = line_before.endswith(",") and re.match(member, line_before, re.ASCII)
    return follows_one or source.match(rf",[ \t]*[\n\r]{member}", reading.end)


def is_stray_closer(source, at):
    """Whether the closing bracket at `at`, which nothing opened, ends what looks like JSON."""
    before = source[:at].rstrip(" \t")
    is_interval = source[at] == "]" and re.search(r"\([-0-9 ,.]*\Z", before)
    value_end = r"(?:\A|[0-9\n\r\"'}\],]|true|false|null|none|nan|infinity)\Z"
    return re.search(value_end, before, re.ASCII | re.IGNORECASE) and not is_interval
