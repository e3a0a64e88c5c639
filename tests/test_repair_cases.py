"""Hard replies with known answers, real replies, and the JSON5 suite."""

import json
import re

import json5
import jsonschema
import pytest

import jsonladder
from suites import DATA, json_lines, public_suite

CASES = json_lines("repair-cases.jsonl") + json_lines("more-repair-cases.jsonl")
REPLIES = json_lines("model-replies.jsonl")
SCHEMAS = json.loads((DATA / "model-schemas.json").read_text(encoding="utf-8"))
SAFE_GRADES = ("exact", "extracted", "normalized")


def same(one, other):
    """Equality that tells 1 from 1.0 and True, and takes NaN for itself."""
    return json.dumps(one) == json.dumps(other)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    result = jsonladder.parse(case["text"], case.get("schema"))
    if case.get("refuse"):
        assert (result.ok, result.grade, result.data) == (False, None, None)
    else:
        assert same(result.data, case["expect"])
        assert result.grade == case["grade"]
        assert result.ok == (case["grade"] in SAFE_GRADES and "damage" not in case)
        assert "damage" not in case or case["damage"] in [one.kind for one in result.warnings]


def values_standing_in(text):
    for start, char in enumerate(text):
        if char in "{[":
            try:
                yield json.JSONDecoder().raw_decode(text, start)[0]
            except ValueError:
                continue


def is_valid_json_for(text, schema):
    try:
        jsonschema.validate(json.loads(text), schema, format_checker=jsonschema.FormatChecker())
    except (ValueError, jsonschema.ValidationError):
        return False
    return True


@pytest.mark.parametrize("reply", REPLIES, ids=lambda reply: reply["id"])
def test_real_reply(reply):
    text, schema = reply["text"], SCHEMAS[reply["task"]]
    result = jsonladder.parse(text, schema)
    if result.grade == "extracted":
        assert any(same(result.data, value) for value in values_standing_in(text))
    # A reply that holds one value, which meets the schema, has no other reading.
    whole = re.fullmatch(r"[^][{}]*([\[{].*[]}])[^][{}]*", text, re.DOTALL)
    if whole and is_valid_json_for(whole[1], schema):
        assert result.ok
        assert same(result.value, json.loads(whole[1]))
    if result.ok:
        jsonschema.validate(result.value, schema)
    else:
        assert result.feedback()


def test_every_valid_json5_file_is_read():
    suite = public_suite("json5-tests")
    files = [*suite.rglob("*.json"), *suite.rglob("*.json5")]
    assert len(files) >= 80
    for file in files:
        text = file.read_bytes().decode()
        assert same(jsonladder.loads(text, allow="guessed"), json5.loads(text)), file.name


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("ending", ["\n", "\r\n\r\n"])
def test_json_lines_may_hold_scalars(start, ending):
    rows = [1, {"a": [2]}, "é", None, 2.5]
    results = jsonladder.parse_all(start + ending.join(map(json.dumps, rows)))
    assert [result.value for result in results] == rows


@pytest.mark.parametrize(
    ("string", "is_suspect"),
    [
        ("Option C:\nyes", False),
        ("Antwort C:\nja", False),
        ("Q:\nwhy", False),
        ("if ok {\n\text := name(f)\n}", False),
        ("check that it\nexists", False),
        ("open C:\new", True),
        ("$5 \text{ kg}$", True),
        ("a \nparallel b", True),
    ],
)
def test_suspicious_escapes(string, is_suspect):
    assert bool(jsonladder.parse(json.dumps(string), allow="exact").warnings) == is_suspect
