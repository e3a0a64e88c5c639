"""`jsonladder.polars.validate`, in eager, lazy and streaming queries."""

import subprocess
import sys

import polars as pl
import pydantic
import pytest

import jsonladder as jl
import workloads
from jsonladder.polars import validate

SCHEMA = workloads.SCHEMAS["record"]
TEXTS = [reply.text for reply in workloads.batch("record", 600)] + [None, "", "No."]
STOPS = ["length" if row % 50 == 7 else "stop" for row in range(len(TEXTS))]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
def test_a_lazy_query_gives_what_a_batch_does(engine, tmp_path):
    pl.DataFrame({"reply": TEXTS, "why": STOPS}).write_parquet(tmp_path / "in", row_group_size=100)
    query = pl.scan_parquet(tmp_path / "in").select(validate("reply", SCHEMA, stops="why"))
    expected = pl.DataFrame(jl.validate_batch(TEXTS, SCHEMA, stops=STOPS).to_arrow(typed=True))
    assert query.unnest("reply").collect_schema() == expected.schema
    assert query.unnest("reply").collect(engine=engine).equals(expected)
    kept = query.unnest("reply").filter("ok").select(pl.col("value").struct.field("id"))
    kept.sink_parquet(tmp_path / "out", engine=engine)
    ids = expected.filter("ok")["value"].struct.field("id")
    assert pl.read_parquet(tmp_path / "out")["id"].equals(ids)


def test_expressions_options_and_types():
    class Row(pydantic.BaseModel):
        n: int

    frame = pl.DataFrame({"log": [{"text": '{"n": 2}'}, {"text": "{n: 3}"}]})
    text = pl.col("log").struct.field("text")
    checked = frame.select(validate(text, Row, allow="exact")).unnest("text")
    assert checked["value"].to_list() == [{"n": 2}, None]
    cut = frame.select(validate(text, Row, stops=pl.lit("length"), typed=False)).unnest("text")
    assert (cut["cause"].to_list(), cut.columns[-1]) == (["truncated"] * 2, "warnings")
    assert frame.clear().select(validate(text, Row)).unnest("text").schema == checked.schema


def test_a_wrong_option_fails_before_the_query_runs():
    with pytest.raises(ValueError, match="allow takes"):
        validate("reply", SCHEMA, allow="all")


def test_it_needs_no_pyarrow():
    code = """import sys; sys.modules["pyarrow"] = None
import polars as pl
from jsonladder.polars import validate
print(pl.DataFrame({"a": ["7"]}).select(validate("a", {"type": "integer"})).item())"""
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "'value': 7" in printed.stdout, printed.stderr
