"""A model server on loopback that plays a script, in the API that each request's path names."""

import json
import struct
import threading
import zlib
from collections import defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

import wire

APIS = {"completions": wire.CHAT, "responses": wire.RESPONSES, "messages": wire.MESSAGES}
# Of `Turn`'s own fields, these know only `drop`, which leaves out the event that has the stop.
OTHER_APIS = {
    "chat": wire.OLLAMA,
    "converse": wire.CONVERSE,
    "converse-stream": wire.CONVERSE,
    "generateContent": wire.GENERATE_CONTENT,
    "streamGenerateContent": wire.GENERATE_CONTENT,
}


@dataclass
class Turn(wire.Turn):
    # How a stream ends after its last piece of text: "closed" in good order, or "reset".
    drop: str | None = None
    tokens: int = 1
    first_id: int = 0

    def numbered_calls(self):
        return [(f"call_{n}", *call) for n, call in enumerate(self.calls, self.first_id)]


def call(arguments, name="shell", **fields):
    return Turn(calls=((name, arguments),), **fields)


CUT, WHOLE = '{"command": "rm -r /srv/app', '{"command": "rm -r /srv/app/tmp"}'
COMMAND = json.loads(WHOLE)["command"]
CUT_PAYMENT, PAYMENT = '{"payee": "Acme", "amount": 12', '{"payee": "Acme", "amount": 1250}'
DONE = Turn("Done.")
# The first reply of each must not run, even for a tool whose `command` has a default.
CUTS = {
    "length": call(CUT, is_cut=True),
    "mislabelled": call(CUT),
    "after the name": call("", is_cut=True),
    "after the name, mislabelled": call(""),
    "whole, but length": call('{"command": "ls"}', is_cut=True),
    "closed": call(CUT, drop="closed"),
    "closed after the name": call("", drop="closed"),
    "closed after the call": call('{"command": "ls"}', drop="closed"),
    "reset": call(CUT, drop="reset"),
}


def is_possible(cut, api, streams):
    """Only a stream can drop. From Anthropic, a mislabelled cut shows only in streamed text."""
    if CUTS[cut].drop:
        return streams
    return api != "messages" or "mislabelled" not in cut or (streams and cut == "mislabelled")


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.reset()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reset(self):
        self.scripts, self.requests, self.ids = defaultdict(list), [], count(0, 100)
        self.barrier = None

    def play(self, *turns, to=""):
        """Answer with these turns, in order, the requests that hold the text `to`."""
        self.scripts[to] += turns

    def next_turn(self, body):
        self.requests.append(json.loads(body))
        script = next((s for to, s in self.scripts.items() if s and to in body), None)
        return script and Turn(**vars(script.pop(0)) | {"first_id": next(self.ids)})

    def told(self, request=-1):
        """The history in a request, as text."""
        body = self.requests[request]
        return json.dumps(body.get("messages") or body["input"])

    def assert_history_is_valid(self):
        """What real servers insist on: arguments that parse, and one answer to each call."""
        for request in self.requests:
            parts = list(_objects(request.get("messages") or request["input"]))
            calls = [p.get("call_id") or p["id"] for p in parts if p.get("type") in _CALLS]
            keys = ("tool_call_id", "tool_use_id", "call_id")
            answers = [p[k] for p in parts for k in keys if k in p and p.get("type") not in _CALLS]
            assert sorted(calls) == sorted(answers)
            for part in parts:
                if isinstance(arguments := part.get("arguments"), str):
                    assert isinstance(json.loads(arguments), dict)


_CALLS = ("function", "function_call", "tool_use")


def _objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _objects(item)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        route = self.path.split("?")[0].replace(":", "/").rpartition("/")[2]
        api, turn = (APIS | OTHER_APIS)[route], self.server.next_turn(body)
        streams = json.loads(body).get("stream") or "stream" in route
        if not turn:
            self.send_json(400, {"error": {"message": "the script has run out"}})
        elif streams and route in OTHER_APIS:
            self.send_other_events(api, turn)
        elif route in OTHER_APIS:
            self.send_json(200, api.response(turn))
        elif streams:
            self.send_events(api, turn)
        else:
            self.send_json(200, completed(api.response(turn), turn))

    def begin(self, status, **headers):
        self.send_response(status)
        # The tests' event loops are short-lived, and a kept connection would outlast its loop.
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def send_json(self, status, data):
        text = json.dumps(data).encode()
        self.begin(status, Content_Type="application/json", Content_Length=len(text))
        self.wfile.write(text)

    def send_events(self, api, turn):
        self.begin(200, Content_Type="text/event-stream", Transfer_Encoding="chunked")
        events = [completed(event, turn) for event in api.events(turn)]
        while turn.drop and is_closing(events[-1]):
            events.pop()
        for number, event in enumerate(events):
            if number == len(events) // 2 and self.server.barrier and turn.calls:
                self.server.barrier.wait(30)  # Concurrent streams are all open at once.
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.send_chunk(f"{name}data: {json.dumps(event)}\n\n")
        if api is wire.CHAT and not turn.drop:
            self.send_chunk("data: [DONE]\n\n")
        if turn.drop != "reset":
            self.send_chunk("")

    def send_other_events(self, api, turn):
        events = wire.without_ending(api, api.events(turn)) if turn.drop else api.events(turn)
        if api is wire.CONVERSE:
            body = b"".join(map(aws_frame, events))
        else:
            form = "%s\n" if api is wire.OLLAMA else "data: %s\n\n"
            body = "".join(form % json.dumps(event) for event in events).encode()
        self.begin(200, Content_Type="text/event-stream", Content_Length=len(body))
        self.wfile.write(body)

    def send_chunk(self, text):
        self.wfile.write(b"%x\r\n%s\r\n" % (len(text.encode()), text.encode()))

    def log_message(self, *_):
        pass


def aws_frame(event):
    """One message of an AWS event stream: lengths, headers and payload, with two checksums."""
    ((kind, data),) = event.items()
    fields = {b":event-type": kind.encode(), b":message-type": b"event"}
    head = b"".join(
        bytes([len(k)]) + k + struct.pack(">BH", 7, len(v)) + v for k, v in fields.items()
    )
    payload = json.dumps(data).encode()
    lengths = struct.pack(">II", len(head) + len(payload) + 16, len(head))
    frame = lengths + struct.pack(">I", zlib.crc32(lengths)) + head + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def is_closing(event):
    if "choices" in event:
        return bool(event["choices"][0]["finish_reason"])
    return event["type"].endswith(("done", "stop", "message_delta", "completed"))


def completed(data, turn):
    """With the fields that frameworks need and the adapters do not: times, usage and unique ids."""
    data = json.loads(json.dumps(data).replace('"msg"', f'"msg_{turn.first_id}"'))
    inner = data.get("response") or data.get("message") or data
    if "id" in inner:
        inner["id"] = f"reply_{turn.first_id}"
    if "choices" in data:
        data["created"] = 1
        if data["choices"][0]["finish_reason"]:
            usage = {"prompt_tokens": 1, "completion_tokens": turn.tokens}
            data["usage"] = usage | {"total_tokens": 1 + turn.tokens}
    elif inner.get("object") == "response":
        inner |= {"created_at": 1, "parallel_tool_calls": True, "tool_choice": "auto", "tools": []}
        usage = {"input_tokens": 1, "output_tokens": turn.tokens, "total_tokens": 1 + turn.tokens}
        inner["usage"] = usage | {
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens_details": {"reasoning_tokens": 0},
        }
    elif "usage" in inner:
        inner["usage"]["output_tokens"] = turn.tokens
    return data
