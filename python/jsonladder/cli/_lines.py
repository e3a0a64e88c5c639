"""JSON Lines, cut into blocks of whole lines."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from jsonladder._native import _count_lines
from jsonladder.cli._messages import CannotRun

BLOCK_BYTES = 1 << 20
# Room for a BOM and a line ending, or for half a token.
SLACK = 10


def chunks(stream: IO[bytes], encoding: str | None) -> Iterator[bytes]:
    """The stream in UTF-8."""
    if encoding is None:
        return iter(lambda: stream.read(BLOCK_BYTES), b"")
    text = io.TextIOWrapper(stream, encoding, newline="")
    return iter(lambda: text.read(BLOCK_BYTES).encode(), b"")


def blocks(chunks: Iterable[bytes], row_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Each block, with the number of its first line. An oversized line is cut, but stays so."""
    line, unfinished, size = 1, list[bytes | memoryview](), 0
    for chunk in chunks:
        if end := chunk.rfind(b"\n") + 1:
            block = b"".join([*unfinished, memoryview(chunk)[:end]])
            unfinished, size = [chunk[end:]], len(chunk) - end
            yield line, block
            line += _count_lines(block)
        elif size <= row_bytes + SLACK:
            unfinished.append(chunk)
            size += len(chunk)
    yield line, b"".join(unfinished)


def divided(line: int, block: bytes, most_lines: int) -> Iterator[tuple[int, bytes]]:
    """A block in pieces of at most so many lines, each with the number of its first."""
    if _count_lines(block) <= most_lines:
        yield line, block
        return
    lines = io.BytesIO(block)
    while piece := b"".join(islice(lines, most_lines)):
        yield line, piece
        line += most_lines


def is_cut(error: json.JSONDecodeError) -> bool:
    """Whether more text could have made it JSON."""
    return error.pos > len(error.doc) - SLACK or error.msg.startswith("Unterminated string")


def is_array(name: str, start: str, *, rows_are_objects: bool) -> bool:
    """Whether a file is one JSON array, by its first block. Stops at layouts that mislead."""
    start = start.strip()
    if "\n" not in start and "\r" in start and not start.startswith("[\r"):
        raise CannotRun(f"the lines of {name} end in CR alone; convert it with tr '\\r' '\\n'")
    if start.startswith("\x1e"):
        raise CannotRun(f"{name} separates its rows with RS; remove that with tr -d '\\036'")
    if not start.startswith(("{", "[")):
        return False
    try:
        end = json.JSONDecoder(parse_int=len).raw_decode(start)[1]
    except json.JSONDecodeError as error:
        if not is_cut(error) or len(start) < BLOCK_BYTES // 8:
            # No line of JSON Lines is a lone bracket.
            return start.partition("\n")[0].strip() == "[" and len(start) > 1
        end = len(start)
    except RecursionError:
        return False
    has_several_lines = "\n" in start[:end] or start.startswith("[\r")
    if start[0] == "[" and (has_several_lines or (rows_are_objects and end == len(start))):
        return True
    if has_several_lines:
        raise CannotRun(f"{name} is indented JSON, not JSON Lines; convert it with jq -c .")
    return False


def first_object(start: str) -> dict[str, object]:
    """The first line that is an object, to show what fields there are."""
    for line in start.split("\n", 100)[:100]:
        try:
            if isinstance(row := json.loads(line), dict):
                return row
        except (ValueError, RecursionError):
            continue
    return {}


def field_names(value: object, path: str = "", depth: int = 5) -> Iterator[str]:
    """What `--field` could name in a row. The first element stands for each array."""
    if isinstance(value, dict) and value and depth:
        for key, member in value.items():
            yield from field_names(member, f"{path}.{key}" if path else key, depth - 1)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        yield from field_names(value[0], f"{path}[0]", depth)
    elif path:
        yield path
