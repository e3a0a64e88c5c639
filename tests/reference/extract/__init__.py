"""The values of a reply, and the fixes for the text around them."""

from ..fix import GRADE_OF, Fix
from ..source import ANY_SPACE, JSON_SPACE
from .choice import best, content_of, every
from .search import Search

__all__ = ["best", "every", "search"]


def search(source, task, choose):
    """The readings that `choose` keeps, each with fixes for the text up to its neighbours."""
    found = Search(source, task)
    readings = choose(found)
    for index, reading in enumerate(readings):
        start = readings[index - 1].end if index else 0
        end = readings[index + 1].start if index + 1 < len(readings) else len(source)
        if len(readings) > 1:
            reading.fixes.append(Fix("sibling", *reading.span))
        around = [
            *_fixes_for_gap(source, found.markup, start, reading.start),
            *_fixes_for_gap(source, found.markup, reading.end, end),
        ]
        reading.fixes += around
        has_text = any(GRADE_OF[fix.kind] == "extracted" and fix.kind != "bom" for fix in around)
        if has_text and content_of(reading) != "filled":
            reading.fixes.append(Fix("template", *reading.span))
    return readings


def _fixes_for_gap(source, markup, start, end):
    """The markup in a gap, and the rest of it as prose."""
    for fix in markup:
        if start <= fix.start and fix.end <= end:
            yield from _fix_for_prose(source, start, fix.start)
            yield fix
            start = fix.end
    yield from _fix_for_prose(source, start, end)


def _fix_for_prose(source, start, end):
    start, end = source.skip(f"[{JSON_SPACE}]+", start), source.skip_back(JSON_SPACE, end)
    if start < end:
        yield Fix("prose" if source[start:end].strip(ANY_SPACE) else "whitespace", start, end)
