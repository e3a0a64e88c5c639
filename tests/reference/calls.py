"""Tool calls that take no guess, read from a text that holds nothing else.

A format is a pattern for its wrapper, one for a call's head and end, and a reader of arguments.
Damaged markup is not read here: `calls_in` gives None for it.
"""

import ast
import json
import re

NAME = r"(?P<name>[\w.-]+)"
M3 = re.escape("]<]minimax[>[")
NO_VALUE = object()


def token(word):
    return re.escape(f"<|{word}|>")


def json_arguments(text, at, schema, end):
    return json.JSONDecoder().raw_decode(text, at)


def tagged(opener, closer, padding=""):
    """A closer ends a value only before the next argument or the end of the call."""

    def read(text, at, schema, end):
        opens = re.sub(r"\?P<\w+>", "?:", opener)
        argument = rf"\s*{opener}{padding}(?P<value>.*?){padding}{closer}(?=\s*(?:{opens}|{end}))"
        arguments = {}
        while found := re.compile(argument, re.S).match(text, at):
            arguments[found["key"]] = typed(found["value"], schema["properties"][found["key"]])
            at = found.end()
        return arguments, at

    return read


def types_of(schema):
    return {branch["type"] for branch in schema.get("anyOf", [schema])}


def typed(text, schema):
    """A string where one is wanted, but null for `null`. Otherwise JSON, or Python's literal."""
    if "null" in types_of(schema) and text in ("null", "None"):
        return None
    if "string" in types_of(schema):
        return text
    try:
        return json.loads(text)
    except ValueError:
        return ast.literal_eval(text)


def elements(text, at, schema, end):
    """An element holds others where the schema wants a container."""
    found = []
    while opener := re.compile(rf"{M3}<([\w-]+)>").match(text, at):
        key, at = opener[1], opener.end()
        inner = schema["items"] if "items" in schema else schema["properties"][key]
        closer = re.compile(rf"{M3}</{key}>(?=\s*{M3})")
        if types_of(inner) & {"object", "array"}:
            value, at = elements(text, at, inner, end)
        else:
            value = typed(text[at : closer.search(text, at).start()], inner)
        at = closer.search(text, at).end()
        found.append((key, value))
    return [value for _, value in found] if "items" in schema else dict(found), at


def python_arguments(text, at, schema, end):
    for bracket in re.compile(r"\)").finditer(text, at):
        try:
            call = ast.parse("f" + text[at : bracket.end()], mode="eval").body
        except SyntaxError:
            continue
        return {each.arg: ast.literal_eval(each.value) for each in call.keywords}, bracket.end()
    raise ValueError("the call does not end")


def braced(quote):
    """JSON, but for bare keys, and raw strings between two tokens."""
    quote = re.escape(quote)
    piece = re.compile(rf"{quote}(.*?){quote}|([\w-]+):|[][{{}},]|[\w.+-]+", re.S)

    def read(text, at, schema, end):
        written, depth = "", 0
        while (found := piece.match(text, at)) and (depth or not written):
            string, key = found.groups()
            written += f'"{key}":' if key else found[0] if string is None else json.dumps(string)
            depth += (found[0] in "{[") - (found[0] in "}]")
            at = found.end()
        return json.loads(written), at

    return read


def invokes(wrapper, prefix=""):
    parameter = tagged(f'<{prefix}parameter name="(?P<key>[^"]+)"[^>]*>', f"</{prefix}parameter>")
    head, end = f'<{prefix}invoke name="{NAME}">', f"</{prefix}invoke>"
    return f"<{wrapper}>", head, parameter, end, f"</{wrapper}>"


def functions(wrapper, padding):
    parameter = tagged(r"<parameter=(?P<key>[^>]+)>", "</parameter>", padding)
    return "", rf"<{wrapper}>\s*<function={NAME}>", parameter, rf"</function>\s*</{wrapper}>", ""


def deepseek(head, end=""):
    head, end = f"<｜tool▁call▁begin｜>{head}", f"{end}<｜tool▁call▁end｜>"
    return "<｜tool▁calls▁begin｜>", head, json_arguments, end, "<｜tool▁calls▁end｜>"


ENVELOPE = rf'\{{"(?:tool_)?name": "{NAME}", "(?:arguments|parameters)": '
OPEN, CLOSE, SEP = token("open"), token("close"), token("sep")

# Before the calls, a call's head, its arguments, its end, and after the calls.
FORMATS = {
    "hermes": ("", rf"<tool_call>\s*{ENVELOPE}", json_arguments, r"\}\s*</tool_call>", ""),
    "llama3_json": ("", ENVELOPE, json_arguments, r"\};?", ""),
    "mistral_array": (r"\[TOOL_CALLS\]\[", ENVELOPE, json_arguments, r"\},?", r"\]"),
    "command": (
        token("START_ACTION") + r"\[",
        ENVELOPE,
        json_arguments,
        r"\},?",
        r"\]" + token("END_ACTION"),
    ),
    "granite": (token("tool_call") + r"\[", ENVELOPE, json_arguments, r"\},?", r"\]"),
    "phi4_mini": (
        token("tool_call") + r"\[",
        ENVELOPE,
        json_arguments,
        r"\},?",
        r"\]" + token("/tool_call"),
    ),
    "mistral_args": ("", rf"\[TOOL_CALLS\]{NAME}\[ARGS\]", json_arguments, "", ""),
    "deepseek_v31": deepseek(f"{NAME}<｜tool▁sep｜>"),
    "deepseek_v3": deepseek(f"function<｜tool▁sep｜>{NAME}\n```json\n", "```"),
    "kimi_k2": (
        token("tool_calls_section_begin"),
        rf"{token('tool_call_begin')}functions\.{NAME}:\d+{token('tool_call_argument_begin')}",
        json_arguments,
        token("tool_call_end"),
        token("tool_calls_section_end"),
    ),
    "harmony": (
        "",
        rf"{token('channel')}commentary to=functions\.{NAME} "
        rf"{token('constrain')}json{token('message')}",
        json_arguments,
        f"(?:{token('end')}{token('start')}assistant)?",
        "",
    ),
    "functionary": ("", f"<function={NAME}>", json_arguments, "</function>", ""),
    "react": ("", f"Action: {NAME}\nAction Input: ", json_arguments, "", ""),
    "qwen_xml": functions("tool_call", "\n"),
    "seed_xml": functions("seed:tool_call", ""),
    "glm": (
        "",
        f"<tool_call>{NAME}(?=<)",
        tagged("<arg_key>(?P<key>[^<]+)</arg_key><arg_value>", "</arg_value>"),
        "</tool_call>",
        "",
    ),
    "claude_xml": invokes("function_calls"),
    "minimax_m2": invokes("minimax:tool_call"),
    "dsml": invokes("｜DSML｜tool_calls", "｜DSML｜"),
    "kimi_k3": (
        f"{OPEN}tools{SEP}",
        f'{OPEN}call tool="{NAME}"[^<]*{SEP}',
        tagged(f'{OPEN}argument key="(?P<key>[^"]+)"[^<]*{SEP}', f"{CLOSE}argument{SEP}"),
        f"{CLOSE}call{SEP}",
        f"{CLOSE}tools{SEP}",
    ),
    "minimax_m3": (
        f"{M3}<tool_call>",
        f'{M3}<invoke name="{NAME}">',
        elements,
        f"{M3}</invoke>",
        f"{M3}</tool_call>",
    ),
    "pythonic": (
        token("tool_call_start") + r"\[",
        NAME,
        python_arguments,
        ",?",
        r"\]" + token("tool_call_end"),
    ),
    "gemma4": ("", rf"<\|tool_call>call:{NAME}", braced('<|"|>'), r"<tool_call\|>", ""),
    "function_gemma": (
        "",
        f"<start_function_call>call:{NAME}",
        braced("<escape>"),
        "<end_function_call>",
        "",
    ),
}


def calls_in(text, schemas):
    """The first format that all of the text is in, and its calls; or None."""
    for name, row in FORMATS.items():
        try:
            return name, _read(text, schemas, *row)
        except (AttributeError, KeyError, SyntaxError, ValueError):
            continue
    return None


def _read(text, schemas, before, head, read_arguments, end, after):
    calls, at = [], re.match(before, text).end()
    while found := re.compile(rf"\s*{head}").match(text, at):
        arguments, at = read_arguments(text, found.end(), schemas[found["name"]], end)
        calls.append((found["name"], arguments))
        at = re.compile(rf"\s*{end}").match(text, at).end()
    if not (calls and re.compile(rf"\s*{after}").fullmatch(text, at)):
        raise ValueError("there is more than calls")
    return calls
