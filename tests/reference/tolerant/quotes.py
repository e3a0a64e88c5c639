"""The ways in which a string can be quoted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quote:
    opener: str
    closer: str
    # What a careless writer closes this style with.
    mismatched: str
    # The fix that a string in this style needs.
    fix: str | None

    def closing(self, source, at):
        """The end of a quote at `at` that can close this style, or None."""
        match = source.match(self.closer, at)
        return match and match.end()

    def first_closer(self, source, at):
        """The span of the first such quote that is not escaped; empty at the end if none is."""
        start = source.skip(rf"(?:(?!{self.closer})\\?.)*", at)
        return start, source.skip(self.closer, start)


DOUBLE = Quote('"', '"', "”", None)
SINGLE = Quote("'", "'", "’", "single_quotes")
CURLY_DOUBLE = Quote("[“”„«]", "[”“»]", '"', "curly_quotes")
CURLY_SINGLE = Quote("[‘’]", "[’‘]", "'", "curly_quotes")
FULLWIDTH = Quote("[「＂]", "[」＂]", '"', "fullwidth_punctuation")
BACKTICK = Quote("`(?!``)", "`", "", "foreign_quotes")
ESCAPED = Quote(r'\\"', r'\\"', '"', "over_escaped")


def opening(source, at):
    """The style of the quote that opens a string at `at` and the start of its content, or None."""
    for quote in DOUBLE, SINGLE, CURLY_DOUBLE, CURLY_SINGLE, FULLWIDTH, BACKTICK, ESCAPED:
        if match := source.match(quote.opener, at):
            return quote, match.end()
    return None
