"""Stream, stream and astream, one behaviour at a time."""

import asyncio
import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import jsonladder as jl
from suites import ROOT


def fed(chunks, schema=None, **options):
    stream = jl.Stream(schema, **options)
    for chunk in chunks:
        stream.feed(chunk)
    return stream


def told(stream):
    return [(event.kind, event.path, event.value) for event in stream.events()]


def resets(stream):
    return [event.path for event in stream.events() if event.kind == "reset"]


@pytest.mark.parametrize(
    ("text", "strings", "complete", "everything"),
    [
        ("", None, None, None),
        ("Sure, as in [1] and {name}", None, None, None),
        ('<think>{"draft": 1}', None, None, None),
        ("```json\n{", {}, {}, {}),
        ('{"pri', {}, {}, {}),
        ('{"price": 12', {}, {}, {"price": 12}),
        ('{"price": 125,', {"price": 125}, {"price": 125}, {"price": 125}),
        ("[true, fa", [True], [True], [True]),
        ('["a", "b\\u00', ["a", "b"], ["a"], ["a", "b"]),
        ('["\\ud83d', [""], [], [""]),
        ('"only a str', "only a str", None, "only a str"),
        ("24", None, None, 24),
    ],
)
def test_partial_modes(text, strings, complete, everything):
    for partial, expected in [("strings", strings), ("complete", complete), ("all", everything)]:
        assert fed(text, partial=partial).snapshot() == expected


def test_events_come_in_order_and_once():
    stream = fed(['{"a": ["x', "y"])
    assert told(stream) == [("delta", ("a", 0), "xy")]
    stream.feed('z", 2]}')
    assert told(stream) == [
        ("delta", ("a", 0), "z"),
        ("done", ("a", 0), "xyz"),
        ("done", ("a", 1), 2),
        ("done", ("a",), ["xyz", 2]),
        ("done", (), {"a": ["xyz", 2]}),
    ]
    assert stream.close().ok
    assert told(stream) == []


@pytest.mark.parametrize(
    ("text", "withdrawn"),
    [
        ('{"a": 1, "b": "he said "no" twice", "c": 2}', [("b",)]),
        ('{"a": 1, "total": 12,500, "c": 2}', [("total",)]),
        ('{"a": 1, "a": 2}', [("a",)]),
        ('{"path": "C:\\new\\Docs"}', [("path",)]),
        ('{"path": "C:\\Docs"}', []),
        ('Like {"a": 1}, so:\n```json\n{"a": 2}\n```', [()]),
        ('{"draft": 1}</think>{"a": 2}', [()]),
        ('{"a": [1, "x"]}\nOnce more:\n{"a": [1, "x"]}\n', []),
        ('{"a": 1}\nIt is unlike {"b": 2} in form.', []),
    ],
)
def test_a_reset_names_what_is_taken_back(text, withdrawn):
    stream = fed(text)
    assert stream.close().data == stream.snapshot()
    assert resets(stream) == withdrawn


def test_a_snapshot_copies_only_what_is_open():
    stream = fed(['{"done": {"a": 1}, "open": [1, '])
    first = stream.snapshot()
    stream.feed("2, ")
    assert (first["open"], stream.snapshot()["open"]) == ([1], [1, 2])
    assert stream.snapshot()["done"] is first["done"]
    stream.feed("3]}")
    first["done"].clear()
    assert stream.close().value["done"] == {"a": 1}


@pytest.mark.parametrize(("text", "stop"), [('{"a": [1, "cut', None), ("24", "truncated")])
def test_what_was_cut_is_never_done(text, stop):
    stream = fed(text, partial="all")
    assert (stream.close(stop).ok, stream.close().cause) == (False, "truncated")
    assert {path for kind, path, _ in told(stream) if kind == "done"} <= {("a", 0)}


def test_a_token_that_stays_undecided_is_not_read_again_for_every_chunk():
    stream = fed(['{"a": [1, /* ', *["word "] * 20_000, "*/ 2, "])
    # The run that would have seen the end of the comment is skipped, until more text pays for it.
    waited = stream.snapshot()
    stream.feed(" " * 10_000)
    assert (waited, stream.snapshot()) == ({"a": [1]}, {"a": [1, 2]})


def test_long_healthy_text_is_shown_without_delay():
    stream = fed(['["', *["word "] * 100_000, '", ', *"0." + "1" * 60, ", "])
    assert len(stream.snapshot()) == 2


@pytest.mark.parametrize("bad", [[b'["a\xff'], [b'["\xe4\xb8', b'"]'], [b'["\xe4', "x"]])
def test_invalid_utf8(bad):
    stream = fed([b"\n\n", *bad[:-1]])
    for chunk in (bad[-1], b'"]'):
        with pytest.raises(UnicodeDecodeError, match=r"in position [45]"):
            stream.feed(chunk)
    assert stream.close().cause == "encoding"


def test_bytes_of_every_kind():
    text = '\ufeff{"é": "\ud800😀"}\r\n'.encode(errors="surrogatepass")
    kinds = [bytes, bytearray, memoryview]
    stream = fed(kinds[at % 3](text[at : at + 1]) for at in range(len(text)))
    assert stream.snapshot() == {"é": "\ud800😀"}
    assert stream.close() == jl.parse(text)
    assert fed([b'["\xe4\xb8']).close().cause == "encoding"


def test_misuse():
    stream = fed(["[1"])
    with pytest.raises(TypeError, match="str or bytes, not NoneType"):
        stream.feed(None)
    stream.feed("]")
    assert stream.close() is stream.close()
    assert stream.close().value == [1]
    assert not stream.close("truncated").ok
    with pytest.raises(ValueError, match="closed"):
        stream.feed(" ")


def test_an_endless_stream_meets_the_size_limit():
    stream, chunk = fed(["{}\nThen: "]), b"no end " * (1 << 21)
    with pytest.raises(jl.LimitError, match="1 GiB"):  # noqa: PT012
        for _ in range(80):
            stream.feed(chunk)


def test_other_limits():
    stream = fed("[" * 1024)
    with pytest.raises(jl.LimitError, match="nesting"):
        stream.feed("[[")
    assert stream.close().cause == "limit"
    stream = fed(["[1, ", "9" * 5000, ", 2]"])
    assert (stream.snapshot(), resets(stream), stream.close().cause) == (None, [()], "limit")


def test_two_threads():
    stream, shared = fed(["[1"]), fed(["[1"], check_same_thread=False)
    with ThreadPoolExecutor(1) as other:
        with pytest.raises(RuntimeError, match="fed by another thread"):
            other.submit(stream.feed, "2").result()
        other.submit(shared.feed, "2").result()
    for each, expected in [(stream, [1]), (shared, [12])]:
        each.feed("]")
        assert each.close().value == expected


def test_calls_that_overlap():
    from pydantic import BaseModel, field_validator

    entered, release = threading.Event(), threading.Event()

    class Slow(BaseModel):
        a: int

        @field_validator("a")
        @classmethod
        def wait(cls, value):
            entered.set()
            release.wait(30)
            return value

    stream = fed(['{"a": 1}'], Slow)
    with ThreadPoolExecutor(1) as other:
        closing = other.submit(stream.close)
        entered.wait(30)
        with pytest.raises(RuntimeError, match="in use by another thread"):
            stream.snapshot()
        release.set()
        assert closing.result().value.a == 1


CHUNKS = ["Here:\n", '{"a": [1', "2", ', "x', 'y"]', "}", "\nDone."]
SNAPSHOTS = [{"a": []}, {"a": [12, "x"]}, {"a": [12, "xy"]}, {"a": [12, "xy"]}]


async def slowly(chunks):
    for chunk in chunks:
        await asyncio.sleep(0)
        yield chunk


def collected(iterator):
    async def collect():
        return [one async for one in iterator]

    return asyncio.run(collect()) if hasattr(iterator, "__aiter__") else list(iterator)


@pytest.fixture(params=["stream", "astream"])
def follow(request):
    if request.param == "stream":
        return jl.stream
    return lambda chunks, *schema, **options: jl.astream(slowly(chunks), *schema, **options)


def test_iterating(follow):
    reply = follow(CHUNKS)
    with pytest.raises(RuntimeError, match="has not ended"):
        _ = reply.result
    assert collected(reply) == SNAPSHOTS
    assert reply.result == reply.close() == jl.parse("".join(CHUNKS))
    assert collected(follow(["4", "2"])) == [42]
    assert collected(follow(CHUNKS).events())[-1].path == ()
    assert [(at, item.value) for at, item in collected(follow(CHUNKS).items("a"))] == [
        (0, 12),
        (1, "xy"),
    ]


@pytest.mark.parametrize(
    ("stop", "cause"),
    [
        (None, None),
        ("truncated", "truncated"),
        (lambda: "complete", None),
        (lambda: None, "failed"),
    ],
)
def test_the_stop(follow, stop, cause):
    reply = follow(CHUNKS, stop=stop)
    collected(reply)
    assert reply.result.cause == cause


def test_a_reply_that_fails_or_is_left_is_not_ok(follow):
    def dropped():
        yield "{}"
        raise ConnectionError

    reply = follow(dropped())
    with pytest.raises(ConnectionError):
        collected(reply)
    assert reply.result.cause == "failed"
    left = jl.stream(CHUNKS)
    assert [next(left) for _ in SNAPSHOTS] == SNAPSHOTS
    assert (left.close().cause, list(left)) == ("truncated", [])


def test_the_live_example():
    shown = subprocess.check_output(
        [sys.executable, ROOT / "examples" / "live_claim.py"], text=True
    )
    accepted, stopped, cut = shown.strip().split("\n\n")
    assert json.dumps("POL-493805") in accepted
    assert accepted.endswith("Accepted, as exact.")
    assert "$.incident_date" in stopped
    assert "Not accepted" in cut
