"""`coerce=`: what is converted, and what is left as a violation."""

import json

import pytest
from pydantic import BaseModel

import jsonladder as jl
from reference.schema.coercion import EVERY, LOSSLESS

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
    is_lossless = {f"coerced_{kind}" for kind in kinds} <= LOSSLESS
    assert result.grade == ("normalized" if is_lossless else "guessed")
    assert sorted(fix.kind for fix in result.fixes) == [f"coerced_{kind}" for kind in kinds]
    assert {text[fix.start : fix.end] for fix in result.fixes} == {json.dumps(given)}
    assert not jl.parse(text, whole, allow="guessed").ok


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        *[(NUMBER, text) for text in ["2,400", "2.400", "$5", "5%", "007", "", "NaN", "1e999"]],
        (NUMBER, True),
        (NUMBER, None),
        (NUMBER, {"error": 404}),
        (NUMBER, "0.12345678901234567890123"),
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
    whole = {"properties": {"x": schema}, "required": ["x"]}
    result = jl.parse(json.dumps({"x": given}), whole, coerce=True)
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


FILE = {
    "type": "object",
    "properties": {"filePath": STRING, "max_lines": NUMBER, "owner": {"type": ["integer", "null"]}},
    "required": ["filePath"],
}
LIST = {"type": "object", "properties": {"items": ITEMS}, "required": ["items"]}
A = {"filePath": "a"}


@pytest.mark.parametrize(
    ("kind", "schema", "given", "expected", "fixes"),
    [
        ("key", FILE, {"file_path": "a"}, A, {("filePath",): '"file_path"'}),
        (
            "key",
            FILE,
            {"File Path": "a", "maxLines": 1},
            A | {"max_lines": 1},
            {("filePath",): '"File Path"', ("max_lines",): '"maxLines"'},
        ),
        (
            "key",
            LIST,
            {"Items": [{"N": 1}]},
            {"items": [{"n": 1}]},
            {("items",): '"Items"', ("items", 0, "n"): '"N"'},
        ),
        ("null", FILE, A | {"max_lines": None}, A, {("max_lines",): "null"}),
        ("null", FILE, A | {"owner": "NULL"}, A | {"owner": None}, {("owner",): '"NULL"'}),
        ("bare_array", LIST, [{"n": 1}], {"items": [{"n": 1}]}, {(): '[{"n": 1}]'}),
        ("bare_array", LIST, [], {"items": []}, {(): "[]"}),
    ],
)
def test_converted_only_when_chosen(kind, schema, given, expected, fixes):
    text, kind = json.dumps(given), f"coerced_{kind}"
    result = jl.parse(text, schema, coerce={kind})
    assert (result.value, result.grade) == (
        expected,
        "normalized" if kind in LOSSLESS else "guessed",
    )
    assert {fix.kind for fix in result.fixes} == {kind}
    assert {fix.path: text[fix.start : fix.end] for fix in result.fixes} == fixes
    assert jl.parse(text, schema, coerce=True).value == expected
    assert not jl.parse(text, schema, coerce=EVERY - {kind}, allow="guessed").ok


@pytest.mark.parametrize(
    "call",
    [
        {"name": "read", "arguments": A},
        {"name": "read", "parameters": A},
        {"type": "tool_use", "id": "toolu_1", "name": "read", "input": A},
        {"id": "1", "type": "function", "function": {"name": "read", "arguments": json.dumps(A)}},
        {"type": "function_call", "call_id": "1", "name": "read", "arguments": json.dumps(A)},
        {"functionCall": {"name": "read", "args": A}},
        {"toolUse": {"toolUseId": "1", "name": "read", "input": A}},
        {"action": "read", "action_input": A},
        {"function": "read", "args": A},
    ],
)
def test_the_arguments_are_taken_out_of_a_call(call):
    for chosen in ({"coerced_envelope"}, True):
        result = jl.parse(json.dumps(call), FILE, coerce=chosen)
        assert (result.value, [fix.kind for fix in result.fixes]) == (A, ["coerced_envelope"])
    assert not jl.parse(json.dumps(call), FILE, coerce=LOSSLESS).ok


@pytest.mark.parametrize(
    ("schema", "given"),
    [
        (FILE, {"file_pth": "a"}),
        (FILE, {"$filePath": "a"}),
        (FILE, {"file_path": "a", "FilePath": "b"}),
        (FILE | {"additionalProperties": False}, {"file_path": "a", "filePath": "b"}),
        (FILE | {"patternProperties": {"_": STRING}}, {"file_path": "a"}),
        (FILE | {"properties": {"filePath": {}, "file_path": {}}}, {"FilePath": "a"}),
        (FILE, {"filePath": None}),
        (FILE, A | {"max_lines": "null"}),
        (FILE, A | {"owner": "none"}),
        (FILE, ["a"]),
        (LIST, [1, 2]),
        (LIST | {"properties": {"items": ITEMS, "total": NUMBER}}, [{"n": 1}]),
        (FILE, {"name": "read", "arguments": A, "dry_run": True}),
        (FILE, {"name": "read", "arguments": {"query": "a"}}),
        (FILE, {"name": "read", "arguments": '{"filePath": "a'}),
        (FILE, {"name": "read", "arguments": A, "input": A}),
    ],
)
def test_no_conversion_guesses_or_loses_content(schema, given):
    result = jl.parse(json.dumps(given), schema, coerce=EVERY)
    assert (result.ok, result.data, result.fixes) == (False, given, [])


@pytest.mark.parametrize(
    ("schema", "answer", "example"),
    [
        (LIST, [{"n": 1}], {"items": [{"n": 0}]}),
        (FILE, {"name": "read", "arguments": A}, {"filePath": "b"}),
    ],
)
def test_a_value_that_would_be_converted_is_a_rival(schema, answer, example):
    fenced, aside = f"```json\n{json.dumps(answer)}\n```", f"Not {json.dumps(example)} as before."
    assert jl.parse(fenced, schema, coerce=EVERY).ok
    for text in (f"{fenced}\n{aside}", f"{aside}\n{fenced}"):
        result = jl.parse(text, schema, coerce=EVERY)
        assert not result.ok
        assert "rival" in [fix.kind for fix in result.fixes]


def test_conversions_build_on_one_another():
    text = '{"name": "read", "args": {"file_path": "a", "maxLines": null, "Owner": "7"}}'
    result = jl.parse(text, FILE, coerce=EVERY)
    assert result.value == A | {"owner": 7}
    assert [(fix.kind.removeprefix("coerced_"), *fix.path) for fix in result.fixes] == [
        ("envelope",),
        ("key", "filePath"),
        ("key", "max_lines"),
        ("null", "max_lines"),
        ("key", "owner"),
        ("number", "owner"),
    ]


def test_a_duplicate_does_not_come_back_when_its_key_is_converted():
    text = '{"file_path": "b", "max_lines": 1, "file_path": "a", "max_lines": null}'
    assert jl.parse(text, FILE, coerce=EVERY, allow={"duplicate_key"}).value == A


class Options(BaseModel):
    dry_run: bool = False


class Delete(BaseModel):
    options: Options | None = None


@pytest.mark.parametrize(
    "given",
    [{"options": {"dryRun": True}}, {"name": "delete", "input": {"options": {"dry_run": True}}}],
)
def test_what_a_type_would_ignore_is_converted(given):
    text, expected = json.dumps(given), Delete(options=Options(dry_run=True))
    assert jl.loads(text, schema=Delete, coerce=EVERY) == expected
    assert jl.parse(text, Delete, coerce=EVERY).value == expected
    assert jl.validate_batch([text], Delete, coerce=EVERY)[0].value == expected
    assert jl.parse(text, Delete.model_json_schema(), coerce=EVERY).value == given
