"""What to do at a token that does not fit. The order of the rules here is their priority."""

from ..source import ASCII_SPACE
from . import brackets, comments, keys, layout, quotes, strings, truncation, words
from .lookahead import (
    ELLIPSIS,
    WRAPPER_END,
    bare_key_end,
    closes_again_on_line,
    fits,
    goes_on,
    member_at,
    starts_value,
)
from .reader import Expects


def recover(reader):
    if _trivia(reader) or _other_notation(reader):
        return
    if _doubts_last_scalar(reader) and _reconsider(reader):
        return
    source, at, expects = reader.source, reader.at, reader.expects
    symbol = source.symbol(at)
    if not reader.frames:
        _unusual_value(reader)
    elif source.match(WRAPPER_END, at):
        _abandon(reader)
    elif expects == Expects.COLON:
        keys.mend_colon(reader)
    elif source.match(ELLIPSIS, at):
        _placeholder(reader)
    elif expects == Expects.VALUE and symbol in ",]}":
        reader.drop_key("missing_value", at)
    elif expects == Expects.VALUE and symbol in ":=":
        reader.pass_over("wrong_separator", at + 1)
    elif expects != Expects.VALUE and symbol in "]})":
        brackets.mend_closer(reader, symbol)
    elif symbol == ",":
        reader.pass_over("extra_comma", at + 1)
    elif reader.expects_value:
        _unusual_value(reader)
    elif expects == Expects.KEY:
        _mend_key(reader, symbol)
    else:
        _mend_separator(reader, symbol)


def _trivia(reader):
    if not (found := comments.trivia(reader)):
        return False
    kind, end = found
    if not (kind == "ambiguous_comment" and _reconsider(reader)):
        reader.pass_over(kind, end)
    return True


def _other_notation(reader):
    """Takes full-width punctuation that fits here, or a key that is bare or oddly quoted."""
    source, at, place = reader.source, reader.at, reader.container_place
    if reader.punctuation(source.symbol(at)):
        reader.notes.append(("fullwidth_punctuation", at, at + 1, place))
        return True
    if reader.expects != Expects.KEY:
        return False
    if opening := quotes.opening(source, at):
        keys.oddly_quoted_key(reader, *opening)
        return True
    return keys.bare_key(reader)


def _doubts_last_scalar(reader):
    """In an array, what follows a comma is a value of its own, unless it is a group of digits."""
    last = reader.last
    touches_comma = last and not last.string and last.end + 1 == reader.at
    return reader.expects != Expects.ELEMENT or (touches_comma and reader.source[reader.at] == "0")


def _reconsider(reader):
    """Reads the last scalar again with care, once. Says whether that changed it."""
    last = reader.last
    if not last or last.is_settled:
        return False
    last.is_settled = True
    return (strings.reconsider_string if last.string else words.careful_word)(reader, last)


def reconsider_after_root(reader):
    """The brackets that closed the root may be inside its last string: `{"a": "x"} or y"}`."""
    last = reader.last
    is_inner_string = last and last.string and last is not reader.root
    return (
        is_inner_string and closes_again_on_line(reader.source, reader.at) and _reconsider(reader)
    )


def _unusual_value(reader):
    source, at = reader.source, reader.at
    symbol = source.symbol(at)
    if symbol in "bfru" and source[at + 1] in "\"'" and not fits(source, reader.frames, at + 2):
        reader.note("foreign_quotes", at, at + 1)
        reader.at += 1
    elif quotes.opening(source, at):
        strings.careful_string(reader)
    elif symbol == "(" and words.parenthesis(reader):
        pass
    elif reader.frames and _is_new_paragraph_of_prose(reader) and not goes_on(source, at):
        _abandon(reader)
    else:
        words.careful_word(reader)


def _token_end(reader):
    """The end of the text before the next token."""
    return reader.source.skip_back(ASCII_SPACE, reader.at)


def _starts_paragraph(reader):
    return reader.source[_token_end(reader) : reader.at].count("\n") > 1


def _is_new_paragraph_of_prose(reader):
    return _starts_paragraph(reader) and not starts_value(reader.source, reader.at)


def _placeholder(reader):
    """Drops `...` and the words that go with it, such as `... 12 more`."""
    source = reader.source
    end = source.skip(r"\.*", reader.at + 1)
    after = source.skip_spaces(end)
    is_value = starts_value(source, after) and not source.match(r"\d*[ \t]*[A-Za-z]", after)
    if source.match("[A-Za-z0-9(]", after) and (reader.expects == Expects.KEY or not is_value):
        _, end = words.bare_text_end(source, reader.frames, after)
    if reader.expects == Expects.VALUE:
        reader.drop_key("placeholder", end)
    else:
        reader.pass_over("placeholder", end)
        reader.expect_separator(end)


def _mend_key(reader, symbol):
    source, at = reader.source, reader.at
    key_end = bare_key_end(source, at)
    is_cut = key_end > at and source.is_end(source.skip_whitespace(key_end))
    if is_cut and not _starts_paragraph(reader):
        truncation.cut(reader, at)
        return
    if symbol in "{[":
        is_mended = brackets.mend_opener(reader, symbol)
    else:
        is_set = reader.top.count == 0 and starts_value(source, at)
        is_mended = keys.damaged_bare_key(reader) or (
            is_set and brackets.reread_as_other_container(reader)
        )
    if not is_mended:
        _stray_text(reader)


def _mend_separator(reader, symbol):
    source, at, last, value_end = reader.source, reader.at, reader.last, _token_end(reader)
    is_own_string = last and last.string and last.before.frames == reader.frames
    if symbol == ":" and is_own_string and quotes.opening(source, last.start):
        brackets.mend_misplaced_key(reader, last)
        return
    if reader.top.is_object:
        is_key = member_at(source, at) and not _is_new_paragraph_of_prose(reader)
        is_member = is_key or symbol == "{"
    else:
        is_bare_element = source.has_line_break(value_end, at) and goes_on(source, at)
        is_member = starts_value(source, at) or symbol == "(" or is_bare_element
    is_slip = symbol == ";" or (symbol == "." and source[at + 1] in " \n\r")
    if is_slip and goes_on(source, at + 1):
        reader.pass_over("wrong_separator", at + 1)
        reader.expect_member(at + 1)
    elif is_member:
        kind = "missing_line_comma" if layout.is_on_next_line(reader) else "missing_comma"
        reader.note_in_container(kind, value_end, value_end)
        reader.expect_member(at)
    else:
        _stray_text(reader)


def _stray_text(reader):
    """Drops text that is no member, or ends the value if it is the prose after it."""
    source = reader.source
    if goes_on(source, source.skip("[\"']", reader.at)):
        _, end = words.bare_text_end(source, reader.frames, reader.at)
        reader.pass_over("stray_text", end)
        reader.expect_separator(end)
    else:
        _abandon(reader)


def _abandon(reader):
    """Ends a value that the text goes on from without closing it."""
    end = _token_end(reader)
    if reader.pending_key:
        reader.drop_key("missing_value", end)
    while reader.frames:
        reader.close_without_bracket(end)
    reader.finish()
