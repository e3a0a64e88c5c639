"""`jsonladder repair`."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import damage
from command import Folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Folder(tmp_path_factory.mktemp("repair"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_file_or_standard_input_becomes_json(folder, encoding, ending):
    data = "Here:\n```json\n{a: 'é\nb', n: 1.50,}\n```\n".replace("\n", ending).encode(encoding)
    run = folder.run("repair", stdin=data)
    assert (run.status, run.stdout, run.stderr) == (0, '{"a": "é\\nb", "n": 1.50}\n', "")
    assert folder.run("repair", folder.write("reply", data)) == run


@settings(max_examples=settings().max_examples // 2)
@given(damage.documents, damage.layouts, st.integers(0, 4))
def test_indent_lays_out_as_json_does(folder, value, layout, indent):
    run = folder.run("repair", "--indent", str(indent), stdin=json.dumps(value, **layout).encode())
    assert run.stdout == json.dumps(value, indent=indent) + "\n"


def test_indent_keeps_the_spelling_of_numbers(folder):
    run = folder.run("repair", "--indent", "1", stdin=b"[1.50, 1E400, [ ]]")
    assert run.stdout == "[\n 1.50,\n 1E400,\n []\n]\n"


@pytest.mark.parametrize(
    ("data", "arguments", "status", "words"),
    [
        (b"", [], 1, "No JSON found"),
        (b'{"a": 1 "b": 2}', [], 1, "--allow guessed would accept it"),
        (b'{"a": [1', [], 1, "--allow truncated would accept it"),
        (b"[1,]", ["--allow", "exact"], 1, "standard input:1:"),
        (b"[" * 100_000, [], 1, "nesting"),
        (b'{"items": [1]}', ["--schema", "schema.json"], 1, "\n  $.items[0]: 1 is not of type"),
        (b'["\xff"]', [], 2, "is not UTF-8"),
        (b"", ["absent"], 2, "absent: No such file"),
    ],
    ids=range(8),
)
def test_without_acceptable_json_nothing_is_written(folder, data, arguments, status, words):
    run = folder.run("repair", *arguments, stdin=data)
    assert (run.status, run.stdout) == (status, "")
    assert words in run.stderr


def test_explain_points_at_each_fix(folder):
    text = '{"中": True,\n\t"b": "\x1b[2J", "long": "' + "x" * 100 + '",}'
    run = folder.run("repair", folder.write("r", text), "--explain", "--allow", "guessed")
    lines = run.stderr.splitlines()
    assert lines[:3] == [
        "r:1:7: normalized: true, false or null in another spelling [python_literal]",
        ' 1 | {"中": True,',
        "   |        ^^^^",
    ]
    assert lines[4].startswith(' 2 |     "b": "\\u001b[2J"')
    assert lines[10:] == [
        f' 2 | ...{"x" * 49}",}}',
        f"   | {' ' * 53}^",
        "grade: normalized, with 3 fixes",
    ]
    assert json.loads(run.stdout)["中"] is True
