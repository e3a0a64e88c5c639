"""Each provider's SDK on a mock transport, which answers from a script and records requests."""

import io
import json
import os
import struct
import zlib
from unittest import mock

import anthropic
import boto3
import botocore.config
import httpx
import httpx2
import ollama
import openai
from botocore.awsrequest import AWSResponse
from google import genai

from agents.wire import CONVERSE, GENERATE_CONTENT, INTERACTIONS, MESSAGES, OLLAMA

# No request leaves the process. The address only has to be well formed.
NOWHERE = "http://127.0.0.1:9"
AWS_SETTINGS = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_CONFIG_FILE": os.devnull,
    "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
}
with mock.patch.dict(os.environ, AWS_SETTINGS):
    AWS = boto3.Session("dummy", "dummy", region_name="us-east-1")


def holds(whole, part):
    """Whether `part` stands anywhere in the JSON data `whole`."""
    inner = whole.values() if isinstance(whole, dict) else whole if isinstance(whole, list) else ()
    return whole == part or any(holds(item, part) for item in inner)


def server_sent(event):
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n".encode()


def json_line(event):
    return f"{json.dumps(event)}\n".encode()


def aws_frame(event):
    """Two lengths and their checksum, string headers, the payload, and a checksum of it all."""
    ((kind, body),) = event.items()
    fields = {":message-type": "event", ":event-type": kind}
    if kind.endswith("Exception"):
        fields = {":message-type": "exception", ":exception-type": kind}
    headers = b"".join(
        struct.pack(f">B{len(k)}sBH{len(v)}s", len(k), k.encode(), 7, len(v), v.encode())
        for k, v in fields.items()
    )
    payload = json.dumps(body).encode()
    lengths = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


class Body(io.BytesIO):
    def stream(self, **_):
        yield self.read()


class Server:
    """Answers each request with the next Turn, response, list of events or HTTP status.

    A status may come in a pair with its body.
    """

    def __init__(self, api, *turns):
        self.api, self.turns, self.requests = api, list(turns), []

    def answer(self, url, content):
        self.requests.append(body := json.loads(content))
        turn = self.turns.pop(0)
        if isinstance(turn, int):
            turn = turn, {"error": {"code": turn, "message": "no"}, "message": "Bad Request"}
        if isinstance(turn, tuple):
            return turn[0], "application/json", json_line(turn[1])
        if not body.get("stream") and "stream" not in str(url):
            response = turn if isinstance(turn, dict) else self.api.response(turn)
            return 200, "application/json", json_line(response)
        frame = {CONVERSE: aws_frame, OLLAMA: json_line}.get(self.api, server_sent)
        events = turn if isinstance(turn, list) else self.api.events(turn)
        return 200, "text/event-stream", b"".join(map(frame, events))

    def transport(self, library=httpx2):
        def respond(request):
            status, kind, content = self.answer(request.url, request.content)
            return library.Response(status, content=content, headers={"content-type": kind})

        return library.MockTransport(respond)

    def client(self, is_async=False):
        if self.api is CONVERSE:
            return self.aws_client()
        if self.api is OLLAMA:
            kind = ollama.AsyncClient if is_async else ollama.Client
            return kind(NOWHERE, transport=self.transport(httpx), trust_env=False)
        transport = self.transport()
        plain, waiting = httpx2.Client(transport=transport), httpx2.AsyncClient(transport=transport)
        if self.api in (GENERATE_CONTENT, INTERACTIONS):
            options = {"httpx_client": plain, "httpx_async_client": waiting}
            return genai.Client(api_key="dummy", vertexai=False, http_options=options)
        kinds = (openai.OpenAI, openai.AsyncOpenAI)
        if self.api is MESSAGES:
            kinds = (anthropic.Anthropic, anthropic.AsyncAnthropic)
        http_client = waiting if is_async else plain
        return kinds[is_async](api_key="dummy", max_retries=0, http_client=http_client)

    def aws_client(self):
        """It checks each request against botocore's model of the service."""

        def respond(request, **_):
            status, kind, content = self.answer(request.url, request.body)
            return AWSResponse(request.url, status, {"content-type": kind}, Body(content))

        config = botocore.config.Config(retries={"total_max_attempts": 1})
        with mock.patch.dict(os.environ, AWS_SETTINGS):
            client = AWS.client("bedrock-runtime", endpoint_url=NOWHERE, config=config)
        client.meta.events.register("before-send", respond)
        return client

    def model(self, is_async=False, name="m", **request):
        if self.api is INTERACTIONS:
            request = {"store": False} | request
        return self.api.adapter.model(self.client(is_async), name, **request)

    def history(self, number):
        return self.requests[number][self.api.history]

    def tools(self):
        return self.requests[0].get("toolConfig" if self.api is CONVERSE else "tools")

    def is_forced(self):
        """Whether the first request makes the model call the tool `answer`."""
        request = self.requests[0] | (self.tools() if self.api is CONVERSE else {})
        choice = {k: v for k, v in request.items() if k != "tools" and v is not self.tools()}
        return holds(choice, "answer") or request.get("tool_choice") == "required"
