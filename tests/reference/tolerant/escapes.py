"""What one backslash in a string stands for."""

from typing import NamedTuple

from .. import strict

HEX = "[0-9a-fA-F]"
# The text ends inside the escape, or between the halves of a surrogate pair.
CUT = rf"(?:\\u[dD][89abAB]{HEX}{{2}})?(?:\\(?:u{HEX}{{0,3}})?)?\Z"


class Escape(NamedTuple):
    kind: str  # "json", "apostrophe", "line_break", "cut" or "invalid"
    meaning: str
    end: int


def escape_at(source, at):
    if source.match(CUT, at):
        return Escape("cut", "\\", at + 1)
    if source[at + 1] == "'":
        return Escape("apostrophe", "'", at + 2)
    if line_break := source.match("\r\n|\r|\n", at + 1):
        return Escape("line_break", "", line_break.end())
    try:
        return Escape("json", *strict.read_escape(source.text, at))
    except strict.NotStrict:
        return Escape("invalid", "\\", at + 1)
