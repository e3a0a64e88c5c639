"""`check` with `--out FILE.parquet`, `--keep`, `--by` and `--report`."""

import datetime as dt
import json
import random
from html.parser import HTMLParser

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonladder as jl
from command import Folder, jsonl
from jsonladder.cli import _lines, _parquet_output, _sorting
from tables import samples

ROWS = [
    {"key": 1, "model": "a", "cost": {"usd": 1}, "reply": '{"id": 1, "items": ["x"]}'},
    {"key": 2, "model": "b", "cost": {"usd": 9}, "reply": "{}"},
    {"key": 3, "cost": {"usd": 0.5}, "reply": "{id: 2, note: 'hi'}"},
    {"key": 4, "model": "a", "reply": '{"id": %s}' % ("9" * 30)},
]
FIELDS = ["--field", "reply", "--id-field", "key"]


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def to_parquet(folder, *arguments):
    run = folder.check(*arguments, "--out", "out.parquet")
    assert run.status < 2, run.stderr
    return run, pq.read_table(folder.path / "out.parquet")


def test_parquet_has_typed_values_and_loses_nothing(folder):
    name = folder.write("in", jsonl(*ROWS))
    run, table = to_parquet(folder, name, *FIELDS, "--keep", "model,usd=cost.usd")
    assert table.to_pydict() == {
        "line": [1, 3],
        "id": [1, 3],
        "model": ["a", None],
        "usd": [1.0, 0.5],
        "grade": ["exact", "normalized"],
        "value": [{"id": 1, "items": ["x"]}, {"id": 2, "items": None}],
        "full_json": [None, '{"id": 2, "note": "hi"}'],
        "warnings": [[], []],
    }
    kept = [(one["cause"], one["model"], one["usd"]) for one in run.rejected]
    assert kept == [("schema", "b", 9), ("does_not_fit", "a", None)]
    assert "2 accepted" in run.stdout
    assert "1 of the accepted rows had properties that the schema does not name" in run.stderr


@pytest.mark.filterwarnings("ignore:.* of the accepted rows")
@settings(max_examples=settings().max_examples // 5)
@given(st.integers(0, 2**32).map(random.Random))
def test_parquet_holds_what_a_batch_does(tmp_path_factory, rng):
    folder, (schema, _, make) = Folder(tmp_path_factory.mktemp("case")), samples.sample(rng)
    texts = [samples.reply(rng, make) for _ in range(12)]
    folder.write("schema.json", json.dumps(schema))
    name = folder.write("in", jsonl(*({"reply": text} for text in texts)))
    run, table = to_parquet(folder, name, "--field", "reply")
    rows = list(enumerate(jl.validate_batch(texts, schema).to_arrow(typed=True).to_pylist(), 1))
    written = [(row["line"], row["value"]) for row in table.to_pylist()]
    assert written == [(line, row["value"]) for line, row in rows if row["ok"]]
    assert [r["cause"] for r in run.rejected] == [row["cause"] for _, row in rows if not row["ok"]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ([None, True, False], [None, True, False]),
        ([None, 1, 2.5], [None, 1.0, 2.5]),
        ([1, 2**60, None], [1, 2**60, None]),
        ([2**60 + 1, 0.5, 1], [str(2**60 + 1), "0.5", "1"]),
        ([7, "a", {"b": [1]}], ["7", "a", '{"b": [1]}']),
        ([True, 10**30, "\ud800"], ["true", str(10**30), '"\\ud800"']),
    ],
)
def test_a_kept_field_widens_to_hold_what_comes_late(folder, monkeypatch, cells, expected):
    monkeypatch.setattr(_lines, "BLOCK_BYTES", 16)
    monkeypatch.setattr(_parquet_output, "ROW_GROUP_BYTES", 1)
    name = folder.write("in", jsonl(*({"id": n, "x": x} for n, x in enumerate(cells))))
    _, table = to_parquet(folder, name, "--keep", "x")
    assert repr(table["x"].to_pylist()) == repr(expected)
    assert (table["line"].to_pylist(), table["x"].num_chunks) == ([1, 2, 3], 3)
    assert folder.names() == ["in", "out.parquet", "rejected.jsonl", "schema.json"]


def test_short_rows_of_a_wide_schema_are_typed_a_few_at_a_time(folder, monkeypatch):
    monkeypatch.setattr(_sorting, "JOB_CELLS", 100)
    monkeypatch.setattr(_parquet_output, "ROW_GROUP_BYTES", 1)
    fields = {f"f{n}": {"type": "integer"} for n in range(99)}
    folder.write("schema.json", json.dumps({"type": "object", "properties": fields}))
    name = folder.write("in", '\ufeff{"f0": 1}\r\n\n{"f0": 3}\n[]\n{"f0": 5}\n{"f0": 6}\n{"f0": 7}')
    _, table = to_parquet(folder, name)
    assert table["line"].to_pylist() == table.flatten()["value.f0"].to_pylist() == [1, 3, 5, 6, 7]
    assert [len(chunk) for chunk in table["line"].chunks] == [1, 1, 2, 1]


def test_columns_of_parquet_inputs_keep_their_types(folder):
    days = pa.array([dt.datetime(2025, 1, day) for day in (1, 2, 3)], pa.timestamp("ms", "UTC"))
    table = {"at": days, "key": pa.array([1, 2, 3], pa.int8()), "reply": ["{id: 1}", "", "{id: 3}"]}
    for name in "ab":
        pq.write_table(pa.table(table), folder.path / name)
    run, written = to_parquet(folder, "a", "b", *FIELDS, "--keep", "at")
    assert written["at"].combine_chunks() == days.take([0, 2, 0, 2])
    assert (written["id"].type, written["file"].to_pylist()) == (pa.int8(), [*"aabb"])
    assert run.rejected[0]["at"] == "2025-01-02 00:00:00+00:00"


def test_a_type_s_instances_are_what_parquet_holds(folder):
    folder.write(
        "m.py", "import pydantic\nclass Row(pydantic.BaseModel):\n    n: int\n    m: int = 5"
    )
    _, table = to_parquet(folder, folder.write("in", '{"n": "2"}\n{}'), "--schema", "m.py:Row")
    row = {"line": 1, "grade": "normalized", "value": {"n": 2, "m": 5}, "warnings": []}
    assert table.to_pylist() == [row]


def test_replies_to_a_lowered_schema_are_stored_in_the_schema_s_own_shape(folder):
    name = folder.write("in", '{"id": 1, "items": null}')
    assert folder.check(name).verdicts == [(1, "schema")]
    assert folder.check(name, "--dialect", "openai_chat").accepted[0]["value"] == {"id": 1}
    _, table = to_parquet(folder, name, "--dialect", "openai_chat")
    assert table["value"].to_pylist() == [{"id": 1, "items": None}]


def test_no_accepted_rows_give_a_file_with_the_same_columns(folder):
    _, empty = to_parquet(folder, folder.write("in.csv", "reply\nNo."), "--field", "reply")
    assert (len(empty), empty.schema) == (
        0,
        to_parquet(folder, folder.write("b", "{id: 1}"))[1].schema,
    )


def test_a_failed_run_keeps_the_earlier_files(folder):
    before = {name: folder.write(name, "earlier") for name in ("out.parquet", "page.html")}
    names = [folder.write("a", '{"id": 1}'), folder.write("b.gz", b"\x1f\x8b broken")]
    assert "damaged" in folder.refusal(*names, "--out", "out.parquet", "--report", "page.html")
    assert {(folder.path / name).read_text() for name in before} == {"earlier"}


@pytest.mark.parametrize("name", ["in.jsonl", "in.csv"])
def test_kept_fields_and_groups_in_json_lines(folder, name):
    text = "model,reply\na,{id: 1}\nb,{}\na,No\n"
    rows = [
        dict(zip(["model", "reply"], row.split(","), strict=True)) for row in text.split("\n")[1:4]
    ]
    folder.write(name, text if name.endswith("csv") else jsonl(*rows))
    flags = ["--keep", "model", "--keep", "raw=reply", "--by", "model", "--summary-json", "s.json"]
    run = folder.check(name, "--field", "reply", *flags)
    assert [{"model": r["model"], "reply": r["raw"]} for r in run.records] == rows
    groups = json.loads((folder.path / "s.json").read_text())["groups"]
    counts = [(group["label"], group["accepted"], group["causes"]) for group in groups]
    assert counts == [("a", 1, {"no_json": 1}), ("b", 0, {"schema": 1})]
    assert run.stdout.splitlines()[2].split() == ["a", "b"]


def test_labels_that_python_takes_for_equal_stay_apart(folder):
    rows = [{"id": 1, "x": x} for x in (1, True, 1.0, "1", "true", [1], None)] + [{"id": 1}]
    folder.check(folder.write("in", jsonl(*rows)), "--by", "x", "--summary-json", "s.json")
    groups = json.loads((folder.path / "s.json").read_text())["groups"]
    assert [group["rows"] for group in groups] == [1] * 6 + [2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--keep", "modle"], "--keep: no row has a field 'modle'"),
        (["--by", "modle"], "Did you mean 'model'?"),
        (["--keep", "text"], "as in --keep my_text=text"),
        (["--keep", "id=model"], "have a 'id' already"),
        (["--keep", "model,"], "each FIELD or NAME=FIELD"),
        (["--by", "key"], "more than 1,000 values"),
        (["--rejects", "r.parquet"], "name the file .jsonl"),
        (["--out", "r.parquet.gz"], "name the file .jsonl or .parquet"),
        (["--dialect", "open"], "--dialect takes a name (openai_chat, "),
        (["--report", "in"], "would overwrite an input"),
    ],
)
def test_what_cannot_run_gets_one_message(folder, arguments, words):
    name = folder.write("in", jsonl(*(ROWS[0] | {"key": key} for key in range(1001))))
    assert words in folder.refusal(name, *FIELDS, *arguments)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.open, self.names, self.text, self.replies, self.marked = [], set(), "", [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.names |= {tag, *(name for name, _ in attributes)}
        self.open.append(tag)
        self.replies += [""] * (tag == "pre")

    def handle_endtag(self, tag):
        while self.open.pop() != tag:
            pass

    def handle_data(self, data):
        self.text += data
        if "pre" in self.open:
            self.replies[-1] += data
            self.marked += [data] * (self.open[-1] == "mark")


def report(folder, rows, *arguments):
    run = folder.check(folder.write("in", jsonl(*rows)), *FIELDS, "--report", "r.html", *arguments)
    assert run.status < 2, run.stderr
    return Page((folder.path / "r.html").read_text(encoding="utf-8"))


def test_the_report_has_the_counts_and_marks_the_fixes(folder):
    texts = ["{'id': True}", '{"id": 1 "x": 2}', '{"id": "a"}', '{"id": "a"}', '{"id": 1}', None]
    page = report(folder, [{"key": n, "reply": text} for n, text in enumerate(texts)])
    assert "6 rows: 1 accepted (16.7%), 5 rejected (83.3%)" in page.text
    assert "$.id: 'a' is not of type 'integer'" in page.text
    assert {reply[1:] for reply in page.replies} >= {*texts[:3]}
    assert {"True", "'id'"} <= {*page.marked}


def test_all_that_a_user_wrote_stays_text(folder):
    hostile = '</pre></title><script>alert(1)</script><img src=x onerror="f()">&amp;'
    replies = [hostile, json.dumps({"id": hostile}), f"{{'{hostile}': 1,", "a\u202e\0\ud800"]
    rows = [{"key": hostile, "model": hostile, "reply": text} for text in replies]
    page = report(folder, rows, "--by", "model")
    assert not page.names & {"script", "img", "src", "onerror", "href", "link"}
    assert {reply[1:] for reply in page.replies} == {*replies[:3], "a\\u202e\\u0000\\ud800"}


def test_a_long_reply_shows_its_ends_and_its_fix(folder):
    text = json.dumps({"a": "x" * 50_000, "id": None, "b": "y" * 50_000}).replace("null", "None")
    page = report(folder, [{"key": 1, "reply": text}])
    assert (page.marked, len(page.replies[0]) < 2000) == (["None"], True)


def test_the_summary_as_html(folder):
    jl.validate_batch([], True).report(folder.path / "none.html")
    assert "0 rows" in (folder.path / "none.html").read_text()
