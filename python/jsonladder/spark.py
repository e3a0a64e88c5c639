"""Validation of a column on Apache Spark, through Arrow record batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jsonladder import Schema, validate_batch

__all__ = ["arrow_mapper", "validate"]

_TYPES = {
    "ok": "boolean",
    "grade": "string",
    "cause": "string",
    "message": "string",
    "json": "string",
}


def arrow_mapper(
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    workers: int | None = 1,
    **options: Any,
) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """A function for `mapInArrow`, which adds the columns of `Batch.to_arrow` to record batches.

    Spark runs a task on every core already, so `workers` is 1 unless you say otherwise.
    """
    compiled = None if schema is None else Schema(schema)
    validate_batch(
        [], compiled, workers=workers, **options
    )  # So that a mistake fails on the driver.

    def add_verdicts(batches: Iterable[Any]) -> Iterator[Any]:
        import pyarrow as pa

        for rows in batches:
            _check_names(rows.schema.names, [column, stop_column], prefix)
            stops = None if stop_column is None else rows.column(stop_column)
            batch = validate_batch(
                rows.column(column), compiled, stops=stops, workers=workers, **options
            )
            verdicts = batch.to_arrow()
            for name, kind in _TYPES.items():
                added = verdicts[name].combine_chunks()
                added = added.cast(pa.string()) if kind == "string" else added
                rows = rows.append_column(prefix + name, added)
            yield rows

    return add_verdicts


def validate(
    frame: Any,
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    **options: Any,
) -> Any:
    """A Spark DataFrame with the columns of `frame`, and ok, grade, cause, message and json."""
    from pyspark.sql.types import BooleanType, StringType, StructField, StructType

    _check_names(frame.columns, [column, stop_column], prefix)
    added = [
        StructField(prefix + name, StringType() if kind == "string" else BooleanType())
        for name, kind in _TYPES.items()
    ]
    mapper = arrow_mapper(column, schema, stop_column=stop_column, prefix=prefix, **options)
    return frame.mapInArrow(mapper, StructType([*frame.schema.fields, *added]))


def _check_names(names: list[str], needed: list[str | None], prefix: str) -> None:
    for name in needed:
        if name is not None and name not in names:
            raise ValueError(f"there is no column {name!r}; the columns are {', '.join(names)}")
    for name in names:
        if name.lower() in {(prefix + added).lower() for added in _TYPES}:
            raise ValueError(f"there is a column {name!r} already; give the new ones a prefix=")
