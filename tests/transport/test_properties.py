"""Healthy exchanges arrive unchanged, and no cut lets through a call that was not approved."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from agents.wire import Turn, accumulate, api_name
from calls.render import RENDER
from transport.upstream import (
    APIS,
    BAD,
    LS,
    SHELL,
    Upstream,
    events_in,
    events_of,
    response_of,
    sse,
    stream_of,
)

TOOLBOX = jl.Toolbox({"shell": SHELL})
EVERY_BYTE = os.environ.get("HYPOTHESIS_PROFILE") == "thorough"
WORDS = [
    "Let me",
    " see",
    ".",
    "\n",
    "\n\n",
    " ",
    "<b>",
    " a < b",
    "[1]",
    "{",
    '{"a": 1}',
    "語",
    "😀",
]
WORDS += [
    " `<tool_call>` ",
    "\n```py\nx = [1]\n```\n",
    " the shell",
    "<",
    "</div>",
    ".\n<|im_end|>\n",
    ".\n<analysis>a</analysis>",
    "\u2028",
]
prose = st.lists(st.sampled_from(WORDS), max_size=8).map("".join)
commands = st.text(st.sampled_from('ab "\\\n語{}<'), max_size=8)
calls = st.lists(
    commands.map(lambda it: ("shell", json.dumps({"command": it}, ensure_ascii=False))), max_size=2
)
turns = st.builds(Turn, prose, calls)


def chunked(content, data):
    cuts = data.draw(st.lists(st.integers(0, len(content)), max_size=40))
    return iter([content[start:end] for start, end in pairwise([0, *sorted(cuts), len(content)])])


@given(st.sampled_from(APIS), turns, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_a_healthy_exchange_arrives_unchanged_in_any_chunking(api, turn, newline, data):
    whole = json.dumps(response_of(api, turn), ensure_ascii=False, indent=1).encode()
    streamed = stream_of(api, events_of(api, turn)).replace(b"\\u8a9e", "語".encode())
    streamed = (b": hello\n\n" + streamed + b": bye\n\n").replace(b"\n", newline)
    script = httpx2.Response(200, content=chunked(whole, data)), sse(chunked(streamed, data))
    upstream = Upstream(api, *script)
    assert upstream.post().content == whole
    assert upstream.post(stream=True).content == streamed


@given(st.sampled_from(APIS), prose, st.sampled_from(["hermes", "qwen_xml", "glm"]), commands)
def test_a_stream_and_a_whole_reply_are_mended_alike(api, before, format, command):
    call = RENDER[format]([("shell", {"command": command})])
    turn = Turn(f"<think>{before}.</think>So {before}\n{call}")
    read = jl.read_reply(turn.text, TOOLBOX, stop="complete")
    approved = [("shell", each.arguments) for each in TOOLBOX.check(read) if each]
    for stream in False, True:
        seen = Upstream(api, turn, Turn("No.")).ask(stream=stream)
        assert seen.calls == approved
        assert not approved or (seen.text, seen.reasoning.endswith(read.reasoning)) == (
            read.text,
            1,
        )


@pytest.mark.parametrize("api", APIS, ids=api_name)
@pytest.mark.parametrize("resets", [False, True], ids=["closed", "reset"])
@pytest.mark.parametrize(
    "turn",
    [Turn(calls=[("shell", json.dumps(LS))]), Turn(RENDER["glm"]([("shell", LS)])), BAD],
    ids=["sent", "leaked", "bad"],
)
def test_a_stream_cut_at_any_byte_delivers_no_call_that_was_not_approved(api, turn, resets):
    whole, delivered = stream_of(api, events_of(api, turn)), 0

    def cut(end):
        yield whole[:end]
        if resets:
            raise httpx2.ReadError("reset")

    upstream = Upstream(api, max_attempts=1)
    for end in range(0, len(whole) + 1, 1 if EVERY_BYTE else 7):
        upstream.script, upstream.results[:], content = [sse(cut(len(whole) - end))], [], b""
        with suppress(httpx2.ReadError):
            content = upstream.post(stream=True).content
        if b'"name": "shell"' in content.replace(b'":"', b'": "'):
            delivered += 1
            assert [result.value for result in upstream.results] == [LS]
            reply = accumulate(api, events_in(content))
            assert [each.arguments for each in TOOLBOX.check(replace(reply, stop="stop"))] == [LS]
    assert (delivered > 0) == (turn is not BAD)
