"""`loads` on valid JSON."""

import json

import msgspec
import orjson
import pytest
import ssrjson

import jsonladder
import shapes
import workloads
from harness import OURS, Job, Target
from samples import sample

PARSERS = {
    OURS: jsonladder.loads,
    "orjson": orjson.loads,
    "ssrjson": ssrjson.loads,
    "msgspec": msgspec.json.Decoder().decode,
    "json": json.loads,
}
CONTENDERS = {name: f"{name}(text)" for name in PARSERS}
SHOWN = [Target(name, published=name == "json") for name in PARSERS if name != OURS]
SSRJSON = Target("ssrjson", each=0.95)

STR = Job(
    "`loads`, str",
    [Target("orjson", mean=1.3, each=0.95), Target("ssrjson", mean=1, each=0.95), *SHOWN[2:]],
    charted=True,
)
BYTES = Job("`loads`, bytes", [Target("orjson", mean=1.05), SSRJSON, *SHOWN[2:]], charted=True)
OTHER_STR = Job("`loads`, str, other shapes", [SHOWN[0], SSRJSON], is_minor=True)
OTHER_BYTES = Job("`loads`, bytes, other shapes", [SHOWN[0], SSRJSON], is_minor=True)


@pytest.mark.parametrize("name", [*workloads.MAKERS, *shapes.MAKERS])
def test_str(race, name):
    job = STR if name in workloads.MAKERS else OTHER_STR
    race(job, name, CONTENDERS, *sample(name), **PARSERS)


@pytest.mark.parametrize("name", [*workloads.MAKERS, *shapes.MAKERS])
def test_bytes(race, name):
    job = BYTES if name in workloads.MAKERS else OTHER_BYTES
    texts, values = sample(name)
    race(job, name, CONTENDERS, [text.encode() for text in texts], values, **PARSERS)
