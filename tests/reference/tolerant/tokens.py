"""Comments, bare keys, numbers and literals."""

import re

from .. import strict
from ..reading import NeedsGuess

COMMENT = r"(?s:/\*.*?(?:\*/|\Z)|<!--.*?(?:-->|\Z))|//.*|#.*"
DIVISOR = re.compile(r'// ?[0-9.]+ *(?:,\s*(?:$|")|[\]}]|$)')
ODD_SPACE = "\f\v\x85\xa0\u1680\u2000-\u200d\u2028\u2029\u202f\u205f\u2060\u3000\ufeff"
GAP = rf"[ \t\n\r]+|(?P<whitespace>[{ODD_SPACE}])|(?P<comment>{COMMENT})"

WIDE_SIGNS = "…０-９“”„‘’«»「」＂｛｝【】，：、；"
KEY_LETTER = rf"(?:[A-Za-z0-9_$@]|\\u[0-9a-fA-F]{{4}}|[^\0-\x7f{ODD_SPACE}{WIDE_SIGNS}])"
BARE_KEY = rf"{KEY_LETTER}(?: *(?:{KEY_LETTER}|[-.]))*"

DECIMAL = r"(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*(?:_[0-9]{3})*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
INTEGER = r"0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|[1-9][0-9]*(?:_[0-9]{3})+"
# A plus before eight digits or more begins a telephone number.
NUMBER = rf"(?!\+[0-9]{{8}})[-+]?(?:{INTEGER}|{DECIMAL}|Infinity)"
LITERALS = {"true": True, "false": False, "null": None, "none": None}
SCALAR = rf"(?:{NUMBER}|NaN|true|false|null|True|False|None|TRUE|FALSE|NULL|Null)(?![\w.])"

WORDS = ["true", "false", "null", "True", "False", "None", "NaN", "Infinity", "-Infinity"]
HALF_WORDS = "|".join(word[:length] for word in WORDS for length in range(1, len(word)))
UNFINISHED = rf"(?:{HALF_WORDS}|[-+]?(?:0[xob]|\.|(?:{INTEGER}|{DECIMAL})(?:[eE][-+]?|_)?)?)\Z"


def check_comment(text, found, before_key):
    """A comment is none if it may be a division, a colour, or the end of a string."""
    comment, before = found[0], text[: found.start()]
    is_division = re.search(r"[0-9] ?\Z", before) and DIVISOR.match(comment)
    is_colour = not before_key and re.search(r"[:\[,]\s*\Z", before) and re.match(r"#\w", comment)
    ends_string = comment.count('"') % 2 and re.search(r'"[\s,\]}]*\Z', comment)
    if is_division or is_colour or ends_string or (before[-1] in "\"'" and comment[:2] != "/*"):
        raise NeedsGuess


def scalar(word, fix):
    try:
        return strict.parse(word)
    except strict.NotStrict:
        if word.lower() in LITERALS:
            fix("python_literal")
            return LITERALS[word.lower()]
    fix("number_format")
    return int(word, 0) if re.fullmatch(rf"[-+]?(?:{INTEGER}|[0-9]+)", word) else float(word)
