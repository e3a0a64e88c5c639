"""`jsonladder check` on JSON Lines: its records, its report and its outputs."""

import gzip
import json
import os
import signal
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonladder as jl
import replies
import suites
import workloads
from command import COMMAND, Folder, jsonl
from reference import batch as reference
from replies import SCHEMA

GOOD, BAD = {"key": "a", "reply": '{"id": 1}'}, {"key": 2, "reply": "{}"}
TWO = jsonl(GOOD, BAD)
CHECK = [*COMMAND, "check", "--schema", "schema.json", "--field", "reply"]
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's devices and signals")


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def row_with(reply):
    return {"a": [0, {"b": reply}]}


rows = (replies.texts | st.sampled_from([None, 3, {"id": 1}, ["é"]])).map(row_with)
rows |= st.sampled_from(
    [{}, [], 1, {"a": []}, {"a": {"1": {"b": "{id: 1}"}}}, {"a.1.b": "{id: 2}"}]
)
lines = rows.map(lambda row: json.dumps(row).encode())
lines |= replies.texts.map(lambda text: text.encode(errors="surrogatepass")[:500])
lines |= st.sampled_from([b"", b" \t", b"\xff{}", b"\xef\xbb\xbf{}"])
lines = st.lists(st.tuples(lines, st.sampled_from([b"\n", b"\r\n"])).map(b"".join), max_size=8)


@settings(max_examples=settings().max_examples // 2)
@given(lines, st.sampled_from([None, "a.1.b", "$.a[-1].b"]))
def test_records_agree_with_the_reference(tmp_path_factory, lines, field):
    data = b"".join([jsonl(row_with("{}")).encode(), *lines])
    arguments = ["--field", field] if field else []
    run = Folder(tmp_path_factory.mktemp("check")).check(*arguments, stdin=data)
    assert all(record.pop("message") for record in run.rejected)
    assert repr(run.records) == repr(reference.check(data, SCHEMA, field))


def test_the_stored_format(folder):
    """Users keep these files. Keys may be added, but these lines must stay as they are."""
    fenced = {"key": [3], "reply": "```json\n{id: 1.0, x: 'é'}\n```"}
    folder.write("in.jsonl", TWO + "\n" + jsonl(fenced) + "{\n")
    arguments = ["in.jsonl", "--field", "reply", "--summary-json", "summary.json"]
    assert folder.check(*arguments).status == 1
    assert (folder.path / "accepted.jsonl").read_text(encoding="utf-8") == (
        '{"line": 1, "grade": "exact", "value": {"id": 1}}\n'
        '{"line": 4, "grade": "normalized", "value": {"id": 1.0, "x": "é"}}\n'
    )
    required = "'id' is a required property"
    assert (folder.path / "rejected.jsonl").read_text() == (
        f'{{"line": 2, "cause": "schema", "message": "$: {required}", "text": "{{}}"}}\n'
        '{"line": 5, "cause": "bad_line", "message": "The line is not JSON: it ends too soon", '
        '"text": "{"}\n'
    )
    assert json.loads((folder.path / "summary.json").read_text()) == {
        "version": 1,
        "rows": 4,
        "accepted": 2,
        "rejected": 2,
        "grades": {"exact": 1, "normalized": 1},
        "causes": {"schema": 1, "bad_line": 1},
        "fixes": {"fence": 1, "single_quotes": 1, "bare_key": 1},
        "warnings": {},
        "warned": 0,
        "violations": [
            {"path": "$", "keyword": "required", "message": required, "count": 1, "example": 2}
        ],
    }
    ids = [record["id"] for record in folder.check(*arguments, "--id-field", "key").records]
    assert ids == ["a", 2, [3], None]


@pytest.mark.parametrize("workers", ["1", "3"])
def test_many_blocks_keep_their_order_and_line_numbers(folder, workers):
    batch = workloads.batch("record", 500) * 8
    folder.write("schema.json", json.dumps(workloads.SCHEMAS["record"]))
    data = jsonl(*({"reply": reply.text} for reply in batch)).encode()
    run = folder.check("--field", "reply", "--workers", workers, stdin=data)
    assert [(record["line"], record["value"]) for record in run.accepted] == [
        (line, reply.value) for line, reply in enumerate(batch, 1) if reply.valid
    ]
    assert [record["line"] for record in run.records] == list(range(1, 4001))


def test_real_replies(folder):
    schema = json.loads((suites.DATA / "model-schemas.json").read_text())["claim"]
    folder.write("schema.json", json.dumps(schema))
    run = folder.check(
        str(suites.DATA / "model-replies.jsonl"), "--field", "text", "--stop-field", "finish"
    )
    stops = {"stop": "complete", "length": "truncated"}
    rows = suites.json_lines("model-replies.jsonl")
    results = [jl.parse(row["text"], schema, stop=stops[row["finish"]]) for row in rows]
    assert run.verdicts == [(n, r.cause or r.grade) for n, r in enumerate(results, 1)]


def test_the_demo_shows_what_it_says(folder):
    demo = suites.ROOT / "demo"
    fields = ["--field", "reply", "--stop-field", "finish"]
    run = folder.check(
        str(demo / "claims.jsonl"), "--schema", str(demo / "claim.schema.json"), *fields
    )
    assert {verdict for _, verdict in run.verdicts} == {
        *("exact", "extracted", "normalized", "schema", "repair_refused", "truncated", "refused"),
        *("no_json", "no_text", "missing_field", "bad_line"),
    }


@pytest.mark.parametrize(
    "data",
    [
        TWO.encode("utf-8-sig"),
        TWO.replace("\n", "\r\n").encode(),
        TWO.rstrip().encode(),
        (TWO + "\n \r\n").encode(),
        gzip.compress(jsonl(GOOD).encode(), mtime=0)
        + gzip.compress(jsonl(BAD).encode("utf-8-sig"), mtime=0),
    ],
    ids=["BOM", "CRLF", "no final newline", "blank lines", "gzip"],
)
def test_the_form_of_a_file_changes_nothing(folder, data):
    clean = folder.check(folder.write("clean", TWO), "--field", "reply")
    assert folder.check(folder.write("other", data), "--field", "reply") == clean
    assert folder.check("--field", "reply", stdin=data) == clean


def test_another_encoding_can_be_named(folder):
    text = '{"id": 1, "x": "é"}\n'
    run = folder.check(stdin=text.encode("cp1252"))
    assert (run.verdicts, "--encoding" in run.stderr) == ([(1, "encoding")], True)
    for encoding in ("cp1252", "utf-16"):
        run = folder.check("--encoding", encoding, stdin=text.encode(encoding))
        assert run.accepted[0]["value"]["x"] == "é"


def test_several_files_are_named_in_the_records(folder):
    run = folder.check(folder.write("a", TWO), "-", "--field", "reply", stdin=jsonl(BAD).encode())
    assert [(record["file"], record["line"]) for record in run.rejected] == [("a", 2), ("-", 1)]
    assert "2  $: 'id' is a required property  (as in a:2)" in run.stdout


@pytest.mark.parametrize("size", [2000, 3 << 20])
def test_an_oversized_row_is_one_reject(folder, size):
    data = jsonl(GOOD, {"reply": "x" * size}, GOOD).encode()
    run = folder.check("--field", "reply", "--max-row-bytes", "1500", stdin=data)
    assert run.verdicts == [(1, "exact"), (2, "limit"), (3, "exact")]
    assert run.rejected[0]["text"] == '{"reply": "' + "x" * 989


def test_only_a_fault_with_a_place_has_a_position(folder):
    nothing, guess = (record["message"] for record in folder.check(stdin=b"No.\n[1 2]").rejected)
    assert ("line 1" in nothing, "line 1 column" in guess) == (False, True)


def test_options(folder):
    data = b'{"id": 1 "x": 2}\n{"id": "1"}\n{id: 1}\n'
    assert "--allow guessed would" in folder.check(stdin=data).rejected[0]["message"]
    assert folder.check("--allow", "guessed", "--coerce", stdin=data).status == 0
    run = folder.check("--allow", "normalized,missing_comma", "--deny", "bare_key", stdin=data)
    assert run.verdicts == [(1, "guessed"), (2, "schema"), (3, "repair_refused")]


def test_an_unknown_or_missing_stop_is_never_complete(folder):
    rows = [GOOD | {"why": why} for why in ("end_turn", "MAX_TOKENS", "new", None)]
    run = folder.check("--field", "reply", "--stop-field", "why", stdin=jsonl(*rows, GOOD).encode())
    assert [verdict for _, verdict in run.verdicts] == ["exact", "truncated", *["failed"] * 3]


def test_a_type_as_the_schema(folder):
    folder.write(
        "check_models.py",
        "import pydantic\n"
        "class Share(pydantic.BaseModel):\n"
        "    id: int\n"
        "    @pydantic.model_validator(mode='after')\n"
        "    def divides(self):\n"
        "        assert 6 % self.id == 0, 'it must divide 6'\n"
        "        return self\n",
    )
    crash = folder.check("--schema", "check_models:Share", stdin=b"{id: 0}")
    assert (crash.status, crash.accepted, "ZeroDivisionError" in crash.stderr) == (2, None, True)
    run = folder.check("--schema", "check_models.py:Share", stdin=b"{id: 2}\n{id: 4}")
    assert run.verdicts == [(1, "normalized"), (2, "schema")]
    assert run.rejected[0]["message"] == "$: it must divide 6"


@pytest.mark.parametrize(
    ("data", "arguments", "words"),
    [
        (json.dumps(GOOD, indent=2) * 2, [], "is indented JSON"),
        (TWO.replace("\n", "\r"), [], "end in CR alone"),
        (TWO.encode("utf-16"), [], "add --encoding utf-16"),
        (b"\xff", ["--encoding", "ascii"], "not in the encoding ascii"),
        (gzip.compress(TWO.encode(), mtime=0)[:-5], [], "damaged gzip"),
        (b"\x28\xb5\x2f\xfd", [], "damaged zstd"),
        (TWO, ["--field", "replay"], "fields are 'key', 'reply'. Did you mean 'reply'?"),
        (TWO, ["--field", "reply", "--id-field", "id"], "--id-field: no row has a field 'id'"),
        (TWO, ["--allow", "all"], "--allow takes"),
        (TWO, ["--schema", "absent.json"], "absent.json: No such file"),
        (TWO, ["--schema", "in"], "--schema in is not JSON"),
        ('{"type": "text"}', ["--schema", "in"], "invalid schema at $.type"),
        (TWO, ["--schema", "absent:Type"], "No module named 'absent'"),
        (TWO, ["--out", "./in"], "would overwrite an input"),
        (TWO, ["--summary-json", "schema.json"], "would overwrite an input"),
        (TWO, ["--out", "rejected.jsonl"], "would overwrite the file of --out"),
        (TWO, ["--rejects", "absent/x"], "cannot write absent/x"),
        (TWO, ["--rejects", "."], "cannot write ."),
        (TWO, ["--out", "x.csv"], "name the file .jsonl or .parquet"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_cannot_run_gets_one_message(folder, data, arguments, words):
    assert words in folder.refusal(folder.write("in", data), *arguments)


def test_a_link_to_an_input_is_not_overwritten(folder):
    os.link(folder.path / folder.write("in", TWO), folder.path / "hard")
    os.symlink("in", folder.path / "soft")
    for link in ("hard", "soft"):
        assert "would overwrite" in folder.refusal("in", "--out", link)


def test_a_forgotten_field_gets_a_hint(folder):
    assert "name it with --field" in folder.check(stdin=TWO.encode()).stderr


@pytest.mark.parametrize("data", [b"", b"\n\r\n", b"[ ]", b"[\n]\n", gzip.compress(b"", mtime=0)])
def test_no_rows_at_all_is_no_success(folder, data):
    assert "there are no rows in in" in folder.refusal(folder.write("in", data))
    assert folder.check(stdin=data).status == 2


def test_the_report_keeps_out_of_the_records(folder):
    data = '{"id": 1, "x": "\x9b\u202e"}'.encode()
    run = folder.check("--out", "-", "--rejects", "none.gz", stdin=data)
    assert (
        run.stdout == '{"line": 1, "grade": "exact", "value": {"id": 1, "x": "\\u009b\\u202e"}}\n'
    )
    assert run.stderr.startswith("1 row: 1 accepted")
    assert gzip.decompress((folder.path / "none.gz").read_bytes()) == b""


def start(folder, *arguments, **streams):
    streams = {"stderr": subprocess.PIPE, "stdout": subprocess.PIPE} | streams
    return subprocess.Popen([*CHECK, *arguments], cwd=folder.path, **streams)


@on_linux
def test_a_full_disk_keeps_the_earlier_outputs(folder):
    folder.write("accepted.jsonl", "[]\n")
    error = folder.refusal(folder.write("in", TWO), "--field", "reply", "--rejects", "/dev/full")
    assert error == "jsonladder: cannot write /dev/full: No space left on device\n"
    assert (folder.path / "accepted.jsonl").read_text() == "[]\n"
    with open("/dev/full", "wb") as full, start(folder, "in", "--out", "-", stdout=full) as process:
        assert process.stderr.read().decode() == error.replace("/dev/full", "standard output")
    assert process.returncode == 2


@on_linux
def test_a_closed_pipe_ends_in_silence(folder):
    with start(folder, folder.write("in", TWO * 50_000), "--out", "-", "--rejects", "r") as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)
    assert folder.names() == ["in", "schema.json"]


@on_linux
def test_a_terminated_run_leaves_nothing(folder):
    with start(folder, "--out", "out", stdin=subprocess.PIPE) as process:
        process.stdin.write(TWO.encode() * 5000)  # More than a pipe holds, so it is being read.
        process.stdin.flush()
        process.send_signal(signal.SIGTERM)
        process.stdin.close()
        assert (process.stderr.read(), process.wait()) == (b"", 143)
    assert folder.names() == ["schema.json"]


@on_linux
def test_a_terminal_gets_a_progress_bar(folder):
    import termios

    screen, terminal = os.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    with start(folder, folder.write("in", TWO), stderr=terminal) as process:
        assert b"2 rows" in process.stdout.read()
    os.close(terminal)
    assert b"0%|" in os.read(screen, 1000)
    os.close(screen)


def test_a_misspelled_stop_field_gets_one_message(folder):
    name = folder.write("a", jsonl(GOOD | {"finish": "stop"}))
    said = folder.refusal(name, "--field", "reply", "--stop-field", "finsh")
    assert "--stop-field: no row has a field 'finsh'" in said


@pytest.mark.parametrize(("file", "module"), [("types.py", "types.py"), ("rows.py", "rows")])
def test_the_module_of_a_type_is_read_and_never_overwritten(folder, file, module):
    source = "import pydantic\nclass Row(pydantic.BaseModel):\n    id: int\n"
    folder.write(file, source)
    check = ["check", "--schema", f"{module}:Row"]
    assert folder.run(*check, stdin=b'{"id": 1}').status == 0
    assert "would overwrite an input" in folder.run(*check, "--out", file).stderr
    assert (folder.path / file).read_text() == source


@on_linux
@pytest.mark.parametrize("command", [CHECK, [*COMMAND, "repair"]])
@pytest.mark.parametrize(("number", "name"), [(0, "input"), (1, "output")])
def test_a_closed_standard_stream_gets_one_message(folder, command, number, name):
    run = subprocess.run(
        command, cwd=folder.path, stderr=subprocess.PIPE, preexec_fn=lambda: os.close(number)
    )
    assert (run.returncode, run.stderr.count(b"\n")) == (2, 1)
    assert f"standard {name} is closed" in run.stderr.decode()


def test_delete_is_escaped_as_other_control_characters_are(folder):
    folder.check(stdin=b"a\x7fb")
    assert "a\\u007fb" in (folder.path / "rejected.jsonl").read_text()
