"""`validate_batch`: many texts, on all cores."""

from __future__ import annotations

import operator
import os
import warnings
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property
from typing import Any, Generic, Protocol, SupportsIndex, TypeVar, Unpack, overload

from jsonladder._batches.columns import pyarrow_for, typing_of
from jsonladder._batches.summary import Summary
from jsonladder._errors import NoJSONError
from jsonladder._native import Result, Schema, _Array, _Settings, _Typing, _Verdicts, parse
from jsonladder.literals import Options

T = TypeVar("T")
D = TypeVar("D")

# The defaults by which a pickled batch is read again. 2 stands for those of 0.1 and 0.2.
_VERSION = 3
_COERCIONS_OF_2 = {
    f"coerced_{it}" for it in ("number", "boolean", "case", "json", "array", "wrapper")
}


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


def _labels(by: Any) -> Iterator[Any]:
    """With None for whatever stands for a missing label."""
    if isinstance(by, str | bytes) or hasattr(by, "columns"):
        raise TypeError(f"by must be a column with a label for each row, not {type(by).__name__}")
    if not isinstance(by, Iterable):
        by = pyarrow_for("a column of this kind").chunked_array(by)
    convert = getattr(by, "to_pylist", None) or getattr(by, "tolist", None)
    for label in convert() if convert else by:
        yield None if type(label).__name__ == "NAType" or label != label else label


class Batch(Generic[T]):
    """What became of each text, in order. `batch[i]` is the Result that `parse` gives for it."""

    __module__ = "jsonladder"

    def __init__(
        self,
        verdicts: _Verdicts,
        schema: Any,
        options: dict[str, Any],
        typing: _Typing | None,
        version: int,
    ) -> None:
        self._verdicts, self._schema, self._options = verdicts, schema, options
        self._typing, self._version = typing, version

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

    def summary(self, by: Iterable[Hashable] | _ArrowArray | _ArrowStream | None = None) -> Summary:
        """Counts by grade, cause, fix and warning, and the commonest violations.

        `by` has a label for each row, such as its model or prompt. The summary then has `groups`,
        and shows them side by side.
        """
        if by is None:
            return Summary._of(self._verdicts.tally(None))
        numbers: dict[Any, int] = {}
        groups = [numbers.setdefault(label, len(numbers)) for label in _labels(by)]
        if len(groups) != len(self):
            raise ValueError(f"there are {len(self)} texts but {len(groups)} labels")
        tally, labels = self._verdicts.tally(groups), list(numbers)
        return Summary._of(tally, label=lambda key: labels[int.from_bytes(key, "little")])

    def violations(self) -> Any:
        """A `pyarrow.Table` with the columns row, path, keyword, message and value.

        It has a row for each violation of each text that was rejected for its schema. `value` is
        the offending value as JSON text, and null for a missing or surplus property.
        """
        pa = pyarrow_for("violations")
        return pa.Table.from_batches(map(pa.record_batch, self._verdicts.violations()))

    def to_arrow(self, *, typed: bool = False) -> Any:
        """A `pyarrow.Table` with the columns ok, grade, cause, message, json and warnings.

        `typed` adds the column value, whose type comes from the schema. A valid value that this
        cannot hold, such as a 30-digit integer, is a reject there, with the cause "does_not_fit".
        """
        pa = pyarrow_for("to_arrow")
        typing = (self._typing or typing_of(self._schema)) if typed else None
        batches, misfits, with_unnamed = self._verdicts.table(typing, self._message)
        if misfits:
            row, message = misfits[0]
            warnings.warn(
                f"{len(misfits):,} of the accepted rows do not fit the column 'value', and have "
                f"the cause 'does_not_fit' in the table. The first is row {row}: {message}",
                stacklevel=2,
            )
        if with_unnamed:
            warnings.warn(
                f"{with_unnamed:,} of the accepted rows have properties that the schema does not "
                "name. The column 'value' has no field for those; the column 'json' has them",
                stacklevel=2,
            )
        return pa.Table.from_batches(map(pa.record_batch, batches))

    def _message(self, row: int) -> str:
        # A message may quote a lone surrogate, which Arrow's strings cannot hold.
        return str(self[row].error).encode(errors="backslashreplace").decode()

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
        return parse("", stop=self._verdicts.row(row)[1]).reject(error, "no_text")

    def __iter__(self) -> Iterator[Result[T]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        rows, accepted = len(self), sum(self.mask)
        return f"<Batch of {rows:,} rows: {accepted:,} accepted, {rows - accepted:,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [self._verdicts.row(row) for row in range(len(self))]
        texts, stops = [text for text, _ in rows], [stop for _, stop in rows]
        return type(self)._unpickle, (texts, stops, self._schema, self._options, self._version)

    @classmethod
    def _unpickle(
        cls, texts: Any, stops: Any, schema: Any, options: dict[str, Any], version: int = 2
    ) -> Batch[Any]:
        """Stored pickles name this method."""
        if version > _VERSION:
            raise ValueError("this Batch was stored by a newer jsonladder")
        if version == 2 and options.get("coerce") is True:
            options = options | {"coerce": _COERCIONS_OF_2}
        return _judged(texts, schema, None, stops, None, options, version)


@overload
def validate_batch(
    texts: _Column,
    schema: type[T] | Schema[T],
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Unpack[Options],
) -> Batch[T]: ...
@overload
def validate_batch(
    texts: _Column,
    schema: object,
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Unpack[Options],
) -> Batch[Any]: ...
def validate_batch(
    texts: _Column,
    schema: object,
    *,
    stops: _Column | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Any,
) -> Batch[Any]:
    """Read and validate every text as `parse` would, on `workers` threads or on all cores.

    `texts` is an iterable of str, bytes or None, or an Arrow, Polars or pandas column. `stops` has
    the `stop` of each. `typed` builds the table for `to_arrow(typed=True)` in the same pass.
    The options are those of `parse`.
    """
    compiled = None if schema is None else Schema(schema)
    return _judged(texts, compiled, typing_of(compiled) if typed else None, stops, workers, options)


def _judged(
    texts: _Column,
    schema: Schema[Any] | None,
    typing: _Typing | None,
    stops: _Column | None,
    workers: int | None,
    options: dict[str, Any],
    version: int = _VERSION,
) -> Batch[Any]:
    settings = _Settings(schema, version < _VERSION, **options)
    verdicts = _Verdicts(texts, stops, settings, worker_count(workers), typing)
    return Batch(verdicts, schema, options, typing, version)


def record_batches(
    texts: _Column,
    schema: Schema[Any] | None,
    typing: _Typing | None,
    stops: _Column | None,
    workers: int | None,
    options: dict[str, Any],
) -> list[_Array]:
    """What `to_arrow` makes its table of, for a query engine. There is at least one."""
    batch = _judged(texts, schema, typing, stops, workers, options)
    return batch._verdicts.table(typing, batch._message)[0]
