"""Calls as each model's chat template writes them. It shares nothing with the reader."""

import json
from functools import partial

import jsonladder as jl
from suites import DATA

TOOLS = jl.Toolbox(json.loads((DATA / "tool-call-tools.json").read_bytes()))
M3 = "]<]minimax[>["


def dumps(value):
    return json.dumps(value, ensure_ascii=False)


def raw(value, other=dumps):
    return value if isinstance(value, str) else other(value)


def each(template, write, between=""):
    """`template` once for each call, with `write` for its arguments."""
    return lambda calls: between.join(
        template.replace("NUMBER", str(number)).replace("NAME", name).replace("BODY", write(args))
        for number, (name, args) in enumerate(calls)
    )


def within(before, inner, after):
    return lambda calls: before + inner(calls) + after


def members(write, between=""):
    return lambda arguments: between.join(write(key, value) for key, value in arguments.items())


def envelopes(name="name", arguments="arguments"):
    return lambda calls: dumps([{name: called, arguments: args} for called, args in calls])


def qwen_parameter(key, value):
    text = dumps(value) if isinstance(value, dict | list) else str(value)
    return f"<parameter={key}>\n{text}\n</parameter>\n"


def dsml_parameter(key, value):
    declared = f'name="{key}" string="{dumps(isinstance(value, str))}"'
    return f"<｜DSML｜parameter {declared}>{raw(value)}</｜DSML｜parameter>\n"


def k3_argument(key, value):
    kinds = {str: "string", bool: "boolean", dict: "object", list: "array", type(None): "null"}
    declared = f'key="{key}" type="{kinds.get(type(value), "number")}"'
    return f"<|open|>argument {declared}<|sep|>{raw(value)}<|close|>argument<|sep|>"


def m3_element(key, value):
    if isinstance(value, dict):
        content = members(m3_element)(value)
    elif isinstance(value, list):
        content = "".join(m3_element("item", item) for item in value)
    else:
        content = raw(value)
    return f"{M3}<{key}>{content}{M3}</{key}>"


def gemma(quote, value):
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{gemma(quote, item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(gemma(quote, item) for item in value) + "]"
    return quote + value + quote if isinstance(value, str) else dumps(value)


def deepseek(unit):
    call = each(f"<｜tool▁call▁begin｜>{unit}<｜tool▁call▁end｜>", dumps)
    return within("<｜tool▁calls▁begin｜>", call, "<｜tool▁calls▁end｜>")


INVOKES = each(
    '<invoke name="NAME">\nBODY</invoke>\n',
    members(lambda key, value: f'<parameter name="{key}">{raw(value)}</parameter>\n'),
)
RENDER = {
    "hermes": each('<tool_call>\n{"name": "NAME", "arguments": BODY}\n</tool_call>', dumps, "\n"),
    "llama3_json": each('{"name": "NAME", "parameters": BODY}', dumps, "; "),
    "mistral_array": within("[TOOL_CALLS]", envelopes(), ""),
    "command": within("<|START_ACTION|>", envelopes("tool_name", "parameters"), "<|END_ACTION|>"),
    "granite": within("<|tool_call|>", envelopes(), ""),
    "phi4_mini": within("<|tool_call|>", envelopes(), "<|/tool_call|>"),
    "mistral_args": each("[TOOL_CALLS]NAME[ARGS]BODY", dumps),
    "deepseek_v31": deepseek("NAME<｜tool▁sep｜>BODY"),
    "deepseek_v3": deepseek("function<｜tool▁sep｜>NAME\n```json\nBODY\n```"),
    "kimi_k2": within(
        "<|tool_calls_section_begin|>",
        each(
            "<|tool_call_begin|>functions.NAME:NUMBER<|tool_call_argument_begin|>BODY<|tool_call_end|>",
            dumps,
        ),
        "<|tool_calls_section_end|>",
    ),
    "harmony": each(
        "<|channel|>commentary to=functions.NAME <|constrain|>json<|message|>BODY",
        dumps,
        "<|end|><|start|>assistant",
    ),
    "functionary": each("<function=NAME>BODY</function>", dumps),
    "react": each("Action: NAME\nAction Input: BODY", dumps, "\n"),
    "qwen_xml": each(
        "<tool_call>\n<function=NAME>\nBODY</function>\n</tool_call>", members(qwen_parameter), "\n"
    ),
    "seed_xml": each(
        "<seed:tool_call>\n<function=NAME>\nBODY</function>\n</seed:tool_call>",
        members(lambda key, value: f"<parameter={key}>{value}</parameter>\n"),
    ),
    "glm": each(
        "<tool_call>NAMEBODY</tool_call>",
        members(lambda key, value: f"<arg_key>{key}</arg_key><arg_value>{raw(value)}</arg_value>"),
    ),
    "claude_xml": within("<function_calls>\n", INVOKES, "</function_calls>"),
    "minimax_m2": within("<minimax:tool_call>\n", INVOKES, "</minimax:tool_call>"),
    "dsml": within(
        "<｜DSML｜tool_calls>\n",
        each('<｜DSML｜invoke name="NAME">\nBODY</｜DSML｜invoke>\n', members(dsml_parameter)),
        "</｜DSML｜tool_calls>",
    ),
    "kimi_k3": within(
        "<|open|>tools<|sep|>",
        each(
            '<|open|>call tool="NAME" index="NUMBER"<|sep|>BODY<|close|>call<|sep|>',
            members(k3_argument),
        ),
        "<|close|>tools<|sep|>",
    ),
    "minimax_m3": within(
        f"{M3}<tool_call>\n",
        each(f'{M3}<invoke name="NAME">BODY{M3}</invoke>\n', members(m3_element)),
        f"{M3}</tool_call>",
    ),
    "pythonic": within(
        "<|tool_call_start|>[",
        each("NAME(BODY)", members(lambda key, value: f"{key}={value!r}", ", "), ", "),
        "]<|tool_call_end|>",
    ),
    "gemma4": each("<|tool_call>call:NAMEBODY<tool_call|>", partial(gemma, '<|"|>')),
    "function_gemma": each(
        "<start_function_call>call:NAMEBODY<end_function_call>", partial(gemma, "<escape>")
    ),
}


def read(text, stop="complete", **settings):
    reply = jl.read_reply(text, TOOLS, stop=stop, **settings)
    return reply, TOOLS.check(reply)


def approved(checked):
    return [(each.call.name, each.arguments) for each in checked if each.ok]


def streamed(text, size, stop="complete", **settings):
    """The Reply, and all the fragments."""
    reader = jl.ReplyReader(TOOLS, **settings)
    chunks = (text[at : at + size] for at in range(0, len(text), size))
    fragments = [fragment for chunk in chunks for fragment in reader.feed(chunk)]
    return reader.close(stop), fragments + reader.last_fragments


def joined(fragments, kind, call=None):
    return "".join(each.text for each in fragments if (each.kind, each.call) == (kind, call))


def assert_fragments_add_up(text, size, **settings):
    """`close` reads the whole text anew, so only the fragments show what chunking does."""
    (whole, checked), (reply, fragments) = read(text, **settings), streamed(text, size, **settings)
    assert reply == whole
    assert joined(fragments, "text") == whole.text
    assert joined(fragments, "reasoning") == whole.reasoning
    names = {each.call: each.name for each in fragments if each.kind == "arguments"}
    assert list(names) == list(range(len(checked)))
    for call, each in enumerate(checked):
        if each.ok:
            shown = jl.parse(joined(fragments, "arguments", call)).data
            assert (names[call], shown) == (each.call.name, each.arguments)
