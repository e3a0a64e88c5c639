"""The strict parser, against json, orjson, its plain twin and JSONTestSuite."""

import json
import random
import struct
import sys
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder
import workloads
from reference import strict
from suites import public_suite

REFUSED = "refused"
# One character for each width that a str can have, with the edges of each range.
WIDE = ["a", "\x7f", "\x80", "\xff", "\u0100", "\u0122", "\u805c", "\uffff", "\U00010022"]
characters = st.sampled_from([*WIDE, *'"\\/\n\t\x00 ', "\ud83d", "\ude00"]) | st.characters()
strings = st.lists(characters, max_size=40).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | strings,
    lambda inner: st.lists(inner, max_size=6) | st.dictionaries(strings, inner, max_size=8),
    max_leaves=20,
)
texts = st.builds(
    json.dumps,
    values,
    ensure_ascii=st.booleans(),
    indent=st.sampled_from([None, 0, 2, 19, "\t"]),
    separators=st.sampled_from([None, (",", ":"), (" ,\r\n", "  :  ")]),
)


def exact(text):
    return jsonladder.loads(text, allow="exact")


def outcome(read, text):
    """A form that tells 1 from 1.0 and True, 0.0 from -0.0, and one order of keys from another."""
    try:
        value = read(text)
    except (ValueError, RecursionError, strict.NotStrict):
        return REFUSED
    # A str stored wider than it need be has the right repr, but equals nothing.
    return repr(value), value == json.loads(text) or "nan" in repr(value)


def assert_as_json(text):
    expected = outcome(json.loads, text)
    data = text.encode("utf-8", "surrogatepass")
    assert outcome(exact, text) == expected, text
    assert outcome(exact, data) == outcome(json.loads, data), text
    # A bytearray takes the general path, by way of the tape.
    assert outcome(exact, bytearray(data)) == outcome(json.loads, data), text
    return expected


@given(texts)
def test_valid_text(text):
    assert assert_as_json(text) == outcome(strict.parse, text) != REFUSED


@given(texts, st.data())
def test_text_with_one_change(text, data):
    at = data.draw(st.integers(0, len(text)))
    insert = data.draw(st.sampled_from(["", *'{}[],:"\\-+.eE0u \n\x00\x1f', *WIDE]))
    changed = text[:at] + insert + text[at + data.draw(st.sampled_from([0, 1, len(text)])) :]
    assert assert_as_json(changed) == outcome(strict.parse, changed)


@pytest.mark.parametrize("name", workloads.MAKERS)
def test_workloads_agree_with_orjson(name):
    import orjson

    for text in workloads.documents(name, 2):
        assert repr(exact(text)) == repr(orjson.loads(text))
        assert_as_json(text)
        assert_as_json(json.dumps(json.loads(text)))


def test_json_test_suite():
    files = sorted(public_suite("JSONTestSuite").rglob("[yni]_*.json"))
    assert len(files) > 300
    for file in files:
        data = file.read_bytes()
        assert outcome(exact, data) == outcome(json.loads, data), file.name
        text = data.decode("utf-8", "replace")
        assert assert_as_json(text) == outcome(strict.parse, text), file.name


@pytest.mark.parametrize("wide", WIDE)
def test_strings_across_block_edges(wide):
    marks = ["", wide, "\\n", "\\\\", '\\"', "\\u00e9", "\\ud83d\\ude00", "\\x", "\n", "\\"]
    for mark in marks:
        for before in range(70):
            content = "x" * before + mark + "y" * (before * 7 % 37)
            assert_as_json(f'"{content}"')
            assert_as_json(f'{{"{content}":"{content}","{wide}":0}}')


def test_dense_escapes():
    rng = random.Random(0)
    pieces = ["\\\\", '\\"', "\\n", "\\t", "\\/", "\\b", "\\f", "\\r", "n", "u", "word ", " " * 9]
    for _ in range(1500):
        rare = rng.choices([*WIDE, "\\u0041", "\\u20ac", "\\ud83d", "\\ude00", "\\", "\t"], k=2)
        chosen = rng.choices(pieces + rare, [8] * len(pieces) + [1, 1], k=rng.randrange(150))
        assert_as_json(f'["{"".join(chosen)}", "{"z" * rng.randrange(70)}"]')


@pytest.mark.parametrize("wide", ["", "é", "東", "🚀"])
def test_numbers_of_every_length(wide):
    rng = random.Random(0)

    def digits(count):
        return "".join(rng.choices("0123456789", k=count))

    for whole in range(23):
        for scale in range(23):
            for ending in ["", ".", "e", "e5", "E-07", "e+400"]:
                fraction = f".{digits(scale)}" if scale else ""
                number = rng.choice(["", "-"]) + digits(whole) + fraction + ending
                assert_as_json(number)
                assert_as_json(f'["{wide}{"x" * rng.randrange(20)}",{number}]')


def test_integers_at_the_edges():
    edges = [sign * 2**bits for bits in (0, 8, 15, 30, 31, 32, 60, 63, 64, 90) for sign in (1, -1)]
    numbers = [edge + step for edge in edges for step in range(-7, 8)]
    read = exact(json.dumps(numbers))
    assert read == numbers
    assert [hash(number * 3) for number in read] == [hash(number * 3) for number in numbers]
    assert_as_json("[-0, -0.0, 0e0, -0e-0, 0.0000000000000000]")


def test_floats_are_correctly_rounded():
    rng, spellings = random.Random(0), []
    for _ in range(20_000):
        value = rng.uniform(1, 10) * 10 ** rng.randrange(-3, 15)
        (following,) = struct.unpack("d", struct.pack("q", 1 + int_bits(value)))
        tie = f"{(Decimal(value) + Decimal(following)) / 2:f}"
        spellings += [f"{value:.{rng.randrange(1, 17)}f}", tie[: rng.randrange(17, 22)]]
    assert exact(f"[{', '.join(spellings)}]") == [float(spelling) for spelling in spellings]


def int_bits(value):
    return struct.unpack("q", struct.pack("d", value))[0]


def test_integer_digits_follow_python():
    text = "[" + "7" * 7000 + "]"
    with pytest.raises(ValueError, match="Exceeds the limit"):
        jsonladder.loads(text)
    limit = sys.get_int_max_str_digits()
    sys.set_int_max_str_digits(0)
    try:
        assert jsonladder.loads(text) == json.loads(text)
    finally:
        sys.set_int_max_str_digits(limit)


@pytest.mark.parametrize(("opening", "closing"), [("[", "]"), ('{"a":', "}")])
def test_depth_limit(opening, closing):
    for read in (exact, strict.parse):
        value, depth = read(opening * 1024 + "0" + closing * 1024), 0
        while value:
            value, depth = value["a" if closing == "}" else 0], depth + 1
        assert depth == 1024
        assert outcome(read, opening * 1024 + "[]" + closing * 1024) == REFUSED


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32", "utf-32-le"])
def test_encodings(encoding):
    for text in ["1", '{"é": "🚀\ud800"}']:
        assert exact(text.encode(encoding, "surrogatepass")) == json.loads(text)


def test_wrong_input():
    with pytest.raises(UnicodeDecodeError):
        jsonladder.loads(b'"\xff"')
    with pytest.raises(TypeError, match="must be str, bytes or bytearray, not memoryview"):
        jsonladder.loads(memoryview(b"1"))


@pytest.mark.parametrize("wide", WIDE)
def test_str_subclass(wide):
    class Text(str):
        pass

    assert exact(Text(f'["{wide}"]')) == [wide]
