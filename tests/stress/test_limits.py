"""Hostile texts end in an answer or a typed error, in bounded memory and on a small stack."""

import subprocess
import sys
from pathlib import Path

import pytest
from entry_points import IS_THOROUGH

import jsonladder as jl

SIZE = 10_000_000 if IS_THOROUGH else 100_000
RUNS = {
    "brackets": ("", "{["),
    "closers": ("[1]", "]}"),
    "quotes": ("[", '"'),
    "backticks": ("", "`"),
    "fences": ("", "```json\n"),
    "backslashes": ('{"a": "', "\\"),
    "comment openers": ("[", "/* "),
    "think tags": ("", "<think></think>"),
    "citations": ("", "as in [1], "),
    "tiny objects": ("", '{"a": 1}\n'),
    "the tiniest objects": ("", "{}"),
    "tiny rows": ("", "1\n"),
    "tiny objects in an array": ("[", "{},"),
    "inner quotes": ('{"a": "', 'x "y" '),
}


def run(code):
    """In a process of its own, so that a crash is a failure and a cap stays there."""
    done = subprocess.run(
        [sys.executable, "-c", f"from entry_points import *\n{code}"],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize("name", RUNS)
def test_a_long_run_under_a_memory_cap(name):
    start, unit = RUNS[name]
    run(f"""
import resource
# A free-threaded Python reserves a gigabyte of addresses as it starts.
reserved = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
cap = {400 * SIZE} if IS_THOROUGH else reserved + {400 * SIZE + 2**28}
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for name in ENTRY_POINTS:
    print(name, flush=True)
    call(name, {start!r} + {unit!r} * {SIZE // len(unit)})
""")


def test_more_values_than_one_call_gives():
    assert [result.cause for result in jl.parse_all("1\n" * 1_500_001)] == ["limit"]


@pytest.mark.parametrize(("opener", "closer"), [("[", "]"), ('{"a":', "}"), ("{a:", ",}")])
def test_nesting_at_the_limit_on_a_small_stack(opener, closer):
    run(f"""
import threading
from concurrent.futures import ThreadPoolExecutor

def nest(depth, leaf):
    return {opener!r} * depth + leaf + {closer!r} * depth

def work():
    assert jl.parse(nest(1024, "1"), SCHEMA).ok
    assert SCHEMA.is_valid(jl.loads(nest(1024, "1")))
    assert len(jl.parse(nest(1024, "101"), SCHEMA).violations[0].path) == 1024
    assert jl.parse(nest(1025, "1"), SCHEMA).cause == "limit"
    # Python's own decoder and encoder serve these, and have a lower limit.
    for name in ENTRY_POINTS.keys() - {{"loads with a hook", "compat.json_repair"}}:
        print(name, flush=True)
        for text in nest(1024, "1"), nest(1024, "101"), nest(1024, "'x")[:-1024]:
            call(name, text)

threading.stack_size(512 * 1024)
ThreadPoolExecutor().submit(work).result()
""")
