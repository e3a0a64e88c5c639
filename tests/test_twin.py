"""The core accepts a text exactly when its twin in tests/reference does, with the same value."""

import json
import re
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
import reference
from damage import documents, respelled, texts, values
from faults import ANSWERS, CASE_FILES, faulty_texts, hopeless_texts, plain_replies
from reference import NeedsGuess, Undecided, tolerant
from reference.fix import DAMAGE, GRADE_OF, GRADES, WARNINGS
from reference.pipeline import Options
from reference.reading import scalars_in
from suites import DATA, ROOT, json_lines

TASKS = json.loads((DATA / "model-schemas.json").read_text(encoding="utf-8"))
CORPUS = [
    (row["text"], row.get("schema") or TASKS.get(row.get("task")))
    for name in [*CASE_FILES, "model-replies.jsonl"]
    for row in json_lines(name)
]
MANUAL = (ROOT / "docs" / "grades.md").read_text(encoding="utf-8")
ROWS = re.findall(
    r"(?m)^\| `(\w+)` \| (\w+) \| `(.+?)`(?:, (?:for `(.+)`|(.+)))? \| `.+` \|$", MANUAL
)

SCHEMAS = [
    None,
    {"type": "array", "items": {"type": "integer"}},
    {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]},
]
# After a bracket or a fence, a quote or a bracket may be lost instead.
# A parenthesis needs its comma. A cut in a bare key has a test of its own.
UNCLEAR_CUT = re.compile(
    r"[\]}]\s*(\Z|\n|`)|/\Z|```|\n[\n\[{]|\([^,]*\Z|\([\[{(\"']|\w\s*,\s*[^\W\d]\w*\Z"
)
CUT_IN_A_BARE_KEY = ["{a:3,1"]
KINDS = sorted(GRADE_OF.keys() | WARNINGS)
modes = st.sampled_from(["strings", "complete", "all"])
kind_sets = st.sets(st.sampled_from(KINDS), max_size=30)
options = st.fixed_dictionaries(
    {},
    optional={
        "stop": st.sampled_from(["complete", "truncated", "refused", "paused", "failed"]),
        "allow": st.sampled_from(GRADES) | kind_sets | st.sets(st.sampled_from([*GRADES, *DAMAGE])),
        "deny": kind_sets,
        "partial": modes,
        "thinking": st.booleans(),
        "latex": st.booleans(),
    },
)


def verdict(result):
    """A repr tells 1 from 1.0 and from True."""
    fixes, warnings = (
        {getattr(one, "kind", one) for one in listed} for listed in (result.fixes, result.warnings)
    )
    return result.cause, repr(result.data), result.grade, fixes, warnings


def compiled(schema):
    # The twin knows no formats.
    return None if schema is None else jl.Schema(schema, formats=False)


def stands_whole(data, text):
    """The weaker promise: some part of the text reads as `data` with no guess."""
    for start in range(len(text)):
        try:
            reading = tolerant.read(text, start, Options())
        except NeedsGuess:
            continue
        except Undecided:
            strings = [json.dumps(one) for one in scalars_in(data) if isinstance(one, str)]
            if all(skeleton(one) in skeleton(text) for one in strings):
                return True
        else:
            if reading.is_whole() and repr(reading.data) == repr(data):
                return True
    return False


def skeleton(text):
    """The letters that stay whichever way the backslashes are read."""
    return re.sub(r"\\u[0-9a-fA-F]{4}|[bfnrt]|[^a-z]", "", text)


def compare(text, schema=None, **options):
    """Asserts agreement. Gives "plain" or "guess", or the rule that leaves the text undecided."""
    result = jl.parse(text, compiled(schema), **options)
    # All that needs no guess, whatever the options refuse of it.
    lenient = {key: options[key] for key in options.keys() & {"thinking", "latex"}}
    plain = jl.parse(text, compiled(schema), allow=DAMAGE, **lenient)
    try:
        expected = reference.parse(text, schema, **options)
    except NeedsGuess:
        assert not plain.ok, text
        return "guess"
    except Undecided as rule:
        assert not plain.ok or stands_whole(plain.data, text), text
        return str(rule)
    if expected.grade is None:
        assert not plain.ok, text
        return "guess"
    assert verdict(result) == verdict(expected), text
    return "plain"


def assert_mostly_decided(outcomes):
    undecided = outcomes.total() - outcomes["plain"] - outcomes["guess"]
    assert undecided < 0.08 * outcomes.total(), outcomes
    assert min(outcomes["plain"], outcomes["guess"]) > 0.2 * outcomes.total(), outcomes


def test_the_kinds_are_those_of_the_manual():
    grades = GRADE_OF | dict.fromkeys(WARNINGS, "warning") | dict.fromkeys(DAMAGE, "damage")
    assert {kind: grade for kind, grade, *_ in ROWS} == grades


@pytest.mark.parametrize(
    "row", [row for row in ROWS if not row[4] and "\\|" not in row[2]], ids=lambda row: row[0]
)
def test_the_examples_of_the_manual(row):
    kind, grade, example, schema, _ = row
    text = re.sub(r"<U\+(\w+)>", lambda code: chr(int(code[1], 16)), example).replace("⏎", "\n")
    schema, coerce = json.loads(schema or "null"), kind.startswith("coerced_")
    outcome = compare(text, schema, coerce=coerce)
    assert outcome == ("guess" if grade == "guessed" and not coerce else "plain")


@pytest.mark.parametrize("coerce", [False, True])
def test_recorded_replies(coerce):
    assert_mostly_decided(Counter(compare(*case, coerce=coerce) for case in CORPUS))


def test_odd_texts():
    for row in json_lines("odd-texts.jsonl"):
        if row["text"] not in CUT_IN_A_BARE_KEY:
            compare(row["text"])


def test_generated_texts():
    outcomes = Counter()

    @given(st.lists(faulty_texts | plain_replies, min_size=5, max_size=5), modes)
    def compare_some(some, partial):
        outcomes.update(compare(text, partial=partial) for text in some)

    compare_some()
    assert_mostly_decided(outcomes)


@given(hopeless_texts)
def test_texts_that_are_often_undecided(text):
    compare(text)


@given(plain_replies, st.sampled_from(SCHEMAS))
def test_the_choice_among_plain_values(text, schema):
    compare(text, schema)


@given(plain_replies | faulty_texts, st.sampled_from(SCHEMAS), options)
def test_options(text, schema, options):
    compare(text, schema, **options)


@given(documents, modes, st.data())
def test_a_plain_text_that_is_cut(value, partial, data):
    members = data.draw(st.just(json.dumps(value)) | respelled(value))
    whole = data.draw(st.sampled_from(['{"a": @}', "[1, @]"])).replace("@", members)
    cuts = [whole[:end] for end in range(2, len(whole)) if not UNCLEAR_CUT.search(whole[:end])]
    text = data.draw(st.sampled_from(cuts[::-1]))
    assert compare(text, partial=partial, allow="truncated") == "plain"


@pytest.mark.parametrize("partial", ["strings", "complete", "all"])
@pytest.mark.parametrize("text", ["24", "24\n", '"a"', "[24]", "I cannot say."])
def test_a_stop_after_what_looks_whole(text, partial):
    compare(text, stop="truncated", partial=partial, allow="truncated")


@pytest.mark.parametrize("place", ["@", "**@**", "(@).", "<answer>@</answer>", r"So \boxed{@}"])
@pytest.mark.parametrize("label", ["yes", "no way", "3", "True"])
@pytest.mark.parametrize(
    "schema",
    [{"enum": ["yes", "no way"]}, {"type": "integer"}, {"type": "boolean"}, {"type": "string"}],
)
def test_bare_labels(schema, label, place):
    compare(place.replace("@", label), schema)


def compare_all(text):
    assert list(map(verdict, jl.parse_all(text))) == list(map(verdict, reference.parse_all(text)))


@given(
    st.lists(st.sampled_from(ANSWERS) | texts, min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\n\n"]),
    st.sampled_from(["", '\n{"cut": [1, 2']),
)
def test_parse_all_of_plain_values(some, gap, end):
    compare_all(gap.join(some) + end)


@given(st.lists(values.map(json.dumps), min_size=1, max_size=4))
def test_parse_all_of_json_lines(rows):
    compare_all("\n".join(rows))


def test_an_earlier_skeleton_is_no_rival():
    assert compare('{"amount": 100, "note": "..."}\n{"amount": 10}') == "plain"
    assert compare('{"amount": 100, "note": "a"}\n{"amount": 10}') == "guess"


@pytest.mark.parametrize("text", CUT_IN_A_BARE_KEY)
def test_a_cut_after_a_comma_with_no_space_may_be_inside_one_bare_value(text):
    assert jl.loads(text, allow="truncated") == {}
