"""The promise, checked without the reference: what is accepted is what was written."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder
from damage import FRAGMENTS, documents, respelled, texts, wrappings

GRADES = ["exact", "extracted", "normalized", "guessed", "truncated"]
TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\],:]')


def is_json(text):
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def assert_original_or_refused(text, original):
    result = jsonladder.parse(text)
    assert not result.ok or repr(result.value) == repr(original), text


@given(documents, wrappings, st.data())
def test_other_notation_gives_the_value_back(value, wrapping, data):
    text = data.draw(respelled(value)).join(wrapping)
    assert repr(jsonladder.loads(text)) == repr(value), text


@given(texts, wrappings)
def test_cut_anywhere(text, wrapping):
    whole, original = text.join(wrapping), json.loads(text)
    for end in range(len(wrapping[0]), len(whole)):
        assert_original_or_refused(whole[:end], original)


@given(texts, wrappings)
def test_one_structural_character_deleted(text, wrapping):
    for at in {at for token in TOKEN.finditer(text) for at in (token.start(), token.end() - 1)}:
        left = text[:at] + text[at + 1 :]
        if not is_json(left):
            assert_original_or_refused(left.join(wrapping), json.loads(text))


@st.composite
def mangled(draw):
    text = draw(texts).join(draw(wrappings))
    for _ in range(draw(st.integers(0, 4))):
        at = draw(st.integers(0, len(text)))
        removed = draw(st.sampled_from([0, 0, 1, 1, 3, len(text)]))
        text = text[:at] + draw(st.sampled_from(["", *FRAGMENTS])) + text[at + removed :]
    return text


@given(mangled(), st.sampled_from(["strings", "complete", "all"]))
def test_repair_writes_exact_json_with_the_same_value(text, partial):
    result = jsonladder.parse(text, allow="truncated", partial=partial)
    if result.ok:
        repaired = jsonladder.repair(text, allow="truncated", partial=partial)
        assert repr(json.loads(repaired)) == repr(result.data)
    else:
        assert result.data is None


@given(mangled())
def test_the_grade_is_the_worst_fix_and_every_fix_has_its_place(text):
    result = jsonladder.parse(text)
    assert (result.grade == "exact") == is_json(text)
    if result.grade is not None:
        assert result.grade == max(["exact"] + [f.grade for f in result.fixes], key=GRADES.index)
    for fix in result.fixes + result.warnings:
        assert 0 <= fix.start <= fix.end <= len(text)


@given(mangled())
def test_short_cuts_and_widths_agree_with_the_full_search(text):
    quick = jsonladder.parse(text)
    # To deny a warning is to ask for the full search.
    full = jsonladder.parse(text.encode(), deny={"lone_surrogate"})
    if not text.startswith("\ufeff"):
        assert (quick.grade, repr(quick.data)) == (full.grade, repr(full.data))
        assert [(f.kind, f.path) for f in quick.fixes] == [(f.kind, f.path) for f in full.fixes]


@pytest.mark.parametrize("content", ["1 000", "42 ... or 43", '"a" --- "b"', "true!!!"])
def test_a_scalar_must_fill_its_fence(content):
    assert jsonladder.parse(f"```json\n{content}\n```").cause == "no_json"


def test_a_number_that_white_space_ends_is_whole_though_the_reply_was_cut():
    assert jsonladder.parse("12\n", stop="truncated").data == 12
    assert jsonladder.parse("12", stop="truncated").data is None


def test_a_second_look_does_not_use_up_the_limit_on_rereading():
    tangled = '```json\n[\n  null"fan": true,\n  "steam": false\n}\n```\n'
    assert jsonladder.parse(tangled * 2 + '{"a": 1}').data == {"a": 1}
