"""Words for the person at the terminal."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from contextlib import nullcontext, suppress
from difflib import get_close_matches
from typing import TextIO

from jsonladder._native import _printable

LISTED_NAMES = 20


class CannotRun(Exception):
    """The command cannot do its work, for a reason that the user can mend."""


def write(stream: TextIO | None, text: str) -> None:
    """Writes a text, with escapes for what the stream's encoding lacks.

    Standard error only comments on the work, so the exit status is the same if it takes nothing.
    """
    if stream is None:
        return
    encoding = stream.encoding or "utf-8"
    with suppress(OSError) if stream is sys.stderr else nullcontext():
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def say(message: str) -> None:
    """Writes a line to standard error, in which nothing can steer the terminal."""
    write(sys.stderr, f"jsonladder: {_printable(message)}")


def alternatives(wanted: str, names: Iterable[str], kind: str) -> str:
    """The end of a sentence which says that `wanted` is not among `names`."""
    names = list(names)
    if not names:
        return ""
    shown = ", ".join(repr(name[:60]) for name in names[:LISTED_NAMES])
    guesses = [f". Did you mean {name!r}?" for name in get_close_matches(wanted, names, 1)]
    return f"; the {kind} are {shown}{', ...' * (len(names) > LISTED_NAMES)}{''.join(guesses)}"
