"""`jsonladder retry`, on what `check` wrote for the result files of batch APIs."""

import copy
import json
import runpy

import pyarrow.parquet as pq
import pytest

import jsonladder as jl
from command import Folder, jsonl
from jsonladder.providers import anthropic
from replies import SCHEMA
from suites import ROOT
from test_check_formats import CALL, OVERLOADED, USE, candidate, chat, message

BAD, CUT = '{"id": "é"}', '{"id": 1, "items": ["a'
ASKED = [{"role": "user", "content": "Go."}]
TOLD, TOLD_OF_CUT = (
    jl.parse(BAD, SCHEMA).feedback(),
    jl.parse(CUT, SCHEMA, stop="length").feedback(),
)


def responses(status, text):
    output = [{"type": "message", "content": [{"type": "output_text", "text": text}]}]
    body = {"object": "response", "status": status, "output": output}
    details = (
        {"incomplete_details": {"reason": "max_output_tokens"}} if status != "completed" else {}
    )
    return {"response": {"status_code": 200, "body": body | details}}


def user(text):
    return {"role": "user", "content": text}


# For each API: its provider, a request, where its history and its limit are, a result for a text
# that is whole or cut, one that failed, the model's turn, and the user's.
APIS = {
    "chat": (
        "openai",
        {"url": "/v1/chat/completions", "body": {"messages": ASKED, "max_tokens": 50}},
        lambda line: (line["body"]["messages"], line["body"]["max_tokens"]),
        lambda text, is_cut: chat("length" if is_cut else "stop", content=text),
        {"response": {"status_code": 500, "body": OVERLOADED}, "error": None},
        lambda text: {"role": "assistant", "content": text},
        user,
    ),
    "responses": (
        "openai",
        {"url": "/v1/responses", "body": {"input": "Go.", "max_output_tokens": 50}},
        lambda line: (line["body"]["input"], line["body"]["max_output_tokens"]),
        lambda text, is_cut: responses("incomplete" if is_cut else "completed", text),
        {"response": None, "error": {"code": "batch_expired", "message": "Late"}},
        lambda text: {"type": "message", "content": [{"type": "output_text", "text": text}]},
        user,
    ),
    "anthropic": (
        "anthropic",
        {"params": {"messages": ASKED, "max_tokens": 50}},
        lambda line: (line["params"]["messages"], line["params"]["max_tokens"]),
        lambda text, is_cut: message(
            "max_tokens" if is_cut else "end_turn", {"type": "text", "text": text}
        ),
        {"result": {"type": "expired"}},
        lambda text: {"role": "assistant", "content": [{"type": "text", "text": text}]},
        user,
    ),
    "gemini": (
        "gemini",
        {
            "request": {
                "contents": [{"parts": [{"text": "Go."}]}],
                "generation_config": {"max_output_tokens": 50},
            }
        },
        lambda line: (line["request"]["contents"], *line["request"]["generation_config"].values()),
        lambda text, is_cut: candidate("MAX_TOKENS" if is_cut else "STOP", {"text": text}),
        {"status": "Bad request", "response": {}},
        lambda text: {"role": "model", "parts": [{"text": text}]},
        lambda text: {"role": "user", "parts": [{"text": text}]},
    ),
}


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def checked(folder, api, results, *arguments):
    """Writes a request for each result, and checks the results, which come in another order."""
    provider, request, *_ = APIS[api]
    key = "key" if provider == "gemini" else "custom_id"
    folder.write("requests", jsonl(*({key: f"r{n}"} | request for n in range(len(results)))))
    lines = [result | {key: f"r{n}"} for n, result in enumerate(results)]
    return folder.check("--from", provider, *arguments, stdin=jsonl(*lines[::-1]).encode())


def retry(folder, api, *arguments):
    flags = ["--requests", "requests", "--from", APIS[api][0]]
    run = folder.run("retry", "rejected.jsonl", *flags, *arguments)
    return run, [json.loads(line) for line in run.stdout.splitlines() if line[0] == "{"]


@pytest.mark.parametrize("api", APIS)
def test_only_what_failed_is_asked_again(folder, api):
    _, _, parts, result, failure, turn, told = APIS[api]
    checked(
        folder, api, [result('{"id": 1}', False), result(BAD, False), failure, result(CUT, True)]
    )
    run, (bad, _, cut) = retry(folder, api, "--max-tokens", "400")
    assert parts(bad) == ([told("Go."), turn(BAD), told(TOLD)], 50)
    assert parts(cut) == ([told("Go."), turn(CUT), told(TOLD_OF_CUT)], 400)
    assert run.stdout.splitlines()[1] == (folder.path / "requests").read_text().splitlines()[2]
    assert (run.status, run.stderr) == (
        0,
        "3 requests to send again: 2 with the answer and feedback, 1 unchanged\n"
        "1 cut off; the token limit of 1 was raised to 400\n",
    )
    for flags, words in [
        ([], "1 cut off; --max-tokens"),
        (["--max-tokens", "9"], "of 0 was raised"),
    ]:
        run, (*_, cut) = retry(folder, api, *flags)
        assert (parts(cut)[1], words in run.stderr) == (50, True)


def test_requests_that_have_no_history(folder):
    checked(folder, "responses", [responses("completed", BAD), APIS["responses"][4]])
    stored = {"custom_id": "r0", "url": "/v1/responses", "body": {"prompt": {"id": "p"}}}
    expired = {"custom_id": "r1", "url": "/v1/completions", "body": {"prompt": "Go."}}
    folder.write("requests", jsonl(stored, expired))
    first, second = retry(folder, "responses")[1]
    assert (first["body"]["input"][1:], second) == ([user(TOLD)], expired)


def test_the_body_of_a_whole_batch_is_named_as_such(folder):
    checked(folder, "anthropic", [APIS["anthropic"][4]])
    folder.write("requests", jsonl({"requests": [{"custom_id": "r0"}]}))
    run, lines = retry(folder, "anthropic")
    assert (run.status, lines, "jq -c '.requests[]'" in run.stderr) == (2, [], True)


def test_the_history_is_the_one_that_ask_sends(folder):
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": "s"}
    result = message(
        "tool_use", thinking, USE | {"id": "t", "name": "answer", "input": {"id": "x"}}
    )
    sent = []

    class Client:
        messages = property(lambda self: self)

        def create(self, messages, **_):
            sent.append(copy.deepcopy(messages))
            return json.loads(json.dumps(result["result"]["message"]))

    model = anthropic.model(Client(), "m", via="tool")
    with pytest.raises(jl.AttemptsExhausted):
        jl.ask(model, ASKED, SCHEMA, max_attempts=2)
    checked(folder, "anthropic", [result])
    assert retry(folder, "anthropic")[1][0]["params"]["messages"] == sent[1]


def test_the_feedback_is_that_of_the_options_and_the_type_that_were_used(folder):
    source = "from pydantic import *\nclass Row(BaseModel):\n    id: int\n"
    source += "    @field_validator('id')\n    def odd(n): raise ValueError('it must be odd')"
    folder.write("m.py", source)
    results = [chat(content='{"id": 2}'), chat(content='{"id": 1 /* a */}')]
    checked(folder, "chat", results, "--schema", "m.py:Row", "--deny", "comment")
    first, second = (line["body"]["messages"][-1]["content"] for line in retry(folder, "chat")[1])
    assert first == "The JSON does not match the schema:\n- $.id: it must be odd"
    assert second == jl.parse('{"id": 1 /* a */}', deny="comment").feedback()


def test_refusals_and_unreadable_lines_are_counted_and_each_call_is_answered(folder):
    calls = chat("tool_calls", tool_calls=[CALL, CALL | {"id": "d"}])
    checked(folder, "chat", [chat(refusal="No."), calls])
    with (folder.path / "rejected.jsonl").open("a") as file:
        file.write(jsonl({"line": 3, "id": None, "cause": "bad_line", "message": "", "text": "{"}))
    run, (line,) = retry(folder, "chat")
    assert [one.get("tool_call_id") for one in line["body"]["messages"]] == [None, None, "c", "d"]
    assert "1 left out, which the model refused" in run.stderr
    assert "1 left out, whose id could not be read" in run.stderr


@pytest.mark.parametrize("api", ["chat", "gemini"])
def test_rejects_of_a_log_or_of_the_first_release_do_as_well(folder, api):
    texts = [BAD, '{"id": 1 "x": 2}', "No.", "{id: 1}"]
    checked(folder, api, [{}] * 4)
    log = jsonl(*({"key": f"r{n}", "reply": text} for n, text in enumerate(texts)))
    folder.check("--field", "reply", "--id-field", "key", "--allow", "exact", stdin=log.encode())
    *_, parts, _, _, turn, told = APIS[api]
    *histories, last = (parts(line)[0][1:] for line in retry(folder, api)[1])
    assert histories == [
        [turn(text), told(jl.parse(text, SCHEMA).feedback())] for text in texts[:3]
    ]
    assert "not accepted. Found" in str(last[1])
    assert "--allow" not in str(last[1])


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        (
            "requests",
            lambda text: text.replace('"r1"', '"x"'),
            "no request in requests has the id 'r1'",
        ),
        ("requests", lambda text: text + text, "requests:1 and requests:3 have the same id, 'r0'"),
        ("requests", lambda text: text.replace("messages", "prompt"), "no list 'messages'"),
        ("requests", lambda text: text.replace("custom_id", "id"), "has no custom_id or key"),
        ("requests", lambda text: text[:-9], "requests:2 is not JSON"),
        ("requests", lambda _: '[\n{"custom_id": "r0"}\n]', "one JSON array"),
        ("requests", lambda text: text.encode("utf-16"), "save it as UTF-8"),
        (
            "rejected.jsonl",
            lambda text: text.replace('"id": "r', '"k": "r'),
            "--from or --id-field",
        ),
        ("rejected.jsonl", lambda _: '{"line": 1}', "not a record that `check --rejects` wrote"),
    ],
    ids=range(9),
)
def test_what_cannot_run_gets_one_message_and_writes_nothing(folder, name, change, words):
    checked(folder, "chat", [chat(content="No.")] * 2)
    folder.write(name, change((folder.path / name).read_text()))
    for out in ("-", folder.write("out", "earlier")):
        run, _ = retry(folder, "chat", "--out", out)
        assert (run.status, run.stdout, run.stderr.count("\n")) == (2, "", 1)
        assert words in run.stderr
    assert (folder.path / "out").read_text() == "earlier"


def test_files_as_windows_saves_them_give_the_same(folder):
    checked(folder, "chat", [chat(content=BAD), APIS["chat"][4]])
    clean, _ = retry(folder, "chat")
    for name in ("requests", "rejected.jsonl"):
        folder.write(name, "\ufeff" + (folder.path / name).read_text().replace("\n", "\r\n\r\n"))
    (folder.path / "rejected.jsonl").rename(folder.path / "saved")
    run = folder.run("retry", "saved", "--requests", "requests", "--from", "openai")
    assert (run.stdout, run.stderr) == (clean.stdout, clean.stderr)


def test_the_example_goes_from_replies_to_a_table_and_a_retry(tmp_path):
    runpy.run_path(str(ROOT / "examples" / "replies_to_table.py"))["main"](tmp_path)
    accepted = pq.read_table(tmp_path / "claims.parquet")["id"].to_pylist()
    files = [file.read_text().splitlines() for file in tmp_path.glob("retry*.jsonl")]
    again = [json.loads(line) for lines in files for line in lines]
    assert len(files) == 2  # One for each model.
    ids = sorted(accepted + [request["custom_id"] for request in again])
    assert (ids, 0 < len(again) < len(accepted)) == ([f"letter-{n:03}" for n in range(400)], True)
    assert "<mark" in (tmp_path / "report.html").read_text(encoding="utf-8")
