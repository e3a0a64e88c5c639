"""The markers and fences that divide a reply, as regular expressions."""

import re
from typing import NamedTuple

BAR = "[|｜]{1,2}"
PREFIX = "(?:[a-z0-9]+:)?"
# Some of one tag, on one line.
RUN = r"[^<>\[{\n\r\0]*?"
ATTRIBUTES = r"(?: [^<>\[{\n\r\0]*+)?"
SPACE = r"[ \t\n\r\f]*+"


def token(names):
    return f"<{BAR}(?:{names.replace(' ', '|').replace('_', '[_▁]')}){BAR}>"


def tag(names):
    return f"<(?:{names.replace(' ', '|').replace('_', '[_▁]')}){ATTRIBUTES}>"


def field(name):
    return rf"\[\[{SPACE}##{name}##{SPACE}\]\]"


END, START, CHANNEL, MESSAGE = map(token, ["end", "start", "channel", "message"])
OPEN, CLOSE, SEP = map(token, ["open", "close", "sep"])
THINK = f"{PREFIX}think(?:ing)?"
REASONING_TAGS = ["thought", "thoughts", "reasoning", "reflection", "scratchpad", "analysis"]
# Openers and their closers. The closers of these count without the opener too.
REASONING = {tag(name): f"</{name}>" for name in REASONING_TAGS} | {
    tag(THINK): f"</{THINK}>",
    "<longcat[_▁]think>": "</longcat[_▁]think>",
    token("inner_prefix"): token("inner_suffix"),
    token("begin_of_thought"): token("end_of_thought"),
    token("start_thinking"): token("end_thinking"),
    f"<{BAR}channel>thought": f"<channel{BAR}>",
    f"{OPEN}think{SEP}": f"{CLOSE}think{SEP}",
    r"\[think\]": r"\[/think\]",
}
REASONING_END = "|".join([*REASONING.values(), token("/think"), r"\[begin final response\]"])
RARE_TAGS = "thinking_process thought_process chain_of_thought inner_monologue scratch_pad 思考"
REASONING |= {f"<{name}>": f"</{name}>" for name in RARE_TAGS.replace("_", "[_▁]").split()}
REASONING |= {
    token("think"): token("/think end"),
    "<unused94>thought": "<unused95>",
    r"\[thinking\]": r"\[/thinking\]",
    f'<details {RUN}type="reasoning"{RUN}>': "</details>",
    f"{CHANNEL}analysis{SPACE}{MESSAGE}": f"{END}|{START}assistant|{CHANNEL}final{MESSAGE}",
    field(f"{SPACE}reasoning{SPACE}"): field(RUN),
}
# The first role that matches counts.
ROLES = {
    "reasoning_end": [REASONING_END],
    "call": [
        tag(f"{PREFIX}tool_call {PREFIX}tool_calls {PREFIX}function_call"),
        f"<function={RUN}>",
        token("tool_call python_tag start_action tool_call_begin tool_calls_begin"),
        token("tool_calls_section_begin"),
        f"{CHANNEL}{RUN} to=",
        r"\[tool[_▁](?:calls|request)\]",
    ],
    "raw_call": [
        f"<{PREFIX}function[_▁]calls>|<{PREFIX}invoke name={RUN}>",
        tag(f"{PREFIX}parameter param argument arg"),
        f"<{PREFIX}parameter name=|<parameter=(?:{RUN}>)?|<arg[_▁](?:key|value)>|<{BAR}dsml{BAR}",
        f"{OPEN}tools{SEP}",
        f"{OPEN}(?:call|argument) |<{BAR}tool[_▁]call>|<start[_▁]function[_▁]call>|<escape>",
        token('python_start tool_call_start "'),
    ],
    "call_end": [
        f"</{PREFIX}tool[_▁]call>|</function>",
        token("/tool_call tool_call_end end_action"),
    ],
    "token": [
        f"(?:{END}{SPACE})?{START}assistant",
        f"{CHANNEL}final{RUN}{token('constrain')}{RUN}{MESSAGE}|{CHANNEL}{RUN}{MESSAGE}",
        f"{token('im_start begin')}assistant|<start[_▁]of[_▁]turn>model|<{BAR}turn>model",
        f"{token('start_header_id')}assistant{token('end_header_id')}",
        f"{token('header_start')}assistant{token('header_end')}",
        f"{token('start_of_role')}assistant{token('end_of_role')}",
        rf"(?:{OPEN}|{CLOSE})response{SEP}|{CLOSE}message{SEP}|\[end final response\]|\[args\]",
    ],
    "turn_end": [
        token("im_end end eot eom eot_id eom_id endoftext end_of_text end_of_msg return call"),
        token("end_of_sentence end_of_turn_token end_of_turn endofturn role_end eos"),
        token("assistant_end flush") + "|</longcat[_▁]s>",
        rf"\[(?=\|){BAR}endofturn{BAR}\]",
        rf"<end[_▁]of[_▁]turn>|<turn{BAR}>|<{PREFIX}eos>|</s>|\[e~\[",
        field(f"{SPACE}completed{SPACE}"),
    ],
    "other_turn": [
        tag("tool_response tool_result tool_output function_response"),
        token("header_start start_of_role im_user system start_tool_result"),
        f"<{BAR}turn>",
        f"<{PREFIX}function[_▁]results>|<start[_▁](?:function[_▁]response|of[_▁]turn)>",
        rf"<{BAR}tool[_▁]response>|\[tool[_▁]results?\]|\[inst\]",
        token("tool_response tool_outputs_begin observation user im_start start start_header_id"),
    ],
    "other_token": [f"<{BAR}{RUN}{BAR}>"],
    "field": [field(RUN)],
    "answer": [r"<!\[cdata\["],
    "answer_end": [r"\]\]>"],
}
ANSWER_WORDS = (
    "answer|json|result|output|response|final|tool|function|call|argument|param|data|solution"
)
ANSWER_TAG = rf"(?=[\w:-]*(?:{ANSWER_WORDS}))[\w:-]++{ATTRIBUTES}>"
ROLES["answer"].append(f"<(?=[a-z]){ANSWER_TAG}")
ROLES["answer_end"].append(f"</{ANSWER_TAG}")

# What stripping the special tokens leaves at the start of a text.
FUSED = r"(?-i:(?=[A-Z{\[`\x80-\U0010ffff]))"
STRIPPED_HARMONY_END = "(?-i:a)ssistant(?:final|commentary)"
LEADING_REASONING = {
    "◁think▷": "◁/think▷",
    f"(?-i:a)(?:nalysis(?:{FUSED}|(?=[a-z0-9]))|ssistantanalysis)": STRIPPED_HARMONY_END,
}
LEADING_TOKEN = f"(?-i:a)ssistantfinal|(?-i:f)inal{FUSED}|(?-i:t)hought\n|<s>"
# Ends of reasoning that count, without their opener, before a bracket or a backtick.
TRAILING = ("assistantfinal", "◁/think▷")
SIGNLESS_END = "(?-i:a)ssistantfinal|◁/think▷"


class Marker(NamedTuple):
    role: str
    end: int
    # What will end the reasoning that it opens.
    closer: str = ""


def spelled(source, pattern, at):
    return source.match(f"(?i:{pattern})", at)


def marker_at(source, at):
    """The marker at `at`, unless it is only spoken of."""
    if source[at] not in "<[]":
        return None
    for opener, closer in REASONING.items():
        if found := spelled(source, opener, at):
            return _unless_quoted(source, at, Marker("reasoning", found.end(), closer))
    for role, patterns in ROLES.items():
        if found := spelled(source, "|".join(patterns), at):
            return _unless_quoted(source, at, Marker(role.replace("other_tok", "tok"), found.end()))
    return None


def leading_marker(source, at):
    for opener, closer in LEADING_REASONING.items():
        if found := spelled(source, opener, at):
            return Marker("reasoning", found.end(), closer)
    if found := spelled(source, LEADING_TOKEN, at):
        return Marker("token", found.end())
    # Some tokenizers begin a text with the token that also ends one.
    marker = marker_at(source, at)
    return Marker("token", marker.end) if marker and marker.role == "turn_end" else None


def is_in_backticks(source, start, end):
    return source.match("(?<=`)(?<!``)", start) and source.match("`(?!`)", end)


def _unless_quoted(source, at, marker):
    before = source[at - 1]
    is_string = (before in "\"'" and source[marker.end] == before) or (
        before in "{[" and source.match(r'"[:,\]}]', marker.end)
    )
    is_wrapper = marker.role in ("token", "answer", "answer_end", "field")
    is_quoted = is_in_backticks(source, at, marker.end) or (is_string and not is_wrapper)
    is_between_words = source.match("(?<=[a-z] )", at) and source.match(" [a-z]|, ", marker.end)
    hides_text = marker.role in ("reasoning", "turn_end", "other_turn")
    return None if is_quoted or (hides_text and is_between_words) else marker


def reasoning_end(source, start, closer):
    """Where the reasoning that starts at `start` ends, or None. With no `closer`, any will do."""
    pattern = closer or f"{REASONING_END}|{END}|{SIGNLESS_END}"
    for found in re.compile(f"(?=({pattern}))", re.I | re.A).finditer(source.text, start):
        at, end = found.span(1)
        marker = marker_at(source, at)
        is_marker = closer or marker or spelled(source, f"{END}|{SIGNLESS_END}", at)
        if is_marker and not is_in_backticks(source, at, end):
            return at if marker and marker.role == "field" else end
    return None


LANGUAGES = {
    "json": "json|ndjson|geojson|application/json|tool_call",
    "tool_output": "tool_output",
    "unnamed": "text|txt|plain|markdown|md|output",
    "reasoning": "think|thought|reasoning",
}


class Fence(NamedTuple):
    start: int
    run: str
    language: str
    end: int

    def can_be_closed_by(self, other):
        return other.run.startswith(self.run)


def starts_line(source, at):
    """Whether only indentation and the marks of a block quote precede `at` on its line."""
    return source[source.skip_back(" \t>", at) - 1] in "\n\r"


def fence_at(source, at):
    found = source.match(r"(`{3,}|~{3,})(?:(?:[ \t]*(?=(?i:json)))?([A-Za-z][\w+#-]*))?", at)
    if not found or (source[at] == "~" and not starts_line(source, at)):
        return None
    name = source[found.start(2) :] if found[2] else "md"
    known = (kind for kind, names in LANGUAGES.items() if re.match(names, name, re.I | re.A))
    language = next(known, "code")
    if language == "reasoning" and source[at] == "~":
        language = "code"
    return Fence(at, found[1], language, found.end())
