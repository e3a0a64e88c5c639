"""When a value that stands out may not be the answer after all.

A later value in mid-sentence is mostly a remark on the answer. It is a rival when it has the same
shape, and the words or the layout say that it is the answer or the other an example.
"""

import re
import string

from ..source import ASCII_SPACE
from .context import DECORATION, is_citation, is_set_off

EXAMPLE_WORDS = r"example|e\.g|for instance|template|schema:|input:|expected|you gave"
ANSWER_WORDS = "answer|actually|correct|final|should be|boxed"
# How far before a value such words count.
LONGEST_LEAD = 80
# These take back what went before, so they count on earlier lines too, and from further away.
RETRACTING_WORDS = (
    "sorry|apolog|oops|whoops|wait|hmm|mistake|wrong|incorrect|typo|i mean|scratch that|ignore"
    "|disregard|second thought|reflection|reconsider|revis|updat|fixed|rather|instead|actually"
    "|correction"
)
LONGEST_RETRACTION = 240
# Where none of these is, the words above could be there in another language.
ENGLISH_WORDS = (
    "the|if|would|not|with|of|to|it|for|this|that|and|or|you|note|here|when|like|such|than|be|are"
    "|is|use|means|see|from|otherwise"
)
# What leads to `[3]` when it is a value and no citation.
LINKING_WORDS = "is|are|was|were|be|as|get|gives|returns|just|only"


def cast_by(source, earlier, later):
    """What a value says about an earlier one that outranks it: that it is an "example", that the
    question is "open", or None."""
    if not earlier.root or not later.root:
        return None
    is_alike = _has_shape_of(later, earlier)
    is_apart = is_set_off(source, later.start) or _follows_bullet(source, later.start)
    is_record = isinstance(later.data, dict) and later.data
    if (is_alike or (is_apart and is_record)) and _is_example(source, earlier.start):
        return "example"
    if is_alike and (is_apart or _may_be_called_answer(source, earlier.end, later.start)):
        return "open"
    return None


def _may_be_called_answer(source, after, start):
    english = re.finditer(f"(?<![a-z])(?:{ENGLISH_WORDS})(?![a-z])", source.text, re.ASCII | re.I)
    lead = range(max(after, start - LONGEST_RETRACTION), start + 1)
    return _is_called_answer(source, after, start) or not any(w.end() in lead for w in english)


def _is_called_answer(source, after, start):
    """Whether the words between `after` and the value at `start` put it in another's place."""
    retraction = re.compile(f"(?<![a-z])(?:{RETRACTING_WORDS})", re.ASCII | re.IGNORECASE)
    lead = max(after, start - LONGEST_RETRACTION)
    return _line_has(source, start, ANSWER_WORDS) or retraction.search(source.text, lead, start)


def is_presented(source, after, start):
    """Whether the sentence presents the `[3]` at `start` as a value; one ended at `after`."""
    if source[start - 1] in string.ascii_letters:
        return False
    before = source[: source.skip_back(DECORATION, start)]
    link = re.search(rf"(?:[:：=]|(?<![a-z])(?:{LINKING_WORDS}))\Z", before, re.ASCII | re.I)
    return link or (after is not None and _is_called_answer(source, after, start))


def _has_shape_of(later, earlier):
    """A piece that a remark quotes has fewer keys than the whole, or other elements."""
    own, wanted = later.data, earlier.data
    if isinstance(own, dict) and isinstance(wanted, dict):
        return len(later.root.keys) >= len(earlier.root.keys) and own.keys() >= wanted.keys()
    if isinstance(own, list) and isinstance(wanted, list) and not is_citation(later):
        return not (own and wanted) or isinstance(own[0], str) == isinstance(wanted[0], str)
    return False


def _is_example(source, start):
    """Whether the line that leads to the value at `start`, or to its fence, calls it an example."""

    def back(characters, at):
        return max(source.skip_back(characters, at), at - LONGEST_LEAD)

    end = back(ASCII_SPACE, start)
    fence_name = back(string.ascii_letters + string.digits, end)
    if source[fence_name - 1] == "`":
        end = back("`" + ASCII_SPACE, fence_name)
    is_format = re.search(r"(?:\A|[\n\r])(?ai:format):\Z", source[:end])
    return is_format or _line_has(source, end, EXAMPLE_WORDS)


def _follows_bullet(source, start):
    bullet = source.skip_back(DECORATION, start) - 1
    return source[bullet] in "->" and is_set_off(source, bullet)


def _line_has(source, end, words):
    """Whether one of `words` starts a word shortly before `end`, on its line."""
    pattern = re.compile(rf"(?<![a-z])(?:{words})[^\n\r]*\Z", re.ASCII | re.IGNORECASE)
    return pattern.search(source.text, end - LONGEST_LEAD, end)
