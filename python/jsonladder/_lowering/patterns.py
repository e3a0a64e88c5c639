"""Regular expressions, respelled for engines that know only a part of ECMA-262."""

from __future__ import annotations

import re

# An escape, a character class, the opening of a special group, a repeat count, or a character.
_TOKEN = re.compile(
    r"\\[pP]\{[^}]*\}|\\.|\[(?:\\.|[^\]\\])*\]|\(\?<?[=!:]?|\{[0-9]+,?[0-9]*\}|.", re.DOTALL
)
_CLASS_ITEM = re.compile(r"(\\.|.)(?:-(\\.|.))?", re.DOTALL)
_CLASSES = {r"\d": "0-9", r"\w": "A-Za-z0-9_"}
_NEEDS_BACKTRACKING = re.compile(r"\\[1-9bBk]|\(\?<?[=!]")
# The characters that a JSON string cannot hold unescaped.
_NOT_RAW = r'"\\\x00-\x1F'
# ECMA-262's \s, less the control characters.
_OTHER_SPACES = " \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
# llama.cpp refuses a grammar that unrolls to about 2,000 repeats.
MOST_REPEATS = 1000


def regular(pattern: str) -> str | None:
    """`pattern`, unless it has lookaround, a backreference or a word boundary."""
    return None if any(map(_NEEDS_BACKTRACKING.fullmatch, _TOKEN.findall(pattern))) else pattern


def without_shorthands(pattern: str) -> str:
    r"""The same pattern with \d and \w spelled out."""

    def spell(token: str) -> str:
        if token.startswith("["):
            return re.sub(r"\\.", lambda escape: _CLASSES.get(escape[0], escape[0]), token)
        if members := _CLASSES.get(token.lower()):
            return f"[{members}]" if token.islower() else f"[^{members}]"
        return token

    return "".join(map(spell, _TOKEN.findall(pattern)))


def for_rust(pattern: str) -> str:
    """The same pattern for Rust's regex syntax, where dots, spaces and classes differ."""
    spaces = rf"\t-\r{_OTHER_SPACES}"
    shorthands = {r"\s": f"[{spaces}]", r"\S": f"[^{spaces}]"}
    in_class = shorthands | {"[": r"\[", "&": r"\&", "~": r"\~"}
    outside = shorthands | {".": r"[^\n\r\u2028\u2029]", "[^]": "(?s:.)"}

    def spell(token: str) -> str:
        if token in outside or not token.startswith("["):
            return outside.get(token, token)
        return "[" + re.sub(r"\\?.", lambda item: in_class.get(item[0], item[0]), token[1:])

    return "".join(map(spell, _TOKEN.findall(without_shorthands(pattern))))


def for_raw_text(pattern: str) -> str | None:
    """A pattern for an engine that pastes it between two quotes, or None if there is none.

    It is anchored, uses only classes, groups and greedy repeats, and matches no character that
    would need an escape. So it may match less than `pattern`, but never more.
    """
    tokens = _TOKEN.findall(without_shorthands(pattern))
    if tokens[:1] != ["^"] or tokens[-1:] != ["$"] or not regular(pattern):
        return None
    written, after_repeat = [], False
    for token in tokens[1:-1]:
        is_repeat = token in "*+?" or (token[0] == "{" and len(token) > 1)
        if is_repeat and any(int(count) > MOST_REPEATS for count in re.findall("[0-9]+", token)):
            return None
        spelled = ("" if after_repeat else token) if is_repeat else _raw_token(token)
        if spelled is None:
            return None
        written.append(spelled)
        after_repeat = is_repeat
    body = "".join(written)
    return f"^({body})$" if "|" in tokens else f"^{body}$"


def _raw_token(token: str) -> str | None:
    if token in ("(", "(?:", ")", "|"):
        return token[0]
    if token in ("^", "$") or token.startswith("(?"):
        return None
    if token.startswith("[^"):
        return _raw_class(token[2:-1], negated=True)
    if token.startswith("["):
        return _raw_class(token[1:-1], negated=False)
    if token in (".", r"\S"):
        return _raw_class("\u2028\u2029" if token == "." else r"\s", negated=True)
    is_plain = token.isalnum() or token in " -_:/@,#%&=;!~'<>"
    return token if is_plain else _raw_class(token, negated=False)


def _raw_class(members: str, *, negated: bool) -> str | None:
    written = ""
    for first, last in _CLASS_ITEM.findall(members):
        if first == r"\s" and not last:
            written += _OTHER_SPACES if negated else " "
            continue
        low, high = _character(first), _character(last or first)
        if low is None or high is None:
            return None
        if not negated and (low < " " or low <= '"' <= high or low <= "\\" <= high):
            return None
        written += _class_member(low) + (f"-{_class_member(high)}" if last else "")
    return f"[^{written}{_NOT_RAW}]" if negated else f"[{written}]" if written else None


def _character(item: str) -> str | None:
    if len(item) == 1 or not item[1].isalnum():
        return item[-1]
    return {r"\n": "\n", r"\r": "\r", r"\t": "\t"}.get(item)


def _class_member(character: str) -> str:
    return f"\\x{ord(character):02X}" if character in "[]\\^-" or character < " " else character
