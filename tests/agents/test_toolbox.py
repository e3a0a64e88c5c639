"""Tools from functions, types and definitions, and running their calls."""

import asyncio
import json
import pickle
import re
import threading
from dataclasses import dataclass
from datetime import date
from functools import partial, update_wrapper, wraps
from typing import Annotated, Literal, TypedDict

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

import jsonladder as jl

PATH = {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}


def reply(*calls, stop="complete"):
    texts = [(name, a if isinstance(a, str) else json.dumps(a)) for name, a in calls]
    return jl.Reply(stop=stop, tool_calls=[jl.ToolCall(str(i), *c) for i, c in enumerate(texts)])


def run_sync(toolbox, *arguments, **options):
    return toolbox.run(*arguments, **options)


def run_async(toolbox, *arguments, **options):
    return asyncio.run(toolbox.arun(*arguments, **options))


both_ways = pytest.mark.parametrize("run", [run_sync, run_async])


def schema_of(function):
    return jl.Toolbox({"f": function}).schemas["f"].json_schema


class Guest(BaseModel):
    """Someone who stays."""

    name: str


class Room(TypedDict):
    floor: int


@dataclass
class Note:
    text: str


def book(
    guest: Guest, day: "date", room: Room, nights: int = 1, view: Literal["sea"] | None = None
):
    """Book a room."""
    return guest, day, room, nights, view


BOOKING = {"guest": {"name": "Ada"}, "day": "2027-01-02", "room": {"floor": 3}}


@both_ways
def test_a_function_gets_the_types_of_its_signature(run):
    toolbox = jl.Toolbox([book])
    assert toolbox.descriptions == {"book": "Book a room."}
    schema = toolbox.schemas["book"].json_schema
    assert schema["required"] == ["guest", "day", "room"]
    assert schema["properties"]["nights"]["default"] == 1
    (output,) = run(toolbox, reply(("book", BOOKING)))
    assert output.output == (Guest(name="Ada"), date(2027, 1, 2), {"floor": 3}, 1, None)


@both_ways
def test_only_approved_calls_run_and_every_call_is_answered(run):
    ran = []

    def delete(path: str = "/", depth: int = 0):
        ran.append(path)

    calls = [
        ("delete", {"path": "a"}),
        ("delete", '{"path": "b'),
        ("delete", {"pth": "c"}),
        ("delete", {"path": "d", "depth": "deep"}),
        ("remove", {"path": "e"}),
        ("delete", '"[]"'),
        ("delete", {"path": "f"}),
    ]
    toolbox = jl.Toolbox([delete], independent=True)
    outputs = run(toolbox, reply(*calls))
    assert ran == ["a", "f"]
    assert [output.call.id for output in outputs] == list("0123456")
    assert [bool(output) for output in outputs] == [True, *[False] * 5, True]
    assert all(output.output.startswith("The call was not run.") for output in outputs[1:-1])
    assert not any(run(toolbox, reply(*calls, ("delete", ""), stop="truncated")))
    assert ran == ["a", "f"]


@both_ways
def test_an_exception_reaches_the_caller_unless_it_is_one_to_catch(run):
    def divide(by: int):
        return 6 // by

    toolbox, calls = jl.Toolbox([divide]), reply(("divide", {"by": 0}), ("divide", {"by": 2}))
    for catch in [(), OSError]:
        with pytest.raises(ZeroDivisionError):
            run(toolbox, calls, catch=catch)
    failed, done = run(toolbox, calls, catch=(OSError, ArithmeticError))
    assert (failed.ok, failed.result.ok, type(failed.error)) == (False, True, ZeroDivisionError)
    assert failed.output.startswith("The tool failed. ZeroDivisionError: ")
    assert (done.ok, done.output) == (True, 3)
    with pytest.raises(TypeError, match="catch takes an exception class"):
        run(toolbox, calls, catch=True)


def test_a_callers_mistake_raises_before_any_tool_runs():
    ran = []

    async def later():
        ran.append("later")

    toolbox = jl.Toolbox({"now": lambda: ran.append("now"), "later": later, "bare": PATH})
    with pytest.raises(TypeError, match=r"'later' is asynchronous; use `await toolbox\.arun"):
        toolbox.run(reply(("now", {}), ("later", {})))
    with pytest.raises(TypeError, match="'bare' has a schema but no function"):
        toolbox.run(reply(("now", {}), ("bare", {"path": "a"})))
    with pytest.raises(TypeError, match="is asynchronous"):
        jl.Toolbox({"hidden": lambda: later()}).run(reply(("hidden", {})))
    assert ran == []
    run_async(toolbox, reply(("later", {}), ("now", {})))
    assert ran == ["later", "now"]


def test_arun_keeps_a_blocking_tool_off_the_event_loop():
    (output,) = run_async(
        jl.Toolbox({"where": lambda: threading.get_ident()}), reply(("where", ""))
    )
    assert output.output != threading.get_ident()


def test_every_kind_of_parameter():
    unset = object()

    def tool(
        a: int, b=2, /, *rest, _c: list[int], model_config=unset, d: int = Field(4, ge=0), **kw
    ):
        return a, b, rest, _c, model_config, d, kw

    toolbox = jl.Toolbox([tool])
    assert list(schema_of(tool)["properties"]) == ["a", "b", "_c", "model_config", "d"]
    good, bad = toolbox.run(reply(*[("tool", {"a": 1, "_c": []} | d) for d in ({}, {"d": -1})]))
    assert good.output == (1, 2, (), [], unset, 4, {})
    assert [violation.keyword for violation in bad.result.violations] == ["minimum"]


def test_the_model_cannot_replace_what_a_partial_has_bound():
    def orders(db: "NotImportedHere", status: str, *, user: "NorThis") -> "NorThat":  # noqa: F821
        """List orders."""
        return db, status, user

    toolbox = jl.Toolbox([partial(orders, "db", user="ada")])
    assert toolbox.descriptions == {"orders": "List orders."}
    calls = [("orders", {"status": "open"} | more) for more in ({}, {"user": "root"})]
    own, other = toolbox.run(reply(*calls))
    assert (own.output, other.ok) == (("db", "open", "ada"), False)
    with pytest.raises(jl.SchemaError, match="tool 'orders': the annotation of 'db' is unknown"):
        jl.Toolbox([orders])


def logged(function):
    return wraps(function)(lambda *arguments, **keywords: function(*arguments, **keywords))


def query(db: threading.Event, sql: str, user: str):
    """Run a query."""
    return sql, user


def bound(function):
    return partial(function, None, user="ada")


@pytest.mark.parametrize(
    "tool",
    [
        logged(bound(query)),
        bound(logged(query)),
        update_wrapper(bound(query), query),
        logged(update_wrapper(bound(query), query)),
        partial(logged(partial(query, user="ada")), None),
    ],
)
def test_what_is_bound_stays_bound_under_any_decorator(tool):
    toolbox = jl.Toolbox([tool])
    assert toolbox.descriptions == {"query": "Run a query."}
    own, other = toolbox.run(reply(*[("query", {"sql": "s"} | d) for d in ({}, {"user": "root"})]))
    assert (own.output, other.ok) == (("s", "ada"), False)


def test_a_partial_may_be_given_a_name_and_a_docstring():
    tool = bound(query)
    tool.__name__, tool.__doc__ = "mine", "My rows."
    assert jl.Toolbox([tool]).descriptions == {"mine": "My rows."}


def test_a_parameter_that_json_cannot_give():
    def wait(event: threading.Event): ...

    with pytest.raises(jl.SchemaError, match=r"tool 'wait': .*Event.*functools\.partial$"):
        jl.Toolbox([wait])


def test_methods_callable_objects_and_decorated_functions():
    class Counter:
        """Count."""

        Step = int

        @logged
        def add(self, n: "Step"):
            return n + 1

        async def __call__(self, day: "date"):
            return day.year

    @wraps(book)
    def day_of(*arguments, **keywords):
        return book(*arguments, **keywords)[1]

    toolbox = jl.Toolbox([Counter().add, day_of, jl.Toolbox({"year": Counter()})])
    calls = reply(("add", {"n": 1}), ("book", BOOKING), ("year", {"day": "2027-01-02"}))
    assert [each.output for each in run_async(toolbox, calls)] == [2, date(2027, 1, 2), 2027]


@pytest.mark.parametrize(
    "docstring",
    [
        "Copy.\n\nArgs:\n    source (str): Where: from\n        here.\n    to: There.\n\nNo undo.",
        "Copy.\n\nParameters\n----------\nsource : str\n    Where: from\n    here.\nto\n"
        "    There.\n\nNo undo.",
        "Copy.\n\n:param str source: Where: from\n    here.\n:param to: There.\n:type to: str\n\n"
        "No undo.",
        "Copy.\n\nArgs:\nsource: Where: from\n    here.\nto: There.\n\nNo undo.",
        "Copy.\n\nParameters:\n- `source` (str): Where: from here.\n- to: There.\n\nNo undo.",
    ],
    ids=["google", "numpy", "sphinx", "not indented", "bullets"],
)
def test_a_docstring_describes_the_parameters_and_loses_nothing(docstring):
    def copy(source: str, to: str = "."): ...

    copy.__doc__ = docstring
    assert jl.Toolbox([copy]).descriptions["copy"] == "Copy.\n\nNo undo."
    described = [each["description"] for each in schema_of(copy)["properties"].values()]
    assert described == ["Where: from here.", "There."]


@pytest.mark.parametrize(
    ("docstring", "rest"),
    [
        ("Args:\n        x: Where.\n        y:\n            Where.\n    ", None),
        ("Parameters\n----------\nx, y : int\n    Where.", None),
        ("Args:\n    Both count from 0.\n    x, y: Where.", "Both count from 0."),
    ],
)
def test_docstrings_that_are_only_a_list(docstring, rest):
    def move(x: int, y: int): ...

    move.__doc__ = docstring
    assert [each["description"] for each in schema_of(move)["properties"].values()] == [
        "Where."
    ] * 2
    description = jl.Toolbox([move]).descriptions.get("move")
    assert rest in description if rest else description is None


def test_an_annotation_describes_a_parameter_before_the_docstring_does():
    def tool(a: Annotated[int, "A."], b: Annotated[int, Field(description="B.", gt=0)] = 1):
        """Do.

        Args:
            a: Not this.
            b: Nor this.
        """

    properties = schema_of(tool)["properties"]
    assert [each["description"] for each in properties.values()] == ["A.", "B."]
    assert properties["b"]["exclusiveMinimum"] == 0


def test_a_class_is_a_tool_whose_output_is_its_instance():
    toolbox = jl.Toolbox([Guest, Note])
    assert toolbox.descriptions == {"Guest": "Someone who stays."}
    outputs = toolbox.run(reply(("Guest", {"name": "Ada"}), ("Note", {"text": "hi"})))
    assert [each.output for each in outputs] == [Guest(name="Ada"), Note("hi")]


HEADING = {"name": "read", "description": "Read."}


class SdkTool(BaseModel):
    name: str
    description: str
    title: str | None = None
    input_schema: dict = Field(serialization_alias="inputSchema")

    def unbound(self, path: str): ...


@pytest.mark.parametrize(
    "definition",
    [
        {"type": "function", "function": HEADING | {"parameters": PATH, "strict": False}},
        HEADING | {"type": "function", "parameters": PATH},
        HEADING | {"input_schema": PATH},
        HEADING | {"inputSchema": PATH, "annotations": {"readOnlyHint": True}},
        HEADING | {"parametersJsonSchema": PATH},
        {"toolSpec": HEADING | {"inputSchema": {"json": PATH}}},
        SdkTool(**HEADING, input_schema=PATH),
        {"functionDeclarations": [HEADING | {"parameters": PATH}]},
    ],
    ids=["chat", "responses", "anthropic", "mcp", "gemini", "bedrock", "object", "declarations"],
)
@both_ways
def test_definitions(definition, run):
    toolbox = jl.Toolbox([definition], call=lambda name, arguments: (name, arguments))
    assert toolbox.descriptions == {"read": "Read."}
    good, bad = run(toolbox, reply(("read", {"path": "a"}), ("read", {})))
    assert (good.output, bad.result.cause) == (("read", {"path": "a"}), "schema")


def test_the_arguments_of_a_definition_are_an_object_even_if_it_does_not_say_so():
    toolbox = jl.Toolbox([{"name": "f", "parameters": {"properties": {"a": {}}}}])
    calls = reply(*[("f", text) for text in ("{}", '"a"', "[1]", "null")])
    assert [each.ok for each in toolbox.check(calls)] == [True, False, False, False]


@pytest.mark.parametrize("parameters", [{}, {"parameters": {}}, {"parameters": None}])
def test_a_definition_without_parameters_takes_none(parameters):
    toolbox = jl.Toolbox([{"type": "function", "function": {"name": "now"} | parameters}])
    assert [c.ok for c in toolbox.check(reply(("now", ""), ("now", {"a": 1})))] == [True, False]


@pytest.mark.parametrize(
    ("tools", "error", "message"),
    [
        (book, TypeError, "a list or a dict of tools, not function"),
        (SdkTool(**HEADING, input_schema=PATH), TypeError, "a list or a dict of tools"),
        (["book"], TypeError, "a function, a class or a tool definition, not str"),
        ([lambda: 1], TypeError, "has no name"),
        ([SdkTool.unbound], jl.SchemaError, "a method without its object"),
        ([SdkTool.__iter__], jl.SchemaError, "it is a generator"),
        ([max], jl.SchemaError, "tool 'max': no signature"),
        ([book, book], ValueError, "two tools are named 'book'"),
        ([PATH], jl.SchemaError, "needs a name"),
        ([{"type": "bash_20250124", "name": "bash"}], jl.SchemaError, "built-in tool"),
        ([{"name": "read", "schema": PATH}], jl.SchemaError, "'read' has no schema under"),
        ([{"name": "read", "parameters": {"type": "text"}}], jl.SchemaError, "tool 'read': "),
    ],
)
def test_bad_tools(tools, error, message):
    with pytest.raises(error, match=message):
        jl.Toolbox(tools)


def test_namespaces():
    served = jl.Toolbox([HEADING | {"inputSchema": PATH}], call=lambda name, _: f"served {name}")
    defined = {"type": "namespace", "name": "crm", "description": "People.", "tools": [HEADING]}
    toolbox = jl.Toolbox([jl.Toolbox({"fs": served}), defined, book], call=lambda name, _: name)
    assert list(toolbox.schemas) == ["fs.read", "crm.read", "book"]
    assert toolbox.namespaces == {"fs": "", "crm": "People."}
    outputs = toolbox.run(reply(("fs_read", {"path": "a"}), ("crm.read", {}), ("read", {})))
    assert [each.output for each in outputs[:2]] == ["served read", "crm.read"]
    assert outputs[2].output.endswith("The tools are: fs_read, crm_read, book.")
    assert toolbox.resolve("read", "fs") == "fs.read"
    assert toolbox.resolve("book", "book") == "book"
    assert toolbox.resolve("book", "fs") is None


@given(st.lists(st.text("a1_./é天 ", max_size=3) | st.text("ab.", min_size=63), unique=True))
def test_every_name_has_an_alias_that_leads_back(names):
    toolbox = jl.Toolbox(dict.fromkeys(names, True))
    assert toolbox.aliases == jl.Toolbox(dict.fromkeys(reversed(names), True)).aliases
    for name, alias in toolbox.aliases.items():
        allowed = re.compile("[A-Za-z_][A-Za-z0-9_-]{0,63}")
        assert allowed.fullmatch(alias)
        assert (alias == name) == bool(allowed.fullmatch(name))
        assert toolbox.resolve(alias) == toolbox.resolve(name) == name


def test_a_toolbox_of_functions_pickles():
    toolbox = pickle.loads(pickle.dumps(jl.Toolbox([book, Guest], descriptions={"book": "B."})))
    assert toolbox.descriptions["book"] == "B."
    (output,) = toolbox.run(reply(("book", BOOKING)))
    assert pickle.loads(pickle.dumps(output)).output[0] == Guest(name="Ada")


def test_a_toolbox_stored_by_the_first_release_opens():
    toolbox = pickle.loads(
        b"ccopy_reg\n_reconstructor\np0\n(cjsonladder._toolbox\nToolbox\np1\nc__bu"
        b"iltin__\nobject\np2\nNtp3\nRp4\n(dp5\nV_schemas\np6\n(dp7\nVfs.read\np8\nc__b"
        b"uiltin__\ngetattr\np9\n(cjsonladder\nSchema\np10\nV_unpickle\np11\ntp12\nRp"
        b"13\n(I1\n(dp14\nVrequired\np15\n(lp16\nVa\np17\nasI01\n(dp18\ntp19\nRp20\nssV_"
        b"descriptions\np21\n(dp22\ng8\nVRead.\np23\nssb."
    )
    assert toolbox.descriptions == {"fs.read": "Read."}
    assert [c.ok for c in toolbox.check(reply(("fs_read", {"a": 1}), ("fs.read", {})))] == [
        True,
        False,
    ]
