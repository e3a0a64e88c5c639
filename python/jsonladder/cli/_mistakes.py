"""Mistakes in a `check` command, which its counts point to."""

from __future__ import annotations

from collections.abc import Iterator

from jsonladder._batches.summary import Summary
from jsonladder._native import _Tally
from jsonladder.cli import _inputs, _lines
from jsonladder.cli._messages import LISTED_NAMES, CannotRun, alternatives
from jsonladder.cli._sorting import Sorting


def refuse_mixed_tools(sorting: Sorting, tally: _Tally) -> None:
    """Nothing says which of several tools the schema is for, and arguments may fit any."""
    if not sorting.arguments.answer_tool and (tools := tally.mixed_tools()):
        raise CannotRun(
            f"the replies call several tools ({', '.join(tools[:LISTED_NAMES])}), which one schema "
            "cannot tell apart; check them with --tools FILE, or give --answer-tool NAME"
        )


def refuse_wrong_names(sorting: Sorting, summary: Summary, tally: _Tally) -> None:
    """A name that no row has is a mistake in the command, not in each of the rows."""
    arguments, causes, sample = sorting.arguments, summary.causes, sorting.sample
    if not summary.rows:
        files = ", ".join(map(_inputs.shown, arguments.files))
        raise CannotRun(f"there are no rows in {files}")

    def no_such_field(flag: str, name: str) -> CannotRun:
        known = alternatives(name, _lines.field_names(sample), "first row's fields")
        return CannotRun(f"{flag}: no row has a field {name!r}{known}")

    readable = summary.rows - sum(causes.get(it, 0) for it in ("bad_line", "encoding", "limit"))
    if readable and causes.get("missing_field") == readable:
        raise no_such_field("--field", arguments.field)
    if readable and sample:
        for (flag, _, field), rows in zip(sorting.carried, tally.carried, strict=True):
            if field is not None and not rows:
                raise no_such_field(flag, field)
        if arguments.stop_field and not tally.stops and not summary.accepted:
            raise no_such_field("--stop-field", arguments.stop_field)
        if arguments.tools_field and not tally.standards:
            raise no_such_field("--tools-field", arguments.tools_field)
    if arguments.provider and sample and causes.get("bad_line") == summary.rows:
        keys = alternatives("", sample, "first one's keys")
        if arguments.field is not None:
            raise CannotRun(f"no {arguments.field!r} is a response of {arguments.provider}")
        raise CannotRun(
            f"no line is a batch result of {arguments.provider}{keys}. "
            "For responses in a field, add --field"
        )


def hints(sorting: Sorting, summary: Summary) -> Iterator[str]:
    """Those that are only likely."""
    arguments, causes = sorting.arguments, summary.causes
    if "encoding" in causes:
        yield "some rows are not UTF-8; for a file in another encoding, give --encoding"
    if summary.without_calls == summary.accepted == summary.rows:
        yield "no row has a tool call, so nothing was checked; --needs-call rejects such rows"
    if summary.accepted:
        return
    is_whole_line = arguments.field is None and not arguments.provider
    if is_whole_line and sorting.sample and (arguments.schema or "bad_line" in causes):
        known = alternatives("", _lines.field_names(sorting.sample), "first row's fields")
        yield f"if the reply is in a field of each line, name it with --field{known}"
    elif causes.get("bad_line") == summary.rows and "jsonl" in sorting.formats:
        yield "no line is one JSON value; add --format csv for CSV, or drop --field for replies"
    elif arguments.stop_field and causes.get("failed"):
        yield f"a reply counts as failed unless {arguments.stop_field!r} holds a known stop"
