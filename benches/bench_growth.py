"""Time is linear in the input, also on texts that invite reading again and again."""

import pytest

import jsonladder
from harness import OURS, Job, Target

TENTH = "a tenth of the input"
GROWTH = Job("Ten times the input", [Target(TENTH, each=15, cost=True)])
CHARACTERS = 200_000

# What comes first, what is repeated, and what comes last.
RUNS = {
    "braces": ("", "{", ""),
    "braces in prose": ("", "see { and ", ""),
    "brackets": ("", "[", ""),
    "quotes": ("{", '"', ""),
    "quotes in prose": ("", '"', ""),
    "backticks": ("", "`", ""),
    "fences": ("", "```json\n", ""),
    "citations": ("", "as shown in [1], ", '\n{"a": 1}'),
    "inner quotes": ('{"a": "', 'he said "so" and ', '"}'),
    "inner quotes and commas": ('{"a": "', 'x", y "', '"}'),
    "open comments": ("[1, ", "/* ", ""),
    "open tags": ("", "<think>", ""),
    "rivals": ("", '{"a": 1}\n', ""),
    "colours": ("[", "#fff,", "]"),
    "trailing commas": ("[", "[1,],", "]"),
}


@pytest.mark.parametrize("name", RUNS)
def test_growth(race, name):
    first, repeated, last = RUNS[name]
    count = CHARACTERS // len(repeated)
    inputs = {
        OURS: [first + repeated * count + last],
        TENTH: [first + repeated * (count // 10) + last],
    }
    contenders = dict.fromkeys(inputs, "parse(text, allow='truncated').data")
    race(GROWTH, name, contenders, inputs, parse=jsonladder.parse)
