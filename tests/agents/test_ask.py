"""`ask` and `aask` with plain callables, and the examples."""

import asyncio
import json
import pickle
import runpy
from pathlib import Path

import pytest
from pydantic import BaseModel

import jsonladder as jl
from agents.schemas import INTEGER, STRING, object_of

SCHEMA = object_of(["n"], n=INTEGER, s=STRING)
EXAMPLES = Path(__file__).parents[2] / "examples"


class Script:
    def __init__(self, *replies):
        self.replies, self.seen = list(replies), []

    def __call__(self, messages):
        self.seen.append(messages)
        reply = self.replies.pop(0)
        if isinstance(reply, Exception):
            raise reply
        return reply


@pytest.fixture(params=["ask", "aask"])
def ask(request):
    def through_aask(model, *arguments, **options):
        async def waiting(messages):
            return model(messages)

        return asyncio.run(jl.aask(waiting, *arguments, **options))

    return jl.ask if request.param == "ask" else through_aask


def test_the_retry_has_the_models_answer_and_every_error(ask):
    model = Script('{"n": "x", "s": 1}', 'Here:\n```json\n{"n": 1,}\n```')
    answer = ask(model, "Count.", SCHEMA)
    assert answer.value == {"n": 1}
    assert [attempt.ok for attempt in answer.attempts] == [False, True]
    (question,), (again, turn, feedback) = model.seen
    assert question == again
    assert question["content"].startswith("Count.")
    assert json.dumps(SCHEMA) in question["content"]
    assert turn == {"role": "assistant", "content": '{"n": "x", "s": 1}'}
    assert "$.n" in feedback["content"]
    assert "$.s" in feedback["content"]


def test_the_callers_messages_are_left_alone(ask):
    prompt = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Count."}]
    before = json.dumps(prompt)
    ask(Script("no", '{"n": 1}'), prompt, SCHEMA)
    assert json.dumps(prompt) == before


def test_exhaustion_keeps_every_attempt(ask):
    with pytest.raises(jl.AttemptsExhausted, match=r"(?s)in 2 attempts.*\$\.n") as caught:
        ask(Script("no", '{"n": "x"}', '{"n": 1}'), "Count.", SCHEMA, max_attempts=2)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert [attempt.cause for attempt in error.attempts] == ["no_json", "schema"]


def test_a_cut_reply_is_told_so_even_if_it_looks_whole(ask):
    model = Script(jl.Reply('{"n": 1}', stop="truncated"), '{"n": 12}')
    assert ask(model, "Count.", SCHEMA).value == {"n": 12}
    assert "cut off" in model.seen[1][-1]["content"]


def test_a_refusal_is_not_retried(ask):
    model = Script(jl.Reply('{"n": 1}', stop="refused", reason="No."), '{"n": 1}')
    with pytest.raises(jl.AttemptsExhausted, match=r"refused.*No\.") as caught:
        ask(model, "Count.", SCHEMA)
    assert [attempt.cause for attempt in caught.value.attempts] == ["refused"]


def test_a_failed_reply_is_discarded_and_asked_for_again(ask):
    model = Script(jl.Reply('{"n": 0}', stop="failed"), '{"n": 1}')
    assert ask(model, "Count.", SCHEMA).value == {"n": 1}
    assert model.seen[0] == model.seen[1]


def test_the_models_exception_passes_through(ask):
    error = ConnectionError("down")
    with pytest.raises(ConnectionError) as caught:
        ask(Script(error, '{"n": 1}'), "Count.", SCHEMA)
    assert caught.value is error


@pytest.mark.parametrize(
    "text",
    [
        '{"n": 1, "n": 2}',
        r'{"n": 2, "s": "C:\temp"}',
        '{"n": 2, "more": [1, /* ...and more */]}',
    ],
)
def test_damage_is_refused_unless_the_caller_allows_it(ask, text):
    assert ask(Script(text, '{"n": 3}'), "Count.", SCHEMA).value == {"n": 3}
    assert ask(Script(text, '{"n": 3}'), "Count.", SCHEMA, deny=["prose"]).value == {"n": 3}
    assert ask(Script(text), "Count.", SCHEMA, allow="guessed").value["n"] == 2


class Count(BaseModel):
    n: int


def test_rules_see_only_valid_values_and_all_are_heard(ask):
    def is_even(count):
        return "n must be even" if count.n % 2 else None

    def is_round(count):
        yield from (f"n must divide by {d}" for d in (3, 5) if count.n % d)

    model = Script('{"n": "x"}', '{"n": 1}', '{"n": 30}')
    answer = ask(model, "Count.", Count, rules=[is_even, is_round])
    assert answer.value == Count(n=30)
    assert [attempt.cause for attempt in answer.attempts] == ["schema", "rule", None]
    assert all(word in model.seen[2][-1]["content"] for word in ("even", "by 3", "by 5"))


def test_a_rule_may_wait_only_in_aask():
    async def rule(value):
        return None if value["n"] else "n must not be 0"

    answer = asyncio.run(jl.aask(Script('{"n": 0}', '{"n": 1}'), "Count.", SCHEMA, rules=[rule]))
    assert answer.value == {"n": 1}
    with pytest.raises(TypeError, match="use aask"):
        jl.ask(Script('{"n": 0}'), "Count.", SCHEMA, rules=[rule])


def test_a_falsy_value_is_an_answer(ask):
    assert ask(Script("null"), "Nothing.", {"type": "null"}).value is None


def test_wrong_return_types_are_named(ask):
    with pytest.raises(TypeError, match="not False"):
        ask(Script('{"n": 1}'), "Count.", SCHEMA, rules=[lambda value: False])
    with pytest.raises(TypeError, match="string or a Reply, not dict"):
        ask(Script({"choices": []}), "Count.", SCHEMA)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"max_attempts": 0}, "max_attempts"),
        ({"allow": "anything"}, "anything"),
        ({"alow": "exact"}, "alow"),
        ({"rules": ["even"]}, "rule"),
        ({"on_attempt": "log"}, "on_attempt"),
        ({"prompt": []}, "prompt"),
        ({"schema": {"type": "text"}}, "text"),
    ],
)
def test_a_mistake_is_found_before_the_model_is_called(mistake, message):
    model = Script()
    with pytest.raises((TypeError, ValueError), match=message):
        jl.ask(model, **{"prompt": "Count.", "schema": SCHEMA} | mistake)
    assert model.seen == []


def test_the_claim_example_mends_four_faults_with_one_retry():
    first, second = runpy.run_path(str(EXAMPLES / "insurance_claim.py"))["main"]().attempts
    faults = {violation.path[0] for violation in first.violations}
    assert faults == {"policy_number", "incident_date", "claim_type", "amount"}
    assert second.value["amount"] == 2400


def test_the_agent_example_runs_only_the_whole_command():
    assert runpy.run_path(str(EXAMPLES / "agent_loop.py"))["main"]() == ["rm -r build/cache/tmp"]


def test_an_echo_of_a_schema_that_requires_nothing_is_asked_again(ask):
    lax = {"type": "object", "properties": {"n": INTEGER}}
    answer = ask(Script(json.dumps(lax), '{"n": 1}'), "Count.", lax)
    assert answer.value == {"n": 1}
    assert "the schema itself" in answer.attempts[0].feedback()


def spent(text, tokens, stop="complete", **fields):
    return jl.Reply(text, stop=stop, usage=jl.Usage(10, tokens, cached_tokens=1), **fields)


def test_usage_adds_up_over_the_attempts(ask):
    answer = ask(Script(spent("no", 2), "no", spent('{"n": 1}', 5)), "Count.", SCHEMA)
    assert answer.usage == jl.Usage(20, 7, cached_tokens=2)
    assert answer.usage.total_tokens == 27
    assert ask(Script('{"n": 1}'), "Count.", SCHEMA).usage is None
    with pytest.raises(jl.AttemptsExhausted) as caught:
        ask(Script(spent("no", 2), spent("nor", 3)), "Count.", SCHEMA, max_attempts=2)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert [reply.text for reply in error.replies] == ["no", "nor"]
        assert error.usage.output_tokens == 5


def test_on_attempt_sees_each_verdict_as_it_is_made(ask):
    model, seen, texts = Script("no", '{"n": 0}', '{"n": 1}'), [], []
    rules = [lambda value: None if value["n"] else "n must not be 0"]
    answer = ask(model, "Count.", SCHEMA, rules=rules, on_attempt=seen.append)
    assert seen == answer.attempts
    assert [result.cause for result in seen] == ["no_json", "rule", None]
    with pytest.raises(jl.AttemptsExhausted):
        ask(
            Script("no"),
            "Count.",
            SCHEMA,
            max_attempts=1,
            on_attempt=lambda _, reply: texts.append(reply.text),
        )
    assert texts == ["no"]


def test_on_attempt_may_wait_only_in_aask():
    async def note(result):
        seen.append(result.ok)

    seen = []
    asyncio.run(jl.aask(Script("no", '{"n": 1}'), "Count.", SCHEMA, on_attempt=note))
    assert seen == [False, True]
    with pytest.raises(TypeError, match="use aask"):
        jl.ask(Script("no"), "Count.", SCHEMA, on_attempt=note)


@pytest.mark.parametrize(
    ("reason", "remedy"),
    [(None, "raise the model's max_tokens above 16"), ("model_length", "shorten the prompt")],
)
def test_a_second_cut_at_one_limit_ends_the_attempts(ask, reason, remedy):
    cut = spent('{"n": 1', 16, "truncated", reason=reason)
    with pytest.raises(jl.AttemptsExhausted, match=remedy) as caught:
        ask(Script(cut, cut, '{"n": 1}'), "Count.", SCHEMA, max_attempts=9)
    assert len(caught.value.attempts) == 2


def test_a_model_that_raised_its_own_limit_is_asked_again(ask):
    model = Script(spent("{", 16, "truncated"), spent("{", 32, "truncated"), '{"n": 1}')
    assert ask(model, "Count.", SCHEMA).value == {"n": 1}
