"""What is accepted but suspect."""

import math
import re

from .fix import Fix
from .reading import Container, path_of
from .reply import starts_line
from .schema.fit import passes_as_echo
from .tolerant.latex import suspicious_escape

# What a comment says when it stands in for content.
ELISION = re.compile(
    r"\.\.\.|…|(?<![a-z])(?:more|rest|etc|omitted|remaining|so on|truncated|continue[sd]"
    r"|additional|other fields|other items|brevity)(?![a-z])",
    re.ASCII | re.IGNORECASE,
)


def find(source, reading, schema=None):
    if schema and reading.root and passes_as_echo(schema, reading.data):
        yield Fix("schema_echo", *reading.span)
    yield from _amid_prose(source, reading)
    kinds = ("latex", "invalid_escape", "ambiguous_escape")
    decoded = {(fix.start, fix.end) for fix in reading.fixes if fix.kind in kinds}
    for node in reading.root.walk() if reading.root else ():
        yield from _about_node(source, node, decoded)
    for fix in reading.fixes:
        is_comment = fix.kind in ("comment", "ambiguous_comment")
        if fix.kind == "placeholder" or (is_comment and _elides(source, fix)):
            yield fix._replace(kind="elision")


def _elides(source, comment):
    """On the last line of its container, a comment explains no member."""
    is_last = (
        starts_line(source, comment.start) and source[source.skip_whitespace(comment.end)] in "]}"
    )
    return is_last or ELISION.search(source[comment.start : comment.end])


def _amid_prose(source, reading):
    """The last prose that follows the value or shares its line. Markdown's signs are no prose."""
    for fix in reversed(reading.fixes):
        words = source[fix.start : fix.end].rstrip(" \t\n\r\f`*>$,;'\"")
        is_beside = not source.has_line_break(fix.start + len(words), reading.start)
        if fix.kind == "prose" and words and (fix.start >= reading.end or is_beside):
            return [fix._replace(kind="amid_prose")]
    return []


def _about_node(source, node, decoded):
    start, end, path = node.start, node.end, path_of(node.place)
    if isinstance(node, Container):
        seen = set()
        for key in node.keys:
            if key.value in seen:
                yield Fix("duplicate_key", key.start, key.end, path_of(key.place))
            seen.add(key.value)
    elif isinstance(node.value, float) and not math.isfinite(node.value):
        yield Fix("non_finite_number", start, end, path)
    elif isinstance(node.value, str):
        if re.search("[\ud800-\udfff]", node.value):
            yield Fix("lone_surrogate", start, end, path)
        has_control = re.search("[\0-\x1f]", node.value) and (start, end) not in decoded
        # Bare text keeps its backslashes, so no escape was taken in it.
        may_have_escape = has_control and node.value != source[start:end]
        if may_have_escape and (at := suspicious_escape(source[start:end])) is not None:
            yield Fix("suspicious_escape", start + at, start + at + 2, path)
