"""Reading strings, as values and as keys."""

from ..source import Source
from . import backslashes, layout, quotes, string_end, truncation
from .escapes import escape_at
from .lookahead import Continuity, continuity, fits, member_at
from .reader import Expects, Scalar


class String:
    """A key or a string value that starts where the reader is. Copy its content, then finish it."""

    def __init__(self, reader, quote, content, is_triple=False):
        self.reader, self.quote, self.content, self.is_triple = reader, quote, content, is_triple
        self.before, self.is_key = reader.checkpoint(), reader.expects == Expects.KEY
        self.value, self.copied_to, self.has_invalid_escape = "", content, False
        self.content_end = None
        # Whether its content is one stretch of text with one layer of escapes.
        self.is_plain = quote != quotes.ESCAPED

    def copy_until(self, end):
        """Copies content, quotes and all, but no escape that the end of the text cuts."""
        source = self.reader.source
        while (at := self.copied_to) < end:
            meaning, after = source[at], at + 1
            if meaning == "\\":
                escape = escape_at(source, at)
                if escape.kind == "cut" and source.is_end(end):
                    return
                if escape.kind in ("cut", "invalid") or escape.end > end or self._is_shell(escape):
                    self.has_invalid_escape = True
                else:
                    self._note_escape(escape, at)
                    meaning, after = escape.meaning, escape.end
            elif meaning < " ":
                self._note_control_character(at)
            self.value += meaning
            self.copied_to = after

    def _is_shell(self, escape):
        """A shell's continuation, which is content, has an indented line after it."""
        is_indented = self.reader.source[escape.end] in " \t"
        return escape.kind == "line_break" and is_indented and self.quote != quotes.SINGLE

    def _note_escape(self, escape, at):
        is_single = self.quote == quotes.SINGLE
        if escape.kind == "apostrophe" and not is_single:
            self.reader.note("escaped_apostrophe", at, escape.end)
        elif escape.kind == "line_break":
            self.reader.note("line_continuation" if is_single else "invalid_escape", at, escape.end)

    def _note_control_character(self, at):
        """One fix covers a string's control characters, from the first to the last."""
        notes = self.reader.notes
        is_further = len(notes) > self.before.note_count and notes[-1][0] == "control_character"
        self.reader.note("control_character", notes.pop()[1] if is_further else at, at + 1)

    def finish(self, content_end, end, is_settled=True):
        """Hands the string to the reader. Its closing quote reaches from `content_end` to `end`."""
        reader, start = self.reader, self.before.at
        self.content_end = content_end
        if self.has_invalid_escape:
            self.value = backslashes.decode(reader.source[self.content : content_end])
            reader.note("invalid_escape", start, end)
        elif self.quote == quotes.ESCAPED:
            self.value = _unescaped_once_more(self.value)
        if kind := "triple_quotes" if self.is_triple else self.quote.fix:
            reader.note(kind, start, end)
        add = reader.add_key if self.is_key else reader.add_scalar
        add(Scalar(start, end, self.value, before=self.before, string=self, is_settled=is_settled))

    def end_at(self, content_end, end):
        self.copy_until(content_end)
        self.finish(content_end, end)


def _unescaped_once_more(layer):
    """Over-escaped text has a second layer of escapes, unless one of them is invalid."""
    source, value, at = Source(layer), "", 0
    while not source.is_end(backslash := source.find("\\", at)):
        escape = escape_at(source, backslash)
        if escape.kind != "json":
            return layer
        value, at = value + layer[at:backslash] + escape.meaning, escape.end
    return value + layer[at:]


def up_to_first_quote(reader):
    """Copies a string in straight quotes. Gives it, and the span of its closing quote or None."""
    source = reader.source
    mark = source.match("\"\"\"|'''|.", reader.at)[0]
    if len(mark) == 3 and _is_quoted_quote(reader, reader.at + 3):
        mark = mark[0]
    quote, content = quotes.opening(source, reader.at)[0], reader.at + len(mark)
    string = String(reader, quote, content, is_triple=len(mark) == 3)
    end = source.skip(rf"(?:(?!{mark})\\?.)*", content)
    string.copy_until(end)
    return string, None if source.is_end(end) else (end, end + len(mark))


def _is_quoted_quote(reader, end):
    """Whether the three quotes that end at `end` are a whole string, which holds one."""
    source = reader.source
    needed = {",": Continuity.FITS_WITH_KEY, "}": Continuity.FITS}.get(
        source[source.skip_whitespace(end)]
    )
    return needed and reader.frames and continuity(source, reader.frames, end) >= needed


def careful_string(reader):
    """Reads with care the string value that starts here."""
    before = reader.checkpoint()
    _read_to(reader, before, _find_end(reader, before))


def mend_unclosed_string(reader, string):
    """Ends a string that ran to the end of the text earlier, if there is a place for that."""
    ending = _find_end(reader, string.before)
    if ending.kind != "cut":
        _read_to(reader, string.before, ending)
    return ending.kind != "cut"


def reconsider_string(reader, last):
    """Reads with care a string that was read hopefully. Says whether the outcome is another."""
    # Four quotes may be one that opens the string, and a docstring's three.
    if last.string.is_triple and not reader.source.match('"{4}', last.start):
        return False
    if _concatenation(reader, last):
        return True
    ending = _find_end(reader, last.before)
    if ending.kind == "quote" and ending.end == last.end:
        return False
    _read_to(reader, last.before, ending)
    return True


def _find_end(reader, before):
    return string_end.find(reader.source, before.frames, *quotes.opening(reader.source, before.at))


def _read_to(reader, before, ending):
    reader.rewind(before)
    string = String(reader, *quotes.opening(reader.source, before.at))
    string.copy_until(ending.start)
    are_paired = (string.quote, ending.kind) == (quotes.DOUBLE, "quote") and (
        layout.confirms_quotations(
            reader.source, before.frames, before.at, ending.end, ending.inner_quotes
        )
    )
    for start, end in ending.inner_quotes:
        reader.note("paired_quotes" if are_paired else "inner_quote", start, end)
    if ending.kind == "cut":
        truncation.cut_string(reader, string)
        return
    if ending.kind == "missing":
        reader.note("missing_quote", ending.start, ending.end)
    string.finish(ending.start, ending.end)


def _concatenation(reader, first):
    """Joins `"a" + "b"`, or a member's strings on successive lines."""
    source, quote, frames = reader.source, first.string.quote, first.before.frames
    pieces, at = [], first.start
    while opener := source.match(quote.opener, at):
        closer, end = quote.first_closer(source, opener.end())
        pieces.append((opener.end(), closer))
        at = source.skip_whitespace(end)
        is_next_line = frames and frames[-1].is_object and source.has_line_break(end, at)
        if source[at] == "+":
            at = source.skip_whitespace(at + 1)
        elif not is_next_line or member_at(source, at):
            break
    if len(pieces) < 2 or closer == end or not fits(source, frames, end):
        return False
    reader.rewind(first.before)
    string = String(reader, quote, first.string.content)
    for content, content_end in pieces:
        string.copied_to = content
        string.copy_until(content_end)
    # The pieces cannot be decoded again as one, so backslashes stay as they were copied.
    string.has_invalid_escape = string.is_plain = False
    reader.note("concatenation", first.start, end)
    string.finish(closer, end)
    return True
