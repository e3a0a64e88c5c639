"""Numbers in notations that JSON lacks."""

import re
from enum import Enum, auto
from typing import NamedTuple

from ..source import SYMBOLS
from .escapes import HEX

# Longer runs of hexadecimal digits are digests.
MAX_RADIX_DIGITS = 256
# From this many digits, a leading zero marks a code, such as a postcode, and not a quantity.
CODE_DIGITS = 5
# From this many digits, a leading plus marks a telephone number.
TELEPHONE_DIGITS = 8

SIGN = "[-+＋－−–]?"
DIGITS = r"(?:[\d０-９](?:_(?=\d))?)+"
GROUPS = r"(?:,\d{3}(?!\d)){1,8}"


class Commas(Enum):
    """When a comma between digits is part of the number."""

    ALWAYS = auto()  # In an object, where no bare number can follow a comma.
    IN_GROUPS = auto()  # Before three digits.
    BEFORE_ZEROS = auto()  # Before three digits that cannot stand alone, as in `1,000`.


class Word(NamedTuple):
    """A number or a literal, with the kinds of fix that it needs."""

    value: object
    end: int
    kinds: list


def loose_number(source, start, commas):
    """The longest number that starts at `start`, or None."""
    unsigned = source.skip(SIGN, start)
    has_plus = source.symbol(start) == "+"
    if source.match("Infinity", unsigned):
        number = Word(float("inf"), unsigned + len("Infinity"), [])
    elif source.match("0[xXob]", unsigned):
        number = _in_radix(source, unsigned)
    else:
        number = _decimal(source, unsigned, commas, has_plus)
    if number is None:
        return None
    written, kinds = source[start : number.end], set(number.kinds)
    if has_plus or "_" in written:
        kinds.add("number_format")
    if not written.isascii():
        kinds.add("fullwidth_punctuation")
    value = -number.value if source.symbol(start) == "-" else number.value
    return Word(value, number.end, sorted(kinds))


def _in_radix(source, start):
    match = source.match(f"0[xX]{HEX}+|0o[0-7]+|0b[01]+", start)
    if not match or len(match[0]) - 2 > MAX_RADIX_DIGITS:
        return None
    return Word(int(match[0], 0), match.end(), ["number_format"])


def _decimal(source, start, commas, has_plus):
    def plain(end):
        return source[start:end].translate(SYMBOLS).replace("_", "")

    end = source.skip(DIGITS, start)
    digits, kinds = len(plain(end)), []
    groups = source.match(GROUPS, end)
    has_decimal_comma = False
    if groups and 1 <= digits <= 3 and (commas != Commas.BEFORE_ZEROS or ",0" in groups[0]):
        end = source.skip(DIGITS, groups.end() - 1)
        kinds.append("grouped_digits")
    elif digits and commas == Commas.ALWAYS and source.match(r",\d\d?(?!\d)", end):
        end, has_decimal_comma = source.skip(DIGITS, end + 1), True
        kinds.append("grouped_digits")
    if not has_decimal_comma:
        end = source.skip(f"[.．](?:{DIGITS})?", end)
    if plain(end) in ("", "."):
        return None
    if plain(end).strip(".") != plain(end):
        kinds.append("number_format")
    end = source.skip(f"[eEｅＥ]{SIGN}{DIGITS}", end)

    spelling = plain(end).replace(",", "." if has_decimal_comma else "")
    is_integer, has_leading_zero = spelling.isdigit(), re.match(r"0\d", spelling)
    is_code = has_leading_zero and digits >= CODE_DIGITS
    is_telephone = has_plus and digits >= TELEPHONE_DIGITS
    if is_integer and (is_code or is_telephone):
        return None
    if has_leading_zero:
        kinds.append("leading_zero")
    return Word(int(spelling) if is_integer else float(spelling), end, kinds)
