"""Options, Result and errors, as a caller meets them."""

import json
import pickle

import pytest

import jsonladder as jl

BY_GRADE = {
    "exact": "[1, 2]",
    "extracted": "Here:\n[1, 2]",
    "normalized": "[1, 2,]",
    "guessed": "[1 2]",
    "truncated": "[1, 2, ",
}
GRADES = list(BY_GRADE)
CLAIM = {
    "type": "object",
    "properties": {"kind": {"enum": ["auto", "travel"]}, "amount": {"type": "number"}},
    "required": ["kind", "amount"],
}


@pytest.mark.parametrize("allow", GRADES)
@pytest.mark.parametrize("grade", GRADES)
def test_allow_is_the_worst_grade_accepted(grade, allow):
    text = BY_GRADE[grade]
    result = jl.parse(text, allow=allow)
    assert (result.grade, result.data) == (grade, [1, 2])
    assert result.ok == bool(result) == (GRADES.index(grade) <= GRADES.index(allow))
    if result.ok:
        assert result.value == jl.loads(text, allow=allow) == [1, 2]
        assert (result.error, result.cause, result.feedback()) == (None, None, "")
    else:
        with pytest.raises(type(result.error)) as raised:
            jl.loads(text, allow=allow)
        assert str(raised.value) == str(result.error)
        with pytest.raises(type(result.error)):
            _ = result.value


@pytest.mark.parametrize("grade", GRADES)
def test_a_set_accepts_only_what_it_names(grade):
    accepted = {other for other in GRADES if jl.parse(BY_GRADE[other], allow={grade})}
    assert accepted == {"exact", grade}


def test_a_set_can_name_one_guess():
    allow = {"extracted", "normalized", "missing_comma"}
    assert jl.loads("Here:\n[1 2,]", allow=allow) == [1, 2]
    with pytest.raises(jl.RepairRefusedError, match="inner_quote"):
        jl.loads('["a "b" c" 2]', allow=allow)


@pytest.mark.parametrize(
    ("text", "kind"),
    [("[1,]", "trailing_comma"), ('{"a": 1, "a": 1}', "duplicate_key"), ("Yes:\n[1]", "prose")],
)
def test_deny_overrules_allow(text, kind):
    assert jl.parse(text)
    for read in jl.loads, jl.repair:
        with pytest.raises(jl.RepairRefusedError, match=f'deny has "{kind}"'):
            read(text, allow="truncated", deny={kind})


@pytest.mark.parametrize(
    ("text", "strings", "complete", "everything"),
    [
        ('{"a": 1, "b": "te', {"a": 1, "b": "te"}, {"a": 1}, {"a": 1, "b": "te"}),
        ('{"a": [1, 24', {"a": [1]}, {"a": [1]}, {"a": [1, 24]}),
        ('{"a": 24 ', {"a": 24}, {"a": 24}, {"a": 24}),
        ('{"a": 1, "b', {"a": 1}, {"a": 1}, {"a": 1}),
        ('{"a": 1, "b":', {"a": 1}, {"a": 1}, {"a": 1}),
        ("[true, fal", [True], [True], [True]),
        ('["x\\u00', ["x"], [], ["x"]),
        ('["x\\ud83c', ["x"], [], ["x"]),
    ],
)
def test_partial(text, strings, complete, everything):
    for partial, expected in ("strings", strings), ("complete", complete), ("all", everything):
        assert jl.loads(text, allow="truncated", partial=partial) == expected


@pytest.mark.parametrize("stop", ["truncated", "refused", "paused", "failed"])
def test_only_a_complete_stop_is_accepted(stop):
    result = jl.parse('{"a": 1}', stop=stop, allow="truncated")
    assert (result.ok, result.cause, result.data) == (False, stop, {"a": 1})
    assert result.grade == ("truncated" if stop == "truncated" else "exact")


@pytest.mark.parametrize("prefix", ["", "é", "中", "😀"])
def test_spans_index_the_text_given(prefix):
    text = prefix + " Here:\n{'a': [1,]}"
    for given in text, text.encode():
        spans = {fix.kind: given[fix.start : fix.end] for fix in jl.parse(given).fixes}
        if isinstance(given, bytes):
            spans = {kind: span.decode() for kind, span in spans.items()}
        assert (spans["single_quotes"], spans["trailing_comma"]) == ("'a'", ",")


def test_paths():
    result = jl.parse('{"rows": [{"a": 1}, {"a": True, "a": [2,]}]}')
    assert [fix.path for fix in result.fixes] == [("rows", 1, "a"), ("rows", 1, "a")]
    assert [(w.kind, w.path) for w in result.warnings] == [("duplicate_key", ("rows", 1, "a"))]


def test_repair_keeps_the_spelling_of_numbers():
    repaired = jl.repair("{a: 1.50, b: 1E5, c: 123456789012345678901234567890.0,}")
    assert json.loads(repaired, parse_float=str) == {
        "a": "1.50",
        "b": "1E5",
        "c": "123456789012345678901234567890.0",
    }


def test_a_long_code_string_is_untouched():
    code = 'if (a["k"] == \'x\') { return `${b}\\n`; } // "done", [1,]\n```\n' * 1700
    assert len(code) > 100_000
    assert jl.loads('{"code": ' + json.dumps(code) + ",}") == {"code": code}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('{"a": 1}{"a": 2}', [{"a": 1}, {"a": 2}]),
        ('{"a": 1}\r\n\r\n{"a": 1}\r\n', [{"a": 1}, {"a": 1}]),
        ('<tool_call>{"a": 1}</tool_call>\n<tool_call>{"b": 2}</tool_call>', [{"a": 1}, {"b": 2}]),
        ("<think>[0]</think>First:\n```json\n[1]\n```\nThen:\n```json\n[2]\n```", [[1], [2]]),
        ('[{"a": 1}, {"a": 2}]', [[{"a": 1}, {"a": 2}]]),
        ("Nothing here [1].", []),
    ],
)
def test_parse_all(text, expected):
    assert [result.value for result in jl.parse_all(text)] == expected


def test_the_schema_chooses_among_candidates():
    answer = {"kind": "auto", "amount": 5}
    echo, other = json.dumps(CLAIM), '{"page": 1}'
    assert jl.loads(f"{echo}\n\n{json.dumps(answer)}", schema=CLAIM) == answer
    assert jl.loads(f"{other}\n\n{json.dumps(answer)}", schema=CLAIM) == answer
    assert jl.parse(f"{json.dumps(answer)}\n\n{other}", CLAIM).grade == "guessed"
    near_miss = '{"kind": "car", "amount": 9}'
    assert not jl.parse(f"For example:\n{json.dumps(answer)}\nMine:\n{near_miss}", CLAIM)


def test_feedback_leads_with_the_cause():
    cut = jl.parse('{"kind": "car", "amo', CLAIM).feedback()
    assert cut.startswith("Your reply was cut off")
    assert "$.kind" in cut
    assert "amount" not in cut
    faulty = jl.parse('{"kind": "auto"\n "amount": "5"}', CLAIM).feedback()
    assert faulty.index("a missing comma") < faulty.index("$.amount")


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("", jl.NoJSONError, "the text is empty"),
        ("I cannot help with that.", jl.NoJSONError, "No JSON found"),
        ('<think>{"a": 1}', jl.NoJSONError, "inside a reasoning block"),
        ('{"a": [1', jl.TruncatedError, r'cut off in \$.a \(allow="truncated"'),
        ('{"a": 1 "b": 2}', jl.RepairRefusedError, 'a missing comma.*allow="guessed"'),
        (b'{"a": "\xff"}', UnicodeDecodeError, "utf-8"),
        ("[" * 100_000, jl.LimitError, "deeper than the limit of 1024"),
        ("Here:\n" + "{a:" * 100_000, jl.LimitError, "deeper than the limit of 1024"),
        ('{"kind": "car"}', jl.ValidationError, r"\$.kind"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_bad_text_raises_in_loads_and_never_in_parse(text, error, words):
    for read in jl.loads, jl.repair:
        with pytest.raises(error, match=words):
            read(text, schema=CLAIM)
    result = jl.parse(text, CLAIM)
    assert not result.ok
    assert isinstance(result.error, error)
    assert result.feedback()
    copy = pickle.loads(pickle.dumps(result))
    assert copy == result
    assert (str(copy.error), copy.feedback()) == (str(result.error), result.feedback())


@pytest.mark.parametrize("read", [jl.loads, jl.repair, jl.parse, jl.parse_all])
def test_bad_arguments(read):
    with pytest.raises(TypeError, match="not int"):
        read(5)
    with pytest.raises(ValueError, match=r"allow takes .* not 'loose'"):
        read("1", allow="loose")
    with pytest.raises(ValueError, match=r"deny takes .* not 'coments'"):
        read("1", deny={"coments"})
    with pytest.raises(ValueError, match=r"partial takes .* not 'none'"):
        read("1", partial="none")
    with pytest.raises(jl.SchemaError):
        read("1", schema={"type": "text"})


def test_a_rule_of_the_callers_rejects_a_copy():
    result = jl.parse('{"total": 3,}')
    rejected = result.reject("The total must be even.")
    assert result.ok
    assert (rejected.ok, rejected.cause) == (False, "rule")
    assert rejected.feedback() == "The total must be even."
    assert (rejected.data, rejected.grade) == ({"total": 3}, "normalized")
    assert rejected.fixes == result.fixes != []
    with pytest.raises(jl.ValidationError, match="must be even"):
        _ = rejected.value
    assert pickle.loads(pickle.dumps(rejected)) == rejected
    assert result.reject("No.", cause="policy").cause == "policy"
    with pytest.raises(TypeError, match="must be a str"):
        result.reject(None)


@pytest.mark.parametrize(
    "text",
    [
        "{'secret': 'secret', 'secret': NaN,}",
        '{"secret": {"secret": "secret',
        b'"secret \xff"',
        "secret",
        '{"secret": 1}',
    ],
)
def test_a_result_as_a_dict_is_json_and_can_leave_the_text_out(text):
    result = jl.parse(text, {"additionalProperties": {"type": "integer"}})
    whole, bare = result.to_dict(), result.to_dict(values=False)
    assert json.loads(json.dumps(whole, allow_nan=False)) == whole
    assert "secret" in whole["text"]
    assert "secret" not in json.dumps(bare)
    for record in (whole, bare):
        assert (record["ok"], record["cause"]) == (result.ok, result.cause)
        assert [fix["kind"] for fix in record["fixes"]] == [fix.kind for fix in result.fixes]
        assert len(record["violations"]) == len(result.violations)


def test_one_bad_item_does_not_lose_the_others():
    schema = {"properties": {"rows": {"items": {"properties": {"n": {"type": "integer"}}}}}}
    text = 'Here:\n{"rows": [{"n": 1}, {"n": "x"}, {"n": 3 "m": 1}, {\'n\': 4}, {"n": 5'
    items = jl.parse(text, schema).items("rows")
    assert [item.cause for item in items[:4]] == [None, "schema", "repair_refused", None]
    assert [item.value for item in items if item] == [{"n": 1}, {"n": 4}]


def test_items_keep_the_damage_and_the_conversions_of_the_whole():
    assert [item.ok for item in jl.parse("[1,200, 5]").items()] == [False, False, True]
    assert not any(jl.parse('{"x": [1], "x": [2]}').items("x"))
    schema = {"properties": {"x": {"type": "array"}}}
    assert [item.value for item in jl.parse('{"x": "[1, 2]"}', schema, coerce=True).items("x")] == [
        1,
        2,
    ]


def test_rows_of_json_lines_are_siblings_too():
    rows = jl.parse_all('{"a": 1}\n{"a": 2}', deny="sibling")
    assert [row.cause for row in rows] == ["repair_refused"] * 2


def test_the_elements_of_one_of_several_values_share_its_doubt():
    whole, piece = jl.parse_all("[1, 2] [3, 4]\n]}")
    assert [item.ok for item in whole.items() + piece.items()] == [True, True, False, False]
