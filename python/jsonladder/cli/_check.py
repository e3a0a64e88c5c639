"""Sort files of model replies into valid records and explained rejects."""

from __future__ import annotations

import argparse
import codecs
import json
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING

from jsonladder._batches.batch import worker_count
from jsonladder._batches.summary import Summary
from jsonladder._native import _Checker, _field_steps, _Settings, _Tally
from jsonladder.cli import _inputs, _lines, _options, _tables
from jsonladder.cli._entry import as_id
from jsonladder.cli._messages import CannotRun, alternatives, say, write
from jsonladder.cli._outputs import outputs

if TYPE_CHECKING:
    from collections.abc import Generator

    from jsonladder._native import _Sorted, _Source

    # A stretch of an input to sort, and its size.
    Job = tuple[Callable[[], _Sorted], int]

EXITS = "Exit status: 0 if every row was accepted, 1 if some were rejected, 2 if it could not run."
ROW_BYTES = 16 << 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        default=["-"],
        metavar="FILE",
        help="JSON Lines or CSV, gzipped or not, or Parquet (default: standard input)",
    )
    _options.add_arguments(parser, needs_schema=True)
    add = parser.add_argument_group("where the replies are").add_argument
    add(
        "--field",
        help="the field or column of the reply, as in choices[0].text (default: the line)",
    )
    add("--id-field", metavar="FIELD", help="a field to carry into both outputs, as `id`")
    add("--stop-field", metavar="FIELD", help="the field that says why the model stopped")
    add(
        "--from",
        dest="provider",
        choices=["openai", "anthropic", "gemini"],
        help="read the result files of this provider's batch API",
    )
    add("--format", choices=["jsonl", "csv", "parquet"], help="(default: by the file's name)")
    add("--delimiter", type=_delimiter, help="the separator of a CSV file (default: by its header)")
    add("--encoding", type=_encoding, help="of JSON Lines and CSV (default: UTF-8)")
    add(
        "--max-row-bytes",
        type=_options.positive,
        default=ROW_BYTES,
        metavar="N",
        help="reject longer rows unread (default: 16 MiB)",
    )
    add = parser.add_argument_group("outputs; - is standard output").add_argument
    add("--out", metavar="FILE", help="write the accepted rows, as JSON Lines")
    add("--rejects", metavar="FILE", help="write the rejected rows, as JSON Lines")
    add("--summary-json", metavar="FILE", help="write the counts, as JSON")
    add("--quiet", action="store_true", help="show no progress bar and no report")
    parser.add_argument(
        "--workers", type=_options.positive, metavar="N", help="threads (default: all cores)"
    )


def _delimiter(text: str) -> str:
    text = {"\\t": "\t", "tab": "\t"}.get(text, text)
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError("it must be one character, or tab")
    return text


def _encoding(name: str) -> str | None:
    """None for UTF-8, in which a bad byte costs only its row."""
    try:
        "".encode(name)
    except LookupError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    return None if codecs.lookup(name).name.startswith("utf-8") else name


def run(arguments: argparse.Namespace) -> int:
    check = _Check(arguments)
    named = {"--out": arguments.out, "--rejects": arguments.rejects}
    named["--summary-json"] = arguments.summary_json
    named = {flag: name for flag, name in named.items() if name is not None}
    tally = _Tally()
    with outputs(named, [*arguments.files, _options.schema_file(arguments.schema)]) as opened:
        with _progress(arguments) as progress, closing(check.results(progress)) as results:
            for accepted, rejected, counts in results:
                tally.take(counts)
                for flag, records in {"--out": accepted, "--rejects": rejected}.items():
                    if records:
                        opened[flag].write(records)
        summary = Summary._of(tally, arguments.files if len(arguments.files) > 1 else ())
        check.refuse_wrong_names(summary, tally)
        if "--summary-json" in opened:
            opened["--summary-json"].write(json.dumps(summary.to_dict(), indent=2).encode() + b"\n")
    if not arguments.quiet:
        stream = sys.stderr if any(output.is_stdout for output in opened.values()) else sys.stdout
        has_blocks = (stream.encoding or "").lower().startswith("utf")
        write(stream, summary._text("line", "█" if has_blocks else "#"))
        stream.flush()
        for hint in check.hints(summary):
            say(hint)
    return 1 if summary.rejected else 0


@contextmanager
def _progress(arguments: argparse.Namespace) -> Iterator[_inputs.Progress]:
    if arguments.quiet or not sys.stderr.isatty():
        yield lambda size: None
        return
    from tqdm import tqdm

    sizes = [os.path.getsize(name) if os.path.isfile(name) else 0 for name in arguments.files]
    with tqdm(
        total=sum(sizes) if all(sizes) else None, unit="B", unit_scale=True, leave=False
    ) as bar:
        yield bar.update


class _Check:
    """One run: what it was asked, and what it has seen of its inputs."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.formats = [self._format(name) for name in arguments.files]
        self.schema, options = _options.schema(arguments.schema), _options.options(arguments)
        self.fields = (arguments.field, arguments.id_field, arguments.stop_field)
        if arguments.provider and self.fields != (None, None, None):
            raise CannotRun("--from finds the reply, its id and its stop itself; name no fields")
        if arguments.stop_field and arguments.field is None:
            raise CannotRun("--stop-field needs --field, for the reply")
        self.stop_words, self.unwrap = {}, None
        if arguments.provider or arguments.stop_field:
            from jsonladder.cli import _batch_results

            self.stop_words = _batch_results.stop_words()
            if arguments.provider:
                self.unwrap = _batch_results.unwrapper(arguments.provider, self.schema, options)
        settings = _Settings(self.schema, **options)
        # Threads would only queue for the interpreter.
        runs_python = settings.has_model or arguments.provider
        self.workers = 1 if runs_python else worker_count(arguments.workers)
        self.checker = _Checker(
            settings,
            fields=self.fields,
            stop_words=self.stop_words,
            row_bytes=arguments.max_row_bytes,
            has_ids=bool(arguments.provider) or arguments.id_field is not None,
            writes=(arguments.out is not None, arguments.rejects is not None),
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

    def results(self, progress: _inputs.Progress) -> Generator[_Sorted]:
        """What each stretch of the inputs gave, in order. Reading stays only a little ahead."""
        jobs = (job for number in range(len(self.formats)) for job in self._jobs(number, progress))
        if self.workers == 1:
            yield from (work() for work, _ in jobs)
            return
        pending: deque[tuple[Future[_Sorted], int]] = deque()
        with ThreadPoolExecutor(self.workers) as pool:
            for work, size in jobs:
                pending.append((pool.submit(work), max(size, _lines.BLOCK_BYTES)))
                while sum(size for _, size in pending) > 3 * self.workers * _lines.BLOCK_BYTES:
                    yield pending.popleft()[0].result()
            yield from (future.result() for future, _ in pending)

    def _jobs(self, number: int, progress: _inputs.Progress) -> Iterator[Job]:
        arguments, kind = self.arguments, self.formats[number]
        name = arguments.files[number]
        source = (number, as_id(name) if len(self.formats) > 1 else None)
        columns = _tables.Columns(*self.fields, self.stop_words)
        if kind == "parquet":
            yield from self._table_jobs(source, _tables.parquet_rows(name, columns, progress))
            return
        with _inputs.opened(name, arguments.encoding, progress) as stream:
            name = _inputs.shown(name)
            if kind == "csv":
                rows = _tables.csv_rows(
                    name, stream, columns, arguments.encoding, arguments.delimiter
                )
                yield from self._table_jobs(source, rows)
                return
            for line, block in _lines.blocks(stream, arguments.encoding, arguments.max_row_bytes):
                if line == 1:
                    self._look_at_start(name, block)
                if self.unwrap:
                    work = partial(self.checker.wrapped_lines, source, block, line, self.unwrap)
                else:
                    work = partial(self.checker.lines, source, block, line)
                yield work, len(block)

    def _table_jobs(self, source: _Source, rows: Iterator[_tables.Row]) -> Iterator[Job]:
        for group in _tables.groups(rows):
            size = sum(len(entry.text or "") for _, entry in group)
            yield partial(self.checker.entries, source, group), size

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
        if readable and self.sample and arguments.id_field is not None and not tally.ids:
            raise self._no_such_field("--id-field", arguments.id_field)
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
