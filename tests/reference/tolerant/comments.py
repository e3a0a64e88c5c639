"""What may stand between tokens: comments, unusual white space and needless escapes."""

import math
import re

from ..source import ALNUM, ANY_SPACE
from .reader import Expects

# `\n`, `\r` or `\t` spelled out, or the backslash that Markdown puts before a square bracket. It
# starts no path, command or formula.
NEEDLESS_ESCAPE = r'\\(?:[nrt](?![A-Za-z])|(?=\]|\[["{\d\n\\]))'
# A `>` in the margin of a Markdown quotation, which may be indented or nested.
MARGIN = "|".join(rf"(?<=(?<![^\n\r])[ >]{{{width}}})" for width in range(9))
BLOCKQUOTE_MARK = rf'(?=>)(?:{MARGIN})>(?=[ \t\n\r>"\[\]{{}}])'


def comment_end(source, at, limit=math.inf):
    """The end of the comment at `at`, or None. One that is not closed runs to `limit`."""
    limit = min(limit, len(source))
    for opener, closer in ("/*", "*/"), ("<!--", "-->"):
        if source.text.startswith(opener, at):
            found = source.text.find(closer, at + len(opener))
            return found + len(closer) if 0 <= found < limit else limit
    return min(source.find("\n\r", at), limit) if source.match("#|//", at) else None


def is_part_of_word(source, at, expects_value=False):
    """Whether a `#` or `//` is rather part of a word, as in `12#4`, `10//3` and `#fff`."""
    is_colour = expects_value and source.match(rf"#{ALNUM}+[,\]}}\n\r]", at)
    follows_number = source[source.skip_back(" ", at) - 1] in "0123456789"
    is_division = follows_number and source.match(r"""//[ \t]*\d+[ ,]*[\]}"'\n\r]""", at)
    return is_colour or is_division or source.match(rf"(?<={ALNUM})(?:#{ALNUM}|//\d)", at)


def trivia(reader):
    """The kind of fix and the end of what comes next, if that is no token."""
    source, start = reader.source, reader.at
    if source[start] in ANY_SPACE:
        return "whitespace", source.skip_whitespace(start)
    if escape := source.match(NEEDLESS_ESCAPE, start):
        return "over_escaped", escape.end()
    if source.match(BLOCKQUOTE_MARK, start):
        return "stray_text", start + 1
    end = comment_end(source, start)
    if end is None or is_part_of_word(source, start, reader.expects_value):
        return None
    if _may_lack_opening_quote(reader, end):
        is_comment = reader.expects == Expects.ELEMENT and source.match("[#/*]* ", start)
        return ("ambiguous_comment", end) if is_comment else None
    return "ambiguous_comment" if _may_be_content(reader, end) else "comment", end


def _may_lack_opening_quote(reader, end):
    """Whether the comment from here to `end` reads like `#fff",`: a string but for one quote."""
    if not reader.expects_value and reader.expects != Expects.KEY:
        return False
    source = reader.source
    signs = re.finditer(r'\\.|"', source[reader.at : end], re.DOTALL)
    quotes = [reader.at + sign.end() for sign in signs if sign[0] == '"']
    followers = ",]}\n\r" if reader.expects_value else ":"
    return len(quotes) % 2 == 1 and source[source.skip_spaces(quotes[0])] in followers


def _may_be_content(reader, end):
    """Whether the comment from here to `end` could as well belong to a value."""
    source, at, last = reader.source, reader.at, reader.last
    if source[at] == "#" and reader.expects_value:
        return source.match(f"#{ALNUM}", at)
    follows_string = last and last.string and re.fullmatch(",?[ \t]*", source[last.end : at])
    if source[at] == "<":
        return False
    if not follows_string:
        # A number or literal and its comment may read like `2 # soft"`, and not like inches.
        follows_word = last and source.skip_spaces(last.end) == at
        is_closed = re.fullmatch(r'(?!/\*)[^"]*[^"0-9]"', source[at:end])
        return reader.expects == Expects.SEPARATOR and follows_word and is_closed
    touches = at == last.end and source[at + 1] != "*"
    return touches or may_end_string(source, last.end, at, end)


def may_end_string(source, string_end, start, end):
    """Whether an odd quote in the comment after a string may be the one that really ends it."""
    quote = source[string_end - 1]
    quotes = [at for at in range(start, end) if source[at] == quote]
    closers = [at for at in quotes if source.match(r"(?<!\\).(?![A-Za-z])", at)]
    closes_line = closers and source.skip(r"[ \t,\]}]*", closers[-1] + 1) >= end
    # A comma before the comment shows the string to be over, unless one follows it too.
    is_separated = source[string_end] == "," and source[end - 1] != ","
    return closes_line and not is_separated and len(quotes) % 2 == 1
