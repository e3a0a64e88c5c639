"""Violations as a table, their offending values, and groups side by side."""

import json
import pickle
import random
from collections import Counter, defaultdict
from functools import reduce
from operator import getitem

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
import schema_samples
from reference.batch import ABOUT_A_PROPERTY

KIND = {"properties": {"kind": {"enum": ["auto"]}}, "required": ["kind"]}


def kinds(*values):
    return [json.dumps({"kind": value}) for value in values]


def offending(violation, data):
    if violation.keyword not in ABOUT_A_PROPERTY:
        return json.dumps(reduce(getitem, violation.path, data), ensure_ascii=False)
    return None


@given(st.integers(0, 2**32).map(random.Random), st.booleans())
def test_the_table_and_the_summary_have_what_each_result_does(rng, coerce):
    schema = schema_samples.document(rng)
    texts = [json.dumps(schema_samples.value_for(rng, schema)) for _ in range(8)]
    batch, expected, rows_by_value = jl.validate_batch(texts, schema, coerce=coerce), [], {}
    for row, result in enumerate(batch):
        for one in result.violations if result.cause == "schema" else ():
            value = offending(one, result.data)
            expected.append((row, str(one), one.keyword, value))
            path = tuple(step if isinstance(step, str) else None for step in one.path)
            rows_by_value.setdefault((one.keyword, value, path), set()).add(row)
    assert expected == [
        (one["row"], f"{one['path']}: {one['message']}", one["keyword"], one["value"])
        for one in batch.violations().to_pylist()
    ]
    counts = defaultdict(list)
    for (keyword, value, path), rows in rows_by_value.items():
        counts[keyword, path] += [(keyword, len(rows), min(rows))] * (value is not None)
    commonest = [sorted(some, key=lambda one: (-one[1], one[2]))[:10] for some in counts.values()]
    faults = batch.summary().violations
    found = [[(f.keyword, one.count, one.example) for one in f.values] for f in faults]
    assert sorted(filter(None, found)) == sorted(filter(None, commonest))


def test_a_type_s_violations_have_their_values_too():
    class Row(pydantic.BaseModel):
        sizes: list[int]

    batch = jl.validate_batch(['{"sizes": [1, "L"]}', '{"sizes": []}'], Row)
    (row,) = batch.violations().to_pylist()
    assert (row["row"], row["path"], row["value"]) == (0, "$.sizes[1]", '"L"')
    assert batch.summary().violations[0].values[0].value == '"L"'
    assert jl.validate_batch([], Row).violations().schema == batch.violations().schema


def test_each_value_has_its_own_count():
    summary = jl.validate_batch(kinds("car", *["flight"] * 99), KIND).summary()
    assert str(summary).endswith(
        "  100  $.kind: 'flight' is not one of ['auto']  (as in row 1), and the like:\n"
        '        99  "flight"  (as in row 1)\n'
        '         1  "car"  (as in row 0)'
    )
    value = {"value": '"car"', "message": "'car' is not one of ['auto']", "count": 1}
    assert summary.to_dict()["violations"][0]["values"][1] == value | {"exact": True, "example": 0}
    assert pickle.loads(pickle.dumps(summary)) == summary


def test_a_common_value_is_found_among_very_many_rare_ones():
    values = [*range(6000), *(-1 if n % 20 == 0 else n for n in range(6000, 12_000))]
    values[::3] = ["steady"] * 4000
    batches = [jl.validate_batch(kinds(*values), KIND, workers=workers) for workers in (1, 2)]
    summary, truth = batches[0].summary(), Counter(values)
    steady, late, rare, *_ = summary.violations[0].values
    assert (steady.value, steady.count, steady.exact) == ('"steady"', 4000, True)
    assert (late.value, late.count, late.exact) == ("-1", truth[-1], False)
    assert (rare.count, batches[1].summary()) == (1, summary)
    assert f"{late.count}+  -1" in str(summary)


def test_long_values_are_shortened_but_told_apart():
    (fault,) = (
        jl.validate_batch(kinds(*("x" * 999 + end for end in "aba")), KIND).summary().violations
    )
    assert [(len(one.value), one.count) for one in fault.values] == [(203, 2), (203, 1)]


TEXTS, LABELS = [*kinds("auto", "car", "bus", "auto"), "{}"], ["b", "a", "b", "a", None]


@pytest.mark.parametrize(
    "column",
    [list, iter, pa.array, pl.Series, pd.Series, pd.Categorical, lambda x: np.array(x, object)],
)
def test_each_group_is_counted_as_if_alone(column):
    batch = jl.validate_batch(TEXTS, KIND)
    summary = batch.summary(by=column(LABELS))
    assert list(summary.groups) == ["b", "a", None]
    assert [(group.accepted, group.rejected) for group in summary.groups.values()] == [
        (1, 1),
        (1, 1),
        (0, 1),
    ]
    (value,) = summary.groups["b"].violations[0].values
    assert (value.value, value.example) == ('"bus"', 2)
    assert summary.violations == batch.summary().violations


def test_groups_stand_side_by_side():
    summary = jl.validate_batch(TEXTS, KIND).summary(
        by=["<b>\x1b", "東京", "<b>\x1b", "東京", "東京"]
    )
    assert str(summary).splitlines()[2:6] == [
        " " * 37 + "<b>\\u001b       東京",
        "  rows" + " " * 39 + "2          3",
        "  accepted" + " " * 28 + "1  50.0%   1  33.3%",
        "  rejected" + " " * 28 + "1  50.0%   2  66.7%",
    ]
    assert "<b>\\" not in summary._repr_html_()
    assert "<code>&lt;b&gt;\\u001b</code></th>" in summary._repr_html_()
    assert [group["rows"] for group in summary.to_dict()["groups"]] == [2, 3]


def test_only_the_largest_of_many_groups_are_shown():
    summary = jl.validate_batch(["1"] * 31, True).summary(by=[*range(100, 130), 129])
    assert len(summary.groups) == 30
    assert ("129" in str(summary), "128" in str(summary)) == (True, False)
    assert "there are 10 more" in str(summary)


@pytest.mark.parametrize(
    ("by", "error", "words"),
    [("model", TypeError, "a label for each row"), (["a"], ValueError, "5 texts but 1 labels")],
)
def test_wrong_labels_are_named(by, error, words):
    with pytest.raises(error, match=words):
        jl.validate_batch(TEXTS, KIND).summary(by=by)
