"""The typed column: its type comes from the schema, and it holds what `values()` gives."""

import datetime as dt
import enum
import gc
import io
import json
import math
import random
from collections.abc import Iterable
from decimal import Decimal
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal

import duckdb
import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic.json_schema import SkipJsonSchema

import jsonladder as jl
import replies
import schema_samples
import workloads
from reference.columns import DoesNotFit, JsonText, arrow_type, cell
from tables import samples

seeds = st.integers(0, 2**32).map(random.Random)
pytestmark = pytest.mark.filterwarnings("ignore:.* of the accepted rows")
INT, STR = {"type": "integer"}, {"type": "string"}


def record(**properties):
    return {"type": "object", "properties": properties}


def typed(texts, schema, **options):
    """The table, which is the same whether it is built in the validating pass or after it."""
    table = jl.validate_batch(texts, schema, **options).to_arrow(typed=True)
    table.validate(full=True)
    early = jl.validate_batch(texts, schema, typed=True, **options).to_arrow(typed=True)
    assert (early.schema, repr(early.to_pylist())) == (table.schema, repr(table.to_pylist()))
    return table


def generated(rng):
    schema, kind, make = samples.sample(rng)
    return schema, kind, [samples.reply(rng, make) for _ in range(12)]


@given(seeds)
def test_the_column_equals_values(rng):
    schema, kind, texts = generated(rng)
    batch, table = jl.validate_batch(texts, schema), typed(texts, schema)
    assert table["value"].type == arrow_type(kind)
    plain = batch.to_arrow().to_pylist()
    for row, untyped, value in zip(table.to_pylist(), plain, batch.values(), strict=True):
        try:
            assert row == untyped | {"value": cell(value, kind)}
        except DoesNotFit:
            assert "does not fit its column" in row["message"]
            misfit = {"ok": False, "cause": "does_not_fit", "message": row["message"]}
            assert row == untyped | misfit | {"value": None}


def with_dicts(value, kind):
    """Maps as dicts, whether a reader gives those, pairs, or structs of a key and a value."""
    if value is None or not isinstance(kind, list | dict | tuple):
        return value
    if isinstance(kind, list):
        return [with_dicts(element, kind[0]) for element in value]
    if isinstance(kind, dict):
        return {name: with_dicts(value[name], field) for name, field in kind.items()}
    pairs = value.items() if isinstance(value, dict) else value
    pairs = (pair.values() if isinstance(pair, dict) else pair for pair in pairs)
    return {key: with_dicts(member, kind[1]) for key, member in pairs}


@settings(max_examples=settings().max_examples // 3)
@given(seeds)
def test_polars_duckdb_and_parquet_read_it_the_same(rng):
    schema, kind, texts = generated(rng)
    table = typed(texts, schema)
    pq.write_table(table, file := io.BytesIO())
    with duckdb.connect(config={"threads": 1}) as database:
        from_duckdb = pa.table(database.from_arrow(table).select("value"))
    readings = [
        pl.DataFrame(table)["value"].to_list(),
        from_duckdb["value"].to_pylist(),
        pq.read_table(file)["value"].to_pylist(),
    ]
    expected = with_dicts(table["value"].to_pylist(), [kind])
    assert [with_dicts(reading, [kind]) for reading in readings] == [expected] * 3


def holds(stored, value, kind):
    """Whether a cell has a value, for a column whose strings may be JSON text."""
    if value is None or stored is None:
        return value is stored
    if pa.types.is_struct(kind):
        return all(holds(stored[f.name], value.get(f.name), f.type) for f in kind)
    if pa.types.is_map(kind):
        pairs = zip(stored, value.items(), strict=True)
        return all(a[0] == b[0] and holds(a[1], b[1], kind.item_type) for a, b in pairs)
    if pa.types.is_list(kind):
        return all(holds(*both, kind.value_type) for both in zip(stored, value, strict=True))
    return stored == value or json.loads(stored) == value


@given(seeds, st.booleans())
def test_any_schema_has_a_column_for_all_that_it_accepts(rng, coerce):
    schema = schema_samples.document(rng)
    texts = [json.dumps(schema_samples.value_for(rng, schema)) for _ in range(25)]
    table = typed(texts, schema, coerce=coerce)
    values = jl.validate_batch(texts, schema, coerce=coerce).values()
    for row, value in zip(table.to_pylist(), values, strict=True):
        if row["cause"] == "does_not_fit":
            number = json.loads(row["message"].split(" does not fit")[0].rpartition(": ")[2])
            assert abs(number) > 2**53
        else:
            assert holds(row["value"], value, table["value"].type)


@given(st.lists(replies.texts | st.none(), max_size=6), st.sampled_from(["exact", "truncated"]))
def test_the_verdicts_are_those_of_the_untyped_table(texts, allow):
    untyped = jl.validate_batch(texts, True, allow=allow).to_arrow()
    assert typed(texts, True, allow=allow).drop_columns("value") == untyped


TREE = record(name=STR, children={"type": "array", "items": {"$ref": "#"}})
CAT, DOG = record(kind={"const": "cat"}, lives=INT), record(kind={"const": "dog"}, breed=STR)


@pytest.mark.parametrize(
    ("schema", "kind"),
    [
        (None, JsonText),
        (False, JsonText),
        ({"type": "object"}, JsonText),
        ({"properties": {"a": INT}}, JsonText),
        ({"type": "object", "additionalProperties": False}, JsonText),
        (record(a=INT) | {"additionalProperties": True}, JsonText),
        (record(a=INT) | {"patternProperties": {"^x": INT}}, JsonText),
        (record(**{"a\0": INT}), JsonText),
        ({"oneOf": [CAT, DOG]}, JsonText),
        (record(a={"type": "null"}, b=False), {"a": JsonText}),
        (TREE, {"name": pa.string(), "children": [JsonText]}),
        ({"allOf": [record(a=INT), record(b=STR)]}, {"a": pa.int64(), "b": pa.string()}),
        ({"anyOf": [record(a=INT), record(a={"type": "number"})]}, {"a": pa.float64()}),
        (record(a=INT) | {"anyOf": [{"required": ["a"]}, {"maxProperties": 0}]}, {"a": pa.int64()}),
        ({"type": "array", "prefixItems": [INT, INT], "maxItems": 2}, [pa.int64()]),
        ({"type": "array", "prefixItems": [INT, STR], "items": False}, [JsonText]),
        ({"type": "array", "prefixItems": [INT]}, [JsonText]),
        (
            {"type": "object", "patternProperties": {"^x": INT}, "additionalProperties": False},
            ("map", pa.int64()),
        ),
        ({"anyOf": [{"enum": ["a"]}, STR | {"format": "date"}]}, pa.string()),
        ({"enum": ["a", None]}, samples.ENUM),
        (jl.Schema(STR | {"format": "date"}, formats=False), pa.string()),
        (jl.Schema({"$ref": "urn:n"}, registry={"urn:n": INT}), pa.int64()),
    ],
    ids=lambda _: "",
)
def test_the_type_comes_from_the_schema_alone(schema, kind):
    assert typed([], schema)["value"].type == arrow_type(kind)


def test_a_schema_that_is_very_deep_or_doubles_at_each_level_still_has_a_type():
    def step(level):
        return {"$ref": f"#/$defs/{level + 1}"}

    for fields, text in [(["a"], '{"a": ' * 80 + "1" + "}" * 80), (["a", "b"], '{"b": {}}')]:
        levels = {str(n): record(**dict.fromkeys(fields, step(n))) for n in range(80)}
        schema = {"$defs": levels | {"80": INT}} | step(-1)
        table = jl.validate_batch([text], schema).to_arrow(typed=True)
        assert holds(table["value"][0].as_py(), json.loads(text), table["value"].type)


def test_a_value_that_does_not_fit_is_said_aloud_and_kept():
    texts = ['{"n": [1]}', '{"n": [2, %s]}' % ("9" * 30), '{"n": [3]}']
    batch = jl.validate_batch(texts, record(n={"type": "array", "items": INT}))
    with pytest.warns(UserWarning, match=r"1 of the .* row 1: \$\.n\[1\]: 9{30} does not fit"):
        table = batch.to_arrow(typed=True)
    assert table["value"].to_pylist() == [{"n": [1]}, None, {"n": [3]}]
    assert (table["ok"].to_pylist(), table["json"].to_pylist()) == ([True, False, True], texts)


@pytest.mark.parametrize("form", ["[%s]", "[%s,]"])
def test_an_integer_with_a_point_or_an_exponent_is_not_rounded(form):
    exact = {"-0.0": 0, "120.00": 120, "1.2E+2": 120, "0.05e2": 5, "9007199254740992.0": 2**53}
    rounded = ["9007199254740993.0", "1.2345678901234567e18", "1.00000000000000000001", "1e-400"]
    table = typed([form % number for number in [*exact, *rounded]], {"type": "array", "items": INT})
    assert table["value"].to_pylist() == [[number] for number in exact.values()] + [None] * 4
    assert table["cause"].to_pylist()[-4:] == ["does_not_fit"] * 4


def test_a_property_without_a_field_is_said_aloud():
    with pytest.warns(UserWarning, match="1 of the accepted rows have properties that the schema"):
        jl.validate_batch(['{"a": 1, "b": 2}', '{"a": 1}'], record(a=INT)).to_arrow(typed=True)


def test_a_duplicate_key_hides_what_it_replaces():
    texts = ['{"a": %s, "a": 1}' % ("9" * 30), '{"a": [{"a": 2}], "a": 3}']
    assert typed(texts, record(a=INT), allow="guessed")["value"].to_pylist() == [{"a": 1}, {"a": 3}]


def test_rows_of_bytes_in_other_encodings():
    texts = [b"[1]", "[2]".encode("utf-16"), b"[\xff]"]
    table = typed(texts, {"type": "array", "items": INT})
    assert table["value"].to_pylist() == [[1], [2], None]


def test_many_chunks_on_several_workers_outlive_their_batch():
    rows = workloads.batch("record", 1500)
    texts = pa.array([row.text for row in rows])
    table = typed(texts, workloads.SCHEMAS["record"], workers=2)
    del texts
    gc.collect()
    assert table["value"].num_chunks > 2
    assert table["value"].to_pylist() == [row.value if row.valid else None for row in rows]


def test_the_table_is_not_copied_and_can_be_had_twice():
    batch = jl.validate_batch(['{"a": "some text"}'] * 5000, record(a=STR), typed=True)
    before = pa.total_allocated_bytes()
    table = batch.to_arrow(typed=True)
    assert pa.total_allocated_bytes() < before + 1000 < table.nbytes + before
    assert table == batch.to_arrow(typed=True)


class Colour(enum.Enum):
    RED = "red"


class Order(pydantic.BaseModel):
    n: int = pydantic.Field(alias="N")
    sku: Annotated[str, pydantic.AfterValidator(str.upper)] = "none"
    ratio: float | None = None
    price: Decimal = Decimal(0)
    at: dt.datetime | None = None
    colour: Colour = Colour.RED
    stock: dict[int, bool] = {}
    extra: Any = None
    parts: list["Order"] = []

    @pydantic.computed_field
    def twice(self) -> int:
        return 2 * self.n


def test_a_pydantic_type_gives_what_its_instances_hold():
    text = """{"N": "2", "sku": "a", "ratio": "0.5", "price": 1.10, "at": "2024-01-02 03:04",
        "stock": {"7": "true"}, "extra": [1], "parts": [{"N": 1}], "unknown": 0}"""
    table = typed([text, '{"N": "x"}', '{"N": %s}' % ("9" * 30)], Order)
    (order, *_), row = jl.validate_batch([text], Order).values(), table["value"][0].as_py()
    assert [json.loads(part)["twice"] for part in row.pop("parts")] == [2]
    assert row == {
        "n": 2,
        "sku": "A",
        "ratio": 0.5,
        "price": str(order.price),
        "at": order.at.replace(tzinfo=dt.UTC),
        "colour": "red",
        "stock": [("7", True)],
        "extra": "[1]",
        "twice": 4,
    }
    assert table["cause"].to_pylist() == [None, "schema", "does_not_fit"]


class Dated(pydantic.BaseModel, ser_json_timedelta="float"):
    day: dt.date
    span: dt.timedelta
    tags: Annotated[list[str], pydantic.PlainSerializer(",".join, return_type=str)]
    anything: Any
    hidden: int = pydantic.Field(0, exclude=True)
    path: Path = Path("a")
    secret: pydantic.SecretStr = pydantic.SecretStr("s")

    @pydantic.field_serializer("day")
    def for_people(self, day):
        return f"{day:%d.%m.%Y}"


@pytest.mark.filterwarnings("error")
def test_serializers_and_their_settings_have_no_say():
    text = '{"day": "2024-01-02", "span": 90, "tags": ["a"], "anything": [NaN]}'
    assert typed([text], Dated)["value"][0].as_py() == {
        "day": dt.date(2024, 1, 2),
        "span": "PT1M30S",
        "tags": ["a"],
        "anything": "[NaN]",
        "path": "a",
        "secret": "**********",
    }


@pytest.mark.filterwarnings("error")
def test_what_the_model_is_told_has_no_say():
    class Told(pydantic.BaseModel, json_schema_extra=lambda told: told["properties"].clear()):
        hidden: SkipJsonSchema[int] = 4
        opaque: SkipJsonSchema[Annotated[Any, pydantic.PlainValidator(int)]] = 5
        count: Annotated[int, pydantic.WithJsonSchema(STR)]
        when: str = pydantic.Field(json_schema_extra={"format": "date"})
        host: IPv4Address = IPv4Address("127.0.0.1")

    row = {"hidden": 4, "opaque": "5", "count": 1, "when": "soon", "host": "127.0.0.1"}
    assert typed(['{"count": "1", "when": "soon"}'], Told)["value"].to_pylist() == [row]


def test_a_model_that_keeps_other_keys_is_json_text():
    class Open(pydantic.BaseModel, extra="allow"):
        a: int

    assert typed(['{"a": "1", "b": 2}'], Open)["value"].to_pylist() == ['{"a": 1, "b": 2}']


def test_a_computed_field_that_raises_costs_only_its_row():
    class Share(pydantic.BaseModel):
        of: int

        @pydantic.computed_field
        def each(self) -> float:
            return 1 / self.of

    table = typed(['{"of": 0}', '{"of": 2}'], Share)
    assert table["value"].to_pylist() == [None, {"of": 2, "each": 0.5}]
    assert "ZeroDivisionError" in table["message"][0].as_py()


def test_an_iterator_is_left_to_its_instance():
    batch = jl.validate_batch(["[[1, 2]]"], list[Iterable[int]])
    assert batch.to_arrow(typed=True)["cause"].to_pylist() == ["does_not_fit"]
    assert list(batch.values()[0][0]) == [1, 2]


def test_an_offset_keeps_its_seconds():
    zone = dt.timezone(dt.timedelta(minutes=19, seconds=32))
    kind = Annotated[dt.datetime, pydantic.AfterValidator(lambda at: at.replace(tzinfo=zone))]
    assert typed(['"1900-01-01 12:00"'], kind)["value"].to_pylist() == [
        dt.datetime(1900, 1, 1, 11, 40, 28, tzinfo=dt.UTC)
    ]


def test_validators_run_once_and_one_that_breaks_its_type_is_reported():
    seen = []
    kind = Annotated[int, pydantic.AfterValidator(lambda n: seen.append(n) or n or "zero")]
    table = jl.validate_batch(["1", "0"], kind, typed=True).to_arrow(typed=True)
    assert (seen, table["value"].to_pylist()) == ([1, 0], [1, None])
    assert table["message"][1].as_py().startswith('$: "zero" does not fit its column')


class Visit(msgspec.Struct, rename="camel", omit_defaults=True, tag=True):
    guest_name: str
    at: dt.datetime
    nights: int = 1
    room: Literal["single", "double"] | None = None
    earlier: "Visit | None" = None


def test_a_msgspec_struct_gives_what_its_instances_hold():
    text = '{"type": "Visit", "guestName": "A", "at": "2024-01-02T03:00:00+01:00"}'
    at = dt.datetime(2024, 1, 2, 2, tzinfo=dt.UTC)
    row = {"type": "Visit", "guest_name": "A", "at": at, "nights": 1, "room": None, "earlier": None}
    assert typed([f"[{text}]", "[{}]"], list[Visit])["value"].to_pylist() == [[row], None]


class Below(msgspec.Struct, tag=1):
    bound: float = math.inf


class Above(msgspec.Struct, tag=2):
    bound: float = -math.inf


def test_msgspec_structs_with_numbers_for_tags_and_infinities_for_values():
    assert typed(['{"type": 1}', '{"type": 2}'], Below | Above)["value"].to_pylist() == [
        {"type": 1, "bound": math.inf},
        {"type": 2, "bound": -math.inf},
    ]
