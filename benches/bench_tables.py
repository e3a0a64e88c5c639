"""From a column of replies to a typed column, against readers that validate nothing."""

import polars as pl
import pyarrow as pa
import pyarrow.json
import pytest

import jsonladder
import workloads
from harness import OURS, Job, Target

PYARROW, POLARS, ONE_CORE = "pyarrow.json", "Polars json_decode", "itself on one core"
TYPED = Job("A typed column, one core", [Target(PYARROW, each=1.1), Target(POLARS, each=1.1)])
SCALING = Job("A typed column, two cores", [Target(ONE_CORE, each=1.6)], is_minor=True)

SCHEMA = jsonladder.Schema(workloads.SCHEMAS["record"])
CALL = "jl.validate_batch(text, schema, workers={}, typed={}).to_arrow(typed=True)['value']"
PASSES = pytest.mark.parametrize("is_early", [True, False], ids=["one pass", "two passes"])


@pytest.fixture(scope="module")
def replies():
    # The peers stop at a reply that is not plain JSON, and pyarrow's lines hold no line break.
    rows = workloads.batch("record", 20_000, mix={"clean": 1})
    return [row.text.replace("\n", "") for row in rows], [row.value for row in rows]


def case(is_early):
    return f"20,000 records, {'in the validating pass' if is_early else 'after it'}"


def as_list(column):
    return column.to_list() if isinstance(column, pl.Series) else column.to_pylist()


@PASSES
def test_one_core(race, replies, is_early):
    texts, values = replies
    # The values' own type has strings for the enum, which is all that the peers can read.
    fields = pa.schema(pa.array(values).type)
    reading = {
        "read_options": pyarrow.json.ReadOptions(use_threads=False),
        "parse_options": pyarrow.json.ParseOptions(explicit_schema=fields),
    }
    race(
        TYPED,
        case(is_early),
        {
            OURS: CALL.format(1, is_early),
            PYARROW: "read_json(reader(text), **reading)",
            POLARS: "text.str.json_decode(dtype)",
        },
        {
            OURS: [pa.array(texts)],
            PYARROW: [pa.py_buffer("\n".join(texts).encode())],
            POLARS: [pl.Series(texts)],
        },
        [values],
        as_list,
        schema=SCHEMA,
        read_json=pyarrow.json.read_json,
        reader=pa.BufferReader,
        reading=reading,
        dtype=pl.Struct(pl.DataFrame(fields.empty_table()).schema),
    )


@PASSES
def test_two_cores(race, replies, is_early):
    texts, values = replies
    calls = {OURS: CALL.format(2, is_early), ONE_CORE: CALL.format(1, is_early)}
    race(SCALING, case(is_early), calls, [pa.array(texts)], [values], as_list, schema=SCHEMA)
