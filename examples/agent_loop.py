"""An agent loop in which a cut shell command is refused, and the model sends it again.

Repaired, the first call would delete all of `build`. This runs offline and runs no command:
a script stands in for `client.chat.completions.create`.
"""

from typing import Any

import jsonladder as jl
from jsonladder.providers import openai_chat

SHELL = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS = jl.Toolbox({"shell": SHELL}, descriptions={"shell": "Run a shell command."})
SCRIPT = [
    ('{"command": "rm -r build', "length"),
    ('{"command": "rm -r build/cache/tmp"}', "tool_calls"),
]


def create(messages: list[dict[str, Any]], tools: list[dict[str, Any]]) -> dict[str, Any]:
    turn = sum(message["role"] == "assistant" for message in messages)
    if turn == len(SCRIPT):
        return {"choices": [{"message": {"content": "It is cleared."}, "finish_reason": "stop"}]}
    arguments, finish_reason = SCRIPT[turn]
    function = {"name": tools[0]["function"]["name"], "arguments": arguments}
    message = {"tool_calls": [{"id": f"call_{turn}", "type": "function", "function": function}]}
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


def main() -> list[str]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": "Clear the temporary cache."}]
    commands = []
    for _ in range(10):
        reply = openai_chat.read(create(messages, openai_chat.tools(TOOLS)))
        if not reply.tool_calls:
            print(f"model:   {reply.text}")
            break
        answers = []
        for checked in TOOLS.check(reply):
            print(f"model:   {checked.call.name} {checked.call.arguments}")
            if checked.ok:
                commands.append(checked.arguments["command"])
                print(f"run:     {commands[-1]}")
                answers.append(openai_chat.tool_result(checked.call, "exit status 0"))
            else:
                print(f"refused: {checked.message}")
                answers.append(openai_chat.tool_error(checked.call, checked.result))
        messages += openai_chat.follow_up(reply, answers)
    return commands


if __name__ == "__main__":
    main()
