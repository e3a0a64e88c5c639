"""A Schema as an object: reuse, immutability, pickles, threads and the data that it takes."""

import collections
import copy
import decimal
import enum
import gc
import pickle
import types
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, create_model

import jsonladder as jl
from schema_samples import any_value


class Item(BaseModel):
    sku: str


@pytest.mark.parametrize("source", [{"type": "string"}, True, Item, list[Item], Item | None])
def test_the_same_source_is_not_compiled_again(source):
    schema = jl.Schema(source)
    assert jl.Schema(source) is schema
    assert jl.Schema(schema) is schema


def test_a_changed_dict_is_another_schema_and_a_compiled_one_keeps_its_meaning():
    source = {"properties": {"a": {"enum": [1]}}}
    before = jl.Schema(source)
    assert not jl.parse('{"a": 2}', source).ok
    source["properties"]["a"]["enum"].append(2)
    assert jl.parse('{"a": 2}', source).ok
    assert not before.is_valid({"a": 2})
    before.json_schema["properties"].clear()
    assert before.json_schema == {"properties": {"a": {"enum": [1]}}}


@given(st.randoms(use_true_random=True))
def test_a_dict_that_keeps_changing_is_never_taken_for_what_it_was(rng):
    alike = [[[], 1], [[1]], [1, []], [1], [1.0], [True], {}, [], {"a": "b"}, ["a", "b"], "é", "è"]
    source = {}
    for _ in range(20):
        source["const"] = rng.choice([*alike, 0.0, -0.0, any_value(rng), any_value(rng)])
        assert repr(jl.Schema(source).json_schema) == repr(source)


def test_dicts_that_python_calls_equal_are_told_apart():
    assert [jl.Schema({"const": one}).is_valid(1) for one in (1, True, 1.0)] == [True, False, True]


def test_options_are_not_shared_through_reuse():
    source = {"format": "date"}
    assert not jl.Schema(source).is_valid("x")
    assert jl.Schema(source, formats=False).is_valid("x")
    assert jl.Schema(jl.Schema(source), formats=False).is_valid("x")
    assert not jl.Schema(source).is_valid("x")


def test_models_of_one_name_are_told_apart():
    first, second = create_model("M", a=(int, ...)), create_model("M", b=(int, ...))
    assert [jl.Schema(list[one]).is_valid([{"a": 1}]) for one in (first, second)] == [True, False]


def test_old_schemas_are_let_go():
    first = weakref.ref(jl.Schema({"const": "the first"}))
    for source in [{"const": number} for number in range(2000)]:
        jl.Schema(source)
    gc.collect()
    assert first() is None


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copy_keeps_formats_registry_and_type(clone):
    registry = {"urn:day": {"type": "string", "format": "date"}}
    schema = clone(jl.Schema({"$ref": "urn:day"}, formats=False, registry=registry))
    assert (schema.is_valid("x"), schema.is_valid(1)) == (True, False)
    assert jl.parse('[{"sku": "a"}]', clone(jl.Schema(list[Item]))).value == [Item(sku="a")]
    assert clone(schema.violations(1)) == schema.violations(1)


# Written by release 0.1.0: Schema({"$ref": "urn:n"}, registry={"urn:n": {"type": "integer"}}).
STORED = (
    b"c__builtin__\ngetattr\n(cjsonladder\nSchema\nV_unpickle\ntR"
    b"(I1\n(dV$ref\nVurn:n\nsI01\n(dVurn:n\n(dVtype\nVinteger\nsstR."
)


def test_a_stored_pickle_opens_and_one_from_the_future_says_so():
    schema = pickle.loads(STORED)
    assert (schema.is_valid(1), schema.is_valid("1")) == (True, False)
    with pytest.raises(jl.SchemaError, match="later release"):
        pickle.loads(STORED.replace(b"(I1\n", b"(I99\n"))


def test_threads_share_a_schema_and_the_store_of_compiled_ones():
    shared = jl.Schema({"items": {"pattern": "^(?!x)\\w+$"}})

    def work(number):
        last = "x" if number % 2 else "y"
        long_enough_to_release_the_gil = jl.dumps(["word"] * 9000 + [last])
        return (
            number % 25 > 1
            or shared.is_valid_json(long_enough_to_release_the_gil) == (last == "y"),
            len(shared.violations(["a", last])) == number % 2,
            jl.parse(str(number), {"const": number}).ok,
        )

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(work, range(600))) == {(True, True, True)}


def test_data_may_be_of_related_types():
    level, name = enum.IntEnum("Level", "LOW").LOW, enum.StrEnum("Name", "a").a
    value = collections.OrderedDict({name: (level, decimal.Decimal("2.5"), name)})
    schema = jl.Schema(types.MappingProxyType({"const": {"a": [1, 2.5, "a"]}}))
    assert schema.is_valid(value)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ({"a": [{1}]}, r"\$\.a\[0\]: a value of type set is not JSON data"),
        ([b"x"], r"\$\[0\]: a value of type bytes"),
        ({"a": {1: 2}}, r"\$\.a: a key must be a str, not int"),
    ],
)
def test_what_is_not_json_data_is_a_type_error(value, message):
    for method in (jl.Schema(True).is_valid, jl.Schema(True).violations):
        with pytest.raises(TypeError, match=message):
            method(value)


@pytest.mark.parametrize("text", ["", "[1,]", "```json\n[]\n```", "[] []", "[", b"\xff", b'"\xc3"'])
def test_is_valid_json_takes_only_exact_json(text):
    assert not jl.Schema(True).is_valid_json(text)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be"])
def test_is_valid_json_reads_bytes_as_json_loads_does(encoding):
    schema = jl.Schema({"const": ["é😀"]})
    assert schema.is_valid_json('["é😀"]\r\n'.encode(encoding))
    assert not schema.is_valid_json(bytearray('["e😀"]'.encode(encoding)))
