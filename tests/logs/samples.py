"""Tools, and the rows in which logs keep their calls."""

import json

import jsonladder as jl

WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 1}},
    "required": ["city"],
}
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
DEFINITIONS = [
    {"type": "function", "function": {"name": "weather", "parameters": WEATHER}},
    {"type": "function", "function": {"name": "delete_city", "parameters": CITY}},
]
TOOLS = jl.Toolbox(DEFINITIONS)
OSLO = {"city": "Oslo"}
GOOD, BAD, UNKNOWN = ("weather", OSLO), ("weather", OSLO | {"days": 0}), ("launch", OSLO)


def hermes(*calls):
    bodies = (json.dumps({"name": name, "arguments": arguments}) for name, arguments in calls)
    return "\n".join(f"<tool_call>\n{body}\n</tool_call>" for body in bodies)


def message(*calls, content=None):
    listed = [
        {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(it)}}
        for n, (name, it) in enumerate(calls)
    ]
    return {"role": "assistant", "content": content} | ({"tool_calls": listed} if calls else {})


def completion(*messages, finish="stop"):
    choices = [
        {"index": index, "message": one, "finish_reason": finish}
        for index, one in enumerate(messages)
    ]
    return {"object": "chat.completion", "model": "m", "choices": choices}


def user(text="Go."):
    return {"role": "user", "content": text}


def causes(batch):
    return [result.cause for result in batch]
