"""`validate_calls` on rollouts, and `jsonladder check` on the forms that logs have."""

import csv
import json
import os
import random
import re
import subprocess
import sys
from statistics import median

import jsonschema_rs
import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import jsonladder
import workloads
from bench_batch import CEILING, FILE_BYTES, MEASURE, MEMORY
from harness import OURS, Job, Target

LOOP, ONE_CORE = "re + orjson + jsonschema-rs", "itself on one core"
LINES = "JSON Lines with `--field`"
CALLS = Job("`validate_calls`, one core", [Target(LOOP, each=2)])
SCALING = Job("`validate_calls`, two cores", [Target(ONE_CORE, each=1.6)], is_minor=True)
FORMS = Job("`check` on other inputs", [Target(LINES, each=2, cost=True)], unit="s")

SCHEMA = workloads.SCHEMAS["tool_call"]
DEFINITIONS = [{"name": f"tool_{number}", "parameters": SCHEMA} for number in range(8)]
CALL = re.compile(r"<tool_call>\s*(.*?)\s*</tool_call>", re.S)
THOUGHT = "the user asks for a forecast, so I should first check which tool has that and why"
ROLLOUT_BYTES = 4096
CHECK = [sys.executable, "-m", "jsonladder", "check", "--quiet"]


@pytest.fixture(scope="module")
def rollouts():
    """Reasoning, and then one to three calls; with whether all are valid."""
    rng, texts, verdicts = random.Random(1), [], []
    replies = iter(workloads.batch("tool_call", 15_000, mix={"clean": 97, "invalid": 3}))
    for _ in range(5000):
        own = [next(replies) for _ in range(rng.randint(1, 3))]
        calls = ({"name": f"tool_{rng.randrange(8)}", "arguments": one.value} for one in own)
        written = "\n".join(f"<tool_call>\n{json.dumps(call)}\n</tool_call>" for call in calls)
        thought = " ".join(rng.choices(THOUGHT.split(), k=ROLLOUT_BYTES // 3))
        thought = thought[: ROLLOUT_BYTES - len(written)]
        texts.append(f"<think>\n{thought}\n</think>\n\n{written}")
        verdicts.append(all(one.valid for one in own))
    return texts, verdicts


def loop():
    tools = {it["name"]: jsonschema_rs.validator_for(SCHEMA).is_valid for it in DEFINITIONS}

    def verdict(text):
        for body in CALL.findall(text):
            call = orjson.loads(body)
            if call["name"] not in tools or not tools[call["name"]](call["arguments"]):
                return False
        return True

    return lambda texts: [verdict(text) for text in texts]


@pytest.mark.parametrize(("job", "peer"), [(CALLS, LOOP), (SCALING, ONE_CORE)], ids=["one", "two"])
def test_rollouts(race, rollouts, job, peer):
    call = "jl.validate_calls(text, tools, workers={}).mask"
    peers = {LOOP: "theirs(text)", ONE_CORE: call.format(1)}
    contenders = {OURS: call.format(1 if peer == LOOP else 2), peer: peers[peer]}
    # Without conversions, both sides give the same verdicts.
    names = {"tools": jsonladder.Toolbox(DEFINITIONS, coerce=False), "theirs": loop()}
    race(job, "5,000 rollouts of 4 KB", contenders, [rollouts[0]], [rollouts[1]], **names)


def measured(folder, name, *flags):
    """The seconds, the peak in MB, and the accepted rows."""
    outputs = [f"--{flag}={folder / flag}" for flag in ("out", "rejects", "summary-json")]
    command = [sys.executable, "-c", MEASURE, *CHECK, folder / name, *flags, *outputs]
    seconds, peak = subprocess.check_output(command).split()
    accepted = json.loads((folder / "summary-json").read_text())["accepted"]
    return float(seconds), int(peak) * 1024 / 1e6, accepted


def result(number, text):
    choice = {
        "index": 0,
        "message": {"role": "assistant", "content": text},
        "finish_reason": "stop",
    }
    usage = {"prompt_tokens": 200, "completion_tokens": 100, "total_tokens": 300}
    body = {"id": f"c{number}", "object": "chat.completion", "model": "m", "choices": [choice]}
    response = {"status_code": 200, "request_id": f"r{number}", "body": body | {"usage": usage}}
    return {"id": f"b{number}", "custom_id": str(number), "response": response, "error": None}


def test_forms(record, tmp_path):
    replies = workloads.batch("record", 20_000) * 10
    rows = [{"id": str(number), "reply": reply.text} for number, reply in enumerate(replies)]
    (tmp_path / "schema").write_text(json.dumps(workloads.SCHEMAS["record"]))
    results = (result(row["id"], row["reply"]) for row in rows)
    for name, lines in {"a.jsonl": rows, "results.jsonl": results}.items():
        (tmp_path / name).write_bytes(b"\n".join(map(orjson.dumps, lines)))
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet", use_dictionary=False)
    fields = ["--field", "reply", "--id-field", "id"]
    path = ["--field", "response.body.choices[0].message.content", "--id-field", "custom_id"]
    cases = {
        "`--from openai`": (["results.jsonl", "--from", "openai"], ["results.jsonl", *path]),
        "CSV": (["a.csv", *fields], ["a.jsonl", *fields]),
        "Parquet": (["a.parquet", *fields], ["a.jsonl", *fields]),
    }
    schema, accepted = f"--schema={tmp_path / 'schema'}", sum(reply.valid for reply in replies)
    for case, commands in cases.items():
        laps = [[measured(tmp_path, *command, schema) for command in commands] for _ in range(3)]
        assert {run[2] for lap in laps for run in lap} == {accepted}
        ours, theirs = (median(run[0] for run in runs) for runs in zip(*laps, strict=True))
        record(FORMS, f"{case}, {len(rows):,} rows", {OURS: ours, LINES: theirs})


@pytest.mark.skipif(sys.platform != "linux", reason="reads peak memory in Linux's unit")
def test_memory(record, rollouts, tmp_path):
    """Each row has a tool of its own too, so that definitions cannot all be kept."""
    texts, verdicts = rollouts
    copies = -(-FILE_BYTES // len(orjson.dumps([[text, DEFINITIONS] for text in texts])))
    with (tmp_path / "log").open("wb") as file:
        for number, text in enumerate(texts * copies):
            own = {"name": "own", "parameters": {"properties": {f"p{number}": {"type": "string"}}}}
            file.write(orjson.dumps({"reply": text, "tools": [*DEFINITIONS, own]}) + b"\n")
    flags = ["--field", "reply", "--tools-field", "tools", "--allow", "extracted"]
    _, peak, accepted = measured(tmp_path, "log", *flags)
    size = os.path.getsize(tmp_path / "log")
    os.remove(tmp_path / "log")
    assert accepted == copies * sum(verdicts)
    record(MEMORY, f"{size / 1e9:.1f} GB of rollouts with their tools", {OURS: peak, CEILING: 300})
