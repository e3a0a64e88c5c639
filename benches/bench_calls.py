"""Tool calls in a model's raw output."""

import json

import pytest

import jsonladder
from harness import OURS, Job, Target
from samples import sample

PARSE, AS_JSON = "parse of its JSON", "the same as JSON"
ENVELOPE = Job("A call in a JSON envelope", [Target(PARSE, each=2, cost=True)])
RAW = Job("A raw argument of 100 KB", [Target(AS_JSON, each=2, cost=True)])
TOOLS = jsonladder.Toolbox({"f": {"properties": {"content": {"type": "string"}}}})
READ = "jl.read_reply(text, tools, stop='complete')"
LINES = {
    "code": '    if size < limit:\n        print(f"row {size}")\n',
    "html": '<li class="row"><a href="/next">The next page</a> of the list</li>\n',
}


def envelope(arguments):
    return json.dumps({"name": "f", "arguments": arguments}, ensure_ascii=False)


def arguments_of(read):
    if isinstance(read, jsonladder.Reply):
        return read.tool_calls[0].arguments
    return read.value["arguments"]


@pytest.mark.parametrize("name", ["tool_call", "record", "report"])
def test_envelope(race, name):
    values = [{"value": value} for value in sample(name)[1]]
    texts = list(map(envelope, values))
    inputs = {OURS: [f"<tool_call>\n{text}\n</tool_call>" for text in texts], PARSE: texts}
    contenders = {OURS: READ, PARSE: "jl.parse(text)"}
    race(ENVELOPE, name, contenders, inputs, values, arguments_of, tools=TOOLS)


@pytest.mark.parametrize("name", LINES)
def test_raw(race, name):
    values = [{"content": f"{n}{LINES[name] * (100_000 // len(LINES[name]))}"} for n in range(20)]
    call = "<function=f>\n<parameter=content>\n{content}\n</parameter>\n</function>"
    bodies = {OURS: [call.format(**value) for value in values], AS_JSON: map(envelope, values)}
    inputs = {
        contender: [f"<tool_call>\n{body}\n</tool_call>" for body in texts]
        for contender, texts in bodies.items()
    }
    race(RAW, name, dict.fromkeys(inputs, READ), inputs, values, arguments_of, tools=TOOLS)
