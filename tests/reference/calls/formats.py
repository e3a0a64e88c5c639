"""The formats. Wrappers and closers are literal text; the rest are patterns."""

from collections.abc import Callable
from typing import NamedTuple

from reference.calls.arguments import (
    M3,
    braced,
    elements,
    json_arguments,
    python_arguments,
    tagged,
)


class Format(NamedTuple):
    # Openers and their closers, outermost first. A closer is "" if there is none.
    wrappers: list[tuple[str, str]]
    head: str
    arguments: Callable = json_arguments
    # The rest of an envelope or a fence, after the arguments.
    tail: str = ""
    # What closes the tag in the head.
    closer: str = ""
    between: str = ""
    may_be_bare: bool = False
    # Whether the head has a marker or a label, and so is more than JSON or Python.
    marks_head: bool = True
    counts_in_reasoning: bool = True


NAME = r"(?P<name>[\w.-]+)"
ENVELOPE = rf'\{{"(?:tool_)?name": "{NAME}", "(?:arguments|parameters)": '
LIST = ("[", "]")
TOOL_CALL = ("<tool_call>", "</tool_call>")
DEEPSEEK = [
    ("<｜tool▁calls▁begin｜>", "<｜tool▁calls▁end｜>"),
    ("<｜tool▁call▁begin｜>", "<｜tool▁call▁end｜>"),
]
OPEN, CLOSE, SEP = (rf"<\|{word}\|>" for word in ("open", "close", "sep"))


def element(name):
    return f"<{name}>", f"</{name}>"


def envelopes(opener, closer=""):
    return Format([(opener, closer), LIST], ENVELOPE, tail=r"\}", between=",", marks_head=False)


def functions(wrapper, padding):
    parameter = tagged(r"<parameter=(?P<key>[^>]+)>", "</parameter>", padding)
    return Format([element(wrapper)], f"<function={NAME}>", parameter, closer="</function>")


def invokes(wrapper, prefix=""):
    parameter = tagged(f'<{prefix}parameter name="(?P<key>[^"]+)"[^>]*>', f"</{prefix}parameter>")
    head = f'<{prefix}invoke name="{NAME}">'
    return Format([element(wrapper)], head, parameter, closer=f"</{prefix}invoke>")


FORMATS = {
    "hermes": Format([TOOL_CALL], ENVELOPE, tail=r"\}", marks_head=False),
    "llama3_json": Format(
        [], ENVELOPE, tail=r"\}", between=";", marks_head=False, counts_in_reasoning=False
    ),
    "mistral_array": envelopes("[TOOL_CALLS]"),
    "command": envelopes("<|START_ACTION|>", "<|END_ACTION|>"),
    "granite": envelopes("<|tool_call|>"),
    "phi4_mini": envelopes("<|tool_call|>", "<|/tool_call|>"),
    "mistral_args": Format([("[TOOL_CALLS]", "")], rf"{NAME}\[ARGS\]"),
    "deepseek_v31": Format(DEEPSEEK, f"{NAME}<｜tool▁sep｜>"),
    "deepseek_v3": Format(DEEPSEEK, f"function<｜tool▁sep｜>{NAME}\n```json\n", tail="\n```"),
    "kimi_k2": Format(
        [
            ("<|tool_calls_section_begin|>", "<|tool_calls_section_end|>"),
            ("<|tool_call_begin|>", "<|tool_call_end|>"),
        ],
        rf"functions\.{NAME}:\d+<\|tool_call_argument_begin\|>",
    ),
    "harmony": Format(
        [],
        rf"<\|channel\|>commentary to=functions\.{NAME} <\|constrain\|>json<\|message\|>",
        between=r"<\|end\|><\|start\|>assistant",
    ),
    "functionary": Format([], f"<function={NAME}>", closer="</function>"),
    "react": Format([], f"Action: {NAME}\nAction Input: ", counts_in_reasoning=False),
    "qwen_xml": functions("tool_call", "\n"),
    "seed_xml": functions("seed:tool_call", ""),
    "glm": Format(
        [TOOL_CALL],
        f"{NAME}(?=<(?:arg_key|/?(?i:tool_call))>)",
        tagged("<arg_key>(?P<key>[^<]+)</arg_key><arg_value>", "</arg_value>"),
    ),
    "claude_xml": invokes("function_calls"),
    "minimax_m2": invokes("minimax:tool_call"),
    "dsml": invokes("｜DSML｜tool_calls", "｜DSML｜"),
    "kimi_k3": Format(
        [("<|open|>tools<|sep|>", "<|close|>tools<|sep|>")],
        f'{OPEN}call tool="{NAME}"[^<]*{SEP}',
        tagged(f'{OPEN}argument key="(?P<key>[^"]+)"[^<]*{SEP}', f"{CLOSE}argument{SEP}"),
        closer="<|close|>call<|sep|>",
    ),
    "minimax_m3": Format(
        [("]<]minimax[>[<tool_call>", "]<]minimax[>[</tool_call>")],
        f'{M3}<invoke name="{NAME}">',
        elements,
        closer="]<]minimax[>[</invoke>",
    ),
    "pythonic": Format(
        [("<|tool_call_start|>", "<|tool_call_end|>"), LIST],
        rf"{NAME}(?=\()",
        python_arguments,
        between=",",
        may_be_bare=True,
        marks_head=False,
    ),
    "gemma4": Format([("<|tool_call>", "<tool_call|>")], f"call:{NAME}", braced('<|"|>')),
    "function_gemma": Format(
        [("<start_function_call>", "<end_function_call>")], f"call:{NAME}", braced("<escape>")
    ),
}
