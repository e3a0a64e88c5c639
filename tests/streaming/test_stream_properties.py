"""What holds for every text and every way of cutting it."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import get_args

import jiter
import pytest
from hypothesis import given
from hypothesis import strategies as st
from replay import Replay, chunkings, extends

import jsonladder as jl
from damage import documents, respelled, texts, wrappings
from jsonladder.literals import Grade
from reference import NeedsGuess, Undecided
from reference import parse as parse_plainly
from reference import stream as reference
from test_repair_properties import mangled

DATA = Path(__file__).parent.parent / "data"
modes = st.sampled_from(["strings", "complete", "all"])
stops = st.sampled_from([None, None, "truncated"])


def recorded(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


def snapshot_of(text, **options):
    stream = jl.Stream(**options)
    stream.feed(text)
    return stream.snapshot()


def follow(chunks, stop=None, **options):
    """Checks a stream after every chunk, and at its end. Gives its replay."""
    stream, replay, seen = jl.Stream(**options), Replay(), []
    text = chunks[0][:0] if chunks else ""
    for chunk in chunks:
        stream.feed(chunk)
        text += chunk
        resets, snapshot = replay.resets, stream.snapshot()
        replay.take(stream.events()).check_against(snapshot)
        if seen and seen[-1][0] is not None and replay.resets == resets:
            assert extends(snapshot, seen[-1][0], options.get("partial") == "all"), text
        seen.append((snapshot, repr(snapshot)))
    result = stream.close(stop)
    # An empty stream is an empty str, whatever its chunks were.
    assert (result.text, result.stop) == (text or "", stop or "complete")
    # The fixes come from the full search, and the grade may come from a short cut.
    grades = ["exact", *(fix.grade for fix in result.fixes)]
    assert result.grade in (None, max(grades, key=get_args(Grade).index))
    assert repr(stream.snapshot()) == repr(result.data)
    replay.take(stream.events()).check_against(result.data)
    if stop is None:
        assert (() in replay.done) == (result.grade not in (None, "truncated"))
    assert all(repr(snapshot) == shown for snapshot, shown in seen)
    return replay


def assert_cuts_do_not_matter(text, **options):
    stream = jl.Stream(**options)
    for end, character in enumerate(text, 1):
        stream.feed(character)
        assert repr(stream.snapshot()) == repr(snapshot_of(text[:end], **options)), text[:end]


@given(mangled(), modes, stops, st.data())
def test_any_text_in_any_chunks(text, partial, stop, data):
    follow(data.draw(chunkings(text)), stop, partial=partial)


@given(mangled(), modes)
def test_a_snapshot_depends_on_the_text_alone(text, partial):
    assert_cuts_do_not_matter(text, partial=partial)


@given(documents, wrappings, st.sampled_from(["strings", "complete"]), st.data())
def test_nothing_is_taken_back_where_nothing_is_guessed(value, wrapping, partial, data):
    text = data.draw(respelled(value)).join(wrapping)
    replay = follow(data.draw(chunkings(text)), partial=partial)
    assert replay.resets == 0, text
    assert repr(replay.done[()]) == repr(value)


@given(texts, modes)
def test_snapshots_and_events_agree_with_the_reference(text, partial):
    stream, done = jl.Stream(partial=partial), []
    for end, character in enumerate(text, 1):
        stream.feed(character)
        done += [(event.path, event.value) for event in stream.events() if event.kind == "done"]
        root, finished = reference.read(text[:end])
        assert repr(stream.snapshot()) == repr(reference.snapshot(root, partial)), text[:end]
        assert repr(done) == repr(finished), text[:end]


@given(texts)
def test_a_snapshot_of_valid_json_is_what_parsing_the_prefix_gives(text):
    stream = jl.Stream()
    for end, character in enumerate(text, 1):
        stream.feed(character)
        prefix = text[:end]
        # A string that ends like a document is mended where the text ends, and an opening word
        # or sign waits for its next character.
        result = jl.parse(prefix)
        is_mended = any(fix.grade == "guessed" for fix in result.fixes)
        if not is_mended and not re.fullmatch(r"\[\s*(-|[a-z]+)", prefix):
            assert repr(stream.snapshot()) == repr(result.data), prefix
            if end % 8 == 0:
                # The twin gives no value where a quote or a bracket may be lost instead.
                with suppress(NeedsGuess, Undecided):
                    twin = parse_plainly(prefix)
                    assert not twin.grade or repr(stream.snapshot()) == repr(twin.data), prefix
        if character == ",":
            assert stream.snapshot() == jiter.from_json(
                prefix.encode(), partial_mode="trailing-strings"
            )


@pytest.mark.parametrize("name", ["repair-cases.jsonl", "model-replies.jsonl"])
def test_recorded_replies(name):
    for case in recorded(name):
        follow(case.get("chunks") or list(case["text"]))
        assert_cuts_do_not_matter(case["text"][:600])


@pytest.mark.parametrize("name", ["more-repair-cases.jsonl", "reply-cases.jsonl"])
def test_an_accepted_value_is_what_the_stream_showed_before_it_was_closed(name):
    results = filter(None, (jl.parse(case["text"]) for case in recorded(name)))
    pairs = [(snapshot_of(result.text + "\n"), result.data) for result in results]
    # In prose, only the end of the text may settle that a bracket or a quote opens the answer.
    shown = [pair for pair in pairs if isinstance(pair[0], dict | list)]
    assert len(shown) > 0.85 * len(pairs)
    assert [pair for pair in shown if repr(pair[0]) != repr(pair[1])] == []


@pytest.mark.parametrize(
    "text",
    [
        '{a: {}}{"a"b": 1}',
        "{““s”:\n",
        '{\n  "a": [\n    1,\n  "b": 2\n}\nDone. [1]',
        '{"a": 1, "b": 2}\n{"b": 2, "a": 1.0}\n',
    ],
)
def test_texts_that_are_read_twice(text):
    follow(list(text), partial="complete")
    assert_cuts_do_not_matter(text)


def test_a_stray_bracket_in_prose_does_not_hold_the_answer_back():
    assert snapshot_of('It is in [0, 1), so:\n```json\n{"a": "b') == {"a": "b"}
