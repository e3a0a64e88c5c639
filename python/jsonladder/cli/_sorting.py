"""One run of `check` over its inputs: their stretches, sorted on all workers and kept in order."""

from __future__ import annotations

import argparse
import os
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from itertools import chain
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from jsonladder._batches.columns import worker_count
from jsonladder._batches.standards import Schemas
from jsonladder._native import _Checker, _field_steps
from jsonladder.cli import _array, _csv, _inputs, _lines, _parquet_input, _standard
from jsonladder.cli._carried import carried_fields
from jsonladder.cli._cells import as_cell
from jsonladder.cli._loading import Loader
from jsonladder.cli._messages import CannotRun
from jsonladder.cli._outputs import is_parquet

if TYPE_CHECKING:
    from jsonladder._native import _Sorted, _Source

# A null takes room in a typed column, so short rows of a wide schema far outgrow their text.
JOB_CELLS = 500_000


class Job(NamedTuple):
    """A stretch of the input with the number `source`."""

    work: Callable[[], _Sorted]
    size: int
    source: int
    # Of a Parquet file: the number of its first row, and its record batch.
    read: tuple[int, Any] | None = None


class Layout(NamedTuple):
    """What the checker is told. The core's `Layout` describes the fields."""

    field: str | None
    stop_field: str | None
    tools_field: str | None
    label_field: str | None
    labels: list[str]
    provider: tuple[str, list[str]] | None
    answer_tools: list[str]
    carried: list[tuple[str | None, str | None]]
    row_bytes: int
    writes_accepted: bool
    writes_rejected: bool
    counts_rescues: bool


class Sorting:
    """What the run was asked, and what it has seen of its inputs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments, provider = arguments, arguments.provider
        self.loader = Loader(formats=not arguments.no_formats)
        self.standard = _standard.standard_of(arguments, self.loader)
        self.files = _inputs.expanded(arguments.files, self.loader.files)
        self.names_files = len(self.files) > 1 or self.files != arguments.files
        self.formats = [self._format(name) for name in self.files]
        if arguments.schema and arguments.field is None and not provider:
            for flag in ("stop_field", "schema_by"):
                if getattr(arguments, flag):
                    raise CannotRun(f"--{flag.replace('_', '-')} needs --field, for the reply")
        self.carried = carried_fields(arguments)
        # Parquet packs an enum by itself, and pyarrow cannot read a nested one back in one piece.
        self.typings = self.standard.typings(enums=False) if is_parquet(arguments.out) else []
        self.labels = list(self.standard.names) if isinstance(self.standard, Schemas) else []
        layout = Layout(
            field=arguments.field,
            stop_field=arguments.stop_field,
            tools_field=arguments.tools_field,
            label_field=arguments.schema_by,
            labels=self.labels,
            provider=provider and (provider, _standard.APIS[provider]),
            answer_tools=arguments.answer_tool,
            carried=[(one.key, one.field) for one in self.carried],
            row_bytes=arguments.max_row_bytes,
            writes_accepted=arguments.out is not None and not self.typings,
            writes_rejected=arguments.rejects is not None or arguments.report is not None,
            counts_rescues=arguments.report is not None,
        )
        self.checker = _Checker(self.standard.settings(), self.typings, layout)
        # Threads would only queue for the interpreter.
        self.workers = 1 if self.checker.has_model else worker_count(arguments.workers)
        self.most_rows = JOB_CELLS // max([1, *(it.cells_per_row for it in self.typings)]) + 1
        self.sample: dict[str, object] = {}

    def _format(self, name: str) -> str:
        arguments = self.arguments
        if name != "-":
            os.stat(name)  # So that a missing file fails before the others are read.
        elif _inputs.standard_input().isatty():
            raise CannotRun("name a file to check, or pipe one in")
        kind: str = arguments.format or _inputs.format_of(name)
        if kind == "parquet" and name == "-":
            raise CannotRun("Parquet can be read only from a file, not from standard input")
        is_whole_row = kind == "parquet" and (arguments.provider or not arguments.schema)
        if kind in ("csv", "parquet") and arguments.field is None and not is_whole_row:
            raise CannotRun(
                f"{_inputs.shown(name)} is a table; name the replies' column with --field"
            )
        return kind

    def results(self, progress: _inputs.Progress) -> Generator[tuple[Job, _Sorted]]:
        """What each stretch of the inputs gave, in order. Reading stays only a little ahead."""
        # The first has no rows. It gives a table its columns, even if no other comes.
        nothing = Job(partial(self.checker.lines, (0, None), b"", 1, False), 0, 0)
        yield nothing, nothing.work()
        jobs = (job for number in range(len(self.formats)) for job in self._jobs(number, progress))
        if self.workers == 1:
            yield from ((job, job.work()) for job in jobs)
            return
        pending: deque[tuple[Job, Future[_Sorted]]] = deque()
        most = 3 * self.workers * _lines.BLOCK_BYTES
        with ThreadPoolExecutor(self.workers) as pool:
            try:
                for job in jobs:
                    pending.append((job, pool.submit(job.work)))
                    while sum(max(job.size, _lines.BLOCK_BYTES) for job, _ in pending) > most:
                        oldest, future = pending.popleft()
                        yield oldest, future.result()
                yield from ((job, future.result()) for job, future in pending)
            finally:
                # After an interrupt, the pool would otherwise finish all that it has been given.
                self.checker.stop()

    def _jobs(self, number: int, progress: _inputs.Progress) -> Iterator[Job]:
        arguments, kind = self.arguments, self.formats[number]
        name, field = self.files[number], arguments.field
        source = (number, as_cell(name) if self.names_files else None)
        named = [arguments.stop_field, arguments.tools_field, *(it.field for it in self.carried)]
        others = [one for one in dict.fromkeys(named) if one is not None and one != field]
        if kind == "parquet":
            for read in _parquet_input.batches(name, field, others, self.most_rows, progress):
                rows = _parquet_input.as_data(read[1], field)
                work = partial(self.checker.records, source, rows, read[0])
                yield Job(work, rows.get_total_buffer_size(), number, read)
            return
        with _inputs.opened(name, arguments.encoding, progress) as stream:
            if kind != "csv":
                yield from self._line_jobs(source, name, stream)
                return
            reading = arguments.encoding, arguments.delimiter, self.most_rows
            for rows in _csv.tables(_inputs.shown(name), stream, [field, *others], *reading):
                yield Job(partial(self.checker.table, source, rows), rows.size, number)

    def _line_jobs(self, source: _Source, name: str, stream: IO[bytes]) -> Iterator[Job]:
        chunks, shown = _lines.chunks(stream, self.arguments.encoding), _inputs.shown(name)
        start = (first := next(chunks, b"")).decode("utf-8-sig", "replace")
        is_array = self.arguments.format == "json" or _lines.is_array(
            shown, start, rows_are_objects=self._are_rows_objects(name)
        )
        chunks = chain([first], chunks)
        row_bytes = self.arguments.max_row_bytes
        blocks = _array.blocks(shown, chunks) if is_array else _lines.blocks(chunks, row_bytes)
        for line, block in blocks:
            if line == 1 and not self.sample:
                self.sample = _lines.first_object(block.decode("utf-8-sig", "replace"))
            pieces = (
                _lines.divided(line, block, self.most_rows) if self.typings else [(line, block)]
            )
            for number, piece in pieces:
                work = partial(self.checker.lines, source, piece, number, is_array)
                yield Job(work, len(piece), source[0])

    def _are_rows_objects(self, name: str) -> bool:
        """If they are, a file that is one array on one line is no single row."""
        field, suffix = self.arguments.field, _inputs.suffix_of(name)
        if field is not None:
            step = "".join(_field_steps(field)[:1])
            return not (step == "*" or step.lstrip("-").isdecimal())
        if self.arguments.provider:
            return True
        if not isinstance(self.standard, Schemas):
            return suffix == ".json"
        wanted = self.standard.given.json_schema
        keywords = wanted if isinstance(wanted, dict) else {}
        return bool(keywords.get("type", "object" * ("properties" in keywords)) == "object")
