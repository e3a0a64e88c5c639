"""The grammar of a plain value: JSON, with what JavaScript and Python add to it."""

import json
import re
from contextlib import suppress

from .. import strict, warnings
from ..reading import NeedsGuess, Reading
from . import layout, strings, tokens
from .values import Members, build

# A closing bracket on a line of its own at the end, or a second attempt: the text was not cut.
MAY_BE_WHOLE = re.compile(r"(?:\n|(?:^|[\s\[{])(?://|#|/\*)[^\"\n]*)[\]}]\s*\Z|:\s*\n[\[{]|\n\n\w")
SURELY_BEGUN = re.compile(r'[\[{\s]*(?:"|(?<!\{)[0-9]|\Z)')


class Cut(Exception):
    """The text ends inside the value."""


def read(text, start, options):
    """The value that starts at `start`. Raises NeedsGuess if it has no plain reading."""
    reader, top = Reader(text, start, options.partial), []
    reading = reader.reading
    try:
        reader.value(top.append)
    except Cut:
        is_begun = reader.has_scalar or SURELY_BEGUN.match(text, start)
        if not is_begun or reader.open_parentheses or MAY_BE_WHOLE.search(text, start):
            raise NeedsGuess from None
        reading.fixes.add("truncated")
        reader.at = len(text)
    except NeedsGuess:
        if reading := _escaped_throughout(text, start, options):
            return reading
        raise
    reading.end = reader.at
    if top:
        reading.data = build(top[0], reader.strings, reading, options)
    return reading


def _escaped_throughout(text, start, options):
    """Valid JSON that was escaped once more, as if for the inside of a string."""
    if not re.compile(r'[\[{][^"\\]*\\').match(text, start):
        return None
    for closer in re.compile(r"[\]}]").finditer(text, start):
        with suppress(ValueError, strict.NotStrict):
            strict.parse(inner := json.loads(f'"{text[start : closer.end()]}"', strict=False))
            reading = read(inner, 0, options)
            reading.start, reading.end = start, closer.end()
            reading.fixes.add("escaped_quotes")
            return reading


class Reader:
    """Each value is handed to `keep` as it begins, so a cut leaves all that came before it."""

    def __init__(self, text, start, partial):
        self.text, self.at, self.partial = text, start, partial
        self.reading, self.strings, self.open_parentheses = Reading(start), [], 0
        self.has_scalar = False
        self.fix = self.reading.fixes.add
        self.is_in_block_quote = re.search(r"(?m)^ *>[ >]*\Z", text[:start])

    def take(self, pattern):
        if found := re.compile(pattern).match(self.text, self.at):
            self.at = found.end()
        return found

    def sees(self, pattern):
        return re.compile(pattern).match(self.text, self.at)

    def gap(self, before_key=False):
        """Passes white space and comments, and gives them."""
        start = self.at
        while found := self.take(tokens.GAP):
            if found.lastgroup:
                self.fix(found.lastgroup)
            if found["comment"]:
                tokens.check_comment(self.text, found, before_key)
                if warnings.begins_with_ellipsis(found[0]):
                    self.reading.warn("elision")
            elif self.is_in_block_quote and "\n" in found[0] and self.take(">[ >]*"):
                self.fix("block_quote")
        if self.at == len(self.text):
            raise Cut
        return self.text[start : self.at]

    def value(self, keep, starts=()):
        """`starts` are those of the members of its container so far."""
        is_inside = self.at > self.reading.start
        if opener := self.take(r"[\[{(]"):
            self.container(opener[0], keep)
        elif self.sees(strings.OPENER):
            string = self.string(starts)
            if not string.is_cut or self.partial != "complete":
                keep(string)
                self.strings.append(string)
            if string.is_cut:
                raise Cut
        elif self.sees(tokens.UNFINISHED) and (is_inside or self.text[-1] == "."):
            if self.partial == "all" and (number := self.take(tokens.NUMBER)):
                keep(tokens.scalar(number[0], self.fix))
            raise Cut
        elif word := self.take(tokens.SCALAR):
            keep(tokens.scalar(word[0], self.fix))
        else:
            raise NeedsGuess
        self.has_scalar |= not opener

    def string(self, starts=()):
        string, self.at = strings.delimit(self.text, self.at, starts)
        if self.is_in_block_quote and "\n>" in string.raw:
            raise NeedsGuess
        return string

    def key(self):
        if self.sees(strings.OPENER):
            key = self.string()
        elif not (word := self.take(tokens.BARE_KEY)):
            raise NeedsGuess
        else:
            key = strings.String(word[0], fixes={"bare_key"})
        self.gap()
        if not self.take(":") or "apostrophe" in key.fixes:
            raise NeedsGuess
        self.gap()
        return key

    def member(self, members, starts):
        if not isinstance(members, Members):
            return self.value(members.append, starts)
        fixes, count = set(self.reading.fixes), len(members)

        def keep(value):
            members.append((key, value))
            self.strings.append(key)

        try:
            key = self.key()
            self.value(keep, starts)
        finally:
            if len(members) == count:  # What the cut dropped took no fixes.
                self.reading.fixes &= fixes

    def container(self, opener, keep):
        in_object, closer = opener == "{", re.escape({"{": "}", "[": "]", "(": ")"}[opener])
        start, members, starts = self.at - 1, Members() if in_object else [], []
        keep(members)
        # Until its first comma, a parenthesis may only group.
        self.open_parentheses += opener == "("
        gap, has_comma = self.gap(in_object), False
        while not self.take(closer):
            starts.append(self.at)
            if members and not has_comma:
                if opener == "(" or not layout.shows_missing_comma(self.text, starts, in_object):
                    raise NeedsGuess
                self.fix("missing_line_comma")
            self.member(members, starts)
            gap = self.gap()
            if has_comma := self.take(","):
                if opener == "(" and len(members) == 1:
                    self.open_parentheses -= 1
                    self.fix("tuple")
                gap += "," + self.gap(in_object)
        if opener == "(":
            is_number = re.fullmatch(r"\(\d{1,3}(,\d{3})+\)", self.text[start : self.at])
            if is_number or (len(members) == 1 and not has_comma):
                raise NeedsGuess
            self.open_parentheses -= not members
            self.fix("tuple")
        if has_comma and len(members) > (opener == "("):
            self.fix("trailing_comma")
        if warnings.is_elision(gap, self.text, starts, in_object):
            self.reading.warn("elision")
        if not in_object and warnings.has_split_number(self.text, starts):
            self.reading.warn("split_number")
