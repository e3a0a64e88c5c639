"""The recipes in examples/rewards.py, called as TRL and datasets call them."""

import runpy

import pyarrow as pa
import pytest

from logs.samples import BAD, DEFINITIONS, GOOD, hermes, message, user
from suites import ROOT

RECIPES = runpy.run_path(str(ROOT / "examples" / "rewards.py"))
ANSWER = '{"answer": 42}'
FORMS = pytest.mark.parametrize("form", [str, lambda text: [message(content=text)]])


def rewards(name, completions, **columns):
    given = {"prompts": ["Go."] * len(completions), "completion_ids": [[1]] * len(completions)}
    return RECIPES[name](completions=completions, trainer_state=None, **given, **columns)


@FORMS
def test_the_reward_for_answers(form):
    good = [ANSWER, f"<think>Or 41?</think>\n\n{ANSWER}"]
    slack = [f"</think>{ANSWER}", f"{ANSWER}<think></think>", f"```json\n{ANSWER}\n```", ""]
    slack += [f"So: {ANSWER}", ANSWER * 2, "{answer: 42}", '{"answer": "42"}', ANSWER[:-1]]
    slack += ['{"answer": 42, "answer": 42}', f"<think>{ANSWER}"]
    expected = [1.0] * len(good) + [0.0] * len(slack)
    assert rewards("answer_reward", list(map(form, good + slack))) == expected


@FORMS
def test_the_reward_for_calls(form):
    call = hermes(GOOD)
    good = [call, f"<think>Hm.</think>\nOne moment.\n{call}\n{call}"]
    slack = ["", "No.", hermes(GOOD, BAD), call.replace("arguments", "args"), f"</think>{call}"]
    slack += [f"{call}<think></think>", f"{call}\nDone.", call[:-12], call[12:-12]]
    slack += [hermes(("weather", {"city": "Oslo", "days": "2"})), f"```\n{call}\n```"]
    slack += [f'{call}[TOOL_CALLS]weather[ARGS]{{"city": "Oslo"}}']
    completions = list(map(form, good + slack))
    found = rewards("call_reward", completions, tools=[DEFINITIONS] * len(completions))
    assert found == [1.0] * len(good) + [0.0] * len(slack)


def test_the_function_for_map(capsys):
    talks = [[user(), message(GOOD)], [user(), message(BAD), message(content="Sorry.")]]
    # A data set is an Arrow table, which pads messages and properties with null.
    rows = pa.table({"messages": talks, "tools": [DEFINITIONS] * 2}).to_pydict()
    assert RECIPES["add_verdicts"](rows) == {
        "ok": [True, False],
        "problem": ["", "turn 1, weather: $.days: 0 must be at least 1"],
    }
    RECIPES["main"]()
    assert capsys.readouterr().out.startswith("[1.0, 0.0]\n[1.0, 0.0]\n")
