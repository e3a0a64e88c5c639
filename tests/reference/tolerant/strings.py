"""Where a string ends, and what its backslashes mean."""

import json
import re
from dataclasses import dataclass, field

from .. import warnings
from ..reading import NeedsGuess
from . import latex, layout

# Each opening quote, with its fix and a pattern for the closing one.
QUOTES = {
    '"""': ("triple_quotes", '"""'),
    "'''": ("triple_quotes", "'''"),
    '"': (None, '"'),
    "'": ("single_quotes", r"(?<!\w)'|'(?![^\W\d])"),
    **dict.fromkeys("“”„", ("curly_quotes", "[“”»]")),
    **dict.fromkeys("‘’", ("curly_quotes", "[‘’]")),
    "«": ("curly_quotes", "»"),
    "「": ("curly_quotes", "」"),
}
OPENER = "|".join(QUOTES)
HALF_ESCAPE = r"(?:\\u[dD][89abAB]\w\w)?(?:\\(?:u[0-9a-fA-F]{0,3})?)?\Z"
UNICODE = r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}|\\u[0-9a-fA-F]{4}"
JSON_ESCAPE = rf'{UNICODE}|\\["\\/bfnrt]'
# What may follow a string. A comma before a word in lower case is that of a sentence.
AFTER_STRING = re.compile(r"\s*(?:,(?! [a-z]\w* )|[\]}]|\Z)|[ \t]*\r?\n|\s+(?://|#|/\*)")


@dataclass
class String:
    raw: str
    quote: str = '"'
    fixes: set = field(default_factory=set)
    is_cut: bool = False


def delimit(text, start, starts):
    """The string that opens at `start`, and its end."""
    quote = re.compile(OPENER).match(text, start)[0]
    (fix, closer), start = QUOTES[quote], start + len(quote)
    found = re.compile(rf"(?s)((?:\\.|.)*?)(?:({closer})|{HALF_ESCAPE})").match(text, start)
    string, end = String(found[1], quote, {fix} - {None}, is_cut=not found[2]), found.end()
    # A string that ends like a document may only have lost its quote.
    if string.is_cut and re.search(r"[\]}]\s*(?:\Z|\n|`)|```|\n[\[{]", string.raw):
        raise NeedsGuess
    if len(quote) == 3 and (string.is_cut or re.match(r'\s*(?:, *"|[\]}]\s*[,\]}])', string.raw)):
        raise NeedsGuess  # The three quotes may be a string that holds one.
    if quote == "'" and "'" in re.sub(r"(?s)\\.", "", string.raw):
        string.fixes.add("apostrophe")
    fits = AFTER_STRING.match(text, end)
    if quote == '"' and not fits and (last := layout.last_quote(text, start, starts)):
        return String(text[start:last], fixes={"paired_quotes"}), last + 1
    return string, end


def decode(string, reading, has_latex, keeps_json):
    raw, fixes = string.raw, reading.fixes
    fixes |= string.fixes
    senses = latex.senses(raw, has_latex)
    if keeps_json and set(senses.values()) & {latex.KEPT, latex.DOUBT}:
        reading.warn("suspicious_escape")
        senses = {}
    if latex.DOUBT in senses.values():
        raise NeedsGuess
    if warnings.has_eaten_backslash(raw, [at for at in senses if senses[at] == latex.ESCAPE]):
        reading.warn("suspicious_escape")
    # A raw line break shows that the writer was not escaping, and so does `s/\(.*\)/x/`.
    is_unescaped = re.search(r"(?<![\\\r])[\n\r]|[/'^]\\\([.^\[]", raw)

    def unescape(found):
        escape = found[0]
        if escape[0] != "\\":
            fixes.add("control_character")
            return escape
        if senses.get(found.start()) == latex.KEPT:
            fixes.add("latex")
            return escape
        if escape == "\\'":
            if "'" in re.sub(r"(?s)\\.", "", raw):
                raise NeedsGuess  # Beside a bare apostrophe, this backslash is the content's own.
            fixes.update([] if string.quote[0] == "'" else ["escaped_apostrophe"])
            return "'"
        if escape[1] in "\r\n" and string.quote != '"':
            fixes.add("line_continuation")
            return ""
        is_harmless = escape == '\\"' or senses.get(found.start()) == latex.ESCAPED_LATEX
        if not re.fullmatch(JSON_ESCAPE, escape) or (is_unescaped and not is_harmless):
            raise NeedsGuess
        return json.loads(f'"{escape}"')

    return re.sub(rf"(?s){UNICODE}|\\\r\n|\\.|[\0-\x1f]", unescape, raw)
