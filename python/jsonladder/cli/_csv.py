"""The rows of CSV files. Python's reader parses them; this finds the header and the next row."""

from __future__ import annotations

import csv
import io
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import IO, Any

from jsonladder.cli._entry import GROUP_BYTES, GROUP_ROWS, Entry, Fields, Group
from jsonladder.cli._messages import CannotRun, alternatives, say

DELIMITERS = ",\t;|"
# The lines among which the header is looked for, since exports may begin with a title.
HEADER_LINES = 10


def groups(
    name: str, stream: IO[bytes], fields: Fields, encoding: str | None, delimiter: str | None
) -> Iterator[Group]:
    """The rows, each with the line on which it starts."""
    errors = "strict" if encoding else "surrogateescape"
    lines = io.TextIOWrapper(stream, encoding or "utf-8", errors, newline="")
    # A row that is too long is the checker's to reject; here it would put the reader out of step.
    csv.field_size_limit(2**31 - 1)
    if not (found := _header(name, lines, fields.text, delimiter or DELIMITERS)):
        return
    line, first, delimiter = found
    records = _records(chain([first], lines), delimiter, line)
    if isinstance(header := next(records)[2], csv.Error):
        raise CannotRun(f"{name}: the header is not CSV: {header}")
    places = {wanted: _place(name, header, wanted) for wanted in fields.wanted()}
    rows, size = [], 0
    for line, source, cells in records:
        # Spreadsheets write an empty row as its separators.
        if source[0].strip(f" \r\n{delimiter * (len(header) > 1)}"):
            rows.append((line, _entry(line, source, cells, len(header), places, fields)))
            size += sum(map(len, source))
        if size >= GROUP_BYTES or len(rows) == GROUP_ROWS:
            yield Group(rows)
            rows, size = [], 0
    yield Group(rows)


def _entry(
    line: int,
    source: list[str],
    cells: list[str] | csv.Error,
    width: int,
    places: dict[str, int],
    fields: Fields,
) -> Entry:
    if isinstance(cells, csv.Error):
        problem = f"The row is not CSV: {cells}"
    elif len(cells) < width or any(cells[width:]):
        count = "1 cell" if len(cells) == 1 else f"{len(cells)} cells"
        problem = f"The row has {count}, but the header has {width}"
    else:
        row: dict[str, Any] = {wanted: cells[place] for wanted, place in places.items()}
        try:
            "".join(row[name] for name in fields.carried).encode()
        except UnicodeEncodeError:
            problem = "A carried field is not UTF-8"
        else:
            text = row[fields.text].encode(errors="surrogateescape")
            return fields.entry(row)._replace(text=text)
    if len(source) > 1:
        problem += f" (it runs to line {line + len(source) - 1})"
    text = "".join(source).rstrip("\r\n").encode(errors="surrogateescape")
    return Entry(text, reject=("bad_line", problem))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=delimiter != " "))


def _bare(cell: str) -> str:
    return cell.strip().casefold()


def _header(
    name: str, lines: Iterable[str], column: str, delimiters: str
) -> tuple[int, str, str] | None:
    """The number, text and delimiter of the first line that names the column, or of the first."""
    numbered = enumerate((line.removeprefix("\ufeff") for line in lines), 1)
    filled = (one for one in numbered if one[1].strip(f" \r\n{DELIMITERS}"))
    first = None
    for number, line in islice(filled, HEADER_LINES):
        splits = {one: [*map(_bare, _cells(line, one))] for one in delimiters}
        best = max(splits, key=lambda one: (_bare(column) in splits[one], len(splits[one])))
        if _bare(column) in splits[best]:
            if first:
                say(f"{name}: the header is on line {number}; what is above it is not read")
            return number, line, best
        first = first or (number, line, best)
    return first


def _records(
    lines: Iterator[str], delimiter: str, line: int
) -> Iterator[tuple[int, list[str], list[str] | csv.Error]]:
    """The first line, the lines and the cells of each record, or its error in place of cells."""
    source: list[str] = []
    unread: deque[str] = deque()
    width = read_twice_to = 0

    def next_line() -> str:
        source.append(unread.popleft() if unread else next(lines))
        return source[-1]

    dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": delimiter != " "}
    while True:
        cells: list[str] | csv.Error
        try:
            cells = next(csv.reader(iter(next_line, None), strict=True, **dialect))
            width = width or len(cells)
        except StopIteration:
            return
        except csv.Error as error:
            cells = error
            # A quote left open swallows the rows after it. No line is read more than twice.
            if line >= read_twice_to:
                read_twice_to, later = line + len(source) - 1, range(1, len(source))
                rows = (at for at in later if len(_cells(source[at], delimiter)) == width)
                kept = next(rows, len(source))
                unread.extendleft(reversed(source[kept:]))
                del source[kept:]
        yield line, source, cells
        line, source = line + len(source), []


def _place(name: str, header: list[str], wanted: str) -> int:
    header = [column.strip() for column in header]
    for spelling, remark in ((str, ""), (_bare, ", in different letter case")):
        found = [at for at, column in enumerate(header) if spelling(column) == spelling(wanted)]
        if len(found) > 1:
            raise CannotRun(f"{name} has more than one column {wanted!r}{remark}")
        if found:
            return found[0]
    if len(header) == 1:
        raise CannotRun(
            f"{name} has no column {wanted!r}: its first line is {header[0][:200]!r}. "
            "That line must be the header; if it has another separator, give that with --delimiter"
        )
    raise CannotRun(f"{name} has no column {wanted!r}{alternatives(wanted, header, 'columns')}")
