"""jsonladder.compat, with the json_repair package as the oracle for its conventions."""

import inspect
import io

import json_repair as peer
import pydantic
import pytest

import jsonladder as jl
from jsonladder.compat import extract_json_object, json_repair
from jsonladder.compat.json_repair import from_file, load, loads, repair_json

COUNT = {
    "type": "object",
    "properties": {"n": {"type": "integer"}, "day": {"type": "string", "format": "date"}},
    "required": ["n"],
}


class Count(pydantic.BaseModel):
    n: int


@pytest.mark.parametrize("name", ["repair_json", "loads", "load", "from_file"])
def test_signatures(name):
    def parameters(module):
        signature = inspect.signature(getattr(module, name))
        return [(p.name, p.kind, p.default) for p in signature.parameters.values()]

    assert parameters(json_repair) == parameters(peer)


def test_exports():
    assert sorted(json_repair.__all__) == sorted(peer.__all__)


@pytest.mark.parametrize(
    "options",
    [{}, {"return_objects": True}, {"ensure_ascii": False, "indent": 1, "sort_keys": True}],
)
@pytest.mark.parametrize(
    "text",
    [
        "",
        "no data here",
        '""',
        "null",
        "0",
        "[]",
        '{"é":1.50,"a":1e3}',
        "```json\n{b: 'x', a: [1, 2,],}\n```",
        '{"a": 1 "b": 2}',
        '{"a": [1, 24',
        '{"a": "unfinish',
        "The list is [1, 2, 3] as asked",
        '{"a": 1}{"b": 2}',
        '{"a": 1}\n{"a": 2}',
        '{"a": 1},\n{"a": 2},\n{"a": 3}',
        '{"a": 1}\n{"a": 2}, {"a": 3}',
        '{"a": 1}\n{"a": 2}\n{"b": 3}',
        '{"a": [1]}\n{"a": [2, 3]}',
        '{"a": 1}\n{"a": "x"}',
        '{"a": 1}\n{"b": "cut',
        '{"a": 1}, {"a": 2}, {"a": 3',
        '{"a": 1}, {"a": 1}',
        '{"a":}',
        "{'a':}",
        '{"é": , "b": 2}',
        '{"x": {"a":}, "y": [{"b":}]}',
        '{"a":"b":"c"}',
        '{"a":"b":"c", "d": 1}',
    ],
)
def test_returns_what_the_peer_returns(text, options):
    assert repair_json(text, **options) == peer.repair_json(text, **options)


@pytest.mark.parametrize("text", ["", "no data here", '{"a": 1}'])
def test_logging_with_nothing_to_log(text):
    assert repair_json(text, logging=True) == peer.repair_json(text, logging=True)


@pytest.mark.parametrize("given", [str, str.encode])
def test_logging_names_each_fix(given):
    value, [entry] = loads(given('{"mill": "Upper" "stones": 2}'), logging=True)
    assert value == {"mill": "Upper", "stones": 2}
    assert entry.keys() == {"text", "context"}
    assert entry["text"].startswith("missing_comma: ")
    assert '"Upper" "stones"' in entry["context"]


def test_options_that_change_no_result():
    text = '{"a": "line\\n'
    tuned = repair_json(text, skip_json_loads=True, chunk_length=2, stream_stable=True)
    assert tuned == repair_json(text) == peer.repair_json(text, stream_stable=True)


@pytest.mark.parametrize("given", [str, str.encode])
def test_no_key_is_lost_with_its_value(given):
    value, log = loads(given('{"é":\n"b": 1, "c":}'), logging=True)
    assert value == {"é": "", "b": 1, "c": ""}
    assert [entry["text"].partition(":")[0] for entry in log] == ["missing_value"] * 2


def test_open_files():
    assert load(io.StringIO("[1, 2,")) == [1, 2]
    assert load(io.StringIO("")) == ""
    assert repair_json("[1]", json_fd=io.StringIO("[2,")) == "[2]"


def test_a_file_with_a_bom_and_crlf_reads_like_a_clean_one(tmp_path):
    clean, windows = tmp_path / "clean.json", tmp_path / "windows.json"
    text = '{"é": "a\nb",\n}\n'
    clean.write_bytes(text.encode())
    windows.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert from_file(clean) == {"é": "a\nb"}
    assert from_file(str(windows), logging=True) == from_file(clean, logging=True)


@pytest.mark.parametrize("text", ['{"a" 1}', '{"a": 1', '{"a": 1}{"b": 1}'])
def test_strict_refuses_to_guess(text):
    with pytest.raises(jl.DecodeError):
        loads(text, strict=True)


@pytest.mark.parametrize("text", ["So: {a: 'x',}", "hello"])
def test_strict_reads_what_is_certain(text):
    assert loads(text, strict=True) == peer.loads(text, strict=True)


@pytest.mark.parametrize("schema", [COUNT, Count, jl.Schema(COUNT)])
def test_schema_converts_and_gives_plain_data(schema):
    assert loads('{n: "7"', schema=schema) == {"n": 7}
    assert repair_json('{"n": "7"}', schema=schema) == '{"n": 7}'


def test_schema_does_not_assert_formats():
    text = '{"n": 1, "day": "soon"}'
    assert loads(text, schema=COUNT) == peer.loads(text, schema=COUNT)


@pytest.mark.parametrize(
    ("text", "schema", "error"),
    [
        ('{"n": "many"}', COUNT, jl.ValidationError),
        ('{"n": "many"', Count, jl.ValidationError),
        ("{}", COUNT, jl.ValidationError),
        ("1", False, jl.ValidationError),
        ("hello", COUNT, jl.NoJSONError),
    ],
)
def test_schema_raises_for_what_does_not_fit(text, schema, error):
    with pytest.raises(error):
        loads(text, schema=schema)


@pytest.mark.parametrize(
    ("options", "error", "named"),
    [
        ({"schema": COUNT, "schema_repair_mode": "salvage"}, NotImplementedError, "salvage"),
        ({"schema_repair_mode": "gentle"}, ValueError, "gentle"),
        ({"schema": COUNT, "strict": True}, ValueError, "strict"),
        ({"indnet": 2}, TypeError, "indnet"),
    ],
)
def test_an_option_that_is_not_honoured_raises(options, error, named):
    with pytest.raises(error, match=named):
        repair_json('{"n": 1}', **options)


def test_a_limit_is_not_mistaken_for_nothing():
    with pytest.raises(jl.LimitError):
        loads("[" * 5000)


@pytest.mark.parametrize(
    "text",
    [
        '{"a": "}"}',
        b'{"a": "}"}',
        'For {name}, see [1]:\n```json\n{"a": "}",}\n```\nUse {braces} with care.',
        '<think>{"a": 0}</think>{"a": "}"}',
    ],
)
def test_extract_json_object(text):
    assert extract_json_object(text) == {"a": "}"}


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("nothing", jl.NoJSONError),
        ('[{"a": 1}]', jl.ValidationError),
        ("null", jl.ValidationError),
        ('{"a": {"b": 1}, "c": "cu', jl.TruncatedError),
        ('{"a": 1}\n{"a": 2}', jl.RepairRefusedError),
    ],
)
def test_extract_json_object_refuses(text, error):
    with pytest.raises(error):
        extract_json_object(text)


def test_extract_json_object_takes_options():
    assert extract_json_object('{"a": "cu', allow="truncated") == {"a": "cu"}
