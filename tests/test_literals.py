"""The Literal types list what the core has. tests/static_types shows what they catch."""

import inspect
import re
from typing import get_args

import jsonladder as jl
from jsonladder import literals
from reference.fix import GRADES
from suites import ROOT

CORE = ROOT / "rust" / "core" / "src"


def words(hint):
    return {hint} if isinstance(hint, str) else set().union(*map(words, get_args(hint)))


def test_grades_and_kinds():
    assert words(literals.Grade) == set(GRADES)
    table = (CORE / "fix.rs").read_text().partition("\nkinds! {")[2].partition("\n}")[0]
    assert words(literals.Kind) == set(re.findall(r'^ +\w+ "(\w+)"', table, re.M))
    assert jl.parse("1", coerce=words(literals.Conversion), deny=words(literals.Kind)).ok


def test_stop_words():
    table = (
        (CORE / "pipeline" / "stop.rs").read_text().partition("fn words")[2].partition("\n    }")[0]
    )
    listed = words(literals.StopWord)
    assert {word.lower() for word in listed} == set(re.findall(r'"(\w+)"', table))
    assert {jl.parse("1", stop=word).stop for word in listed} == words(literals.Stop)


def test_causes():
    texts = [b"\xff", "[" * 2000, "no", "[1 2]", "[1", "1"]
    causes = {jl.parse(text, {"type": "array"}).cause for text in texts}
    causes |= {jl.parse("1", stop=stop).cause for stop in ("refused", "paused", "failed")}
    reply = jl.Reply(stop="complete", tool_calls=[jl.ToolCall("1", name, "{}") for name in "fg"])
    others = jl.parse("1").reject("No."), *(it.result for it in jl.Toolbox({"g": {}}).check(reply))
    causes |= {result.cause for result in (*others, *jl.validate_batch([None], True))}
    rows = jl.validate_calls(["No.", {}, "No."], [[], [], "{"], needs_call=True)
    causes |= {row.cause for row in (*rows, *jl.validate_batch(["1"], {"a": {}}, schema_by=["b"]))}
    assert causes == words(literals.Cause)


def test_options():
    keywords = list(inspect.signature(jl.parse).parameters)[3:]
    assert keywords == list(literals.Options.__annotations__)
