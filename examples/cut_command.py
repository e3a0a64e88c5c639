"""A LangChain agent runs a shell command that was cut off. With `Guard`, it does not.

This needs the extra `[langchain]`. It runs offline and runs no command: a script stands in for a
streaming model that reaches its token limit, and the tool only prints.
"""

from collections.abc import Iterator
from typing import Any

from langchain.agents import create_agent
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessageChunk, BaseMessage
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.outputs import ChatGenerationChunk, ChatResult

from jsonladder.integrations.langchain import Guard

WHOLE = '{"command": "rm -r /srv/app/tmp/cache"}'
CUT = WHOLE[: WHOLE.index("/tmp")]


def shell(command: str) -> str:
    """Run a shell command."""
    print(f"runs: {command}")
    return "exit status 0"


class ScriptedModel(BaseChatModel):
    """Its first call is cut off. Told so, it sends the whole call."""

    streaming: bool = False

    @property
    def _llm_type(self) -> str:
        return "scripted"

    def bind_tools(self, *tools: Any, **settings: Any) -> "ScriptedModel":
        return self

    def _generate(self, *arguments: Any, **settings: Any) -> ChatResult:
        raise NotImplementedError("this model only streams")

    def _stream(self, messages: list[BaseMessage], *_: Any, **__: Any) -> Iterator[Any]:
        if messages[-1].text == "exit status 0":
            text, calls, reason = "It is cleared.", [], "stop"
        else:
            arguments, reason = (CUT, "length") if len(messages) == 1 else (WHOLE, "tool_calls")
            call = tool_call_chunk(name="shell", args=arguments, id=f"c{len(messages)}", index=0)
            text, calls = "", [call]
        chunk = AIMessageChunk(content=text, tool_call_chunks=calls)
        yield ChatGenerationChunk(message=chunk, generation_info={"finish_reason": reason})


def main() -> None:
    model = ScriptedModel(streaming=True)
    task: Any = {"messages": "Clear the app's cache."}
    print(f"The model is cut off at: {CUT}")
    print("Without Guard, the agent ", end="")
    create_agent(model, [shell]).invoke(task)
    print("With Guard, it asks again and ", end="")
    create_agent(model, [shell], middleware=[Guard()]).invoke(task)


if __name__ == "__main__":
    main()
