"""Taking the elements of an array one by one."""

import json
from typing import TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from replay import chunkings
from test_early_violations import Address, Line, Order

import jsonladder as jl
from schema_samples import document, value_for
from test_repair_properties import mangled

ROW = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
TABLE = {
    "properties": {
        "rows": {"anyOf": [{"items": {"$ref": "#/$defs/row"}, "type": "array"}, {"type": "null"}]}
    },
    "additionalProperties": False,
    "$defs": {"row": ROW},
}


def items(text, schema, *path, **options):
    return list(jl.stream(iter(text), schema, **options).items(*path))


def test_an_element_comes_with_its_last_character():
    stream = jl.Stream(TABLE)
    stream.feed('{"rows": [{"n": 1')
    assert stream.items("rows") == []
    stream.feed("}")
    [(index, row)] = stream.items(("rows",))
    assert (index, row.value, row.text, stream.items("rows")) == (0, {"n": 1}, '{"n": 1}', [])


def test_each_element_has_its_own_verdict():
    text = '{"rows": [{"n": "x"}, {"é": 1, n: 2}, {"n": 3 "m": 4} {"n": 5}, {"n": 6, "cut": "he'
    wrong, bare, guessed, sound = (row for _, row in items(text, TABLE, "rows"))
    assert [str(one) for one in wrong.violations] == ["$.n: 'x' is not of type 'integer'"]
    assert wrong.violations[0].schema_path == ("$defs", "row", "properties", "n", "type")
    assert [(fix.kind, fix.path, bare.text[fix.start : fix.end]) for fix in bare.fixes] == [
        ("bare_key", ("n",), "n")
    ]
    assert (bare.ok, guessed.cause, sound.grade) == (True, "repair_refused", "exact")


def test_options_apply():
    [(_, row)] = items('{"rows": [{"n": "7"}]}', TABLE, "rows", coerce=True)
    assert row.value == {"n": 7}
    [(_, row)] = items('[{"n": 1, "n": 2}]', None, deny={"duplicate_key"})
    assert not row.ok


def test_tuples_and_nested_arrays():
    schema = {"items": {"prefixItems": [{"type": "string"}], "items": {"type": "integer"}}}
    assert [one.ok for _, one in items('[[], ["a", 1, "b"]]', schema, 1)] == [True, True, False]


def test_an_index_comes_again_when_its_element_is_taken_back():
    taken = items('["a", "he said "no" twice", "c"]', None)
    assert [(index, one.data, one.ok) for index, one in taken] == [
        (0, "a", True),
        (1, "he said ", True),
        (1, 'he said "no" twice', False),
        (2, "c", True),
    ]


class Shipment(TypedDict):
    lines: list[Line] | None


@pytest.mark.parametrize(
    ("schema", "text", "path", "expected"),
    [
        (list[Line], '[{"SKU": "1", "count": "2"}]', (), Line(sku="1", count=2)),
        (Shipment, '{"lines": [{"SKU": "1"}]}', ("lines",), Line(sku="1")),
        (Order, '{"lines": [{"parts": [{"SKU": "1"}', ("lines", 0, "parts"), Line(sku="1")),
        (Order, '{"places": {"a": [{"town": "b"}', ("places", "a"), Address("b")),
    ],
)
def test_the_elements_of_a_type_are_instances(schema, text, path, expected):
    assert [one.value for _, one in items(text, schema, *path)] == [expected]


def test_a_path_that_cannot_be_meant():
    with pytest.raises(ValueError, match=r"no array at \$\.rwos"):
        jl.Stream(TABLE).items("rwos")
    with pytest.raises(TypeError, match="keys and indexes"):
        jl.Stream().items("rows", -1)


@given(mangled(), st.sampled_from([(), (0,), (1,), ("a",)]), st.data())
def test_the_elements_taken_make_up_the_array(text, path, data):
    stream, taken = jl.Stream(), []
    for chunk in [*data.draw(chunkings(text)), None]:
        stream.close() if chunk is None else stream.feed(chunk)
        for event in stream.events():
            if event.kind == "reset" and path[: len(event.path)] == event.path:
                taken.clear()
            elif event.kind == "reset" and event.path[:-1] == path and type(event.path[-1]) is int:
                del taken[event.path[-1] :]
        for index, element in stream.items(*path):
            assert index == len(taken)
            assert all(0 <= fix.start <= fix.end <= len(element.text) for fix in element.fixes)
            taken.append(element.data)
    array = stream.close().data
    for step in path:
        parts = dict(enumerate(array)) if isinstance(array, list) else array
        array = parts.get(step) if isinstance(parts, dict) else None
    array = array if isinstance(array, list) else []
    assert repr(taken) == repr(array[: len(taken)])
    assert len(array) - len(taken) <= (stream.close().grade == "truncated")


@given(st.randoms(use_true_random=True))
def test_every_element_of_a_valid_array_is_ok(rng):
    source = document(rng)
    for value in (value_for(rng, source) for _ in range(10)):
        members = value.items() if isinstance(value, dict) else ()
        paths = [()] * isinstance(value, list) + [(k,) for k, v in members if isinstance(v, list)]
        for path in paths if jl.Schema(source).is_valid(value) else ():
            assert all(one.ok for _, one in items([json.dumps(value)], source, *path))
