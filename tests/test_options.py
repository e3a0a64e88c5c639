"""The options of reading, which every entry point takes."""

import pytest

import jsonladder as jl

SCHEMA = {"properties": {"n": {"type": "integer"}, "b": {"type": "boolean"}}}
ENTRY_POINTS = {
    "loads": lambda text, **options: jl.loads(text, schema=SCHEMA, **options),
    "repair": lambda text, **options: jl.loads(jl.repair(text, schema=SCHEMA, **options)),
    "parse": lambda text, **options: jl.parse(text, SCHEMA, **options).value,
    "parse_all": lambda text, **options: jl.parse_all(text, SCHEMA, **options)[0].value,
    "Stream": lambda text, **options: streamed(text, **options).value,
    "validate_batch": lambda text, **options: jl.validate_batch([text], SCHEMA, **options)[0].value,
}


def streamed(text, **options):
    stream = jl.Stream(SCHEMA, **options)
    stream.feed(text)
    return stream.close()


@pytest.mark.parametrize("read", ENTRY_POINTS.values(), ids=ENTRY_POINTS)
def test_coerce_makes_only_the_conversions_that_it_names(read):
    both = '{"n": "1", "b": "true"}'
    assert read(both, coerce=True) == {"n": 1, "b": True}
    assert read(both, coerce={"coerced_number", "coerced_boolean"}) == {"n": 1, "b": True}
    assert read('{"n": "1"}', coerce="coerced_number") == {"n": 1}
    with pytest.raises(jl.ValidationError) as raised:
        read(both, coerce={"coerced_number"})
    assert [violation.path for violation in raised.value.violations] == [("b",)]


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_a_wrong_option_is_named(name):
    read = ENTRY_POINTS[name]
    with pytest.raises(TypeError, match=rf"^{name}\(\) got an unexpected keyword argument 'x'"):
        read("{}", x=1)
    with pytest.raises(TypeError, match="thinking takes True or False, not str"):
        read("{}", thinking="yes")
    with pytest.raises(ValueError, match=r"coerce takes .*coerced_number.*, not 'fence'"):
        read("{}", coerce={"fence"})
    assert read('</think>{"n": 1}', thinking=True, latex=True) == {"n": 1}
