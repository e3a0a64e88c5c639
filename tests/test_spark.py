"""`jsonladder.spark`, on a real Spark with two local workers."""

import datetime
import json
import os
import shutil
import sys

import pyarrow as pa
import pytest

import jsonladder as jl
import workloads
from jsonladder import spark as on_spark
from logs.samples import BAD, DEFINITIONS, GOOD, hermes

SCHEMA = workloads.SCHEMAS["record"]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    if not shutil.which("java"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Spark needs Java")
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "64",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
            yield session


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
def test_spark_gives_what_one_process_does(spark):
    texts = [reply.text for reply in workloads.batch("record", 400)] + [None, "", "No."]
    stops = ["truncated" if row % 50 == 7 else "complete" for row in range(len(texts))]
    table = pa.table({"row": range(len(texts)), "reply": texts, "stop": stops})
    rows = spark.sparkContext.parallelize([tuple(row.values()) for row in table.to_pylist()], 2)
    frame = spark.createDataFrame(rows, "row long, reply string, stop string")
    checked = on_spark.validate(frame, "reply", SCHEMA, stop_column="stop", deny="comment")
    verdicts = jl.validate_batch(texts, SCHEMA, stops=stops, deny="comment").to_arrow().to_pylist()
    expected = [row | verdict for row, verdict in zip(table.to_pylist(), verdicts, strict=True)]
    assert checked.rdd.getNumPartitions() == 2
    assert [row.asDict() for row in checked.collect()] == expected
    assert {"schema", "truncated", "repair_refused", "no_text"} < {row["cause"] for row in expected}


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
def test_typed_values_from_columns_of_any_name(spark):
    formats = {name: {"type": "string", "format": name} for name in ("date", "time", "date-time")}
    counts = {"type": "object", "additionalProperties": {"type": "array", "items": {"enum": [1]}}}
    schema = {"type": "object", "properties": formats | {"kind": {"enum": ["a"]}, "a.b": counts}}
    value = {"date": "2024-02-29", "time": "10:00:00Z", "kind": "a", "a.b": {"x": [1]}}
    text = json.dumps(value | {"date-time": "1970-01-01T01:00:01+01:00"})
    columns = "`raw.text` string, Log struct<Text: string, why: string>"
    frame = spark.createDataFrame([(text, (text, "stop")), ("{", (text, "length"))], columns)
    frame = frame.coalesce(1)
    for column in ("RAW.text", "log.text"):
        checked = on_spark.validate(frame, column, schema, stop_column="log.why", typed=True)
        assert checked.columns[:3] == ["raw.text", "Log", "ok"]
        good, cut = (row.asDict(recursive=True) for row in checked.collect())
        assert good["value"].pop("date-time").timestamp() == 1
        assert good["value"] == value | {"date": datetime.date(2024, 2, 29)}
        assert (cut["cause"], cut["value"]) == ("truncated", None)
    with pytest.raises(ValueError, match=r"no column 'log\.reply'; the columns are raw\.text, Log"):
        on_spark.validate(frame, "log.reply", schema)


@pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")
def test_calls_with_a_column_of_tools(spark):
    tools = json.dumps(DEFINITIONS)
    rows = [([("assistant", hermes(call))], tools) for call in (GOOD, BAD)]
    frame = spark.createDataFrame(
        rows, "talk array<struct<role:string,content:string>>, tools string"
    )
    good, bad = on_spark.validate_calls(frame.coalesce(1), "talk", "tools", typed=True).collect()
    assert (good["value"][0]["name"], bad["cause"]) == ("weather", "schema")


def test_the_mapper_finds_columns_as_spark_does():
    rows = pa.record_batch({"a.b": ["1"], "A": [{"B": "2", "c": {"d": "3"}}]})
    for number, column in enumerate(["A.B", "`A`.`b`", "a.c.d"], 1):
        (checked,) = on_spark.arrow_mapper(column, {"type": "integer"}, typed=True)([rows])
        assert checked["value"].to_pylist() == [number]


def test_the_mapper_needs_no_spark():
    batches = [pa.record_batch({"ok": pa.array(texts, pa.string())}) for texts in (["1", "x"], [])]
    full, empty = on_spark.arrow_mapper("ok", True, prefix="reply_")(batches)
    assert (full["reply_json"].to_pylist(), empty.schema) == (["1", None], full.schema)
    with pytest.raises(ValueError, match="prefix="):
        next(on_spark.arrow_mapper("ok", True)(batches))
    with pytest.raises(ValueError, match="no column 'reply'; the columns are ok"):
        next(on_spark.arrow_mapper("reply", True)(batches))
    with pytest.raises(ValueError, match="allow takes"):
        on_spark.arrow_mapper("ok", True, allow="all")
