"""The logits processor and the local model, on a real model."""

import asyncio
import json
import re
import time

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import jsonladder as jl
from jsonladder.constrain import local_model, logits_processor
from suites import ROOT
from tasks import MAX_TOKENS, MODEL, PROMPTS, SCHEMAS, TEMPERATURE, is_valid

torch.set_num_threads(1)
VERDICT = {
    "type": "object",
    "properties": {"sentiment": {"enum": ["positive", "negative"]}, "sure": {"type": "boolean"}},
    "required": ["sentiment", "sure"],
}
QUESTION = 'Is "I love it" positive? Answer like {"sentiment": "positive", "mood": 3}.'


@pytest.fixture(scope="module")
def tokenizer():
    return AutoTokenizer.from_pretrained(MODEL, padding_side="left")


@pytest.fixture(scope="module")
def model(tokenizer):
    model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    torch.manual_seed(0)
    # As in many models, there are more logits than the tokenizer has tokens.
    model.resize_token_embeddings(len(tokenizer) + 64, mean_resizing=False)
    with torch.no_grad():
        model.get_input_embeddings().weight[len(tokenizer) :] = 0
    return model


@pytest.fixture
def generate(model, tokenizer):
    def run(prompts, processor, **settings):
        """The text of each row, or None for one that ran out of tokens."""
        chats = [[{"role": "user", "content": prompt}] for prompt in prompts]
        inputs = tokenizer.apply_chat_template(
            chats, add_generation_prompt=True, padding=True, return_dict=True, return_tensors="pt"
        )
        settings = {"max_new_tokens": MAX_TOKENS, "logits_processor": [processor]} | settings
        rows = model.generate(**inputs, **settings)[:, inputs["input_ids"].shape[1] :]
        texts = tokenizer.batch_decode(rows, skip_special_tokens=True)
        return [
            t if tokenizer.eos_token_id in r else None for t, r in zip(texts, rows, strict=True)
        ]

    torch.manual_seed(0)
    return run


def with_schema(prompt, task):
    instruction = "Answer with only a JSON value that meets this JSON Schema:"
    return f"{prompt}\n\n{instruction}\n{json.dumps(SCHEMAS[task])}"


def test_every_finished_generation_is_valid(generate, tokenizer):
    rows = []
    # Every schema once, and again for as long as too few generations have finished.
    for batch, (task, schema) in enumerate([*SCHEMAS.items()] * 2):
        if batch >= len(SCHEMAS) and sum(text is not None for _, text in rows) >= 30:
            break
        prompts = [with_schema(prompt, task) for prompt in PROMPTS[task]] * 2
        processor = logits_processor(schema, tokenizer)
        texts = generate(prompts, processor, do_sample=True, temperature=TEMPERATURE)
        rows += [(task, text) for text in texts]
    finished = [(task, text) for task, text in rows if text is not None]
    print(f"\nlogits_processor: {len(finished)} of {len(rows)} finished")
    assert [row for row in finished if not is_valid(*row)] == []
    assert len(finished) >= 30


def test_one_processor_serves_each_way_of_generating(generate, tokenizer):
    processor, schema = logits_processor(VERDICT, tokenizer), jl.Schema(VERDICT)
    assert generate([QUESTION], processor, max_new_tokens=3) == [None]
    (greedy,) = generate([QUESTION], processor)
    assert generate([QUESTION], processor, prompt_lookup_num_tokens=6) == [greedy]
    texts = [greedy, *generate([QUESTION], processor, min_new_tokens=100)]
    texts += generate([QUESTION, "And this?"], processor, num_beams=3, num_return_sequences=2)
    texts += generate([QUESTION], processor, num_beams=2, do_sample=True)
    texts += generate([QUESTION], processor, do_sample=True, top_k=3, num_return_sequences=2)
    assert [text for text in texts if not schema.is_valid_json(text)] == []


def test_ask_with_a_local_model(model, tokenizer):
    answer = jl.ask(local_model(model, tokenizer), QUESTION, VERDICT)
    assert [attempt.grade for attempt in answer.attempts] == ["exact"]
    assert (
        asyncio.run(jl.aask(local_model(model, tokenizer), QUESTION, VERDICT)).value == answer.value
    )
    for constrained in (True, False):
        brief = local_model(model, tokenizer, constrained=constrained, max_new_tokens=4)
        with pytest.raises(jl.AttemptsExhausted) as caught:
            jl.ask(brief, QUESTION, VERDICT, max_attempts=2)
        assert [attempt.stop for attempt in caught.value.attempts] == ["truncated"] * 2


def test_the_manuals_examples():
    page = (ROOT / "docs" / "constrained.md").read_text(encoding="utf-8")
    blocks = re.findall(r"make integration runs it -->\n```python\n(.*?)```", page, re.DOTALL)
    assert blocks
    exec("".join(blocks), {})


def test_masking_adds_under_five_percent_to_a_token(generate, tokenizer):
    masking = rest = steps = 0
    for task, schema in SCHEMAS.items():
        processor, spans = logits_processor(schema, tokenizer), []

        def timed(input_ids, scores, processor=processor, spans=spans):
            start = time.thread_time()
            scores = processor(input_ids, scores)
            spans.append((start, time.thread_time()))
            return scores

        generate([with_schema(PROMPTS[task][0], task)], timed, max_new_tokens=50)
        # From the first mask on, so that reading the prompt does not flatter the ratio.
        spent = sum(end - start for start, end in spans)
        masking, rest = masking + spent, rest + spans[-1][1] - spans[0][0] - spent
        steps += len(spans)
    print(f"\nmasking: {masking / steps * 1000:.2f} ms on {rest / steps * 1000:.1f} ms a token")
    assert masking / rest < 0.05
