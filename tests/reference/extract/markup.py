"""What models put around their JSON: fences, tags and reasoning blocks."""

import re
from typing import NamedTuple

# The markers that open and close a reasoning block, in any letter case.
REASONING_TAGS = (
    "think thinking thought thoughts reasoning reflection scratchpad analysis seed:think"
)
REASONING = {f"<{name}>": f"</{name}>" for name in REASONING_TAGS.split()} | {
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|START_THINKING|>": "<|END_THINKING|>",
    "<|channel|>analysis": "<|end|>",
    "<|channel>thought": "<channel|>",
    "[THINK]": "[/THINK]",
}
# The same, but only at the start of a region.
TRIANGLED = "◁think▷", "/think▷"
# A tag whose name has one of these words holds an answer.
ANSWER_WORDS = (
    "answer|json|result|output|response|final|tool|function|call|argument|param|data|solution"
)
# Markers that start an answer and are not tags.
ANSWER_MARKERS = r"<!\[CDATA\[|\[TOOL_CALLS\]|\[TOOL_REQUEST\]|\[ARGS\]"
TAG = r"<(?P<inside>[A-Za-z/|!\x80-\U0010ffff][^<>{\n]{0,125})>"


class Marker(NamedTuple):
    kind: str  # "reasoning", "reasoning_end", "answer" or "answer_end"
    end: int
    # What will end a reasoning block.
    closer: str = ""


def in_any_case(marker):
    return f"(?i:{re.escape(marker)})"


def marker_at(source, at):
    marker, quote = _spelled_at(source, at), source[at - 1]
    is_of_reasoning = marker and marker.kind.startswith("reasoning")
    # Between quotes, or a bracket and a closing quote, it is a string or is spoken of.
    follows_bracket = marker and marker.kind == "reasoning_end" and quote in "{["
    if follows_bracket and source.match(r'"[:,\]}]', marker.end):
        return None
    return None if is_of_reasoning and quote in "\"'" and source[marker.end] == quote else marker


def _spelled_at(source, at):
    if source.match(r"\]\]>", at):
        return Marker("answer_end", at + 3)
    # In backticks a marker is spoken of, not used.
    if source[at - 1] == "`" and source[at - 2] != "`":
        return None
    for opener, closer in REASONING.items():
        with_attributes = opener.replace(">", " ") if opener.endswith(">") else opener
        if match := source.match(f"{in_any_case(opener)}|{in_any_case(with_attributes)}", at):
            return Marker("reasoning", match.end(), closer)
        # `<|end|>` ends other messages too.
        if closer != "<|end|>" and (match := source.match(in_any_case(closer), at)):
            return Marker("reasoning_end", match.end())
    if match := source.match(ANSWER_MARKERS, at):
        return Marker("answer", match.end())
    if not (tag := source.match(TAG, at)):
        return None
    name, is_special_token = tag["inside"].split(" ")[0], source.symbol(at + 1) == "|"
    if is_special_token or re.search(ANSWER_WORDS, name, re.ASCII | re.IGNORECASE):
        return Marker("answer_end" if name.startswith("/") else "answer", tag.end())
    return None


class Fence(NamedTuple):
    """A run of three or more backticks or tildes, with the language after it."""

    run: str
    language: str  # "json", "unnamed", "reasoning" or "code"
    start: int
    end: int

    def can_be_closed_by(self, other):
        return other.run.startswith(self.run)


def fence_at(source, at):
    match = source.match(r"(`{3,}|~{3,})((?:[ \t]*(?i:json)|[A-Za-z])[\w+#-]*)?", at)
    if not match or (source[at] == "~" and not source.starts_line(at)):
        return None
    name = (match[2] or "").strip().lower()
    if not name or name.startswith(("text", "txt", "plain", "markdown", "output")):
        language = "unnamed"
    elif name.startswith(("json", "ndjson", "geojson", "tool_call")):
        language = "json"
    elif source[at] == "`" and name.startswith(("think", "thought", "reasoning")):
        language = "reasoning"
    else:
        language = "code"
    return Fence(match[1], language, at, match.end())
