"""A reply that arrives four characters at a time."""

import json
import subprocess
import sys
from pathlib import Path

import jiter
import pytest

import jsonladder
import workloads
from harness import OURS, Job, Target
from samples import sample

JITER, TENTH = "jiter, parsing again", "a tenth of the input"
SNAPSHOTS = {
    name: Job(f"A snapshot after every chunk: {name}", [Target(JITER, each=bound)])
    for name, bound in [("record", 3), ("report", 40), ("code_edit", 15)]
}
EVENTS = Job("Events alone, ten times the input", [Target(TENTH, each=12, cost=True)])
UNDECIDED = Job(
    "A stream that stays undecided, ten times the input", [Target(TENTH, each=15, cost=True)]
)
MEMORY = Job(
    "Memory of a stream, ten times the input", [Target(TENTH, each=12, cost=True)], unit="MB"
)

# What comes first, and what is repeated.
UNDECIDED_RUNS = {
    "a number": ("[0.", "1"),
    "a comment": ('{"a": 1, /* ', "note "),
    "curly quotes": ('{"a": “', "word "),
    "inner quotes": ('{"a": "', 'he said "so" and '),
    "white space after the value": ('{"a": 1}', " "),
    "backticks": ("", "`"),
    "a root that is opened again": ('{"a": 1}', ', "a": 1}'),
    "rivals": ("", '{"a": 1}\n{"a": 2}\n'),
}

# The growth of the process's peak, as the kernel counts it.
PEAK = """
import jsonladder, re, sys
def peak(): return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
before, stream = peak(), jsonladder.Stream()
with open(sys.argv[1], encoding="utf-8") as file:
    while chunk := file.read(4):
        stream.feed(chunk)
        stream.events()
stream.close()
print(peak() - before)
"""


def cut(text):
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def with_snapshots(chunks):
    stream = jsonladder.Stream()
    for chunk in chunks:
        stream.feed(chunk)
        stream.snapshot()
    return stream.close().value


def with_events(chunks):
    stream = jsonladder.Stream()
    for chunk in chunks:
        stream.feed(chunk)
        stream.events()
    return stream.close().data


def parsing_again(chunks):
    buffer = b""
    for chunk in chunks:
        buffer += chunk.encode()
        snapshot = jiter.from_json(buffer, partial_mode="trailing-strings")
    return snapshot


def long_text(name, characters):
    """Many documents in one array, or for "one string" their text as a single value."""
    part = ", ".join(workloads.documents("code_edit" if name == "one string" else name, 5))
    text = f"[{', '.join([part] * (1 + characters // len(part)))}]"
    return json.dumps({"text": text[:characters]}) if name == "one string" else text


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_snapshots(race, name):
    texts, values = sample(name)
    count = 100 if name == "record" else 1
    contenders = {OURS: "ours(text)", JITER: "theirs(text)"}
    chunks = [cut(text) for text in texts[:count]]
    race(
        SNAPSHOTS[name],
        name,
        contenders,
        chunks,
        values[:count],
        ours=with_snapshots,
        theirs=parsing_again,
    )


@pytest.mark.parametrize("characters", [1_000_000, 10_000_000])
@pytest.mark.parametrize("name", ["record", "one string"])
def test_events(race, name, characters):
    text, tenth = long_text(name, characters), long_text(name, characters // 10)
    assert with_events(cut(tenth)) == json.loads(tenth)
    inputs = {OURS: [cut(text)], TENTH: [cut(tenth)]}
    case = f"{name}, {characters // 10**6} MB"
    race(EVENTS, case, dict.fromkeys(inputs, "follow(text)"), inputs, follow=with_events)


@pytest.mark.parametrize("name", UNDECIDED_RUNS)
def test_undecided(race, name):
    first, repeated = UNDECIDED_RUNS[name]
    count = 400_000 // len(repeated)
    inputs = {OURS: [cut(first + repeated * count)], TENTH: [cut(first + repeated * (count // 10))]}
    race(UNDECIDED, name, dict.fromkeys(inputs, "follow(text)"), inputs, follow=with_events)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["record", "one string"])
def test_memory(record, tmp_path, name):
    def peak(characters):
        path = Path(tmp_path, "reply.json")
        path.write_text(long_text(name, characters), encoding="utf-8")
        return float(subprocess.check_output([sys.executable, "-I", "-c", PEAK, path])) / 1000

    record(MEMORY, f"{name}, 10 MB", {OURS: peak(10_000_000), TENTH: peak(1_000_000)})
