"""Validation of a column as a Polars expression, for eager, lazy and streaming queries."""

from __future__ import annotations

from typing import Any

import polars as pl

from jsonladder import Schema
from jsonladder._batches.batch import record_batches
from jsonladder._batches.columns import typing_of

__all__ = ["validate"]


def validate(
    column: str | pl.Expr,
    schema: object,
    *,
    stops: str | pl.Expr | None = None,
    typed: bool = True,
    workers: int | None = None,
    **options: Any,
) -> pl.Expr:
    """A struct with the fields of `Batch.to_arrow`.

    `column` holds the replies, and `stops` why the model stopped; each is a name or an expression.
    The result has the name of `column`. The options are those of `parse`.
    """
    compiled = None if schema is None else Schema(schema)
    typing = typing_of(compiled) if typed else None

    def verdicts(texts: Any, stops: pl.Series | None = None) -> pl.Series:
        if stops is not None and len(stops) == 1:
            stops = stops.new_from_index(0, len(texts))  # A literal stands for every row.
        batches = record_batches(texts, compiled, typing, stops, workers, options)
        return pl.concat([pl.Series(batch) for batch in batches], rechunk=False)

    # This also finds a mistake in the options now, and not when the query runs.
    dtype = verdicts([]).dtype
    inputs = [column] if stops is None else [column, stops]
    return pl.map_batches(
        inputs,
        lambda series: verdicts(*series).alias(series[0].name),
        return_dtype=dtype,
        is_elementwise=True,
    )
