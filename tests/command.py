"""Running the command in a folder that holds `schema.json`."""

import io
import json
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from jsonladder.cli import main
from replies import SCHEMA

COMMAND = [sys.executable, "-m", "jsonladder"]
STANDARDS = {"--schema", "--tools", "--tools-field"}


@dataclass
class Run:
    status: int
    stdout: str
    stderr: str
    accepted: list | None
    rejected: list | None

    @property
    def records(self):
        return sorted(self.accepted + self.rejected, key=lambda record: record["line"])

    @property
    def verdicts(self):
        return [(r["line"], r.get("grade") or r["cause"]) for r in self.records]


class Folder:
    def __init__(self, path):
        self.path = path
        self.write("schema.json", json.dumps(SCHEMA))

    def write(self, name, content):
        (self.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    def names(self):
        return sorted(path.name for path in self.path.iterdir())

    def run(self, *arguments, stdin=b""):
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        given = io.TextIOWrapper(io.BytesIO(stdin))
        with (
            chdir(self.path),
            mock.patch.multiple(sys, stdin=given, path=sys.path[:]),
            redirect_stdout(out),
            redirect_stderr(err),
        ):
            status = main(arguments)
            written = map(_records, [Path("accepted.jsonl"), Path("rejected.jsonl")])
            return Run(status, *(text.buffer.getvalue().decode() for text in (out, err)), *written)

    def check(self, *arguments, stdin=b""):
        outputs = ["--out", "accepted.jsonl", "--rejects", "rejected.jsonl"]
        schema = ["--schema", "schema.json"] * STANDARDS.isdisjoint(arguments)
        return self.run("check", *schema, *outputs, *arguments, stdin=stdin)

    def refusal(self, *arguments):
        """The one line of a check that cannot run, and so leaves nothing behind."""
        before, run = self.names(), self.check(*arguments)
        assert (run.status, run.stdout, self.names()) == (2, "", before), run
        assert run.stderr.count("\n") == 1, run.stderr
        return run.stderr


def jsonl(*rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def _records(path):
    if not path.exists():
        return None
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
