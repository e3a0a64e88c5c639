"""Batches with several schemas, rows that are data, and rewards that leave no slack."""

import pickle

import polars as pl
import pyarrow as pa
import pydantic
import pytest

import jsonladder as jl
from jsonladder import polars, spark
from logs.samples import GOOD, TOOLS, WEATHER, causes, hermes, message
from replies import SCHEMA


class Verdict(pydantic.BaseModel):
    score: int


SCHEMAS = {"weather": WEATHER, "judge": Verdict}
TEXTS = ['{"city": "Oslo"}', '{"score": "4"}', '{"score": 4}', "{}", "{}"]
LABELS = ["weather", "judge", "weather", "poem", None]
CAUSES = [None, None, "schema", "unknown_schema", "unknown_schema"]


@pytest.mark.parametrize("column", [list, iter, pa.array, pl.Series])
@pytest.mark.parametrize("typed", [False, True])
def test_a_schema_for_each_row(column, typed):
    batch = jl.validate_batch(TEXTS, SCHEMAS, schema_by=column(LABELS), typed=typed)
    assert causes(batch) == causes(pickle.loads(pickle.dumps(batch))) == CAUSES
    assert batch.values()[:2] == [{"city": "Oslo"}, Verdict(score=4)]
    assert batch.grades == ["exact", "normalized", "exact", None, None]
    assert "'poem'; the schemas are 'weather', 'judge'" in str(batch[3].error)
    tables = {name: it.select(["row", "value"]).to_pylist() for name, it in batch.tables().items()}
    assert tables == {
        "weather": [{"row": 0, "value": {"city": "Oslo", "days": None}}, {"row": 2, "value": None}],
        "judge": [{"row": 1, "value": {"score": 4}}],
    }


def test_labels_in_polars_and_spark():
    table = pa.table({"reply": TEXTS, "task": LABELS})
    frame = pl.DataFrame(table).select(polars.validate("reply", SCHEMAS, schema_by="task"))
    (mapped,) = spark.arrow_mapper("reply", SCHEMAS, schema_by="task", typed=True)(
        table.to_batches()
    )
    for rows in (frame["reply"].to_list(), mapped.to_pylist()):
        assert [row["cause"] for row in rows] == CAUSES
        assert rows[1]["value"] == {"weather": None, "judge": {"score": 4}}


@pytest.mark.parametrize(
    ("schema", "labels", "error", "words"),
    [
        (SCHEMAS, "task", TypeError, "schema_by must be a column"),
        (SCHEMAS, [], ValueError, "1 texts but 0 labels"),
        (Verdict, ["judge"], TypeError, "a dict from each label"),
        (WEATHER, ["judge"], jl.SchemaError, "label 'type'"),
    ],
)
def test_a_wrong_schema_by_is_named(schema, labels, error, words):
    with pytest.raises(error, match=words):
        jl.validate_batch(["{}"], schema, schema_by=labels)


def test_rows_that_are_data():
    blocks = [{"type": "thinking", "thinking": "[2]"}, {"type": "text", "text": "{id: 3}"}]
    said = message(content='{"id": 2}')
    rows = [{"id": 1}, {"id": "x"}, said, [said], blocks, said | {"finish_reason": "length"}]
    batch = jl.validate_batch(rows, SCHEMA)
    assert causes(batch) == [None, "schema", None, None, None, "truncated"]
    assert batch.values() == [{"id": 1}, None, {"id": 2}, {"id": 2}, {"id": 3}, None]
    assert jl.validate_batch(pa.array([{"id": 1}, None]), SCHEMA).values() == [{"id": 1}, None]
    # A schema may ask for a message.
    assert jl.validate_batch([said], {"properties": {"role": {}}}).values() == [said]


def test_an_unknown_stop_rejects_its_own_row():
    batch = jl.validate_batch(["1", "1"], True, stops=["stop", "finished"])
    frame = pl.DataFrame({"reply": ["1", "1"], "why": ["stop", "finished"]})
    rows = frame.select(polars.validate("reply", True, stops="why"))["reply"].to_list()
    assert causes(batch) == [row["cause"] for row in rows] == [None, "failed"]
    assert "'finished'" in str(batch[1].error)
    assert rows[1]["message"] == str(batch[1].error)


def test_the_report_of_a_batch(tmp_path):
    rows = ['{"id": 1, "x": NaN}', '{"id": 1 "x": "<i>"}', b"\xff", None]
    jl.validate_batch(rows, SCHEMA).report(tmp_path / "page.html", by=list("aabb"))
    page = (tmp_path / "page.html").read_text()
    for words in ("non_finite_number", "would rescue", "missing_comma", "row 3", "&lt;i&gt;"):
        assert words in page


@pytest.mark.parametrize(
    ("before", "after", "thinking", "is_in_place"),
    [
        ("<think>Hm.</think>\n", "", False, True),
        ("Hm.</think>\n", "", True, True),
        ("", "", False, True),
        ("</think>", "", False, False),
        ("Hm.</think>", "", False, False),
        ("", "<think>Hm.</think>", False, False),
        ("<think>a</think><think>b</think>", "", False, False),
        ("<think>a</think></think>", "", False, False),
        ("<think>a</think>", "\nDone.", False, False),
        ("<think>a</think>", "<|im_end|>More", False, False),
    ],
)
def test_only_what_the_template_writes(before, after, thinking, is_in_place):
    answer, call = (before + middle + after for middle in ('{"id": 1}', hermes(GOOD)))
    strict = {"format": "hermes", "allow": {"call_markup"}}
    assert jl.parse(answer, thinking=thinking).ok
    assert jl.validate_calls([call], TOOLS, thinking=thinking).mask == [True]
    assert jl.parse(answer, thinking=thinking, allow={"reasoning"}).ok == is_in_place
    assert jl.validate_calls([call], TOOLS, thinking=thinking, **strict).mask == [is_in_place]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"name"', '"tool"'),
        ('"arguments"', '"args"'),
        ('"arguments"', '"parameters"'),
        ('{"name"', '{"type": "function", "name"'),
        ('{"name"', '{"id": "1", "name"'),
        ("</tool_call>", ""),
        ("tool_call>", "function_call>"),
        ('"weather"', '"functions.weather"'),
    ],
)
def test_another_spelling_of_a_call_is_not_extracted(old, new):
    rows = [hermes(GOOD), hermes(GOOD).replace(old, new)]
    batch = jl.validate_calls(rows, TOOLS, format="hermes", allow="extracted", needs_call=True)
    assert batch.mask == [True, False]
