"""Masks on a real tokenizer, with numpy alone. `make integration` adds a real model."""

import contextlib
import json
import math
import os
import random
import subprocess
import sys
from typing import Literal

import jsonschema_rs
import numpy as np
import pytest
from hypothesis import given, settings
from pydantic import BaseModel
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

import jsonladder as jl
from agents.schemas import INTEGER, SCHEMAS, STRING, TASKS, object_of
from jsonladder.constrain import ConstraintError, Grammar, TokenMask, logits_processor
from suites import public_suite

END, SIZE = 50256, 50257
PADDED = SIZE + 47
FORMATS = "date time date-time duration email hostname ipv4 ipv6 uuid uri"


class Walker:
    """Picks allowed tokens at random, and more and more often those that close something."""

    def __init__(self, tokenizer):
        self.tokenizer = tokenizer
        texts = tokenizer.decode_batch([[token] for token in range(SIZE)])
        self.short = np.array([len(text) == 1 and text.isascii() for text in texts])
        self.closing = np.array([text in ('"', "}", "]", ",", "@") for text in texts])
        self.closing[END] = True

    def mask(self, schema):
        return TokenMask(schema, self.tokenizer, eos_token_id=END)

    def pick(self, allowed, step, rng):
        wanted = [self.closing] * (rng.random() < step / 60) + [self.short] * (rng.random() < 0.7)
        choices = (np.flatnonzero(allowed[:SIZE] & kind) for kind in (*wanted, True))
        return int(rng.choice(next(tokens for tokens in choices if len(tokens))))

    def walk(self, mask, rng):
        mask.reset()
        for step in range(2000):
            mask.advance(self.pick(mask.allowed(), step, rng))
            if mask.is_finished:
                return mask.text
        raise AssertionError(f"the walk did not end: {mask.text}")

    def accepts(self, schema, text):
        mask = self.mask(schema)
        try:
            for token in [*self.tokenizer.encode(text).ids, END]:
                mask.advance(token)
        except ConstraintError:
            return False
        return True


@pytest.fixture(scope="module")
def walker():
    try:
        return Walker(Tokenizer.from_pretrained("openai-community/gpt2"))
    except OSError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"the tokenizer could not be downloaded: {error}")


def finite(number):
    """A grammar allows 1e999, which JSON Schema counts as a number and a double does not."""
    return float(number) if math.isfinite(float(number)) else 1.5


def check_walks(walker, schema, count):
    mask, rng = walker.mask(schema), random.Random(1)
    assert mask.unenforced == []
    for _ in range(count):
        value = json.loads(walker.walk(mask, rng), parse_float=finite)
        for held in (mask.grammar.lowered, schema):
            jsonschema_rs.validate(held, value, validate_formats=True)
            assert jl.Schema(held).violations(value) == []


@pytest.mark.parametrize("task", TASKS)
def test_random_walks_end_in_valid_text(walker, task):
    check_walks(walker, TASKS[task], 15)


@pytest.mark.parametrize("name", FORMATS.split())
def test_random_walks_meet_each_format(walker, name):
    check_walks(walker, {"type": "string", "format": name}, 15)


@settings(max_examples=settings().max_examples // 4)
@given(SCHEMAS)
def test_random_walks_meet_random_schemas(walker, schema):
    check_walks(walker, schema, 2)


def suite_groups(draft, uri):
    """Each schema of the official suite that needs no other document, with its valid values."""
    for path in sorted((public_suite("JSON-Schema-Test-Suite") / "tests" / draft).glob("*.json")):
        for group in json.loads(path.read_text(encoding="utf-8")):
            schema, valid = group["schema"], [t["data"] for t in group["tests"] if t["valid"]]
            with contextlib.suppress(jl.SchemaError):
                yield (
                    jl.Schema({"$schema": uri} | schema if isinstance(schema, dict) else schema),
                    valid,
                )


@pytest.mark.parametrize(
    ("draft", "uri"),
    [
        ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
        ("draft7", "http://json-schema.org/draft-07/schema#"),
    ],
)
def test_no_keyword_of_the_official_suite_is_left_out_in_silence(walker, draft, uri):
    walked, refused = 0, []
    for schema, valid in suite_groups(draft, uri):
        try:
            mask = walker.mask(schema)
        except jl.SchemaError as error:
            refused += [str(error)] * bool(valid)
            continue
        # A long multiple of 1.5 is rounded to a double that is not one.
        if not mask.unenforced and "multipleOf" not in str(mask.grammar.lowered):
            value = json.loads(walker.walk(mask, random.Random(walked)), parse_float=finite)
            assert schema.violations(value) == [], schema.json_schema
            walked += 1
    assert walked > 100
    assert [reason for reason in refused if "leads outside" not in reason] == []


@pytest.mark.parametrize(
    ("constraint", "good", "bad"),
    [
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "date"}, "2000-02-29", "1900-02-29"),
        ({"format": "date-time"}, "2026-12-31T23:59:59Z", "2026-12-31T12:00:60Z"),
        ({"format": "hostname"}, "a-b.example", "xn--a.example"),
        ({"pattern": "^.$"}, "é", "\r"),
        ({"pattern": r"^\S[^\s]$"}, "ab", "a\ufeff"),
        ({"pattern": r"^[[a&&b]\d$"}, "&1", "&٣"),
    ],
)
def test_where_llguidance_alone_is_looser(walker, constraint, good, bad):
    texts = [json.dumps(value, ensure_ascii=False) for value in (good, bad)]
    assert [walker.accepts(STRING | constraint, text) for text in texts] == [True, False]


NUMBERS = {"type": "array", "items": INTEGER}
PAIR = object_of(a=INTEGER, b=INTEGER)


@pytest.mark.parametrize(
    ("keyword", "schema", "invalid"),
    [
        ("uniqueItems", NUMBERS | {"uniqueItems": True}, [1, 1]),
        ("contains", NUMBERS | {"contains": {"const": 2}}, [1]),
        ("not", INTEGER | {"not": {"const": 1}}, 1),
        ("if", INTEGER | {"if": {"minimum": 5}, "then": {"minimum": 9}}, 6),
        ("dependentRequired", PAIR | {"dependentRequired": {"a": ["b"]}}, {"a": 1}),
        ("propertyNames", {"type": "object", "propertyNames": {"maxLength": 1}}, {"ab": 1}),
        ("pattern", STRING | {"pattern": "^(?!a)"}, "a"),
        ("oneOf", {"oneOf": [INTEGER, {"type": "number"}]}, 1),
        ("format", STRING | {"format": "json-pointer"}, "a"),
        (
            "maxProperties",
            object_of(a=INTEGER, b=INTEGER, c=INTEGER) | {"maxProperties": 2},
            dict.fromkeys("abc", 1),
        ),
        ("patternProperties", {"patternProperties": {"a": INTEGER, "b": INTEGER}}, {"a": ""}),
        ("multipleOf", {"type": "number", "multipleOf": 7e-12}, 1),
    ],
)
def test_what_the_grammar_leaves_out_is_listed_and_checked_afterwards(
    walker, keyword, schema, invalid
):
    grammar, text = Grammar(object_of(["x"], x=schema)), json.dumps({"x": invalid})
    assert (keyword, "#/properties/x") in grammar.unenforced
    assert walker.accepts(grammar, text)
    assert jl.parse(text, grammar.schema).cause == "schema"


class Node(BaseModel):
    kind: Literal["leaf", "branch"]
    kids: list["Node"] = []


def test_a_recursive_type(walker):
    assert walker.accepts(Node, '{"kind": "branch", "kids": [{"kind": "leaf"}]}')
    assert not walker.accepts(Node, '{"kind": "branch", "kids": [{}]}')


def test_white_space_is_bounded(walker):
    assert [walker.accepts(NUMBERS, f"[{' ' * n}1]") for n in (20, 21)] == [True, False]
    compact = Grammar(NUMBERS, max_whitespace=0)
    assert [walker.accepts(compact, text) for text in ("[1,2]", "[1, 2]")] == [True, False]


@pytest.mark.parametrize(
    "schema",
    [
        False,
        {"not": {}},
        {"enum": []},
        INTEGER | {"minimum": 1, "maximum": 4, "multipleOf": 5},
        object_of(["a"], a=STRING | {"pattern": "^a$", "minLength": 2}),
        object_of(["a"], a={"$ref": "#"}),
        {"allOf": [STRING, INTEGER]},
    ],
)
def test_an_unsatisfiable_schema_raises_before_generation(walker, schema):
    with pytest.raises(jl.SchemaError, match="no value can meet"):
        logits_processor(schema, walker.tokenizer, eos_token_id=END)


def test_a_mask_refuses_a_token_without_losing_its_place(walker):
    mask, (one, brace) = walker.mask(INTEGER), map(walker.tokenizer.token_to_id, "1{")
    for token in (END, brace, PADDED, -1):
        with pytest.raises(ConstraintError, match="not allowed"):
            mask.advance(token)
    mask.advance(one)
    twin = mask.copy()
    twin.advance(END)
    mask.advance(one)
    assert (mask.text, mask.is_finished, twin.text, twin.is_finished) == ("11", False, "1", True)
    logits = mask.apply(np.ones(PADDED, np.float32))
    assert (logits.dtype, logits[one], logits[END], logits[brace]) == (np.float32, 1, 1, -np.inf)
    assert np.isneginf(logits[SIZE:]).all()
    assert mask._vocabulary is walker.mask(STRING)._vocabulary


def generate(walker, processor, prompts, rng, *, reorder=False, steps=2000):
    """What `generate` does: rows that have ended are padded, and beams are reordered."""
    rows, start = np.array(prompts), len(prompts[0])
    for step in range(steps):
        scores = processor(rows, np.zeros((len(rows), PADDED), np.float32))
        assert np.isneginf(scores[:, SIZE:]).all()
        parents = [rng.randrange(len(rows)) if reorder else n for n in range(len(rows))]
        ended = [END in rows[n, start:] for n in parents]
        picks = [walker.pick(np.isfinite(scores[n]), step, rng) for n in parents]
        rows = np.column_stack([rows[parents], np.where(ended, 0, picks)])
        if all(END in row[start:] for row in rows):
            break
    return rows


def answers(walker, rows, start):
    outputs = [row[start:].tolist() for row in rows]
    return [walker.tokenizer.decode(tokens[: tokens.index(END)]) for tokens in outputs]


@pytest.mark.parametrize("reorder", [False, True], ids=["batch", "beams"])
def test_one_processor_serves_call_after_call(walker, reorder):
    schema, rng = object_of(["a"], a=STRING, b=NUMBERS), random.Random(2)
    processor = logits_processor(schema, walker.tokenizer, eos_token_id=END)
    prompts = [[END, 5, 6], [7, 8, 9], [7, 8, 9]]
    generate(walker, processor, prompts, rng, steps=4)
    for next_prompts in (
        lambda _, first=prompts: first,
        np.copy,
        lambda _: [[1] * 500],
        lambda _: [[1]],
        np.copy,
    ):
        rows = generate(walker, processor, prompts, rng, reorder=reorder)
        assert all(map(jl.Schema(schema).is_valid_json, answers(walker, rows, len(prompts[0]))))
        prompts = next_prompts(rows)


def test_drafted_tokens_can_be_taken_back(walker):
    processor = logits_processor(NUMBERS, walker.tokenizer, eos_token_id=END)

    def allows(drafted, token):
        rows = np.array([[7, *map(walker.tokenizer.token_to_id, drafted)]])
        return np.isfinite(
            processor(rows, np.zeros((1, SIZE)))[0, walker.tokenizer.token_to_id(token)]
        )

    for drafted in ("", "[", "[1", "[1x", "[1xy"):
        allows(drafted, "1")
    assert (allows("[12", "]"), allows("[12", "["), allows("[]", "1")) == (True, False, False)
    processor.reset()
    assert allows("[1", "[")


def test_the_schema_wins_over_a_setting_that_bans_every_allowed_token(walker):
    processor = logits_processor({"const": 1}, walker.tokenizer, eos_token_id=END)
    scores = np.zeros((1, SIZE))
    scores[0, END] = -np.inf
    processor(np.array([[7]]), scores)
    assert processor(np.array([[7, walker.tokenizer.token_to_id("1")]]), scores).argmax() == END


def test_a_wrong_tokenizer_is_named(walker):
    with pytest.raises(ValueError, match="pass eos_token_id"):
        logits_processor(STRING, walker.tokenizer)
    with pytest.raises(TypeError, match="not 'gpt2'"):
        logits_processor(STRING, "gpt2")
    with pytest.raises(ValueError, match=rf"eos_token_id \[{PADDED}\]"):
        logits_processor(STRING, walker.tokenizer, eos_token_id=PADDED)


def test_a_tokenizer_file_will_do(walker, tmp_path):
    path = tmp_path / "tokenizer.json"
    walker.tokenizer.save(str(path))
    assert (TokenMask(PAIR, path, eos_token_id=END).allowed() == walker.mask(PAIR).allowed()).all()
    for text in ("", "[]", '{"version": "2.0"}'):
        path.write_text(text)
        with pytest.raises(ValueError, match="cannot use this tokenizer"):
            TokenMask(PAIR, path, eos_token_id=END)


def small_tokenizer(decoder):
    pieces = ["<unk>", "</s>", *'▁{}":,ab12', "▁{", '▁"']
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], 0, False))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.Metaspace(), decoder
    tokenizer.add_special_tokens(pieces[:2])
    return tokenizer


@pytest.mark.parametrize(
    "decoder",
    [decoders.Metaspace(), decoders.Sequence([decoders.Metaspace(), decoders.ByteFallback()])],
    ids=["alone", "in a sequence"],
)
def test_a_metaspace_tokenizer_has_spaces(decoder):
    tokenizer = small_tokenizer(decoder)
    mask = TokenMask(object_of(["a"], a={"const": "b b"}), tokenizer, eos_token_id=1)
    tokens = [*map(tokenizer.token_to_id, ["{", *'"a":', '▁"', *'b▁b"}']), 1]
    for token in tokens:
        assert mask.allowed()[token]
        mask.advance(token)
    assert mask.is_finished
    assert mask.text == tokenizer.decode(tokens) == '{"a": "b b"}'


def test_a_tokenizer_that_cannot_spell_any_text_is_not_blamed_on_its_version():
    with pytest.raises(ValueError, match="only byte-level and SentencePiece"):
        TokenMask(INTEGER, small_tokenizer(decoders.WordPiece()), eos_token_id=1)


def test_a_missing_extra_names_the_install_command():
    code = "import sys; sys.modules['llguidance'] = None; import jsonladder.constrain"
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'jsonladder[constrain]'" in run.stderr
