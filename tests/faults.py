"""Texts with every kind of fault, whose right reading nobody knows: for comparing readers."""

import re

from hypothesis import strategies as st

from damage import FRAGMENTS, WRAPPINGS, documents, respelled, texts
from mathematics import carelessly, scrap_texts, solutions
from suites import DATA, json_lines

CASE_FILES = sorted({file.name for file in DATA.glob("*-cases.jsonl")} - {"call-cases.jsonl"})
KNOWN_TEXTS = [
    row["text"]
    for name in [*CASE_FILES, "model-replies.jsonl", "odd-texts.jsonl"]
    for row in json_lines(name)
]

PUNCTUATION = [
    *"{}[](),:;=.+\"'`\\#“”‘’«»「」＂｛｝【】，：、。…",
    *["{{", "}}", "=>", "->", '\\"', '"""', "'''", "...", "... 2 more", ",,", '", ', '": ', "],"],
]
GAPS = [
    *" \t\n\r\0\f\xa0\ufeff\u3000",
    *["\n\n", "\n  ", "\n    ", "\r\n", "\\n", "\\[", "\\]", " // more\n", ' // 5" wide"\n'],
    *[
        "/* note */",
        "<!-- etc -->",
        " # note\n",
        "#fff",
        '# a",\n',
        "//3",
        " // 2",
        ' # a"\n',
        "\n> ",
    ],
]
WORDS = [
    *["0", "7", "-1", "007", "01234", "+3", "+12345678", ".5", "5.", "1e3", "1e", "1e999", "1_000"],
    *["0x1F", "0b2", "1,000", "12,500", "3,14", "１２", "−4", "(500)", "(1,200)", "(1, 2)", "(5,)"],
    *["true", "None", "NULL", "nil", "undefined", "NaN", "-NaN", "-inf", "-Infinity", "tru"],
    *["a", "two words", "it's", "12.50 + 3", "key:", "key = ", '"key": ', '"a" + "b"', "b'x'"],
]
ESCAPES = [
    *["\\'", "\\\n", "\\d", "\\x41", "\\U0001F600", "\\u{41}", "\\u00e9", "\\ud83d", "\\ude00"],
    *[
        "\\u12",
        "a\\_b",
        "C:\\new",
        "C:\\Docs\\",
        "\\\\host\\top",
        "..\\a",
        "%A%\\t",
        "\\/",
        "\\\\ ",
    ],
    *["\\frac", " \\times", "\\b", "\\nu"],
]
MARKUP = [
    *["```", "```json\n", "\n```\n", "```python\n", "```text\n", "\n~~~\n", "**", "Answer: "],
    *["<think>", "</think>", "[THINK]", "<answer>", "</answer>", "<b>", "<|end|>", "<![CDATA["],
    *["<|im_end|>", "<tool_call>", "</tool_call>", "<parameter=a>", "[[ ## a ## ]]", "\\boxed{"],
    *["analysisWe", "assistantfinal", "</s>", "<s>", "x = ", "f(", "\nkey: ", " | ", "Final "],
    *['"___"', '{"a": "..."}', "[[ ## reasoning ## ]]", "◁think▷", "◁/think▷", "\n  - ", "Draft "],
    *["]]>", "[TOOL_CALLS]", "[1]", "(0, 1]", "{name}", "[]", "{}", '{"a": 1}', '{"a": 1.0}'],
]
PIECES = [PUNCTUATION, PUNCTUATION, GAPS, WORDS, ESCAPES, MARKUP, FRAGMENTS]
TOKEN = re.compile(r'"[^"\n]*"|[\w.]+|\s+|.')

pieces = st.sampled_from(PIECES).flatmap(st.sampled_from)
sound_texts = st.builds(
    str.join, texts | documents.flatmap(respelled), st.sampled_from([*WRAPPINGS, ("```json\n", "")])
)


@st.composite
def edited(draw, originals):
    """A text with some of its tokens or characters dropped or replaced, and pieces put in."""
    text = draw(originals)
    for _ in range(draw(st.integers(0, 3))):
        parts = TOKEN.findall(text) if draw(st.booleans()) else list(text)
        at = draw(st.integers(0, len(parts)))
        parts[at : at + draw(st.integers(0, 1))] = draw(st.lists(pieces, max_size=2))
        text = "".join(parts)
    return text


@st.composite
def cut(draw, wholes):
    text = draw(wholes)
    return text[: draw(st.integers(0, len(text)))]


single_texts = edited(st.sampled_from(KNOWN_TEXTS) | sound_texts)
several_texts = st.builds(
    str.join,
    st.sampled_from(["", ", ", "\n", " or "]),
    st.lists(single_texts, min_size=2, max_size=3),
)
jumbles = st.builds(
    str.join,
    st.lists(pieces, max_size=6).map("".join),
    st.sampled_from(
        [("", ""), ("[", "]"), ('{"a": ', "}"), ('{"a": "', '", "b": 1}'), ("{", ": 1}")]
    ),
)
careless_texts = edited(solutions.map(carelessly))
restarts = (sound_texts | solutions.map(carelessly)).flatmap(
    lambda text: st.builds(
        lambda broken, gap: broken + gap + text,
        cut(st.just(text)),
        st.sampled_from(["", "\n", "\n\nLet me start again:\n", "\n```json\n", "... sorry, "]),
    )
)
whole_texts = single_texts | jumbles | careless_texts
faulty_texts = whole_texts | cut(whole_texts)
# Broken JSON beside a value, and backslashes at random: heuristics decide many of these.
crowded_texts = several_texts | restarts | scrap_texts
hopeless_texts = crowded_texts | cut(crowded_texts)

# Replies whose values are all plain, so that only the choice among them is in question.
ANSWERS = [
    *['{"a": 1}', '{"a": 1.0}', '{"a": 2}', '{"a": [1]}', '{"b": 1}', "{'a': 3, b: True,}", "{}"],
    *["[2, 3]", "[4]", '["x"]', '[{"a": 1}]', "[]", '{"a": "___"}'],
    *['{"a": 1, "a": 2}', '{"a": [NaN]}', '{\n  "a": 1\n  "c": "x "y" z"\n}'],
]
PLACES = [
    *["@", "@", "```json\n@\n```", "Here it is:\n```\n@\n```", "<answer>@</answer>", "**@**"],
    *["It is @ for now.", "The result is: @", "<tool_call>@</tool_call>", "x = @", "send(@)"],
    *["<think>Or @?</think>", "@<|im_end|>", "Maybe @</think>", "I am not sure.", "<think>@"],
]
placed = st.builds(str.replace, st.sampled_from(PLACES), st.just("@"), st.sampled_from(ANSWERS))
plain_replies = st.lists(placed, min_size=1, max_size=3).map("\n".join)
