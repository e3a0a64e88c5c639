"""The rows of CSV and Parquet files."""

from __future__ import annotations

import csv
import io
import os
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any

from jsonladder._native import _field_steps
from jsonladder.cli._entry import Entry, as_id, as_json
from jsonladder.cli._inputs import Progress
from jsonladder.cli._messages import CannotRun, alternatives, say

DELIMITERS = ",\t;|"
# The lines among which the header is looked for, since exports may begin with a title.
HEADER_LINES = 10
GROUP_ROWS = 2000
GROUP_BYTES = 1 << 20
UNDECODED = re.compile("[\udc80-\udcff]")
_ABSENT = object()

Row = tuple[int, Entry]


@dataclass(frozen=True)
class Columns:
    """The names of the fields that are read, and what the words for a stop mean."""

    text: str
    id: str | None
    stop: str | None
    stop_words: Mapping[str, str]

    def wanted(self) -> list[str]:
        return [name for name in (self.text, self.id, self.stop) if name is not None]

    def entry(self, row: Mapping[str, Any]) -> Entry:
        """`row` has the value of each wanted field that exists."""
        text, row_id = row.get(self.text, _ABSENT), as_id(row.get(self.id) if self.id else None)
        if text is _ABSENT:
            return Entry(
                "", row_id, reject=("missing_field", f"The row has no field {self.text!r}")
            )
        if not isinstance(text, str | bytes | None):
            text = as_json(text)
        if self.stop is None:
            return Entry(text, row_id)
        return Entry(text, row_id, self.stop_words.get(str(row.get(self.stop)), "failed"))


def groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """The rows, in lists that are each worth one call of the checker."""
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += len(row[1].text or "")
        if size >= GROUP_BYTES or len(group) == GROUP_ROWS:
            yield group
            group, size = [], 0
    yield group


def csv_rows(
    name: str, stream: IO[bytes], columns: Columns, encoding: str | None, delimiter: str | None
) -> Iterator[Row]:
    """Each row, with the line on which it starts."""
    errors = "strict" if encoding else "surrogateescape"
    lines = io.TextIOWrapper(stream, encoding or "utf-8", errors, newline="")
    # A row that is too long is the checker's to reject; here it would put the reader out of step.
    csv.field_size_limit(2**31 - 1)
    start = list(_start(lines, columns.text, delimiter))
    if not start:
        return
    number, first = start[-1] if _names(start[-1][1], columns.text, delimiter) else start[0]
    if number != start[0][0]:
        say(f"{name}: the header is on line {number}; what is above it is not read")
    delimiter = delimiter or _delimiter(first, columns.text)
    records = _records(chain([first], lines), delimiter, number)
    _, _, header = next(records)
    if isinstance(header, csv.Error):
        raise CannotRun(f"{name}: the header is not CSV: {header}")
    header = [column.strip() for column in header]
    places = {wanted: _place(name, header, wanted) for wanted in columns.wanted()}
    for line, source, cells in records:
        if isinstance(cells, csv.Error):
            problem = f"The row is not CSV: {cells}"
        elif _is_blank(source[0]):
            continue
        elif len(cells) < len(header) or any(cells[len(header) :]):
            problem = f"The row has {len(cells)} cells, but the header has {len(header)}"
        elif columns.id and UNDECODED.search(cells[places[columns.id]]):
            problem = "The id is not UTF-8"
        else:
            row: dict[str, Any] = {wanted: cells[place] for wanted, place in places.items()}
            row[columns.text] = row[columns.text].encode(errors="surrogateescape")
            yield line, columns.entry(row)
            continue
        if len(source) > 1:
            problem += f" (it runs to line {line + len(source) - 1})"
        text = "".join(source).rstrip("\r\n").encode(errors="surrogateescape")
        yield line, Entry(text, reject=("bad_line", problem))


def _start(lines: Iterable[str], column: str, delimiter: str | None) -> Iterator[tuple[int, str]]:
    """The numbered lines that are not blank, up to the first that names the column."""
    numbered = enumerate((line.removeprefix("\ufeff") for line in lines), 1)
    for number, line in islice((one for one in numbered if not _is_blank(one[1])), HEADER_LINES):
        yield number, line
        if _names(line, column, delimiter):
            return


def _names(line: str, column: str, delimiter: str | None) -> bool:
    return _bare(column) in _header(line, delimiter or _delimiter(line, column))


def _header(line: str, delimiter: str) -> list[str]:
    return [_bare(cell) for cell in next(csv.reader([line], delimiter=delimiter))]


def _bare(cell: str) -> str:
    return cell.strip().casefold()


def _is_blank(line: str) -> bool:
    """Spreadsheets write an empty row as its separators."""
    return not line.strip(f" \r\n{DELIMITERS}")


def _records(
    lines: Iterable[str], delimiter: str, line: int
) -> Iterator[tuple[int, list[str], list[str] | csv.Error]]:
    """The first line, the lines and the cells of each record, or its error in place of cells."""
    source: list[str] = []
    unread: deque[str] = deque()
    fresh, width, read_twice_to = iter(lines), 0, 0

    def next_line() -> str:
        source.append(unread.popleft() if unread else next(fresh))
        return source[-1]

    while True:
        cells: list[str] | csv.Error
        try:
            cells = next(csv.reader(iter(next_line, None), delimiter=delimiter, strict=True))
            width = width or len(cells)
        except StopIteration:
            return
        except csv.Error as error:
            cells = error
            # A quote left open swallows the rows after it. No line is read more than twice.
            if line >= read_twice_to:
                read_twice_to = line + len(source) - 1
                kept = _next_row(source, delimiter, width)
                unread.extendleft(reversed(source[kept:]))
                del source[kept:]
        yield line, source, cells
        line, source = line + len(source), []


def _next_row(lines: list[str], delimiter: str, width: int) -> int:
    """The first line after the first that has `width` cells, or else the end."""
    rows = (at for at, line in enumerate(lines) if at and len(_header(line, delimiter)) == width)
    return next(rows, len(lines))


def _delimiter(header: str, column: str) -> str:
    """The one that sets the column apart in the header, or else the commonest."""

    def fit(delimiter: str) -> tuple[bool, int]:
        names = _header(header, delimiter)
        return _bare(column) in names, len(names)

    return max(DELIMITERS, key=fit)


def _place(name: str, header: list[str], wanted: str) -> int:
    if wanted not in header:
        wanted = next((column for column in header if _bare(column) == _bare(wanted)), wanted)
        if list(map(_bare, header)).count(_bare(wanted)) > 1:
            raise CannotRun(f"{name} has more than one column {wanted!r}, in different letter case")
    if header.count(wanted) > 1:
        raise CannotRun(f"{name} has more than one column {wanted!r}")
    if wanted not in header and len(header) == 1:
        raise CannotRun(
            f"{name} has no column {wanted!r}: its first line is {header[0][:200]!r}. "
            "That line must be the header; if it has another separator, give that with --delimiter"
        )
    if wanted not in header:
        raise CannotRun(f"{name} has no column {wanted!r}{alternatives(wanted, header, 'columns')}")
    return header.index(wanted)


def parquet_rows(name: str, columns: Columns, progress: Progress) -> Iterator[Row]:
    """Each row, with its number from 1."""
    try:
        import pyarrow as pa
        import pyarrow.parquet as pq
    except ImportError:
        raise CannotRun(f"{name} is Parquet, which needs pyarrow: pip install pyarrow") from None
    try:
        with pq.ParquetFile(name, buffer_size=GROUP_BYTES, pre_buffer=False) as file:
            paths = {one: _path(name, file.schema_arrow.names, one) for one in columns.wanted()}
            read, number = list({path[0] for path in paths.values()}), 0
            for rows in file.iter_batches(_batch_rows(file.metadata), columns=read):
                cells = {one: rows.column(path[0]) for one, path in paths.items()}
                if cells[columns.text].type in (pa.string(), pa.large_string()):
                    cells[columns.text] = cells[columns.text].cast(pa.large_binary())
                for values in zip(*(cell.to_pylist() for cell in cells.values()), strict=True):
                    found = map(_follow, values, paths.values())
                    row = {k: v for k, v in zip(paths, found, strict=True) if v is not _ABSENT}
                    yield (number := number + 1), columns.entry(row)
                progress(os.path.getsize(name) * len(rows) // file.metadata.num_rows)
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise CannotRun(f"{name} cannot be read as Parquet: {error}") from None


def _batch_rows(metadata: Any) -> int:
    size = sum(metadata.row_group(n).total_byte_size for n in range(metadata.num_row_groups))
    return int(max(1, min(GROUP_ROWS, GROUP_BYTES * metadata.num_rows / max(1, size))))


def _path(name: str, header: list[str], wanted: str) -> list[str]:
    path = [wanted] if wanted in header else _field_steps(wanted) or [wanted]
    if path[0] not in header:
        raise CannotRun(f"{name} has no column {wanted!r}{alternatives(wanted, header, 'columns')}")
    return path


def _follow(value: Any, path: list[str]) -> Any:
    """The value at a path, whose first step, the column, has been taken."""
    try:
        for step in path[1:]:
            if isinstance(value, list) and value and isinstance(value[0], tuple):
                value = dict(value)  # As pyarrow gives a map.
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        return _ABSENT
    return value
