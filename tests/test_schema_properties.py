"""Generated schemas and values, against the reference, jsonschema and jsonschema-rs."""

import json
from collections import OrderedDict
from itertools import islice

import jsonschema
import jsonschema_rs
from hypothesis import given, note
from hypothesis import strategies as st

import jsonladder as jl
from reference.extract.choice import TYPE_NAMES
from reference.reading import scalars_in
from reference.schema import coercion, fit, keywords, messages
from reference.schema.nodes import Node
from schema_samples import any_value, conversions, document, value_for

RANDOMS = st.randoms(use_true_random=True)


def cases(rng, schemas=2, values=8):
    for _ in range(schemas):
        source = document(rng)
        schema, twin = jl.Schema(source), Node.root(source)
        for _ in range(values):
            value = value_for(rng, source)
            note(f"{source!r}, {value!r}")
            yield source, schema, twin, value


@given(RANDOMS)
def test_verdicts_agree_with_the_reference_from_values_and_text(rng):
    for _, schema, twin, value in cases(rng):
        valid, text = keywords.is_valid(twin, value), json.dumps(value, ensure_ascii=False)
        assert schema.is_valid(value) == valid
        assert schema.is_valid(json.loads(text, object_pairs_hook=OrderedDict)) == valid
        assert schema.is_valid_json(text) == valid
        assert schema.is_valid_json(json.dumps(value, indent=1).encode()) == valid
        assert jl.parse(text, schema).ok == valid


@given(RANDOMS)
def test_verdicts_agree_with_other_validators(rng):
    """Each of the two slips in rare corners, such as integers beyond 2^53, but never both."""
    for source, schema, _, value in cases(rng):
        verdicts = {
            jsonschema.Draft202012Validator(source).is_valid(value),
            jsonschema_rs.is_valid(source, value),
        }
        assert schema.is_valid(value) in verdicts


@given(RANDOMS)
def test_violations_agree_with_the_reference(rng):
    for _, schema, twin, value in cases(rng):
        found = [(v.path, v.keyword, v.schema_path, v.message) for v in schema.violations(value)]
        assert found == [tuple(one) for one in messages.violations(twin, value)]
        assert bool(found) != schema.is_valid(value)


@given(RANDOMS)
def test_the_last_of_duplicate_keys_is_judged(rng):
    def with_duplicates(value):
        if isinstance(value, list):
            return f"[{', '.join(map(with_duplicates, value))}]"
        if not isinstance(value, dict):
            return json.dumps(value)
        decoys = [(key, any_value(rng)) for key in value if rng.random() < 0.3]
        pairs = [f"{json.dumps(k)}: {with_duplicates(v)}" for k, v in [*decoys, *value.items()]]
        return f"{{{', '.join(pairs)}}}"

    for _, schema, _, value in cases(rng):
        text = with_duplicates(value)
        assert schema.is_valid_json(text) == schema.is_valid(value)
        assert jl.parse(text, schema).violations == schema.violations(json.loads(text))


@given(RANDOMS)
def test_coercion_agrees_with_the_reference(rng):
    for _, schema, twin, value in cases(rng, schemas=4):
        chosen = conversions(rng)
        note(repr(chosen))
        result = jl.parse(json.dumps(value), schema, coerce=chosen)
        expected, changes = coercion.coerce(
            twin, value, coercion.EVERY if chosen is True else chosen
        )
        assert json.dumps(result.data) == json.dumps(expected)
        assert sorted(repr((fix.kind, fix.path)) for fix in result.fixes) == sorted(
            map(repr, changes)
        )
        is_guess = any(kind not in coercion.LOSSLESS for kind, _ in changes)
        assert result.grade == ("guessed" if is_guess else "normalized" if changes else "exact")
        assert result.ok == keywords.is_valid(twin, expected)


def is_record(value):
    """An array or an object that holds data: it is no form of blanks and names of types."""
    scalars = scalars_in(value) if isinstance(value, dict | list) else ()
    return any(scalar and scalar not in TYPE_NAMES for scalar in scalars)


def answers_and_others(rng):
    while True:
        for source, schema, twin, answer in cases(rng):
            makers = [source, value_for(rng, source), any_value(rng), _loosely(rng, source)]
            other = rng.choice(makers)
            is_answer = is_record(answer) and fit.fit(twin, answer) == "rival"
            if is_answer and is_record(other) and answer != other:
                yield schema, answer, other, fit.fit(twin, other)


@given(RANDOMS)
def test_an_earlier_value_is_a_rival_of_the_answer_just_if_it_fits_the_schema(rng):
    for schema, answer, other, how_it_fits in islice(answers_and_others(rng), 4):
        note(repr(other))
        result = jl.parse(
            "".join(f"```json\n{json.dumps(it)}\n```\n" for it in (other, answer)), schema
        )
        is_rival = "rival" in {fix.kind for fix in result.fixes}
        assert is_rival == (how_it_fits == "rival")
        assert is_rival or result.data == answer


@given(RANDOMS)
def test_a_citation_is_a_value_only_where_the_reference_wants_scalars(rng):
    for _, schema, twin, _ in cases(rng, values=1):
        found = jl.parse("It is [1, 2] in the end.", schema).data
        assert (found == [1, 2]) == fit.wants_scalar_array(twin)


def _loosely(rng, source):
    if not isinstance(source, dict):
        return source
    if "properties" in source and rng.random() < 0.3:
        return source["properties"]
    return {keyword: part for keyword, part in source.items() if rng.random() < 0.7}
