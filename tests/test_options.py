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


@pytest.mark.parametrize(
    ("stop", "words"),
    [
        ("complete", "stop tool_calls end_turn tool_use STOP completed eos eos_token"),
        ("truncated", "length max_tokens MAX_TOKENS model_length incomplete:max_output_tokens"),
        ("refused", "content_filter refusal SAFETY guardrail_intervened incomplete:content_filter"),
        ("paused", "pause_turn in_progress"),
        ("failed", "error abort MALFORMED_FUNCTION_CALL malformed_tool_use unload"),
    ],
)
def test_a_providers_word_for_a_stop_is_taken_everywhere(stop, words):
    for word in words.split():
        results = [
            jl.parse("{}", stop=word),
            jl.parse(jl.Reply("{}", stop=word)),
            *jl.parse_all("{}", stop=word),
            jl.guard("", True, stop=word),
            jl.validate_batch(["{}"], None, stops=[word])[0],
        ]
        stream = jl.stream("{}", stop=word)
        list(stream)
        verdicts = {(result.stop, result.ok) for result in [*results, stream.result]}
        assert verdicts == {(stop, stop == "complete")}, word


@pytest.mark.parametrize("word", ["finished", "", "incomplete:stop"])
def test_an_unknown_stop_is_never_taken_for_complete(word):
    with pytest.raises(ValueError, match="stop must be one of"):
        jl.parse("{}", stop=word)
