"""`validate_batch`: many texts, on all cores."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Generic, Protocol, SupportsIndex, TypeVar, overload

from jsonladder._batches.summary import Summary
from jsonladder._errors import NoJSONError
from jsonladder._native import Result, Schema, _Settings, _Verdicts, parse
from jsonladder._reading.results import with_error

T = TypeVar("T")
D = TypeVar("D")


class _ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


_Column = Iterable[str | bytes | bytearray | None] | _ArrowArray | _ArrowStream


def worker_count(workers: int | None) -> int:
    """The number asked for, or else that of the cores which this process may use."""
    if workers is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(workers, SupportsIndex):
        raise TypeError(f"workers must be an int or None, not {type(workers).__name__}")
    if workers < 1:
        raise ValueError(f"workers must be at least 1, or None for all cores, not {workers}")
    return operator.index(workers)


class Batch(Generic[T]):
    """What became of each text, in order. `batch[i]` is the Result that `parse` gives for it."""

    __module__ = "jsonladder"

    def __init__(self, verdicts: _Verdicts, schema: Any, options: dict[str, Any]) -> None:
        self._verdicts, self._schema, self._options = verdicts, schema, options

    @cached_property
    def mask(self) -> list[bool]:
        """Whether each row was accepted."""
        return self._verdicts.mask()

    @overload
    def values(self) -> list[T | None]: ...
    @overload
    def values(self, default: D) -> list[T | D]: ...
    def values(self, default: object = None) -> list[Any]:
        """The value of each accepted row, and `default` for each rejected one."""
        return self._verdicts.values(default)

    def summary(self) -> Summary:
        """Counts by grade, cause and fix, and the commonest violations."""
        return Summary._of(self._verdicts.tally())

    def to_arrow(self) -> Any:
        """A `pyarrow.Table` with the columns ok, grade, cause, message and json."""
        try:
            import pyarrow as pa
        except ImportError as error:
            raise ImportError("to_arrow needs pyarrow: pip install pyarrow") from error
        mask, messages = self._verdicts.mask(), self._verdicts.messages()
        for row, is_ok in enumerate(mask):
            if not is_ok and messages[row] is None:
                messages[row] = str(self[row].error)
        ok = pa.array(mask, pa.bool_())
        buffers = [ok.buffers()[1], *map(pa.py_buffer, self._verdicts.json())]
        columns = {
            "ok": ok,
            "grade": pa.array(self._verdicts.grades(), pa.string()),
            "cause": pa.array(self._verdicts.causes(), pa.string()),
            "message": pa.array(messages, pa.large_string()),
            "json": pa.Array.from_buffers(pa.large_string(), len(mask), buffers),
        }
        return pa.table(columns)

    def __len__(self) -> int:
        return len(self._verdicts)

    @overload
    def __getitem__(self, index: SupportsIndex) -> Result[T]: ...
    @overload
    def __getitem__(self, index: slice) -> list[Result[T]]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Result[T] | list[Result[T]]:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        row = operator.index(index)
        if not -len(self) <= row < len(self):
            raise IndexError(f"there is no row {row} in a batch of {len(self)}")
        row %= len(self)
        if (result := self._verdicts.result(row)) is not None:
            return result
        error = NoJSONError("There is no reply: it is null", "", 0)
        return with_error(parse("", stop=self._verdicts.row(row)[1]), error, "no_text")

    def __iter__(self) -> Iterator[Result[T]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        rows, accepted = len(self), sum(self.mask)
        return f"<Batch of {rows:,} rows: {accepted:,} accepted, {rows - accepted:,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [self._verdicts.row(row) for row in range(len(self))]
        texts, stops = [text for text, _ in rows], [stop for _, stop in rows]
        return type(self)._unpickle, (texts, stops, self._schema, self._options)

    @classmethod
    def _unpickle(cls, texts: Any, stops: Any, schema: Any, options: dict[str, Any]) -> Batch[Any]:
        """Stored pickles name this method."""
        return validate_batch(texts, schema, stops=stops, **options)


@overload
def validate_batch(
    texts: _Column,
    schema: type[T] | Schema[T],
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    **options: Any,
) -> Batch[T]: ...
@overload
def validate_batch(
    texts: _Column,
    schema: object,
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    **options: Any,
) -> Batch[Any]: ...
def validate_batch(
    texts: _Column,
    schema: object,
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    **options: Any,
) -> Batch[Any]:
    """Read and validate every text as `parse` would, on `workers` threads or on all cores.

    `texts` is an iterable of str, bytes or None, or an Arrow, Polars or pandas column. `stops` has
    the `stop` of each. The options are those of `parse`.
    """
    compiled = None if schema is None else Schema(schema)
    verdicts = _Verdicts(texts, stops, _Settings(compiled, **options), worker_count(workers))
    return Batch(verdicts, compiled, options)
