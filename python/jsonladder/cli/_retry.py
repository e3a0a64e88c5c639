"""Write a batch file that asks again for each rejected reply, and says what was wrong."""

from __future__ import annotations

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from jsonladder import parse
from jsonladder._native import _inert_json
from jsonladder.cli import _inputs, _lines, _options
from jsonladder.cli._entry import PROVIDERS, as_json, batch_id
from jsonladder.cli._messages import CannotRun, write
from jsonladder.cli._outputs import outputs

if TYPE_CHECKING:
    from jsonladder.providers import Adapter

EXITS = "Exit status: 0 if the file was written, 2 if it could not run."
# The causes that leave nothing to tell the model.
NO_ANSWER = {"failed", "no_text", "missing_field", "bad_line", "encoding"}
LISTED_IDS = 10

Json = dict[str, Any]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rejects", nargs="+", metavar="REJECTS", help="what `check --rejects` wrote; - for a pipe")
    add(
        "--requests",
        action="append",
        required=True,
        metavar="FILE",
        help="the batch file that was sent; give the option again for more",
    )
    add("--from", dest="provider", required=True, choices=PROVIDERS, help="whose format that has")
    add("--out", default="-", metavar="FILE", help="the new batch file (default: standard output)")
    add(
        "--max-tokens",
        type=_options.positive,
        metavar="N",
        help="raise the token limit of each request whose reply was cut off to N",
    )
    add("--quiet", action="store_true", help="do not show the counts")


def run(arguments: argparse.Namespace) -> int:
    counts: Counter[str] = Counter()
    with outputs({"--out": arguments.out}, [*arguments.rejects, *arguments.requests]) as opened:
        rejects = _rejects(arguments.rejects, counts)
        # Nothing is written before every id has been found, since a pipe cannot take it back.
        for line in list(_new_requests(arguments, rejects, counts)):
            opened["--out"].write(_inert_json(line) + b"\n")
    if not arguments.quiet:
        stream = sys.stderr if opened["--out"].is_stdout else sys.stdout
        write(stream, "\n".join(_account(counts, arguments.max_tokens)))
    return 0


def _objects(names: Sequence[str]) -> Iterator[tuple[str, bytes, Json]]:
    """The place, the text and the value of each line that is not blank."""
    for name in names:
        with _inputs.opened(name, None, has_encoding_flag=False) as stream:
            for number, line in enumerate(stream, 1):
                place = f"{_inputs.shown(name)}:{number}"
                if not (line := line.removeprefix(b"\xef\xbb\xbf").strip()):
                    continue
                try:
                    value = json.loads(line.decode())
                except (ValueError, RecursionError) as error:
                    start = line + b"\n" + stream.read(_lines.BLOCK_BYTES)
                    _lines.refuse_other_layouts(
                        _inputs.shown(name), start.decode(errors="replace"), rows_are_objects=True
                    )
                    raise CannotRun(f"{place} is not JSON in UTF-8: {error}") from None
                if not isinstance(value, dict):
                    raise CannotRun(f"{place} is not an object; JSON Lines has one on each line")
                yield place, line, value


def _key(row_id: Any) -> str:
    """An id that has been through a CSV file has lost its type."""
    return row_id if isinstance(row_id, str) else json.dumps(row_id, sort_keys=True)


def _rejects(names: Sequence[str], counts: Counter[str]) -> dict[str, Json]:
    rejects: dict[str, Json] = {}
    for place, _, record in _objects(names):
        if not all(isinstance(record.get(key), str) for key in ("cause", "message", "text")):
            raise CannotRun(f"{place} is not a record that `check --rejects` wrote")
        if "id" not in record:
            raise CannotRun(f"{place} has no id; run `check` with --from or --id-field")
        if record["id"] is None:
            counts["without id"] += 1
        else:
            rejects[_key(record["id"])] = record
    return rejects


def _new_requests(
    arguments: argparse.Namespace, rejects: dict[str, Json], counts: Counter[str]
) -> Iterator[bytes]:
    from jsonladder.cli._batch_requests import READERS

    found: dict[str, str] = {}
    for place, text, line in _objects(arguments.requests):
        if (row_id := batch_id(line)) is None:
            if isinstance(line.get("requests"), list):
                raise CannotRun(f"{place} is a whole batch; convert it with jq -c '.requests[]'")
            raise CannotRun(f"{place} is not a batch request: it has no custom_id or key")
        if (key := _key(row_id)) not in rejects:
            continue
        if key in found:
            raise CannotRun(f"{found[key]} and {place} have the same id, {key!r}")
        found[key], record = place, rejects[key]
        if record["cause"] == "refused":
            counts["refused"] += 1
            continue
        if record["cause"] in NO_ANSWER:
            counts["unchanged"] += 1
            yield text
            continue
        try:
            request = READERS[arguments.provider](line)
            added = _follow_up(request.adapter, record)
            is_cut = record["cause"] == "truncated"
            is_raised = (
                is_cut and arguments.max_tokens and request.raise_limit(arguments.max_tokens)
            )
        except ValueError as error:
            problem = f"cannot be asked again as a request of {arguments.provider}"
            raise CannotRun(f"{place} {problem}: {error}") from None
        request.history.extend(added)
        counts.update(cut=is_cut, raised=bool(is_raised))
        counts["told" if added else "unchanged"] += 1
        yield as_json(line).encode(errors="backslashreplace") if added or is_raised else text
    if missing := [key for key in rejects if key not in found]:
        listed = ", ".join(map(repr, missing[:LISTED_IDS]))
        listed += f" and {len(missing) - LISTED_IDS:,} more" * (len(missing) > LISTED_IDS)
        files = ", ".join(map(_inputs.shown, arguments.requests))
        raise CannotRun(f"no request in {files} has the id {listed}")


def _follow_up(adapter: Adapter, record: Json) -> list[Any]:
    """The model's turn and our answer to it, as `ask` appends them."""
    if response := record.get("response"):
        feedback = record.get("feedback") or _feedback(record)
        return adapter.retry_messages(adapter.read(response), feedback)
    # Some APIs refuse a turn that is blank.
    turn = [{"role": "assistant", "content": record["text"]}] * bool(record["text"].strip())
    return adapter.write_messages([*turn, {"role": "user", "content": _feedback(record)}])


def _feedback(record: Json) -> str:
    """For a record that does not have it: what `Result.feedback` says, as far as that shows."""
    cause, message = record["cause"], record["message"]
    if cause == "schema":
        return "\n- ".join(["The JSON does not match the schema:", *message.split("\n")])
    result = parse(record["text"], stop=cause if cause in ("truncated", "paused") else None)
    if result.cause == cause:
        return result.feedback()
    if cause == "repair_refused":
        # The rest of the message names the option that refused it, which is not for the model.
        message = message.rpartition(" (char ")[0].rpartition(" (")[0] or message
    return f"Your reply was not accepted. {message}"


def _account(counts: Counter[str], max_tokens: int | None) -> Iterator[str]:
    total = counts["told"] + counts["unchanged"]
    yield (
        f"{total:,} {'request' if total == 1 else 'requests'} to send again: {counts['told']:,} "
        f"with the answer and feedback, {counts['unchanged']:,} unchanged"
    )
    if counts["cut"] and max_tokens:
        raised = f"the token limit of {counts['raised']:,} was raised to {max_tokens}"
        yield f"{counts['cut']:,} cut off; {raised}"
    elif counts["cut"]:
        yield f"{counts['cut']:,} cut off; --max-tokens N raises their token limit"
    if counts["refused"]:
        yield f"{counts['refused']:,} left out, which the model refused to answer"
    if counts["without id"]:
        yield f"{counts['without id']:,} left out, whose id could not be read"
