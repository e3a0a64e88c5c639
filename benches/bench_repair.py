"""Replies that are not bare, valid JSON."""

import json_repair
import orjson
import pytest
import repairjson

import jsonladder
import workloads
from harness import OURS, Job, Target
from samples import sample

BARE, PAIR = "the bare text", "repairjson + orjson"
FENCED = Job("Fenced, otherwise valid", [Target(BARE, mean=1.25, cost=True)])
DAMAGED = Job(
    "Five kinds of damage", [Target(PAIR, mean=2), Target("json_repair", mean=100)], charted=True
)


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
