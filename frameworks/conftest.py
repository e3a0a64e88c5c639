"""No test here reaches anything but its own loopback server."""

import asyncio
import os
import sys
import tempfile

import pytest

CACHE = tempfile.TemporaryDirectory()
# Read by the frameworks as they are imported.
os.environ |= {
    "AWS_ACCESS_KEY_ID": "none",
    "AWS_SECRET_ACCESS_KEY": "none",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "DSPY_CACHEDIR": CACHE.name,
    "LANGSMITH_TRACING": "false",
    "LANGCHAIN_TRACING_V2": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "PYDANTIC_AI_NO_BANNER": "1",
    "NO_PROXY": "127.0.0.1",
    "no_proxy": "127.0.0.1",
}
STRAYS = []


def keep_to_loopback(event, arguments):
    """A framework that fetches something of its own is stopped before the name is looked up."""
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event == "socket.connect" and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if host not in ("127.0.0.1", b"127.0.0.1"):
        STRAYS.append(host)
        raise OSError(f"the tests may not reach {host!r}")


sys.addaudithook(keep_to_loopback)


@pytest.fixture(autouse=True)
def no_strays():
    yield
    strays, STRAYS[:] = STRAYS[:], []
    assert not strays, "turn this off in the environment above"


@pytest.fixture(scope="session")
def running_server():
    from scripted import Server

    with Server() as server:
        yield server


@pytest.fixture
def server(running_server):
    running_server.reset()
    return running_server


@pytest.fixture(autouse=True)
def own_event_loop():
    """`run_sync` takes the thread's loop, which `asyncio.run` leaves unset."""
    asyncio.set_event_loop(loop := asyncio.new_event_loop())
    yield
    loop.close()


@pytest.fixture
def ran():
    """What the tools were run with."""
    return []
