"""What batches, Polars, Spark and the command have in common: columns, and threads."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, Protocol, SupportsIndex, TypeVar

from jsonladder._native import Schema, _Typing

T = TypeVar("T")


class _ArrowArray(Protocol):
    def __arrow_c_array__(self) -> object: ...


class _ArrowStream(Protocol):
    def __arrow_c_stream__(self) -> object: ...


Column = Iterable[T] | _ArrowArray | _ArrowStream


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


def labels_in(by: Any, argument: str) -> Iterator[Any]:
    """With None for whatever stands for a missing label."""
    if isinstance(by, str | bytes) or hasattr(by, "columns"):
        wanted = "a column with a label for each row"
        raise TypeError(f"{argument} must be {wanted}, not {type(by).__name__}")
    if not isinstance(by, Iterable):
        by = pyarrow_for("a column of this kind").chunked_array(by)
    convert = getattr(by, "to_pylist", None) or getattr(by, "tolist", None)
    for label in convert() if convert else by:
        yield None if type(label).__name__ == "NAType" or label != label else label


def typing_of(schema: Schema[Any] | None, *, enums: bool = True, times: bool = True) -> _Typing:
    """How the schema's values become a column. Without `enums` or `times`, those are strings."""
    if schema is None or (model := schema._model) is None:
        return _Typing(schema, None, enums=enums, times=times)
    return _Typing(Schema(model.schema_of_instances()), model.dump, enums=enums, times=times)


def pyarrow_for(user: str) -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(f"{user} needs pyarrow: pip install pyarrow") from error
    return pyarrow
