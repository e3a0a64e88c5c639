"""`validate_batch` and `jsonladder check`, on clean, wrapped, damaged and invalid replies."""

import json
import os
import subprocess
import sys
import time
from statistics import median

import corvus_json_schema_rs
import json_repair
import jsonschema
import jsonschema_rs
import orjson
import pytest
import repairjson

import jsonladder
import workloads
from harness import OURS, Job, Target

CORVUS, PLAIN = "corvus-json-schema-rs + repairjson", "json_repair + jsonschema"
TRIO, ONE_CORE = "orjson + repairjson + jsonschema-rs", "itself on one core"
IN_MEMORY, CEILING = "`validate_batch`", "300 MB"
VERDICTS = Job("`validate_batch`, one core", [Target(CORVUS, mean=1.5), Target(PLAIN, mean=100)])
SCALING = Job("`validate_batch`, two cores", [Target(ONE_CORE, mean=1.6)])
VALUES = Job("`validate_batch` and `values()`, one core", [Target(TRIO, mean=2)], is_minor=True)
CHECK = Job("`check` on a large file", [Target(IN_MEMORY, mean=3, cost=True)], unit="s")
TO_PARQUET = Job("`check` to Parquet", [Target(IN_MEMORY, cost=True)], unit="s")
MEMORY = Job("Peak memory of `check`", [Target(CEILING, each=1, cost=True)], unit="MB")

SCHEMA = workloads.SCHEMAS["record"]
FILE_BYTES = int(os.environ.get("CHECK_FILE_BYTES", 2 * 10**9))
# The peak of a child starts at its parent's, so a small process stands between.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:])
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


@pytest.fixture(scope="module")
def replies():
    return workloads.batch("record", 20_000)


def one_batch(replies):
    return [[reply.text for reply in replies]]


def corvus_verdicts():
    is_valid = corvus_json_schema_rs.compile(SCHEMA).is_valid_json

    def verdict(text):
        try:
            return is_valid(text)
        except ValueError:
            return is_valid(repairjson.repair(text))

    return lambda texts: [verdict(text) for text in texts]


def trio_values():
    is_valid = jsonschema_rs.validator_for(SCHEMA).is_valid

    def value(text):
        try:
            data = orjson.loads(text)
        except orjson.JSONDecodeError:
            data = orjson.loads(repairjson.repair(text))
        return data if is_valid(data) else None

    return lambda texts: [value(text) for text in texts]


@pytest.mark.parametrize(("peer", "rows"), [(CORVUS, 20_000), (PLAIN, 500)], ids=["fast", "plain"])
def test_verdicts(race, replies, peer, rows):
    is_valid = jsonschema.Draft202012Validator(SCHEMA).is_valid
    peers = {
        CORVUS: corvus_verdicts(),
        PLAIN: lambda texts: [is_valid(json_repair.loads(text)) for text in texts],
    }
    race(
        VERDICTS,
        f"{rows:,} records",
        {OURS: "jl.validate_batch(text, schema, workers=1).mask", peer: "theirs(text)"},
        one_batch(replies[:rows]),
        [[reply.valid for reply in replies[:rows]]],
        schema=jsonladder.Schema(SCHEMA),
        theirs=peers[peer],
    )


def test_two_cores(race, replies):
    call = "jl.validate_batch(text, schema, workers={}).mask"
    race(
        SCALING,
        "20,000 records",
        {OURS: call.format(2), ONE_CORE: call.format(1)},
        one_batch(replies),
        [[reply.valid for reply in replies]],
        schema=jsonladder.Schema(SCHEMA),
    )


@pytest.mark.parametrize("copies", [1, 5])
def test_values(race, replies, copies):
    # What the collector costs grows with the number of values that are kept.
    replies = replies * copies
    race(
        VALUES,
        f"{len(replies):,} records",
        {OURS: "jl.validate_batch(text, schema, workers=1).values()", TRIO: "theirs(text)"},
        one_batch(replies),
        [[reply.value if reply.valid else None for reply in replies]],
        schema=jsonladder.Schema(SCHEMA),
        theirs=trio_values(),
    )


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's unit")
@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_check(record, replies, tmp_path, suffix):
    lines = "".join(json.dumps({"reply": reply.text}) + "\n" for reply in replies).encode()
    copies = -(-FILE_BYTES // len(lines))
    files = {name: tmp_path / name for name in ("in", "schema", "out", "rejects", "summary-json")}
    files["out"] = tmp_path / f"out.{suffix}"
    files["schema"].write_text(json.dumps(SCHEMA))
    with files["in"].open("wb") as file:
        file.writelines([lines] * copies)
        os.fsync(file)
    command = [
        sys.executable,
        "-m",
        "jsonladder",
        "check",
        files["in"],
        "--field",
        "reply",
        "--quiet",
    ]
    command += [f"--{name}={path}" for name, path in files.items() if name != "in"]
    texts = [(reply.text + " ")[:-1] for _ in range(copies) for reply in replies]
    accepted, ours, theirs, peaks = copies * sum(reply.valid for reply in replies), [], [], []
    for _ in range(3):
        seconds, peak = subprocess.check_output([sys.executable, "-c", MEASURE, *command]).split()
        ours.append(float(seconds))
        peaks.append(int(peak) * 1024 / 1e6)
        assert json.loads(files["summary-json"].read_text())["accepted"] == accepted
        files["out"].unlink()
        started = time.perf_counter()
        mask = jsonladder.validate_batch(texts, SCHEMA).mask
        theirs.append(time.perf_counter() - started)
        assert sum(mask) == accepted
    files["in"].unlink()
    case = f"{copies * len(lines) / 1e9:.1f} GB to .{suffix}"
    record(
        CHECK if suffix == "jsonl" else TO_PARQUET,
        case,
        {OURS: median(ours), IN_MEMORY: median(theirs)},
    )
    record(MEMORY, case, {OURS: max(peaks), CEILING: 300})
