"""Every way to hand the library a text, each used as far as it goes."""

import contextlib
import io
import os

import jsonladder as jl
from jsonladder.compat import extract_json_object, json_repair

IS_THOROUGH = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"
SCHEMA = jl.Schema(
    {
        "$defs": {"any": {"items": {"$ref": "#"}, "additionalProperties": {"$ref": "#"}}},
        "$ref": "#/$defs/any",
        "maximum": 100,
    }
)
TOOLS = jl.Toolbox({"f": SCHEMA})


def explain(result):
    notes = result.fixes[-3:] + result.warnings[-3:]
    return [note.path for note in notes], result.violations, result.error, result.feedback()


def stream(text):
    reader = jl.Stream(SCHEMA)
    with contextlib.suppress(jl.LimitError):
        for start in range(0, len(text), 1000):
            reader.feed(text[start : start + 1000])
            reader.events()
    return reader.snapshot(), reader.violations, reader.items(), reader.close()


def batch(text):
    rows = jl.validate_batch([text], SCHEMA, workers=1)
    return rows.values(), str(rows.summary()), rows[0]


def as_call(text):
    return '<tool_call>{"name": "f", "arguments": ' + text + "}</tool_call>"


def check(reply):
    return [explain(checked.result) for checked in TOOLS.check(reply)[-1:]]


def read_in_chunks(text):
    reader = jl.ReplyReader(TOOLS)
    for start in range(0, len(text), 1000):
        reader.feed(text[start : start + 1000])
    return reader.close("complete")


ENTRY_POINTS = {
    "loads": jl.loads,
    "loads with a schema": lambda text: jl.loads(text.encode(), schema=SCHEMA, allow="truncated"),
    "loads with a hook": lambda text: jl.loads(text, allow="guessed", parse_int=str),
    "load": lambda text: jl.load(io.StringIO(text), allow="exact"),
    "repair": lambda text: jl.repair(text, allow="truncated"),
    "parse": lambda text: explain(jl.parse(text, SCHEMA, coerce=True)),
    "parse_all": lambda text: [explain(result) for result in jl.parse_all(text)[-1:]],
    "is_valid_json": SCHEMA.is_valid_json,
    "guard": lambda text: jl.guard(text, SCHEMA, stop="complete").feedback(),
    "Stream": stream,
    "validate_batch": batch,
    "items": lambda text: jl.parse(text, SCHEMA).items(),
    "dumps": lambda text: jl.dumps({text: [text]}, ensure_ascii=len(text) % 2),
    "read_reply": lambda text: check(jl.read_reply(as_call(text), TOOLS, stop="complete")),
    "ReplyReader": lambda text: read_in_chunks(as_call(text)),
    "validate_calls": lambda text: jl.validate_calls([as_call(text)], TOOLS, stops=["complete"]),
    "compat.json_repair": json_repair.repair_json,
    "compat.extract_json_object": extract_json_object,
}


def call(name, text):
    """Calls an entry point, which may refuse the text with one of the documented errors."""
    with contextlib.suppress(jl.JSONDecodeError, jl.ValidationError):
        ENTRY_POINTS[name](text)
