"""The best guess among rivals. Only here do the words of a reply count."""

import re

from .layout import end_of_lead

FOR = (
    "final|answer is|answer:|actual|correct|revised|should be|my "
    "|endgültig|richtig|definitiv|итог|最终|最終|正确|正しく|答案"
    "|mein |mon |mi |meu |mio |мой |我的|应该是|应为|korrekt"
)
AGAINST = (
    r"draft|attempt|example|e\.g|instance|template|format:|input"
    "|would|could|if |not |than|instead of|such as|like |previous"
    "|beispiel|entwurf|exemple|ejemplo|пример|例|如果|初稿|下書き"
    "|otherwise|alternativ|submission|graded|output was|said|wrote"
    "|wäre|serait|sería|seria|sarebbe|бы |場合|esempio|exemplo"
)
CUE = re.compile(f"(?<![a-z])(?:({FOR})|{AGAINST})", re.ASCII | re.IGNORECASE)
OPENING = re.compile(
    "[ \t]*(?:(no,|sorry|wait|oops|actually|nein,|non,|Нет,|不对|いいえ)"
    "|if |had |wenn |falls |si |se |Если |如果|若|もし)",
    re.ASCII | re.IGNORECASE,
)
SENTENCE_END = "[\n\r}。]|[.!?] "
CLAUSE_END = "，|[,;] "
LONGEST_LEAD = 80


def likelihood(source, candidate):
    is_weak = candidate.standing == "aside" or candidate.doubt is not None
    cue = _last_cue(source, candidate.reading.start)
    weight = (0 if not cue else 1 if cue[1] else -1) - is_weak
    is_filled = (candidate.content == "filled", not candidate.looks_like_form)
    return candidate.fit == "rival", is_filled, weight, candidate.reading.start


def _last_cue(source, start):
    """The last cue in the clause that leads to a value, or else the one that opens its sentence."""
    end, is_in_clause = end_of_lead(source, start), True
    for at in reversed(range(max(end - LONGEST_LEAD, -1), end)):
        is_inside = at < end - 1
        if at < 0 or (is_inside and source.match(SENTENCE_END, at)):
            return OPENING.match(source.text, at + 1)
        is_in_clause = is_in_clause and not (is_inside and source.match(CLAUSE_END, at))
        if is_in_clause and (cue := CUE.match(source.text, at)):
            return cue
    return None
