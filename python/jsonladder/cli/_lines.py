"""JSON Lines, cut into blocks of whole lines."""

from __future__ import annotations

import io
import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO

from jsonladder._native import _count_lines
from jsonladder.cli._messages import CannotRun

BLOCK_BYTES = 1 << 20
# Room for a BOM and a line ending, or for half a token.
SLACK = 8


def blocks(stream: IO[bytes], encoding: str | None, row_bytes: int) -> Iterator[tuple[int, bytes]]:
    """Each block, with the number of its first line. An oversized line is cut, but stays so."""
    line, unfinished, size = 1, list[bytes | memoryview](), 0
    read = _reader(stream, encoding)
    while len(chunk := read()) >= BLOCK_BYTES:
        if end := chunk.rfind(b"\n") + 1:
            block = b"".join([*unfinished, memoryview(chunk)[:end]])
            unfinished, size = [chunk[end:]], len(chunk) - end
            yield line, block
            line += _count_lines(block)
        elif size <= row_bytes + SLACK:
            unfinished.append(chunk)
            size += len(chunk)
    yield line, b"".join([*unfinished, chunk])


def divided(line: int, block: bytes, most_lines: int) -> Iterator[tuple[int, bytes]]:
    """A block in pieces of at most so many lines, each with the number of its first."""
    if _count_lines(block) <= most_lines:
        yield line, block
        return
    lines = io.BytesIO(block)
    while piece := b"".join(islice(lines, most_lines)):
        yield line, piece
        line += most_lines


def _reader(stream: IO[bytes], encoding: str | None) -> Callable[[], bytes]:
    if encoding is None:
        return lambda: stream.read(BLOCK_BYTES)
    text = io.TextIOWrapper(stream, encoding, newline="")
    return lambda: text.read(BLOCK_BYTES).encode()


def refuse_other_layouts(name: str, start: str, *, rows_are_objects: bool) -> None:
    """Stops at a file that would give nothing but misleading rows. `start` is its first block."""
    start = start.strip()
    if "\n" not in start and "\r" in start:
        raise CannotRun(f"the lines of {name} end in CR alone; convert it with tr '\\r' '\\n'")
    if start.startswith("\x1e"):
        raise CannotRun(f"{name} separates its rows with RS; remove that with tr -d '\\036'")
    if not start.startswith(("{", "[")):
        return
    try:
        end = json.JSONDecoder(parse_int=len).raw_decode(start)[1]
    except json.JSONDecodeError as error:
        goes_on = error.pos > len(start) - SLACK or error.msg.startswith("Unterminated string")
        if not goes_on or len(start) < BLOCK_BYTES // 8:
            return
        end = len(start)
    except RecursionError:
        return
    has_several_lines = "\n" in start[:end]
    if start[0] == "[" and (has_several_lines or (rows_are_objects and end == len(start))):
        raise CannotRun(f"{name} is one JSON array, not JSON Lines; convert it with jq -c '.[]'")
    if has_several_lines:
        raise CannotRun(f"{name} is indented JSON, not JSON Lines; convert it with jq -c .")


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
