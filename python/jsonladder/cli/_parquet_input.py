"""The rows of Parquet files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from jsonladder._native import _field_steps
from jsonladder.cli._cells import as_cell, as_string
from jsonladder.cli._inputs import Progress
from jsonladder.cli._lines import BLOCK_BYTES
from jsonladder.cli._messages import CannotRun, alternatives

# What pyarrow raises for a cell that Python has no object for, such as a date after 9999.
NO_OBJECT = (OverflowError, ValueError)
# The size that a file states may be that of a dictionary, and not of the rows.
MOST_ROWS = 2000
AS_JSON = {"ARROW:extension:name": "arrow.json"}


@contextmanager
def _opened(name: str) -> Iterator[Any]:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise CannotRun(f"{name} is Parquet, which needs pyarrow: pip install pyarrow") from None
    try:
        with pq.ParquetFile(name, buffer_size=BLOCK_BYTES, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CannotRun(f"{name} cannot be read as Parquet: {error}") from None


def shared_types(names: Sequence[str]) -> dict[str, Any]:
    """The Arrow type of each column that all these files have with one type."""
    schemas = []
    for name in names:
        with _opened(name) as file:
            schemas.append({field.name: field.type for field in file.schema_arrow})
    first = schemas[0].items()
    return {name: kind for name, kind in first if all(s.get(name) == kind for s in schemas)}


def batches(
    name: str, reply: str | None, others: Sequence[str], most_rows: int, progress: Progress
) -> Iterator[tuple[int, Any]]:
    """Record batches with these fields, each with the number of its first row, from 1.

    Without a field for the reply, they have every column.
    """
    with _opened(name) as file:
        header, number = file.schema_arrow.names, 1
        read = [_column(name, header, one) for one in [reply, *others] if one is not None]
        rows = min(most_rows, _batch_rows(file.metadata))
        for batch in file.iter_batches(rows, columns=[*dict.fromkeys(read)] if reply else None):
            yield number, batch
            number += len(batch)
            progress(os.path.getsize(name) * len(batch) // file.metadata.num_rows)


def as_data(batch: Any, reply: str | None) -> Any:
    """The batch as the checker takes it, with JSON text for each column that has other values."""
    import pyarrow as pa
    import pyarrow.compute as pc

    fields, columns = [], []
    for field, column in zip(batch.schema, batch.columns, strict=True):
        holds_reply = reply is not None and field.name in (reply, *_field_steps(reply)[:1])
        if pa.types.is_floating(field.type) and _is_data(field.type, False):
            column = pc.if_else(pc.is_nan(column), None, column)
        elif not _is_data(field.type, holds_reply):
            column = pa.array([as_cell(one) or None for one in _values(column)], pa.large_binary())
            field = pa.field(field.name, column.type, metadata=AS_JSON)
        fields.append(field.with_nullable(True))
        columns.append(column)
    return pa.RecordBatch.from_arrays(columns, schema=pa.schema(fields))


def _is_data(kind: Any, may_be_bytes: bool) -> bool:
    """Whether JSON has a form for every value of an Arrow type."""
    import pyarrow as pa

    name = re.split(r"\W", str(kind))[0].removeprefix("large_")
    if name == "dictionary":
        return kind.value_type in (pa.string(), pa.large_string())
    if name == "map":
        return pa.types.is_string(kind.key_type) and _is_data(kind.item_type, may_be_bytes)
    if name in ("struct", "list", "fixed_size_list"):
        return all(_is_data(kind.field(at).type, may_be_bytes) for at in range(kind.num_fields))
    is_text = name in ("string", "string_view") or (may_be_bytes and name == "binary")
    return is_text or name in ("null", "bool", "float", "double") or pa.types.is_integer(kind)


def _values(column: Any) -> list[Any]:
    if "map<" not in str(column.type):
        with suppress(*NO_OBJECT):
            return list(column.to_pylist())
    return [_value(cell) for cell in column]


def _value(cell: Any) -> Any:
    """As `to_pylist` gives it, but with a map as a dict, and a value for every cell."""
    import pyarrow as pa

    if not cell.is_valid:
        return None
    if isinstance(cell, pa.MapScalar):
        pairs = ((_value(pair[0]), _value(pair[1])) for pair in cell.values)
        return {as_string(key): value for key, value in pairs}
    if isinstance(cell, pa.ListScalar):
        return [_value(element) for element in cell.values]
    if isinstance(cell, pa.StructScalar):
        return {field.name: _value(cell[at]) for at, field in enumerate(cell.type)}
    if isinstance(cell, pa.DictionaryScalar):
        return _value(cell.value)
    try:
        return cell.as_py()
    except UnicodeDecodeError:
        return cell.as_buffer().to_pybytes()
    except NO_OBJECT:
        return cell.value  # The number that Parquet stores.


def _batch_rows(metadata: Any) -> int:
    size = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
    return int(max(1, min(MOST_ROWS, BLOCK_BYTES * metadata.num_rows / max(1, size))))


def _column(name: str, header: list[str], wanted: str) -> str:
    column = wanted if wanted in header else (_field_steps(wanted) or [wanted])[0]
    if column not in header:
        raise CannotRun(f"{name} has no column {wanted!r}{alternatives(wanted, header, 'columns')}")
    if header.count(column) > 1:
        raise CannotRun(f"{name} has more than one column {column!r}")
    return column
