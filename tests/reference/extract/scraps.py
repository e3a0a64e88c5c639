"""Broken JSON beside a plain value. It may be a rival, the rest of the value, or mere prose."""

import re
from collections import Counter

from ..reading import NeedsGuess, Undecided
from ..warnings import PLACEHOLDER

# Brackets are prose if they close and hold no quote or key, or if a sentence speaks of one.
PROSE_BRACKETS = re.compile(
    r"""(?:(?<=[^\n])[\[{]|\[(?=[A-Z]))[^\[\]{}"':\n]*[\]})]|(?<=[a-z] )[{}](?= [a-z]|\Z)"""
    r"|【[^【】\"]*】|(?<= )`[^`\"\n]*`"
)
SCRAP = re.compile(r"""[\[\]{}｛｝【】＂]|" *:|\A\s*"[^"]*\Z""")
# A line that begins an object or an array, and goes on to give it a scalar.
ATTEMPT = re.compile(
    r"""(?m)^(?:[\[{]\s*|["']\w+["']: *)*[\[{]\s*(?:["']\w+["']: *)?(?:"\w|[1-9])"""
)
# With words after it, it does not stand out, and only its shape could make it a rival.
IN_SENTENCE = re.compile(r"[\]}] *[^\W\d]")
# What follows a value that was closed too soon, or that is a member of another.
LEFTOVER = re.compile(r'\s*(?:[\]}]\s*(?:\Z|[,\]}])|,?\s*"[^"\n]*" *: *["\d\[{])')


def check(text, sections, found, counted):
    """Raises if there are scraps. Mostly, only their repair would tell whether they matter."""
    rest = "\n".join(section.prose(text) for section in sections)
    while (shorter := PROSE_BRACKETS.sub("", rest)) != rest:
        rest = shorter
    if not SCRAP.search(rest):
        return
    is_only_scraps = not counted and all(one.lead for one in found)
    if is_only_scraps or not all(one.reading.is_whole() for one in found):
        raise NeedsGuess
    is_attempt = ATTEMPT.search(rest) and not (PLACEHOLDER.search(rest) or IN_SENTENCE.search(rest))
    if counted and all(_is_member(one) or (is_attempt and _differs(one, text)) for one in counted):
        raise NeedsGuess
    raise Undecided("scraps of JSON beside a value")


def _is_member(one):
    return LEFTOVER.match(one.after) or re.search(r'[{,]\s*"[^"]*": *\Z', one.before)


def _differs(one, text):
    """Whether the value has words that the scraps lack, so that they are no copy of it."""
    rest = text[: one.reading.start] + text[one.reading.end :]
    written, read, scraps = (
        Counter(re.findall(r"\w+", it)) for it in (one.source, repr(one.data), rest)
    )
    return not written & read <= scraps
