"""The official JSON Schema Test Suite, from Python values and from text."""

import json

import pytest

from jsonladder import Schema, SchemaError
from suites import DATA, public_suite

SUITE = public_suite("JSON-Schema-Test-Suite")
DRAFTS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}
GAPS = DATA / "schema-suite-gaps.txt"


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


REMOTES = {
    f"http://localhost:1234/{path.relative_to(SUITE / 'remotes').as_posix()}": read(path)
    for path in sorted((SUITE / "remotes").rglob("*.json"))
}


def verdicts(schema, value):
    return {
        schema.is_valid(value),
        not schema.violations(value),
        schema.is_valid_json(json.dumps(value)),
        schema.is_valid_json(json.dumps(value, ensure_ascii=False, indent=1)),
    }


def outcomes(pattern):
    """The name of each case in the files that match, and whether it passes."""
    for draft, uri in DRAFTS.items():
        for path in sorted((SUITE / "tests" / draft).glob(pattern)):
            for number, group in enumerate(read(path)):
                source = group["schema"]
                if isinstance(source, dict):
                    source = {"$schema": uri, **source}
                try:
                    schema = Schema(source, formats="optional" in pattern, registry=REMOTES)
                except SchemaError:
                    schema = None
                for position, case in enumerate(group["tests"]):
                    name = f"{path.relative_to(SUITE / 'tests').as_posix()} {number}.{position}"
                    passes = schema and verdicts(schema, case["data"]) == {case["valid"]}
                    yield name, bool(passes)


@pytest.fixture(scope="module")
def optional():
    return dict(outcomes("optional/**/*.json"))


def test_every_required_case_passes():
    required = dict(outcomes("*.json"))
    assert len(required) >= 4942
    assert [name for name, passes in required.items() if not passes] == []


def test_the_optional_cases_that_fail_are_those_listed(optional):
    """A case that starts to pass must leave the list, and none may join it."""
    lines = GAPS.read_text(encoding="utf-8").splitlines()
    listed = {line for line in lines if line and not line.startswith("#")}
    assert {name for name, passes in optional.items() if not passes} == listed


def test_nearly_all_optional_cases_pass(optional):
    assert sum(optional.values()) >= 0.98 * len(optional)
