"""`jsonladder.spark`, on a real Spark with two local workers."""

import os
import shutil
import sys

import pyarrow as pa
import pytest

import jsonladder as jl
import workloads
from jsonladder import spark as on_spark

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
