"""The reader for damaged and cut text.

It reads hopefully: each token is taken for what it seems, so healthy data is never touched. At a
token that does not fit, `recovery` first reconsiders the last string or number, which may have
ended too early, and then mends the structure. If the brackets did not balance, `second_look` tries
the whole value once more. `restart` ends a value where the model began it again, and `latex` has
the last word on its backslashes.
"""

import re

from ..source import JSON_SPACE, Source
from . import brackets, keys, latex, recovery, restart, second_look, strings, truncation, words
from .reader import Expects, Reader


def read(source, start, partial, lost_bracket=None):
    """Reads the value at `start`, or the container whose `lost_bracket` is missing before it."""
    reader = _first_look(source, start, partial, lost_bracket)

    def read_at(at):
        return _with_second_look(_first_look(source, at, partial)).reading()

    end = not reader.lost_bracket and restart.end_of_first_attempt(
        source, reader.reading(), read_at
    )
    reader = _with_second_look(_first_look(Source(source[:end]), start, partial) if end else reader)
    around = reader.source[:start] + "|" + reader.source[reader.at :]
    is_exact = not reader.notes and re.fullmatch(
        f"\ufeff?[{JSON_SPACE}]*[|][{JSON_SPACE}]*", around
    )
    if source.is_latex or not is_exact:
        latex.decode_strings(reader, source.is_latex)
    return reader.reading()


def _first_look(source, start, partial, lost_bracket=None):
    reader = Reader(source, start, partial, lost_bracket)
    while reader.expects != Expects.NOTHING:
        _step(reader)
    return reader


def _with_second_look(first):
    source, reading = first.source, first.reading()
    if not second_look.has_doubtful_brackets(source, reading):
        return first
    wary = Reader(source, first.start, first.partial, first.lost_bracket)
    has_mended = second_look.read_warily(wary, _step)
    return wary if has_mended and second_look.is_better(source, wary.reading(), reading) else first


def read_cut_number(source, start, partial):
    """Reads the number at `start` as a root that the end of the text cut."""
    reader = Reader(source, start, partial)
    truncation.cut_word(reader, words.number_at(reader, reader.frames, start))
    return reader.reading()


def _step(reader):
    if reader.expects == Expects.END:
        if not brackets.continue_root(reader) and not recovery.reconsider_after_root(reader):
            reader.finish()
        return
    reader.at = reader.source.skip(f"[{JSON_SPACE}]+", reader.at)
    char = reader.source[reader.at]
    if reader.source.is_end(reader.at):
        truncation.cut(reader, reader.at)
    elif char in "\"'" and (reader.expects_value or reader.expects == Expects.KEY):
        _plain_string(reader)
    elif not (reader.expects_value and words.plain_word(reader)) and not reader.punctuation(char):
        recovery.recover(reader)


def _plain_string(reader):
    string, closer = strings.up_to_first_quote(reader)
    if closer:
        string.finish(*closer, is_settled=False)
        return
    # The text ends in the string: it lacks its closing quote, or else it was cut.
    mend = keys.mend_unclosed_key if string.is_key else strings.mend_unclosed_string
    if not mend(reader, string):
        truncation.cut_string(reader, string)
