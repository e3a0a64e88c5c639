"""Schemas as they are found in the wild: drafts, identifiers and patterns."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl

DRAFT_4 = {"$schema": "http://json-schema.org/draft-04/schema#"}
DRAFT_7 = {"$schema": "http://json-schema.org/draft-07/schema#"}
INTEGER = {"type": "integer"}


@pytest.mark.parametrize(
    ("uri", "hides_siblings"),
    [
        ("http://json-schema.org/draft-07/schema", True),
        ("https://json-schema.org/draft-07/schema#", True),
        ("http://json-schema.org/draft-04/hyper-schema#", True),
        ("http://json-schema.org/draft-05/schema#", True),
        ("http://json-schema.org/draft/2019-09/schema#", False),
        ("http://json-schema.org/schema#", False),
        ("http://iglucentral.com/schemas/self-desc/jsonschema/1-0-0#", False),
    ],
)
def test_a_draft_is_known_however_it_is_spelled(uri, hides_siblings):
    source = {"$schema": uri, "$ref": "#/definitions/a", "minimum": 1, "definitions": {"a": {}}}
    assert jl.Schema(source).is_valid(0) == hides_siblings


@pytest.mark.parametrize(
    ("source", "valid", "invalid"),
    [
        ({"minimum": 1, "exclusiveMinimum": True}, 2, 1),
        ({"items": [INTEGER], "additionalItems": False}, [1], [1, 2]),
        ({"dependencies": {"a": ["b"]}}, {"b": 1}, {"a": 1}),
        ({"x-kind": {"$ref": "nowhere"}, "format": "int32", "nullable": True} | INTEGER, 1, None),
        ({"properties": {"id": INTEGER, "$ref": INTEGER}}, {"id": 1, "$ref": 1}, {"$ref": "#"}),
        ({"items": {"$ref": "#n"}, "definitions": {"n": {"id": "#n"} | INTEGER}}, [1], [""]),
        ({"$ref": "#/parts/a b/c~1d", "parts": {"a b": {"c/d": INTEGER}}}, 1, ""),
        ({"type": "array", "items": {"$ref": "#/"}}, [[]], [1]),
        (
            {"$id": "My schema", "items": {"$ref": "My schema#/$defs/n"}, "$defs": {"n": INTEGER}},
            [1],
            [""],
        ),
        (
            DRAFT_4 | {"items": {"id": "item", "items": {"$ref": "#/n"}}, "n": INTEGER},
            [[1]],
            [[""]],
        ),
        (DRAFT_4 | {"const": 1} | INTEGER, 2, 1.0),
        (DRAFT_7 | {"format": "uuid"}, 1, "123"),
        ({"$defs": {"unused": {"$ref": "gone.json", "pattern": "("}}} | INTEGER, 1, ""),
        ({"$ref": DRAFT_7["$schema"]}, INTEGER, {"type": 1}),
    ],
)
def test_common_liberties_keep_their_meaning(source, valid, invalid):
    schema = jl.Schema(source)
    assert (schema.is_valid(valid), schema.is_valid(invalid)) == (True, False)


@pytest.mark.parametrize("key", ["schema", "parameters", "input_schema", "inputSchema"])
def test_a_definition_in_the_place_of_its_schema_is_an_error(key):
    with pytest.raises(jl.SchemaError, match=f"accept every value.*'{key}'"):
        jl.Schema({"name": "pay", key: {"type": "object"}})
    assert jl.Schema({"type": "object", key: {"type": "object"}}).is_valid({})


@pytest.mark.parametrize(
    ("pattern", "matching", "other"),
    [
        (r"^\d$", "1", "١"),
        (r"^a$", "a", "a\n"),
        (r"^.$", "😀", "\u2028"),
        (r"^\s$", "\ufeff", "\x85"),
        (r"\bé", "aé", " é"),
        (r"^[\w-.]+$", "a-.", "a,"),
        (r"^\@\_\-{a}]$", "@_-{a}]", "@_-a"),
        (r"^[^]$", "\n", ""),
        (r"^[a&&b[]+$", "&[", "c"),
        (r"^[\000-\037]$", "\x1f", "7"),
        (r"^\ud83d\ude00$", "😀", "\ud83d"),
        (r"^\p{L}{1,2048}$", "é" * 2048, "é" * 2049),
        (r"^(?=.*\d)(?!.*\s).{3,}$", "ab1", "a 1"),
        (r"(?<!a|bc)d", "cd", "bcd"),
        (r"^(?!a)?a(?=b)+", "ab", "ac"),
        (r"^(?:(?!b))*$", "", "a"),
        (r"^(?:(?:(?=a)))+(?:)*.(?!b)", "ac", "ca"),
        (r"^(?<q>.)x\k<q>$", "axa", "axb"),
        (r"^(?P<q>.)x(?P=q)$", "axa", "axb"),
        (r"(?i)\A(?!b)(?P<q>.)x\a\Z", "aX\a", "bX\a"),
        (r"^(')?a\1$", "a", "'a"),
        (r"^(?:(a)|b)+\1$", "ab", "aba"),
        (r"(?<=\1(a))b", "aab", "bab"),
        (r"(?i)^(é)\1$", "éÉ", "ée"),
        (r"^(?=a)(?>a+)[ab]", "aab", "aa"),
        (r"^(?!x)(<)?a(?(1)>|!)$", "<a>", "<a!"),
        (r"(?m)(?!x)^b$", "a\nb\nc", "ab"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_patterns(pattern, matching, other):
    schema = jl.Schema({"pattern": pattern})
    assert (schema.is_valid(matching), schema.is_valid(other)) == (True, False)


ATOMS = st.sampled_from(["a", "b", ".", r"\d", r"\W", r"\.", "[a-c1]", "[^a]", r"[\d.]"])
COUNTS = st.sampled_from(["", "", "?", "*", "+", "+?", "{2}", "{0,2}", "{2,}", "{1,70}", "{0}"])
ROWS = st.lists(st.tuples(ATOMS, COUNTS).map("".join), max_size=4).map("".join)


@given(
    st.sampled_from(["", "^"]), ROWS, st.sampled_from(["", "$"]), st.randoms(use_true_random=True)
)
def test_each_engine_agrees_with_re(start, row, end, rng):
    """The same pattern, spelled so that it goes to each of the three engines."""
    expected = re.compile(start + row + end.replace("$", r"\Z"), re.ASCII)
    for body in (row, f"(?:{row})", f"(?!x){row}"):
        schema = jl.Schema({"pattern": start + body + end})
        for _ in range(20):
            text = "".join(rng.choices("aab1.é😀\n", k=rng.randrange(7)))
            assert schema.is_valid(text) == bool(expected.search(text)), (body, text)


def nested_pattern(rng, depth):
    def part():
        form = rng.randrange(7 if depth else 3)
        if form < 2:
            return rng.choice(["a", "b", "é", ".", "[ab]"]) + rng.choice(
                ["", "", "*", "+?", "{1,2}"]
            )
        if form == 2:
            return rng.choice(["^", "$", r"\b", "(?<=a)", "(?<!b.)", "(?<=(?!a).)"])
        if form < 5:
            return f"{rng.choice(['(?=', '(?!'])}{nested_pattern(rng, depth - 1)})"
        branches = "|".join(nested_pattern(rng, depth - 1) for _ in range(2))
        return f"(?:{branches}){rng.choice(['', '?', '*', '{2}'])}"

    return "".join(part() for _ in range(rng.randint(1, 3)))


@given(st.randoms(use_true_random=True))
def test_lookaround_and_backreferences_agree_with_re(rng):
    first, second = nested_pattern(rng, 2), nested_pattern(rng, 1)
    # Backtracking gives up on the first branch of this, which leaves the pattern to the sweep.
    hopeless = "(?:|){20}(?!)|"
    for prefix, pattern in [("", first), (hopeless, first), ("", f"({first}){second}\\1")]:
        schema = jl.Schema({"pattern": prefix + pattern})
        expected = re.compile(pattern.replace("$", r"\Z"), re.ASCII)
        for _ in range(20):
            text = "".join(rng.choices("aabé ", k=rng.randrange(7)))
            assert schema.is_valid(text) == bool(expected.search(text)), (prefix, pattern, text)


@pytest.mark.parametrize(
    "source",
    [
        {"claim": {"type": "object"}, "judge": {"type": "object"}},
        {"vendor": "Acme", "total": 12},
        {"tools": [{"name": "f", "inputSchema": {"type": "object"}}]},
    ],
)
def test_a_dict_without_a_keyword_is_no_schema(source):
    with pytest.raises(jl.SchemaError, match=r"would accept every value; .+"):
        jl.parse("{}", source)
