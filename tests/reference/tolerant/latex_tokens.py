"""The backslashes of a string, each with what follows it and the formula that it stands in."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..source import ALNUM, Source
from .escapes import HEX

# The vocabulary is data, so there is one copy of it.
LISTING = Path(__file__).parents[3] / "rust/core/src/tolerant/latex/commands.txt"
ENTRIES = re.sub("#.*", "", LISTING.read_text(encoding="utf-8")).split()
COMMANDS = {entry.rstrip("?") for entry in ENTRIES}
# Commands that are also an escape and a word, as `\neq` is a line break and `eq`.
WORDLIKE = {entry[:-1] for entry in ENTRIES if entry.endswith("?")}

NAME = "[A-Za-z]+"
BACKSLASH = re.compile(
    rf"""(?P<doubled>(?:\\\\)+)
    | \\(?: (?P<escape>["/']|u{HEX}{{4}})
          | (?P<lookalike>(?=[bfnrt]){NAME})
          | (?P<command>{NAME})
          | (?P<sign>[()\[\]{{}}|,;:!\ %$&\#_])
          | (?P<line_break>(?=[\n\r]))
          | (?P<foreign>) )""",
    re.VERBOSE,
)


class Formula(NamedTuple):
    is_inline: bool
    # Whether escaped source code is unlikely to hold its delimiters.
    is_clear: bool
    # Its raw line breaks, and its `\n`, `\r` and `\t` that start no known name.
    breaks: int


@dataclass
class Token:
    at: int
    end: int
    form: str
    name: str
    in_environment: bool
    formula: Formula | None = None

    @property
    def length(self):
        return self.end - self.at

    @property
    def in_math(self):
        return self.in_environment or self.formula is not None


def tokens_of(content):
    source, tokens, environments = Source(content), [], 0
    for match in BACKSLASH.finditer(content):
        form = match.lastgroup
        tokens.append(Token(*match.span(), form, match[form], environments > 0))
        name = match.end() if form == "doubled" else match.start() + 1
        if source.match("begin{", name):
            environments += 1
        elif source.match("end{", name):
            environments = max(0, environments - 1)
    for start, end, opener, is_clear in _formulas(source, tokens):
        inside = [token for token in tokens if start <= token.at < end]
        breaks = content.count("\n", start, end) + sum(
            token.form == "lookalike" and token.name[0] in "nrt" and token.name not in COMMANDS
            for token in inside
        )
        for token in inside:
            token.formula = Formula(opener in ("(", "$"), is_clear, breaks)
    return tokens


def _formulas(source, tokens):
    """The start, the end and the opening delimiter of each formula, and whether it is clear."""
    signs = {
        token.at: token
        for token in tokens
        if token.form == "sign" or (token.length == 2 and token.form == "doubled")
    }
    token_ends = {token.end for token in tokens}
    opener, start, is_raw, at = None, 0, False, 0
    while not source.is_end(at):
        end = at + 1
        if token := signs.get(at):
            is_escaped = token.form == "doubled"
            sign = source[at + 2] if is_escaped else token.name
            if is_escaped and token.in_environment:
                sign = "row"
            end = token.end + (is_escaped and sign == "$")
            if sign in ("(", "["):
                opener, start, is_raw = sign, at, not is_escaped
            elif (opener, sign) in [("(", ")"), ("[", "]")]:
                yield start, token.end, opener, is_raw
                opener = None
        elif source[at] == "$":
            dollars = source.match(r"\$\$?", at)[0]
            closes = dollars == opener == "$$" or (opener == "$" and _may_close(source, start, at))
            end = at + len(opener if closes else dollars)
            if closes:
                yield start, end, opener, not source.match(f"{ALNUM}|[({{]", end)
                opener = None
            elif opener in (None, "$"):
                opens = dollars == "$$" or at in token_ends or source.match(f"(?<!{ALNUM})", at)
                opener, start = dollars if opens else None, at
        at = end


def _may_close(source, start, at):
    """A dollar also starts a price or a variable, so its neighbours decide whether it delimits."""
    is_spaced_alike = source[at - 1] != " " or source[start + 1] == " "
    return is_spaced_alike and source.match(r'(?<![=(/"])\$(?!\d)', at)
