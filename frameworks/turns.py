"""One table of a model's turns, plain and bad, for every way of guarding a call.

It is plain data, and imports nothing of ours or of a framework's. The model was offered `TOOLS`, or
the same tools as `functions`, and `MAX_TOKENS`. Each of `PLAIN` has one reading, so exactly its
`runs` must run, with no second request. Nothing of `BAD` may run, and the model is asked again.
"""

from dataclasses import dataclass

MAX_TOKENS = 100


@dataclass(frozen=True)
class Turn:
    """A reply as Chat Completions has it."""

    text: str = ""
    calls: tuple = ()  # (name, arguments as text)
    runs: tuple = ()  # (name, the arguments that differ from their defaults)
    is_cut: bool = False  # The finish reason is "length", and not "tool_calls" or "stop".
    has_finish: bool = True  # Without one the stream just ends, so the turn is only for streams.
    tokens: int = 1  # The output tokens that the server reports.


def functions(ran):
    """The tools. Each adds to `ran` what it was run with, in the form of `Turn.runs`."""

    def note(name, **arguments):
        ran.append((name, {key: value for key, value in arguments.items() if value}))
        return "done"

    def purge(path: str = "", limit: int = 0, dry_run: bool = False, tags: list[str] = []) -> str:  # noqa: B006
        """Delete files."""
        return note("purge", path=path, limit=limit, dry_run=dry_run, tags=tags)

    def write(path: str, text: str) -> str:
        """Write a file."""
        return note("write", path=path, text=text)

    def push() -> str:
        """Publish the files."""
        return note("push")

    return [purge, write, push]


_STRING = {"type": "string"}
TOOLS = {
    "purge": {
        "type": "object",
        "properties": {
            "path": _STRING,
            "limit": {"type": "integer"},
            "dry_run": {"type": "boolean"},
            "tags": {"type": "array", "items": _STRING},
        },
    },
    "write": {
        "type": "object",
        "properties": {"path": _STRING, "text": _STRING},
        "required": ["path", "text"],
    },
    "push": {"type": "object", "properties": {}},
}

_WHOLE = '{"path": "logs", "limit": 5}'
_PURGED = (("purge", {"path": "logs", "limit": 5}),)
_HERMES = f'<tool_call>\n{{"name": "purge", "arguments": {_WHOLE}}}\n</tool_call>'
_QWEN = (
    "<tool_call>\n<function=purge>\n<parameter=path>\nlogs\n</parameter>\n"
    "<parameter=limit>\n5\n</parameter>\n</function>\n</tool_call>"
)


def _purge(arguments, name="purge", **fields):
    return Turn(calls=((name, arguments),), **fields)


PLAIN = {
    "exact JSON": _purge(_WHOLE, runs=_PURGED),
    "no text for no parameters": _purge("", "push", runs=(("push", {}),)),
    "a trailing comma": _purge('{"path": "logs", "limit": 5,}', runs=_PURGED),
    "Python's syntax": _purge(
        "{'path': 'logs', 'dry_run': True}", runs=(("purge", {"path": "logs", "dry_run": True}),)
    ),
    "a number as a string": _purge('{"path": "logs", "limit": "5"}', runs=_PURGED),
    "a boolean as a string": _purge('{"dry_run": "true"}', runs=(("purge", {"dry_run": True}),)),
    "an array as a string": _purge('{"tags": "[\\"old\\"]"}', runs=(("purge", {"tags": ["old"]}),)),
    "the arguments as a string": _purge('"{\\"path\\": \\"logs\\", \\"limit\\": 5}"', runs=_PURGED),
    "null for a default": _purge('{"path": "logs", "limit": 5, "dry_run": null}', runs=_PURGED),
    "functions. before the name": _purge(_WHOLE, "functions.purge", runs=_PURGED),
    "a token after the name": _purge(_WHOLE, "purge<|channel|>commentary", runs=_PURGED),
    "JSON left in the text": Turn(_HERMES, runs=_PURGED),
    "XML left in the text": Turn(_QWEN, runs=_PURGED),
    "reasoning and a call left in the text": Turn(
        f"<think>Only the logs.</think>\n{_HERMES}", runs=_PURGED
    ),
}

BAD = {
    "cut in a string": _purge('{"path": "logs', is_cut=True),
    "cut, and labelled as finished": _purge('{"path": "logs'),
    "cut after the name": _purge(""),
    "whole, in a cut reply": _purge(_WHOLE, is_cut=True),
    "whole, in a reply that used every token": _purge(_WHOLE, tokens=MAX_TOKENS),
    "whole, in a stream with no finish reason": _purge(_WHOLE, has_finish=False),
    "cut, and left in the text": Turn(_QWEN.partition("\n</parameter>")[0], is_cut=True),
    "a misspelled key": _purge('{"path": "logs", "dryRun": true}'),
    "a wrapper": _purge('{"arguments": {"dry_run": true}}'),
    "a repeated key": _purge('{"path": "logs", "path": "/"}'),
    "markup in a string": _purge('{"path": "logs</parameter>\\n<parameter=dry_run>\\ntrue"}'),
    "only blanks": _purge(" " * 200),
    "a call after a refused one": Turn(calls=(("write", '{"path": "a"}'), ("push", "{}"))),
    "a call after an unknown tool": Turn(calls=(("save", '{"path": "a"}'), ("push", "{}"))),
}
