"""msgspec Structs as schemas."""

import json
import pickle
import subprocess
import sys
from datetime import date
from decimal import Decimal
from typing import Annotated

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from schema_samples import value_for


class Line(msgspec.Struct, tag=True, rename="camel"):
    unit_price: Decimal
    count: Annotated[int, msgspec.Meta(ge=1)] = 1
    labels: set[int] = set()

    def __post_init__(self):
        if self.count == 13:
            raise ValueError("13 is unlucky")


class Bill(msgspec.Struct):
    lines: list[Line]
    day: date | None = None


def test_a_struct_gives_its_instance():
    text = "```json\n{'lines': [{'unitPrice': '1.50'}], day: '2026-03-09'}\n```"
    result = jl.parse(text, pickle.loads(pickle.dumps(jl.Schema(Bill))))
    assert result.value == Bill([Line(Decimal("1.50"))], date(2026, 3, 9))
    assert result.data == {"lines": [{"unitPrice": "1.50"}], "day": "2026-03-09"}
    assert jl.loads('[{"lines": []}, null]', schema=list[Bill | None]) == [Bill([]), None]
    lax = msgspec.json.Decoder(Line, strict=False)
    assert jl.loads('{"unitPrice": 1, "count": "2"}', schema=lax).count == 2


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ('"count": 0', "$.lines[0].count: 0 must be at least 1"),
        ('"count": 13', "$.lines[0]: 13 is unlucky"),
        ('"unitPrice": "x"', "$.lines[0].unitPrice: Invalid decimal string"),
        ('"x": NaN', "$: JSON is malformed: invalid character"),
    ],
)
def test_errors_read_like_those_of_a_json_schema(members, message):
    text = f'{{"lines": [{{"type": "Line", "unitPrice": "1", {members}}}]}}'
    result = jl.parse(text, Bill, allow={"duplicate_key"})
    assert [str(one) for one in result.violations] == [message]


def test_what_msgspec_accepts_is_not_listed_with_a_fault():
    result = jl.parse('{"unitPrice": 1, "labels": [1, 1], "count": 0}', Line)
    assert [one.path for one in result.violations] == [("count",)]


@given(st.randoms(use_true_random=True))
def test_msgspec_has_the_last_word(rng):
    text = json.dumps(value_for(rng, jl.Schema(Bill).json_schema))
    try:
        expected = msgspec.json.decode(text, type=Bill)
    except msgspec.DecodeError:
        expected = None
    stream = jl.Stream(Bill)
    stream.feed(text)
    assert expected is None or not stream.violations
    result = stream.close()
    assert (result.value if result.ok else None) == expected
    assert bool(result.violations) == (expected is None)


def test_a_stream_gives_instances_and_early_violations():
    stream = jl.Stream(Bill)
    stream.feed('{"lines": [{"unitPrice": 2, "labels": [1]}, {"count": 0, ')
    assert [item.value for _, item in stream.items("lines")] == [Line(Decimal(2), labels={1})]
    assert [one.path for one in stream.violations] == [("lines", 1, "count")]


def test_a_guard_refuses_a_key_that_the_struct_would_drop():
    line = {"type": "Line", "unitPrice": "1"}
    assert jl.guard(line | {"note": ""}, Line, stop="complete").ok
    assert "did you mean 'count'" in jl.guard(line | {"Count": 2}, Line, stop="complete").feedback()


def test_a_struct_needs_no_pydantic():
    script = """
import sys, msgspec, jsonladder as jl
sys.modules["pydantic"] = None
Point = msgspec.defstruct("Point", [("x", int)])
stream = jl.Stream(list[Point])
stream.feed('[{"x": 1}]')
assert stream.items()[0][1].value == jl.guard({"x": 1}, Point, stop="stop").value == Point(1)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
