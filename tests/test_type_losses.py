"""A type converts and drops nothing in silence."""

import datetime as dt
import json
from decimal import Decimal
from typing import Annotated

import msgspec
import pytest
from pydantic import BaseModel, BeforeValidator, Field

import jsonladder as jl


class Invoice(BaseModel):
    vendor: str | None = None
    count: int = 0
    exact: int = Field(0, strict=True)
    day: dt.date | None = None
    total: Decimal | None = None
    paid: Annotated[bool, BeforeValidator(lambda word: word == "yes")] = False


class Receipt(msgspec.Struct):
    vendor: str | None = None
    count: int = 0


@pytest.mark.parametrize("kind", [Invoice, Receipt])
@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"Vendor": "Acme", "count": 1}, "did you mean 'vendor'"),
        ({"invoice": {"vendor": "Acme"}}, "'invoice'"),
        ({"error": "unreadable"}, "'error'"),
        ({"count": True}, "$.count"),
    ],
)
def test_what_a_type_would_lose_is_a_violation(kind, given, words):
    text = json.dumps(given)
    for result in jl.parse(text, kind), jl.validate_batch([text], kind)[0]:
        assert (result.cause, words in result.feedback()) == ("schema", True)
    with pytest.raises(jl.ValidationError):
        jl.loads(text, schema=kind)


def test_the_fields_of_another_thing_are_no_wrapper():
    text = '{"vendor": "Acme", "parent": {"vendor": "Corp", "count": 2}}'
    assert jl.loads(text, schema=Invoice) == Invoice(vendor="Acme")


def test_an_unrelated_key_beside_the_fields_is_dropped():
    assert jl.loads('{"vendor": "Acme", "note": 1}', schema=Invoice) == Invoice(vendor="Acme")
    assert jl.loads("{}", schema=Invoice) == Invoice()


def test_only_a_lossless_conversion_is_made_and_it_is_a_fix():
    result = jl.parse('{"count": "5"}', Invoice)
    assert (result.value.count, result.grade) == (5, "normalized")
    assert [(fix.kind, fix.path) for fix in result.fixes] == [("coerced_number", ("count",))]
    assert not jl.parse('{"count": "5"}', Invoice, allow="exact")
    assert not jl.parse('{"exact": "5"}', Invoice)
    assert not jl.parse('{"day": "20260309"}', Invoice)


def test_a_validator_of_the_users_gets_what_was_written():
    result = jl.parse('{"paid": "yes"}', Invoice)
    assert (result.value.paid, result.grade) == (True, "exact")


@pytest.mark.parametrize("wrapping", ["{}", "```json\n{}\n```"])
def test_a_decimal_keeps_every_digit(wrapping):
    digits = "12345678901234567890.123456789"
    text = wrapping.format(f'{{"total": {digits}}}')
    assert jl.parse(text, Invoice).value.total == Decimal(digits)


def test_coerce_mends_keys_and_wrappers():
    for text in ['{"Vendor": "Acme"}', '{"invoice": {"vendor": "Acme"}}']:
        assert jl.loads(text, schema=Invoice, coerce=True) == Invoice(vendor="Acme")
