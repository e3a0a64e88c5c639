"""The valid rate of each rung, for docs/constrained.md.

`ask` has one conversation at a time, and a CPU is far quicker with a batch. So each round replays
every conversation up to its next request, and answers all of those together.
"""

from collections import Counter
from dataclasses import dataclass, field

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import jsonladder as jl
from jsonladder.constrain import logits_processor
from suites import json_lines
from tasks import MAX_TOKENS, MODEL, PROMPTS, SCHEMAS, TEMPERATURE, attempts, is_valid

MAX_ATTEMPTS = 2


class Unanswered(Exception):
    pass


@dataclass
class Conversation:
    task: str
    prompt: str
    is_masked: bool
    replies: list = field(default_factory=list)
    request: list | None = None
    results: list | None = None

    def is_waiting(self):
        script = iter(self.replies)

        def replay(messages):
            if (reply := next(script, None)) is None:
                self.request = messages
                raise Unanswered
            return reply

        try:
            self.results = attempts(
                replay, self.prompt, SCHEMAS[self.task], max_attempts=MAX_ATTEMPTS
            )
        except Unanswered:
            return True
        return False


def answer(model, tokenizer, waiting):
    processors = {
        row: logits_processor(SCHEMAS[talk.task], tokenizer)
        for row, talk in enumerate(waiting)
        if talk.is_masked
    }

    def mask(input_ids, scores):
        for row, processor in processors.items():
            scores[row] = processor(input_ids[row : row + 1], scores[row : row + 1])[0]
        return scores

    inputs = tokenizer.apply_chat_template(
        [talk.request for talk in waiting],
        add_generation_prompt=True,
        padding=True,
        return_dict=True,
        return_tensors="pt",
    )
    settings = {"do_sample": True, "temperature": TEMPERATURE, "max_new_tokens": MAX_TOKENS}
    rows = model.generate(**inputs, **settings, logits_processor=[mask])
    for talk, row in zip(waiting, rows[:, inputs["input_ids"].shape[1] :], strict=True):
        stop = "complete" if tokenizer.eos_token_id in row else "truncated"
        talk.replies.append(jl.Reply(tokenizer.decode(row, skip_special_tokens=True), stop=stop))


def rungs(talk):
    first, last = talk.results[0], talk.results[-1]
    if talk.is_masked:
        assert first.ok == is_valid(talk.task, first.text) == (first.stop == "complete")
        return {"constrained": first.ok, "constrained, with ask": last.ok}
    return first_rungs(talk.task, talk.replies[0]) | {"ask": last.ok}


def first_rungs(task, reply):
    guessed = jl.parse(reply, SCHEMAS[task], allow="guessed", coerce=True)
    return {
        "json.loads": is_valid(task, reply.text),
        "parse": jl.parse(reply, SCHEMAS[task]).ok,
        "parse, with guesses": guessed.ok,
    }


def test_the_valid_rate_of_each_rung():
    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    torch.manual_seed(0)
    cases = [(task, prompt) for task in SCHEMAS for prompt in PROMPTS[task]]
    talks = [Conversation(*case, is_masked) for is_masked in (False, True) for case in cases]
    while waiting := [talk for talk in talks if talk.is_waiting()]:
        answer(model, tokenizer, waiting)
    counts = Counter()
    for talk in talks:
        counts.update(rungs(talk))
    print("", *(f"{rung}: {count} of {len(cases)}" for rung, count in counts.items()), sep="\n")
    assert counts["constrained"] > counts["parse"]


def test_the_valid_rate_of_recorded_replies():
    rows, counts = json_lines("model-replies.jsonl"), Counter()
    for row in rows:
        reply = jl.Reply(row["text"], stop="truncated" if row["finish"] == "length" else "complete")
        counts.update(first_rungs(row["task"], reply))
    print("", *(f"{rung}: {count} of {len(rows)}" for rung, count in counts.items()), sep="\n")
    assert counts["parse"] > counts["json.loads"]
