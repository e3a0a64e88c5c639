"""The library can be entered again: from other threads, from hooks and from the collector."""

import gc
import json
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import jsonladder as jl

SOURCE = {"properties": {"id": {"multipleOf": 2}, "tag": {"pattern": "^(?!x)t\\d+$"}}}


def test_threads_share_a_schema():
    shared = jl.Schema(SOURCE)

    def work(worker):
        for number in range(worker, 4000, 8):
            value = {"id": number, "tag": f"t{number}", f"key{number % 97}": [worker]}
            for schema in shared, SOURCE:
                for text in json.dumps(value), f"Here:\n{value!r}":
                    result = jl.parse(text, schema)
                    assert (result.data, result.ok) == (value, number % 2 == 0)
                    assert result.violations == shared.violations(value)
            assert jl.loads(json.dumps(value)) == value

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(work, range(8)))
    finally:
        sys.setswitchinterval(interval)


@pytest.mark.parametrize("text", ['[{"a": 1}, {"a": 2}]', "Here:\n[{a: 1}, {a: 2},]"])
def test_a_hook_may_call_the_library(text):
    def hook(members):
        return jl.loads(f"{{b: {members['a'] * 2},}}", schema=SOURCE)

    assert jl.loads(text, object_hook=hook) == [{"b": 2}, {"b": 4}]


def test_a_finalizer_may_call_the_library():
    value = [{"id": number, "rows": [[number], {"k": "v"}]} for number in range(500)]
    inner = []

    def on_collection(phase, _):
        inner.append(jl.loads('{"k": [1, {"id": 2}]}') == jl.loads("{k: [1, {id: 2},]}"))

    threshold = gc.get_threshold()
    gc.set_threshold(5)
    gc.callbacks.append(on_collection)
    try:
        for text in json.dumps(value), repr(value):
            assert jl.loads(text) == jl.parse(text, {"type": "array"}).value == value
        gc.collect()
    finally:
        gc.callbacks.remove(on_collection)
        gc.set_threshold(*threshold)
    assert inner
    assert all(inner)
