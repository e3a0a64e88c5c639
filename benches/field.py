"""Prints what json.loads, json_repair and jsonladder make of published replies of real models.

    python benches/field.py [FILE]

FILE is JSON Lines, gzipped, with a `text` in each row; see tests/data/README.md. Every model was
asked for an object with `reasoning` and `answer`. The replies have no labels, so a value counts as
wrong only where that shows without any: it is no object with an `answer`, or a LaTeX command in it
has become a control character.
"""

import gzip
import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import json_repair

import jsonladder

SUITES = Path(os.environ.get("JSONLADDER_SUITES", Path(__file__).parents[2] / "shared" / "data"))
REPLIES = SUITES / "field-replies.jsonl.gz"
NOTHING = object()
# What JSON makes of common commands: a control character, and the rest of the name.
MANGLED = re.compile(
    "\b[a-z]|\f(rac|orall)|\t(imes|heta|ext[a-z]*{|riangle)|\r(ight|floor|ceil|angle)|\neq [-0-9]"
)
COLUMNS = ["Gives a value", "Wrong shape", "Mangled LaTeX"]


def texts_of(file: Path) -> list[str]:
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        return [json.loads(line)["text"] for line in lines]


def by_json(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return NOTHING


def by_json_repair(text: str) -> Any:
    try:
        value = json_repair.loads(text)
    except (ValueError, RecursionError):
        value = ""
    return NOTHING if value == "" else value


def by_jsonladder(text: str) -> Any:
    result = jsonladder.parse(text)
    return result.value if result.ok else NOTHING


READERS: dict[str, Callable[[str], Any]] = {
    "json.loads": by_json,
    "json_repair": by_json_repair,
    "jsonladder's `parse`": by_jsonladder,
}


def is_mangled(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(is_mangled, [*value, *value.values()]))
    if isinstance(value, list):
        return any(map(is_mangled, value))
    return isinstance(value, str) and bool(MANGLED.search(value))


def tally(read: Callable[[str], Any], texts: list[str]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for value in map(read, texts):
        if value is not NOTHING:
            has_shape = isinstance(value, dict) and "answer" in value
            facts = [True, not has_shape, is_mangled(value)]
            counts.update(column for column, holds in zip(COLUMNS, facts, strict=True) if holds)
    return counts


def main() -> None:
    file = Path(sys.argv[1]) if len(sys.argv) > 1 else REPLIES
    if not file.is_file():
        sys.exit(f"{file} does not exist; pass the file, or set JSONLADDER_SUITES to its folder")
    texts = texts_of(file)
    print(f"| {len(texts):,} replies | {' | '.join(COLUMNS)} |\n|---|{'---:|' * len(COLUMNS)}")
    for name, read in READERS.items():
        counts = tally(read, texts)
        faults = " | ".join(f"{counts[column]:,}" for column in COLUMNS[1:])
        print(f"| {name} | {counts[COLUMNS[0]] / len(texts):.1%} | {faults} |")


if __name__ == "__main__":
    main()
