"""The rules of the Rust core in plain Python, written to be read.

Start at `pipeline`, which takes a text to a verdict. `extract` finds the candidates in a reply and
chooses among them, and `tolerant` reads one of them, however damaged.
"""

from .pipeline import parse, parse_all

__all__ = ["parse", "parse_all"]
