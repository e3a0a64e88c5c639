"""`jsonladder check` on CSV, Parquet and the result files of batch APIs."""

import csv
import datetime
import gzip
import io

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from command import Folder, jsonl

ROWS = [["key", "reply"], ["007", '{"id": 1,\n "x": "é;|"}'], ["b", "{}"], ["c", ""]]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def as_csv(rows, **dialect):
    csv.writer(text := io.StringIO(), **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize(
    ("name", "data", "arguments"),
    [
        ("a.csv", as_csv(ROWS), []),
        ("a.csv", as_csv(ROWS, lineterminator="\n").rstrip(), []),
        ("a.csv", as_csv(ROWS, quoting=csv.QUOTE_ALL).encode("utf-8-sig"), []),
        ("a.csv", as_csv(ROWS) + "\r\n,\r\n", []),
        ("a.CSV", as_csv(ROWS, delimiter=";"), []),
        ("a.tsv.gz", gzip.compress(as_csv(ROWS, delimiter="\t").encode(), mtime=0), []),
        ("a.csv", as_csv(ROWS).encode("utf-16"), ["--encoding", "utf-16"]),
        ("a", as_csv(ROWS, delimiter="~"), ["--format", "csv", "--delimiter", "~"]),
    ],
    ids=range(8),
)
def test_csv(folder, name, data, arguments):
    run = folder.check(
        folder.write(name, data), "--field", "reply", "--id-field", "key", *arguments
    )
    assert run.verdicts == [(2, "exact"), (4, "schema"), (5, "no_json")]
    assert (run.accepted[0]["id"], run.accepted[0]["value"]["x"]) == ("007", "é;|")


def test_a_header_below_a_title_or_in_capitals_is_found(folder):
    name = folder.write("a.csv", "sep=;\nReplies, in May\n\nKEY;Reply\na;{id: 1}\n")
    run = folder.check(name, "--field", "reply", "--id-field", "key")
    assert (run.verdicts, run.accepted[0]["id"]) == ([(5, "normalized")], "a")
    assert "the header is on line 4" in run.stderr


def test_an_id_that_is_not_utf8_is_not_mangled(folder):
    name = folder.write("a.csv", b"key,reply\n\xe9,{id: 1}\n")
    run = folder.check(name, "--field", "reply", "--id-field", "key")
    assert (run.verdicts, run.rejected[0]["text"]) == ([(2, "encoding")], "\\xe9,{id: 1}")


def test_a_bad_row_of_csv_is_one_reject(folder):
    rows = [b"key,reply", b"a", b"b,{id: 1, x: 2}", b'c,"{"id"}"', b"d,\xff", b"e,{id: 1}"]
    rows += [b'f,"' + b"x\n" * 100 + b'"', b'g,"open\nto the end']
    name = folder.write("a.csv", b"\n".join(rows))
    run = folder.check(name, "--field", "reply", "--max-row-bytes", "100")
    causes = ["bad_line", "bad_line", "bad_line", "encoding", "normalized", "limit"]
    assert run.verdicts == [*enumerate(causes, 2), (108, "bad_line")]
    assert run.rejected[-1]["text"] == 'g,"open\nto the end'


@pytest.mark.parametrize(
    ("name", "data", "arguments", "words"),
    [
        ("a.csv", as_csv(ROWS), [], "name the replies' column with --field"),
        ("a.csv", as_csv(ROWS), ["--field", "text"], "the columns are 'key', 'reply'"),
        ("a.csv", as_csv(ROWS, delimiter="~"), ["--field", "reply"], "--delimiter"),
        ("a.csv", "reply,reply\n1,2", ["--field", "reply"], "more than one column"),
        ("a.parquet", "PAR1 and no more", ["--field", "reply"], "cannot be read as Parquet"),
        ("a", jsonl({"text": "{}"}), ["--from", "openai"], "no line is a batch result of openai"),
        ("a", jsonl({"x": {}}), ["--from", "openai", "--field", "x"], "no 'x' is a response"),
    ],
    ids=range(7),
)
def test_what_cannot_run_gets_one_message(folder, name, data, arguments, words):
    assert words in folder.refusal(folder.write(name, data), *arguments)


def test_parquet(folder):
    texts = ['{"id": 1}', None, "{id: 2}"]
    table = {
        "day": [datetime.date(2025, 1, day) for day in (1, 2, 3)],
        "reply": texts,
        "why": ["stop", "stop", "length"],
        "log": [{"turns": [{"text": texts[0]}]}, {"turns": []}, {"turns": [{"text": None}]}],
        "parsed": [{"id": 1}, {"id": None}, None],
    }
    pq.write_table(pa.table(table), folder.path / "part-0", row_group_size=2)
    run = folder.check("part-0", "--field", "reply", "--id-field", "day", "--stop-field", "why")
    assert run.verdicts == [(1, "exact"), (2, "no_text"), (3, "truncated")]
    assert run.accepted[0]["id"] == "2025-01-01"
    run = folder.check("part-0", "--field", "log.turns[-1].text")
    assert run.verdicts == [(1, "exact"), (2, "missing_field"), (3, "no_text")]
    run = folder.check("part-0", "--field", "parsed")
    assert run.verdicts == [(1, "exact"), (2, "schema"), (3, "no_text")]
    assert "Did you mean 'reply'?" in folder.refusal("part-0", "--field", "Reply")


def chat(reason="stop", **message):
    body = {"object": "chat.completion", "choices": [{"message": message, "finish_reason": reason}]}
    return {"response": {"status_code": 200, "body": body}, "error": None}


def message(reason, *content):
    body = {"type": "message", "role": "assistant", "content": content, "stop_reason": reason}
    return {"result": {"type": "succeeded", "message": body}}


def candidate(reason, *parts):
    return {"response": {"candidates": [{"content": {"parts": parts}, "finishReason": reason}]}}


ONE = '{"id": 1}'
CALL = {"id": "c", "type": "function", "function": {"name": "f", "arguments": ONE}}
OUTPUT = [{"type": "message", "content": [{"type": "output_text", "text": ONE}]}]
RESPONSE = {"object": "response", "status": "completed", "output": OUTPUT}
TEXT, USE = {"type": "text", "text": ONE}, {"type": "tool_use", "name": "f", "input": {"id": 1}}
OVERLOADED = {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}
RESULTS = {
    "openai": [
        (chat(content=ONE), "exact"),
        (chat(content='```json\n{"id": 1, "items": null}\n```'), "extracted"),
        (chat("tool_calls", content=None, tool_calls=[CALL]), "exact"),
        ({"response": {"status_code": 200, "body": RESPONSE}}, "exact"),
        (chat("tool_calls", tool_calls=[CALL, CALL]), "several_calls"),
        (chat("length", content=ONE), "truncated"),
        (chat(None, content=ONE), "failed"),
        (chat(content=None, refusal="No."), "refused"),
        ({"response": {"status_code": 200, "body": {"choices": 1}}}, "bad_line"),
        ({"response": None, "error": {"code": "batch_expired", "message": "Late"}}, "failed"),
        ({"response": {"status_code": 429, "body": OVERLOADED}, "error": None}, "failed"),
    ],
    "anthropic": [
        (message("end_turn", {"type": "thinking", "thinking": "[1]"}, TEXT), "exact"),
        (message("tool_use", {"type": "text", "text": "Calling."}, USE | {"id": "t"}), "exact"),
        (message("max_tokens", USE | {"id": "t"}), "truncated"),
        (message("refusal"), "refused"),
        (message("pause_turn", TEXT), "paused"),
        ({"result": {"type": "expired"}}, "failed"),
        ({"result": {"type": "errored", "error": OVERLOADED}}, "failed"),
    ],
    "gemini": [
        (candidate("STOP", {"text": "[1]", "thought": True}, {"text": ONE}), "exact"),
        (candidate("STOP", {"text": ONE}) | {"status": ""}, "exact"),
        (candidate("MAX_TOKENS", {"text": ONE}), "truncated"),
        ({"response": {"promptFeedback": {"blockReason": "SAFETY"}}}, "refused"),
        ({"status": "Bad request", "response": {}}, "failed"),
        ({"error": {"code": 8, "message": "Busy"}}, "failed"),
    ],
}


@pytest.mark.parametrize("provider", RESULTS)
def test_batch_results(folder, provider):
    key = "key" if provider == "gemini" else "custom_id"
    lines = [line | {key: f"r{n}"} for n, (line, _) in enumerate(RESULTS[provider])]
    run = folder.check("--from", provider, stdin=f"{{\n[]\n{jsonl(*lines)}".encode())
    assert [(r["id"], r.get("grade") or r["cause"]) for r in run.records] == [
        *[(None, "bad_line")] * 2,
        *((f"r{n}", verdict) for n, (_, verdict) in enumerate(RESULTS[provider])),
    ]
    assert all(record["value"] == {"id": 1} for record in run.accepted)
    assert run.rejected[-1]["message"] == "The request failed: Busy"


def test_arguments_that_came_as_an_object_stay_as_written(folder):
    arguments = '{"id": 1, "x": 1.10, "x": 0.12345678901234567890}'
    line = jsonl(message("tool_use", USE | {"id": "t"})).replace(ONE, arguments).encode()
    folder.check("--from", "anthropic", "--allow", "duplicate_key", stdin=line)
    assert arguments in (folder.path / "accepted.jsonl").read_text()
    run = folder.check("--from", "anthropic", stdin=line)
    assert (run.verdicts, run.rejected[0]["text"]) == ([(1, "repair_refused")], arguments)


def test_a_quote_left_open_costs_only_its_own_row(folder):
    rows = ["key,reply", 'a,"{id: 1', "b,{id: 2}", 'c,"{id: 3', 'd,"{id: 4,\n x: 1}"', "e,{id: 5}"]
    run = folder.check(folder.write("a.csv", "\n".join(rows)), "--field", "reply")
    assert [record["line"] for record in run.rejected] == [2, 4]
    assert [record["value"]["id"] for record in run.accepted] == [2, 4, 5]


@pytest.mark.parametrize(
    ("data", "verdicts"),
    [
        ("key,reply\n|\n;\n,\n\t\n", [(2, "bad_line"), (3, "bad_line"), (5, "bad_line")]),
        ("key;reply\n|;|\n;\n,\n", [(2, "no_json"), (4, "bad_line")]),
        ("reply\n|\n;\n,\n\n", [(2, "no_json"), (3, "no_json"), (4, "no_json")]),
        ('key, reply\na, "{""id"": 1, ""x"": 2}"\n', [(2, "exact")]),
    ],
)
def test_only_a_row_of_the_file_s_own_separators_is_blank(folder, data, verdicts):
    assert folder.check(folder.write("a.csv", data), "--field", "reply").verdicts == verdicts


def test_a_map_in_parquet_is_an_object(folder):
    numbers = pa.map_(pa.string(), pa.int64())
    table = {
        "map": pa.array([[("id", 1)], []], numbers),
        "log": pa.array([{"all": [[("id", 2)]]}, None], pa.struct({"all": pa.list_(numbers)})),
    }
    pq.write_table(pa.table(table), folder.path / "a")
    run = folder.check("a", "--field", "map", "--id-field", "log")
    assert (run.accepted[0]["value"], run.accepted[0]["id"]) == ({"id": 1}, {"all": [{"id": 2}]})
    assert run.rejected[0]["text"] == "{}"
    assert folder.check("a", "--field", "log.all[0]").accepted[0]["value"] == {"id": 2}


@pytest.mark.parametrize("kind", [pa.timestamp("us"), pa.timestamp("ms", "UTC"), pa.duration("s")])
def test_an_id_that_python_has_no_object_for_is_its_number(folder, kind):
    table = {"at": pa.array([0, 2**62], kind), "reply": [b'{"id": 1}', b"\xff"]}
    table["reply"] = pa.array(table["reply"]).view(pa.string())
    pq.write_table(pa.table(table), folder.path / "a")
    run = folder.check("a", "--field", "reply", "--id-field", "at")
    assert run.verdicts == [(1, "exact"), (2, "encoding")]
    assert [record["id"] for record in run.records] == [str(table["at"][0].as_py()), 2**62]
