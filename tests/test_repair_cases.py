"""Hard replies with known answers, real replies, and the JSON5 suite."""

import json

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
        assert result.ok == (case["grade"] in SAFE_GRADES)


def values_standing_in(text):
    for start, char in enumerate(text):
        if char in "{[":
            try:
                yield json.JSONDecoder().raw_decode(text, start)[0]
            except ValueError:
                continue


@pytest.mark.parametrize("reply", REPLIES, ids=lambda reply: reply["id"])
def test_real_reply(reply):
    text, schema = reply["text"], SCHEMAS[reply["task"]]
    result = jsonladder.parse(text, schema)
    if result.grade == "extracted":
        assert any(same(result.data, value) for value in values_standing_in(text))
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


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"pick": "A"}\n```\nOn reflection it should be {"pick": "C"}.',
        '```json\n{"pick": "A"}\n```\nFinal answer: {"pick": "C"} (fairly sure)',
        "Input:\n[3, 1, 2]\nSorted, that is [1, 2, 3].",
        "Example:\n[1, 2]\nThe answer is [5, 6, ",
        'weather(city="Oslo", options={"unit": "C"})',
        '{"a": 1}\nSorry, I meant {"a": 2}.',
        '{"a": 1}\n\nOops, that is off by one.\nPlease use {"a": 2} here.',
        '{"a": 1}\n<think>Although, on a closer look',
        '[\n 100\n ],\n "<think>", 5\n]',
        '```json\nid: 5,\nchild: {"a": 1}\n```',
        'child: {"a": 1},\nid: 5',
        '{"a": null}, "in [0, 1)"]',
        '{"a": null}, 3, "{"]',
        '[1, ]// and more"]',
        '{\n  "pencil": 2 # soft"\n}',
        '例如:\n{"a": 0}\n答案是{"a": 5}。',
        '{"a": 0}\nNein, ich meine {"a": 5}.',
        '```yaml\nname: Bob\naddress: {"city": "Oslo"}\n```',
    ],
)
def test_what_may_not_be_the_answer_is_refused(text):
    assert jsonladder.parse(text).grade == "guessed"


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("No ids were found [1].", None),
        ("[1] Smith, page 4, has none.", None),
        ("The answer is x[0] at most.", None),
        ("The matching ids are [7].", [7]),
        ("According to [1], the ids are [4, 7], as the table shows [2].", [4, 7]),
    ],
)
def test_a_citation_is_no_array_even_where_one_is_wanted(text, data):
    result = jsonladder.parse(text, {"type": "array", "items": {"type": "integer"}})
    assert (result.ok, result.data) == (data is not None, data)


@pytest.mark.parametrize("markers", [("◁think▷", "◁/think▷"), ("<|channel>thought", "<channel|>")])
@pytest.mark.parametrize("spelled", [str, str.encode])
def test_a_draft_in_reasoning_is_no_answer(markers, spelled):
    draft = f'{markers[0]}\n{{"a": 1}}\n'
    assert jsonladder.parse(spelled(draft)).cause == "no_json"
    assert jsonladder.loads(spelled(f'{draft}{markers[1]}{{"a": 2}}')) == {"a": 2}


@pytest.mark.parametrize("text", ['The answer is ["</think>", "', '{</think>": null, "//": null}'])
def test_a_marker_in_quotes_starts_no_answer(text):
    assert not jsonladder.parse(text)


def test_an_answer_that_starts_with_a_comma_still_ends_the_reasoning():
    assert jsonladder.loads('{"a": 0}\n</think>", no"') == ", no"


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
        ("Q:\nwhy", False),
        ("if ok {\n\text := name(f)\n}", False),
        ("check that it\nexists", False),
        ("open C:\new", True),
        ("$5 \text{ kg}$", True),
        ("a \nparallel b", True),
    ],
)
def test_suspicious_escapes(string, is_suspect):
    assert bool(jsonladder.parse(json.dumps(string)).warnings) == is_suspect
