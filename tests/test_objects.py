"""The objects that `loads` builds cannot be told from those that Python builds."""

import gc
import json
import os
import random
import subprocess
import sys
import sysconfig
import tracemalloc
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

import jsonladder
import shapes
import workloads
from jsonladder import _native

# Both sides of each size at which a dict's table grows, or its slots widen.
SIZES = [*range(24), 42, 43, 85, 86, 170, 171, 21_845, 21_846]


def readings(text):
    """From each width of `str`, from bytes, and by way of the tape."""
    for wide in ["", "é", "東", "🚀"]:
        yield jsonladder.loads(f'[{text}, "{wide}"]')[0]
    yield jsonladder.loads(text.encode())
    yield jsonladder.loads(bytearray(text.encode()))


@pytest.mark.parametrize("size", SIZES)
def test_dicts_can_be_searched_and_changed(size):
    rng = random.Random(size)
    text = json.dumps({f"{rng.getrandbits(40):x}{'é' * (n % 2)}": n for n in range(size)})
    for read in readings(text):
        expected = json.loads(text)
        assert sys.getsizeof(read) == sys.getsizeof(expected)
        assert all(read[key] == value for key, value in expected.items())
        assert "absent" not in read
        assert read.copy() == expected
        for mapping in (read, expected):
            for key in list(mapping)[::3]:
                del mapping[key]
            mapping.update({f"new {n}": n for n in range(size // 2 + 1)})
            mapping.popitem()
            mapping[1] = "a key of another type"
        assert list(read.items()) == list(expected.items())
        assert read == expected


@pytest.mark.parametrize("size", [1, 4, 9, 30, 200])
@pytest.mark.parametrize("again", ["k0", "\\u006b0", "é" * 200])
def test_the_last_duplicate_wins_in_the_first_place(size, again):
    members = ", ".join(f'"k{n}": [{n}]' for n in range(size))
    text = f'{{"{again}": "first", {members}, "{again}": "last"}}'
    for read in readings(text):
        assert list(read.items()) == list(json.loads(text).items())


@pytest.mark.parametrize(
    "text",
    ["{}", '{"a": 1}', '{"a": []}', '{"a": {}, "b": 1}', '{"a": 1, "b": {"c": 2}}'],
)
def test_the_collector_tracks_what_it_would_have(text):
    for around in ["[{}]", "[[], {}]", "[[[1, 2, 3, []]], 0, {}]"]:
        whole = around.format(text)
        for read in readings(whole):
            assert gc.is_tracked(read[-1]) == gc.is_tracked(json.loads(whole)[-1])


def test_a_cycle_through_a_value_is_collected():
    class Witness:
        pass

    value, witness = jsonladder.loads('{"a": []}'), Witness()
    witness.value, gone = value, weakref.ref(witness)
    value["a"].append(witness)
    del value, witness
    gc.collect()
    assert gone() is None


@pytest.mark.parametrize("enabled", [True, False])
def test_the_collector_is_left_as_it_was(enabled):
    (gc.enable if enabled else gc.disable)()
    try:
        jsonladder.loads("[" + "[], " * 5000 + "0]")
        with pytest.raises(json.JSONDecodeError):
            jsonladder.loads("[" + "[], " * 5000 + "?]", allow="exact")
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


@pytest.mark.parametrize("mark", ["", "é", "東", "🚀"])
def test_strings_of_every_length(mark):
    for length in [*range(70), 255, 256, 257, 600]:
        for after in [0, 60]:
            content = "".join(chr(97 + at % 26) for at in range(length)) + mark
            text = json.dumps([content, "z" * after], ensure_ascii=False)
            for read, _ in readings(text):
                assert read == content
                assert read.isascii() == content.isascii()
                assert sys.getsizeof(read) == sys.getsizeof(json.loads(text)[0])
                assert hash(read) == hash(content)
                assert read.encode() == content.encode()
        # This reads up to the zero that ends a str.
        assert float(jsonladder.loads(f'["1.{"0" * length}", "{"9" * 60}"]')[0]) == 1


def test_a_list_that_is_moved_in_parts():
    numbers = list(range(200_000))
    for read in readings(json.dumps(["before", numbers, "after"])):
        assert read == ["before", numbers, "after"]


def test_nothing_leaks():
    texts = [*workloads.documents("report", 1), '{"a": "text", "a": ["again"]}']

    def traced_after_reading():
        for text in texts * 20:
            list(readings(text))
            with pytest.raises(json.JSONDecodeError):
                jsonladder.loads(text[:-2] + "?}", allow="exact")
        gc.collect()
        # Python's own cache of attributes holds on to the names that were looked up.
        (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()
        return tracemalloc.get_traced_memory()[0]

    key = next(iter(jsonladder.loads(texts[1])))
    tracemalloc.start()
    try:
        before, references = traced_after_reading(), sys.getrefcount(key)
        # The interpreter's own memory varies by a page or so.
        assert traced_after_reading() - before < 5000
        assert sys.getrefcount(key) == references
    finally:
        tracemalloc.stop()


def test_threads():
    texts = [text for name in shapes.MAKERS for text in shapes.documents(name, 3)] * 8
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(jsonladder.loads, texts)) == list(map(json.loads, texts))


def test_the_layouts_are_confirmed_where_they_are_known():
    is_usual = not getattr(sys, "abiflags", "") and sys.maxsize > 2**32
    is_usual &= sys.byteorder == "little" and not sysconfig.get_config_var("Py_GIL_DISABLED")
    is_known = is_usual and sys.version_info < (3, 16) and not os.environ.get("JSONLADDER_C_API")
    assert is_known == _native._WRITES_OBJECTS_DIRECTLY


@pytest.mark.parametrize("c_api", ["", "1"], ids=["direct", "fallback"])
def test_with_the_allocator_checking_every_block(c_api):
    chosen = "strings_of_every_length or duplicate or (dicts and not 2184) or tracks or confirmed"
    command = [sys.executable, "-m", "pytest", "-pno:cacheprovider", __file__, "-k", chosen]
    environment = os.environ | {"PYTHONMALLOC": "debug", "JSONLADDER_C_API": c_api}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
