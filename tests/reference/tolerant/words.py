"""Values without quotes or brackets: numbers, literals and bare text."""

import json

from .. import strict
from ..source import ALNUM, ANY_SPACE
from . import quotes, truncation
from .comments import NEEDLESS_ESCAPE, comment_end, is_part_of_word
from .lookahead import (
    ELLIPSIS,
    WRAPPER_END,
    bare_key_end,
    fits,
    literal_at,
    member_at,
    starts_member,
    starts_quoted_member,
    starts_value,
)
from .numbers import Commas, loose_number
from .strings import String

# How far a key with no colon after it is followed.
KEY_WINDOW = 64


def plain_word(reader):
    """Takes a common literal on sight, or a JSON number before a space, a comma or a bracket."""
    source = reader.source
    if literal := literal_at(source, reader.at, "true|false|null|True|False|None"):
        reader.add_word(*literal, is_settled=False)
        return True
    number = strict.NUMBER.match(source.text, reader.at)
    if number and source[number.end()] in ",]} \n\r\t" and not reader.groups_digits:
        reader.add_word(json.loads(number[0]), number.end(), is_settled=False)
        return True
    return False


def number_at(reader, frames, at):
    if frames and frames[-1].is_object:
        commas = Commas.ALWAYS
    else:
        commas = Commas.IN_GROUPS if reader.groups_digits else Commas.BEFORE_ZEROS
    return loose_number(reader.source, at, commas)


def careful_word(reader, last=None):
    """Reads with care the value without quotes that starts here, or else the `last` one again.
    Says whether the outcome is new."""
    before = last.before if last else reader.checkpoint()
    source, frames, start = reader.source, before.frames, before.at
    literal, number = literal_at(source, start), number_at(reader, frames, start)
    word = literal or number
    if word and _ends_value(source, frames, word.end):
        content_end = end = word.end
    else:
        word, (content_end, end) = None, bare_text_end(source, frames, start)
    if last and last.end == end:
        return False
    if last:
        reader.rewind(before)

    if word and literal:
        reader.add_word(*literal)
    elif frames and source.is_end(end):
        truncation.cut_word(reader, number)
    elif word:
        reader.groups_digits |= "grouped_digits" in word.kinds and not (
            frames and frames[-1].is_object
        )
        reader.add_word(*word)
    elif content_end == end:
        reader.add_word(source[start:end], end, ["bare_value"])
    else:
        string = String(reader, quotes.DOUBLE, start)
        reader.note("missing_quote", start, start)
        string.end_at(content_end, end)
    return True


def parenthesis(reader):
    """Reads a tuple or `(500)`. Says no if the parenthesis rather starts bare text."""
    source, start = reader.source, reader.at
    first = source.skip_whitespace(start + 1)
    amount = loose_number(source, first, Commas.IN_GROUPS)
    if amount and source[amount.end] == ")":
        end = amount.end + 1
        if not _ends_value(source, reader.frames, end):
            return False
        if "grouped_digits" not in amount.kinds:
            reader.add_word(amount.value, end, [*amount.kinds, "parentheses"])
            return True
        # `(1,200)` is a pair as well as an amount.
        reader.note("parentheses", start, end)
    elif word := literal_at(source, first) or loose_number(source, first, Commas.BEFORE_ZEROS):
        if source[source.skip_whitespace(word.end)] != ",":
            return False
    elif not starts_value(source, first) and source[first] not in "()#":
        return False
    reader.open("(", start + 1)
    reader.note_in_container("tuple", start, start + 1)
    return True


def _ends_value(source, frames, end):
    """Whether a number or literal that ends at `end` is the whole value, not the start of text."""
    at = source.skip_whitespace(end)
    if not frames or source.is_end(at):
        return True
    if source.has_line_break(end, at) or source.match(WRAPPER_END, at):
        return True
    top, symbol = frames[-1], source.symbol(at)
    if symbol in ",;":
        key_end = bare_key_end(source, source.skip_spaces(at + 1), at + 1 + KEY_WINDOW)
        return _separates(source, top, at) or source.match(r' [ \t]*["\[{]', key_end)
    if symbol in "#/<":
        return comment_end(source, at) is not None and not is_part_of_word(source, at)
    if symbol == "\\":
        return source.match(NEEDLESS_ESCAPE, at)
    if symbol in "\"'" and at == end and not starts_quoted_member(source, at):
        return not top.is_object and not fits(source, frames, at + 1)
    if symbol in "]})\"'{":
        return True
    if top.is_object:
        return at > end and starts_member(source, at) and not source.match(r"\d", at)
    return (at > end or symbol == "[") and (starts_value(source, at) or source.match(ELLIPSIS, at))


def _separates(source, top, comma):
    """Whether a comma is between members, and not inside bare text."""
    at = source.skip_spaces(comma + 1)
    return (
        not top.is_object
        or source.is_end(at)
        or source.symbol(at) in "\n\r\"'{}],#/\\"
        or source.match(ELLIPSIS, at)
        or member_at(source, at)
        or source.match("[ \t]*=", bare_key_end(source, at, at + KEY_WINDOW))
    )


def _lone_closing_quote(source, frames, start):
    """The first quote on the line, if it ends the value of a quoted key and nothing opened it."""
    follows_quoted_key = source[: source.skip_back(" ", start)].endswith('":')
    match = follows_quoted_key and source.match(r'(?:[^"\\\n]|\\.)*(?<![ ,:(\[{])"', start)
    return (match.end() - 1, match.end()) if match and fits(source, frames, match.end()) else None


def bare_text_end(source, frames, start):
    """Where the bare text at `start` ends: the span of a closing quote, or else an empty one."""
    if not frames:
        return start + 1, start + 1
    if closer := _lone_closing_quote(source, frames, start):
        return closer
    at, end, nesting, quoting = start, start, 0, None
    while not source.is_end(at):
        symbol, after, is_over = source.symbol(at), at + 1, False
        if symbol in "\n\r":
            is_over = True
        elif symbol == "\\" and source[after] == '"':
            after += 1
        elif quoting:
            quoting = None if symbol == quoting else quoting
        elif symbol in "\"'" and at > start:
            if fits(source, frames, after):
                return at, after
            is_over = nesting == 0 and starts_quoted_member(source, at)
            quoting = None if source.match(ALNUM, at - 1) else symbol
        elif symbol in "([{":
            nesting += 1
        elif symbol in ")]}" and nesting:
            nesting -= 1
        elif symbol == "/":
            is_over = at > end and source[after] in "/*" and not is_part_of_word(source, at)
        elif symbol == "#":
            is_over = at > end and source[after] == " "
        elif nesting == 0:
            is_over = _is_after_bare_text(source, frames[-1], at)
        if is_over and at > start:
            return end, end
        if at == start or source[at] not in ANY_SPACE:
            end = after
        at = after
    return at, at


def _is_after_bare_text(source, top, at):
    symbol = source.symbol(at)
    if symbol == "," or (symbol == ";" and top.is_object):
        return _separates(source, top, at)
    return symbol in "]}" or symbol == top.closer or source.match("```", at)
