"""Published replies of real models, audited against their raw text without the reader."""

import gzip
import json
import re

import pytest

import jsonladder as jl
from suites import public_suite

WITNESSED = {"latex", "paired_quotes", "missing_line_comma"}
# What JSON makes of common commands: a control character, and the rest of the name.
MANGLED = re.compile(
    "\b[a-z]|\f(rac|orall)|\t(imes|heta|ext[a-z]*{|riangle|an |o )|\r(ight|floor|ceil|angle|ho )"
    "|\n(eq? [-0-9\\\\]|abla|otin|mid )"
)
ESCAPED = {"\n": r"\\n|\n", "\t": r"\\t|\t", "\r": r"\\r|\r", "\f": r"\\f", "\\": r"\\\\?"}


@pytest.fixture(scope="module")
def results():
    with gzip.open(public_suite("field-replies.jsonl.gz"), "rt", encoding="utf-8") as lines:
        return [jl.parse(json.loads(line)["text"]) for line in lines]


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [string for item in value for string in strings_in(item)]
    return [value] if isinstance(value, str) else []


def spellings(value):
    """A pattern for the texts that hold just this value, however much of it is escaped."""
    if isinstance(value, str):
        parts = re.findall(r"[A-Za-z0-9 ]+|.", value, re.DOTALL)
        return "[\"']" + "".join(map(spellings_of_part, parts)) + "[\"']"
    if isinstance(value, dict):
        members = [rf"{spellings(key)}\s*:\s*{spellings(item)}" for key, item in value.items()]
        return r"\{\s*" + r"[,\s]+".join(members) + r"[,\s]*\}"
    if isinstance(value, list):
        return r"\[\s*" + r"[,\s]+".join(map(spellings, value)) + r"[,\s]*\]"
    return f"(?:{re.escape(json.dumps(value))}0*|{value})"


def spellings_of_part(part):
    if part in ESCAPED:
        return f"(?:{ESCAPED[part]})"
    if not part.isascii():
        return f"(?:{part}|(?i:{re.escape(json.dumps(part)[1:-1])}))"
    return r"\\?" * (part in "\"'/") + re.escape(part)


def test_most_replies_are_accepted(results):
    assert sum(result.ok for result in results) / len(results) >= 0.964


def test_no_latex_becomes_a_control_character(results):
    accepted = [result for result in results if result.ok]
    assert not [text for it in accepted for text in strings_in(it.value) if MANGLED.search(text)]


def skeleton(text):
    """The text without what notation changes: escapes, quotes, commas, spacing and zeros."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    return re.sub(r"""[\s\\"',0.nrt]""", "", text)


def test_every_accepted_value_is_spelled_in_its_text(results):
    for result in results:
        kinds = {fix.kind for fix in result.fixes + result.warnings}
        if result.ok and not kinds & {"comment", "tuple", "python_literal", "duplicate_key"}:
            written = json.dumps(result.value, ensure_ascii=False)
            assert skeleton(written) in skeleton(result.text), result.text


def test_what_a_witness_admits_stands_whole_in_the_text(results):
    admitted = [it for it in results if it.ok and WITNESSED & {fix.kind for fix in it.fixes}]
    assert len(admitted) > 2000
    # Compiling the patterns is slow, so each run of LaTeX alone is sampled.
    for index, result in enumerate(admitted):
        if index % 8 == 0 or any(fix.kind in WITNESSED - {"latex"} for fix in result.fixes):
            assert re.search(spellings(result.value), result.text), result.text
        # No member was swallowed by a string.
        assert not any(re.search(r'(?m)^\s*"\w+":', text) for text in strings_in(result.value))
