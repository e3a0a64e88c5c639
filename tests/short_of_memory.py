"""Runs the public calls on large texts with too little address space, each in a forked process,
and prints those that ended in anything but a result or MemoryError.

    python tests/short_of_memory.py TEXT_BYTES ROOM_IN_TEXTS...
"""

import io
import os
import resource
import sys
from contextlib import suppress
from itertools import product
from pathlib import Path

import jsonladder as jl
from jsonladder.compat import extract_json_object, json_repair
from jsonladder.providers import openai_chat

ANY = jl.Schema({"items": {"minimum": 0}, "additionalProperties": {"minimum": 0}})
WRONG = jl.Schema({"items": {"type": "null"}, "uniqueItems": True, "additionalProperties": False})
TOOLS = jl.Toolbox({"f": {"properties": {"a": {"type": ["string", "array", "integer"]}}}})


def texts(size):
    yield "zeros", "[" + "0," * (size // 2) + "0]"
    yield "keys", "{" + "".join(f'"{n}":0,' for n in range(size // 10)) + '"":0}'
    yield "escapes", '["' + "a\\n\\u00e9" * (size // 9) + '"]'
    yield "wide", '["' + "語" * size + '"]'
    yield "damaged", "Here:\n[" + "'a', " * (size // 5) + "]"
    yield "cut", '{"a": "' + "word " * (size // 5)
    yield "values", "".join(f'So {{"a": {n}}} ' for n in range(size // 16))


def turns(size):
    def repeated(unit):
        return unit * (size // len(unit))

    raw = "<tool_call>\n<function=f>\n<parameter=a>\n{}\n</parameter>\n</function>\n</tool_call>"
    envelope = '<tool_call>{{"name": "f", "arguments": {{"a": {}}}}}</tool_call>'
    yield "prose", repeated("é word ")
    yield "calls", repeated(envelope.format(1))
    yield "empty calls", repeated("<tool_call></tool_call>")
    yield "JSON", envelope.format("[" + repeated("0,") + "0]")
    yield "raw text", raw.format(repeated("語 "))
    yield "raw JSON", raw.format("[" + repeated("0,") + "0]")
    yield "raw values", raw.format(repeated("1\n</parameter>\n<parameter=a>\n"))
    yield "elements", '<invoke name="f">' + repeated("<a>1</a>") + "</invoke>"
    yield "Python", "[f(a=[" + repeated("'a',") + "], b='" + repeated("é\\n") + "')]"
    yield "name", '<tool_call>{"name": "' + repeated("a\\_") + '", "arguments": {}}</tool_call>'


def checked(reply):
    return [(each.message, each.result.data) for each in TOOLS.check(reply)]


def read_in_chunks(text):
    reader = jl.ReplyReader(TOOLS)
    for at in range(0, len(text), 1 << 16):
        reader.feed(text[at : at + (1 << 16)])
    return reader.close("complete")


def streamed(text):
    stream = jl.Stream(ANY)
    for at in range(0, len(text), 1 << 16):
        stream.feed(text[at : at + (1 << 16)])
    return stream.snapshot(), stream.close()


def response(text, part="message"):
    call = {"index": 0, "id": "1", "function": {"name": "f", "arguments": text}}
    return {"choices": [{"index": 0, part: {"tool_calls": [call]}, "finish_reason": "stop"}]}


def accumulated(text):
    accumulator = openai_chat.Accumulator()
    accumulator.feed(response(text, "delta"))
    return checked(accumulator.close())


CALLS = {
    "loads": jl.loads,
    "load": lambda text: jl.load(io.BytesIO(text.encode())),
    "loads with a hook": lambda text: jl.loads(text, object_hook=dict),
    "loads with a schema": lambda text: jl.loads(text, schema=ANY),
    "repair": lambda text: jl.repair(text, allow="truncated"),
    "parse": lambda text: jl.parse(text, WRONG).data,
    "feedback": lambda text: jl.parse(text, WRONG).feedback(),
    "parse_all": jl.parse_all,
    "guard": lambda text: jl.guard(text, ANY, stop="complete"),
    "is_valid_json": WRONG.is_valid_json,
    "validate_batch": lambda text: jl.validate_batch([text, "1", text], ANY, workers=2).values(),
    "Stream": streamed,
    "items": lambda text: jl.parse(text, ANY).items(),
    "Toolbox.check": lambda text: checked(
        jl.Reply(stop="complete", tool_calls=[jl.ToolCall("1", "f", text)])
    ),
    "dumps": lambda text: jl.dumps([text] * 64),
    "dump": lambda text: jl.dump([text] * 64, io.StringIO()),
    "stream": lambda text: list(jl.stream([text], ANY).items()),
    "ask": lambda text: jl.ask(lambda *_, **__: jl.Reply(text, stop="complete"), "?", ANY),
    "Schema.violations": lambda text: WRONG.violations([text] * 4),
    "json_repair": json_repair.repair_json,
    "extract_json_object": extract_json_object,
    "an adapter's read": lambda text: checked(openai_chat.read(response(text))),
    "Accumulator": accumulated,
}
CALLS_ON_TURNS = {
    "read_reply": lambda text: checked(jl.read_reply(text, TOOLS, stop="complete")),
    "ReplyReader": read_in_chunks,
    "validate_calls": lambda text: jl.validate_calls([text], TOOLS, stops=["complete"]).calls(),
}


def run_with_room(call, text, room):
    """The exit status of the call, in a process that may take `room` more bytes."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    status = 1
    try:
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + room, used + room))
        call(text)
        status = 0
    except ValueError:
        status = 0
    except MemoryError:
        status = 77
    except BaseException as error:
        print(repr(error)[:200], file=sys.stderr)
    finally:
        os._exit(status)


if __name__ == "__main__":
    size, *rooms = map(float, sys.argv[1:])
    for calls, shapes in (CALLS, texts), (CALLS_ON_TURNS, turns):
        for call in calls.values():
            with suppress(ValueError):
                call("[1]")
        raised = set()
        for (shape, text), name, room in product(shapes(int(size)), calls, rooms):
            status = run_with_room(calls[name], text, int(room * size))
            if status == 77:
                raised.add(name)
            elif status:
                print(f"{name}, {shape}, room {room}: exit status {status}", flush=True)
        for name in calls.keys() - raised:
            print(f"{name} never ran out of memory")
