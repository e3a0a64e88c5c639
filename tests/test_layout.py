"""Lines as a witness for a repair, and values that were broken off and begun again."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from damage import wrappings
from mathematics import carelessly, solutions


def indented(*members, brackets="{}"):
    return brackets[0] + "".join(f"\n  {member}" for member in members) + "\n" + brackets[1]


@pytest.mark.parametrize(
    "content",
    [
        'The "best" soup',
        '"Hello," she said, "come in."',
        'call f("a", "b") or g("")',
        'in {"k": 1, "m": "n"} and ["a", "b"]',
        'split(" ") on `" "`',
        '点击"登录"按钮',
        'one "a"\ntwo "b" here',
    ],
)
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_paired_quotes(content, ending):
    text = indented('"a": "@",', '"b": 1').replace("\n", ending).replace("@", content)
    assert jl.loads(text) == {"a": content, "b": 1}
    assert jl.parse(f'{{"a": "{content}", "b": 1}}').grade == "guessed"


@pytest.mark.parametrize(
    "member",
    [
        '"a": "a 3/4" pipe",',
        '"a": "5" by 3" card",',
        '"a": "Hello " + name + "!",',
        '"a": "yes " or " no",',
        '"a": "say ""hi"" now",',
        '"a": ""hi"",',
        '"a": "x" "c": "y",',
        '"a": "So. "answer": "26"",',
        '"a": "the "b" c", "c": 2,',
        '"a": "one "two\n three" four",',
        '"a": "see {\n  "c": "d"\n} here",',
    ],
)
def test_quotes_with_another_reading_stay_a_guess(member):
    assert jl.parse(indented(member, '"b": 1')).grade == "guessed"


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1\n"b": 2}',
        indented('"a": 1', '  "b": 2'),
        indented('"a": 1, "c": 3', '"b": 2'),
        indented('"a": 1', "Note: 2"),
        indented("1", "+2", brackets="[]"),
        indented("1, 2", "3, 4", brackets="[]"),
        indented('"a long "', '"sentence"', brackets="[]"),
        '{"a": ' + indented('"x"', '"y"', brackets="()") + "}",
    ],
)
def test_a_comma_that_no_layout_confirms_stays_a_guess(text):
    assert jl.parse(text).grade == "guessed"


def assert_original_or_refused(text, original):
    result = jl.parse(text)
    assert not result.ok or result.value == original, text


def fenced(value):
    return f"```json\n{carelessly(value)}\n```"


@given(solutions, st.data())
def test_careless_documents_are_read_without_a_guess(value, data):
    text = re.sub(",\n", lambda _: data.draw(st.sampled_from([",\n", "\n"])), fenced(value))
    assert jl.loads(text) == jl.loads(text.encode()) == value, text


@given(solutions, wrappings)
def test_a_careless_document_cut_anywhere(value, wrapping):
    whole = carelessly(value).join(wrapping)
    for end in range(len(wrapping[0]), len(whole)):
        result = jl.parse(whole[:end], latex=True)
        assert not result.ok or result.value == value, whole[:end]


@given(solutions)
def test_a_careless_document_less_one_character_of_its_structure(value):
    # The same document with its strings' content blanked shows which characters are structure.
    text = fenced(value)
    structure = re.sub(
        r'(?m)^( *(?:"\w+": )?")(.*)(?=",?$)', lambda m: m[1] + "x" * len(m[2]), text
    )
    for at, character in enumerate(structure):
        if character in '{}[],:"\n' or text[at] == '"':
            assert_original_or_refused(text[:at] + text[at + 1 :], value)


SECOND = '{"name": "Mira", "age": 41}'


@pytest.mark.parametrize(
    "first", ['{"name": "Mi', '{"name": "Mira", "ag', '{"name": "Mira",', '{"name": [1, 2', '{"na']
)
@pytest.mark.parametrize(
    "gap", ["\n", "\n\nLet me start again.\n\n", "\n\nSorry, once more:\n", "\n```json\n"]
)
def test_a_second_attempt_is_a_value_of_its_own(first, gap):
    text = first + gap + SECOND
    *earlier, last = jl.parse_all(text)
    assert last.data == jl.parse(text).data == {"name": "Mira", "age": 41}
    assert not any(earlier)


def test_a_second_attempt_on_the_same_line():
    results = jl.parse_all('{"name": "Mi' + SECOND)
    assert [result.data for result in results] == [{"name": "Mi"}, {"name": "Mira", "age": 41}]


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ('{"name": "As in\n{"name": "y"}\nabove"}', {"name": 'As in\n{"name": "y"}\nabove'}),
        ('{"a": [{"a": 1}\n{"a": 2}]}', {"a": [{"a": 1}, {"a": 2}]}),
        ('{"a": [1,\n{"a": 2}', {"a": [1, {"a": 2}]}),
    ],
)
def test_a_part_that_looks_like_the_whole_is_no_second_attempt(text, data):
    assert [result.data for result in jl.parse_all(text)] == [data]


@pytest.mark.parametrize("length", [60, 100, 250, 260, 1500, 4000, 4200])
@pytest.mark.parametrize(
    "template",
    [
        '{"a": "x" "@": 1}',
        '{"a": 1 @: 2}',
        '{"a": 1}, "@": 2}',
        '{"a": "x" /* @ */ , "b": "y"z"}',
        '{"a": [1}, "b": "@"]}',
        '{"a": 1 stray "@"\nand no end',
        '{\n  "@": 1\n  "b": 2\n}',
    ],
)
def test_distances_count_characters(template, length):
    text = template.replace("@", "語" * length)
    one, other = jl.parse(text), jl.parse(text.encode())
    assert (one.grade, one.data) == (other.grade, other.data)
    assert [fix.kind for fix in one.fixes] == [fix.kind for fix in other.fixes]
