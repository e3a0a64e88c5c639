"""Columns of pyarrow, Polars and pandas as the input of `validate_batch`."""

import gc

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import jsonladder as jl
from replies import SCHEMA

TEXTS = [
    '{"id": 1}',
    None,
    "",
    "{id: 2, items: ['é', '😀']}",
    '{"id":   12}',
    '\ufeff{"id": 3}',
] * 3
TYPES = [pa.string(), pa.large_string(), pa.string_view()]
BINARY_TYPES = [pa.binary(), pa.large_binary(), pa.binary_view()]


def assert_reads_as(column, texts):
    batch, expected = jl.validate_batch(column, SCHEMA), jl.validate_batch(texts, SCHEMA)
    assert batch.to_arrow() == expected.to_arrow()
    assert batch.values() == expected.values()
    assert [(result, result.text) for result in batch] == [(r, r.text) for r in expected]


@pytest.mark.parametrize("kind", TYPES + BINARY_TYPES, ids=str)
def test_arrays_slices_and_chunks(kind):
    texts = TEXTS
    if kind in BINARY_TYPES:
        texts = [None if text is None else text.encode() for text in TEXTS]
        texts += [b"\xff", '{"id": 4}'.encode("utf-16")]
    array = pa.array(texts, kind)
    assert_reads_as(array, texts)
    assert_reads_as(array[9:], texts[9:])
    assert_reads_as(pa.chunked_array([array[3:5], array[:0], array]), texts[3:5] + texts)
    assert_reads_as(pa.chunked_array([], kind), [])


@pytest.mark.parametrize("index", [pa.int8(), pa.uint16(), pa.int32(), pa.int64()], ids=str)
def test_dictionaries(index):
    column = pa.array(TEXTS).dictionary_encode().cast(pa.dictionary(index, pa.string()))
    assert_reads_as(column[1:], TEXTS[1:])


def test_a_column_of_nulls():
    assert_reads_as(pa.nulls(3), [None] * 3)


@pytest.mark.parametrize("kind", [pl.String, pl.Categorical])
def test_polars(kind):
    series = pl.Series(TEXTS, dtype=kind)
    assert_reads_as(pl.concat([series, series[2:]], rechunk=False), TEXTS + TEXTS[2:])


@pytest.mark.parametrize("kind", [object, "str", "string[python]", "string[pyarrow]", "category"])
def test_pandas(kind):
    series = pd.Series(TEXTS, dtype=kind, index=range(100, 100 + len(TEXTS)))
    assert_reads_as(series, TEXTS)
    assert_reads_as(series.to_numpy(), TEXTS)


def test_a_column_is_not_copied_and_is_held_until_the_batch_goes():
    gc.collect()
    before = pa.total_allocated_bytes()
    column = pa.chunked_array([['{"id": 1}'] * 10_000])
    held = pa.total_allocated_bytes()
    batch = jl.validate_batch(column, SCHEMA)
    del column
    assert before < held <= pa.total_allocated_bytes() < held + 1000
    assert batch.values()[-1] == {"id": 1}
    del batch
    assert pa.total_allocated_bytes() == before


def test_a_string_that_is_not_utf8_is_a_reject():
    column = pa.array([b'"\xff"', b"1"]).view(pa.string())
    assert jl.validate_batch(column, True).to_arrow()["cause"].to_pylist() == ["encoding", None]


def test_stops_can_be_a_column():
    batch = jl.validate_batch(["[]"] * 3, True, stops=pl.Series(["complete", "truncated", None]))
    assert batch.mask == [True, False, True]


@pytest.mark.parametrize("table", [pa.table, pl.DataFrame, pd.DataFrame])
def test_a_whole_table_is_refused(table):
    with pytest.raises(TypeError, match="one column"):
        jl.validate_batch(table({"reply": ["{}"]}), SCHEMA)


def test_a_column_of_numbers_is_refused():
    with pytest.raises(TypeError, match="strings or bytes"):
        jl.validate_batch(pa.array([1]), SCHEMA)


def test_the_json_column_is_what_repair_gives():
    texts = [' {"id": 1.0} ', "{id: 2, x: 1.50}", "{}"]
    table = jl.validate_batch(texts, SCHEMA).to_arrow()
    table.validate(full=True)
    assert table.column_names == ["ok", "grade", "cause", "message", "json", "warnings"]
    assert table["json"].to_pylist() == [jl.repair(texts[0]), jl.repair(texts[1]), None]


def test_a_pandas_column_with_nothing_in_it_is_all_rejects():
    batch = jl.validate_batch(pd.Series([float("nan")] * 2), None)
    assert batch.summary().causes == {"no_text": 2}


@pytest.mark.parametrize("kind", [object, float, "str"])
def test_a_pandas_category_with_nothing_in_it_is_all_rejects(kind):
    column = pd.Series([None, None], dtype=kind).astype("category")
    assert jl.validate_batch(column, None).summary().causes == {"no_text": 2}


def strings_over(data, *ends):
    offsets = pa.array([0, *ends], pa.int32()).buffers()[1]
    return pa.Array.from_buffers(pa.string(), len(ends), [None, offsets, pa.py_buffer(data)])


@pytest.mark.parametrize("written", [b"[1, ", b"[22]", b"\xff\xff\xff\xff"])
def test_a_buffer_that_changes_after_validation_is_an_error(written):
    data = bytearray(b"[1][11]{}")
    batch = jl.validate_batch(strings_over(data, 3, 7, 9), {"type": "array"})
    data[3:7] = written
    readers = [batch.values, batch.to_arrow, batch.summary, batch.violations, lambda: batch[1]]
    for read in readers:
        with pytest.raises(ValueError, match="row 1 has changed since it was validated"):
            read()
    assert batch[0].value == [1]


def test_a_column_that_contradicts_its_type_is_refused():
    class Mislabelled:
        def __arrow_c_array__(self):
            return pa.string().__arrow_c_schema__(), pa.array(
                [0, 0], pa.int64()
            ).__arrow_c_array__()[1]

    indexes = pa.DictionaryArray.from_arrays(pa.array([5]), pa.array(["1"]), safe=False)
    for column in (Mislabelled(), indexes, strings_over(b"1234", 9, 4)):
        with pytest.raises(ValueError, match="texts is not valid Arrow data"):
            jl.validate_batch(column, True)
