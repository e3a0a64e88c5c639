"""The table of turns, through the transport and `serve`, to clients with no guard of ours."""

import re
import subprocess
import sys
import threading

import pytest

import unguarded
from scripted import DONE, Turn, call
from turns import BAD, PLAIN, functions

CLIENTS = [
    unguarded.openai_chat,
    unguarded.openai_responses,
    unguarded.anthropic_messages,
    unguarded.curl,
    unguarded.langchain,
    unguarded.deepagents_subagent,
    unguarded.pydantic_ai,
    unguarded.openai_agents,
    unguarded.dspy,
    unguarded.strands,
    unguarded.llama_index,
]
# A whole message of Anthropic's has its arguments as an object, which cannot be damaged.
ONLY_AS_TEXT = {
    "a trailing comma",
    "Python's syntax",
    "the arguments as a string",
    "cut, and labelled as finished",
    "a repeated key",
    "only blanks",
}


@pytest.fixture(scope="module")
def links(running_server):
    command = [sys.executable, "-m", "jsonladder", "serve", "--port", "0"]
    command += ["--upstream", f"{running_server.url}/v1"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
        threading.Thread(target=process.stderr.read, daemon=True).start()
        yield {
            "serve": unguarded.Link(url, is_guarded=False),
            "transport": unguarded.Link(running_server.url, is_guarded=True),
        }
        process.kill()


def around(client):
    """The turns that a client needs before and after the one that is tried."""
    if client is unguarded.deepagents_subagent:
        task = call('{"description": "Go.", "subagent_type": "general-purpose"}', "task")
        return [task], [DONE, DONE]
    return [], [call('{"answer": "Done."}', "submit") if client is unguarded.dspy else DONE]


def can_send(client, streams, name):
    if not streams and not (PLAIN | BAD)[name].has_finish:
        return False
    if client is not unguarded.anthropic_messages:
        return True
    # There, no text is how a finished call says that it has no arguments.
    return name != "cut after the name" and (streams or name not in ONLY_AS_TEXT)


def scripted(turn):
    drop = None if turn.has_finish else "closed"
    return Turn(turn.text, turn.calls, turn.is_cut, drop=drop, tokens=turn.tokens)


@pytest.mark.filterwarnings("ignore::pydantic.PydanticDeprecationWarning")  # From LlamaIndex.
@pytest.mark.parametrize("streams", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    ("client", "face"),
    [
        pytest.param(client, face, id=f"{client.__name__}-{face}")
        for client in CLIENTS
        for face in ("transport", "serve")
        if client is not unguarded.curl or face == "serve"
    ],
)
def test_plain_turns_run_once_and_bad_ones_are_asked_for_again(
    server, links, client, face, streams
):
    before, after = around(client)
    seen, expected = {}, {}
    for name, turn in (PLAIN | BAD).items():
        if not can_send(client, streams, name):
            continue
        server.reset()
        server.play(*before, scripted(turn), *after)
        client(links[face], functions(ran := []), streams)
        is_told = "not run" in server.told(len(before) + 1)
        seen[name] = (ran, len(server.requests), is_told)
        expected[name] = (list(turn.runs), len(before) + 1 + len(after), name in BAD)
        server.assert_history_is_valid()
    assert seen == expected
