"""`guard` and the toolbox."""

import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import AliasChoices, AliasPath, BaseModel, ConfigDict, Field, TypeAdapter

import jsonladder as jl
from agents.schemas import INTEGER, STRING, object_of
from jsonladder.providers import openai_chat

SHELL = object_of(["command"], command=STRING, timeout=INTEGER)
STOPS = ["truncated", "refused", "paused", "failed", None]


@pytest.mark.parametrize(
    "arguments", ['{"command": "ls"}', b'{"command": "ls"}', {"command": "ls"}]
)
def test_exact_valid_and_complete_is_approved(arguments):
    assert jl.guard(arguments, SHELL, stop="complete").value == {"command": "ls"}
    for stop in STOPS:
        assert jl.guard(arguments, SHELL, stop=stop).cause == (stop or "failed")


@pytest.mark.parametrize(
    "arguments",
    [
        '{"command": "rm -rf /tmp/build',
        '{"command": "ls",}',
        "{'command': 'ls'}",
        '```json\n{"command": "ls"}\n```',
        '{"command": "ls"}{"command": "rm"}',
        '{"command": "ls", "command": "rm"}',
        '{"command": "ls", "timeout": "5"}',
        '{"command": "ls", "x": NaN}',
        '{"command": "ls", "x": 1e999}',
        r'{"command": "\ud800"}',
        r'{"command": "echo \frac{1}{2}"}',
        '\ufeff{"command": "ls"}',
        b'{"command": "\xff"}',
        "[" * 5000,
        "null",
        {"command": "ls", "timeout": "5"},
        {"command": "ls", "x": float("inf")},
        {"command": "\ud800"},
        {},
    ],
    ids=lambda arguments: ascii(arguments)[:40],
)
def test_nothing_is_repaired_coerced_or_overlooked(arguments):
    result = jl.guard(arguments, SHELL, stop="complete")
    assert not result.ok
    assert result.feedback().encode()
    with pytest.raises((jl.DecodeError, jl.ValidationError)) as caught:
        _ = result.value
    assert "allow=" not in result.feedback()
    assert type(caught.value) is type(result.error)


def test_an_object_nested_past_every_limit_is_refused():
    deep = []
    for _ in range(100_000):
        deep = [deep]
    assert jl.guard({"a": deep}, True, stop="complete").cause == "limit"


@pytest.mark.parametrize("empty", ["", " \n", None])
def test_empty_arguments_are_an_empty_object_only_after_a_clean_stop(empty):
    assert jl.guard(empty, {"type": "object"}, stop="complete").value == {}
    assert jl.guard(empty, SHELL, stop="complete").violations[0].keyword == "required"
    for stop in STOPS:
        result = jl.guard(empty, {"type": "object"}, stop=stop)
        assert (result.ok, result.data) == (False, None)


@given(st.dictionaries(st.text("ab"), st.integers() | st.lists(st.text('x"}]'))))
def test_no_prefix_of_a_call_is_approved(arguments):
    text = json.dumps(arguments)
    verdicts = [jl.guard(text[:n], True, stop="complete").ok for n in range(1, len(text) + 1)]
    assert verdicts == [False] * (len(text) - 1) + [True]


def test_the_callers_mistakes_raise():
    with pytest.raises(TypeError, match="stop"):
        jl.guard("{}", SHELL)
    with pytest.raises(ValueError, match="stop must be one of"):
        jl.guard("{}", SHELL, stop="finished")
    with pytest.raises(TypeError, match="must be strings"):
        jl.guard({"a": [{1: 2}]}, True, stop="complete")
    with pytest.raises(jl.SchemaError, match="tool 'f'"):
        jl.Toolbox({"f": {"type": "text"}})
    with pytest.raises(ValueError, match="'g' has a description"):
        jl.Toolbox({"f": SHELL}, descriptions={"g": "?"})
    with pytest.raises(TypeError, match="takes a Reply"):
        jl.Toolbox({}).check({"choices": []})


class Read(BaseModel):
    path: str


class Wait(BaseModel):
    seconds: int
    until: datetime | None = None


@pytest.mark.parametrize("seconds", ['"5"', "true"])
def test_what_pydantic_would_convert_is_refused(seconds):
    result = jl.guard(f'{{"seconds": {seconds}}}', Wait, stop="complete")
    assert [violation.path for violation in result.violations] == [("seconds",)]
    assert not result.ok
    assert jl.guard({"seconds": 5, "until": "2026-01-01T09:00:00"}, Wait, stop="complete").ok


def test_digits_are_not_taken_for_a_date():
    result = jl.guard({"seconds": 5, "until": "1700006400"}, Wait, stop="complete")
    assert [violation.path for violation in result.violations] == [("until",)]


def test_every_call_gets_arguments_or_a_message():
    calls = [
        jl.ToolCall("1", "read", '{"path": "a"}'),
        jl.ToolCall("2", "shell", '{"timeout": "x"}'),
        jl.ToolCall("3", "sh\x1b", "{"),
        jl.ToolCall("4", "read", '{"path": "a"}', namespace="other"),
    ]
    toolbox = jl.Toolbox({"read": Read, "shell": SHELL})
    good, invalid, unknown, foreign = toolbox.check(jl.Reply(stop="complete", tool_calls=calls))
    assert (good.ok, good.arguments, good.message) == (True, Read(path="a"), None)
    assert all(part in invalid.message for part in ("not run", "command", "$.timeout"))
    assert r"no tool named 'sh\u001b'. The tools are: read, shell." in unknown.message
    assert (foreign.ok, foreign.result.cause) == (False, "unknown_tool")
    with pytest.raises(jl.ValidationError):
        _ = invalid.arguments
    with pytest.raises(ValueError, match="was approved"):
        openai_chat.tool_error(good.call, good.result)
    cut = toolbox.check(jl.Reply(stop="truncated", tool_calls=calls))
    assert all("cut off" in checked.message for checked in cut)


@pytest.mark.parametrize("stop", ["complete", "truncated"])
@pytest.mark.parametrize("text", ['{"path": "/srv/app', '{"path": "/srv/app"}', '{"path": 1}'])
def test_a_function_is_never_called_by_being_a_schema(text, stop):
    def delete(path: str, force: bool = False):
        raise AssertionError("called")

    result = jl.guard(text, TypeAdapter(delete), stop=stop)
    assert result.ok == (stop == "complete" and text.endswith('"}'))
    assert result.feedback() or result.value == {"path": "/srv/app", "force": False}
    with pytest.raises(jl.SchemaError, match=r"would call .*delete"):
        jl.Schema(list[delete])


class Deploy(BaseModel):
    model_config = ConfigDict(populate_by_name=True)
    target_host: str = Field(alias="host")
    port: int = Field(22, validation_alias=AliasChoices("port", "p", AliasPath("ssh", "port")))
    dry_run: bool = False
    steps: list[Wait] = []


@pytest.mark.parametrize(
    "arguments",
    [
        {"host": "a", "port": 1},
        {"target_host": "a", "p": 1},
        {"host": "a", "ssh": {"port": 1}},
        {"host": "a", "p": 1, "comment": "no field is called like this"},
        {"host": "a", "p": 1, "dry_run": False, "dryRun": False},
    ],
)
def test_every_key_that_the_type_takes_is_approved(arguments):
    assert jl.guard(arguments, Deploy, stop="complete").value == Deploy(host="a", port=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"dryRun": True}, "$: 'dryRun' is not an allowed property; did you mean 'dry_run'?"),
        ({"steps": [{"seconds": 1, "untill": None}]}, "$.steps[0]: 'untill' is not an allowed"),
        ({"p": "1"}, "$.p: "),
        ({"ssh": {"port": "1"}}, "$.ssh.port: "),
    ],
)
def test_a_misspelled_key_or_a_conversion_is_refused(arguments, message):
    [violation] = jl.guard({"host": "a"} | arguments, Deploy, stop="complete").violations
    assert str(violation).startswith(message)
    assert jl.parse(json.dumps({"host": "a"} | arguments), Deploy).ok == message.endswith(": ")


def test_a_name_that_the_type_takes_only_by_its_alias_is_refused():
    class Push(BaseModel):
        dry_run: bool = Field(False, alias="dryRun")

    assert "did you mean 'dryRun'" in jl.guard({"dry_run": True}, Push, stop="stop").feedback()
    assert jl.guard({}, Deploy, stop="stop").violations[0].keyword == "required"


def test_allow_admits_what_needs_no_guess():
    text = "```json\n{'command': 'ls',}\n```"
    assert jl.guard(text, SHELL, stop="complete", allow="normalized").value == {"command": "ls"}
    assert not jl.guard(text, SHELL, stop="complete", allow="extracted")
    twice = jl.guard("{command: 'a', command: 'b'}", SHELL, stop="complete", allow="normalized")
    assert twice.cause == "repair_refused"
    assert "guessed" not in str(jl.guard("[1 2]", True, stop="stop", allow="normalized").error)
    for allow in ("guessed", {"missing_comma"}):
        with pytest.raises(ValueError, match="admits no guess"):
            jl.guard(text, SHELL, stop="complete", allow=allow)
    with pytest.raises(TypeError, match="'partial'"):
        jl.guard(text, SHELL, stop="complete", partial="all")
