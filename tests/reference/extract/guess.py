"""The best guess among rivals. Only here do the words of a reply count."""

import re
import string

from ..source import ASCII_SPACE

FOR = (
    "final|answer is|answer:|actual|correct|revised|should be|my "
    "|endgültig|richtig|definitiv|итог|最终|最終|正确|正しく|答案"
)
AGAINST = (
    r"draft|attempt|example|e\.g|instance|template|format:|input"
    "|would|could|if |not |than|instead of|such as|like |previous"
    "|beispiel|entwurf|exemple|ejemplo|пример|例|如果|初稿|下書き"
)
CUE = re.compile(f"(?<![a-z])(?:({FOR})|{AGAINST})", re.ASCII | re.IGNORECASE)
CLAUSE_END = "[\n\r}。，]|[,.;!?] "
LONGEST_CLAUSE = 80


def likelihood(source, candidate):
    is_weak = candidate.standing == "aside" or candidate.doubt is not None
    weight = _last_cue(source, candidate.reading.start) - is_weak
    return candidate.fit == "rival", candidate.content == "filled", weight, candidate.reading.start


def _last_cue(source, start):
    """What the clause that leads to a value, or to its fence, makes of it: 1, -1 or 0."""
    gap = ASCII_SPACE + "`*>"
    end = source.skip_back(gap, start)
    language = source.skip_back(string.ascii_letters + string.digits, end)
    if source[language - 1] == "`" and source[end] in "\n\r":
        end = source.skip_back(gap, language)
    for at in reversed(range(max(end - LONGEST_CLAUSE, 0), end)):
        if at < end - 1 and source.match(CLAUSE_END, at):
            break
        if cue := CUE.match(source.text, at):
            return 1 if cue[1] else -1
    return 0
