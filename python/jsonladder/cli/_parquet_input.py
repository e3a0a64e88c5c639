"""The rows of Parquet files."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from jsonladder._native import _field_steps
from jsonladder.cli._entry import GROUP_BYTES, GROUP_ROWS, Fields, Group, as_string
from jsonladder.cli._inputs import Progress
from jsonladder.cli._messages import CannotRun, alternatives

# What pyarrow raises for a cell that Python has no object for, such as a date after 9999.
NO_OBJECT = (OverflowError, ValueError)


@contextmanager
def _opened(name: str) -> Iterator[Any]:
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise CannotRun(f"{name} is Parquet, which needs pyarrow: pip install pyarrow") from None
    try:
        with pq.ParquetFile(name, buffer_size=GROUP_BYTES, pre_buffer=False) as file:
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


def groups(name: str, fields: Fields, progress: Progress) -> Iterator[Group]:
    """The rows, each with its number from 1."""
    with _opened(name) as file:
        paths = {one: _path(name, file.schema_arrow.names, one) for one in fields.wanted()}
        read, number = list({path[0] for path in paths.values()}), 0
        for batch in file.iter_batches(_batch_rows(file.metadata), columns=read):
            columns, rows = {column: _values(batch[column]) for column in read}, []
            for at in range(len(batch)):
                row = {}
                for one, (column, *steps) in paths.items():
                    with suppress(LookupError, TypeError, ValueError):
                        row[one] = _follow(columns[column][at], steps)
                rows.append((number := number + 1, fields.entry(row)))
            yield Group(rows, {one: batch[one] for one in fields.carried if one in read})
            progress(os.path.getsize(name) * len(batch) // file.metadata.num_rows)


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
    return int(max(1, min(GROUP_ROWS, GROUP_BYTES * metadata.num_rows / max(1, size))))


def _path(name: str, header: list[str], wanted: str) -> list[str]:
    path = [wanted] if wanted in header else _field_steps(wanted) or [wanted]
    if path[0] not in header:
        raise CannotRun(f"{name} has no column {wanted!r}{alternatives(wanted, header, 'columns')}")
    if header.count(path[0]) > 1:
        raise CannotRun(f"{name} has more than one column {path[0]!r}")
    return path


def _follow(value: Any, steps: list[str]) -> Any:
    for step in steps:
        value = value[int(step) if isinstance(value, list) else step]
    return value
