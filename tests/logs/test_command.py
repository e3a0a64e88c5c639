"""`check` and `retry` on logs: tool calls, several schemas, responses in a field, and shards."""

import csv
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

import damage
from command import Folder, jsonl
from jsonladder.cli import _array, _batch_requests
from logs.samples import (
    BAD,
    DEFINITIONS,
    GOOD,
    OSLO,
    UNKNOWN,
    WEATHER,
    completion,
    hermes,
    message,
    user,
)

DELETE = ("delete_city", OSLO)
ONE, TWO = message(content='{"id": 1}'), message(content='{"id": "x"}')


@pytest.fixture
def folder(tmp_path):
    folder = Folder(tmp_path)
    folder.write("tools.json", json.dumps(DEFINITIONS))
    folder.write("weather.json", json.dumps(WEATHER))
    return folder


def log(*rows):
    return jsonl(*rows).encode()


def verdicts(run):
    return [verdict for _, verdict in run.verdicts]


def write_table(folder, name, rows):
    if name.endswith(".parquet"):
        pq.write_table(pa.Table.from_pylist(rows), folder.path / name)
    elif name.endswith(".csv"):
        writer = csv.DictWriter(text := io.StringIO(), rows[0])
        writer.writeheader()
        writer.writerows({key: json.dumps(value) for key, value in row.items()} for row in rows)
        folder.write(name, text.getvalue())
    else:
        folder.write(name, json.dumps(rows) if name.endswith(".json") else jsonl(*rows))
    return name


@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv", "a.parquet"])
@pytest.mark.parametrize("tools", [["--tools", "tools.json"], ["--tools-field", "tools"]])
def test_conversations_in_every_format(folder, name, tools):
    calls = [[GOOD, DELETE], [BAD], [UNKNOWN], []]
    rows = [{"messages": [user(), message(*some)], "tools": DEFINITIONS} for some in calls]
    write_table(folder, name, rows)
    for field in (["--field", "messages"], [])[: 1 if name == "a.csv" else 2]:
        run = folder.check(name, *tools, *field, "--report", "page.html")
        assert verdicts(run) == ["exact", "schema", "unknown_tool", "exact"]
        assert [call["name"] for call in run.accepted[0]["value"]] == ["weather", "delete_city"]
        assert [call["cause"] for call in run.rejected[1]["calls"]] == ["unknown_tool"]
        assert "2  weather      50.0% accepted; 1 schema" in run.stdout
        assert "Calls, by tool" in (folder.path / "page.html").read_text()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", json.dumps({"model": "m", "tools": DEFINITIONS})),
        ("a.json", json.dumps({"weather": WEATHER})),
        ("a.json", json.dumps(DEFINITIONS[0])),
        ("a.jsonl", "\ufeff" + jsonl(*DEFINITIONS)),
        ("a.py:TOOLS", "def weather(city: str, days: int = 1): ...\nTOOLS = [weather]"),
    ],
)
def test_files_of_tools(folder, name, content):
    folder.write(name.partition(":")[0], content)
    run = folder.check("--tools", name, stdin=log(hermes(GOOD), hermes(("weather", {})), "No."))
    assert verdicts(run) == ["extracted", "schema", "exact"]


def test_the_options_for_calls(folder):
    rows = log(hermes(GOOD), '[TOOL_CALLS]weather[ARGS]{"city": "Oslo"}', hermes(GOOD)[:-12])
    flags = ["--call-format", "hermes", "--needs-call", "--allow", "extracted"]
    run = folder.check("--tools", "tools.json", *flags, "--out", "a.parquet", stdin=rows)
    assert [record["cause"] for record in run.rejected] == ["no_call", "repair_refused"]
    (value,) = pq.read_table(folder.path / "a.parquet")["value"].to_pylist()
    assert value == [{"name": "weather", "arguments": json.dumps(OSLO)}]


@pytest.mark.parametrize(
    ("form", "flags"),
    [
        (lambda call: completion(message(call)), ["--from", "openai"]),
        (lambda call: {"r": message(call)}, ["--field", "r"]),
        (lambda call: {"r": f"[TOOL_CALLS]{call[0]}[ARGS]{json.dumps(call[1])}"}, ["--field", "r"]),
    ],
)
def test_a_schema_does_not_pass_over_a_call_s_name(folder, form, flags):
    flags = ["--schema", "weather.json", *flags]
    mixed = folder.write("mixed", log(form(GOOD), form(DELETE)))
    assert "several tools (delete_city, weather)" in folder.refusal(mixed, *flags)
    assert folder.check(*flags, stdin=log(form(DELETE))).accepted[0]["tool"] == "delete_city"
    run = folder.check(mixed, *flags, "--answer-tool", "weather")
    assert [(it["tool"], it.get("cause")) for it in run.records] == [
        ("weather", None),
        ("delete_city", "unknown_tool"),
    ]


def test_a_table_gets_a_column_for_tools_once_there_is_one(folder, monkeypatch):
    monkeypatch.setattr("jsonladder.cli._parquet_output.ROW_GROUP_BYTES", 1)
    rows = [{"r": json.dumps(OSLO), "tool": 1}, {"r": message(GOOD), "tool": 2}]
    names = [folder.write(f"{n}.jsonl", log(row)) for n, row in enumerate(rows)]
    flags = ["--schema", "weather.json", "--field", "r", "--keep", "tool", "--out", "a.parquet"]
    folder.check(*names, *flags)
    table = pq.read_table(folder.path / "a.parquet").to_pydict()
    assert (table["tool"], table["_tool"]) == ([1, 2], [None, "weather"])


def test_a_schema_for_each_row(folder):
    rows = [("a/b", "{id: 1}"), ("w", OSLO), ("w", "{id: 1}"), ("poem", "{}"), (None, "{}")]
    name = folder.write("in", jsonl(*({"task": task, "r": reply} for task, reply in rows)))
    flags = ["--schema", "a/b=schema.json", "--schema", "w=weather.json", "--schema-by", "task"]
    run = folder.check(name, *flags, "--field", "r", "--report", "page.html")
    assert verdicts(run) == ["normalized", "exact", "schema", "unknown_schema", "unknown_schema"]
    assert [record["schema"] for record in run.records] == [task for task, _ in rows]
    assert "'poem'" in run.rejected[1]["message"]
    assert "t-w.parquet" in folder.check(name, *flags, "--field", "r", "--out", "t.parquet").stderr
    values = [pq.read_table(folder.path / f"t-{it}.parquet")["value"] for it in ("a%2Fb", "w")]
    assert [it.to_pylist() for it in values] == [
        [{"id": 1, "items": None}],
        [OSLO | {"days": None}],
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--schema", "schema.json", "--schema", "weather.json"], "given twice"),
        (["--schema", "a=schema.json"], "--schema-by"),
        (["--schema", "schema.json", "--schema-by", "r"], "as NAME=FILE"),
        (["--schema", "a=schema.json", "--schema-by", "task"], "no row has a field 'task'"),
        (["--tools-field", "tools"], "no row has a field 'tools'"),
        (["--tools", "schema.json"], "--tools schema.json"),
        (["--tools", "tools.json", "--allow", "guessed"], "admits no guess"),
        (["--tools", "tools.json", "--call-format", "x"], "--call-format must be"),
        (["--tools", "tools.json", "--out", "tools.json"], "would overwrite an input"),
        (["--needs-call"], "goes with --tools"),
        (["absent-*.jsonl"], "no file matches"),
    ],
)
def test_what_cannot_run(folder, flags, words):
    assert words in folder.refusal(folder.write("in", jsonl({"r": "{}"})), *flags, "--field", "r")


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.parquet"])
def test_every_choice_of_a_response_in_a_field(folder, name):
    rows = [{"response": completion(ONE, TWO)}, {"response": completion(ONE, finish="odd")}]
    write_table(folder, name, rows)
    run = folder.check(name, "--from", "openai", "--field", "response")
    found = [(it.get("choice"), it.get("cause")) for it in run.records]
    assert (found, run.status) == ([(0, None), (1, "schema"), (None, "failed")], 1)
    assert "odd" in run.rejected[1]["message"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_a_star_stands_for_each_element(folder, name):
    write_table(folder, name, [completion(ONE, TWO), completion(ONE, finish="odd"), completion()])
    flags = ["--field", "choices[*].message.content", "--stop-field", "choices[*].finish_reason"]
    run = folder.check(name, *flags)
    found = [(it["line"], it.get("index"), it.get("cause")) for it in run.records]
    assert found == [(1, 0, None), (1, 1, "schema"), (2, 0, "failed"), (3, None, "missing_field")]
    assert "'odd'" in run.rejected[1]["message"]


def test_content_blocks(folder):
    blocks = [{"type": "thinking", "thinking": "[2]"}, {"type": "text", "text": '{"id": 1}'}]
    rows = [{"r": blocks}, {"r": {"type": "ai", "content": blocks}}]
    run = folder.check("--field", "r", stdin=log(*rows))
    assert [record["value"] for record in run.accepted] == [{"id": 1}] * 2


def test_folders_and_patterns_of_shards(folder):
    (folder.path / "logs/day=2").mkdir(parents=True)
    rows = [log({"id": n}) for n in range(4)]
    packed = b"".join(pa.compress(it, "zstd", asbytes=True) for it in (rows[0][:3], rows[0][3:]))
    names = [
        folder.write("logs/a.jsonl.zst", packed),
        folder.write("logs/b.jsonl.gz", gzip.compress(rows[1])),
        folder.write("logs/day=2/part-0", rows[2]),
        folder.write("logs/z.json", b"[" + rows[3] + b"]"),
    ]
    for other in ("_SUCCESS", ".a.crc", "README.md"):
        folder.write(f"logs/{other}", "No.")
    run = folder.check("logs", "--schema", folder.write("logs/own.json", "{}"))
    assert [(it["file"], it["value"]["id"]) for it in run.accepted] == [
        *zip(names, range(4), strict=True)
    ]
    assert (run.status, "README.md is left out" in run.stderr) == (0, True)
    assert [it["file"] for it in folder.check("**/part-*").accepted] == names[2:3]
    folder.check("logs/*.jsonl.*", "--out", "out.jsonl.zst")
    assert pa.input_stream(folder.path / "out.jsonl.zst").read().count(b"\n") == 2
    folder.write(names[0], packed[:-4])
    assert "damaged zstd" in folder.check("logs/a*").stderr


@given(st.lists(damage.documents, max_size=5), st.sampled_from([None, 1]), st.integers(1, 40))
def test_an_array_gives_its_elements_in_any_chunks(elements, indent, size):
    data = ("\ufeff" + json.dumps(elements, indent=indent).replace("\n", "\r\n")).encode()
    chunks = (data[at : at + size] for at in range(0, len(data), size))
    lines = [
        (number, json.dumps(json.loads(line)))
        for first, block in _array.blocks("a", chunks)
        for number, line in enumerate(block.split(b"\n"), first)
    ]
    assert lines == list(enumerate(map(json.dumps, elements), 1))


def test_an_array_keeps_the_spelling_and_costs_only_bad_rows(folder):
    folder.write("a", b'[{"id": 1,\n "x": 1.10},\n"{id: 2}", {"id": 3, "id": 4}, "\xff"]')
    assert verdicts(folder.check("a")) == ["exact", "normalized", "repair_refused", "encoding"]
    assert '"x": 1.10' in (folder.path / "accepted.jsonl").read_text()


@pytest.mark.parametrize("end", ["", ",", ",]", ', {"id"', " {}]", "]\n[]"])
def test_a_damaged_array_is_no_success(folder, end):
    assert "damaged JSON array" in folder.refusal(folder.write("a", '[\n{"id": 1}' + end))


@pytest.mark.parametrize("head", [{}, {"$id": "https://example.com/a/main.json"}])
@pytest.mark.parametrize("flags", [[], ["--dialect", "openai_chat"]])
def test_a_schema_refers_to_the_files_beside_it(folder, head, flags):
    (folder.path / "s/parts").mkdir(parents=True)
    main = head | {"type": "object", "properties": {"on": {"$ref": "parts/a.json#/$defs/on"}}}
    folder.write("s/main.json", json.dumps(main))
    folder.write("s/parts/a.json", json.dumps({"$defs": {"on": {"$ref": "../../day.json"}}}))
    folder.write("day.json", json.dumps({"type": "string", "format": "date"}))
    rows = log({"on": "2026-01-02"}, {"on": "today"}, {"on": []}, {"on": None})
    flags = ["--schema", "s/main.json", *flags]
    expected = ["exact", "schema", "schema", "exact" if "--dialect" in flags else "schema"]
    assert verdicts(folder.check(*flags, "--report", "page.html", stdin=rows)) == expected
    assert verdicts(folder.check(*flags, "--no-formats", stdin=rows))[1:3] == ["exact", "schema"]
    folder.check(*flags, "--out", "a.parquet", stdin=rows)
    assert pq.read_schema(folder.path / "a.parquet").field("value").type[0].type == pa.date32()


def retried(folder, *flags, provider="openai"):
    run = folder.run("retry", "rejected.jsonl", "--from", provider, "--out", "new.jsonl", *flags)
    files = sorted(folder.path.glob("new*.jsonl"), key=lambda file: (len(file.name), file.name))
    return run, [[json.loads(line) for line in it.read_text().splitlines()] for it in files]


@pytest.mark.parametrize("form", [dict, json.dumps, lambda body: {"url": "/v1", "body": body}])
def test_retry_takes_the_request_from_the_row(folder, form):
    request = form({"model": "m", "messages": [user()], "stream": True})
    responses = [completion(ONE), completion(ONE, TWO, TWO)]
    rows = [{"request": request, "response": one} for one in responses] + [{"response": {}}]
    folder.check("--from", "openai", "--field", "response", "--keep", "request", stdin=log(*rows))
    run, ((line,),) = retried(folder)
    assert (line["custom_id"], line["url"]) == ("line-2", "/v1/chat/completions")
    assert (list(line["body"]), line["body"]["messages"][:2]) == (
        ["model", "messages"],
        [user(), TWO],
    )
    assert "1 left out, whose request" in run.stdout
    assert "--keep sent=FIELD" in retried(folder, "--request-field", "sent")[0].stderr


def test_retry_answers_each_call_of_a_logged_message(folder):
    row = {"id": 7, "request": {"model": "m", "messages": [user()]}, "r": message(GOOD, BAD)}
    flags = ["--tools", "tools.json", "--field", "r", "--id-field", "id", "--keep", "request"]
    folder.check(*flags, stdin=log(row, row | {"id": 8, "r": [user(), row["r"]]}))
    run, ((line,),) = retried(folder)
    assert "1 left out, which are whole conversations" in run.stdout
    _, turn, *answers = line["body"]["messages"]
    assert (line["custom_id"], turn["tool_calls"]) == ("7", row["r"]["tool_calls"])
    assert [("at least 1" in it["content"], it["role"]) for it in answers] == [(True, "tool")] * 2


def rejects_of(folder, bodies):
    record = {"cause": "failed", "message": "", "text": ""}
    records = (record | {"line": line, "request": body} for line, body in enumerate(bodies))
    folder.write("rejected.jsonl", jsonl(*records))


def test_retry_keeps_to_the_limits_of_a_file(folder):
    chat, other = {"model": "a", "messages": []}, {"model": "b", "messages": []}
    rejects_of(folder, [chat, other, {"model": "a", "input": ""}, *[chat] * 50_000])
    run, files = retried(folder)
    assert list(map(len, files)) == [50_000, 1, 1, 1]
    assert "new.jsonl (50,000), new-2.jsonl (1)" in run.stderr


def test_retry_keeps_to_the_size_of_a_file(folder, monkeypatch):
    small = _batch_requests.APIS["anthropic"]._replace(size=200)
    monkeypatch.setitem(_batch_requests.APIS, "anthropic", small)
    rejects_of(folder, [{"model": model, "max_tokens": 1, "messages": []} for model in "abcde"])
    assert list(map(len, retried(folder, provider="anthropic")[1])) == [2, 2, 1]
    assert all(file.stat().st_size <= 200 for file in folder.path.glob("new*"))
