"""Adapters that are written elsewhere. The manual has a whole one, which test_docs runs."""

import ast
import inspect
import pickle
from dataclasses import replace

import pytest

import jsonladder as jl
from agents.schemas import INTEGER, STRING, object_of
from agents.wire import CHAT, Turn, chunk
from jsonladder import providers
from jsonladder.providers import base, openai_chat

NOTE = object_of(["text"], text=STRING, size=INTEGER | {"minimum": 1, "maximum": 9})


class Renamed(type(openai_chat)):
    name, title = "renamed", "A renamed API"
    dialect = replace(openai_chat.dialect, title="Its schemas", all_required=True)
    stops = {"fin": "complete"}  # noqa: RUF012


class Minimal(base.Adapter):
    dialect = base.Dialect("Few", {"minimum": True, "maximum": [5], "format": lambda *_: None})

    def is_response(self, data):
        return "said" in data

    def read_response(self, response):
        return base.Reply(base.string(response, "said"), stop=self.stop_of(response.get("why")))

    def write_turn(self, response):
        return []


def test_a_renamed_subclass_works_and_leaves_the_original_alone():
    renamed = pickle.loads(pickle.dumps(Renamed()))
    events = [chunk({"content": '{"text": "a", "size": null}'}, "fin")]
    stops = []
    for adapter in (renamed, openai_chat):
        accumulator = adapter.Accumulator()
        accumulator.feed(*events)
        stops.append((reply := accumulator.close()).stop)
        assert jl.parse(pickle.loads(pickle.dumps(reply)), NOTE).data == {"text": "a"}
    assert stops == ["complete", "failed"]
    assert renamed.lower(NOTE) == openai_chat.lower(NOTE)
    with pytest.raises(providers.ResponseError, match="not a response of A renamed API"):
        renamed.read({})


def test_three_methods_make_an_adapter_and_the_rest_say_what_is_missing():
    minimal = Minimal()
    assert jl.parse(minimal.read({"said": "[1]", "why": "end_turn"})).value == [1]
    assert minimal.read({"said": "[1]"}).stop == "failed"
    size = minimal.lower(NOTE)["properties"]["size"]
    assert size == {"type": "integer", "minimum": 1, "description": "(maximum: 9)"}
    with pytest.raises(providers.ResponseError, match=r"use openai_chat\.read"):
        minimal.read(CHAT.response(Turn("{}")))
    with pytest.raises(ValueError, match="has no tools"):
        minimal.tool("f", NOTE)
    with pytest.raises(providers.ResponseError, match="has no Accumulator"):
        minimal.Accumulator().feed({"token": "a"})
    with pytest.raises(NotImplementedError, match="no send method"):
        jl.ask(minimal.model(None, "m", via="prompt"), "Go.", NOTE)


@pytest.mark.parametrize("adapter", [providers.bedrock, providers.ollama], ids=repr)
def test_two_of_ours_use_only_what_is_public(adapter):
    nodes = list(ast.walk(ast.parse(inspect.getsource(inspect.getmodule(type(adapter))))))
    imports = [node for node in nodes if isinstance(node, ast.ImportFrom)]
    (ours,) = (node for node in imports if node.module.startswith("jsonladder"))
    assert ours.module == base.__name__
    assert {alias.name for alias in ours.names} <= set(base.__all__)
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute)}
    used |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    inherited = {*dir(providers.openai_responses), *dir(Minimal().Accumulator())}
    assert not {name for name in used & inherited if name.startswith("_")}


def test_every_hook_is_documented():
    for owner in (base.Adapter, base.Accumulator):
        methods = inspect.getmembers(owner, inspect.isfunction)
        assert [name for name, method in methods if name[0] != "_" and not method.__doc__] == []
