"""What a violation says, and where it points."""

import pytest

import jsonladder as jl


def closed(**properties):
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def said(schema, value):
    return [str(violation) for violation in jl.Schema(schema).violations(value)]


STRING, INTEGER = {"type": "string"}, {"type": "integer"}
CLAIM_TYPE = {"enum": ["auto", "property", "travel"]}
CAT, DOG = closed(kind={"const": "cat"}, lives=INTEGER), closed(kind={"const": "dog"}, bark=STRING)


@pytest.mark.parametrize(
    ("schema", "value", "message"),
    [
        (CLAIM_TYPE, "car", "'car' is not one of ['auto', 'property', 'travel']"),
        (
            {"enum": ["in_review"]},
            "In Review",
            "'In Review' is not one of ['in_review']; did you mean 'in_review'?",
        ),
        ({"const": 1}, True, "true is not the required value 1"),
        ({"type": "number"}, True, "true is not of type 'number'"),
        ({"type": "number"}, float("nan"), "NaN is not of type 'number'"),
        ({"type": ["string", "null"]}, 1.5, "1.5 is not of type 'string' or 'null'"),
        ({"minimum": 0}, -1, "-1 must be at least 0"),
        ({"exclusiveMaximum": 1}, 1.0, "1.0 must be less than 1"),
        ({"multipleOf": 0.01}, 1.005, "1.005 is not a multiple of 0.01"),
        ({"maxLength": 1}, "😀😀", "'😀😀' has 2 characters, but the maximum is 1"),
        ({"pattern": r"^\d+$"}, "a", r"'a' does not match '^\d+$'"),
        ({"format": "date"}, "03/09/2026", "'03/09/2026' is not a valid 'date' (like YYYY-MM-DD)"),
        ({"minItems": 2}, [1], "the array has 1 item, but the minimum is 2"),
        (
            {"items": [True], "additionalItems": False},
            [1, 2],
            "the array has 2 items, but the maximum is 1",
        ),
        (
            {"uniqueItems": True},
            [1, 2, 1.0],
            "items 0 and 2 are equal, but all items must be unique",
        ),
        ({"required": ["id"]}, {}, "'id' is a required property"),
        ({"dependentRequired": {"a": ["b"]}}, {"a": 1}, "'b' is required when 'a' is present"),
        ({"propertyNames": {"pattern": "^a"}}, {"b": 1}, "the key 'b' does not match '^a'"),
        (
            {"oneOf": [INTEGER, {"minimum": 0}]},
            1,
            "1 matches alternatives [0, 1], but must match exactly one",
        ),
        ({"allOf": [STRING, STRING]}, 1, "1 is not of type 'string'"),
        (False, None, "null is not allowed"),
    ],
)
def test_wording(schema, value, message):
    assert said(schema, value) == [f"$: {message}"]


def test_a_violation_has_its_places_in_the_value_and_in_the_schema():
    schema = closed(items={"items": {"$ref": "#/$defs/Item"}}) | {
        "$defs": {"Item": closed(sku=STRING)}
    }
    [violation] = jl.Schema(schema).violations({"items": [{"sku": "a"}, {"sku": 7}]})
    assert (violation.path, violation.keyword) == (("items", 1, "sku"), "type")
    assert violation.schema_path == ("$defs", "Item", "properties", "sku", "type")
    assert str(violation) == "$.items[1].sku: 7 is not of type 'string'"


def test_a_property_that_takes_no_value_is_named_and_not_its_value():
    assert said({"properties": {"a": False}}, {"a": 1}) == ["$.a: this property is not allowed"]


def test_a_misspelled_key_gets_the_near_name():
    schema, value = closed(claim_type=CLAIM_TYPE), {"claimType": "auto"}
    assert said(schema, value) == [
        "$: 'claim_type' is a required property",
        "$: 'claimType' is not an allowed property; did you mean 'claim_type'?",
    ]
    assert said(schema | {"additionalProperties": True}, value) == [
        "$: 'claim_type' is a required property; found 'claimType', did you mean 'claim_type'?"
    ]


@pytest.mark.parametrize("keyword", ["anyOf", "oneOf"])
@pytest.mark.parametrize(
    ("branches", "value", "message"),
    [
        ([CAT, DOG], {"kind": "dog", "bark": 1}, "$.bark: 1 is not of type 'string'"),
        ([CAT, DOG], {"kind": "cow", "lives": 1}, "$.kind: 'cow' is not one of ['cat', 'dog']"),
        ([CAT, DOG], {"bark": "yes"}, "$: 'kind' is a required property"),
        ([closed(a=STRING), closed(b=STRING)], {"b": 1}, "$.b: 1 is not of type 'string'"),
        ([{"type": "null"}, {"minimum": 1}], 0, "$: 0 must be at least 1"),
        ([{"type": "null"}, STRING], 0, "$: 0 is not of type 'string' or 'null'"),
        ([{"const": "a"}, {"const": "b"}], "c", "$: 'c' is not one of ['a', 'b']"),
    ],
)
def test_only_the_branch_that_was_meant_is_reported(keyword, branches, value, message):
    assert said({keyword: branches}, value) == [message]


@pytest.mark.parametrize("value", ["x" * 10_000, list(range(10_000)), 10**4000, [[[["x" * 99]]]]])
def test_long_values_are_shortened(value):
    [message] = said({"type": "null"}, value)
    assert "..." in message
    assert len(message) < 150


def test_a_long_enum_is_cut_with_a_count_and_still_gives_the_near_value():
    [message] = said({"enum": [f"code_{n}" for n in range(1000)]}, "Code 999")
    assert message.endswith(" more]; did you mean 'code_999'?")
    assert len(message) < 600


def test_control_characters_in_keys_and_values_are_escaped():
    [message] = said({"additionalProperties": INTEGER}, {"\x1b[2J": "a\nb\u202e\ud800"})
    assert message == r"$['\u001b[2J']: 'a\nb\u202e\ud800' is not of type 'integer'"


def test_feedback_caps_the_list_and_counts_the_rest():
    schema, value = {"items": STRING}, list(range(250))
    lines = jl.parse(jl.dumps(value), schema).feedback().splitlines()
    assert lines[1] == "- $[0]: 0 is not of type 'string'"
    assert lines[-1] == f"- and {250 - len(lines[1:-1])} more"
    assert len(said(schema, value)) == 250


def test_feedback_reports_a_cut_and_not_the_fields_that_it_took():
    schema = closed(claim_type=CLAIM_TYPE, summary=STRING, amount=INTEGER)
    feedback = jl.parse('{"claim_type": "car", "summary": "A tree fe', schema).feedback()
    assert "cut off" in feedback.splitlines()[0]
    assert "'car' is not one of" in feedback
    assert "amount" not in feedback
