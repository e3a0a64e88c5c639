"""The header of a CSV file. The core reads the records after it."""

from __future__ import annotations

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from jsonladder._native import _CsvReader, _TableRows
from jsonladder.cli._lines import BLOCK_BYTES
from jsonladder.cli._messages import CannotRun, alternatives, say

DELIMITERS = ",\t;|"
# The lines among which the header is looked for, since exports may begin with a title.
HEADER_LINES = 10


def tables(
    name: str,
    stream: IO[bytes],
    fields: Sequence[str],
    encoding: str | None,
    delimiter: str | None,
    most_rows: int,
) -> Iterator[_TableRows]:
    """The cells of `fields`, of which the first is the reply's, a stretch of rows at a time."""
    # Latin-1 keeps the bytes as they are, and leaves it to each row to be UTF-8.
    text = io.TextIOWrapper(stream, encoding or "latin-1", newline="")
    carrier = "utf-8" if encoding else "latin-1"
    lines = (
        line.encode(carrier).decode(errors="surrogateescape") for line in iter(text.readline, "")
    )
    csv.field_size_limit(2**31 - 1)
    if not (found := _header(name, lines, fields[0], delimiter or DELIMITERS)):
        return
    line, first, delimiter = found
    records = csv.reader(
        chain([first], lines), delimiter=delimiter, skipinitialspace=delimiter != " ", strict=True
    )
    try:
        header = next(records)
    except csv.Error as error:
        raise CannotRun(f"{name}: the header is not CSV: {error}") from None
    places = [(wanted, _place(name, header, wanted)) for wanted in fields]
    reader = _CsvReader(delimiter, len(header), places, line + records.line_num)
    for chunk in chain(iter(lambda: text.read(BLOCK_BYTES), ""), [""]):
        reader.feed(chunk.encode(carrier))
        while rows := reader.rows(most_rows, not chunk):
            yield rows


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
