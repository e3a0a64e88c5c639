"""Pydantic and msgspec types as schemas, and `guard`."""

import json
import operator
from collections import deque
from functools import cache, reduce
from typing import Annotated, Literal

import msgspec
import pydantic
import pydantic_core
import pytest

import jsonladder
import workloads
from bench_validate import CONSTRAINTS, SCALARS, msgspec_type
from harness import OURS, Job, Target
from samples import sample

PYDANTIC, MSGSPEC, PARSE = "`model_validate_json`", "msgspec's decoder", "`parse`"
MODEL = Job("`loads` with a Pydantic type", [Target(PYDANTIC, mean=0.85)])
STRUCT = Job("`loads` with a msgspec type", [Target(MSGSPEC, mean=0.7)])
BATCH = Job(
    "`validate_batch` with a Pydantic type, one core", [Target(PYDANTIC, mean=1)], is_minor=True
)
GUARD = Job("`guard`", [Target(PARSE, mean=1.5, cost=True)])
SNAPSHOTS = "plain snapshots"
PARTIALS = Job("`partials()`", [Target(SNAPSHOTS, mean=0.2)], is_minor=True)
NAMES = ["tool_call", "record", "report"]


def pydantic_type(schema, definitions):
    """The model that checks all that a workload's schema does."""
    if "$ref" in schema:
        return pydantic_type(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    if "anyOf" in schema:
        return reduce(operator.or_, (pydantic_type(part, definitions) for part in schema["anyOf"]))
    if "enum" in schema:
        return Literal[tuple(schema["enum"])]
    if "items" in schema:
        return list[pydantic_type(schema["items"], definitions)]
    if "properties" in schema:
        fields = {k: (pydantic_type(p, definitions), ...) for k, p in schema["properties"].items()}
        return pydantic.create_model("Record", __config__={"extra": "forbid"}, **fields)
    bounds = {name: schema[keyword] for keyword, name in CONSTRAINTS.items() if keyword in schema}
    scalar = SCALARS[schema["type"]]
    return Annotated[scalar, pydantic.Field(**bounds)] if bounds else scalar


@cache
def model(name):
    return pydantic_type(workloads.SCHEMAS[name], workloads.SCHEMAS[name]["$defs"])


def dumped(value):
    return value.model_dump() if isinstance(value, pydantic.BaseModel) else value


@pytest.mark.parametrize("form", ["clean", "fenced"])
@pytest.mark.parametrize("name", NAMES)
def test_pydantic(race, name, form):
    """Pydantic gets the bare JSON either way."""
    texts, values = sample(name)
    ours = texts if form == "clean" else [workloads.wrap(text) for text in texts]
    contenders = {OURS: "jl.loads(text, schema=Model)", PYDANTIC: "Model.model_validate_json(text)"}
    inputs = {OURS: ours, PYDANTIC: texts}
    race(MODEL, f"{name}, {form}", contenders, inputs, values, plain=dumped, Model=model(name))


@pytest.mark.parametrize("name", NAMES)
def test_msgspec(race, name):
    struct = msgspec_type(workloads.SCHEMAS[name], workloads.SCHEMAS[name]["$defs"])
    race(
        STRUCT,
        name,
        {OURS: "jl.loads(text, schema=Struct)", MSGSPEC: "decode(text)"},
        *sample(name),
        plain=msgspec.to_builtins,
        Struct=struct,
        decode=msgspec.json.Decoder(struct).decode,
    )


@pytest.mark.parametrize("name", NAMES)
def test_batch(race, name):
    texts, values = sample(name)
    contenders = {
        OURS: "jl.validate_batch(text, Model, workers=1).values()",
        PYDANTIC: "[Model.model_validate_json(row) for row in text]",
    }
    race(
        BATCH,
        name,
        contenders,
        [texts * 5],
        [values * 5],
        plain=lambda instances: [dumped(one) for one in instances],
        Model=model(name),
    )


@pytest.mark.parametrize("kind", ["schema", "Pydantic"])
@pytest.mark.parametrize("name", ["tool_call", "record", "code_edit"])
def test_guard(race, name, kind):
    contenders = {
        OURS: "jl.guard(text, schema, stop='complete').value",
        PARSE: "jl.parse(text, schema).value",
    }
    schema = model(name) if kind == "Pydantic" else jsonladder.Schema(workloads.SCHEMAS[name])
    race(GUARD, f"{name}, {kind}", contenders, *sample(name), plain=dumped, schema=schema)


@pytest.mark.parametrize("name", [*NAMES, "records by id"])
def test_partials(race, name):
    texts, values = sample(name if name in NAMES else "record")
    kind = model(name) if name in NAMES else dict[str, model("record")]
    if name not in NAMES:
        values = [{value["id"]: value for value in values[:100]}]
        texts = [json.dumps(values[0])]
    count = 1 + 20_000 // len(texts[0])
    contenders = {
        OURS: "last(jl.stream(text, kind).partials(), 1)[0]",
        SNAPSHOTS: "last(jl.stream(text, kind), 1)[0]",
    }
    chunks = [workloads.chunks(text) for text in texts[:count]]
    plain = pydantic_core.to_jsonable_python
    race(PARTIALS, name, contenders, chunks, values[:count], plain, kind=kind, last=deque)
