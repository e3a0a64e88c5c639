"""The guard at the wire, before an upstream on loopback that answers at once."""

import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median

import aiohttp
import httpx2
import pytest

from harness import OURS, Job, Target
from jsonladder.http import Transport
from wire_upstream import ARGUMENTS

# forge needs Python 3.12, so both peers have an environment of their own.
PEERS = Path(os.environ.get("PROXIES_ENV", Path(__file__).parents[1] / ".venv-proxies")) / "bin"
ROUTE = "/v1/chat/completions"
PROPERTIES = {"command": {"type": "string"}, "timeout": {"type": "integer"}}
TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "Runs a command, and gives what it prints. " * 4,
            "parameters": {"type": "object", "properties": PROPERTIES, "required": ["command"]},
        },
    }
    for name in ("shell", *(f"tool_{n}" for n in range(9)))
]
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Find main. " * 99}]}
REQUEST |= {"tools": TOOLS}

ADDED = Job("Time added at the wire", [Target("allowed", each=1, cost=True)])
RATE = Job("`serve`, 16 clients", [Target("forge", each=2), Target("LiteLLM", each=2)])
MEMORY = Job(
    "`serve` with 200 streams, memory after five rounds",
    [Target("after one", each=1.1, cost=True)],
    unit="MB",
)


@contextmanager
def started(command, environment=()):
    """`command` makes the command line from a port."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    settings = {"env": os.environ | dict(environment), "stdout": subprocess.DEVNULL}
    with subprocess.Popen([*map(str, command(port))], stderr=subprocess.STDOUT, **settings) as run:
        try:
            run.url = f"http://127.0.0.1:{port}"
            while run.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.1)
            assert run.poll() is None, command(port)
            yield run
        finally:
            run.kill()


@pytest.fixture(scope="module")
def upstream():
    script = Path(__file__).with_name("wire_upstream.py")
    with started(lambda port: [sys.executable, script, port]) as run:
        yield run.url


@pytest.fixture
def serve(upstream):
    command = [sys.executable, "-m", "jsonladder", "serve", "--upstream", f"{upstream}/v1"]
    with started(lambda port: [*command, "--port", port]) as run:
        yield run


def medians(contenders, laps=500):
    times = {name: [] for name in contenders}
    for _ in range(laps):
        for name, timed in contenders.items():
            times[name].append(timed())
    return {name: median(each) * 1e6 for name, each in times.items()}


def check(response):
    (call,) = response["choices"][0]["message"]["tool_calls"]
    assert json.loads(call["function"]["arguments"]) == ARGUMENTS


def test_wire_transport(record, upstream):
    def timer(client):
        def timed():
            start = time.perf_counter()
            client.post(upstream + ROUTE, json=REQUEST)
            return time.perf_counter() - start

        check(client.post(upstream + ROUTE, json=REQUEST).json())
        return timed

    with httpx2.Client(trust_env=False) as bare, httpx2.Client(transport=Transport()) as ours:
        took = medians({"bare": timer(bare), OURS: timer(ours)})
    record(ADDED, "the transport, to a request", {OURS: took[OURS] - took["bare"], "allowed": 500})


def test_wire_first_token(record, upstream, serve):
    def timer(url):
        def timed():
            request, start = (
                REQUEST | {"stream": True, "seed": 1, "pause": 0.004},
                time.perf_counter(),
            )
            with client.stream("POST", url + ROUTE, json=request) as response:
                times = [time.perf_counter() for chunk in response.iter_raw() if b"word" in chunk]
            return times[0] - start

        return timed

    with httpx2.Client(trust_env=False) as client:
        took = medians({"bare": timer(upstream), OURS: timer(serve.url)}, laps=150)
    record(ADDED, "`serve`, to the first token", {OURS: took[OURS] - took["bare"], "allowed": 3000})


async def time_of_a_request(url, seconds, clients=16):
    async def work():
        done = 0
        while time.perf_counter() < end:
            async with session.post(url + ROUTE, data=body, headers=headers) as response:
                check(await response.json())
            done += 1
        return done

    body, headers = json.dumps(REQUEST).encode(), {"content-type": "application/json"}
    async with aiohttp.ClientSession(raise_for_status=True) as session:
        start = time.perf_counter()
        end = start + seconds
        done = await asyncio.gather(*(work() for _ in range(clients)))
        return (time.perf_counter() - start) / sum(done) * 1e6


def test_wire_rate(record, upstream, serve, tmp_path):
    model = {"model": "openai/m", "api_base": f"{upstream}/v1", "api_key": "none"}
    settings = {"model_list": [{"model_name": "m", "litellm_params": model}]}
    settings["general_settings"] = {"dangerously_permit_weak_or_unset_master_key": True}
    (config := tmp_path / "litellm.yaml").write_text(json.dumps(settings))
    forge = [PEERS / "python", "-m", "forge.proxy", "--backend-url", upstream, "--no-serialize"]
    litellm = [PEERS / "litellm", "--config", config, "--telemetry", "False"]
    offline = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    }
    with ExitStack() as stack:
        urls = {OURS: serve.url}
        for name, command in {"forge": forge, "LiteLLM": litellm}.items():
            listening = lambda port, it=command: [*it, "--host", "127.0.0.1", "--port", port]  # noqa: E731
            urls[name] = stack.enter_context(started(listening, offline)).url
        laps = [
            {name: asyncio.run(time_of_a_request(url, 1)) for name, url in urls.items()}
            for _ in range(4)
        ]
    record(RATE, "a call", {name: median(lap[name] for lap in laps[1:]) for name in urls})


def test_wire_streams(record, serve):
    async def one(session):
        request = REQUEST | {"stream": True, "seed": 40, "pause": 0.05}
        async with session.post(serve.url + ROUTE, json=request) as response:
            began, content = time.perf_counter(), await response.read()
        assert (content.count(b"word"), content.count(b"grep")) == (41, 1)
        return began, time.perf_counter()

    async def megabytes_after_a_round():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            begins, ends = zip(
                *await asyncio.gather(*(one(session) for _ in range(200))), strict=True
            )
        assert max(begins) < min(ends)
        return int(Path(f"/proc/{serve.pid}/statm").read_text().split()[1]) * 4096 / 1e6

    sizes = [asyncio.run(megabytes_after_a_round()) for _ in range(5)]
    record(MEMORY, "2 seconds each", {OURS: sizes[-1], "after one": sizes[0]})
