"""The formats that are an older one with other tags. Each is a wrapper around calls."""

import json
import re
from functools import partial

import pytest

from calls.render import RENDER, approved, assert_fragments_add_up, read

CALLS = [
    ("write_file", {"path": "12", "content": "  x <b> &amp;\n y\n"}),
    ("get_time", {}),
    ("get_weather", {"city": "Oslo", "days": 3}),
]


def written(call, argument, name, arguments):
    def fill(key, value):
        is_string = isinstance(value, str)
        return argument.format(k=key, v=value, is_string=json.dumps(is_string))

    return call.format(
        name=name,
        tagged="".join(fill(*each) for each in arguments.items()),
        json=json.dumps(arguments),
        envelope=json.dumps({"name": name, "arguments": arguments}),
    )


def turn(call, argument="", opener="", closer="", between=""):
    one = partial(written, call, argument)
    return lambda calls: opener + between.join(one(*each) for each in calls) + closer


def pairs(key, value):
    return f"<{key}>{{k}}</{key}><{value}>{{v}}</{value}>"


def plamo(name, content):
    return f"<|plamo:begin_tool_{name}:plamo|>{content}<|plamo:end_tool_{name}:plamo|>"


NEWER = {
    "muse": turn(
        ' to={name}<|message|><atem:function_calls>\n<atem:invoke name="{name}">\n{tagged}'
        "</atem:invoke>\n</atem:function_calls>",
        '<atem:parameter name="{k}">{v}</atem:parameter>\n',
        between="<|eom|><|start|>assistant",
    ),
    "hunyuan": turn(
        "<tool_call:x>{name}<tool_sep:x>{tagged}</tool_call:x>",
        pairs("arg_key:x", "arg_value:x"),
        "<tool_calls:x>",
        "</tool_calls:x>",
    ),
    "k2_horizon": turn(
        "<ifm|tool_call>{name}{tagged}</ifm|tool_call>",
        pairs("ifm|arg_key", "ifm|arg_value"),
        "<ifm|tool_calls>",
        "</ifm|tool_calls>",
    ),
    "iquest": turn(
        "<iquest_tool_call>{name}{tagged}</iquest_tool_call>", pairs("arg_key", "arg_value")
    ),
    "longcat": turn(
        "<longcat_tool_call>{name}\n{tagged}</longcat_tool_call>",
        pairs("longcat_arg_key", "longcat_arg_value"),
    ),
    "xing": turn("<tool_call>{name}{tagged}</tool_call>", pairs("param_key", "param_value")),
    "gigachat": turn(
        '<｜GCML｜invoke name="{name}">{tagged}</｜GCML｜invoke>',
        '<｜GCML｜parameter name="{k}" string="{is_string}">{v}</｜GCML｜parameter>',
        "<｜GCML｜tool_calls>",
        "</｜GCML｜tool_calls>",
    ),
    "minicpm": turn('<function name="{name}">{tagged}</function>', '<param name="{k}">{v}</param>'),
    "mimo": turn(
        "<tool_call><function={name}>{tagged}</function></tool_call>",
        "<parameter={k}>{v}</parameter>",
    ),
    "zaya": turn(
        "<zyphra_tool_call>\n<function={name}>\n{tagged}</function>\n</zyphra_tool_call>",
        "<parameter={k}>\n{v}\n</parameter>\n",
    ),
    "dots": turn(
        '<invoke name="{name}">{tagged}</invoke>',
        '<parameter name="{k}">{v}</parameter>',
        "<dots_function_call>",
        "</dots_function_call>",
    ),
    "apertus": turn('{{"{name}": {json}}}', "", "<|tools_prefix|>[", "]<|tools_suffix|>", ", "),
    "ergo": turn("<ctrl3>{envelope}<ctrl4>"),
    "granite_20b": turn("<function_call> {envelope}"),
    "inkling": turn(
        '<|content_invoke_tool_json|>{{"name": "{name}", "args": {json}}}<|end_message|>',
        between="<|message_model|>",
    ),
    "plamo": turn(plamo("request", plamo("name", "{name}") + plamo("arguments", "{json}"))),
}
EVERY = RENDER | NEWER


@pytest.mark.parametrize("format", NEWER)
def test_calls_come_back(format):
    text = NEWER[format](CALLS)
    reply, checked = read(text)
    assert (reply.text, approved(checked)) == ("", CALLS)
    assert approved(read(text, format=format)[1]) == CALLS
    assert_fragments_add_up(text, 1)


@pytest.mark.parametrize("format", EVERY)
def test_a_call_that_is_cut_after_its_name_is_neither_wrong_nor_lost(format):
    text = EVERY[format](CALLS)
    for end in range(text.index("write_file") + len("write_file"), len(text)):
        checked = read(text[:end])[1]
        assert checked, text[:end]
        assert approved(checked) == CALLS[: len(approved(checked))], text[:end]


@pytest.mark.parametrize("format", NEWER)
def test_a_call_in_a_string_is_never_approved_however_the_text_is_cut(format):
    for inner in EVERY.values():
        calls = [("write_file", {"path": "a", "content": f"So:\n{inner(CALLS[1:])}\n"})]
        text = NEWER[format](calls)
        assert_fragments_add_up(text, 5)
        for cut in re.finditer(r"[]>})]", text):
            assert approved(read(text[: cut.end()])[1]) in ([], calls), text[: cut.end()]
