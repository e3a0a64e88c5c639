"""What is suspect in a value, however plainly it was written."""

import re
from itertools import pairwise

from .reading import scalars_in

PLACEHOLDER = re.compile(
    r"\.{3,}|…+|_{3,}|\?{3,}|<[^\W\d][\w /|-]*(?<!/)>|\[\w+(?: \w+)+\]|\{\{ *\w+ *\}\}|\$\{\w+\}"
)
ARGUMENT_EDGE = re.compile(
    r"</(?:parameter|arg_value|invoke|function|tool_call)>\s*(?:<|\Z)"
    r'|(?!\A)<(?:parameter[ =]|arg_key>)|<\|"\||</?｜DSML｜'
)
CALL_START = re.compile("<(?:function=|invoke |tool_call>)")
# A valid escape where a backslash was more likely meant.
EATEN_BACKSLASH = re.compile(
    r"""(?<![\w\[])[A-Z]:\\(?:[bfrt]|n[a-z])[a-z]  # After a drive.
    | (?:\A|\ )[\w.-]*[A-Za-z][\w.-]*\\[bfrt][a-z][\w\\-]+\.[a-z]{1,4}(?:\Z|\ )  # In a file's path.
    | \A(?:\.\.?|%\w+%)\\[bfrt][a-z][\w\\.-]*\Z  # After a folder.
    | (?:\A|[ '(|^/])\\b[A-Za-z]{2} | [A-Za-z]{2}\\b(?:\Z|[')|$/])  # At a word's edge.
    """,
    re.X,
)


def has_eaten_backslash(raw, escapes):
    """Whether one of the valid escapes, given by their offsets, stands in a path or a pattern."""
    spans = [range(*found.span()) for found in EATEN_BACKSLASH.finditer(raw)]
    return any(at in span and raw[at + 1] in "bfnrt" for at in escapes for span in spans)


def of_string(raw, content):
    if "\x1b" in raw:
        yield "terminal_code"
    if re.search("[\ud800-\udfff]", content):
        yield "lone_surrogate"
    # Markup that opens in the string is its content.
    if (edge := ARGUMENT_EDGE.search(content)) and not CALL_START.search(content[: edge.start()]):
        yield "swallowed_markup"


def begins_with_ellipsis(comment):
    return re.match(r"(?:/[/*]|#|<!--)\s*(?:\.\.\.|…)", comment)


def is_elision(gap, text, starts, in_object):
    """Whether the gap before a closing bracket has a comment where items would stand."""
    if not starts or re.search(r"\.\.\.|…|[\r\n]\s*[/#<]", gap):
        return bool(re.search("[/#<]", gap))
    # Behind the last comma, it may be a note on its line, as the lines before it have.
    is_note = in_object and text[: starts[-1]].rstrip(" \t").endswith("\n")
    has_notes = len(starts) > 1 and re.search(r",\s*[/#]", text[starts[-2] : starts[-1]])
    return bool(re.match(r"\s*,\s*[/#<]", gap)) and not (is_note or has_notes)


def has_split_number(text, starts):
    """Whether `1,200` stands among items that have white space after their commas."""
    is_group = re.compile(r"-?[0-9]{1,3},[0-9]{3}(?![0-9])").match
    has_group = any(is_group(text, one) for one, _ in pairwise(starts))
    return has_group and any(text[start - 1].isspace() for start in starts[1:])


def count_placeholders(data):
    """How many of the scalars are placeholders, and how many are real."""
    filled = [one for one in scalars_in(data) if one or one is False]
    count = sum(isinstance(one, str) and bool(PLACEHOLDER.fullmatch(one)) for one in filled)
    return count, len(filled) - count
