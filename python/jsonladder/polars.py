"""Validation of a column as a Polars expression, for eager, lazy and streaming queries."""

from __future__ import annotations

from typing import Any

import polars as pl

from jsonladder._batches.batch import record_batches
from jsonladder._batches.standards import Schemas, Tools

__all__ = ["validate", "validate_calls"]


def validate(
    column: str | pl.Expr,
    schema: object,
    *,
    stops: str | pl.Expr | None = None,
    schema_by: str | pl.Expr | None = None,
    typed: bool = True,
    workers: int | None = None,
    **options: Any,
) -> pl.Expr:
    """A struct with the fields of `Batch.to_arrow`.

    `column` holds the replies, `stops` why the model stopped, and `schema_by` the label of each
    row's schema; each is a name or an expression. The result has the name of `column`. The options
    are those of `parse`.
    """
    standard = Schemas(schema, options, is_labelled=schema_by is not None)
    return _verdicts(standard, typed, workers, rows=column, stops=stops, per_row=schema_by)


def validate_calls(
    column: str | pl.Expr,
    tools: object,
    *,
    stops: str | pl.Expr | None = None,
    typed: bool = True,
    workers: int | None = None,
    **options: Any,
) -> pl.Expr:
    """The same for tool calls, with the options of `jsonladder.validate_calls`.

    `tools` is a Toolbox or what makes one; or a name or an expression, for each row's own.
    """
    shared, own = (None, tools) if isinstance(tools, str | pl.Expr) else (tools, None)
    return _verdicts(Tools(shared, options), typed, workers, rows=column, stops=stops, per_row=own)


def _verdicts(
    standard: Schemas | Tools, typed: bool, workers: int | None, **inputs: str | pl.Expr | None
) -> pl.Expr:
    given = {name: one for name, one in inputs.items() if one is not None}
    typings = standard.typings() if typed else []

    def verdicts(columns: Any) -> pl.Series:
        batches = record_batches(standard, dict(zip(given, columns, strict=True)), workers, typings)
        return pl.concat([pl.Series(batch) for batch in batches], rechunk=False)

    def of_series(columns: Any) -> pl.Series:
        # A literal stands for every row.
        rows = len(columns[0])
        filled = [one.new_from_index(0, rows) if len(one) == 1 else one for one in columns]
        return verdicts(filled).alias(columns[0].name)

    # This also finds a mistake in the options now, and not when the query runs.
    dtype = verdicts([[] for _ in given]).dtype
    return pl.map_batches(list(given.values()), of_series, return_dtype=dtype, is_elementwise=True)
