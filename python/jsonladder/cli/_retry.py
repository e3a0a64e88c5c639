"""Write a batch file that asks again for each rejected reply, and says what was wrong."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jsonladder import parse
from jsonladder._native import _inert_json
from jsonladder.cli import _inputs, _lines, _options
from jsonladder.cli._cells import as_json
from jsonladder.cli._messages import CannotRun, say, write
from jsonladder.cli._outputs import outputs, with_part

if TYPE_CHECKING:
    from jsonladder.cli._batch_requests import BatchApi
    from jsonladder.providers import Adapter

EXITS = "Exit status: 0 if the file was written, 2 if it could not run."
# The causes that leave nothing to tell the model.
NO_ANSWER = {"failed", "no_text", "missing_field", "bad_line", "encoding"}
# What asking again cannot cure, with the words for such rows.
LEFT_OUT = {
    "refused": "which the model refused to answer",
    "unknown_schema": "whose label names no schema",
    "bad_tools": "whose tools cannot be used",
    "conversation": "which are whole conversations",
    "without id": "whose id could not be read",
    "without request": "whose request could not be read",
}
PROVIDERS = ("openai", "anthropic", "gemini")
STREAMING = ("stream", "stream_options")
LISTED_IDS = 10

Json = dict[str, Any]


class Pair(NamedTuple):
    """A rejected record with its request, as a line of a batch file and as the text of that."""

    place: str
    record: Json
    line: Json
    text: bytes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("rejects", nargs="+", metavar="REJECTS", help="what `check --rejects` wrote; - for a pipe")
    either = parser.add_mutually_exclusive_group().add_argument
    either(
        "--requests",
        action="append",
        default=[],
        metavar="FILE",
        help="the batch file that was sent; give the option again for more",
    )
    either(
        "--request-field",
        default="request",
        metavar="FIELD",
        help="or else the field of each reject, from `check --keep`, that has its request "
        "(default: request)",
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
    from jsonladder.cli._batch_requests import APIS

    api, counts = APIS[arguments.provider], Counter[str]()
    pairs = (_sent if arguments.requests else _own)(arguments, api, counts)
    # Nothing is written before every request has been found, since a pipe cannot take it back.
    lines = list(_new_requests(arguments, api, pairs, counts))
    files, out = _divided(api, lines), arguments.out
    is_stream = out == "-" or (os.path.exists(out) and not os.path.isfile(out))
    if is_stream and len(files) > 1:
        say(f"{arguments.provider} takes these only as {len(files)} files; --out FILE writes those")
        files = [[line for _, line in lines]]
    names = [out, *(with_part(out, str(number + 1)) for number in range(1, len(files)))]
    named = {f"--out {number}": name for number, name in enumerate(names)}
    with outputs(named, [*arguments.rejects, *arguments.requests]) as opened:
        for output, file in zip(opened.values(), files, strict=True):
            for line in file:
                output.write(line)
    if len(files) > 1:
        listed = (f"{name} ({len(file):,})" for name, file in zip(names, files, strict=True))
        say(f"send {len(files)} files, to keep to the limits of one: {', '.join(listed)}")
    if os.path.exists(stale := with_part(out, str(len(files) + 1))) and not is_stream:
        say(f"{stale} is not of this run")
    if not arguments.quiet:
        stream = sys.stderr if opened["--out 0"].is_stdout else sys.stdout
        write(stream, "\n".join(_account(counts, arguments.max_tokens)))
    return 0


def _divided(api: BatchApi, lines: Iterable[tuple[str, bytes]]) -> list[list[bytes]]:
    """The lines of each file, given each line's kind. There is at least one."""
    files: list[list[bytes]] = []
    latest: dict[str, tuple[list[bytes], int]] = {}
    for kind, line in lines:
        file, size = latest.get(kind, ([], 0))
        if not file or len(file) == api.requests or size + len(line) > api.size:
            file, size = [], 0
            files.append(file)
        file.append(line)
        latest[kind] = file, size + len(line)
    return files or [[]]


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
                    if _lines.is_array(
                        place, start.decode(errors="replace"), rows_are_objects=True
                    ):
                        advice = "convert it with jq -c '.[]'"
                        raise CannotRun(f"{place} starts one JSON array; {advice}") from None
                    raise CannotRun(f"{place} is not JSON in UTF-8: {error}") from None
                if not isinstance(value, dict):
                    raise CannotRun(f"{place} is not an object; JSON Lines has one on each line")
                yield place, line, value


def _key(row_id: Any) -> str:
    """An id that has been through a CSV file has lost its type."""
    return row_id if isinstance(row_id, str) else json.dumps(row_id, sort_keys=True)


def _records(names: Sequence[str]) -> Iterator[tuple[str, Json]]:
    for place, _, record in _objects(names):
        if not all(isinstance(record.get(key), str) for key in ("cause", "message", "text")):
            raise CannotRun(f"{place} is not a record that `check --rejects` wrote")
        yield place, record


def _sent(arguments: argparse.Namespace, api: BatchApi, counts: Counter[str]) -> Iterator[Pair]:
    """Finds the request of each reject in the batch files."""
    from jsonladder.cli._batch_requests import batch_id

    rejects: dict[str, Json] = {}
    for place, record in _records(arguments.rejects):
        if "id" not in record:
            raise CannotRun(f"{place} has no id; run `check` with --from or --id-field")
        if record["id"] is None:
            counts["without id"] += 1
        else:
            rejects[_key(record["id"])] = record
    found: dict[str, str] = {}
    for place, text, line in _objects(arguments.requests):
        if (row_id := batch_id(line)) is None:
            if isinstance(line.get("requests"), list):
                raise CannotRun(f"{place} is a whole batch; convert it with jq -c '.requests[]'")
            raise CannotRun(f"{place} is not a batch request: it has no custom_id or key")
        if (key := _key(row_id)) in rejects:
            _claim(found, key, place)
            yield Pair(place, rejects[key], line, text)
    if missing := [key for key in rejects if key not in found]:
        listed = ", ".join(map(repr, missing[:LISTED_IDS]))
        listed += f" and {len(missing) - LISTED_IDS:,} more" * (len(missing) > LISTED_IDS)
        files = ", ".join(map(_inputs.shown, arguments.requests))
        raise CannotRun(f"no request in {files} has the id {listed}")


def _claim(found: dict[str, str], key: str, place: str) -> None:
    if found.setdefault(key, place) is not place:
        raise CannotRun(f"{found[key]} and {place} have the same id, {key!r}")


def _own(arguments: argparse.Namespace, api: BatchApi, counts: Counter[str]) -> Iterator[Pair]:
    """Takes the request of each reject from its field: a body, or a line of a batch file."""
    from jsonladder.cli._batch_requests import batch_id

    field, found, files, last = arguments.request_field, dict[str, str](), dict[str, int](), None
    for place, record in _records(arguments.rejects):
        if field not in record:
            raise CannotRun(
                f"{place} has no field {field!r}; run `check` with --keep {field}=FIELD, "
                "or give the batch file as --requests"
            )
        file = files.setdefault(_key(record.get("file")), len(files))
        row = f"{f'file-{file + 1}-' * ('file' in record)}line-{record.get('line')}"
        if row == last and ("choice" in record or "index" in record):
            continue  # One request gave all the choices of a row.
        last, body = row, record[field]
        try:
            body = json.loads(body) if isinstance(body, str) else body
        except (ValueError, RecursionError):
            body = None
        if body is None:
            counts["without request"] += 1
            continue
        is_line = isinstance(body, dict) and isinstance(body.get(api.body), dict)
        ids = [record.get("id"), batch_id(body) if is_line else None, row]
        _claim(found, key := _key(next(one for one in ids if one is not None)), place)
        body = body[api.body] if is_line else body
        for needed in api.needs:
            if not isinstance(body, dict) or needed not in body:
                problem = f"is no request of {arguments.provider}: it has no {needed!r}"
                raise CannotRun(f"the field {field!r} of {place} {problem}")
        # No batch is streamed.
        line = api.line(key, {name: one for name, one in body.items() if name not in STREAMING})
        yield Pair(place, record, line, _encoded(line))


def _encoded(line: Json) -> bytes:
    return as_json(line).encode(errors="backslashreplace")


def _new_requests(
    arguments: argparse.Namespace, api: BatchApi, pairs: Iterable[Pair], counts: Counter[str]
) -> Iterator[tuple[str, bytes]]:
    for place, record, line, text in pairs:
        if (cause := "conversation" if _is_conversation(record) else record["cause"]) in LEFT_OUT:
            counts[cause] += 1
            continue
        added, is_cut, is_raised = [], cause == "truncated", False
        try:
            if cause not in NO_ANSWER:
                request = api.read(line)
                request.history.extend(added := _follow_up(request.adapter, record))
                if is_cut and arguments.max_tokens:
                    is_raised = request.raise_limit(arguments.max_tokens)
        except ValueError as error:
            problem = f"cannot be asked again as a request of {arguments.provider}"
            raise CannotRun(f"{place} {problem}: {error}") from None
        counts.update(cut=is_cut, raised=is_raised)
        counts["told" if added else "unchanged"] += 1
        yield api.kind(line), _inert_json(_encoded(line) if added or is_raised else text) + b"\n"


def _follow_up(adapter: Adapter, record: Json) -> list[Any]:
    """The model's turn and our answer to it, as `ask` appends them."""
    feedback = record.get("feedback") or _feedback(record)
    if response := _response(record):
        return adapter.retry_messages(adapter.read(response), feedback)
    # Some APIs refuse a turn that is blank.
    turn = [{"role": "assistant", "content": record["text"]}] * bool(record["text"].strip())
    return adapter.write_messages([*turn, {"role": "user", "content": feedback}])


def _response(record: Json) -> Any:
    """That of the record, with only the choice that was rejected."""
    response: Any = record.get("response")
    turns = [call["turn"] for call in record.get("calls") or () if "cause" in call]
    for key in ("choices", "candidates"):
        choices = response.get(key) if isinstance(response, dict) else None
        if isinstance(choices, list) and len(choices) > 1:
            at: Any = next(iter(turns), record.get("_choice", record.get("choice", 0)))
            return response | {key: [choice | {"index": 0} for choice in choices[at : at + 1]]}
    match _logged(record) if response is None else None:
        case {"role": "assistant", "tool_calls": [*_]} as message:
            return {"choices": [{"message": message, "finish_reason": "tool_calls"}]}
        case {"role": "assistant", "content": [*blocks]} | [*blocks] if any(
            isinstance(block, dict) and block.get("type") == "tool_use" for block in blocks
        ):
            return {"type": "message", "content": blocks, "stop_reason": "tool_use"}
    return response


def _logged(record: Json) -> Any:
    """The row of a record with calls, if that was data. A lone message stands for its list."""
    data = parse(record["text"] if "calls" in record else "", allow="exact").data
    is_lone = isinstance(data, list) and len(data) == 1 and isinstance(data[0], dict)
    return data[0] if is_lone and "role" in data[0] else data


def _is_conversation(record: Json) -> bool:
    """Its request has been sent many times, and no field says with which turns."""
    match _logged(record):
        case {"messages": _} | {"conversations": _} | [{"role": _} | {"from": _}, *_]:
            return True
    return False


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
    for cause, words in LEFT_OUT.items():
        if counts[cause]:
            yield f"{counts[cause]:,} left out, {words}"
