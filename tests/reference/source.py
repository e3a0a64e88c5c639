"""A text that the rules can look at anywhere, even beyond its ends."""

import functools
import re

JSON_SPACE = " \t\n\r"
ASCII_SPACE = JSON_SPACE + "\f"
ANY_SPACE = (
    ASCII_SPACE
    + "\v\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000\ufeff"
    + "".join(map(chr, range(0x2000, 0x200C)))
)
ALNUM = "[A-Za-z0-9]"
# Full-width and typographic signs, and the ASCII ones that they stand for.
SYMBOLS = {code: code - 0xFEE0 for code in range(ord("！"), ord("～") + 1)}
SYMBOLS |= str.maketrans("、【】−–", ",[]--")


@functools.cache
def _compiled(pattern):
    return re.compile(pattern, re.ASCII | re.DOTALL)


class Source:
    """`source[at]` is a line break before the start of the text, and NUL after its end."""

    def __init__(self, text, is_latex=False):
        # `is_latex` is the caller's word that the text has LaTeX with unescaped backslashes.
        self.text, self.is_latex = text, is_latex

    def __len__(self):
        return len(self.text)

    def __getitem__(self, at):
        if isinstance(at, slice) or 0 <= at < len(self.text):
            return self.text[at]
        return "\n" if at < 0 else "\0"

    def is_end(self, at):
        return at >= len(self.text)

    def symbol(self, at):
        """The character at `at`, or the ASCII one that it stands for."""
        return self[at].translate(SYMBOLS)

    def match(self, pattern, at):
        """In these patterns a dot matches a line break too, and `\\w` and `\\d` only ASCII."""
        return _compiled(pattern).match(self.text, at)

    def skip(self, pattern, at):
        """The end of `pattern` if it is at `at`, and otherwise `at`."""
        match = self.match(pattern, at)
        return match.end() if match else at

    def skip_spaces(self, at):
        return self.skip("[ \t]+", at)

    def skip_whitespace(self, at):
        return self.skip(f"[{ANY_SPACE}]+", at)

    def skip_back(self, characters, at):
        """The start of the run of `characters` that ends at `at`."""
        return len(self.text[:at].rstrip(characters))

    def find(self, characters, at):
        """The first of `characters` from `at` on, or the end."""
        return self.skip(f"[^{re.escape(characters)}]+", at)

    def has_line_break(self, start, end):
        return "\n" in self[start:end] or "\r" in self[start:end]

    def column(self, at):
        """The indentation of the token at `at`, if it is the first on its line."""
        start = self.skip_back(" \t", at)
        return at - start if self[start - 1] in "\n\r" else None

    def starts_line(self, at):
        return self.column(at) is not None
