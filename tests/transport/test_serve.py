"""`jsonladder serve` as a process, between real connections on loopback."""

import asyncio
import json
import re
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest

from agents.servers import server_sent
from agents.wire import CHAT, MESSAGES, Turn, api_name, chunk
from calls.render import RENDER
from jsonladder.http._server import Proxy
from transport.upstream import (
    APIS,
    BAD,
    GOOD,
    LS,
    ROUTES,
    Upstream,
    events_of,
    request_for,
    response_of,
    stream_of,
)

EVENTS = {"content-type": "text/event-stream"}


class Handler(BaseHTTPRequestHandler):
    """Answers with the next of the server's `script`: a status, headers and chunks."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.received.append((self.path, self.headers, body))
        status, headers, chunks = self.server.script.pop(0)
        try:
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            for piece in chunks:
                self.wfile.write(piece)
        except OSError:
            self.server.was_left.set()

    do_GET = do_POST

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def running():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}"
        yield server
        server.shutdown()


@pytest.fixture
def upstream(running):
    running.script, running.received, running.was_left = [], [], threading.Event()
    return running


@contextmanager
def serving(upstream, *flags):
    command = [sys.executable, "-m", "jsonladder", "serve", "--upstream", upstream, "--port", "0"]
    with subprocess.Popen([*command, *flags], stderr=subprocess.PIPE, text=True) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", process.stderr.readline())[0]
            with httpx2.Client(base_url=url, trust_env=False, timeout=30) as client:
                client.process, client.url = process, url
                yield client
        finally:
            process.kill()


@pytest.fixture(scope="module")
def client(running):
    flags = "--timeout", "3", "--allow-origin", "https://ours.test"
    with serving(f"{running.url}/base/v1", *flags) as client:
        yield client


def reply(api, turn, stream):
    if stream:
        return 200, EVENTS, [stream_of(api, events_of(api, turn))]
    return 200, {"content-type": "application/json"}, [json.dumps(response_of(api, turn)).encode()]


class Redirected(httpx2.HTTPTransport):
    def __init__(self, url):
        super().__init__()
        self.port = httpx2.URL(url).port

    def handle_request(self, request):
        request.url = request.url.copy_with(port=self.port)
        return super().handle_request(request)


@pytest.mark.parametrize("api", APIS, ids=api_name)
@pytest.mark.parametrize("stream", [False, True])
def test_an_sdk_gets_only_the_approved_call(upstream, client, api, stream):
    leak = Turn(RENDER["hermes"]([("shell", LS)]))
    upstream.script += [reply(api, BAD, stream), reply(api, leak, stream)]
    sdk = Upstream(api)
    sdk.http = httpx2.Client(transport=Redirected(client.url))
    assert sdk.ask(stream=stream).calls == [("shell", LS)]
    for path, headers, _ in upstream.received:
        assert path == f"/base{ROUTES[api]}"
        assert (headers["x-api-key"] or headers["authorization"]).endswith("k")
        assert headers["host"] == upstream.url.removeprefix("http://")


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_curl(upstream, client):
    upstream.script += [reply(CHAT, BAD, True), reply(CHAT, GOOD, True)]
    body = json.dumps(request_for(CHAT, stream=True))
    command = ["curl", "-sN", "--noproxy", "*", f"{client.url}{ROUTES[CHAT]}", "-d", body]
    output = subprocess.run(command, capture_output=True, check=True, text=True).stdout
    assert (output.count('"shell"'), json.dumps(json.dumps(LS)) in output) == (1, True)


def test_all_else_passes(upstream, client):
    headers = {"retry-after": "7", "x-id": "1", "connection": "close, x-hop", "x-hop": "1"}
    upstream.script += [(429, headers, [b"Slow"]), (200, {}, [b"models"]), reply(CHAT, GOOD, True)]
    response = client.post(ROUTES[CHAT], content=(sent := json.dumps(request_for(CHAT), indent=1)))
    assert (response.status_code, response.text, upstream.received[0][2].decode()) == (
        429,
        "Slow",
        sent,
    )
    assert response.headers.keys() & headers.keys() == {"retry-after", "x-id"}
    assert client.get("/api/tags?a=b%20c").text == "models"
    assert upstream.received[1][0] == "/base/api/tags?a=b%20c"
    streamed = client.post(ROUTES[CHAT], json=request_for(CHAT, stream=True))
    assert streamed.content == stream_of(CHAT, events_of(CHAT, GOOD))


@pytest.mark.parametrize(
    "headers",
    [
        {"origin": "https://other.test"},
        {"origin": "null"},
        {"origin": "http://localhost:3000"},
        {"sec-fetch-site": "cross-site"},
        {"host": "rebound.test:8787"},
    ],
    ids=str,
)
def test_web_pages_of_other_origins_are_refused(upstream, client, headers):
    assert client.post(ROUTES[CHAT], json=request_for(CHAT), headers=headers).status_code == 403
    assert not upstream.received


def test_a_web_page_that_is_named(upstream, client):
    upstream.script.append(reply(CHAT, GOOD, False))
    origin = {"origin": "https://ours.test"}
    for response in (
        client.options(ROUTES[CHAT], headers=origin),
        client.post(ROUTES[CHAT], json=request_for(CHAT), headers=origin),
    ):
        assert (
            response.raise_for_status().headers["access-control-allow-origin"] == origin["origin"]
        )


def test_no_request_leaves_the_upstreams_path(upstream, client):
    assert client.get("/v1/%2e%2e/%2e%2e/admin").status_code == 400
    upstream.script.append((307, {"location": f"{upstream.url}/elsewhere"}, []))
    assert client.post(ROUTES[CHAT], json=request_for(CHAT)).status_code == 502
    assert len(upstream.received) == 1


def test_a_request_that_is_too_large(upstream, client):
    response = client.post(ROUTES[MESSAGES], content=b" " * ((64 << 20) + 1))
    assert (response.status_code, response.json()["error"]["type"]) == (413, "request_too_large")


def silence(*first):
    yield from first
    time.sleep(4)


def test_an_upstream_that_is_silent(upstream, client):
    upstream.script += [(200, EVENTS, silence())]
    response = client.post(ROUTES[CHAT], json=request_for(CHAT, stream=True))
    assert (response.status_code, response.json()["error"]["code"]) == (504, "upstream_timeout")


def test_an_upstream_that_is_down():
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    with serving(f"http://127.0.0.1:{port}") as client:
        response = client.post(ROUTES[CHAT], json=request_for(CHAT))
        assert (response.status_code, client.get("/health").status_code) == (502, 200)


def test_a_client_that_leaves_closes_the_upstream_request(upstream, client):
    def endless():
        while True:
            time.sleep(0.01)
            yield server_sent(next(it for it in events_of(CHAT, GOOD) if "shell" in str(it)))

    upstream.script.append((200, EVENTS, endless()))
    with client.stream("POST", ROUTES[CHAT], json=request_for(CHAT, stream=True)):
        pass
    assert upstream.was_left.wait(10)


def test_a_held_call_keeps_its_connection_and_outlives_sigterm(upstream):
    go_on, events = threading.Event(), events_of(CHAT, Turn(calls=[("shell", "{command: 'pwd'}")]))

    def slowly():
        yield server_sent(chunk({"content": "Private words."})) + stream_of(CHAT, events[:3])[:-14]
        go_on.wait(20)
        yield stream_of(CHAT, events[3:])

    upstream.script += [reply(CHAT, GOOD, False), (200, EVENTS, slowly())]
    with serving(upstream.url) as client:
        client.post(ROUTES[CHAT], json=request_for(CHAT))
        counted = 'jsonladder_verdicts_total{cause="accepted",grade="exact"} 1.0'
        assert counted in client.get("/metrics").text
        with client.stream("POST", ROUTES[CHAT], json=request_for(CHAT, stream=True)) as response:
            lines = response.iter_lines()
            assert next(line for line in lines if line.startswith(":") or "shell" in line)[0] == ":"
            client.process.send_signal(signal.SIGTERM)
            time.sleep(0.3)
            go_on.set()
            assert "pwd" in "".join(lines)
        assert client.process.wait(20) == 0
        log = client.process.stderr.read()
    assert [line.split(" ", 2)[2] for line in log.splitlines()] == [
        "verdict=accepted grade=exact stop=complete fixes=",
        "verdict=accepted grade=normalized stop=complete fixes=bare_key,single_quotes",
    ]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--upstream", "localhost:8000"], "takes a URL"),
        (["--upstream", "http://me:key@127.0.0.1:9"], "hold no key"),
        (["--upstream", "http://127.0.0.1:9", "--port", "0", "--allow", "guessed"], "no guess"),
        (["--upstream", "http://127.0.0.1:9", "--port", "70000"], "cannot listen"),
    ],
)
def test_bad_flags(flags, words):
    command = [sys.executable, "-m", "jsonladder", "serve", *flags]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, words in done.stderr, "key@" in done.stderr) == (2, True, False)


def test_an_unforeseen_error_is_a_bad_gateway_and_is_not_quoted_in_the_log(caplog, monkeypatch):
    async def answer(*_):
        raise ValueError("Private words.")

    async def ask():
        proxy = Proxy("http://127.0.0.1:9", is_loopback=True, origins=(), timeout=1)
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(proxy)) as http:
            return await http.get("http://localhost/v1/models")

    monkeypatch.setattr(Proxy, "_answer", answer)
    assert asyncio.run(ask()).status_code == 502
    assert ("status=502" in caplog.text, "Private" in caplog.text) == (True, False)
