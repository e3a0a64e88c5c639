"""Validation of a column on Apache Spark, through Arrow record batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jsonladder import Schema
from jsonladder._batches.batch import record_batches
from jsonladder._batches.columns import pyarrow_for, typing_of

__all__ = ["arrow_mapper", "validate"]

# The added columns for a column of replies, and one of stops or none.
_Verdicts = Callable[[Any, Any], Any]


def arrow_mapper(
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    workers: int | None = 1,
    typed: bool = False,
    **options: Any,
) -> Callable[[Iterable[Any]], Iterator[Any]]:
    """A function for `mapInArrow`, which adds the columns of `Batch.to_arrow` to record batches.

    Spark runs a task on every core already, so `workers` is 1 unless you say otherwise.
    """
    compiled = None if schema is None else Schema(schema)
    # A mistake in the options then fails on the driver.
    record_batches([], compiled, None, None, workers, options)

    def add_verdicts(batches: Iterable[Any]) -> Iterator[Any]:
        verdicts = _verdicts(compiled, typed, workers, options)
        for rows in batches:
            texts, stops = (_find(rows, name) for name in (column, stop_column))
            added = verdicts(texts, stops)
            names = _new_names(rows.schema.names, added.schema.names, prefix)
            for name, cells in zip(names, added.columns, strict=True):
                rows = rows.append_column(name, cells.combine_chunks())
            yield rows

    return add_verdicts


def validate(
    frame: Any,
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    typed: bool = False,
    **options: Any,
) -> Any:
    """A Spark DataFrame with the columns of `frame`, and those of `Batch.to_arrow`.

    With `typed`, it has the column value too, whose type comes from the schema.
    """
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    compiled = None if schema is None else Schema(schema)
    workers = options.pop("workers", 1)
    added = from_arrow_schema(_verdicts(compiled, typed, workers, options)([], None).schema)
    names = _new_names(frame.columns, added.names, prefix)
    named = {"texts": column} | ({} if stop_column is None else {"stops": stop_column})
    # `mapInArrow` looks every column up by its name, which fails for one with a dot or a twin.
    plain = [f"column{at}" for at in range(len(frame.columns))]
    inputs = frame.select("*", *(_spark_column(frame, name) for name in named.values()))
    inputs = inputs.toDF(*plain, *named)
    stops = "stops" if "stops" in named else None
    mapper = arrow_mapper(
        "texts", compiled, stop_column=stops, workers=workers, typed=typed, **options
    )

    def without_inputs(batches: Iterable[Any]) -> Iterator[Any]:
        return (rows.drop_columns(list(named)) for rows in mapper(batches))

    fields = [*inputs.schema.fields[: len(plain)], *added.fields]
    return inputs.mapInArrow(without_inputs, StructType(fields)).toDF(*frame.columns, *names)


def _verdicts(
    schema: Schema[Any] | None, typed: bool, workers: int | None, options: dict[str, Any]
) -> _Verdicts:
    pa = pyarrow_for("jsonladder.spark")
    # Spark has no type for an enum, and only its latest releases have one for a time of day.
    typing = typing_of(schema, enums=False, times=False) if typed else None

    def verdicts(texts: Any, stops: Any) -> Any:
        batches = record_batches(texts, schema, typing, stops, workers, options)
        table = pa.Table.from_batches(map(pa.record_batch, batches))
        for name in ("message", "json"):
            table = table.set_column(
                table.schema.get_field_index(name), name, table[name].cast(pa.string())
            )
        return table

    return verdicts


def _position(names: list[str], wanted: str) -> int | None:
    """Of the one name that is `wanted`, in that letter case or else in any."""
    for same in (str, str.lower):
        found = [at for at, name in enumerate(names) if same(name) == same(wanted)]
        if len(found) > 1:
            raise ValueError(f"more than one column is called {wanted!r}")
        if found:
            return found[0]
    return None


def _missing(wanted: str, names: list[str]) -> ValueError:
    return ValueError(f"there is no column {wanted!r}; the columns are {', '.join(names)}")


def _spark_column(frame: Any, wanted: str) -> Any:
    """The column with that whole name, or else what Spark takes it for."""
    from pyspark.errors import AnalysisException

    at = _position(frame.columns, wanted)
    name = wanted if at is None else "`{}`".format(frame.columns[at].replace("`", "``"))
    try:
        frame.select(name).schema  # noqa: B018 - Spark Connect resolves names only when asked.
    except AnalysisException as error:
        raise _missing(wanted, frame.columns) from error
    return frame[name]


def _find(rows: Any, wanted: str | None) -> Any:
    """The same in a record batch: a whole name, or else a path through structs."""
    if wanted is None:
        return None
    names, columns, rest = rows.schema.names, rows.columns, wanted
    while (at := _position(names, rest.strip("`"))) is None:
        step, _, rest = rest.partition(".")
        at = _position(names, step.strip("`"))
        if at is None or not rest or not pyarrow_for("Spark").types.is_struct(columns[at].type):
            raise _missing(wanted, rows.schema.names)
        names, columns = [field.name for field in columns[at].type], columns[at].flatten()
    return columns[at]


def _new_names(names: list[str], added: list[str], prefix: str) -> list[str]:
    added = [prefix + name for name in added]
    for name in names:
        if name.lower() in map(str.lower, added):
            raise ValueError(f"there is a column {name!r} already; give the new ones a prefix=")
    return added
