"""`validate_batch`, against `parse` and the reference."""

import gc
import itertools
import json
import multiprocessing
import os
import pickle
import signal
import sys
import threading
from collections import Counter

import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonladder as jl
import replies
import workloads
from reference import batch as reference
from replies import SCHEMA


class Order(pydantic.BaseModel):
    id: int
    items: list[str] = []

    @pydantic.field_validator("id")
    @classmethod
    def is_not_four(cls, value):
        if value == 4:
            raise ValueError("4 is taken")
        return value


def encoded(text, encoding):
    return text.encode(encoding, "surrogatepass")


rows = (
    replies.texts
    | st.builds(encoded, replies.texts, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-32"]))
    | st.binary(max_size=6)
)
stops = st.sampled_from([None, None, None, "complete", "truncated", "refused", "paused", "failed"])
options = st.fixed_dictionaries(
    {},
    optional={
        "allow": st.sampled_from(["exact", "guessed", "truncated", ("fence", "missing_comma")]),
        "deny": st.sampled_from(["duplicate_key", "prose", ("lone_surrogate", "bare_key")]),
        "partial": st.sampled_from(["complete", "all"]),
        "coerce": st.booleans(),
    },
)
schemas = st.sampled_from([SCHEMA, Order, True, None])


@settings(max_examples=2 * settings().max_examples)
@given(st.lists(st.tuples(rows, stops), max_size=6), schemas, options)
def test_a_row_agrees_with_parse_in_everything(pairs, schema, options):
    texts = [text for text, _ in pairs]
    batch = jl.validate_batch(texts, schema, stops=[stop for _, stop in pairs], **options)
    results = [jl.parse(text, schema, stop=stop, **options) for text, stop in pairs]

    def shown(result):
        state = result._state()
        return repr(state | {"error": (type(result.error), str(result.error))})

    assert list(map(shown, batch)) == list(map(shown, results))
    assert batch.mask == [result.ok for result in results]
    assert repr(batch.values(...)) == repr([result.value if result else ... for result in results])
    assert batch.to_arrow().drop_columns("json").to_pylist() == [
        {"ok": r.ok, "grade": r.grade, "cause": r.cause, "message": r.error and str(r.error)}
        | {"warnings": reference.warning_kinds(r)}
        for r in results
    ]
    for text, result in zip(batch.to_arrow()["json"].to_pylist(), results, strict=True):
        assert repr(text and json.loads(text)) == repr(result.data if result else None)
    summary = batch.summary()
    faults = sorted((one.keyword, one.count, one.example) for one in summary.violations)
    assert (summary.grades, summary.causes, summary.fixes, faults) == reference.summary(results)
    assert summary.warnings == Counter(kind for r in results for kind in reference.warning_kinds(r))
    assert summary.warned == sum(bool(r.ok and r.warnings) for r in results)


@pytest.mark.parametrize(("limit", "mask"), [(640, [True, False]), (0, [True, True])])
def test_the_digit_limit_is_pythons_own(limit, mask):
    before = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(limit)
    try:
        texts = ["9" * 640, "9" * 5000]
        batch = jl.validate_batch(texts, True)
        assert batch.mask == [jl.parse(text).ok for text in texts] == mask
        assert batch.values() == [jl.parse(text).data for text in texts]
    finally:
        sys.set_int_max_str_digits(before)


@pytest.fixture(scope="module")
def records():
    return workloads.batch("record", 1500)


@pytest.mark.parametrize("workers", [1, 2, 7])
def test_order_is_kept_on_any_number_of_workers(records, workers):
    schema = workloads.SCHEMAS["record"]
    batch = jl.validate_batch((reply.text for reply in records), schema, workers=workers)
    expected = [reply.value if reply.valid else None for reply in records]
    assert batch.values() == expected
    assert [text and json.loads(text) for text in batch.to_arrow()["json"].to_pylist()] == expected
    faults = sorted((one.keyword, one.count, one.example) for one in batch.summary().violations)
    assert faults == reference.summary(list(batch))[3]


def test_a_null_row_is_a_reject():
    batch = jl.validate_batch([None, float("nan"), bytearray(b'{"id": 1}')], SCHEMA)
    assert batch.values("none") == ["none", "none", {"id": 1}]
    assert (batch[0].cause, batch[0].grade, batch[0].data) == ("no_text", None, None)
    with pytest.raises(jl.NoJSONError, match="null"):
        _ = batch[1].value
    assert batch.summary().causes == {"no_text": 2}


def test_a_batch_is_indexed_like_a_list_and_pickles():
    batch = jl.validate_batch(
        ["1", "[2,]", "3"], None, stops=[None, None, "refused"], allow="exact"
    )
    assert (len(batch), batch[-3].value, [r.data for r in batch[1:]]) == (3, 1, [[2], 3])
    with pytest.raises(IndexError, match="no row 3"):
        batch[3]
    assert list(pickle.loads(pickle.dumps(batch))) == list(batch)
    assert pickle.loads(pickle.dumps(batch.summary())) == batch.summary()
    assert repr(batch) == "<Batch of 3 rows: 1 accepted, 2 rejected>"


def test_an_empty_batch():
    batch = jl.validate_batch([], SCHEMA)
    assert (batch.mask, batch.values(), batch.to_arrow().num_rows) == ([], [], 0)
    assert str(batch.summary()) == "0 rows"


def test_pydantic_is_asked_once_for_each_row():
    serial = itertools.count()

    class Numbered(pydantic.BaseModel):
        number: int = pydantic.Field(default_factory=lambda: next(serial))

    batch = jl.validate_batch(["{}", "no", "{}"], Numbered)
    assert [value and value.number for value in batch.values()] == [0, None, 1]
    assert batch[2].value.number == 1
    assert (batch.summary().accepted, next(serial)) == (2, 2)


def test_the_summary_folds_indexes_and_names_an_example():
    texts = ['{"id": 1}', '{"id": 2, "items": ["a", 1, 2]}', '{"items": ["<b>\\u001b", {}]}']
    summary = jl.validate_batch(texts, SCHEMA).summary()
    assert [(one.path, one.count, one.example) for one in summary.violations] == [
        ("$.items[*]", 2, 1),
        ("$", 1, 2),
    ]
    assert "3 rows: 1 accepted (33.3%), 2 rejected (66.7%)" in str(summary)
    assert "2  $.items[*]: 1 is not of type 'string'  (as in row 1)" in str(summary)


def test_the_summary_shows_a_models_text_as_text():
    summary = jl.validate_batch(['"<script>\\u001b[2J"'], {"type": "null"}).summary()
    assert "<script>\\u001b[2J" in str(summary)
    assert "&lt;script&gt;" in summary._repr_html_()


@pytest.mark.parametrize(
    ("texts", "keywords", "error", "words"),
    [
        ("{}", {}, TypeError, "one entry a row, not str"),
        ({"a": "{}"}, {}, TypeError, "not dict"),
        (None, {}, TypeError, "not NoneType"),
        (["{}", 1], {}, TypeError, r"texts\[1\] must be str, bytes, a dict, a list or None"),
        ([jl.Reply("{}", stop="complete")], {}, TypeError, "stops="),
        (["{}"], {"stops": []}, ValueError, "1 texts but 0 stops"),
        (["{}"], {"stops": "complete"}, TypeError, "stops must be"),
        (["{}"], {"workers": 0}, ValueError, "at least 1"),
        (["{}"], {"workers": "2"}, TypeError, "workers must be"),
        (["{}"], {"allow": "all"}, ValueError, "allow takes"),
        (["{}"], {"stop": "complete"}, TypeError, "validate_batch.*'stop'"),
    ],
)
def test_a_wrong_argument_is_named(texts, keywords, error, words):
    with pytest.raises(error, match=words):
        jl.validate_batch(texts, SCHEMA, **keywords)


@pytest.mark.parametrize("is_on", [True, False])
def test_values_leaves_the_collector_as_it_was(is_on):
    (gc.enable if is_on else gc.disable)()
    try:
        jl.validate_batch(["[]"], True).values()
        assert gc.isenabled() == is_on
    finally:
        gc.enable()


def count_accepted():
    return sum(jl.validate_batch(['{"id": 1}', "{}"] * 10_000, SCHEMA, workers=2).mask)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_it_works_after_a_fork():
    assert count_accepted() == 10_000
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(count_accepted).get(60) == 10_000


@pytest.mark.parametrize("workers", [1, 2])
def test_another_thread_runs_meanwhile_and_can_interrupt(workers):
    # Hours of work, so this ends only if the GIL is released and the signal is seen.
    texts = ["[" + "1," * 500_000 + "]"] * 1_000_000
    timer = threading.Timer(0.3, signal.raise_signal, [signal.SIGINT])
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012
            timer.start()
            jl.validate_batch(texts, True, workers=workers)
    finally:
        signal.signal(signal.SIGINT, before)
