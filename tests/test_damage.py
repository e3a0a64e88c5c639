"""A value that shows damage is refused by every entry point, and healthy data by none."""

import ast
import json
import sysconfig
from pathlib import Path

import pytest

import jsonladder as jl
from command import Folder, jsonl
from suites import ROOT

DAMAGED = [
    ("duplicate_key", '{"a": "pass", "a": "fail"}'),
    ("suspicious_escape", r'{"a": "src\tests\run.py"}'),
    ("suspicious_escape", r'{"a": "\bword\b"}'),
    ("suspicious_escape", r'{"a": "src\\tests\run.py"}'),
    ("suspicious_escape", r'{"a": "python .\train.py"}'),
    ("suspicious_escape", r'{"a": "\tau = RC"}'),
    ("elision", '{"a": [1, // und 400 weitere\n]}'),
    ("elision", '{"a": [ /* 省略 */ ]}'),
    ("elision", 'So far:\n{"reasoning": "...", "a": 12}'),
    ("swallowed_markup", '{"a": "x</a><parameter name=\\"b\\">1"}'),
    ("split_number", '{"a": [\n  1,200,\n  950\n]}'),
    ("terminal_code", '{"a": "\x1b[1mx"}'),
]


def closed(text, **options):
    stream = jl.Stream({}, **options)
    for character in text:
        stream.feed(character)
    return stream.close()


ENTRY_POINTS = {
    "parse": lambda text, **options: jl.parse(text, **options),
    "bytes": lambda text, **options: jl.parse(text.encode(), {"type": "object"}, **options),
    "parse_all": lambda text, **options: jl.parse_all(text, **options)[0],
    "batch": lambda text, **options: jl.validate_batch([text], {}, **options)[0],
    "stream": closed,
}


@pytest.mark.parametrize("read", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
@pytest.mark.parametrize(("kind", "text"), DAMAGED)
def test_damage_refuses_until_it_is_allowed(read, kind, text):
    result = read(text)
    assert (result.cause, kind in [one.kind for one in result.warnings]) == ("repair_refused", True)
    assert not read(text, deny={"bom"})
    assert read(text, allow={kind}).value == read(text, allow="guessed").value == result.data
    assert not read(text, allow="guessed", deny={kind})


@pytest.mark.parametrize(("kind", "text"), DAMAGED)
def test_only_loads_without_a_schema_takes_all_that_json_does(kind, text):
    with pytest.raises(jl.RepairRefusedError, match=kind):
        jl.loads(text, schema={})
    try:
        expected = json.loads(text)
    except ValueError:
        with pytest.raises(jl.RepairRefusedError, match=kind):
            jl.loads(text)
    else:
        assert jl.loads(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1, "a": 1}',
        '{\n  "a": 1, // the rest, etc.\n  "b": 2 // more\n}',
        "[[1,200],[3,400]]",
        '{"tokens": ["...", "a"], "tag": "<b>", "n": 1}',
        json.dumps({"a": "Close it with </parameter> and go on."}),
    ],
)
def test_what_only_looks_like_damage_is_accepted(text):
    assert jl.parse(text).ok
    assert jl.parse(f"Here it is:\n{text}").ok


@pytest.mark.parametrize(
    "string", ["\top := x", 'f() {\n\top{"a"}\n}', "$$\ne^{i\\pi}", "a\tb.txt\n1\tc.txt\n"]
)
def test_guard_takes_healthy_escapes(string):
    assert jl.guard(json.dumps({"s": string}), {}, stop="complete").value == {"s": string}


def test_feedback_spells_out_either_meaning():
    feedback = jl.guard(r'{"s": "C:\temp"}', {}, stop="complete").feedback()
    for spelling, meant in [(r"\\t", "C:\\temp"), (r"\u0009", "C:\temp")]:
        assert spelling in feedback
        assert jl.guard(f'{{"s": "C:{spelling}emp"}}', {}, stop="complete").value == {"s": meant}


def sources():
    library = Path(sysconfig.get_path("stdlib"))
    files = [*library.glob("*.py"), *ROOT.glob("rust/*/src/**/*.rs"), ROOT / "Makefile"]
    return [file.read_text(encoding="utf-8") for file in files]


def test_source_code_that_is_escaped_properly_comes_back():
    for source in sources():
        text = json.dumps({"content": source, "tabbed": source[:9000].replace("    ", "\t")})
        assert jl.parse(text).value == jl.guard(text, {}, stop="stop").value == json.loads(text)


def test_source_code_that_is_half_escaped_is_not_accepted_with_a_change():
    functions = []
    for file in Path(sysconfig.get_path("stdlib")).glob("*.py"):
        source = file.read_text(encoding="utf-8")
        lines = source.splitlines(keepends=True)
        nodes = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.FunctionDef)]
        functions += ["".join(lines[node.lineno - 1 : node.end_lineno]) for node in nodes]
    written = [(it, it.replace('"', '\\"')) for it in functions if "\\" in it]
    results = [(meant, jl.parse(f'{{"content": "{text}"}}')) for meant, text in written]
    changed = [meant for meant, it in results if it.ok and it.value != {"content": meant}]
    assert len(results) > 300
    assert len(changed) <= len(results) / 100


@pytest.mark.parametrize("content", [r"alert('it\'s')", r"sed 's/\(.*\)\n/x/'"])
def test_code_on_one_line_that_shows_it_was_not_escaped_is_a_guess(content):
    assert jl.parse(f'{{"code": "{content}"}}').grade == "guessed"


def test_warnings_show_in_bulk(tmp_path):
    texts = ['{"id": 1, "id": 2}', '{"id": 1}\nBut that is wrong.', '{"id": 1}', '{"id": 1 "x": 2}']
    batch = jl.validate_batch(texts, {"type": "object"})
    summary, column = batch.summary(), [["duplicate_key"], ["amid_prose"], [], []]
    assert (summary.warnings, summary.warned) == ({"duplicate_key": 1, "amid_prose": 1}, 1)
    assert "amid_prose" in str(summary)
    assert batch.to_arrow()["warnings"].to_pylist() == column

    folder = Folder(tmp_path)
    folder.write("in", jsonl(*({"reply": text} for text in texts)))
    run = folder.check("in", "--field", "reply", "--report", "r.html", "--summary-json", "s.json")
    assert [record.get("warnings", []) for record in run.records] == column
    assert json.loads((tmp_path / "s.json").read_text())["warnings"] == summary.warnings
    report = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "amid_prose" in run.stdout
    assert all(words in report for words in ["amid_prose", "--allow guessed", "duplicate_key"])
