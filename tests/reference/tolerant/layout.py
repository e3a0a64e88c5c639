"""Lines as a witness: with one member to a line, all indented alike, they show where each ends."""

import re

from ..reading import Undecided

# A quotation has no letter against its outside. Nor has it spaces against both its insides, as in
# `"a " + b + " c"`, unless it is the argument of a call.
QUOTATION = re.compile(
    r'(?<![A-Za-z0-9".])"(?! (?:[^"\n]* )?"[^)`\]])[^"\n]*"(?![A-Za-z0-9"])(?![\]}] )|„[^"\n]*"'
)


def indentation(text, starts):
    """What the members that begin at `starts` have before them on their lines, or None."""
    indents = {text[:start].rpartition("\n")[2] for start in starts}
    return indents.pop() if len(indents) == 1 and not min(indents).strip(" \t") else None


def shows_missing_comma(text, starts, in_object):
    """Whether the last of the members is surely a new one, and no remark or continuation."""
    previous, last = text[starts[-2] : starts[-1]].rstrip(), text[starts[-1] :]
    if in_object:
        is_new = (previous[0] in "\"'“") == (last[0] in "\"'“")
    else:
        is_new = not last.startswith(("+", '" ', "- ")) and not previous.endswith(' "')
    return is_new and indentation(text, starts) is not None


def last_quote(text, start, starts):
    """Where a string ends that begins at `start` and holds quotations, or None."""
    if (indent := indentation(text, starts)) is None:
        return None
    ending = re.compile(rf'"[ \t]*,?[ \t]*\r?\n(?:\s*(?:[\]}}]|\Z)|\s*^{indent}\S)', re.M)
    if not (end := ending.search(text, start)):
        return None
    content = re.sub(r"(?s)\\.", "··", text[start : end.start()])
    # `""a""` may be a string quoted twice, and `. "b": "c"` another member.
    outside_braces = re.sub(r"\{.*\}", "", content)
    if re.fullmatch(r'"[^"]*"', content) or re.search(r'"[^"]*": *"[^"]*"\Z', outside_braces):
        return None
    if '"' in QUOTATION.sub("", content):
        return None
    if any(content.count(one) < content.count(other) for one, other in ("[]", "{}")):
        raise Undecided("quotation beside a stray bracket")
    return end.start()
