"""A text that is read in one pass, with no tape, gets the answer that it would get with one."""

import json
import random
from typing import get_args

import pytest

import jsonladder
import schema_samples
import workloads
from jsonladder import Schema
from jsonladder.literals import Grade

WRAPPINGS = ["{}", "```json\n{}\n```", "Here it is:\n\n{}\n\nAnything else?", "Voilà 🚀\n{}"]


def assert_read_alike(text, schema=None, **options):
    """A `bytearray` given to `parse_all` goes by way of the full search and the tape."""
    (expected,) = jsonladder.parse_all(bytearray(text.encode()), schema, **options)
    for given in (text, text.encode()):
        result = jsonladder.parse(given, schema, **options)
        assert (result.ok, result.grade) == (expected.ok, expected.grade), (text, schema)
        assert repr(result.data) == repr(expected.data)
        if expected.ok:
            assert repr(jsonladder.loads(given, schema=schema, **options)) == repr(expected.data)
        else:
            with pytest.raises(type(expected.error)):
                jsonladder.loads(given, schema=schema, **options)
    return expected.ok


def test_random_schemas():
    rng, verdicts = random.Random(0), []
    for _ in range(1500):
        document = schema_samples.document(rng)
        schema = Schema(document)
        for _ in range(6):
            value = schema_samples.value_for(rng, document)
            text = json.dumps(value, ensure_ascii=rng.random() < 0.3)
            verdicts.append(assert_read_alike(text, schema))
            assert schema.is_valid_json(text) == verdicts[-1]
    assert 0.2 < sum(verdicts) / len(verdicts) < 0.8


@pytest.mark.parametrize("name", ["tool_call", "record", "report", "cjk"])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_workloads(name, wrapping):
    schema = Schema(workloads.SCHEMAS[name])
    for seed, text in enumerate(workloads.documents(name, 8)):
        assert assert_read_alike(wrapping.format(text), schema)
        assert assert_read_alike(wrapping.format(text), allow="exact") == (wrapping == "{}")
        broken = workloads.render(name, workloads.invalidate(json.loads(text), seed))
        assert not assert_read_alike(wrapping.format(broken), schema)


@pytest.mark.parametrize("key", ["", "a", "a\0", "é", "東", *("k" * n for n in (15, 16, 17, 40))])
@pytest.mark.parametrize("wide", ["", "é", "東", "🚀"])
def test_a_key_is_not_taken_for_one_like_it(key, wide):
    properties = {key: {"type": "integer"}, "last": {"const": "x" * 31 + wide}}
    schema = Schema({"properties": properties, "required": [key], "additionalProperties": False})
    for written in [key, key + "\0", key + "k", key[:-1] + "x", key[:-1], "ÿ" * len(key)]:
        for last in ["x" * 31, "x" * 32]:
            text = json.dumps({written: 1, "last": last + wide}, ensure_ascii=False)
            assert assert_read_alike(text, schema) == (written == key and len(last) == 31)


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        ('{"a": "x", "a": 1}', False),
        ('{"a": 1, "a": 1}', True),
        ('{"a": 1, "a": "x"}', False),
        ('{"a": 1.0}', True),
        ('{"a": NaN}', False),
        ('{"a": []}', False),
        ('{"a": {}}', False),
        ('{"a": 1, "b": {"a": "x", "b": [NaN, {}]}}', True),
        ('{"b": {"a": 1}}', False),
    ],
)
def test_members(text, is_valid):
    schema = Schema({"properties": {"a": {"type": "integer"}}, "required": ["a"]})
    assert assert_read_alike(text, schema) == is_valid


def test_denied_kinds_and_stops_are_heeded():
    assert not assert_read_alike('{"a": 1, "a": 2}', deny="duplicate_key")
    assert not assert_read_alike('```json\n{"a": 1}\n```', deny="fence")
    assert not jsonladder.parse('{"a": 1}', stop="truncated").ok


SCALARS = [
    *["1", "-2.5", "0", "true", "True", "False", "None", "null", "NaN", "Nonesuch", "10 // 2"],
    *['"a"', "'a'", "''", '""', "'''", "'it's'", r"'it\'s'", r"'\"\n\u00e9'", '"a\nb"', "'a\nb'"],
    *[r"'\frac{1}{2}'", r'"\times"', r"'\d'", "'...'", '"<a: the b>"', "'é東🚀'", '"\0"', "a"],
]
KEYS = ['"a"', "'a'", "a", "a_1", "a ", "1", "_", "a-b", "é", "''", "k" * 300, '"a\nb"', "http"]
GAPS = ["", " ", "\n", "\n  "] * 8 + [
    *[" // c\n", "// c\n", "/* c */", " # c\n", " #fff\n", ' // 5"\n', " // it's\n", " // }\n"],
    *["/* t: true */", " // 2\n", " /* ... */ ", ",", "/* c", "\xa0"],
]


def with_habits(rng, depth=0):
    """Mostly the damage that is read in one pass, with the near misses that are not."""
    if depth > 2 or rng.random() < 0.35 * depth:
        return rng.choice(SCALARS)
    opener, closer = rng.choice(["{}", "[]"])
    items = []
    for _ in range(rng.randrange(3)):
        key = f"{rng.choice(KEYS)}: " if opener == "{" else ""
        items.append(rng.choice(GAPS) + key + with_habits(rng, depth + 1) + rng.choice(GAPS))
    return opener + ",".join(items) + rng.choice(["", "", ","]) + rng.choice(GAPS) + closer


def test_habits_are_read_as_the_reader_reads_them():
    """`fixes` always come from the full search, as does the value after reasoning."""
    rng, repaired = random.Random(0), 0
    for _ in range(6000):
        text = rng.choice(WRAPPINGS).format(with_habits(rng))
        expected, result = (
            jsonladder.parse(f"</think>{text}", thinking=True),
            jsonladder.parse(text),
        )
        kinds = {fix.kind for fix in result.fixes}
        grades = ["exact", *(fix.grade for fix in result.fixes)]
        assert result.grade in (None, max(grades, key=get_args(Grade).index)), text
        assert repr(result.data) == repr(expected.data), text
        assert not any(jsonladder.parse(text, deny=kind) for kind in kinds), text
        assert jsonladder.parse(text, allow=kinds).ok or not result.ok, text
        repaired += result.grade == "normalized"
    assert repaired > 1000


CUT_VALUES = [0, 7, -12, 200, 1e-7, 10**30, True, None, "", "a b", 'a "b": c', "]}", "x\n}", "é🚀"]
CUT_VALUES += ["\\frac{1}{2} \t", "a`\n```", "”, ", "</parameter>", float("inf"), [], {}]


def nested(rng, depth):
    parts = [nested(rng, depth - 1) for _ in range(rng.randrange(1, 4) if depth else 0)]
    if not parts or (depth < 3 and rng.random() < 0.4):
        return rng.choice(CUT_VALUES)
    return (
        parts if rng.random() < 0.5 else {f"{rng.choice('k}é')}{n}": p for n, p in enumerate(parts)}
    )


@pytest.mark.parametrize("partial", ["strings", "complete", "all"])
def test_a_cut_at_every_place(partial):
    rng = random.Random(partial)
    for _ in range(60):
        style = rng.choice([{}, {"indent": 1}, {"separators": (",", ":")}])
        text = json.dumps(nested(rng, 3), ensure_ascii=rng.random() < 0.5, **style)
        for end in range(1, len(text)):
            for allow in ("truncated", "normalized"):
                options = {"allow": allow, "partial": partial}
                # Nothing is read in one pass when the text is to be searched for reasoning.
                expected = jsonladder.parse("</think>" + text[:end], thinking=True, **options)
                result = jsonladder.parse(text[:end], **options)
                assert result.ok == expected.ok, text[:end]
                assert repr(result.data) == repr(expected.data), text[:end]
                assert set(result._kinds) == {fix.kind for fix in result.fixes + result.warnings}


@pytest.mark.parametrize("schema", [None, {"required": ["a"]}, dict[str, list[int]]])
def test_each_row_of_json_lines_is_read_as_if_alone(schema):
    rows = ['{"a": [1, 2]}', '{"b": "cat <<EOF"}', '{"a": [3], "a": [4]}', '{"a": ["é"]}', "[5]"]
    text = "\r\n\n".join(rows)
    for given in (text, text.encode()):
        results = jsonladder.parse_all(given, schema)
        assert len(results) == len(rows)
        for row, result in zip(rows, results, strict=True):
            alone = jsonladder.parse(row, schema)
            assert (result.cause, result.data) == (alone.cause, alone.data)
            assert result.violations == alone.violations
            (sibling,) = result.fixes
            assert given[sibling.start : sibling.end] in (row, row.encode())
    assert [item.value for item in jsonladder.parse_all(text)[0].items("a")] == [1, 2]
