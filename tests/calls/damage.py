"""The ways in which a turn strays from its template. It shares nothing with either reader."""

import re

from hypothesis import strategies as st

from calls.render import M3, RENDER

# Every call to damage has this in a string.
CUT = "§"
_M3 = re.escape(M3)
OPENERS = re.compile(
    rf"(?:{_M3})?<(?:\w+:|｜DSML｜)?(?:tool_calls?|function_calls|start_function_call)>"
    r"|<[|｜](?:\w+_start|START_ACTION|tool_call|[\w▁]+(?<!argument_)begin)[|｜]?>"
    r"|<\|open\|>tools<\|sep\|>|\[TOOL_CALLS\]"
)
CALL_CLOSERS = re.compile(
    rf"(?:{_M3})?</(?:\w+:|｜DSML｜)?(?:tool_calls?|function_calls|function|invoke)>"
    r"|<[|｜](?:[\w▁]+end|END_ACTION|/tool_call)[|｜]>|<tool_call\|>|<end_function_call>"
    r"|<\|close\|>(?:call|tools)<\|sep\|>"
)
VALUE_CLOSERS = re.compile(r"</(?:｜DSML｜)?parameter>|</arg_value>|<\|close\|>argument<\|sep\|>")


def respelled(marker):
    # In these, other letters would make a word, or the key of an element.
    if marker.startswith(("[", "<|open|>", "<|close|>", M3)):
        return marker
    if "｜" in marker:
        return marker.replace("｜", "|").replace("▁", "_")
    return marker.swapcase()


# Each takes one marker, and writes this in its place.
SLIPS = {
    "missing wrapper": (OPENERS, lambda marker: ""),
    "variant opener": (OPENERS, respelled),
    "variant closer": (CALL_CLOSERS, respelled),
    "stray opener": (OPENERS, lambda marker: marker * 2),
    "stray closer": (CALL_CLOSERS, lambda marker: marker * 2),
    "missing closer": (CALL_CLOSERS, lambda marker: ""),
    "missing closer of a value": (VALUE_CLOSERS, lambda marker: ""),
}
PLAIN_SETTINGS = [
    "{}",
    "Let me check.\n{}",
    "Let me check. {} One moment.",
    "<think>Which one?</think>\n{}\n\nOne moment.",
]
# Here, markup that is no call as it stands is taken for talk of one.
QUOTING_SETTINGS = [
    "<think>I could try:\n{}\n</think>No need.",
    "Like this:\n```\n{}\n```",
    "A model writes {} to ask.",
]


@st.composite
def stray_turns(draw, format, calls):
    text = RENDER[format](draw(calls))
    damage = draw(st.sampled_from(["none", "cut", "unreadable", *SLIPS]))
    is_unmarked = damage in ("unreadable", "missing wrapper")
    setting = draw(st.sampled_from(PLAIN_SETTINGS + ([] if is_unmarked else QUOTING_SETTINGS)))
    if damage == "cut":
        text = setting.format(text)
        return text[: draw(st.sampled_from([cut.end() for cut in re.finditer(CUT, text)]))]
    if damage == "unreadable":
        text = draw(with_an_unreadable_call(format, text))
    elif damage in SLIPS and (markers := list(SLIPS[damage][0].finditer(text))):
        marker = draw(st.sampled_from(markers))
        text = text[: marker.start()] + SLIPS[damage][1](marker[0]) + text[marker.end() :]
    return setting.format(text)


def with_an_unreadable_call(format, text):
    """Nonsense between the format's wrappers, before or after the calls."""
    empty = RENDER[format]([("get_time", {})])
    openers, closers = OPENERS.findall(empty), CALL_CLOSERS.findall(empty)
    if not 0 < len(openers) <= len(closers):
        return st.just(text)
    nonsense = "".join([*openers, "?? no idea ??", *closers[-len(openers) :]])
    return st.sampled_from([f"{nonsense}\n{text}", f"{text}\n{nonsense}"])
