"""Replies that are not bare, valid JSON."""

import json

import jiter
import json_repair
import orjson
import pytest
import repairjson

import field
import jsonladder
import workloads
from harness import OURS, Job, Target
from samples import SIZES, sample

BARE, PAIR = "the bare text", "repairjson + orjson"
FENCED = Job("Fenced, otherwise valid", [Target(BARE, mean=1.25, cost=True)])
DAMAGED = Job(
    "Five kinds of damage",
    [Target(PAIR, mean=3, each=2), Target("json_repair", mean=100)],
    charted=True,
)
SLICED = "slicing + orjson, then repairjson"
FIELD = Job("Published replies of real models", [Target(SLICED, mean=2.5)])
JITER, BY_LINE = "jiter's partial mode", "orjson, line by line"
CUT = Job('A cut text, `allow="truncated"`', [Target(JITER, mean=1.2)])
LINES = Job("`parse_all` of JSON Lines", [Target(BY_LINE, mean=1)], is_minor=True)


@pytest.mark.parametrize("name", workloads.MAKERS)
def test_fenced(race, name):
    texts, values = sample(name)
    inputs = {OURS: [workloads.wrap(text, seed) for seed, text in enumerate(texts)], BARE: texts}
    race(FENCED, name, dict.fromkeys(inputs, "loads(text)"), inputs, values, loads=jsonladder.loads)


@pytest.mark.parametrize("name", ["tool_call", "record", "report"])
def test_damaged(race, name):
    texts, values = sample(name)
    count = len(texts) // 4
    contenders = {OURS: "loads(text)", PAIR: "parse(repair(text))", "json_repair": "slow(text)"}
    race(
        DAMAGED,
        name,
        contenders,
        [workloads.damage(text) for text in texts[:count]],
        values[:count],
        loads=jsonladder.loads,
        parse=orjson.loads,
        repair=repairjson.repair,
        slow=json_repair.loads,
    )


@pytest.mark.parametrize("name", SIZES)
def test_cut(race, name):
    # jiter keeps a number that touches the cut, so the cuts fall after a letter.
    starts = [text[: len(text) * (50 + n % 50) // 100] for n, text in enumerate(sample(name)[0])]
    texts = [text.rstrip("0123456789.") for text in starts]
    contenders = {
        OURS: "loads(text, allow='truncated')",
        JITER: "from_json(text, partial_mode='trailing-strings')",
    }
    texts = [text.encode() for text in texts]
    values = [jiter.from_json(text, partial_mode="trailing-strings") for text in texts]
    race(CUT, name, contenders, texts, values, loads=jsonladder.loads, from_json=jiter.from_json)


@pytest.mark.parametrize("name", SIZES)
def test_lines(race, name):
    _, values = sample(name)
    files = [values[start : start + 50] for start in range(0, len(values), 50)]
    texts = ["\n".join(json.dumps(row, ensure_ascii=False) for row in file) for file in files]
    contenders = {
        OURS: "[row.value for row in jl.parse_all(text)]",
        BY_LINE: "[loads(line) for line in text.split('\\n')]",
    }
    race(LINES, name, contenders, texts, files, loads=orjson.loads)


def sliced(text):
    """What many programs do by hand: take the outermost braces, and repair if that is no JSON."""
    try:
        return orjson.loads(text[text.find("{") : text.rfind("}") + 1])
    except ValueError:
        try:
            return orjson.loads(repairjson.repair(text))
        except ValueError:
            return None


def test_field_replies(race):
    if not field.REPLIES.is_file():
        pytest.skip(f"{field.REPLIES} does not exist; set JSONLADDER_SUITES to its folder")
    texts = field.texts_of(field.REPLIES)
    # The replies have no labels, and the two differ on damage; on valid JSON they must agree.
    exact = [result for result in map(jsonladder.parse, texts) if result.grade == "exact"]
    assert exact
    assert [result.data for result in exact] == [sliced(result.text) for result in exact]
    contenders = {OURS: "parse(text).data", SLICED: "sliced(text)"}
    race(FIELD, "field replies", contenders, texts, parse=jsonladder.parse, sliced=sliced)
