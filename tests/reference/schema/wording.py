"""How values appear in messages, and the name that a misspelling was meant to be."""

import json
import re
import unicodedata
from functools import cache

from .nodes import TYPES

STRING_WIDTH = VALUE_WIDTH = 60
LIST_WIDTH = 400
LONGEST_NAME = 100
INVISIBLE = re.compile("[\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]")
ESCAPES = {"\n": r"\n", "\r": r"\r", "\t": r"\t", "'": r"\'", "\\": r"\\"}


def quoted(string):
    def escaped(character):
        hidden = unicodedata.category(character) in ("Cc", "Cs") or INVISIBLE.match(character)
        return ESCAPES.get(character, f"\\u{ord(character):04x}" if hidden else character)

    rest = "..." if len(string) > STRING_WIDTH else ""
    return "'" + "".join(map(escaped, string[:STRING_WIDTH])) + rest + "'"


def shown(value, out=""):
    """`out` with the value added, which shows no more of its parts once that is long."""
    if isinstance(value, str):
        return out + quoted(value)
    if not isinstance(value, list | dict):
        spelled = re.sub(r"e\+?(-?)0*", r"e\1", repr(value)) if isinstance(value, float) else ""
        spelled = spelled if "e" in spelled else json.dumps(value)
        return out + spelled[:VALUE_WIDTH] + ("..." if len(spelled) > VALUE_WIDTH else "")
    is_object = isinstance(value, dict)
    out += "{" if is_object else "["
    for position, part in enumerate(value):
        out += ", " if position else ""
        if len(out.encode()) >= VALUE_WIDTH:
            out += "..."
            break
        out = shown(value[part], f"{out}{quoted(part)}: ") if is_object else shown(part, out)
    return out + ("}" if is_object else "]")


def shown_list(values):
    parts = []
    for value in values:
        if sum(len(part.encode()) + 2 for part in parts) >= LIST_WIDTH:
            parts.append(f"... and {len(values) - len(parts)} more")
            break
        parts.append(shown(value))
    return f"[{', '.join(parts)}]"


def shown_types(kinds):
    hidden = "integer" if "fraction" in kinds else "number"
    return " or ".join(f"'{name}'" for name in TYPES if kinds & TYPES[name] and name != hidden)


def counted(count, one, many):
    return f"{count} {one if count == 1 else many}"


def nearest(written, names):
    """The first of the nearest names, if any is near: one edit in four letters, three at most."""
    wanted, near = _folded(written), {}
    if not wanted or len(written.encode(errors="surrogatepass")) > LONGEST_NAME:
        return None
    for name in names:
        folded = _folded(name)
        edits = _edit_distance(wanted, folded)
        is_swap = edits == 1 and len(folded) == len(wanted) == 3 and set(folded) <= set(wanted)
        if name != written and (edits <= min(max(len(folded), len(wanted)) // 4, 3) or is_swap):
            near[name] = edits
    return min(near, key=near.get, default=None)


def hint(written, names):
    name = nearest(written, names)
    return "" if name is None else f"; did you mean {quoted(name)}?"


def _folded(name):
    return "".join(character.lower() for character in name if character.isalnum())


@cache
def _edit_distance(left, right):
    """Insertions, deletions, replacements and swaps of neighbours."""
    if not left or not right:
        return len(left) + len(right)
    ways = [
        _edit_distance(left[1:], right[1:]) + (left[0] != right[0]),
        _edit_distance(left[1:], right) + 1,
        _edit_distance(left, right[1:]) + 1,
    ]
    if len(left) > 1 and left[:2] == right[:2][::-1]:
        ways.append(_edit_distance(left[2:], right[2:]) + 1)
    return min(ways)
