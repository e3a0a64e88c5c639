"""What each API is sent of a schema, and the way back."""

import copy
import cProfile
import json
from datetime import date
from typing import Annotated, Literal

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

import jsonladder as jl
from agents.schemas import INTEGER, SCHEMAS, STRING, object_of
from agents.wire import APIS, CHAT, RESPONSES, Turn, api_name
from jsonladder.providers import anthropic, gemini, openai_chat, openai_responses

every_api = pytest.mark.parametrize("api", APIS, ids=api_name)
COMMON = "type properties required additionalProperties items anyOf enum $ref $defs title"
BOUNDS = "minimum maximum minItems maxItems"
ACCEPTED = {
    openai_responses: f"{COMMON} {BOUNDS} pattern exclusiveMinimum exclusiveMaximum multipleOf",
    anthropic: f"{COMMON} pattern minItems",
    gemini: f"{COMMON} {BOUNDS} prefixItems",
}
TREE = object_of(["kids"], kids={"type": "array", "items": {"$ref": "#"}}, note=STRING)


def nodes(node):
    yield node
    named = [*node.get("properties", {}).values(), *node.get("$defs", {}).values()]
    for inner in [*named, *node.get("anyOf", []), *filter(None, [node.get("items")])]:
        yield from nodes(inner)


@given(SCHEMAS, st.sampled_from(list(ACCEPTED)))
def test_only_what_the_api_accepts_is_sent(schema, adapter):
    untouched = copy.deepcopy(schema)
    lowered = adapter.lower(schema)
    assert schema == untouched
    jsonschema.Draft202012Validator.check_schema(lowered)
    assert adapter is gemini or lowered["type"] == "object"
    for node in nodes(lowered):
        assert node.keys() <= {*ACCEPTED[adapter].split(), "description", "format"}
        assert "$ref" not in node or node.keys() <= {"$ref", "$defs"}
        assert "anyOf" not in node or not node.keys() & {"type", "properties"}
        if node.get("type") == "object" and adapter is not gemini:
            assert node["additionalProperties"] is False
            assert adapter is anthropic or node["required"] == list(node["properties"])


def draw_value(draw, node, root):
    """A value of the lowered schema, as strict mode would write one."""
    if "$ref" in node:
        return draw_value(draw, root["$defs"][node["$ref"].rpartition("/")[2]], root)
    if "anyOf" in node:
        return draw_value(draw, draw(st.sampled_from(node["anyOf"])), root)
    if node["type"] == "object":
        return {name: draw_value(draw, inner, root) for name, inner in node["properties"].items()}
    if node["type"] == "array":
        return [draw_value(draw, node["items"], root) for _ in range(draw(st.integers(0, 2)))]
    scalars = [None, True, 1, 3, "a", "k", "12-x", "2024-02-29"]
    fits = jsonschema.Draft202012Validator(node, format_checker=jsonschema.FormatChecker()).is_valid
    return draw(
        st.sampled_from(
            [
                s
                for s in scalars
                if fits(s) and (s is None or len(str(s)) < 4 or "maxLength" not in str(node))
            ]
        )
    )


@given(SCHEMAS, st.data())
def test_whatever_strict_mode_writes_maps_back_to_a_valid_value(schema, data):
    lowered = openai_responses.lower(schema)
    text = json.dumps(draw_value(data.draw, lowered, lowered))
    reply = openai_responses.read(RESPONSES.response(Turn(text, [("f", text)])))
    value = jl.parse(reply, schema).value
    jsonschema.validate(value, schema)
    assert jl.guard(reply.tool_calls[0].arguments, schema, stop=reply.stop).value == value


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = 9


class Dog(BaseModel):
    kind: Literal["dog"]
    lives: int | None = 1


class Owner(BaseModel):
    pattern: str = Field(min_length=2, description="A coat.")
    pets: list[Annotated[Cat | Dog, Field(discriminator="kind")]]
    since: date = date(2020, 1, 1)
    spot: tuple[int, str] = (0, "")


def test_a_null_that_means_absent_gives_the_default_and_a_real_null_stays():
    pets = [{"kind": "cat", "lives": None}, {"kind": "dog", "lives": None}]
    sent = {"pattern": "ab", "pets": pets, "since": None, "spot": [1, "x"]}
    jsonschema.validate(sent, openai_chat.lower(Owner))
    text = json.dumps(sent)
    expected = Owner(
        pattern="ab", pets=[Cat(kind="cat"), Dog(kind="dog", lives=None)], spot=(1, "x")
    )
    reply = openai_chat.read(CHAT.response(Turn(text)))
    assert jl.parse(reply, Owner).value == expected
    assert jl.ask(lambda _: reply, "Go.", Owner).value == expected
    assert not jl.parse(text, Owner, deny={"coerced_null"}).ok
    assert not jl.guard(text, Owner, stop="complete").ok


@every_api
def test_a_root_that_is_no_object_is_wrapped_for_a_tool_and_unwrapped(api):
    schema = {"type": "array", "items": INTEGER, "maxItems": 2}
    assert "wrapped_value" in json.dumps(api.adapter.tool("f", schema))
    calls = [("f", '{"wrapped_value": [1, 2]}'), ("f", '{"wrapped_value": [1, 2, 3]}')]
    good, bad = jl.Toolbox({"f": schema}).check(api.adapter.read(api.response(Turn("", calls))))
    assert good.arguments == [1, 2]
    assert [violation.keyword for violation in bad.result.violations] == ["maxItems"]


def test_mapping_back_keeps_the_grade_the_stop_and_the_options():
    def parse(text, is_cut=False, **options):
        return jl.parse(
            openai_chat.read(CHAT.response(Turn(text, (), is_cut))), list[int], **options
        )

    fenced = parse('```json\n{"wrapped_value": [1,]}\n```')
    assert (fenced.value, fenced.grade) == ([1], "normalized")
    assert not parse('{"wrapped_value": [1,]}', allow="exact").ok
    assert parse('{"wrapped_value": [1]}', is_cut=True).cause == "truncated"
    assert parse('{"wrapped_value": ["1"]}', coerce=True).value == [1]
    assert parse("[1]").value == [1]


def test_parse_all_maps_back_each_value():
    reply = openai_chat.read(
        CHAT.response(Turn('{"wrapped_value": [1]}\n{"wrapped_value": ["x"]}'))
    )
    good, bad = jl.parse_all(reply, list[int])
    assert (good.value, bad.data, bad.violations[0].path) == ([1], ["x"], (0,))


@pytest.mark.parametrize("adapter", ACCEPTED)
def test_constraints_move_into_descriptions_and_names_survive(adapter):
    lowered = adapter.lower(Owner)
    assert lowered["properties"]["pattern"]["description"] == "A coat. (minLength: 2)"
    names = ["pattern", "minimum", "default", "properties", "$ref", "title"]
    odd = adapter.lower(object_of(names, **dict.fromkeys(names, INTEGER)))
    assert odd["properties"] == dict.fromkeys(names, INTEGER)


def test_a_description_spells_out_a_reference():
    schema = {"type": "object", "propertyNames": {"$ref": "#/$defs/k"}}
    lowered = gemini.lower(schema | {"$defs": {"k": {"enum": ["a"]}}})
    assert lowered["description"] == '(propertyNames: {"enum": ["a"]})'


def test_draft_7_definitions_do_not_dangle():
    schema = object_of(["a"], a={"$ref": "#/definitions/a b"}) | {"definitions": {"a b": INTEGER}}
    validator = jsonschema.Draft202012Validator(anthropic.lower(schema))
    assert (validator.is_valid({"a": 1}), validator.is_valid({"a": "x"})) == (True, False)


def test_schemas_from_the_registry_are_sent_along():
    registry = {"urn:ids": {"$ref": "#/$defs/id", "$defs": {"id": INTEGER}}}
    schema = jl.Schema(object_of(["a"], a={"$ref": "urn:ids"}), registry=registry)
    validator = jsonschema.Draft202012Validator(openai_chat.lower(schema))
    assert (validator.is_valid({"a": 1}), validator.is_valid({"a": "x"})) == (True, False)


def nested(depth):
    return object_of(["a"], a=nested(depth - 1)) if depth else INTEGER


def numbered(count, schema):
    return object_of(**{f"p{n}": schema for n in range(count)})


@pytest.mark.parametrize(
    ("adapter", "schema", "message"),
    [
        (openai_chat, object_of(tags={"additionalProperties": INTEGER}), "tags: .*open dict"),
        (anthropic, object_of(tags={"type": "object"}), "#/properties/tags: .*open dict"),
        (anthropic, object_of(extra={}), "#/properties/extra: .*any type"),
        (anthropic, TREE, "#/properties/kids/items: .*recursion"),
        (gemini, TREE, "#/properties/kids/items: .*required"),
        (openai_chat, nested(11), "(/properties/a){10}: .*10 levels"),
        (openai_chat, object_of(e={"enum": list(range(1001))}), "/e: .*1,000 enum values"),
        (anthropic, numbered(25, INTEGER), "#: .*24 optional"),
        (anthropic, numbered(17, {"type": ["string", "null"]}), "p16: .*16 union"),
        (gemini, object_of(["a"], a=False), "no value can meet .*#/properties/a"),
    ],
)
def test_what_cannot_be_expressed_is_refused_with_its_place(adapter, schema, message):
    with pytest.raises(jl.SchemaError, match=message):
        adapter.output_format(schema)


def test_what_is_just_within_reach_is_sent():
    assert openai_chat.lower(nested(10))
    assert anthropic.lower(numbered(24, INTEGER))
    assert gemini.lower(dict[str, int])["additionalProperties"] == INTEGER
    tree = {"kids": [{"kids": [], "note": None}], "note": "x"}
    jsonschema.validate(tree, openai_chat.lower(TREE))
    reply = openai_chat.read(CHAT.response(Turn(json.dumps(tree))))
    assert jl.parse(reply, TREE).value == {"kids": [{"kids": []}], "note": "x"}


def test_a_tool_that_is_not_strict_takes_any_shape():
    tool = anthropic.tool("f", object_of(tags={"type": "object"}), "Tag.", strict=False)
    assert tool == {
        "name": "f",
        "description": "Tag.",
        "input_schema": {"type": "object", "properties": {"tags": {"type": "object"}}},
    }
    assert openai_responses.tool("f", TREE, strict=False)["strict"] is False


def test_limits_on_names_and_on_all_tools_together():
    with pytest.raises(jl.SchemaError, match="tool names"):
        openai_chat.tool("a b", TREE)
    toolbox = jl.Toolbox({name: numbered(13, INTEGER) for name in "ab"})
    with pytest.raises(jl.SchemaError, match=r"the tools together: .*24 optional"):
        anthropic.tools(toolbox)
    assert len(anthropic.tools(toolbox, strict=False)) == 2


@pytest.mark.parametrize(
    ("pattern", "sent"),
    [
        (r"^POL-\d{6}$", "^POL-[0-9]{6}$"),
        (r"^[\w.]+?$", "^[A-Za-z0-9_.]+$"),
        (r"^(?:a|b)\.c$", "^((a|b)[.]c)$"),
        (r"^[^,]$", r'^[^,"\\\x00-\x1F]$'),
        (r"^\\d$", None),
        (r"\d", None),
        (r"^a|b$", "^(a|b)$"),
        (r"^(?=a).$", None),
        (r"^a{5000}$", None),
    ],
)
def test_patterns_for_served_engines(pattern, sent):
    lowered = openai_chat.lower({"type": "string", "pattern": pattern}, engine="llama.cpp")
    assert lowered.get("pattern") == sent
    assert ("description" in lowered) == (sent is None)


def test_chat_never_sends_a_digit_shorthand_and_engines_keep_the_shape():
    schema = object_of(id={"type": "string", "pattern": r"^\d[\d-]\\d$"})
    assert openai_chat.lower(schema)["properties"]["id"]["pattern"] == r"^[0-9][0-9-]\\d$"
    for engine in ("vllm", "sglang", "xgrammar", "outlines", "llama.cpp", "ollama"):
        assert openai_chat.lower(list[int], engine=engine) == {"type": "array", "items": INTEGER}
    with pytest.raises(ValueError, match="engine must be one of"):
        openai_chat.lower(schema, engine="other")


@pytest.mark.parametrize("odd", ['a 5" nail', "two\nlines"])
def test_an_enum_that_strict_mode_rejects_moves_into_the_description(odd):
    schema = object_of(["a", "b"], a={"enum": ["plain", odd]}, b={"const": odd})
    for adapter in (openai_chat, openai_responses):
        for node in adapter.lower(schema)["properties"].values():
            assert node.keys() == {"type", "description"}
            assert json.dumps(odd) in node["description"]
    assert anthropic.lower(schema)["properties"]["a"]["enum"] == ["plain", odd]
    for value, is_ok in ((odd, True), ("other", False)):
        reply = openai_chat.read(CHAT.response(Turn(json.dumps({"a": value, "b": odd}))))
        assert jl.parse(reply, schema).ok == is_ok


def test_xgrammar_gets_no_length_beside_a_pattern():
    sized = {"type": "string", "minLength": 0, "maxLength": 9}
    lowered = openai_chat.lower(sized | {"pattern": "^a+$"}, engine="vllm")
    described = {"description": "(minLength: 0, maxLength: 9)"}
    assert lowered == {"type": "string", "pattern": "^a+$"} | described
    # A pattern that is not sent costs no length.
    assert openai_chat.lower(sized | {"pattern": "a"}, engine="vllm").items() >= sized.items()


@pytest.mark.parametrize("rest", [True, False, STRING])
def test_the_work_of_merging_all_of_grows_with_its_length(rest):
    def calls(count):
        part = {"type": "object", "additionalProperties": rest}
        parts = [part | {"properties": {f"p{n}": {"maxLength": n}}} for n in range(count)]
        profile = cProfile.Profile()
        profile.runcall(gemini.lower, {"allOf": parts})
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(400) < 5 * calls(100)


def test_each_part_of_all_of_holds_the_properties_that_it_does_not_list():
    short = {"additionalProperties": {"maxLength": 3}}
    parts = [object_of(a=STRING, b=STRING) | short, object_of(a=STRING) | short]
    lowered = openai_chat.lower({"allOf": parts}, engine="vllm")["properties"]
    assert lowered == {"a": STRING, "b": STRING | {"maxLength": 3}}


def test_auto_is_strict_as_far_as_the_api_allows():
    open_dict = object_of(tags={"type": "object"})
    toolbox = jl.Toolbox({"a": numbered(13, INTEGER), "b": open_dict, "c": numbered(13, INTEGER)})
    strict = [tool.get("strict", False) for tool in anthropic.tools(toolbox, strict="auto")]
    assert strict == [True, False, False]
    tools = openai_responses.tools(toolbox, strict="auto")
    assert [tool["strict"] for tool in tools] == [True, False, True]
    with pytest.raises(ValueError, match="strict must be"):
        anthropic.tools(toolbox, strict="yes")
