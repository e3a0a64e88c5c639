"""Prints what `read_reply` and `Toolbox.check` make of published tool calls of real models.

    python benches/field_calls.py [FILE]

FILE is JSON Lines, gzipped, with `tools` and `text` in each row. The replies have no labels, so
Python's own `ast` and `json` are the oracle: a reply is plain if they read it as calls of the
tools, with keyword arguments that are literals and meet the schema.
"""

import ast
import gzip
import json
import os
import re
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import jsonschema

import jsonladder

SUITES = Path(os.environ.get("JSONLADDER_SUITES", Path(__file__).parents[2] / "shared" / "data"))
REPLIES = SUITES / "field-calls.jsonl.gz"
MARKERS = re.compile(r"</?tool_call>|<end_of_turn>|<\|python_tag\|>|^```\w*\n|```$")
KEYS = ("parameters", "arguments", "params")
CONSTANTS = {"true": True, "false": False, "null": None}
Calls = list[tuple[str, Any]]


class _JsonConstants(ast.NodeTransformer):
    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Constant(CONSTANTS[node.id]) if node.id in CONSTANTS else node


def _by_ast(text: str) -> Calls:
    calls = []
    for statement in ast.parse(text).body:
        value = statement.value if isinstance(statement, ast.Expr) else statement
        for call in value.elts if isinstance(value, ast.List | ast.Tuple) else [value]:
            if not isinstance(call, ast.Call) or call.args:
                raise ValueError("no call with keywords alone")
            literals = {
                it.arg: ast.literal_eval(_JsonConstants().visit(it.value)) for it in call.keywords
            }
            calls.append((ast.unparse(call.func), json.loads(json.dumps(literals))))
    return calls


def _by_json(text: str) -> Calls:
    calls = []
    while text:
        value, end = json.JSONDecoder().raw_decode(text)
        for call in value if isinstance(value, list) else [value]:
            calls.append((call["name"], next(call[key] for key in call if key in KEYS)))
        text = text[end:].lstrip(",; \n")
    return calls


def oracle(text: str) -> Calls | None:
    """The calls that are all of a reply. None if neither reader takes it."""
    for read in _by_json, _by_ast:
        try:
            return read(MARKERS.sub("", text.strip()).strip())
        except (ValueError, SyntaxError, TypeError, KeyError, AttributeError, StopIteration):
            continue
    return None


def is_plain(calls: Calls, tools: dict[str, Any]) -> bool:
    def is_valid(name: str, arguments: Any) -> bool:
        return name in tools and jsonschema.Draft202012Validator(tools[name]).is_valid(arguments)

    return bool(calls) and all(is_valid(*call) for call in calls)


def outcomes(row: dict[str, Any]) -> list[str]:
    toolbox = jsonladder.Toolbox(row["tools"])
    checked = toolbox.check(jsonladder.read_reply(row["text"], toolbox, stop="complete"))
    approved = [(it.call.name, it.call.arguments) for it in checked if it.ok]
    meant = oracle(row["text"])
    if meant is None:
        return ["beyond the oracle"]
    is_whole = is_plain(meant, row["tools"])
    found = {
        "plain": is_whole,
        "approved": is_whole and approved == meant,
        "wrong": any(call not in meant for call in approved),
        "vanished": bool(meant) and not checked,
    }
    return [name for name, holds in found.items() if holds]


def tally(file: Path) -> Counter[str]:
    counts: Counter[str] = Counter()
    with gzip.open(file, "rt", encoding="utf-8") as lines:
        for line in lines:
            counts.update(["replies", *outcomes(json.loads(line))])
    return counts


def main() -> None:
    file = Path(sys.argv[1]) if len(sys.argv) > 1 else REPLIES
    if not file.is_file():
        sys.exit(f"{file} does not exist; pass the file, or set JSONLADDER_SUITES to its folder")
    counts = tally(file)
    print(
        "| Replies | Plain | Of those, approved | With a wrong call approved | With calls unseen |"
    )
    print("|---:|---:|---:|---:|---:|")
    share = counts["approved"] / counts["plain"]
    cells = [
        f"{counts['replies']:,}",
        f"{counts['plain']:,}",
        f"{share:.2%}",
        counts["wrong"],
        counts["vanished"],
    ]
    print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
