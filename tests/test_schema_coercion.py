"""`coerce=True`: what is converted, and what is left as a violation."""

import json

import pytest

import jsonladder as jl

NUMBER, STRING = {"type": "number"}, {"type": "string"}
STRINGS = {"type": "array", "items": STRING}
ITEM = {"type": "object", "properties": {"n": NUMBER}, "required": ["n"]}
ITEMS = {"type": "array", "items": ITEM}


@pytest.mark.parametrize(
    ("schema", "given", "expected", "kinds"),
    [
        (NUMBER, "2400", 2400, ["number"]),
        (NUMBER, " -1.5e3 ", -1500.0, ["number"]),
        ({"type": "integer"}, str(10**30), 10**30, ["number"]),
        ({"anyOf": [NUMBER, {"type": "null"}]}, "7", 7, ["number"]),
        ({"type": "boolean"}, "False", False, ["boolean"]),
        ({"enum": ["auto", "travel"]}, "AUTO", "auto", ["case"]),
        (ITEM, '{"n": 1}', {"n": 1}, ["json"]),
        (STRINGS, '["a", "b"]', ["a", "b"], ["json"]),
        (STRINGS, "urgent", ["urgent"], ["array"]),
        ({"type": "array", "items": {"enum": ["a, b"]}}, "a, b", ["a, b"], ["array"]),
        (ITEMS, {"n": 1}, [{"n": 1}], ["array"]),
        (ITEM, {"result": {"n": 1}}, {"n": 1}, ["wrapper"]),
        (ITEMS, {"items": [{"n": 1}]}, [{"n": 1}], ["wrapper"]),
        (ITEMS, '{"n": "1"}', [{"n": 1}], ["array", "json", "number"]),
    ],
)
def test_converted(schema, given, expected, kinds):
    text, whole = json.dumps({"x": given}), {"properties": {"x": schema}}
    result = jl.parse(text, whole, coerce=True)
    assert json.dumps(result.value) == json.dumps({"x": expected})
    assert result.grade == "guessed"
    assert sorted(fix.kind for fix in result.fixes) == [f"coerced_{kind}" for kind in kinds]
    assert {text[fix.start : fix.end] for fix in result.fixes} == {json.dumps(given)}
    assert not jl.parse(text, whole, allow="guessed").ok


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *[(NUMBER, text) for text in ["2,400", "2.400", "$5", "5%", "007", "", "NaN", "1e999"]],
        (NUMBER, True),
        (NUMBER, None),
        ({"type": "integer"}, "1.5"),
        ({"type": "boolean"}, "yes"),
        ({"type": "boolean"}, 1),
        (STRING, 5),
        ({"format": "date"}, "03/09/2026"),
        ({"enum": ["us", "US"]}, "Us"),
        ({"enum": ["travel"]}, "travle"),
        *[(STRINGS, text) for text in ["", "None", "red, green", "a\nb", "['a'", None]],
        (ITEM, {}),
        (ITEM, '{"n": 1'),
        (ITEM, {"a": {"n": 1}, "b": {"n": 2}}),
        (ITEMS, {"error": "not found"}),
    ],
)
def test_left_as_a_violation(schema, given):
    result = jl.parse(json.dumps({"x": given}), {"properties": {"x": schema}}, coerce=True)
    assert result.violations
    assert (result.ok, result.data, result.fixes) == (False, {"x": given}, [])


def test_a_valid_value_is_never_converted():
    result = jl.parse('"2400"', {"type": ["number", "string"]}, coerce=True)
    assert (result.value, result.grade) == ("2400", "exact")


def test_a_default_is_never_filled_in():
    schema = {"properties": {"n": NUMBER, "m": {"default": 1}}, "required": ["m"]}
    result = jl.parse('{"n": "1"}', schema, coerce=True)
    assert result.data == {"n": 1}
    assert [violation.keyword for violation in result.violations] == ["required"]


def test_coerce_accepts_no_other_guess_and_yields_to_deny():
    assert not jl.parse('{"n": "1" "m": 2}', ITEM, coerce=True).ok
    assert not jl.parse('{"n": "1"}', ITEM, coerce=True, deny={"coerced_number"}).ok
    assert jl.loads('{"n": "1",}', schema=ITEM, coerce=True) == {"n": 1}
