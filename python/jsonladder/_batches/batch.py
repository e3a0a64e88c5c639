"""`validate_batch` and `validate_calls`: many rows, on all cores."""

from __future__ import annotations

import json
import operator
import os
import warnings
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, SupportsIndex, TypeVar, Unpack, overload

from jsonladder._batches.columns import Column, labels_in, pyarrow_for
from jsonladder._batches.standards import COERCIONS_OF_2, VERSION, Schemas, Tools, is_per_row
from jsonladder._batches.summary import Summary
from jsonladder._native import Result, Schema, _Array, _CallVerdicts, _Typing
from jsonladder.literals import Allow, Coerce, Deny, Grade, Options

if TYPE_CHECKING:
    from jsonladder._agents.format import Format

T = TypeVar("T")
D = TypeVar("D")

_Texts = Column[str | bytes | bytearray | Mapping[str, Any] | Sequence[Any] | None]
_Stops = Column[str | bytes | bytearray | None]


class Batch(Generic[T]):
    """What became of each row, in order. `batch[i]` is the row's Result."""

    __module__ = "jsonladder"

    def __init__(
        self,
        standard: Schemas | Tools,
        rows: Any,
        stops: Any = None,
        per_row: Any = None,
        workers: int | None = None,
        typings: Sequence[_Typing] = (),
    ) -> None:
        """`per_row` has the label or the tools of each row."""
        self._standard, self._typings = standard, typings
        self._per_row = standard.kept(per_row)
        self._verdicts = standard.judge(rows, stops, self._per_row, workers, typings)

    @cached_property
    def mask(self) -> list[bool]:
        """Whether each row was accepted."""
        return self._verdicts.column("ok")

    @cached_property
    def grades(self) -> list[Grade | None]:
        """The grade of each row, accepted or not; None where nothing could be read."""
        return self._verdicts.column("grade")

    @overload
    def values(self) -> list[T | None]: ...
    @overload
    def values(self, default: D) -> list[T | D]: ...
    def values(self, default: object = None) -> list[Any]:
        """The value of each accepted row, and `default` for each rejected one."""
        return self._verdicts.values(default)

    def summary(self, by: Column[Hashable] | None = None) -> Summary:
        """Counts by grade, cause, fix and warning, and the commonest violations.

        `by` has a label for each row, such as its model or prompt. The summary then has `groups`,
        and shows them side by side.
        """
        return self._counted(by, counts_rescues=False)[0]

    def _counted(self, by: Any, *, counts_rescues: bool) -> tuple[Summary, list[tuple[str, int]]]:
        numbers: dict[Any, int] = {}
        groups = None
        if by is not None:
            groups = [numbers.setdefault(label, len(numbers)) for label in labels_in(by, "by")]
            if len(groups) != len(self):
                raise ValueError(f"there are {len(self)} texts but {len(groups)} labels")
        tally = self._verdicts.tally(groups, counts_rescues)
        labels = {number.to_bytes(4, "little"): label for label, number in numbers.items()}
        summary = Summary._of(tally, label=None if by is None else labels.get)
        return summary, tally.rescues(as_flags=False)

    def report(self, path: str | os.PathLike[str], by: Column[Hashable] | None = None) -> None:
        """Write an HTML page with the summary, and some rejected rows of each cause."""
        from jsonladder._batches import report

        samples = report.Samples()
        for row, cause in enumerate(self._verdicts.column("cause")):
            if cause is not None and samples.wants(cause):
                result = self[row]
                text = result.text
                text = text if isinstance(text, str) else text.decode(errors="backslashreplace")
                sample = report.Sample(
                    f"row {row}", str(result.error), text, partial(self._at, row)
                )
                samples.add(cause, sample)
        summary, rescues = self._counted(by, counts_rescues=True)
        Path(path).write_bytes(report.page(summary, rescues, samples, [], "row"))

    def calls(self) -> Any:
        """A `pyarrow.Table` with a row for each tool call.

        The columns are row, turn, id, name, ok, grade, cause, message, arguments and warnings.
        """
        if not isinstance(self._verdicts, _CallVerdicts):
            raise TypeError("this batch holds answers; validate_calls gives one that holds calls")
        pa = pyarrow_for("calls")
        return pa.Table.from_batches(map(pa.record_batch, self._verdicts.calls()))

    def violations(self) -> Any:
        """A `pyarrow.Table` with the columns row, path, keyword, message and value.

        It has a row for each violation of each text that was rejected for its schema. `value` is
        the offending value as JSON text, and null for a missing or surplus property. For calls, the
        column name has the tool.
        """
        pa = pyarrow_for("violations")
        return pa.Table.from_batches(map(pa.record_batch, self._verdicts.violations()))

    def to_arrow(self, *, typed: bool = False) -> Any:
        """A `pyarrow.Table` with the columns ok, grade, cause, message, json and warnings.

        `typed` adds the column value, whose type comes from the schema. A valid value that this
        cannot hold, such as a 30-digit integer, is a reject there, with the cause "does_not_fit".
        """
        pa = pyarrow_for("to_arrow")
        typings = (self._typings or self._standard.typings()) if typed else []
        batches, misfits, with_unnamed = self._verdicts.table(typings, self._message)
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

    def tables(self) -> dict[Any, Any]:
        """For each schema of `schema_by`, its rows of the typed table, numbered in `row`."""
        if not (isinstance(self._standard, Schemas) and self._standard.names):
            raise TypeError("tables is for a batch with schema_by; this one has to_arrow")
        import pyarrow.compute as pc

        table, tables = self.to_arrow(typed=True), {}
        for at, (label, name) in enumerate(self._standard.names.items()):
            rows = pc.indices_nonzero(pc.equal(table["schema"].combine_chunks(), name))
            values = pc.struct_field(table["value"], at)
            own = table.set_column(table.schema.get_field_index("value"), "value", values)
            tables[label] = own.take(rows).set_column(0, "row", rows.cast("int64"))
        return tables

    def _at(self, row: int) -> Result[T]:
        return self._standard.result(self._verdicts, row)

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
        return self._at(row % len(self))

    def __iter__(self) -> Iterator[Result[T]]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        rows, accepted = len(self), sum(self.mask)
        return f"<Batch of {rows:,} rows: {accepted:,} accepted, {rows - accepted:,} rejected>"

    def __reduce__(self) -> tuple[Any, ...]:
        rows = [self._verdicts.row(row) for row in range(len(self))]
        standard, stops = self._standard, [stop for *_, stop in rows]
        if isinstance(standard, Tools):
            replies = [json.loads(row or "") if is_data else row for row, is_data, _ in rows]
            tools = standard.toolbox, self._per_row
            return type(self)._unpickle_calls, (replies, stops, *tools, standard.options)
        stored = [text for text, *_ in rows], stops, standard.given, standard.options
        return type(self)._unpickle, (*stored, standard.version, self._per_row)

    @classmethod
    def _unpickle(
        cls,
        texts: Any,
        stops: Any,
        schema: Any,
        options: dict[str, Any],
        version: int = 2,
        labels: Any = None,
    ) -> Batch[Any]:
        """Stored pickles name this method, and the next."""
        if version > VERSION:
            raise ValueError("this Batch was stored by a newer jsonladder")
        if version == 2 and options.get("coerce") is True:
            options = options | {"coerce": COERCIONS_OF_2}
        return cls(Schemas(schema, options, labels is not None, version), texts, stops, labels)

    @classmethod
    def _unpickle_calls(
        cls, replies: Any, stops: Any, toolbox: Any, per_row: Any, options: dict[str, Any]
    ) -> Batch[Any]:
        return cls(Tools(toolbox, options), replies, stops, per_row)


@overload
def validate_batch(
    texts: _Texts,
    schema: type[T] | Schema[T],
    *,
    stops: _Stops | None = None,
    schema_by: Column[Hashable] | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Unpack[Options],
) -> Batch[T]: ...
@overload
def validate_batch(
    texts: _Texts,
    schema: object,
    *,
    stops: _Stops | None = None,
    schema_by: Column[Hashable] | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Unpack[Options],
) -> Batch[Any]: ...
def validate_batch(
    texts: _Texts,
    schema: object,
    *,
    stops: _Stops | None = None,
    schema_by: Column[Hashable] | None = None,
    workers: int | None = None,
    typed: bool = False,
    **options: Any,
) -> Batch[Any]:
    """Read and validate every text as `parse` would, on `workers` threads or on all cores.

    `texts` is an iterable of str, bytes, parsed data or None, or an Arrow, Polars or pandas column.
    `stops` has the `stop` of each. With `schema_by`, which has a label for each row, `schema` maps
    labels to schemas. `typed` builds the table for `to_arrow(typed=True)` in the same pass. The
    options are those of `parse`.
    """
    standard = Schemas(schema, options, is_labelled=schema_by is not None)
    return Batch(standard, texts, stops, schema_by, workers, standard.typings() if typed else [])


def validate_calls(
    replies: Column[object],
    tools: object,
    *,
    stops: _Stops | None = None,
    workers: int | None = None,
    format: str | Format = "auto",
    thinking: bool = False,
    needs_call: bool = False,
    allow: Allow | None = None,
    deny: Deny | None = None,
    coerce: Coerce | None = None,
    independent: bool | None = None,
    formats: bool = True,
) -> Batch[list[dict[str, Any]]]:
    """Check the tool calls of every row as `read_reply` and `Toolbox.check` would.

    A row is raw text, a message, a provider's response or a conversation. It is accepted when all
    its calls are, and with `needs_call` only if it has one. `tools` is a Toolbox or what makes
    one, or it has a list of definitions or a Toolbox for each row. `allow`, `deny`, `coerce` and
    `independent` take the place of the Toolbox's. `formats` is that of `Schema`.
    """
    options: dict[str, Any] = {
        "allow": allow,
        "deny": deny,
        "coerce": coerce,
        "independent": independent,
    }
    options |= {"format": format, "thinking": thinking}
    options |= {"needs_call": needs_call, "formats": formats}
    tools = list(tools) if isinstance(tools, Iterator) else tools
    shared, per_row = (None, tools) if is_per_row(tools) else (tools, None)
    return Batch(Tools(shared, options), replies, stops, per_row, workers)


def record_batches(
    standard: Schemas | Tools,
    columns: Mapping[str, Any],
    workers: int | None,
    typings: Sequence[_Typing],
) -> list[_Array]:
    """What `to_arrow` makes its table of, for a query engine. There is at least one.

    `columns` has the rows, and may have their stops and what is per_row.
    """
    batch: Batch[Any] = Batch(standard, **columns, workers=workers, typings=typings)
    return batch._verdicts.table(typings, batch._message)[0]
