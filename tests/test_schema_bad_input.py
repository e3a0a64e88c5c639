"""Malformed schemas, and schemas or values that would take for ever."""

import json
import pickle
import threading

import pytest

import jsonladder as jl

DRAFT_2020 = {"$schema": "https://json-schema.org/draft/2020-12/schema"}


@pytest.mark.parametrize(
    ("schema", "path", "message"),
    [
        ({"type": "strng"}, ("type",), "did you mean 'string'?"),
        ({"type": ["string", 1]}, ("type", 1), "is not one of the types"),
        ({"type": str}, ("type",), "not JSON data"),
        ({"properties": []}, ("properties",), "expected an object"),
        ({"properties": {"a": "string"}}, ("properties", "a"), "expected a schema"),
        ({"items": {"required": True}}, ("items", "required"), "an array of property names"),
        ({"required": ["a", 1]}, ("required", 1), "expected a string"),
        ({"enum": "a"}, ("enum",), "expected an array"),
        ({"minimum": "0"}, ("minimum",), "expected a number"),
        ({"maximum": float("nan")}, ("maximum",), "expected a number"),
        ({"multipleOf": 0}, ("multipleOf",), "a number above 0"),
        ({"minLength": -1}, ("minLength",), "an integer of 0 or more"),
        ({"maxItems": 1.5}, ("maxItems",), "an integer of 0 or more"),
        ({"uniqueItems": "yes"}, ("uniqueItems",), "true or false"),
        ({"anyOf": []}, ("anyOf",), "one or more schemas"),
        ({"not": None}, ("not",), "expected a schema"),
        (DRAFT_2020 | {"items": [{}]}, ("items",), "prefixItems"),
        ({"$defs": {"Unused": {"type": 1}}}, ("$defs", "Unused", "type"), "types"),
        ({"items": {"pattern": "("}}, ("items", "pattern"), "unclosed group"),
        ({"patternProperties": {"[": {}}}, ("patternProperties", "["), "regular expression"),
        ({"$ref": 1}, ("$ref",), "expected a URI"),
        ({"items": {"$ref": "#/$defs/Gone"}}, ("items", "$ref"), "leads nowhere"),
        ({"$ref": "other.json"}, ("$ref",), "registry="),
        ({"$ref": "#/required", "required": []}, ("required",), "expected a schema"),
        ({"$ref": "#"}, ("$ref",), "loop"),
    ],
)
def test_a_malformed_schema_is_refused_with_its_place(schema, path, message):
    with pytest.raises(jl.SchemaError) as raised:
        jl.parse("{}", schema)
    assert message in str(raised.value)
    assert pickle.loads(pickle.dumps(raised.value)).path == path


def test_a_fault_in_the_registry_names_its_document():
    with pytest.raises(jl.SchemaError) as raised:
        jl.Schema({"$ref": "urn:a"}, registry={"urn:a": {"minItems": "1"}})
    assert raised.value.path == ("urn:a", "minItems")


@pytest.mark.parametrize("given", [None, 1, [], '{"type": "string"}', print])
def test_what_is_no_schema_at_all_is_a_type_error_too(given):
    with pytest.raises(jl.SchemaError, match="a dict, a bool or a type") as raised:
        jl.Schema(given)
    assert isinstance(raised.value, TypeError)


@pytest.mark.parametrize("keyword", ["allOf", "anyOf", "oneOf"])
def test_a_loop_of_references_is_never_called_valid(keyword):
    for source in ({keyword: [{"$ref": "#"}]}, {"not": {keyword: [{"$ref": "#"}]}}):
        schema = jl.Schema(source)
        for method, given in [
            (schema.is_valid, 1),
            (schema.violations, 1),
            (schema.is_valid_json, "1"),
        ]:
            with pytest.raises(jl.LimitError, match="references loop"):
                method(given)
        assert isinstance(jl.parse("1", schema, coerce=True).error, jl.LimitError)


@pytest.mark.parametrize("keyword", ["allOf", "anyOf"])
def test_references_that_fan_out_exponentially_get_an_answer(keyword):
    levels = {str(n): {keyword: [{"$ref": f"#/$defs/{n + 1}"}] * 2} for n in range(80)}
    levels["80"] = {"properties": {"a": {"type": "integer"}}}
    schema = jl.Schema({"$ref": "#/$defs/0", "$defs": levels, "unevaluatedProperties": False})
    assert schema.is_valid({"a": 1})
    assert [violation.path for violation in schema.violations({"a": "1"})] == [("a",)]
    assert jl.parse('{"a": "1"}', schema, coerce=True).value == {"a": 1}


@pytest.mark.parametrize("pattern", ["^(a+)+$", "^(a|aa)*$", "^(?=(a*)*$)"])
def test_a_catastrophic_pattern_gets_an_answer(pattern):
    assert not jl.Schema({"pattern": pattern}).is_valid("a" * 10_000 + "!")


def test_backtracking_past_its_budget_is_no_verdict_even_under_not():
    with pytest.raises(jl.LimitError, match="backtracks"):
        jl.Schema({"not": {"pattern": r"^(a*)*\1b"}}).is_valid("a" * 60)


REPEATED = {"type": "object", "properties": {"s": {"pattern": r"^(?=a)(a+)+\1$"}}}


def costly(count):
    """Objects of which each needs an eighth or so of the budget."""
    return [{"s": f"{'a' * 16}!{number}"} for number in range(count)]


def test_one_budget_serves_all_the_values_of_a_text():
    lines = "\n".join(map(json.dumps, costly(200)))
    assert jl.parse(lines, REPEATED).cause == "limit"
    assert {result.cause for result in jl.parse_all(lines, REPEATED)} == {"limit"}
    stream = jl.Stream({"type": "array", "items": REPEATED})
    stream.feed(json.dumps(costly(200))[:-1])
    causes = [result.cause for _, result in stream.items()]
    assert (causes[0], causes[-1]) == ("schema", "limit")


def test_a_string_is_paid_for_once_and_each_text_has_its_own_budget():
    text = json.dumps(costly(1) * 200)
    assert jl.parse(text, {"items": REPEATED}, coerce=True).cause == "schema"
    batch = jl.validate_batch(list(map(json.dumps, [{"s": "a" * 60 + "!"}, *costly(2)])), REPEATED)
    assert [result.cause for result in batch] == ["limit", "schema", "schema"]


def test_a_common_lookahead_gets_an_answer_on_a_long_string():
    schema = jl.Schema({"pattern": r"(?=.*\d)(?=.*[A-Z]).{8,}"})
    assert [violation.keyword for violation in schema.violations("a" * 100_000)] == ["pattern"]
    assert schema.is_valid("a" * 100_000 + "\nPassword1")


def nested(depth, wrap=lambda inner: [inner], innermost=1):
    for _ in range(depth):
        innermost = wrap(innermost)
    return innermost


def test_cycles_are_refused():
    value, schema = [], {}
    value.append({"a": value})
    schema["items"] = schema
    with pytest.raises(jl.LimitError, match="contains itself"):
        jl.Schema(True).is_valid(value)
    with pytest.raises(jl.SchemaError, match="contains itself"):
        jl.Schema(schema)


def test_nesting_past_the_limit_is_refused():
    with pytest.raises(jl.LimitError, match="nesting"):
        jl.Schema(True).violations(nested(5000))
    with pytest.raises(jl.LimitError, match="nesting"):
        jl.Schema(True).is_valid_json("[" * 100_000)
    with pytest.raises(jl.SchemaError, match="nesting"):
        jl.Schema(nested(5000, lambda inner: {"not": inner}, {}))


def test_nesting_at_the_limit_works_on_a_small_stack():
    schema = jl.Schema({"anyOf": [{"type": "null"}, {"type": "array", "items": {"$ref": "#"}}]})
    found = []

    def work():
        found.append(schema.is_valid_json("[" * 1024 + "null" + "]" * 1024))
        found.extend(len(violation.path) for violation in schema.violations(nested(1024)))

    usual = threading.stack_size(256 << 10)
    try:
        thread = threading.Thread(target=work)
        thread.start()
    finally:
        threading.stack_size(usual)
    thread.join()
    assert found == [True, 1024]


def test_unique_items_takes_an_array_far_too_long_to_compare_in_pairs():
    schema, items = jl.Schema({"uniqueItems": True}), [{"id": n} for n in range(200_000)]
    assert schema.is_valid(items)
    assert not schema.is_valid([*items, {"id": 199_999.0}])


def test_many_violations_against_a_long_enum_are_all_listed():
    schema = jl.Schema({"items": {"enum": [f"code {n}" for n in range(2000)]}})
    assert len(schema.violations([f"cod {n}" for n in range(5000)])) == 5000
