"""`dumps` and `dump` give json's bytes and json's errors."""

import collections
import enum
import gc
import inspect
import io
import json
import math
import pickle
import random
import struct
import subprocess
import sys
import threading
import weakref
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder
import shapes
import workloads


class Colour(enum.StrEnum):
    RED = "réd"


class Size(enum.IntEnum):
    SMALL = 1
    HUGE = 10**30


class Loud(float):
    def __repr__(self):
        return "LOUD"


class Backwards(list):
    def __iter__(self):
        return reversed(self)


class Claiming(list):
    """How a generator is passed off as a list."""

    def __len__(self):
        return 1

    def __iter__(self):
        return iter("ab")


class Listing(dict):
    def items(self):
        return [("twice", 2), ("twice", 1), *super().items()]


class Hiding(dict):
    def items(self):
        return []


class Box:
    def __init__(self, content):
        self.content = content

    def __repr__(self):
        return f"Box({self.content!r})"


def unbox(box):
    if not isinstance(box, Box):
        raise TypeError(f"no box: {type(box).__name__}")
    return box.content


Point = collections.namedtuple("Point", "x y")
TEXTS = st.text(st.sampled_from('ab /"\\\n\t\x00\x1f\x7f\x80é東🚀\ud800\udc00') | st.characters())
ODD = [Colour.RED, Size.SMALL, Size.HUGE, Loud(1.5), Loud("nan"), -(2**63), 2**63, b"x", (1, 2)]
KEYS = TEXTS | st.integers() | st.floats() | st.booleans() | st.none() | st.sampled_from(ODD)
MAPPINGS = [dict, dict, dict, collections.OrderedDict, collections.Counter, Listing, Hiding]
VALUES = st.recursive(
    KEYS,
    lambda inner: (
        st.builds(
            lambda make, items: make(items),
            st.sampled_from([list, list, list, tuple, Backwards, Claiming]),
            st.lists(inner, max_size=4),
        )
        | st.builds(
            lambda make, items: make(items),
            st.sampled_from(MAPPINGS),
            st.dictionaries(TEXTS, inner, max_size=4) | st.dictionaries(KEYS, inner, max_size=3),
        )
        | st.builds(Box, inner)
        | st.builds(Point, inner, inner)
    ),
    max_leaves=12,
)
FLAG = st.sampled_from([True, False, 0, 1, None, "yes"])
KEYWORDS = st.fixed_dictionaries(
    {},
    optional={
        **dict.fromkeys(["skipkeys", "ensure_ascii", "check_circular", "allow_nan"], FLAG),
        "sort_keys": FLAG,
        "indent": st.sampled_from([None, 0, 1, 4, 16, 17, -1, True, "", "\t", "→"]),
        "separators": st.sampled_from([None, (",", ":"), [" , ", " : "], ("", ""), ("、", "：")]),
        "default": st.sampled_from([None, unbox, unbox, repr]),
        "cls": st.none(),
    },
)


def outcomes(module, value, **keywords):
    """Of `dumps` and of `dump`: the text or the error, and each call of `default`."""
    calls, file, seen = [], io.StringIO(), []
    if default := keywords.get("default"):
        keywords["default"] = lambda unknown: calls.append(id(unknown)) or default(unknown)
    for write in (module.dumps, lambda value, **keywords: module.dump(value, file, **keywords)):
        try:
            seen.append(write(value, **keywords))
        except (TypeError, ValueError) as error:
            seen.append((type(error), str(error), getattr(error, "__notes__", None)))
    return seen, file.getvalue(), calls


def assert_as_json(value, **keywords):
    assert outcomes(jsonladder, value, **keywords) == outcomes(json, value, **keywords)


@given(VALUES, KEYWORDS)
def test_any_value_with_any_keywords(value, keywords):
    assert_as_json(value, **keywords)


@pytest.mark.parametrize("name", [*workloads.MAKERS, *shapes.MAKERS])
def test_usual_calls_are_not_handed_to_json(name, monkeypatch):
    text = (workloads if name in workloads.MAKERS else shapes).documents(name, 1)[0]
    value = [json.loads(text), Box({2: Colour.RED, 1: Point(Size.HUGE, collections.Counter("aa"))})]
    styles = [
        {},
        {"ensure_ascii": False, "indent": 2},
        {"sort_keys": True, "separators": [","] * 2},
    ]
    expected = [outcomes(json, value, default=unbox, **style) for style in styles]
    monkeypatch.delattr(json, "dumps")
    monkeypatch.delattr(json, "dump")
    assert [outcomes(jsonladder, value, default=unbox, **style) for style in styles] == expected


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize("filler", ["a", "\n", "é", "東", "🚀"])
def test_each_kind_of_character_at_each_place(filler, ensure_ascii):
    texts = [filler + "".join(map(chr, range(0x110000 if filler == "🚀" else 0x100)))]
    for length in [*range(70), *range(505, 520)]:
        for odd in ["", '"', "\\", "\x01", "\x7f", "ÿ", "\ud83d", "🚀"]:
            places = range(length + 1) if length < 70 else [0, length - 17, length]
            texts += [filler * at + odd + "b" * (length - at) for at in places]
    for text in texts:
        ours = jsonladder.dumps(text, ensure_ascii=ensure_ascii)
        assert ours == json.dumps(text, ensure_ascii=ensure_ascii)


def test_numbers_are_spelled_as_python_does():
    rng = random.Random(0)
    floats = [2.0**power for power in range(-1074, 1024)]
    floats += [float(f"{lead}e{power}") for power in range(-324, 309) for lead in (1, 2, 5, 9.5)]
    floats += [math.nextafter(one, to) for one in floats for to in (0, math.inf)]
    floats += struct.unpack("50000d", rng.randbytes(400_000))
    floats += [rng.randrange(2**53) / 2 ** rng.randrange(8) for _ in range(20_000)]
    floats += [
        round(rng.random(), rng.randrange(18)) / 10**n for n in range(12) for _ in range(999)
    ]
    integers = [base**power + step for base in (2, 10) for power in range(70) for step in (-1, 0)]
    numbers = [sign * number for number in floats + integers for sign in (1, -1)]
    assert jsonladder.dumps(numbers).split() == json.dumps(numbers).split()


@pytest.mark.parametrize(
    "keywords",
    [{"sort": True}, {"separators": (",",)}, {"indent": 1.5}, {"cls": 3}, {"separators": (1, 2)}],
)
def test_wrong_keywords(keywords):
    assert_as_json({"a": [1, 2]}, **keywords)


def test_other_ways_to_call():
    class Sets(json.JSONEncoder):
        def default(self, o):
            return sorted(o)

    assert jsonladder.dumps(obj=[{2, 1}], cls=Sets) == "[[1, 2]]"
    with mock.patch.object(json.JSONEncoder, "default", Sets.default):
        assert jsonladder.dumps({2, 1}) == "[1, 2]"
    assert_as_json(mock.Mock(spec=str), default=lambda _: "a proxy")
    assert_as_json(10 ** (sys.get_int_max_str_digits() + 1))
    for ours, theirs in [(jsonladder.dumps, json.dumps), (jsonladder.dump, json.dump)]:
        assert inspect.signature(ours) == inspect.signature(theirs)
        assert pickle.loads(pickle.dumps(ours)) is ours
        with pytest.raises(TypeError, match="positional argument"):
            ours()
    with pytest.raises(TypeError, match="bytes-like"):
        jsonladder.dump([], io.BytesIO())


@pytest.mark.parametrize("length", [1, 2, 63, 64, 65, 66, 200])
def test_a_cycle_of_any_length(length):
    root = inner = []
    for _ in range(length - 1):
        inner.append(inner := [])
    inner.append(root)
    assert_as_json({"root": root})
    with pytest.raises(RecursionError):
        jsonladder.dumps(root, check_circular=False)


def test_default_runs_once_for_an_object_although_json_words_the_error():
    rows = iter([1, 2])
    with pytest.raises(ValueError, match="Out of range"):
        jsonladder.dump([rows, math.nan], file := io.StringIO(), default=list, allow_nan=False)
    assert file.getvalue() == "[[1, 2]"
    assert_as_json([Box(1), object()], default=lambda same: same)


def test_deep_values_need_no_stack():
    program = """
import jsonladder, sys, threading
def nested(depth):
    value = []
    for _ in range(depth): value = [value]
    return value
value = nested(200_000)
def run():
    print(len(jsonladder.dumps(value)))
    try: jsonladder.dumps(object(), default=lambda _: [object()])
    except RecursionError: print("endless")
sys.setrecursionlimit(300_000)
threading.stack_size(256 << 10 if sys.version_info < (3, 12) else 8 << 20)
thread = threading.Thread(target=run)
thread.start()
thread.join()
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["400002", "endless"]


def test_default_may_change_or_write_the_value():
    def emptying(_):
        inner.clear()
        outer.clear()
        return jsonladder.dumps([1])

    inner = [object(), "gone" * 99]
    outer = {"first": inner, "second": ["kept" + str(len(inner))]}
    assert jsonladder.dumps(outer, default=emptying) == '{"first": ["[1]"], "second": ["kept2"]}'

    def failing(_):
        data.clear()
        raise KeyError("lost")

    data = [object()]
    with pytest.raises(KeyError, match="lost"):
        jsonladder.dumps(data, default=failing)


def test_another_thread_may_change_the_value():
    value, is_over = {"rows": []}, threading.Event()

    def change():
        while not is_over.is_set():
            for number in range(50):
                value["rows"].append({"n": str(number) * 9})
                value[f"key {number}"] = [number / 7]
            value["rows"].clear()
            for number in range(50):
                del value[f"key {number}"]

    thread = threading.Thread(target=change)
    thread.start()
    try:
        for _ in range(3000):
            assert all(len(row) == 1 for row in json.loads(jsonladder.dumps(value))["rows"])
    finally:
        is_over.set()
        thread.join()


@pytest.mark.parametrize("last", [1, math.nan])
def test_nothing_is_kept_alive(last):
    box = Box([Box(1)])
    references = [weakref.ref(box), weakref.ref(box.content[0])]
    outcomes(jsonladder, {"a": [box], "b": last}, default=unbox, allow_nan=False)
    del box
    gc.collect()  # json makes cycles of its own.
    assert [reference() for reference in references] == [None, None]
