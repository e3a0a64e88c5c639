"""The common markers of a reply, and its fences. All are matched in any case."""

import re

# With any vendor's prefix, suffix or namespace.
THINK = r"(?:\w+[:_|])?think(?:ing)?(?:[:_]\w+)?"
# Each opener of reasoning, with its closer. The closer counts without the opener too.
REASONING = {
    rf"<{THINK}(?: [^<>]*)?>": f"</{THINK}>",
    **{f"<{name}>": f"</{name}>" for name in ("thought", "reasoning", "analysis", "scratchpad")},
    r"\[THINK\]": r"\[/THINK\]",
    r"<\|START_THINKING\|>": r"<\|END_THINKING\|>",
    r"<\|begin_of_thought\|>": r"<\|end_of_thought\|>",
    r"<\|channel>thought": r"<channel\|>",
}
# These closers count only after their opener.
PAIRED_REASONING = {
    r"<\|channel\|>analysis<\|message\|>": r"<\|end\|>",
    r"\A ?to=self<\|message\|>": r"<\|eom\|>",
    r"\Aanalysis": "assistantfinal",
    r"\A◁think▷": "◁/think▷",
    r"```think\w*": "```",
    "<unused94>thought": "<unused95>",
    '<details type="reasoning"[^<>]*>': "</details>",
}
ANSWER = r"\w*(?:answer|json|result|output|response|final)\w*|tool|function"
# The first role that matches counts.
ROLES = {
    "reasoning": "|".join(REASONING | PAIRED_REASONING),
    "reasoning_end": "|".join(REASONING.values()),
    "token": r"(?:<\|end\|>)?<\|start\|>assistant(?: to=user<\|message\|>)?|<\|eom\|>|"
    r"<\|channel\|>(?:final|commentary to=[^<]*(?:<\|constrain\|>json)?)<\|message\|>|\A</?s>"
    r"|\A(?-i:thought)\n|<\|(?:channel|message|constrain|assistant)\|>",
    # The prompt's turns, or a turn that ends before it has content.
    "unlisted_start": r"\A\s*<[|｜](?:user|system|im_start|im_end|begin▁of▁sentence)[|｜]>",
    "turn_end": r"<\|(?:im_end|end|eot|eot_id|eom_id|endoftext|end_of_text|return|call)\|>"
    r"|<end_of_turn>|</s>|<tool_response>|<\|im_start\|>user|<[|｜](?:user|system)[|｜]>",
    "call": r"<tool_call>|<function=\w+>|\[TOOL_CALLS\]|<\|python_tag\|>",
    "call_end": r"</tool_call>|</function>|\[ARGS\]",
    "raw_argument": r'<parameter[ =][^<>]*>|<arg_value>|<\|tool_call_start\|>|<\|"\|>',
    "answer": rf"<(?:{ANSWER})>|<!\[CDATA\[",
    "answer_end": rf"</(?:{ANSWER}|parameter)>|\]\]>",
    "box": r'\\boxed(?:\{\\text\w*)?(?:\{(?!\s*")|(?=\{))',
    # What may be a marker that is not listed above. The twin then gives no verdict.
    "unlisted": r"<[|｜][^<>]*>|\[\[ ##|\[BEGIN |</longcat|◁|assistantfinal",
    "fence": r"`{3,}(?:[ \t]*json\w*|[a-z][\w+#/-]*)?|^ *~{3,}[a-z]*",
}
MARKER = re.compile("|".join(f"(?P<{role}>{it})" for role, it in ROLES.items()), re.I | re.M)


def marker_at(text, at):
    """The match of a marker, whose `lastgroup` is its role, unless it is only spoken of."""
    if not (found := MARKER.match(text, at)) or text[at] in "`~ ":
        return found
    hides_text = found.lastgroup not in ("token", "answer", "answer_end", "box")
    return None if _is_in_backticks(found) or (hides_text and _is_in_sentence(found)) else found


def reasoning_end(text, start, opener=None):
    """Where the reasoning ends that `opener` began, or else the prompt. None if it never does."""
    pairs = (REASONING | PAIRED_REASONING).items()
    closers = [end for one, end in pairs if opener and re.match(one, opener, re.I)]
    closers = closers or [*REASONING.values(), r"<\|end\|>", "assistantfinal", "◁/think▷"]
    ends = re.compile("|".join(closers), re.I).finditer(text, start)
    # One in a sentence counts only if there is no other.
    ends = sorted((found for found in ends if not _is_in_backticks(found)), key=_is_in_sentence)
    return ends[0].end() if ends else None


def _is_in_sentence(found):
    before, after = found.string[: found.start()][-2:], found.string[found.end() :][:2]
    return bool(re.fullmatch("[a-z] ", before) and re.fullmatch(" [a-z]|[,.] ", after))


def _is_in_backticks(found):
    before, after = found.string[: found.start()], found.string[found.end() :]
    return re.search(r"(?<!`)`\Z", before) and re.match("`(?!`)", after)
