"""Extraction, repair and truncation in Rust agree with their twin in tests/reference."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder
import reference
from faults import KNOWN_TEXTS, faulty_texts
from reference.fix import GRADE_OF, GRADES, WARNINGS
from suites import DATA, json_lines

SCHEMAS = json.loads((DATA / "model-schemas.json").read_text(encoding="utf-8"))
PARTIAL_MODES = ["strings", "complete", "all"]
OPTIONS = {
    "stop": st.sampled_from(["complete", "truncated", "refused", "paused", "failed"]),
    "allow": st.sampled_from(GRADES) | st.sets(st.sampled_from([*GRADES, *GRADE_OF])),
    "deny": st.sets(st.sampled_from([*GRADE_OF, *sorted(WARNINGS)])),
    "coerce": st.booleans(),
    "thinking": st.booleans(),
    "latex": st.booleans(),
}
OTHER_SCHEMAS = [
    {"type": "array", "items": {"type": "integer"}},
    {"type": "object", "properties": {"a": {"type": "array"}}, "required": ["a"]},
]


def comparable(result):
    """A repr tells 1 from 1.0 and True. Fixes that start together may come in any order."""

    def listed(fixes):
        # The twin does not know where in the text a coercion is.
        spans = [() if f.kind.startswith("coerced_") else (f.start, f.end) for f in fixes]
        return sorted((span, f.kind, repr(f.path)) for span, f in zip(spans, fixes, strict=True))

    return {
        "data": repr(result.data),
        "grade": result.grade,
        "cause": result.cause,
        "fixes": listed(result.fixes),
        "warnings": listed(result.warnings),
    }


def assert_agreement(text, schema=None, **options):
    # The twin knows no formats.
    compiled = schema and jsonladder.Schema(schema, formats=False)
    rust, twin = (
        jsonladder.parse(text, compiled, **options),
        reference.parse(text, schema, **options),
    )
    assert comparable(rust) == comparable(twin), text
    rust = jsonladder.parse_all(text, compiled, **options)
    twin = reference.parse_all(text, schema, **options)
    assert list(map(comparable, rust)) == list(map(comparable, twin)), text


def test_known_texts_which_have_every_kind_of_fix_and_warning():
    kinds = set()
    for text in KNOWN_TEXTS:
        assert_agreement(text)
        for result in [jsonladder.parse(text), *jsonladder.parse_all(text)]:
            kinds |= {fix.kind for fix in result.fixes + result.warnings}
    kinds |= {fix.kind for fix in jsonladder.parse("It is [7].", OTHER_SCHEMAS[0]).fixes}
    assert kinds == {kind for kind in GRADE_OF if not kind.startswith("coerced_")} | WARNINGS - {
        "schema_echo"
    }


@pytest.mark.parametrize("stop", ["complete", "truncated"])
@pytest.mark.parametrize("partial", PARTIAL_MODES)
def test_odd_texts_cut_in_every_mode(partial, stop):
    for row in json_lines("odd-texts.jsonl"):
        assert_agreement(row["text"], partial=partial, stop=stop)


@pytest.mark.parametrize("schema", OTHER_SCHEMAS)
def test_the_choice_among_an_answer_an_echo_and_another_shape(schema):
    for values in itertools.permutations(['{"a": [1]}', "[2, 3]", json.dumps(schema)]):
        for gap in ["\n", ", ", " or "]:
            assert_agreement(gap.join(values), schema)


def test_citations_and_echoes_that_would_pass():
    for row in json_lines("odd-texts.jsonl"):
        assert_agreement(row["text"], OTHER_SCHEMAS[0])
    lax = {"properties": {"a": {"type": "array"}}}
    for value in [lax, {"properties": {"a": []}}, lax | {"a": []}]:
        assert_agreement(json.dumps(value), lax, deny={"schema_echo"})


@pytest.mark.parametrize("coerce", [False, True])
def test_real_replies_under_their_schemas(coerce):
    for reply in json_lines("model-replies.jsonl"):
        assert_agreement(reply["text"], SCHEMAS[reply["task"]], coerce=coerce)


@given(faulty_texts, st.sampled_from(PARTIAL_MODES))
def test_faulty_texts(text, partial):
    assert_agreement(text, partial=partial)


@given(
    faulty_texts,
    st.sampled_from([None, *OTHER_SCHEMAS, *SCHEMAS.values()]),
    st.fixed_dictionaries({}, optional=OPTIONS),
)
def test_options_and_schemas(text, schema, options):
    assert_agreement(text, schema, **options)
