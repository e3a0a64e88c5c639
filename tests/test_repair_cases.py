"""Hard replies with known answers, and the JSON5 suite."""

import json

import pytest

import jsonladder
from suites import json_lines

CASES = json_lines("repair-cases.jsonl")
SAFE_GRADES = ("exact", "extracted", "normalized")


def same(one, other):
    """Equality that tells 1 from 1.0 and True, and takes NaN for itself."""
    return json.dumps(one) == json.dumps(other)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case):
    result = jsonladder.parse(case["text"])
    if case.get("refuse"):
        assert (result.ok, result.grade, result.data) == (False, None, None)
    else:
        assert same(result.data, case["expect"])
        assert result.grade == case["grade"]
        assert result.ok == (case["grade"] in SAFE_GRADES)
