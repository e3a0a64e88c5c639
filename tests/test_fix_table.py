"""The table of fix kinds in the manual is complete, and each of its examples is true."""

import json
import re

import pytest

import jsonladder
from suites import ROOT

ROW = re.compile(
    r"^\| `(\w+)` \| (\w+) \| `(.+?)`(?:, (in|for|as a call)(?: `(.+)`)?)? \| `(.+)` \|$", re.M
)
ROWS = ROW.findall((ROOT / "docs" / "grades.md").read_text(encoding="utf-8"))
TOOLS = jsonladder.Toolbox(
    {"f": {"properties": {"n": {"type": "integer"}, "s": {"type": "string"}}}}
)


@pytest.mark.parametrize("row", ROWS, ids=lambda row: row[0])
def test_example(row):
    kind, grade, example, preposition, argument, expected = row
    text = re.sub(r"<U\+(\w+)>", lambda code: chr(int(code[1], 16)), example).replace("⏎", "\n")
    text = text.replace("\\|", "|")
    if preposition == "as a call":
        result = TOOLS.check(jsonladder.read_reply(text, TOOLS, stop="complete"))[-1].result
    elif preposition == "in":
        result = getattr(jsonladder, argument)(text)[-1]
    else:
        chosen = {kind} if kind.startswith("coerced_") else False
        result = jsonladder.parse(text, json.loads(argument or "null"), coerce=chosen)
    assert json.dumps(result.data) == json.dumps(json.loads(expected))
    if grade in ("warning", "damage"):
        assert result.ok == (grade == "warning")
        assert kind in [warning.kind for warning in result.warnings]
    else:
        assert result.grade == grade
        assert (kind, grade) in [(fix.kind, fix.grade) for fix in result.fixes]


def test_every_kind_has_one_row():
    with pytest.raises(ValueError, match="deny takes") as refusal:
        jsonladder.parse("1", deny="no such kind")
    kinds = re.search(r"\((.*)\)", str(refusal.value))[1].split(", ")
    assert sorted(row[0] for row in ROWS) == sorted(kinds)
