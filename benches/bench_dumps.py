"""`dumps`."""

import json

import orjson
import pytest

import jsonladder
import workloads
from harness import OURS, Job, Target
from samples import sample

DUMPS = Job("`dumps`", [Target("json", mean=5), Target("orjson")])
STYLED = Job("`dumps` with keywords", [Target("json", mean=5), Target("orjson")])
# json's keywords, and the nearest options of orjson, which writes UTF-8 and no spaces.
STYLES = {
    "ensure_ascii=False": 0,
    "indent=2": orjson.OPT_INDENT_2,
    "sort_keys=True": orjson.OPT_SORT_KEYS,
}


def run(race, job, case, name, keywords="", option=0):
    _, values = sample(name)
    contenders = {
        OURS: f"ours(text, {keywords})",
        "json": f"theirs(text, {keywords})",
        "orjson": f"fast(text, option={option})" if option else "fast(text)",
    }
    names = {"ours": jsonladder.dumps, "theirs": json.dumps, "fast": orjson.dumps}
    race(job, case, contenders, values, values, plain=json.loads, **names)


@pytest.mark.parametrize("name", ["verdict", *workloads.MAKERS])
def test_dumps(race, name):
    run(race, DUMPS, name, name)


@pytest.mark.parametrize("keywords", STYLES)
@pytest.mark.parametrize("name", ["verdict", "record", "report", "cjk"])
def test_keywords(race, name, keywords):
    run(race, STYLED, f"{name}, {keywords}", name, keywords, STYLES[keywords])
