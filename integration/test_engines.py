"""What is lowered for vLLM and SGLang, compiled by the grammar engines that they use."""

import json
import re

import pytest
import xgrammar
from outlines_core.json_schema import build_regex_from_schema
from xgrammar.testing import _is_grammar_accept_string

import jsonladder as jl
from jsonladder.providers import openai_chat
from tasks import SCHEMAS

CLAIM = {
    "policy_number": "POL-123456",
    "incident_date": "2026-03-09",
    "claim_type": "auto",
    "amount": 2400,
    "injuries": False,
}
INTEGER = {"type": "integer"}
# A schema, a value that meets it, and one that even the lowered schema rules out.
CASES = [
    (SCHEMAS["claim"], CLAIM, CLAIM | {"policy_number": "POL-12"}),
    (SCHEMAS["contacts"], [{"name": "A", "age": None, "email": "e"}], [{"name": "A"}]),
    (
        SCHEMAS["tool_call"],
        {"name": "run_sql", "arguments": {"a": 1}},
        {"name": "x", "arguments": {}},
    ),
    ({"type": "array", "items": INTEGER, "uniqueItems": True, "contains": INTEGER}, [1, 2], ["a"]),
    ({"type": "string", "pattern": r"^[^,]\w\.\S$"}, "ab.c", '"b.c'),
    ({"type": ["string", "null"], "maxLength": 2}, None, "abc"),
    ({"prefixItems": [INTEGER, {"type": "string"}], "items": False}, [1, "a"], ["a", 1]),
    ({"allOf": [{"properties": {"a": INTEGER}}, {"required": ["a"]}]}, {"a": 1}, {}),
    ({"type": "object", "additionalProperties": INTEGER}, {"k": 1}, {"k": "v"}),
]


def accepts(engine, lowered, value):
    schema, text = json.dumps(lowered), json.dumps(value)
    if engine == "outlines":
        return bool(re.fullmatch(build_regex_from_schema(schema), text))
    return _is_grammar_accept_string(xgrammar.Grammar.from_json_schema(schema), text)


@pytest.mark.parametrize("engine", ["xgrammar", "outlines"])
@pytest.mark.parametrize(("schema", "good", "bad"), CASES)
def test_the_engine_enforces_the_lowered_schema(engine, schema, good, bad):
    assert jl.Schema(schema).is_valid(good)
    lowered = openai_chat.lower(schema, engine=engine)
    assert (accepts(engine, lowered, good), accepts(engine, lowered, bad)) == (True, False)
