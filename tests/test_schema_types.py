"""Pydantic models, dataclasses, TypedDicts and other types as schemas."""

import dataclasses
import datetime
import enum
import json
import subprocess
import sys
from typing import Annotated, Literal, NotRequired, TypedDict

import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

import jsonladder as jl
from schema_samples import value_for


class ClaimType(enum.Enum):
    AUTO = "auto"
    TRAVEL = "travel"


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(le=9)


class Dog(BaseModel):
    kind: Literal["dog"]
    bark: str


class Claim(BaseModel):
    model_config = ConfigDict(extra="forbid")
    claim_type: ClaimType = ClaimType.AUTO
    amount: float = Field(0, ge=0, alias="Amount")
    day: datetime.date | None = None
    tagged: Annotated[Cat | Dog, Field(discriminator="kind")] | None = None
    pets: list[Cat | Dog] = []

    @pydantic.field_validator("amount")
    @classmethod
    def is_not_unlucky(cls, amount):
        if amount == 13:
            raise ValueError("13 is unlucky")
        return amount


@dataclasses.dataclass
class Point:
    x: int
    y: int = 0


class Named(TypedDict):
    name: str


class Tree(Named, total=False):
    children: "list[Tree] | None"
    size: NotRequired[Annotated[int, Field(ge=0)]]


@pytest.mark.parametrize(
    ("schema", "data", "expected", "invalid"),
    [
        (Claim, {"day": "2026-03-09"}, Claim(day=datetime.date(2026, 3, 9)), {"day": "soon"}),
        (Point, {"x": 1}, Point(1), {"y": 1}),
        (list[Point], [{"x": 1}], [Point(1)], [{"x": []}]),
        (dict[str, Point], {"a": {"x": 1}}, {"a": Point(1)}, {"a": 1}),
        (Cat | Dog, {"kind": "dog", "bark": ""}, Dog(kind="dog", bark=""), {"kind": "dog"}),
        (Named, {"name": "a"}, {"name": "a"}, {}),
        (Tree, {"name": "a", "children": [{"name": "b"}]}, None, {"name": "", "children": [{}]}),
        (list[Tree], [{"name": "a"}], None, [{"name": "a", "size": -1}]),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (TypeAdapter(set[int]), [1], {1}, ["a"]),
    ],
)
def test_a_type_gives_its_instance_or_violations(schema, data, expected, invalid):
    expected = data if expected is None else expected
    result = jl.parse(f"Here:\n```json\n{json.dumps(data)}\n```", schema)
    assert (result.value, result.data) == (expected, data)
    assert jl.loads(json.dumps(data), schema=schema) == expected
    compiled = jl.Schema(schema)
    assert compiled.is_valid(data)
    assert compiled.is_valid_json(json.dumps(data))
    assert not compiled.is_valid(invalid)
    assert not compiled.is_valid_json(json.dumps(invalid))
    with pytest.raises(jl.ValidationError) as raised:
        jl.loads(json.dumps(invalid), schema=schema)
    assert raised.value.violations == compiled.violations(invalid) != []


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"claim_type": "car"}, "$.claim_type: 'car' is not one of ['auto', 'travel']"),
        (
            {"claimType": "auto"},
            "$: 'claimType' is not an allowed property; did you mean 'claim_type'?",
        ),
        ({"Amount": -1}, "$.Amount: -1 must be at least 0"),
        ({"Amount": 13}, "$.Amount: 13 is unlucky"),
        ({"day": "03/09/2026"}, "$.day: '03/09/2026' is not a valid 'date' (like YYYY-MM-DD)"),
        ({"tagged": {"kind": "cow"}}, "$.tagged.kind: 'cow' is not one of ['cat', 'dog']"),
        ({"tagged": {"lives": 1}}, "$.tagged: 'kind' is a required property"),
        ({"tagged": {"kind": "cat", "lives": 10}}, "$.tagged.lives: 10 must be at most 9"),
        ({"pets": [{"kind": "dog"}]}, "$.pets[0]: 'bark' is a required property"),
        ({"pets": [{"kind": "cow"}]}, "$.pets[0].kind: 'cow' is not one of ['cat', 'dog']"),
    ],
)
def test_errors_read_like_those_of_a_json_schema(data, message):
    assert [str(one) for one in jl.parse(json.dumps(data), Claim).violations] == [message]


@given(st.randoms(use_true_random=True))
def test_pydantic_builds_what_is_accepted_and_refuses_the_rest_of_what_fits_its_schema(rng):
    source = Claim.model_json_schema()
    result = jl.parse(json.dumps(value_for(rng, source)), Claim)
    try:
        expected = Claim.model_validate_json(json.dumps(result.data))
    except pydantic.ValidationError:
        expected = None
    keeps_keys = all(one.keyword != "additionalProperties" for one in result.violations)
    if result.ok or (jl.Schema(source).is_valid(result.data) and keeps_keys):
        assert (result.value if result.ok else None) == expected
    assert bool(result.violations) != result.ok
    for violation in result.violations:
        part = result.data
        for step in violation.path:
            part = part[step]


def test_coercion_goes_by_the_json_schema_of_the_type():
    text = '{"claim": {"claim_type": "Travel", "pets": {"kind": "DOG", "bark": "woof"}}}'
    expected = Claim(claim_type="travel", pets=[Dog(kind="dog", bark="woof")])
    assert jl.parse(text, Claim, coerce=True).value == expected


def test_a_validator_runs_once_and_its_own_exceptions_pass_through():
    calls = []
    counted = Annotated[int, pydantic.AfterValidator(lambda n: calls.append(n) or 10 // n)]
    result = jl.parse("```json\n[5]\n```", list[counted])
    assert (result.value, result.violations, result.feedback(), calls) == ([2], [], "", [5])
    with pytest.raises(ZeroDivisionError):
        jl.parse("[0]", list[counted])


def test_a_pattern_that_only_python_reads_is_left_to_pydantic():
    class Code(BaseModel):
        model_config = ConfigDict(regex_engine="python-re")
        code: str = Field(pattern=r"^\N{DIGIT ONE}(?#one)$")

    assert [jl.Schema(Code).is_valid({"code": code}) for code in "12"] == [True, False]


def test_a_class_that_pydantic_cannot_validate_is_a_schema_error():
    class Plain:
        pass

    with pytest.raises(jl.SchemaError, match=r"Pydantic cannot validate .*Plain"):
        jl.Schema(Plain)


def test_pydantic_is_imported_only_for_a_type_and_its_absence_is_explained():
    script = """
import sys, jsonladder as jl
assert jl.parse("[1]", {"type": "array"}).ok and "pydantic" not in sys.modules
sys.modules["pydantic"] = None
jl.Schema(list[int])
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "pip install 'jsonladder[pydantic]'" in done.stderr.splitlines()[-1]


def test_context_reaches_the_validators():
    scaled = Annotated[int, pydantic.AfterValidator(lambda n, info: n * info.context["unit"])]
    schema, context = list[scaled], {"unit": 10}
    stream = jl.Stream(schema, context=context)
    stream.feed("[1,]")
    values = [
        jl.loads("[1]", schema=schema, context=context),
        jl.parse("[1,]", schema, context=context).value,
        jl.guard([1], schema, stop="complete", context=context).value,
        jl.validate_batch(["[1]"], schema, context=context).values()[0],
        jl.ask(lambda _: "[1]", "?", schema, context=context).value,
        [item.value for _, item in stream.items()],
        stream.close().value,
    ]
    assert values == [[10]] * len(values)


def test_a_decoder_class_keeps_a_context_of_its_own():
    class Decoder(json.JSONDecoder):
        def __init__(self, context):
            super().__init__(parse_int=context)

    assert jl.loads("[1]", cls=Decoder, context=str) == ["1"]
