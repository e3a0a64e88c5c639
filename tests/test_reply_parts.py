"""Reasoning and the end of the turn, in each model's markers."""

import pytest

import jsonladder as jl

DRAFT, ANSWER = '{"n": 1}', '{"n": 2}'
STYLES = [
    ("<think>", "</think>"),
    ("<seed:think>", "</seed:think>"),
    ("<mm:think>", "</mm:think>"),
    ("[THINK]", "[/THINK]"),
    ("<|START_THINKING|>", "<|END_THINKING|><|START_RESPONSE|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),
    ("◁think▷", "◁/think▷"),
    ("analysisWe", "assistantfinal"),
    ("analysisthe", "assistantfinal"),
    ("<think>", "</thinking>"),
    ("<longcat_think>", "</longcat_think>"),
    ("<|inner_prefix|>", "<|inner_suffix|>"),
]
CLOSED_ONLY_BY_THEIR_OPENER = [
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ('<details type="reasoning" done="true">\n<summary>Thought</summary>\n>', "</details>"),
    ("[[ ## reasoning ## ]]", "[[ ## n ## ]]\n"),
    ("```thinking", "```\n"),
    ("<|think|>", "<|end|><|begin|>assistant<|content|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<thought_process>", "</thought_process>"),
    ("<思考>", "</思考>"),
    (f'<think note="{"é" * 300}">', "</think>"),
]
TURN_ENDS = [
    *["<|im_end|>", "<|end_of_text|>", "<|eot_id|>", "<|eom_id|>", "</s>", "<|end|>", "<|eot|>"],
    *["<|END_OF_TURN_TOKEN|>", "<｜end▁of▁sentence｜>", "<|return|>", "<|call|>", "<seed:eos>"],
    *["<|observation|>", "[e~[", "<|end_of_msg|>", "<|tool_response>", "<end_of_turn>"],
    *["\n<tool_response>", "\n<|im_start|>user", "<｜User｜>", "<|end_of_turn|>", "<|eos|>"],
    *["[|endofturn|]", "<|turn>user", "<|start_of_role|>user", "<tool_output>", "\n```tool_output"],
]


def streamed(text, **options):
    stream = jl.Stream(**options)
    for character in text:
        stream.feed(character)
    return stream.snapshot()


@pytest.mark.parametrize(("opener", "closer"), STYLES + CLOSED_ONLY_BY_THEIR_OPENER)
@pytest.mark.parametrize("spelled", [str, str.encode])
def test_a_draft_in_reasoning_is_no_answer(opener, closer, spelled):
    draft = f"{opener}\n{DRAFT}\n"
    assert jl.parse(spelled(draft)).cause == "no_json"
    assert streamed(draft) is None
    assert jl.parse(spelled(f"{draft}{closer}I cannot say.")).cause == "no_json"
    assert jl.loads(spelled(draft + closer + ANSWER)) == {"n": 2}
    assert streamed(draft + closer + ANSWER) == {"n": 2}


@pytest.mark.parametrize("closer", [closer for _, closer in STYLES])
def test_an_end_with_no_opener_ends_reasoning_that_the_prompt_opened(closer):
    assert jl.loads(f"Maybe\n{DRAFT}\nNo.{closer}{ANSWER}") == {"n": 2}


@pytest.mark.parametrize("closer", [closer for _, closer in STYLES])
def test_with_thinking_the_text_starts_in_reasoning(closer):
    text = f"{DRAFT}\nNo, an é.{closer}So: {ANSWER}"
    assert jl.loads(text, thinking=True) == jl.loads(text.encode(), thinking=True) == {"n": 2}
    assert streamed(text, thinking=True) == {"n": 2}


@pytest.mark.parametrize("text", [DRAFT, f"Maybe\n```json\n{DRAFT}\n```", f"{DRAFT}\nBut"])
def test_with_thinking_a_text_that_never_leaves_its_reasoning_has_no_answer(text):
    assert jl.parse(text, thinking=True).cause == "no_json"
    assert jl.parse_all(text, thinking=True) == []
    assert streamed(text, thinking=True) is None
    assert not jl.validate_batch([text], {}, thinking=True)[0]


@pytest.mark.parametrize("end", TURN_ENDS)
def test_what_follows_the_turn_is_not_the_answer(end):
    assert jl.loads(f"{ANSWER}{end}\n{DRAFT}") == {"n": 2}
    assert streamed(f"{ANSWER}{end}\n{DRAFT}") == {"n": 2}
    assert jl.parse(f"I will look.{end}\n{DRAFT}").cause == "no_json"


@pytest.mark.parametrize("marker", ["</think>", "<think>", "<|im_end|>", "<parameter=a>"])
def test_a_marker_in_a_string_or_in_backticks_is_content(marker):
    assert jl.loads(f'Here:\n{{"text": "a {marker} b"}}') == {"text": f"a {marker} b"}
    assert jl.loads(f"I avoid `{marker}` here:\n{ANSWER}") == {"n": 2}
    assert jl.loads(f"<think>Not `{marker}`, or {DRAFT}</think>{ANSWER}") == {"n": 2}


@pytest.mark.parametrize("marker", ["<think>", "<analysis>", "</s>", "<tool_result>", "[INST]"])
def test_a_marker_in_the_middle_of_a_sentence_hides_nothing(marker):
    assert jl.loads(f"The {marker} part is clear.\n{ANSWER}") == {"n": 2}
    assert jl.loads(f"Going by the {marker}, I give:\n{ANSWER}") == {"n": 2}


def test_a_text_may_begin_with_the_token_that_ends_one():
    assert jl.loads(f"<|endoftext|>{ANSWER}") == {"n": 2}


def test_an_answer_that_starts_with_a_comma_still_ends_the_reasoning():
    assert jl.loads(f'{DRAFT}\n</think>", no"') == ", no"


@pytest.mark.parametrize(
    ("opener", "closer"),
    [
        ("<think:opensource>", "</think:opensource>"),
        ("<ifm|think_fast>", "</ifm|think_fast>"),
        ("<acme_thinking>", "</acme_thinking>"),
        ("<|plamo:begin_think:plamo|>", "<|plamo:end_think:plamo|>"),
        ("<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"),
        (" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),
    ],
)
def test_a_marker_is_known_by_its_shape(opener, closer):
    assert jl.loads(f"{opener}\n{DRAFT}\n{closer}{ANSWER}") == {"n": 2}
    assert streamed(f"{opener}\n{DRAFT}\n{closer}{ANSWER}") == {"n": 2}
    assert jl.parse(f"{opener}\n{DRAFT}\n{closer}I cannot say.").cause == "no_json"


@pytest.mark.parametrize("text", [f"<|mull|>{DRAFT}<|end_mull|>No.", f"<ctrl7>{DRAFT}"])
def test_a_token_that_is_not_known_makes_a_guess(text):
    result = jl.parse(text)
    assert (result.grade, "unknown_token" in [fix.kind for fix in result.fixes]) == (
        "guessed",
        True,
    )


@pytest.mark.parametrize(
    "turns",
    [
        "<|im_start|>user\nLike {}<|im_end|>\n<|im_start|>assistant\n",
        "<|system|>\nLike {}<|end|>\n<|user|>\nGo.<|end|>\n<|assistant|>\n",
        "<s>[INST] Like {} [/INST]",
    ],
)
def test_a_text_with_the_prompt_is_read_from_the_models_turn(turns):
    prompt = turns.format(DRAFT)
    assert jl.loads(prompt + ANSWER) == streamed(prompt + ANSWER) == {"n": 2}
    assert "not the model's" in str(jl.parse(prompt[: prompt.index(DRAFT) + 8]).error)
    assert not jl.parse(f"{prompt}{DRAFT}{prompt.removeprefix('<s>')}{ANSWER}")


def test_a_turn_does_not_end_before_it_has_content():
    assert jl.loads(f"<think>Hm.</think><|im_end|>\n<|im_start|>assistant\n{ANSWER}") == {"n": 2}


@pytest.mark.parametrize("language", ["", "text", "jinja"])
@pytest.mark.parametrize(
    "marker", [*TURN_ENDS[:-1], "<s>[INST] Hi [/INST]", "<bos><think>", "<think>"]
)
def test_a_marker_in_a_closed_fence_ends_nothing(marker, language):
    shown = f"It is:\n```{language}\n{marker}\n```\nSo:\n{ANSWER}"
    assert jl.loads(shown) == streamed(shown) == {"n": 2}
    assert jl.read_reply(shown, stop="complete").text == shown


@pytest.mark.parametrize("rest", ["", f"\n```json\n{DRAFT}\n```"])
def test_a_turn_ends_in_a_fence_that_is_not_closed(rest):
    text = f"```json\n{ANSWER}<|im_end|>{rest}"
    assert jl.loads(text) == {"n": 2}
    assert jl.read_reply(text, stop="complete").text == f"```json\n{ANSWER}"


def test_a_value_in_a_quoted_chat_template_is_a_guess():
    assert jl.parse(f"```\n<|im_start|>user\n{DRAFT}<|im_end|>\n```").grade == "guessed"
