"""The readers of a call's arguments. Each raises ValueError if they do not end.

`end` is a pattern for the markers that can follow the arguments.
"""

import ast
import json
import re
from typing import NamedTuple

M3 = re.escape("]<]minimax[>[")


class Arguments(NamedTuple):
    values: dict | list
    end: int
    lacks_closer: bool = False


def _expect(found):
    if not found:
        raise ValueError("the value does not end")
    return found


def json_arguments(text, at, schema, end):
    return Arguments(*json.JSONDecoder().raw_decode(text, at))


def tagged(opener, closer, padding=""):
    """A closer ends a value only before the next argument or the end of the call. Either of those
    also ends a value that has lost its closer."""

    def read(text, at, schema, end):
        follows = "(?:" + re.sub(r"\?P<\w+>", "?:", opener) + f"|{end})"
        closed = rf"(?P<closer>{closer})(?=\s*(?:{follows}|\Z))"
        content = rf"\s*{opener}{padding}(?P<value>.*?){padding}"
        argument = rf"{content}(?:{closed}|(?={follows}))"
        # Failing that, the call has lost its end.
        before_prose = rf"{content}(?P<closer>{closer})"
        values, lacks_closer = {}, False
        while re.compile(rf"\s*{opener}").match(text, at):
            found = re.compile(argument, re.S).match(text, at)
            found = found or _expect(re.compile(before_prose, re.S).match(text, at))
            value = found["value"] if found["closer"] or padding else found["value"].rstrip()
            values[found["key"]] = typed(value, schema["properties"][found["key"]])
            at, lacks_closer = found.end(), lacks_closer or not found["closer"]
        return Arguments(values, at, lacks_closer)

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
        closer = re.compile(rf"{M3}</{key}>(?=\s*(?:{M3}|{end}|\Z))")
        if types_of(inner) & {"object", "array"}:
            value, at, _ = elements(text, at, inner, end)
        else:
            value = typed(text[at : _expect(closer.search(text, at)).start()], inner)
        at = _expect(closer.search(text, at)).end()
        found.append((key, value))
    return Arguments([value for _, value in found] if "items" in schema else dict(found), at)


def python_arguments(text, at, schema, end):
    for bracket in re.compile(r"\)").finditer(text, at):
        try:
            call = ast.parse("f" + text[at : bracket.end()], mode="eval").body
        except SyntaxError:
            continue
        values = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
        return Arguments(values, bracket.end())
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
        return Arguments(json.loads(written), at)

    return read
