"""The accepted rows as a typed Parquet file, written a row group at a time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING, Any

from jsonladder.cli._messages import CannotRun
from jsonladder.cli._outputs import Output

try:
    import pyarrow as pa
    import pyarrow.compute as pc
    import pyarrow.parquet as pq
except ImportError:
    raise CannotRun("writing Parquet needs pyarrow: pip install pyarrow") from None

if TYPE_CHECKING:
    from jsonladder._native import _Columns
    from jsonladder.cli._carried import Carried

ROW_GROUP_BYTES = 32 << 20
# The first of these that holds every kind of value in a carried field is its type; else a string.
CARRIED_TYPES = [
    (set(), pa.null()),
    ({"boolean"}, pa.bool_()),
    ({"integer", "wide integer"}, pa.int64()),
    ({"integer", "float"}, pa.float64()),
]


class ParquetOutput:
    """`types` has the Arrow type of each carried field that keeps the one of its Parquet inputs."""

    def __init__(
        self,
        output: Output,
        cleanup: ExitStack,
        carried: Sequence[Carried],
        types: Mapping[str, Any],
        is_open: bool,
        files: int,
    ) -> None:
        self._files = files  # They share the memory.
        self._output, self._carried, self._types, self._is_open = output, carried, types, is_open
        self._kinds: dict[str, set[str]] = {}
        self._pending: list[Any] = []
        self._pending_bytes = 0
        self._writer: Any = None
        self.with_unnamed = 0
        cleanup.callback(self._abandon)

    def write(self, columns: _Columns, file: str | None, read: tuple[int, Any] | None) -> None:
        """`read` is the record batch of a Parquet input, with the number of its first row."""
        own = pa.record_batch(columns[0])
        lines = own["line"]
        table = {} if file is None else {"file": pa.repeat(pa.scalar(file), len(own))}
        table["line"] = lines
        for (_, key, field), (texts, kinds) in zip(self._carried, columns[1], strict=True):
            if key is None:
                continue
            if field not in self._types:
                table[key] = pa.array(texts)
                self._kinds.setdefault(key, set()).update(kinds)
            elif read:
                table[key] = read[1][field].take(pc.subtract(lines, read[0]))
            else:
                table[key] = pa.array([], self._types[field or ""])
        table |= {"grade": own["grade"], "value": own["value"]}
        if self._is_open:
            table["full_json"] = own["full_json"]
            self.with_unnamed += len(own) - own["full_json"].null_count
        table["warnings"] = own["warnings"]
        self._pending.append(pa.record_batch(table))
        self._pending_bytes += self._pending[-1].get_total_buffer_size()
        if self._pending_bytes * self._files >= ROW_GROUP_BYTES:
            self._write_row_group()

    def close(self) -> None:
        """There must have been a `write`, if only of no rows, since that gives the columns."""
        self._write_row_group()
        self._writer.close()

    def _abandon(self) -> None:
        if self._writer is not None:
            with suppress(Exception):
                self._writer.close()

    def _write_row_group(self) -> None:
        if not self._pending:
            return
        table = self._typed(pa.Table.from_batches(self._pending))
        self._pending, self._pending_bytes = [], 0
        if self._writer is None:
            self._begin(table.schema)
        elif table.schema != self._writer.schema:
            self._write_again(table.schema)
        if len(table):
            self._writer.write_table(table)

    def _begin(self, schema: Any) -> None:
        self._writer = pq.ParquetWriter(pa.PythonFile(self._output, "w"), schema)

    def _typed(self, table: Any) -> Any:
        """With each carried field in the narrowest type that holds all its values so far."""
        for key, kinds in self._kinds.items():
            kind = next((kind for held, kind in CARRIED_TYPES if kinds <= held), pa.string())
            cells = table[key].cast(kind) if kinds else pa.nulls(len(table))
            table = table.set_column(table.schema.get_field_index(key), key, cells)
        optional = (one.key for one in self._carried if one.is_optional)
        return table.drop_columns([key for key in optional if not self._kinds.get(key or "")])

    def _write_again(self, schema: Any) -> None:
        """A carried field has turned out to need a column, or a wider type."""
        self._writer.close()
        with self._output.taken_back() as earlier, pq.ParquetFile(earlier) as file:
            self._begin(schema)
            for number in range(file.num_row_groups):
                rows = file.read_row_group(number)
                absent = pa.nulls(len(rows))
                cells = [rows[key] if key in rows.schema.names else absent for key in schema.names]
                self._writer.write_table(pa.table(cells, names=schema.names).cast(schema))
