"""A violation is reported as soon as it is certain, and no sooner."""

import datetime
import enum
import json
from dataclasses import dataclass
from typing import Annotated, Literal

import jsonschema
import pydantic
import pytest
from hypothesis import given, note
from hypothesis import strategies as st
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field
from test_stream_properties import DATA, recorded

import jsonladder as jl
from reference import stream as reference
from reference.schema.nodes import Node
from schema_samples import conversions, document, value_for
from test_repair_properties import mangled

RANDOMS = st.randoms(use_true_random=True)
CLAIM = {
    "type": "object",
    "properties": {
        "kind": {"enum": ["auto", "travel"]},
        "note": {"type": "string", "maxLength": 3},
        "amount": {"type": "number", "minimum": 10},
        "tags": {"type": "array", "maxItems": 1},
        "party": {"anyOf": [{"type": "object", "required": ["name"]}, {"type": "null"}]},
        "pet": {
            "oneOf": [
                {"properties": {"is": {"const": "cat"}, "lives": {"type": "integer"}}},
                {"properties": {"is": {"const": "dog"}}},
            ]
        },
    },
    "required": ["kind"],
    "additionalProperties": False,
}


def each_prefix(text, schema, **options):
    stream = jl.Stream(schema, **options)
    for end, character in enumerate(text, 1):
        stream.feed(character)
        yield text[:end], stream.violations


def first_report(text, schema, **options):
    """What is first reported, which must be at the last character of `text`."""
    *earlier, (_, last) = each_prefix(text, schema, **options)
    assert [prefix for prefix, found in earlier if found] == []
    return [str(violation) for violation in last]


@pytest.mark.parametrize("partial", ["strings", "complete"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("```json\n[", "$: an array is not of type 'object'"),
        ('{"amount": "', "$.amount: a string is not of type 'number'"),
        ('{"note": 4', "$.note: a number is not of type 'string'"),
        ('{"amount": 5,', "$.amount: 5 must be at least 10"),
        ('{"amuont"', "$: 'amuont' is not an allowed property; did you mean 'amount'?"),
        (
            '{"kind": "auto/',
            "$.kind: a string that starts with 'auto/' is not one of ['auto', 'travel']",
        ),
        ('{"note": "é😀ab', "$.note: the string has more than 3 characters, which is the maximum"),
        ('{"tags": [1, {', "$.tags: the array has more than 1 item, which is the maximum"),
        ('{"party": [', "$.party: an array is not of type 'object' or 'null'"),
        ('{"party": {}', "$.party: 'name' is a required property"),
        ('{"pet": {"is": "co', "$.pet.is: the value is not one of ['cat', 'dog']"),
        ('{"pet": {"is": "cat", "lives": "', "$.pet.lives: a string is not of type 'integer'"),
        ('{"note": "a"}', "$: 'kind' is a required property"),
    ],
)
def test_reported_at_the_first_character_that_shows_it(text, message, partial):
    assert first_report(text, CLAIM, partial=partial) == [message]


@pytest.mark.parametrize(
    "text",
    [
        '{"kind": "boat", "kind": "auto"}',
        'Like {"size": 1}, so:\n```json\n{"kind": "auto"}\n```',
        '{"amount": 1,200, "kind": "auto"}',
    ],
)
def test_a_reset_withdraws_a_violation(text):
    reports = [found for _, found in each_prefix(text, CLAIM)]
    assert (any(reports), reports[-1]) == (True, [])


@pytest.mark.parametrize(
    ("schema", "start", "ending"),
    [
        ({"items": [{}], "additionalItems": False}, "[1, 2, 3,", " 4]"),
        ({"prefixItems": [{}], "items": False}, "[1, 2, 3,", " 4]"),
        ({"properties": {"a": False}}, '{"a":', " 1}"),
        ({"propertyNames": False}, '{"a":', " 1}"),
        ({"properties": {"a": {"const": "x"}}}, '{"a": "y', '"}'),
    ],
)
def test_an_early_violation_names_the_keyword_that_the_result_does(schema, start, ending):
    *_, (_, early) = each_prefix(start, schema)
    final = jl.parse(start + ending, schema).violations
    places = [[(v.path, v.keyword, v.schema_path) for v in found] for found in (early, final)]
    assert places[0] == places[1] != []


@pytest.mark.parametrize("text", ['{"amount": 10, "amuont"', '{"amuont": 10, "amount"'])
def test_a_key_that_is_there_is_not_suggested(text):
    *_, (_, [violation]) = each_prefix(text, CLAIM)
    assert violation.message == "'amuont' is not an allowed property"


@given(RANDOMS)
def test_an_unknown_key_is_worded_as_in_the_result(rng):
    keys = rng.choices([*CLAIM["properties"], "Kind", "notes", "amuont", "tag", "pets"], k=6)
    start = "{" + "".join(f'"{key}": null, ' for key in keys)
    *_, (_, early) = each_prefix(start, CLAIM)
    final = jl.parse(start + "}", CLAIM).violations
    assert set(early) == {violation for violation in final if violation.keyword != "required"}


def test_an_echo_of_the_schema_is_not_taken_for_the_answer():
    text = f'{json.dumps(CLAIM)}\n\n{{"kind": "auto"}}'
    assert jl.parse(text, CLAIM).ok
    assert not any(found for _, found in each_prefix(text, CLAIM))


def documents(rng, source):
    values = (value_for(rng, source) for _ in range(8))
    return [(value, json.dumps(value, ensure_ascii=False)) for value in values]


@given(RANDOMS, st.booleans())
def test_no_prefix_of_an_accepted_document_has_a_violation(rng, coerces):
    source, coerce = document(rng), coerces and conversions(rng)
    schema, oracle = jl.Schema(source), jsonschema.Draft202012Validator(source)
    for value, text in documents(rng, source):
        if jl.parse(text, schema, coerce=coerce).ok if coerce else oracle.is_valid(value):
            for prefix, found in each_prefix(text, schema, coerce=coerce):
                assert not found, (source, coerce, text, prefix)


@given(RANDOMS)
def test_violations_agree_with_the_reference(rng):
    source = document(rng)
    schema, twin = jl.Schema(source), Node.root(source)
    note(source)
    for value, text in documents(rng, source):
        if isinstance(value, list | dict) and '"not"' not in json.dumps(source):
            for prefix, found in each_prefix(text, schema):
                assert bool(found) == reference.is_broken(twin, reference.read(prefix)[0]), prefix
            assert found == schema.violations(value)


@given(mangled(), RANDOMS, st.sampled_from(["strings", "complete", "all"]))
def test_violations_depend_on_the_text_alone(text, rng, partial):
    schema = jl.Schema(document(rng))
    for prefix, found in each_prefix(text, schema, partial=partial):
        fresh = jl.Stream(schema, partial=partial)
        fresh.feed(prefix)
        assert found == fresh.violations, prefix


def test_recorded_replies_that_are_accepted_were_never_stopped():
    schemas, stopped = json.loads((DATA / "model-schemas.json").read_text()), 0
    for reply in recorded("model-replies.jsonl"):
        schema = jl.Schema(schemas[reply["task"]])
        is_stopped = any(found for _, found in each_prefix(reply["text"], schema))
        assert not (is_stopped and jl.parse(reply["text"], schema).ok), reply["id"]
        stopped += is_stopped
    assert stopped > 50


class Size(enum.Enum):
    SMALL = "small"


@dataclass
class Address:
    town: str


class Line(BaseModel):
    model_config = ConfigDict(extra="forbid", populate_by_name=True)
    sku: str = Field(alias="SKU", pattern=r"^\d+$", max_length=4)
    count: int = Field(1, ge=1)
    parts: list["Line"] = []


class Trimmed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True)
    code: str = Field(max_length=2)


class Order(BaseModel):
    lines: list[Line] = Field([], max_length=2)
    total: float | None = None
    paid: bool = False
    size: Size = Size.SMALL
    mode: Literal["air", "sea"] = "air"
    day: datetime.date | None = None
    tags: Annotated[list[str], BeforeValidator(lambda text: text.split(","))] = []
    codes: set[int] = Field(set(), max_length=1)
    trimmed: Trimmed | None = None
    places: dict[str, list[Address]] = {}


@pytest.mark.parametrize(
    "text",
    [
        '{"total": "12.5", "paid": "Yes", "day": 0, "size": "small", "other": 1}',
        '{"total": NaN, "paid": 1, "tags": "a,b", "codes": [1, 1.0, "1", true]}',
        '{"lines": [{"sku": "12", "count": "3"}, {"SKU": "١٢", "parts": [{"SKU": "1"}]}]}',
        '{"trimmed": {"code": "  ab  "}, "places": {"a": [{"town": "b"}]}}',
    ],
)
def test_what_pydantic_accepts_is_no_violation(text):
    Order.model_validate_json(text)
    assert not any(found for _, found in each_prefix(text, Order))


@pytest.mark.parametrize(
    ("text", "ending", "start"),
    [
        ('{"total": "lots"', "}", "$.total: 'lots' is not of type"),
        ('{"total": [', "]}", "$.total: an array is not of type"),
        ('{"paid": "maybe"', "}", "$.paid: 'maybe' is not of type"),
        ('{"mode": "r', '"}', "$.mode: a string that starts with 'r'"),
        ('{"size": "x', '"}', "$.size: a string that starts with 'x'"),
        ('{"lines": [{"SKU": "1", "colour"', ": 1}]}", "$.lines[0]: 'colour' is not an allowed"),
        ('{"lines": [{"SKU": "12345"', "}]}", "$.lines[0].SKU: '12345' has 5 characters"),
        ('{"lines": [{"SKU": "x"', "}]}", "$.lines[0].SKU: 'x' does not match"),
        ('{"lines": [{"count": 0,', '"SKU": "1"}]}', "$.lines[0].count: 0 must be at least 1"),
        ('{"trimmed": {}', "}", "$.trimmed: 'code' is a required property"),
    ],
)
def test_what_pydantic_will_refuse_is_reported(text, ending, start):
    with pytest.raises(pydantic.ValidationError):
        Order.model_validate_json(text + ending)
    [message] = first_report(text, Order)
    assert message.startswith(start)


def test_what_a_conversion_cannot_mend_is_reported():
    assert first_report('{"amount": "12", "kind": "AUx', CLAIM, coerce=True)
    assert first_report('{"kind": "Auto", "amount": "l', CLAIM, coerce=True)


def test_a_conversion_for_one_subschema_may_satisfy_another():
    schema = {
        "properties": {"x": {"properties": {"a": {"type": "string"}}}},
        "anyOf": [{"properties": {"x": {"type": "array"}}}],
    }
    text = '{"x": {"a": 1, "b": 2}, "y": 3}'
    assert jl.parse(text, schema, coerce=True)
    assert not any(found for _, found in each_prefix(text, schema, coerce=True))
