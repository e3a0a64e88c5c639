"""`dialect=`: a text that answers a lowered schema is judged in the shape of the caller's."""

import json
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

import jsonladder as jl
from jsonladder._lowering import lowered
from jsonladder._lowering.restore import Restorer
from jsonladder.providers import anthropic, openai_chat
from reference.lowering import undo
from schema_samples import value_for


class Search(BaseModel):
    query: str = Field(min_length=2)
    limit: int = 10


class Either(BaseModel):
    first: "Search | Either | None"
    rest: list[Search] = []
    tag: str = ""


SEARCH = Search.model_json_schema()
LISTS = [list[Search], {"type": "array", "items": SEARCH}]
NULL_LIMIT = '{"query": "tea", "limit": null}'


@pytest.mark.parametrize("schema", [Search, SEARCH])
def test_a_copy_of_the_arguments_needs_only_the_dialect(schema):
    call = {"id": "1", "function": {"name": "search", "arguments": NULL_LIMIT}}
    choice = {"message": {"tool_calls": [call]}, "finish_reason": "tool_calls"}
    reply = openai_chat.read({"choices": [choice]})
    received = reply.tool_calls[0].arguments
    for dialect in (openai_chat, openai_chat.dialect, "openai_chat", reply.dialect):
        for arguments in (received, str(received), received.encode(), json.loads(received)):
            result = jl.guard(arguments, schema, stop=reply.stop, dialect=dialect)
            assert (result.ok, result.grade, result.data) == (True, "exact", {"query": "tea"})
    assert not jl.guard(NULL_LIMIT, schema, stop="complete")
    assert not jl.guard(received, schema, stop="complete", dialect=anthropic)


def test_a_batch_gives_its_values_in_the_callers_shape():
    texts = [f'{{"wrapped_value": [{NULL_LIMIT}]}}', '[{"query": "tea"}]']
    batch = pickle.loads(pickle.dumps(jl.validate_batch(texts, LISTS[1], dialect=openai_chat)))
    expected = [[{"query": "tea"}]] * 2
    assert batch.values() == expected
    assert [json.loads(text) for text in batch.to_arrow()["json"].to_pylist()] == expected
    assert jl.repair(texts[0], schema=LISTS[1], dialect=openai_chat) == texts[1]


def test_a_null_does_not_uncover_an_earlier_member():
    text = '{"limit": 5, "query": "tea", "limit": null}'
    assert jl.parse(text, SEARCH, dialect=openai_chat).data == {"query": "tea"}


def test_a_conversion_is_placed_in_the_text():
    text = '{"wrapped_value": [{"limit": null, "query": "tea"}, {"query": "ab", "limit": "7"}]}'
    [fix] = jl.parse(text, LISTS[1], dialect=openai_chat, coerce=True).fixes
    assert (text[fix.start : fix.end], fix.path) == ('"7"', (1, "limit"))


@pytest.mark.parametrize("schema", LISTS)
def test_a_stream_is_in_the_callers_shape(schema):
    stream = jl.Stream(schema, dialect=openai_chat)
    for character in f'{{"wrapped_value": [{NULL_LIMIT}, ':
        stream.feed(character)
        assert stream.violations == []
        assert stream.snapshot() is None or isinstance(stream.snapshot(), list)
    assert [(index, item.ok, item.data) for index, item in stream.items()] == [
        (0, True, {"query": "tea"})
    ]
    stream.feed('{"query": "t", "limit": null}')
    early = stream.violations
    assert [(one.path, one.keyword) for one in early] == [((1, "query"), "minLength")]
    stream.feed("]}")
    assert stream.close().violations == early
    done = [event.path for event in stream.events() if event.kind == "done"]
    assert (done[0], done[-2:]) == ((0, "query"), [(1,), ()])


@given(
    st.sampled_from([Either, list[Either], Either.model_json_schema()]),
    st.randoms(use_true_random=True),
    st.booleans(),
)
def test_undoing_agrees_with_its_twin(schema, rng, is_certain):
    plan = lowered(schema, openai_chat.dialect, object_root=True)
    value = value_for(rng, plan.root)
    dialect = Restorer(openai_chat.dialect, is_certain)
    result = jl.parse(json.dumps(value), schema, dialect=dialect)
    # A guard makes no conversion, which would drop more nulls.
    guarded = jl.guard(json.dumps(value), schema, stop="complete", dialect=dialect)
    assert guarded.data == undo(plan, value, is_certain)
    stream = jl.Stream(schema, dialect=dialect)
    stream.feed(json.dumps(value))
    assert not (result.ok and stream.violations)


def test_what_is_no_dialect_is_named():
    with pytest.raises(TypeError, match="dialect takes an adapter"):
        jl.parse("{}", dialect=1)
    with pytest.raises(ValueError, match=r"openai_chat.*not 'chat'"):
        jl.parse("{}", SEARCH, dialect="chat")


def test_what_a_cut_took_from_a_wrapped_value_is_not_held_against_it():
    text = '{"wrapped_value": [{"query": "t", "limit": null}, {"que'
    feedback = jl.parse(text, LISTS[1], dialect=openai_chat).feedback()
    assert ("$[0].query" in feedback, "required" in feedback) == (True, False)
