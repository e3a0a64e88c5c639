"""The rules of the Rust core in plain Python, written to be read.

Start at `pipeline`, which takes a text to a verdict. `extract` finds the values in a reply and
chooses among them, and `tolerant` reads one of them. They say when a text needs a guess, but make
none.
"""

from .pipeline import parse, parse_all
from .reading import NeedsGuess, Undecided

__all__ = ["NeedsGuess", "Undecided", "parse", "parse_all"]
