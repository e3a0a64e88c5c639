"""Sort files of model replies into valid records and explained rejects."""

from __future__ import annotations

import argparse
import codecs
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from jsonladder._batches import display, report
from jsonladder._batches.summary import Summary
from jsonladder._native import _Tally
from jsonladder.cli import _inputs, _mistakes, _options, _parquet_input, _standard
from jsonladder.cli._cells import as_string
from jsonladder.cli._messages import CannotRun, say, write
from jsonladder.cli._outputs import Output, outputs, with_part
from jsonladder.cli._sorting import Sorting

if TYPE_CHECKING:
    from jsonladder.cli._parquet_output import ParquetOutput

EXITS = "Exit status: 0 if every row was accepted, 1 if some were rejected, 2 if it could not run."
ROW_BYTES = 16 << 20
MOST_GROUPS = 1000
OUTPUTS = ("--out", "--rejects", "--summary-json", "--report")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files",
        nargs="*",
        default=["-"],
        metavar="FILE",
        help="JSON Lines, a JSON array, CSV or Parquet; a folder or a pattern of such files "
        "(default: standard input)",
    )
    _standard.add_arguments(parser)
    add = parser.add_argument_group("where the replies are").add_argument
    add(
        "--field",
        help="the field or column of the reply, as in choices[*].text (default: the line)",
    )
    add("--id-field", metavar="FIELD", help="a field to carry into both outputs, as `id`")
    add("--stop-field", metavar="FIELD", help="the field that says why the model stopped")
    add(
        "--from",
        dest="provider",
        choices=list(_standard.APIS),
        help="the replies are this provider's responses, or the results of its batch API",
    )
    add(
        "--format",
        choices=["jsonl", "json", "csv", "parquet"],
        help="(default: by the file's name)",
    )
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
    add("--out", metavar="FILE", help="write the accepted rows: JSON Lines, or typed .parquet")
    add("--rejects", metavar="FILE", help="write the rejected rows, as JSON Lines")
    add("--summary-json", metavar="FILE", help="write the counts, as JSON")
    add("--report", metavar="FILE", help="write an HTML page with the counts and some rejects")
    add(
        "--keep",
        action="append",
        metavar="FIELDS",
        help="fields to carry into both outputs, with commas between; NAME=FIELD renames one",
    )
    add("--by", metavar="FIELD", help="compare the counts for each value of this field")
    add("--quiet", action="store_true", help="show no progress bar and no summary")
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
    sorting, samples = Sorting(arguments), report.Samples()
    named = {flag: getattr(arguments, flag[2:].replace("-", "_")) for flag in OUTPUTS}
    named = {flag: name for flag, name in named.items() if name is not None}
    if sorting.typings and sorting.labels:
        name = named.pop("--out")
        named |= {f"--out {label}": with_part(name, label) for label in sorting.labels}
    inputs = [*sorting.files, *sorting.loader.files]
    with outputs(named, inputs, parquet="--out") as opened, ExitStack() as cleanup:
        tables = _tables(sorting, opened, cleanup)
        tally = _sort(sorting, opened, tables, samples)
        files = sorting.files if sorting.names_files else ()
        summary = Summary._of(tally, files, None if arguments.by is None else _Labels().of)
        _mistakes.refuse_wrong_names(sorting, summary, tally)
        for table in tables:
            table.close()
        if "--summary-json" in opened:
            opened["--summary-json"].write(json.dumps(summary.to_dict(), indent=2).encode() + b"\n")
        if "--report" in opened:
            about = [", ".join(map(_inputs.shown, arguments.files)), _standard.about(arguments)]
            about += [f"Groups: {arguments.by}"] * (arguments.by is not None)
            rescues = tally.rescues(as_flags=True)
            opened["--report"].write(report.page(summary, rescues, samples, about, "line"))
    if not arguments.quiet:
        stream = sys.stderr if any(output.is_stdout for output in opened.values()) else sys.stdout
        has_blocks = (getattr(stream, "encoding", None) or "").lower().startswith("utf")
        write(stream, display.as_text(summary, "line", "█" if has_blocks else "#"))
        for hint in _mistakes.hints(sorting, summary):
            say(hint)
        if parts := [name for flag, name in named.items() if flag not in OUTPUTS]:
            say(f"there is a table for each schema: {', '.join(parts)}")
        if with_unnamed := sum(table.with_unnamed for table in tables):
            say(
                f"{with_unnamed:,} of the accepted rows had properties that the schema does "
                "not name; `value` has no field for those, so `full_json` holds these rows whole"
            )
    return 1 if summary.rejected else 0


def _tables(
    sorting: Sorting, opened: Mapping[str, Output], cleanup: ExitStack
) -> list[ParquetOutput]:
    if not sorting.typings:
        return []
    from jsonladder.cli._parquet_output import ParquetOutput

    are_parquet = set(sorting.formats) == {"parquet"}
    types = _parquet_input.shared_types(sorting.files) if are_parquet else {}
    flags = [f"--out {label}" for label in sorting.labels] or ["--out"]
    return [
        ParquetOutput(opened[flag], cleanup, sorting.carried, types, typing.is_open, len(flags))
        for flag, typing in zip(flags, sorting.typings, strict=True)
    ]


def _sort(
    sorting: Sorting,
    opened: Mapping[str, Output],
    tables: Sequence[ParquetOutput],
    samples: report.Samples,
) -> _Tally:
    """Writes the records of every input, and gives their counts."""
    arguments, tally = sorting.arguments, _Tally()
    files = [as_string(os.fsencode(name)) for name in sorting.files]
    with _progress(sorting) as progress, closing(sorting.results(progress)) as results:
        for job, (accepted, columns, rejected, counts) in results:
            if "--report" in opened and any(samples.wants(it) for it, _ in counts.counts()[1]):
                _take_samples(sorting, rejected, samples)
            tally.take(counts)
            _mistakes.refuse_mixed_tools(sorting, tally)
            if tally.group_count > MOST_GROUPS:
                raise CannotRun(
                    f"--by {arguments.by} has more than {MOST_GROUPS:,} values; "
                    "name a field with few, such as the model"
                )
            for table, own in zip(tables, columns, strict=True):
                table.write(own, files[job.source] if sorting.names_files else None, job.read)
            for flag, records in {"--out": accepted, "--rejects": rejected}.items():
                if records and flag in opened:
                    opened[flag].write(records)
    return tally


def _take_samples(sorting: Sorting, records: bytes, samples: report.Samples) -> None:
    label = next((one.key for one in sorting.carried if one.flag == "--schema-by"), None)
    for line in records.splitlines():
        try:
            record = json.loads(line, parse_int=str, parse_float=str)
        except RecursionError:
            continue
        cause, text = record["cause"], record["text"]
        place = f"{record['file']}:" if "file" in record else "line "
        place += record["line"] + ("" if record.get("id") is None else f", id {record['id']}"[:200])
        read = partial(_standard.reread, sorting.standard, str(record.get(label)), cause, text)
        samples.add(cause, report.Sample(place, record["message"], text, read))


class _Labels:
    """Turns the JSON that labels each group into a key of its own."""

    def __init__(self) -> None:
        self._taken: set[Any] = set()

    def of(self, text: bytes) -> Any:
        is_plain = len(text) < 1000 and text[:1] not in b"[{NI"
        label = json.loads(text) if is_plain else text.decode()
        # To Python, 1, 1.0 and true are one key.
        while label in self._taken:
            label = f"{label} " if isinstance(label, str) else text.decode()
        self._taken.add(label)
        return label


@contextmanager
def _progress(sorting: Sorting) -> Iterator[_inputs.Progress]:
    if sorting.arguments.quiet or not (sys.stderr and sys.stderr.isatty()):
        yield lambda size: None
        return
    from tqdm import tqdm

    sizes = [os.path.getsize(name) if os.path.isfile(name) else 0 for name in sorting.files]
    with tqdm(
        total=sum(sizes) if all(sizes) else None, unit="B", unit_scale=True, leave=False
    ) as bar:
        yield bar.update
