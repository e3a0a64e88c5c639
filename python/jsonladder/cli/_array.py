"""A file that is one JSON array, as blocks with an element on each line.

json's decoder finds where each element ends, and its text is passed on, so that numbers keep their
spelling and no key is lost.
"""

from __future__ import annotations

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice

from jsonladder.cli import _lines
from jsonladder.cli._messages import CannotRun

_DECODER = json.JSONDecoder(parse_int=len, parse_float=len)
_SIGN = re.compile(r"[ \t\r\n]*(.?)[ \t\r\n]*", re.S)
# In JSON, a line break can stand only between two tokens.
_BREAK = re.compile(r"[\r\n][ \t\r\n]*")


def blocks(name: str, chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """Each block, with the number of its first element."""
    texts = codecs.iterdecode(chunks, "utf-8-sig", "surrogateescape")
    rest, number, has_ended = "", 1, False
    while not has_ended:
        # An element of any length is read only a few times over.
        more = "".join(islice(texts, 1 + len(rest) // _lines.BLOCK_BYTES))
        has_ended, elements = not more, list[str]()
        try:
            rest = _take(rest + more, "[" if number == 1 else ",", elements, has_ended)
        except (json.JSONDecodeError, RecursionError) as error:
            problem = getattr(error, "msg", "It is nested too deeply").removesuffix(" starting at")
            place = f"element {number + len(elements):,}"
            raise CannotRun(f"{name} is a damaged JSON array: see {place}. {problem}") from None
        if elements:
            yield number, "\n".join(elements).encode(errors="surrogateescape")
            number += len(elements)


def _take(text: str, opener: str, elements: list[str], has_ended: bool) -> str:
    """Moves the whole elements to `elements`, and gives the text from the sign after them."""
    at = 0
    while sign := _SIGN.match(text, at):
        tail = text[sign.end() : sign.end() + 1]
        if (sign[1], opener, tail) == ("]", ",", ""):
            return "]"
        if (sign[1], tail) == ("[", "]") and opener == "[" and not text[sign.end() + 1 :].strip():
            return "[]"
        try:
            if sign[1] != opener:
                problem = "More text follows the array" if sign[1] == "]" else "Expecting a comma"
                raise json.JSONDecodeError(problem if sign[1] else "It ends", text, sign.start(1))
            end = _DECODER.raw_decode(text, sign.end())[1]
        except json.JSONDecodeError as error:
            if has_ended or not _lines.is_cut(error):
                raise
            break
        if end > len(text) - _lines.SLACK and not has_ended:
            break  # A number may go on.
        element = text[sign.end() : end]
        elements.append(_BREAK.sub(" ", element) if "\n" in element or "\r" in element else element)
        at, opener = end, ","
    return text[at:]
