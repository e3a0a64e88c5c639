"""The other public calls, each against what a program does without it."""

import io
import json
import re
from datetime import date

import jsonschema_rs
import orjson
import pytest
import repairjson

import jsonladder
import workloads
from bench_drop_in import FAULTS, JSON, both
from harness import OURS, Job, Target
from jsonladder.compat import extract_json_object
from samples import SIZES, sample

BY_HAND = "re + json + jsonschema-rs"


def job(title, peer):
    return Job(title, [Target(peer, mean=1)], is_minor=True)


FILES = job("`load` and `dump`", "json")
DEFAULT = job("`dumps(default=)`", "json")
CLASSES = job("`loads` and `dumps` with `cls=`", "json")
REFUSAL = job("`loads` that refuses a cut text", "json")
REPAIR = job("`repair`", "repairjson")
OBJECT = job("`compat.extract_json_object`", "re + json")
ITEMS = job("`Result.items`", "orjson + jsonschema-rs")
CALLS = Job("`read_reply` + `Toolbox.check`", [Target(BY_HAND, mean=1)])
READER = job("`ReplyReader`, in chunks", "re, searching again")
TOOLBOX = job("Making a `Toolbox`", "jsonschema-rs")
EVERY_SIZE = pytest.mark.parametrize("name", SIZES)
WITH_SCHEMAS = pytest.mark.parametrize("name", ["tool_call", "record", "report"])
TAGGED = re.compile(r"<tool_call>(.*?)</tool_call>", re.S)


class Decoder(json.JSONDecoder):
    pass


class Encoder(json.JSONEncoder):
    pass


def dumped(dump, value):
    dump(value, file := io.StringIO())
    return file.getvalue()


def is_refused(loads, text):
    try:
        loads(text)
    except ValueError:
        return True
    return False


def turns(name):
    texts, values = sample(name)
    call = '<tool_call>\n{{"name": "f", "arguments": {}}}\n</tool_call>'
    return [f"I will look that up.\n{call.format(text)}" for text in texts], values


@EVERY_SIZE
def test_load(race, name):
    race(
        FILES,
        f"{name}, load",
        both("json", "load(io.StringIO(text))"),
        *sample(name),
        io=io,
        **JSON,
    )


@EVERY_SIZE
def test_dump(race, name):
    _, values = sample(name)
    contenders = {OURS: "dumped(ours.dump, text)", "json": "dumped(theirs.dump, text)"}
    expected = list(map(json.dumps, values))
    race(FILES, f"{name}, dump", contenders, values, expected, dumped=dumped, **JSON)


@EVERY_SIZE
def test_default(race, name):
    values = [{"on": date(2026, 3, 9), "value": value} for value in sample(name)[1]]
    expected = [json.dumps(value, default=str) for value in values]
    race(DEFAULT, name, both("json", "dumps(text, default=str)"), values, expected, **JSON)


@EVERY_SIZE
def test_decoder_class(race, name):
    contenders = both("json", "loads(text, cls=cls)")
    race(CLASSES, f"{name}, loads", contenders, *sample(name), cls=Decoder, **JSON)


@EVERY_SIZE
def test_encoder_class(race, name):
    _, values = sample(name)
    contenders, expected = both("json", "dumps(text, cls=cls)"), list(map(json.dumps, values))
    race(CLASSES, f"{name}, dumps", contenders, values, expected, cls=Encoder, **JSON)


@EVERY_SIZE
def test_refusal(race, name):
    texts = list(map(FAULTS["cut"], sample(name)[0]))
    contenders = {OURS: "is_refused(ours.loads, text)", "json": "is_refused(theirs.loads, text)"}
    race(REFUSAL, name, contenders, texts, [True] * len(texts), is_refused=is_refused, **JSON)


@WITH_SCHEMAS
def test_repair(race, name):
    texts, values = sample(name)
    contenders = {OURS: "jl.repair(text)", "repairjson": "repair(text)"}
    texts = list(map(workloads.damage, texts))
    race(REPAIR, name, contenders, texts, values, json.loads, repair=repairjson.repair)


@EVERY_SIZE
def test_extract_json_object(race, name):
    texts, values = sample(name)
    contenders = {OURS: "extract(text)", "re + json": "loads(search(text)[0])"}
    names = {"loads": json.loads, "search": re.compile(r"\{.*\}", re.S).search}
    texts = list(map(workloads.wrap, texts))
    race(OBJECT, name, contenders, texts, values, extract=extract_json_object, **names)


@pytest.mark.parametrize("name", ["tool_call", "record"])
def test_items(race, name):
    _, values = sample(name)
    arrays = [values[start : start + 20] for start in range(0, len(values), 20)]
    element = workloads.SCHEMAS[name]
    schema = jsonladder.Schema({"items": element, "$defs": element.get("$defs", {})})
    contenders = {
        OURS: "[item.value for item in jl.parse(text, schema).items() if item]",
        "orjson + jsonschema-rs": "[item for item in loads(text) if is_valid(item)]",
    }
    names = {"loads": orjson.loads, "is_valid": jsonschema_rs.validator_for(element).is_valid}
    race(ITEMS, name, contenders, list(map(json.dumps, arrays)), arrays, schema=schema, **names)


@WITH_SCHEMAS
def test_calls_in_text(race, name):
    texts, values = turns(name)
    validators = {"f": jsonschema_rs.validator_for(workloads.SCHEMAS[name])}

    def checked(call):
        validators[call["name"]].validate(call["arguments"])
        return call["arguments"]

    contenders = {
        OURS: "[c.arguments for c in tools.check(jl.read_reply(text, tools, stop='complete'))]",
        BY_HAND: "[checked(loads(call)) for call in find(text)]",
    }
    tools = jsonladder.Toolbox({"f": workloads.SCHEMAS[name]})
    names = {"tools": tools, "checked": checked, "loads": json.loads, "find": TAGGED.findall}
    race(CALLS, name, contenders, texts, [[value] for value in values], **names)


@pytest.mark.parametrize("name", ["tool_call", "record"])
def test_reply_reader(race, name):
    texts, values = (each[:100] for each in turns(name))
    tools = jsonladder.Toolbox({"f": workloads.SCHEMAS[name]})

    def read(chunks):
        reader = jsonladder.ReplyReader(tools)
        for chunk in chunks:
            reader.feed(chunk)
        return reader.close("complete").tool_calls[0].arguments

    def searched(chunks):
        text = ""
        for chunk in chunks:
            found = TAGGED.search(text := text + chunk)
        return json.loads(found[1])["arguments"]

    contenders = {OURS: "read(text)", "re, searching again": "searched(text)"}
    chunked = [list(workloads.chunks(text)) for text in texts]
    race(READER, name, contenders, chunked, values, read=read, searched=searched)


@WITH_SCHEMAS
def test_making_a_toolbox(race, name):
    # Each differs from the others, so that no cache has it.
    schemas = [workloads.SCHEMAS[name] | {"title": str(number)} for number in range(1000)]
    contenders = {OURS: "jl.Toolbox({'f': text})", "jsonschema-rs": "compile(text)"}
    race(TOOLBOX, name, contenders, schemas, compile=jsonschema_rs.validator_for)
