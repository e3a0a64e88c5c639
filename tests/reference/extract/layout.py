"""Which brackets start JSON, how a container stands on its lines, and when it is only writing."""

import re
import string

from ..reading import Container
from ..reply import marker_at, starts_line
from ..source import ALNUM, ASCII_SPACE
from ..tolerant import quotes
from ..tolerant.lookahead import ELLIPSIS, member_at, skip_blank, starts_quoted_member, starts_value

# What Markdown puts around a value.
DECORATION = " \t`*"


def opens_json(source, at, is_set_off):
    """Whether the bracket at `at` is worth reading from. One that `is_set_off` does not stand in
    mid-sentence."""
    is_quoted_sign = source.match(rf"(?:(?<=\").\"|(?<=').'|(?<=`).`)(?!{ALNUM})", at)
    is_closed_comment = source.match(r".(?:#|/(?!\*))[^{\[}\]\n]*[}\]]", at)
    if is_quoted_sign or is_closed_comment:
        return False
    first = skip_blank(source, at + 1)
    if source.is_end(first):
        return True
    is_on_next_line = source.has_line_break(at, first)
    if source[at] == "[":
        is_list = is_on_next_line or source.match(r"[^,\[\]\n]*,", first)
        return source[first] in "](" or starts_value(source, first) or (is_set_off and is_list)
    if source[first] == "{":
        key = skip_blank(source, first + 1)
        if is_set_off:
            return member_at(source, key)
        return not is_on_next_line and starts_quoted_member(source, key)
    if source[first] == "}" or quotes.opening(source, first) or member_at(source, first):
        return True
    return is_set_off and (
        is_on_next_line
        # A key that is cut, or has an equals sign.
        or source.match(r"\w+(?:\Z|[ \t]*=)", first)
        or (source.match(ELLIPSIS, first) and source.match(r"[^:{}]*:", first))
    )


def is_stray_closer(source, at):
    """Whether the closing bracket at `at`, which nothing opened, ends what looks like JSON."""
    before = source[:at].rstrip(" \t")
    is_interval = source[at] == "]" and re.search(r"\([^()\[\]{}\"'\n\r]*\Z", before)
    is_quoted_sign = re.search(r"[A-Za-z] [\"']\Z", before) and source[at + 1] == before[-1]
    value_end = r"(?:\A|[0-9\n\r\"'}\],]|true|false|null|none|nan|infinity)\Z"
    return re.search(value_end, before, re.A | re.I) and not (is_interval or is_quoted_sign)


def standing_after_lead(source, at):
    lead = source.skip_back(DECORATION, at)
    if source[lead - 1] in ":：":
        return "labelled"
    return "apart" if starts_line(source, lead) else "in sentence"


def end_of_lead(source, start):
    """The end of the words before the value at `start`, or before its fence."""
    gap = ASCII_SPACE + "`*>"
    end = source.skip_back(gap, start)
    language = source.skip_back(string.ascii_letters + string.digits, end)
    is_fenced = source[language - 1] == "`" and source[end] in "\n\r"
    return source.skip_back(gap, language) if is_fenced else end


def ends_line(source, reading):
    """Whether nothing that matters follows a value on its line."""
    at = source.skip(f"[{DECORATION}.,;]*。?", reading.end)
    if source[at] == "/":
        return source[at + 1] in "/*"
    if source[at] in "<{[}":
        # Otherwise a row of values, or a stray bracket.
        return marker_at(source, at) or (source[at] != "<" and not is_citation(reading))
    has_closed_fence = source[reading.end : at].count("`") >= 3
    return source[at] in "\n\r#]" or source.is_end(at) or has_closed_fence


def shape_of(reading):
    root = reading.root
    if not isinstance(root, Container):
        return "scalar"
    if root.is_object:
        return "object" if root.items else "empty object"
    values = [item.value for item in root.items]
    if any(isinstance(item, Container) for item in root.items):
        return "rows"
    if all(type(value) is int and 0 <= value < 1000 for value in values):
        return "citations" if values else "empty list"
    return "numbers" if any(type(value) in (int, float) for value in values) else "words"


def is_record(shape):
    return shape in ("object", "empty object", "rows")


def is_citation(reading):
    """Whether the value looks like `[3]`."""
    return shape_of(reading) == "citations" and len(reading.data) == 1


def is_remark(source, reading):
    """Words in brackets, or a citation just after a fence, even on a line of their own."""
    if is_citation(reading):
        return source[: reading.start].rstrip(ASCII_SPACE).endswith("```")
    return "bare_value" in reading.kinds and not is_record(shape_of(reading))


def writing(source, reading, in_sentence, wants_scalars):
    """Whether a container is "data", an "aside" that prose may write, or "noise"."""
    shape, kinds, items = shape_of(reading), reading.kinds, reading.root.items
    is_cut, is_guessed = reading.grade == "truncated", reading.grade == "guessed"
    has_words = kinds & {"bare_value", "stray_text", "wrong_bracket"}
    opens_key = source[source.skip_whitespace(reading.start + 1)] in "\"'"
    written = source[reading.start : reading.end]
    leaves_inline_code = source.match("(?<= `)", reading.start) and re.match("[^\n]*`.*\n", written)
    if leaves_inline_code and (is_cut or is_guessed):
        return "noise"
    if shape == "empty object" and in_sentence and "comment" in kinds and not is_cut:
        return "noise"
    if shape == "empty object" and not is_cut and (in_sentence or (is_guessed and not opens_key)):
        return "noise" if is_guessed or source.match(r"(?<=\w)", reading.start) else "aside"
    if reading.root.is_object and in_sentence and _has_bare_first_key(source, reading):
        return "aside"
    if is_record(shape):
        is_wiki_link = len(list(reading.root.walk())) == 3 and source.match(r"\[\[", reading.start)
        is_doubtful = has_words if shape == "rows" else is_cut or is_guessed
        return "noise" if is_doubtful and (is_wiki_link or _runs_off(source, reading)) else "data"
    # `[see below]` and `[...]`
    if "bare_value" in kinds if len(items) == 1 else not items and "placeholder" in kinds:
        return "noise"
    if not in_sentence:
        return "data"
    if has_words or _is_reference(source, reading):
        return "noise"
    if not items and not is_cut:
        return "aside" if written == "[]" else "noise"
    return "data" if wants_scalars and not is_guessed else "aside"


def _runs_off(source, reading):
    """Whether a bracket in mid-sentence, which did not start like a record, has swallowed lines."""
    start = reading.start
    first = skip_blank(source, start + 1)
    is_loose = {
        "[": source[first] not in "{[(",
        "{": source[first] != "{" and not member_at(source, first),
    }.get(source[start])
    return (
        is_loose
        and standing_after_lead(source, start) == "in sentence"
        and source[start - 1] != ">"
        and not source.has_line_break(start, first)
        and source.has_line_break(start, source.skip_whitespace(reading.end))
    )


def _is_reference(source, reading):
    """Whether a list of scalars in mid-sentence is an index, a link's text or a numbered source."""
    start, end = reading.span
    is_source = source[start - 1] == "." or source[end] == "[" or starts_line(source, start)
    is_index = source.match(r"(?<=[\w)\]\\])", start)
    return is_index or source[end] == "(" or (is_citation(reading) and is_source)


def _has_bare_first_key(source, reading):
    first = skip_blank(source, source.skip(r"\{*", reading.start))
    if source.is_end(first) or quotes.opening(source, first):
        return False
    member = member_at(source, first)
    return not (member and source[member.after_colon - 2] == '"')


def is_quoted(source, reading):
    """Whether the value starts a line of a block quote."""
    margin = source.skip_back(DECORATION, reading.start)
    return source[margin - 1] == ">" and starts_line(source, margin)


def name_quote_marks(source, reading):
    """In a block quote, the marks between a value's lines are no stray text."""
    for index, fix in enumerate(reading.fixes if is_quoted(source, reading) else []):
        if fix.kind == "stray_text" and source[fix.start : fix.end] == ">":
            reading.fixes[index] = fix._replace(kind="block_quote")


def is_quoted_answer(source, reading):
    """Whether a string that is not in JSON's own quotes is rather a wrapper around the answer."""
    is_triple = "triple_quotes" in reading.kinds
    is_named = is_triple and source.match("(?i)json", reading.start + 3)

    def opens_answer(at):
        if is_triple and source[at] in "{[" and starts_line(source, at):
            return True
        return source[at] == "{" and starts_quoted_member(source, source.skip_whitespace(at + 1))

    return (
        quotes.opening(source, reading.start)
        and reading.kinds & {"triple_quotes", "single_quotes", "curly_quotes"}
        and (is_named or any(map(opens_answer, range(reading.start, reading.end))))
    )
