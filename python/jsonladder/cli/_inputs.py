"""Finding the inputs, opening them, and telling which format each has."""

from __future__ import annotations

import glob
import gzip
import io
import json
import os
import select
import sys
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, cast

from jsonladder.cli._messages import CannotRun, say

Progress = Callable[[int], object]

WAIT_SECONDS = 0.1
# A frame, or the one that pzstd puts before it.
ZSTD = (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18")
PACKED = (".gz", ".zst", ".zstd")
SHARDS = {".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".parquet", *PACKED}
OTHER_FORMATS = {
    b"BZh91AY": "is compressed with bzip2; pipe it in from `bzip2 -dc`",
    b"\xfd7zXZ": "is compressed with xz; pipe it in from `xz -dc`",
    b"PK\x03\x04": "is a ZIP archive or a workbook; unpack it, or save it as CSV",
    b"ARROW1": "is an Arrow file; save it as Parquet, or use validate_batch",
}


class _Reader(io.RawIOBase):
    """Reads an unbuffered stream to its true end, and lets signals in while it waits."""

    def __init__(self, stream: Any, progress: Progress) -> None:
        self._stream, self._progress, self._has_ended = stream, progress, False
        self._can_wait = os.name == "posix" and isinstance(stream, io.FileIO)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view, size = memoryview(buffer), 0
        while size < len(view) and not self._has_ended:
            # A signal that comes just before a blocking read is not handled until that returns.
            if self._can_wait and not select.select([self._stream], [], [], WAIT_SECONDS)[0]:
                continue
            # A stream that does not block gives None during a pause.
            count = self._stream.readinto(view[size:])
            self._has_ended, size = count == 0, size + (count or 0)
        self._progress(size)
        return size


def shown(name: str) -> str:
    return "standard input" if name == "-" else name


def expanded(names: Sequence[str], own: Collection[str]) -> list[str]:
    """With the files of each folder and each pattern, but for the command's `own`."""
    left_out, files = {os.path.realpath(name) for name in own}, []
    for name in names:
        is_pattern = glob.escape(name) != name and not os.path.lexists(name)
        if not is_pattern and (name == "-" or not os.path.isdir(name)):
            files.append(name)
            continue
        matches = sorted(glob.glob(name, recursive=True)) if is_pattern else [name]
        found = (
            file for one in matches for file in (_shards(one) if os.path.isdir(one) else [one])
        )
        shards = [file for file in dict.fromkeys(found) if os.path.realpath(file) not in left_out]
        if not shards:
            raise CannotRun(f"no file {'matches' if is_pattern else 'of rows is in'} {name}")
        files += shards
    return files


def _shards(folder: str) -> Iterator[str]:
    """Spark and Hive keep their own notes under names that start with a dot or an underscore."""
    with os.scandir(folder) as entries:
        visible = sorted(it.path for it in entries if not it.name.startswith((".", "_")))
    for name in visible:
        suffixes = Path(name.lower()).suffixes
        if os.path.isdir(name):
            yield from _shards(name)
        elif not suffixes or SHARDS.intersection(suffixes):
            yield name
        else:
            say(f"{name} is left out for its suffix; to check it too, name it")


def suffix_of(name: str) -> str:
    """Under that of its compression."""
    path = Path(name.lower())
    return Path(path.stem).suffix if path.suffix in PACKED else path.suffix


def zstd() -> Any:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    return zstd


def standard_input() -> IO[bytes]:
    if sys.stdin is None:
        raise CannotRun("standard input is closed; name a file")
    return getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)


@contextmanager
def as_it_is(name: str, progress: Progress = int) -> Iterator[io.BufferedReader]:
    """The bytes of a file, or of standard input."""
    with ExitStack() as stack:
        file = standard_input() if name == "-" else stack.enter_context(open(name, "rb", 0))
        yield io.BufferedReader(_Reader(file, progress))


def format_of(name: str) -> str:
    """By the start of a Parquet file, and otherwise by the name."""
    if name != "-" and os.path.isfile(name):
        with open(name, "rb") as file:
            if file.read(4) == b"PAR1":
                return "parquet"
    return {".csv": "csv", ".tsv": "csv", ".parquet": "parquet"}.get(suffix_of(name), "jsonl")


@contextmanager
def opened(
    name: str, encoding: str | None, progress: Progress = int, *, has_encoding_flag: bool = True
) -> Iterator[IO[bytes]]:
    """The bytes of a text file, unpacked. Errors in reading them are given the file's name."""
    packing, damage = "gzip", (EOFError, zlib.error, gzip.BadGzipFile)
    try:
        stream: io.BufferedReader | gzip.GzipFile
        with as_it_is(name, progress) as stream:
            if stream.peek(2).startswith(b"\x1f\x8b"):
                stream = gzip.GzipFile(fileobj=stream)
            elif stream.peek(4).startswith(ZSTD):
                library = zstd()
                packing, damage = "zstd", (EOFError, zlib.error, library.ZstdError)
                # `zstd --long` takes a window of up to 2 GiB.
                window = {library.DecompressionParameter.window_log_max: 31}
                stream = library.ZstdFile(stream, options=window)
            _refuse_other_formats(shown(name), start := stream.peek(8)[:8])
            if encoding is None and not (found := json.detect_encoding(start)).startswith("utf-8"):
                advice = f"add --encoding {found}" if has_encoding_flag else "save it as UTF-8"
                raise CannotRun(f"{shown(name)} is in {found.upper()}, not UTF-8; {advice}")
            yield cast("IO[bytes]", stream)
    except damage as error:
        raise CannotRun(f"{shown(name)} is a damaged {packing} file: {error}") from None
    except UnicodeError as error:
        raise CannotRun(f"{shown(name)} is not in the encoding {encoding}: {error}") from None


def _refuse_other_formats(name: str, start: bytes) -> None:
    for magic, advice in OTHER_FORMATS.items():
        if start.startswith(magic):
            raise CannotRun(f"{name} {advice}")
    if start.startswith(b"PAR1"):
        raise CannotRun(f"{name} is Parquet, which can be read only from a plain file")
