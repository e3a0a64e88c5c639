"""What a release pickled opens whole in every later one.

`data/pickles-*.json` hold each pickle, and what its object said of itself in that release. To
store those of a release, run `python tests/test_stored_pickles.py` with it installed.
"""

import base64
import dataclasses
import io
import json
import pickle
import typing
from collections.abc import Mapping

import pytest
from pydantic import BaseModel

import jsonladder as jl
from agents.wire import APIS, Turn
from jsonladder import constrain, providers
from suites import DATA

NOTE = {
    "type": "object",
    "properties": {"path": {"type": "string"}, "note": {"type": "string"}},
    "required": ["path"],
}
NULL_NOTE = '{"path": "a", "note": null}'
PROBES = [{"path": "a"}, {"path": 1}, "2026-13-45", "2026-01-01"]
LINES = {"properties": {"path": {"type": "string"}, "lines": {"type": "integer"}}}
# Texts and calls that releases judge differently.
CHANGED = [
    '{"path": "a", "path": "b"}',
    r'{"path": "$\frac{1}{2}$"}',
    r'{"path": "C:\temp"}',
    '{"path": "a", // ...and more\n}',
    '{"path": "a\nb\\n"}',
    "{'path': 'it's'}",
    r"{\"path\": \"a\"}",
    '{"path": "a", "lines": "5"}',
    '{"path": "a", "lines": true}',
    '{"path": "a", "Lines": 5}',
    '{"path": "a", "lines": null}',
]
CALL = '<tool_call>{"name": "note", "arguments": {"path": "a"}}</tool_call>'
WRITTEN = {
    "a plain call": f"<think>So.</think>One moment.\n{CALL}",
    "raw values": "<tool_call>\n<function=note>\n<parameter=path>\n7\n</parameter>\n</function>\n"
    "</tool_call>",
    "a missing closer": CALL.removesuffix("</tool_call>"),
    "a call in a fence": f"```\n{CALL}\n```",
    "prose on both sides": f"Let me check.\n{CALL}\nOne moment.",
    "a broken call first": f"<tool_call>Run it.</tool_call>{CALL}",
}
ATTRIBUTES = {
    "Answer": "value attempts replies",
    "CheckedCall": "call result ok message",
    "CommonViolation": "path keyword count",
    "Fix": "kind start end path grade",
    "Fragment": "text call name",
    "Grammar": "schema lowered unenforced",
    "Reply": "text stop tool_calls reason raw",
    "Result": "ok data grade cause text stop fixes warnings violations error",
    "Schema": "json_schema formats registry",
    "Summary": "rows accepted rejected grades causes fixes violations",
    "ToolCall": "id name arguments namespace kind",
    "ToolOutput": "call ok output",
    "Toolbox": "schemas descriptions",
    "Usage": "input_tokens output_tokens",
    "Violation": "path keyword schema_path message",
}


class Read(BaseModel):
    path: str
    lines: int = 10


def raised(call, *arguments, **keywords):
    with pytest.raises(Exception) as caught:  # noqa: PT011
        call(*arguments, **keywords)
    return caught.value


def samples():
    """Objects of every class that pickles."""
    toolbox = jl.Toolbox({"read": Read, "note": NOTE}, descriptions={"read": "Read a file."})
    turn = Turn(NULL_NOTE, (("note", NULL_NOTE), ("read", '{"path": 1}'), ("other", "{}")))
    texts = ['{"path": "a"}', "{'path': 'b'}", b'{"path": 1}', None, '{"path": "c"}']
    stops = ["complete"] * 4 + ["truncated"]
    answers, asked = iter(["{}", '{"path": "a"}']), []
    yield "schema", jl.Schema(NOTE)
    yield "schema without formats", jl.Schema({"format": "date"}, formats=False)
    yield "schema with a registry", jl.Schema({"$ref": "urn:n"}, registry={"urn:n": NOTE})
    yield "schema of a type", jl.Schema(Read)
    yield "result", jl.parse("```json\n{'a': [1, 2,], 'a': NaN}\n```")
    yield "result of a type", jl.parse(b'{"path": "a"}', Read)
    yield "result with violations", jl.parse('{"path": 1, "note": []}', NOTE)
    yield "result that is cut", jl.parse('{"path": "a', NOTE, stop="truncated")
    yield "result of bad bytes", jl.parse(b'"\xff"')
    for text in ["", "[1 2]", "[1,", "[" * 2000, "1" * 5000]:
        yield f"error for {text[:5]!r}", jl.parse(text).error
    yield "error with a note", jl.parse("[1,]", allow="exact").error
    yield "error of a refusal", jl.parse("", stop="refused").error
    yield "error of a schema", raised(jl.Schema, {"items": {"type": "text"}})
    yield "error of no schema", raised(jl.Schema, 1)
    yield "error of ask", raised(jl.ask, lambda _: "1", "?", True, rules=lambda _: "No.")
    yield "error of a response", raised(providers.anthropic.read, {})
    yield "error of a constraint", constrain.ConstraintError("no token fits")
    yield "answer", jl.ask(lambda sent: asked.append(sent) or next(answers), "?", Read)
    yield "messages", asked[-1]
    yield "batch", jl.validate_batch(texts, NOTE, stops=stops)
    yield "batch of a type", jl.validate_batch(texts, Read, allow="exact", coerce=True, deny=())
    yield "summary", jl.validate_batch(texts, NOTE, stops=stops).summary()
    yield "toolbox", toolbox
    yield (
        "reply",
        jl.Reply("a", stop="paused", tool_calls=[jl.ToolCall(None, "f", {}, kind="custom")]),
    )
    yield "fragment", providers.Fragment("a", 0, "f")
    yield "grammar", constrain.Grammar(NOTE | {"not": {"required": ["x"]}})
    yield "unenforced", constrain.Unenforced("not", "#/items")
    for options in [{}, {"coerce": True}, {"allow": "exact"}, {"deny": {"duplicate_key"}}]:
        yield f"batch of changed texts, {options}", jl.validate_batch(CHANGED, LINES, **options)
    yield "batch of changed texts for a type", jl.validate_batch(CHANGED, Read)
    yield "batch of labels", jl.validate_batch(["yes", '"yes"'], {"enum": ["yes"]})
    yield "results of changed texts", [jl.parse(text, LINES, coerce=True) for text in CHANGED]
    yield "usage", jl.Usage(input_tokens=1, output_tokens=2)
    for name, text in WRITTEN.items():
        reply = jl.read_reply(text, toolbox, stop="complete")
        yield f"reply with {name}", reply
        yield f"checked calls with {name}", toolbox.check(reply)
    for api in APIS:
        reply = api.adapter.read(api.response(turn))
        yield f"reply of {api.adapter}", reply
        yield f"calls of {api.adapter}", toolbox.check(reply)
        yield f"adapter {api.adapter}", api.adapter


def facts(thing):
    """What an object says through the released API, as JSON data."""
    name = type(thing).__name__
    if name in ATTRIBUTES:
        said = {each: getattr(thing, each) for each in ATTRIBUTES[name].split()}
        return [name, facts(said | behaviour(thing))]
    if isinstance(thing, jl.Batch):
        return facts([[row.cause, row.grade, row.stop, row.ok and row.value] for row in thing])
    if isinstance(thing, providers.Adapter):
        return [repr(thing), thing.lower(NOTE)]
    if isinstance(thing, Exception):
        return [name, str(thing), facts(vars(thing))]
    if isinstance(thing, Mapping):
        return {key: facts(part) for key, part in thing.items()} | facts_of_turn(thing)
    if isinstance(thing, list | tuple):
        return [facts(part) for part in thing]
    return json.dumps(thing) if isinstance(thing, str) else repr(thing)


def facts_of_turn(message):
    return {"reply": facts(message.reply)} if hasattr(message, "reply") else {}


def behaviour(thing):
    match thing:
        case jl.Result():
            return {"value": thing.ok and thing.value, "feedback": thing.feedback()}
        case jl.Schema():
            return {"accepts": [thing.is_valid(probe) for probe in PROBES]}
        case jl.Reply():
            checked = jl.Toolbox({"note": NOTE}, allow="exact", independent=True).check(thing)
            return {"parses": jl.parse(thing, NOTE).ok, "approves": [call.ok for call in checked]}
        case jl.ToolCall():
            return {"approved": jl.guard(thing.arguments, NOTE, stop="complete").ok}
        case jl.Toolbox():
            reply = jl.Reply(stop="complete", tool_calls=[jl.ToolCall("1", "read", {"path": "a"})])
            return {"arguments": thing.check(reply)[0].arguments}
    return {}


def stored():
    files = sorted(DATA.glob("pickles-*.json"))
    for file in files:
        for name, entry in json.loads(file.read_bytes()).items():
            yield pytest.param(entry["pickle"], entry["facts"], id=f"{file.stem}: {name}")


@pytest.mark.parametrize(("encoded", "expected"), list(stored()))
def test_a_stored_pickle_opens_whole(encoded, expected):
    opened = pickle.loads(base64.b64decode(encoded))
    assert facts(opened) == expected
    assert facts(pickle.loads(pickle.dumps(opened))) == expected
    assert repr(opened)
    for part in opened if isinstance(opened, list) else [opened]:
        # A field that was added since must have its default.
        for field in dataclasses.fields(part) if dataclasses.is_dataclass(part) else ():
            assert hasattr(part, field.name)


def test_a_public_class_pickles_under_its_public_name():
    found = set()

    class Recording(pickle.Unpickler):
        def find_class(self, module, name):
            found.add((module, name))
            return super().find_class(module, name)

    for _, thing in samples():
        Recording(io.BytesIO(pickle.dumps(thing))).load()
    public = {*jl.__all__, *providers.__all__, *constrain.__all__}
    public |= {type(api.adapter).__name__ for api in APIS}
    assert ("jsonladder", "Reply") in found
    assert {(module, name) for module, name in found if "._" in module and name in public} == set()


@pytest.mark.parametrize("name", ["Answer", "CheckedCall", "Reply", "ToolCall", "Usage"])
def test_the_annotations_of_a_public_class_resolve(name):
    """Pydantic looks a string up in the module that the class names."""
    assert typing.get_type_hints(getattr(jl, name))


def test_what_this_release_pickles_opens_whole():
    for name, thing in samples():
        assert facts(pickle.loads(pickle.dumps(thing))) == facts(thing), name


if __name__ == "__main__":
    # Under its own name, so that the pickles find `Read`.
    import test_stored_pickles as module

    entries = [
        f"{json.dumps(name)}: "
        + json.dumps({"pickle": base64.b64encode(pickle.dumps(one)).decode(), "facts": facts(one)})
        for name, one in module.samples()
    ]
    print("{", ",\n".join(entries), "}", sep="\n")
