"""Outputs that appear whole or not at all."""

from __future__ import annotations

import gzip
import os
import select
import shutil
import stat
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO
from urllib.parse import quote

from jsonladder.cli._inputs import PACKED, suffix_of, zstd
from jsonladder.cli._messages import CannotRun

# Level 9 takes several times as long, and saves little more.
GZIP_LEVEL = 3


class Output:
    """A file that is written under another name until it is whole, or a device or a pipe."""

    closed = False  # pyarrow asks.

    def __init__(self, name: str, cleanup: ExitStack) -> None:
        self.is_stdout = name != os.devnull and (
            _identity(name, sys.stdout) == _identity("-", sys.stdout)
        )
        self._name = "standard output" if name == "-" else name
        self._target = Path(os.path.realpath(name))
        self._draft: Path | None = None
        self._streams: list[IO[bytes] | gzip.GzipFile] = []
        cleanup.callback(self._discard)
        with self._naming_errors():
            if self.is_stdout:
                return
            if os.path.exists(name) and not os.path.isfile(name):
                self._streams.append(open(name, "wb"))  # noqa: SIM115
                return
            self._draft = self._target.with_name(f".jsonladder-{os.urandom(6).hex()}.part")
            self._streams.append(self._draft.open("xb"))
            if self._target.exists():
                shutil.copymode(self._target, self._draft)
            if name.endswith(".gz"):
                self._streams.insert(0, gzip.GzipFile("", "wb", GZIP_LEVEL, self._streams[0], 0))
            elif name.endswith(PACKED):
                self._streams.insert(0, zstd().ZstdFile(self._streams[0], "wb"))

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise CannotRun(f"cannot write {self._name}: {error.strerror or error}") from None

    def write(self, data: bytes) -> None:
        with self._naming_errors():
            if self.is_stdout:
                write_stdout(data)
            else:
                self._streams[0].write(data)

    @contextmanager
    def taken_back(self) -> Iterator[IO[bytes]]:
        """Lends all that has been written, and starts the file again."""
        if self._draft is None:
            raise CannotRun(f"cannot write {self._name} again from its start; name a plain file")
        with self._naming_errors(), tempfile.TemporaryFile(dir=self._draft.parent) as earlier:
            self._streams[0].flush()
            with self._draft.open("rb") as written:
                shutil.copyfileobj(written, earlier)
            self._streams[0].seek(0)
            self._streams[0].truncate()
            yield earlier

    def _close(self) -> None:
        with self._naming_errors():
            for stream in self._streams:
                stream.close()

    def _publish(self) -> None:
        if self._draft:
            with self._naming_errors():
                self._draft.replace(self._target)

    def _discard(self) -> None:
        for stream in self._streams:
            with suppress(OSError):
                stream.close()
        if self._draft:
            with suppress(OSError):
                self._draft.unlink()


def is_parquet(name: str | None) -> bool:
    return name is not None and name.lower().endswith(".parquet")


def with_part(name: str, part: str) -> str:
    """The name of one of several files: `again-2.jsonl.gz` for `again.jsonl.gz`."""
    packed = next((ending for ending in PACKED if name.endswith(ending)), "")
    stem, suffix = os.path.splitext(name.removesuffix(packed))
    return f"{stem}-{quote(part, safe='', errors='backslashreplace')}{suffix}{packed}"


def write_stdout(data: bytes) -> None:
    sys.stdout.flush()
    # A raw stream may take only a part; and nothing, if it is full and does not block.
    raw, rest = getattr(sys.stdout.buffer, "raw", sys.stdout.buffer), memoryview(data)
    while rest:
        if (size := raw.write(rest)) is None:
            select.select([], [raw], [])
        rest = rest[size or 0 :]


@contextmanager
def outputs(
    names: Mapping[str, str], inputs: Sequence[str], parquet: str | None = None
) -> Iterator[dict[str, Output]]:
    """The outputs, by flag. They take their names only if the block ends without an error.

    A flag that stands for several files has a word after it for each. `parquet` is the flag whose
    files may have that format.
    """
    for label, name in names.items():
        flag, is_table = label.split()[0], suffix_of(name) in (".csv", ".tsv", ".parquet")
        if is_table and not (flag == parquet and is_parquet(name)):
            suffixes = {parquet: ".jsonl or .parquet", "--report": ".html"}.get(flag, ".jsonl")
            raise CannotRun(f"{flag} {name}: that format is not written; name the file {suffixes}")
    _refuse_clashes(names, inputs)
    with ExitStack() as cleanup:
        opened = {flag: Output(name, cleanup) for flag, name in names.items()}
        yield opened
        for output in opened.values():
            output._close()
        for output in opened.values():
            output._publish()


def _refuse_clashes(names: Mapping[str, str], inputs: Sequence[str]) -> None:
    taken = {_identity(name, sys.stdin): "an input" for name in inputs}
    for label, name in names.items():
        flag = label.split()[0]
        if name != "-" and os.path.exists(name) and not os.path.isfile(name):
            continue
        identity = _identity(name, sys.stdout)
        if identity in taken and (name != "-" or _is_file(sys.stdout)):
            raise CannotRun(f"{flag} {name} would overwrite {taken[identity]}")
        if name != "-":
            taken[identity] = f"the file of {flag}"


def _is_file(stream: IO[str]) -> bool:
    return stat.S_ISREG(os.fstat(stream.fileno()).st_mode)


def _identity(name: str, standard: IO[str] | None = None) -> object:
    """The same for all names of one file, whether it exists yet or not."""
    try:
        status = os.fstat(standard.fileno()) if standard and name == "-" else os.stat(name)
    except OSError:
        return standard if name == "-" else os.path.realpath(name)
    return status.st_dev, status.st_ino
