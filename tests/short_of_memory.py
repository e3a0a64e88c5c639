"""Runs every entry point on large texts with too little address space, each in a forked process,
and prints the calls that ended in anything but a result or MemoryError.

    python tests/short_of_memory.py TEXT_BYTES ROOM_IN_TEXTS...
"""

import os
import resource
import sys
from pathlib import Path

import jsonladder as jl

ANY = jl.Schema({"items": {"minimum": 0}, "additionalProperties": {"minimum": 0}})
WRONG = jl.Schema({"items": {"type": "null"}, "uniqueItems": True, "additionalProperties": False})


def texts(size):
    yield "zeros", "[" + "0," * (size // 2) + "0]"
    yield "keys", "{" + "".join(f'"{n}":0,' for n in range(size // 10)) + '"":0}'
    yield "escapes", '["' + "a\\n\\u00e9" * (size // 9) + '"]'
    yield "wide", '["' + "語" * size + '"]'
    yield "damaged", "Here:\n[" + "'a', " * (size // 5) + "]"
    yield "cut", '{"a": "' + "word " * (size // 5)
    yield "values", "".join(f'So {{"a": {n}}} ' for n in range(size // 16))


def streamed(text):
    stream = jl.Stream(ANY)
    for at in range(0, len(text), 1 << 16):
        stream.feed(text[at : at + (1 << 16)])
    return stream.snapshot(), stream.close()


CALLS = {
    "loads": jl.loads,
    "loads with a schema": lambda text: jl.loads(text, schema=ANY),
    "repair": lambda text: jl.repair(text, allow="truncated"),
    "parse": lambda text: jl.parse(text, WRONG).data,
    "feedback": lambda text: jl.parse(text, WRONG).feedback(),
    "parse_all": jl.parse_all,
    "guard": lambda text: jl.guard(text, ANY, stop="complete"),
    "is_valid_json": WRONG.is_valid_json,
    "validate_batch": lambda text: jl.validate_batch([text, "1", text], ANY, workers=2).values(),
    "Stream": streamed,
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
    for call in CALLS.values():
        call("[1]")
    raised = set()
    for shape, text in texts(int(size)):
        for name, call in CALLS.items():
            for room in rooms:
                status = run_with_room(call, text, int(room * size))
                if status == 77:
                    raised.add(name)
                elif status:
                    print(f"{name}, {shape}, room {room}: exit status {status}", flush=True)
    for name in CALLS.keys() - raised:
        print(f"{name} never ran out of memory")
