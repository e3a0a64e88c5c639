"""Opening an input, and telling which format it has."""

from __future__ import annotations

import gzip
import io
import json
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any, cast

from jsonladder.cli._messages import CannotRun

Progress = Callable[[int], object]

OTHER_FORMATS = {
    b"\x28\xb5\x2f\xfd": "is compressed with zstd; pipe it in from `zstd -dc`",
    b"BZh91AY": "is compressed with bzip2; pipe it in from `bzip2 -dc`",
    b"\xfd7zXZ": "is compressed with xz; pipe it in from `xz -dc`",
    b"PK\x03\x04": "is a ZIP archive or a workbook; unpack it, or save it as CSV",
    b"ARROW1": "is an Arrow file; save it as Parquet, or use validate_batch",
}


class _Metered(io.RawIOBase):
    def __init__(self, stream: Any, progress: Progress) -> None:
        self._stream, self._progress = stream, progress

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self._progress(size)
        return size


def shown(name: str) -> str:
    return "standard input" if name == "-" else name


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise CannotRun("standard input is closed; name a file")
    return sys.stdin.buffer


def format_of(name: str) -> str:
    """By the start of a Parquet file, and otherwise by the name."""
    if name != "-" and os.path.isfile(name):
        with open(name, "rb") as file:
            if file.read(4) == b"PAR1":
                return "parquet"
    suffix = name.lower().removesuffix(".gz").rpartition(".")[2]
    return {"csv": "csv", "tsv": "csv", "parquet": "parquet"}.get(suffix, "jsonl")


@contextmanager
def opened(name: str, encoding: str | None, progress: Progress) -> Iterator[IO[bytes]]:
    """The bytes of a text file, unpacked. Errors in reading them are given the file's name."""
    try:
        with ExitStack() as stack:
            file = standard_input() if name == "-" else stack.enter_context(open(name, "rb"))
            stream: io.BufferedReader | gzip.GzipFile = io.BufferedReader(_Metered(file, progress))
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=stream)
            _refuse_other_formats(shown(name), stream.peek(8)[:8], encoding)
            yield cast("IO[bytes]", stream)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise CannotRun(f"{shown(name)} is a damaged gzip file: {error}") from None
    except UnicodeError as error:
        raise CannotRun(f"{shown(name)} is not in the encoding {encoding}: {error}") from None


def _refuse_other_formats(name: str, start: bytes, encoding: str | None) -> None:
    for magic, advice in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise CannotRun(f"{name} {advice}")
    if start.startswith(b"PAR1"):
        raise CannotRun(f"{name} is Parquet, which can be read only from a plain file")
    if encoding is None and not (found := json.detect_encoding(start)).startswith("utf-8"):
        raise CannotRun(f"{name} is in {found.upper()}, not UTF-8; add --encoding {found}")
