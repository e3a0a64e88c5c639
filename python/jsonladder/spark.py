"""Validation of a column on Apache Spark, through Arrow record batches."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jsonladder._batches.batch import record_batches
from jsonladder._batches.columns import pyarrow_for
from jsonladder._batches.standards import Schemas, Tools

__all__ = ["arrow_mapper", "calls_mapper", "validate", "validate_calls"]

_Mapper = Callable[[Iterable[Any]], Iterator[Any]]


def arrow_mapper(
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    schema_by: str | None = None,
    prefix: str = "",
    workers: int | None = 1,
    typed: bool = False,
    **options: Any,
) -> _Mapper:
    """A function for `mapInArrow`, which adds the columns of `Batch.to_arrow` to record batches.

    Spark runs a task on every core already, so `workers` is 1 unless you say otherwise.
    """
    standard = Schemas(schema, options, is_labelled=schema_by is not None)
    return _Adder(standard, (column, stop_column, schema_by), prefix, workers, typed)


def calls_mapper(
    column: str,
    tools: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    workers: int | None = 1,
    typed: bool = False,
    **options: Any,
) -> _Mapper:
    """The same for tool calls. `tools` is a Toolbox or what makes one, or the name of a column."""
    shared, own = (None, tools) if isinstance(tools, str) else (tools, None)
    return _Adder(Tools(shared, options), (column, stop_column, own), prefix, workers, typed)


def validate(
    frame: Any,
    column: str,
    schema: object,
    *,
    stop_column: str | None = None,
    schema_by: str | None = None,
    prefix: str = "",
    typed: bool = False,
    **options: Any,
) -> Any:
    """A Spark DataFrame with the columns of `frame`, and those that `arrow_mapper` adds."""
    options |= {
        "stop_column": stop_column,
        "schema_by": schema_by,
        "prefix": prefix,
        "typed": typed,
    }
    return _mapped(frame, arrow_mapper(column, schema, **options))


def validate_calls(
    frame: Any,
    column: str,
    tools: object,
    *,
    stop_column: str | None = None,
    prefix: str = "",
    typed: bool = False,
    **options: Any,
) -> Any:
    """A Spark DataFrame with the columns of `frame`, and those that `calls_mapper` adds."""
    options |= {"stop_column": stop_column, "prefix": prefix, "typed": typed}
    return _mapped(frame, calls_mapper(column, tools, **options))


class _Adder:
    """Adds the verdicts to record batches. It is pickled for the executors."""

    def __init__(
        self,
        standard: Schemas | Tools,
        columns: tuple[str, str | None, str | None],
        prefix: str,
        workers: int | None,
        typed: bool,
    ) -> None:
        named = zip(("rows", "stops", "per_row"), columns, strict=True)
        self.columns = {role: name for role, name in named if name is not None}
        self.standard, self.prefix, self.workers, self.typed = standard, prefix, workers, typed
        # A mistake in the options then fails on the driver.
        self.added = self._verdicts(dict.fromkeys(self.columns, ()), self._typings()).schema

    def _typings(self) -> list[Any]:
        # Spark has no type for an enum, and only its latest releases have one for a time of day.
        return self.standard.typings(enums=False, times=False) if self.typed else []

    def _verdicts(self, columns: dict[str, Any], typings: list[Any]) -> Any:
        pa = pyarrow_for("jsonladder.spark")
        batches = record_batches(self.standard, columns, self.workers, typings)
        table = pa.Table.from_batches(map(pa.record_batch, batches))
        for at, field in enumerate(table.schema):
            if pa.types.is_large_string(field.type):
                table = table.set_column(at, field.name, table[at].cast(pa.string()))
        return table

    def __call__(self, batches: Iterable[Any]) -> Iterator[Any]:
        typings = self._typings()
        for rows in batches:
            columns = {role: _find(rows, name) for role, name in self.columns.items()}
            added = self._verdicts(columns, typings)
            names = _new_names(rows.schema.names, added.schema.names, self.prefix)
            for name, cells in zip(names, added.columns, strict=True):
                rows = rows.append_column(name, cells.combine_chunks())
            yield rows


def _mapped(frame: Any, adder: Any) -> Any:
    from pyspark.sql.pandas.types import from_arrow_schema
    from pyspark.sql.types import StructType

    added, roles = from_arrow_schema(adder.added), list(adder.columns)
    names = _new_names(frame.columns, added.names, adder.prefix)
    # `mapInArrow` looks every column up by its name, which fails for one with a dot or a twin.
    plain = [f"column{at}" for at in range(len(frame.columns))]
    inputs = frame.select("*", *(_spark_column(frame, name) for name in adder.columns.values()))
    inputs = inputs.toDF(*plain, *roles)
    adder.columns, adder.prefix = {role: role for role in roles}, ""

    def without_inputs(batches: Iterable[Any]) -> Iterator[Any]:
        return (rows.drop_columns(roles) for rows in adder(batches))

    fields = [*inputs.schema.fields[: len(plain)], *added.fields]
    return inputs.mapInArrow(without_inputs, StructType(fields)).toDF(*frame.columns, *names)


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


def _find(rows: Any, wanted: str) -> Any:
    """The same in a record batch: a whole name, or else a path through structs."""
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
