"""One run of `check` over its inputs: their stretches, sorted on all workers and kept in order."""

from __future__ import annotations

import argparse
import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from jsonladder._batches.batch import worker_count
from jsonladder._batches.columns import typing_of
from jsonladder._batches.summary import Summary
from jsonladder._native import _Checker, _field_steps, _Settings, _Tally
from jsonladder.cli import _csv, _inputs, _lines, _options, _parquet_input
from jsonladder.cli._carried import carried_fields
from jsonladder.cli._entry import Fields, Group, as_cell
from jsonladder.cli._messages import CannotRun, alternatives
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
    group: Group | None = None


class Sorting:
    """What the run was asked, and what it has seen of its inputs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.formats = [self._format(name) for name in arguments.files]
        self.schema, self.options = _options.schema(arguments.schema), _options.options(arguments)
        named = (arguments.field, arguments.id_field, arguments.stop_field)
        if arguments.provider and named != (None, None, None):
            raise CannotRun("--from finds the reply, its id and its stop itself; name no fields")
        if arguments.stop_field and arguments.field is None:
            raise CannotRun("--stop-field needs --field, for the reply")
        self.carried = carried_fields(arguments)
        self.unwrap = response_field = None
        if arguments.provider:
            from jsonladder.cli import _batch_results

            self.unwrap = _batch_results.unwrapper(arguments.provider)
            self.options["dialect"] = (
                arguments.dialect or _batch_results.DIALECTS[arguments.provider]
            )
            response_field = _batch_results.RESPONSE_FIELDS[arguments.provider]
        settings = _Settings(self.schema, **self.options)
        # Threads would only queue for the interpreter.
        runs_python = settings.has_model or arguments.provider
        self.workers = 1 if runs_python else worker_count(arguments.workers)
        # Parquet packs an enum by itself, and pyarrow cannot read a nested one back in one piece.
        self.typing = typing_of(self.schema, enums=False) if is_parquet(arguments.out) else None
        self.checker = _Checker(
            settings,
            self.typing,
            fields=(arguments.field, arguments.stop_field, response_field),
            carried=[(one.key, one.field) for one in self.carried],
            row_bytes=arguments.max_row_bytes,
            writes=(
                arguments.out is not None and self.typing is None,
                arguments.rejects is not None or arguments.report is not None,
            ),
            counts_rescues=arguments.report is not None,
        )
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
        if kind != "jsonl" and arguments.provider:
            raise CannotRun(f"--from reads JSON Lines, which {name} is not")
        if kind != "jsonl" and arguments.field is None:
            raise CannotRun(
                f"{_inputs.shown(name)} is a table; name the replies' column with --field"
            )
        return kind

    def results(self, progress: _inputs.Progress) -> Generator[tuple[Job, _Sorted]]:
        """What each stretch of the inputs gave, in order. Reading stays only a little ahead."""
        # The first has no rows. It gives a table its columns, even if no other comes.
        yield (nothing := Job(partial(self.checker.entries, (0, None), []), 0, 0)), nothing.work()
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
        name = arguments.files[number]
        source = (number, as_cell(name) if len(self.formats) > 1 else None)
        carried = [one.field for one in self.carried if one.field is not None]
        fields = Fields(arguments.field, arguments.stop_field, carried)
        if kind == "parquet":
            yield from self._table_jobs(source, _parquet_input.groups(name, fields, progress))
            return
        with _inputs.opened(name, arguments.encoding, progress) as stream:
            name = _inputs.shown(name)
            if kind == "csv":
                groups = _csv.groups(name, stream, fields, arguments.encoding, arguments.delimiter)
                yield from self._table_jobs(source, groups)
                return
            for line, block in _lines.blocks(stream, arguments.encoding, arguments.max_row_bytes):
                if line == 1:
                    self._look_at_start(name, block)
                yield from self._line_jobs(source, line, block)

    def _line_jobs(self, source: _Source, line: int, block: bytes) -> Iterator[Job]:
        pieces: Iterable[tuple[int, bytes]] = [(line, block)]
        if self.typing:
            pieces = _lines.divided(line, block, JOB_CELLS // self.typing.cells_per_row + 1)
        for first, piece in pieces:
            if self.unwrap:
                work = partial(self.checker.wrapped_lines, source, piece, first, self.unwrap)
            else:
                work = partial(self.checker.lines, source, piece, first)
            yield Job(work, len(piece), source[0])

    def _table_jobs(self, source: _Source, groups: Iterator[Group]) -> Iterator[Job]:
        for group in (group for group in groups if group.rows):
            size = sum(len(entry.text or "") for _, entry in group.rows)
            yield Job(partial(self.checker.entries, source, group.rows), size, source[0], group)

    def _look_at_start(self, name: str, block: bytes) -> None:
        field, wanted = self.arguments.field, self.schema and self.schema.json_schema
        if field is not None:
            are_objects = not "".join(_field_steps(field)[:1]).lstrip("-").isdecimal()
        else:
            are_objects = bool(self.unwrap) or (isinstance(wanted, dict) and _is_object(wanted))
        start = block[: 2 * _lines.BLOCK_BYTES].decode("utf-8-sig", "replace")
        _lines.refuse_other_layouts(name, start, rows_are_objects=are_objects)
        self.sample = self.sample or _lines.first_object(start)

    def refuse_wrong_names(self, summary: Summary, tally: _Tally) -> None:
        """A name that no row has is a mistake in the command, not in each of the rows."""
        arguments, causes = self.arguments, summary.causes
        unread = sum(causes.get(cause, 0) for cause in ("bad_line", "encoding", "limit"))
        readable = summary.rows - unread
        if readable and causes.get("missing_field") == readable:
            raise self._no_such_field("--field", arguments.field)
        for (flag, _, field), rows in zip(self.carried, tally.carried, strict=True):
            if readable and self.sample and field is not None and not rows:
                raise self._no_such_field(flag, field)
        lacks_stops = self.sample and arguments.stop_field and not tally.stops
        if readable and lacks_stops and not summary.accepted:
            raise self._no_such_field("--stop-field", arguments.stop_field)
        if arguments.provider and self.sample and causes.get("bad_line") == summary.rows:
            keys = alternatives("", self.sample, "first one's keys")
            raise CannotRun(f"no line is a batch result of {arguments.provider}{keys}")

    def _no_such_field(self, flag: str, name: str) -> CannotRun:
        known = alternatives(name, _lines.field_names(self.sample), "first row's fields")
        return CannotRun(f"{flag}: no row has a field {name!r}{known}")

    def hints(self, summary: Summary) -> Iterator[str]:
        """Likely mistakes in the command, which the counts point to."""
        arguments, causes = self.arguments, summary.causes
        if "encoding" in causes:
            yield "some rows are not UTF-8; for a file in another encoding, give --encoding"
        if summary.accepted or not summary.rows:
            return
        if causes.get("bad_line") == summary.rows and "jsonl" in self.formats:
            yield "no line is one JSON value; add --format csv for CSV, or drop --field for replies"
        elif arguments.stop_field and causes.get("failed"):
            yield f"a reply counts as failed unless {arguments.stop_field!r} holds a known stop"
        elif arguments.field is None and not arguments.provider and self.sample:
            known = alternatives("", _lines.field_names(self.sample), "first row's fields")
            yield f"if the reply is in a field of each line, name it with --field{known}"


def _is_object(schema: dict[str, object]) -> bool:
    return schema.get("type", "object" if "properties" in schema else None) == "object"
