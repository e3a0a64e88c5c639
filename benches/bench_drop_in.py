"""The two imports that people switch with: for json, and for json_repair."""

import json
from decimal import Decimal

import json_repair
import orjson
import pytest

import jsonladder
import workloads
from harness import OURS, Job, Target
from jsonladder import compat
from samples import SIZES, sample

DUMPS = Job("`dumps`", [Target("json", mean=5), Target("orjson", published=True)])
STYLED = Job("`dumps` with keywords", [Target("json", mean=5), Target("orjson")], is_minor=True)
LENIENT = Job("`loads(strict=False)`", [Target("json", mean=3)])
HOOKED = Job("`loads` with a hook", [Target("json", mean=1.5)], is_minor=True)
RAISING = Job('`loads(allow="exact")` that raises', [Target("json", mean=1)], is_minor=True)
VALID = Job("`compat.json_repair`, valid text", [Target("json_repair", mean=3)])
DAMAGED = Job("`compat.json_repair`, damaged text", [Target("json_repair", mean=200)])

# json's keywords, and the nearest options of orjson, which writes UTF-8 bytes and no spaces.
STYLES = {
    "ensure_ascii=False": None,
    "indent=2": orjson.OPT_INDENT_2,
    "sort_keys=True": orjson.OPT_SORT_KEYS,
}
FAULTS = {
    "cut": lambda text: text[: len(text) * 9 // 10],
    "trailing comma": lambda text: text[:-1] + ",}",
    "fenced": workloads.wrap,
}
JSON = {"ours": jsonladder, "theirs": json}
JSON_REPAIR = {"ours": compat.json_repair, "theirs": json_repair}


def both(peer, call):
    return {OURS: f"ours.{call}", peer: f"theirs.{call}"}


def write(race, job, case, name, keywords="", option=None):
    _, values = sample(name)
    contenders = both("json", f"dumps(text, {keywords})")
    contenders["orjson"] = f"fast.dumps(text, option={option})" if option else "fast.dumps(text)"
    race(job, case, contenders, values, values, plain=json.loads, fast=orjson, **JSON)


@pytest.mark.parametrize("name", ["verdict", *workloads.MAKERS])
def test_dumps(race, name):
    write(race, DUMPS, name, name)


@pytest.mark.parametrize("keywords", STYLES)
@pytest.mark.parametrize("name", SIZES)
def test_dumps_with_keywords(race, name, keywords):
    write(race, STYLED, f"{name}, {keywords}", name, keywords, STYLES[keywords])


@pytest.mark.parametrize("name", [*SIZES, "code_edit"])
def test_lenient(race, name):
    texts, values = sample(name)
    if name == "code_edit":
        texts = [text.replace("\\n ", "\n ") for text in texts]
        values = [json.loads(text, strict=False) for text in texts]
    race(LENIENT, name, both("json", "loads(text, strict=False)"), texts, values, **JSON)


@pytest.mark.parametrize(("keyword", "hook"), [("parse_float", Decimal), ("object_hook", dict)])
@pytest.mark.parametrize("name", SIZES)
def test_hooks(race, name, keyword, hook):
    texts, _ = sample(name)
    values = [json.loads(text, **{keyword: hook}) for text in texts]
    contenders = both("json", f"loads(text, {keyword}=hook)")
    race(HOOKED, f"{name}, {keyword}", contenders, texts, values, hook=hook, **JSON)


def exact_fault(text):
    try:
        jsonladder.loads(text, allow="exact")
    except ValueError as error:
        return error.msg, error.pos


def json_fault(text):
    try:
        json.loads(text)
    except ValueError as error:
        return error.msg, error.pos


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("name", SIZES)
def test_raising(race, name, fault):
    texts = list(map(FAULTS[fault], sample(name)[0]))
    contenders = {OURS: "ours(text)", "json": "theirs(text)"}
    names = {"ours": exact_fault, "theirs": json_fault}
    race(RAISING, f"{name}, {fault}", contenders, texts, list(map(json_fault, texts)), **names)


@pytest.mark.parametrize("function", ["loads", "repair_json"])
@pytest.mark.parametrize("form", ["valid", "damaged"])
@pytest.mark.parametrize("name", SIZES)
def test_json_repair(race, name, form, function):
    texts, values = sample(name)
    if form == "damaged":
        values = values[: 1 + len(texts) // 8]
        texts = list(map(workloads.damage, texts[: len(values)]))
    expected = values if function == "loads" else list(map(json.dumps, values))
    job, contenders = (
        VALID if form == "valid" else DAMAGED,
        both("json_repair", f"{function}(text)"),
    )
    race(job, f"{name}, {function}", contenders, texts, expected, **JSON_REPAIR)
