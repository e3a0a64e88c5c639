"""Parsing with a schema."""

import json
import operator
from functools import reduce
from typing import Annotated, Literal

import corvus_json_schema_rs
import jsonschema_rs
import msgspec
import orjson
import pytest

import jsonladder
import workloads
from harness import OURS, Job, Target
from samples import sample

PAIR, TYPED, CORVUS = "orjson + jsonschema-rs", "msgspec, typed", "corvus-json-schema-rs"
RS = "jsonschema-rs"
LOADS = Job("`loads` with a schema", [Target(PAIR, mean=1.4), Target(TYPED, mean=1)], charted=True)
VERDICT = Job("`is_valid_json`", [Target(CORVUS, mean=1.2)], charted=True)
DATA = Job("`is_valid`, on Python data", [Target(RS)])
VIOLATIONS = Job("`.violations` of an invalid reply", [Target(PAIR, mean=1.5)], is_minor=True)
COMPILE = Job("Compiling a schema", [Target(RS, each=1)])

SCALARS = {"string": str, "integer": int, "number": float, "boolean": bool, "null": type(None)}
CONSTRAINTS = {"pattern": "pattern", "minimum": "ge", "maximum": "le"}


def msgspec_type(schema, definitions):
    """The Struct that checks all that a workload's schema does."""
    if "$ref" in schema:
        return msgspec_type(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return reduce(operator.or_, (msgspec_type(part, definitions) for part in schema["anyOf"]))
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if "items" in schema:
        return list[msgspec_type(schema["items"], definitions)]
    if "properties" in schema:
        fields = [(k, msgspec_type(part, definitions)) for k, part in schema["properties"].items()]
        return msgspec.defstruct("Record", fields, forbid_unknown_fields=True)
    bounds = {name: schema[keyword] for keyword, name in CONSTRAINTS.items() if keyword in schema}
    scalar = SCALARS[schema["type"]]
    return Annotated[scalar, msgspec.Meta(**bounds)] if bounds else scalar


@pytest.mark.parametrize("name", workloads.MAKERS)
def test_loads(race, name):
    schema = workloads.SCHEMAS[name]
    contenders = {
        OURS: "loads(text, schema=schema)",
        PAIR: "value if is_valid(value := parse(text)) else None",
        TYPED: "decode(text)",
    }
    race(
        LOADS,
        name,
        contenders,
        *sample(name),
        plain=msgspec.to_builtins,
        loads=jsonladder.loads,
        schema=jsonladder.Schema(schema),
        parse=orjson.loads,
        is_valid=jsonschema_rs.validator_for(schema).is_valid,
        decode=msgspec.json.Decoder(msgspec_type(schema, schema["$defs"])).decode,
    )


@pytest.mark.parametrize("name", workloads.MAKERS)
def test_is_valid_json(race, name):
    schema, (texts, values) = workloads.SCHEMAS[name], sample(name)
    ours = jsonladder.Schema(schema).is_valid_json
    theirs = corvus_json_schema_rs.compile(schema).is_valid_json
    invalid = json.dumps(workloads.invalidate(values[0]))
    assert not ours(invalid)
    assert not theirs(invalid)
    contenders = {OURS: "ours(text)", CORVUS: "theirs(text)"}
    race(VERDICT, name, contenders, texts, [True] * len(texts), ours=ours, theirs=theirs)


@pytest.mark.parametrize("name", workloads.MAKERS)
def test_is_valid(race, name):
    schema, (_, values) = workloads.SCHEMAS[name], sample(name)
    ours, theirs = jsonladder.Schema(schema).is_valid, jsonschema_rs.validator_for(schema).is_valid
    contenders = {OURS: "ours(text)", RS: "theirs(text)"}
    race(DATA, name, contenders, values, [True] * len(values), ours=ours, theirs=theirs)


@pytest.mark.parametrize("name", ["tool_call", "record", "report"])
def test_violations(race, name):
    schema, (_, values) = workloads.SCHEMAS[name], sample(name)
    texts = [workloads.render(name, workloads.invalidate(one, n)) for n, one in enumerate(values)]
    contenders = {OURS: "parse(text, schema).violations", PAIR: "list(errors(loads(text)))"}
    race(
        VIOLATIONS,
        name,
        contenders,
        texts,
        [True] * len(texts),
        plain=bool,
        parse=jsonladder.parse,
        schema=jsonladder.Schema(schema),
        loads=orjson.loads,
        errors=jsonschema_rs.validator_for(schema).iter_errors,
    )


@pytest.mark.parametrize("name", ["tool_call", "record"])
def test_compile(race, name):
    valid = sample(name)[1][0]
    # A registry, even an empty one, keeps jsonladder from reusing what it compiled before.
    contenders = {OURS: "jl.Schema(text, registry={})", RS: "validator_for(text)"}
    race(
        COMPILE,
        name,
        contenders,
        [workloads.SCHEMAS[name]] * 20,
        [(True, False)] * 20,
        plain=lambda made: (made.is_valid(valid), made.is_valid(workloads.invalidate(valid))),
        validator_for=jsonschema_rs.validator_for,
    )
