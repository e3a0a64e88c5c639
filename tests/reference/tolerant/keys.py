"""Keys that are not plain strings, and what stands in place of a key's colon."""

from ..source import ASCII_SPACE
from . import brackets, quotes, truncation
from .lookahead import bare_key_end, closers_ahead, member_at, starts_quoted_member, starts_value
from .strings import String


def bare_key(reader):
    """Reads a key without quotes, if a colon follows it."""
    source = reader.source
    end = bare_key_end(source, reader.at)
    is_key = end > reader.at and source.symbol(source.skip_whitespace(end)) == ":"
    if is_key:
        _take_bare_key(reader, end)
    return is_key


def _take_bare_key(reader, end):
    key = String(reader, quotes.DOUBLE, reader.at)
    reader.note("bare_key", reader.at, end)
    key.end_at(end, end)


def oddly_quoted_key(reader, quote, content):
    """Reads a key in any quotes but straight ones."""
    source, key = reader.source, String(reader, quote, content)
    if starts_quoted_member(source, reader.at):
        end = source.skip_back(" \t", member_at(source, reader.at).after_colon - 1)
        closer = end - 2 if quote == quotes.ESCAPED and source[end - 2] == "\\" else end - 1
    else:
        closer, end = quote.first_closer(source, content)
    if closer == end:
        truncation.cut_string(reader, key)
        return
    if not quote.closing(source, closer):
        reader.note("missing_quote", closer, end)
    key.end_at(closer, end)


def damaged_bare_key(reader):
    """Reads `key":`, `key = 1` or `key "value"`."""
    source, start = reader.source, reader.at
    end = source.find("\"'\n\r,:{}[]", start)
    if end > start and source.match("[\"'][ \t]*[:：]", end):
        key = String(reader, quotes.DOUBLE, start)
        reader.note("missing_quote", start, start)
        key.end_at(end, end + 1)
        return True
    end = bare_key_end(source, start)
    after = source.skip_spaces(end)
    is_one_word = end > start and " " not in source[start:end]
    has_value = starts_value(source, after) and not starts_quoted_member(source, after)
    lacks_colon = is_one_word and (source[after] == "=" or has_value)
    if lacks_colon:
        _take_bare_key(reader, end)
    return lacks_colon


def mend_unclosed_key(reader, key):
    """A text was not cut in a key that runs over a line break, or up to a closing bracket."""
    end = reader.source.skip_back(ASCII_SPACE + "`", len(reader.source))
    is_overrun = reader.source[end - 1] in "}]" or reader.source.has_line_break(key.content, end)
    return is_overrun and _split_key(reader, key, end)


def _split_key(reader, key, content_end):
    """Ends a key at a colon on its first line, if its closing quote is missing or mismatched."""
    source = reader.source
    line_end = min(content_end, source.find("\n\r", key.content))
    colon = source.find(":：", key.content + 1)
    if colon >= line_end:
        return False
    is_mismatched = colon - 1 > key.content and source[colon - 1] in "\"'”’"
    closer = colon - 1 if is_mismatched else colon
    _reread_key(reader, key, closer, colon, ("missing_quote", closer, colon))
    # `"key:" 1` has its colon on the wrong side of the quote.
    if colon + 1 == content_end and source[content_end + 1] == " ":
        reader.expect_value(content_end + 1)
    return True


def _extend_key(reader, key):
    """Ends a key later, if its first quote was an inner one: `"the "best" one":`."""
    source = reader.source
    colon = source.find(":,{[}]\n", reader.at)
    closer = colon - 1
    is_closed = source[colon] == ":" and key.quote.closing(source, closer) == colon
    extends = is_closed and closer > reader.at and not quotes.opening(source, reader.at)
    if extends:
        _reread_key(reader, key, closer, colon, ("inner_quote", key.content_end, closer))
    return extends


def _reread_key(reader, key, content_end, end, fix):
    reader.rewind(key.before)
    key = String(reader, key.quote, key.content)
    reader.note(*fix)
    key.end_at(content_end, end)


def mend_colon(reader):
    """Goes on from a key that no colon follows."""
    key = reader.pending_key.string
    if _split_key(reader, key, key.content_end) or _extend_key(reader, key):
        return
    source, at = reader.source, reader.at
    symbol, after = source.symbol(at), source.skip_whitespace(at + 1)
    has_pair_ahead = source[at] == "," and closers_ahead(source, after).passed_key
    is_set = reader.top.count == 0 and symbol in ",]}" and not has_pair_ahead
    if is_set and brackets.reread_as_other_container(reader):
        return
    is_comma_for_colon = (
        symbol == "," and starts_value(source, after) and not member_at(source, after)
    )
    if is_comma_for_colon or source.match("=|->|;", at):
        reader.pass_over("wrong_separator", source.skip("=>|->|.", at))
        reader.expect_value(reader.at)
    elif source.match('(?<=")":', at):
        reader.pass_over("stray_text", at + 1)
    elif symbol in ",]}" or starts_quoted_member(source, at):
        reader.drop_key("missing_value", at)
    else:
        reader.note_in_container("missing_colon", at, at)
        reader.expect_value(at)
