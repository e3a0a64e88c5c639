"""The half of an adapter that writes requests: schemas, tools, their results and the history."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

from jsonladder._agents.ask import awaited
from jsonladder._agents.guard import rejection
from jsonladder._agents.reply import Message, Reply, ToolCall
from jsonladder._agents.toolbox import CheckedCall, Toolbox, ToolOutput
from jsonladder._errors import SchemaError
from jsonladder._lowering import lower
from jsonladder._lowering.dialects import Dialect
from jsonladder._native import Result
from jsonladder.providers._claude import rejects_forced_tools
from jsonladder.providers._content import ToolContent, content_of
from jsonladder.providers._reader import Reader
from jsonladder.providers._tools import Strict, Tool, ToolLowerer
from jsonladder.providers._wire import Json, as_object, echoed_name, echoed_object


class Writer(Reader):
    """What goes to an SDK is typed `Any`: each SDK has types of its own, and none is imported."""

    engines: ClassVar[Mapping[str, Dialect]] = {}
    """The dialects that `engine=` can name."""
    tool_names: ClassVar[str] = "[A-Za-z0-9_-]{1,64}"
    """A regular expression for the names that the API takes."""
    has_namespaces: ClassVar[bool] = False
    """Whether the API groups tools. If not, a tool in a namespace is sent under an alias."""
    auto_limits: ClassVar[Mapping[str, int]] = {}
    """Limits on strict tools that only some of the API's models have. "auto" keeps to them."""
    token_settings: ClassVar[tuple[str, ...]] = ("max_tokens",)
    """Where a request may limit a reply's tokens, as dotted paths; the usual place first."""

    def lower(self, schema: Any, *, engine: str | None = None) -> Json:
        """The part of `schema` that the API enforces, with the rest moved into descriptions.

        Raises SchemaError, with the place, for a shape that the API cannot express.
        """
        dialect = self.dialect_for(engine)
        return lower(schema, dialect, object_root=dialect.object_root)

    def dialect_for(self, engine: str | None) -> Dialect:
        """The dialect of a served engine or, for None, of the API itself."""
        if engine is None:
            return self.dialect
        if not self.engines:
            raise ValueError("engine= is for servers that are reached through openai_chat")
        if engine not in self.engines:
            raise ValueError(f"engine must be one of {', '.join(self.engines)}, not {engine!r}")
        return self.engines[engine]

    def output_format(self, schema: Any, *, engine: str | None = None) -> Any:
        """The request's setting that holds the reply's text to `schema`."""
        return self.write_format(self.lower(schema, engine=engine))

    def tool(
        self,
        name: str,
        schema: Any,
        description: str = "",
        *,
        strict: Strict = True,
        engine: str | None = None,
    ) -> Any:
        """An entry for the request's `tools`. Without `strict`, any shape can be sent."""
        lowerer = ToolLowerer(self.dialect_for(engine), strict, self.auto_limits)
        return self.write_tools([lowerer.tool(self._checked_name(name), schema, description)])[0]

    def tools(
        self, toolbox: Toolbox, *, strict: Strict = True, engine: str | None = None
    ) -> list[Any]:
        """The request's `tools`, checked against the limits that hold for them together.

        With `strict="auto"`, each tool is strict if the API can take it so.
        """
        if not isinstance(toolbox, Toolbox):
            kind = type(toolbox).__name__
            raise TypeError(f"tools takes a Toolbox, not {kind}; pass Toolbox(tools)")
        lowerer = ToolLowerer(self.dialect_for(engine), strict, self.auto_limits)
        return self.write_tools(
            [
                self._named(lowerer.tool(name, schema, toolbox.descriptions.get(name, "")), toolbox)
                for name, schema in toolbox.schemas.items()
            ]
        )

    def _named(self, tool: Tool, toolbox: Toolbox) -> Tool:
        """`tool` under a name that the API takes, and that `toolbox` maps back."""
        namespace, _, own = tool.name.partition(".")
        if self.has_namespaces and self._takes(namespace) and self._takes(own):
            about = toolbox.namespaces.get(namespace) or f"The tools of {namespace}."
            return replace(tool, name=own, namespace=namespace, namespace_description=about)
        if self._takes(tool.name):
            return tool
        return replace(tool, name=self._checked_name(toolbox.aliases[tool.name]))

    def _takes(self, name: str) -> bool:
        return bool(re.fullmatch(self.tool_names, name))

    def _checked_name(self, name: str) -> str:
        if not self._takes(name):
            raise SchemaError(
                f"{self.title} takes tool names of the form {self.tool_names}, not {name!r}"
            )
        return name

    def tool_result(self, call: ToolCall, output: Any) -> Any:
        """The answer to a call that ran.

        `output` is text, an MCP result, the API's own content blocks, or data, which may hold
        Pydantic models, dataclasses and dates.
        """
        return self.write_result(call, content_of(output))

    def tool_error(self, call: ToolCall, result: Result[Any] | str) -> Any:
        """The answer to a call that `guard` refused, or that failed with the given message."""
        message = result if isinstance(result, str) else rejection(result)
        return self.write_result(call, content_of(message, is_error=True))

    def follow_up(self, reply: Reply, answers: Iterable[Any] = ()) -> list[Any]:
        """What to append to the history: the model's whole turn, then an answer to each call.

        An answer is a ToolOutput, or comes from `tool_result` or `tool_error`.
        """
        answers = list(answers)
        # A toolbox takes an alias for its name, and mends one. A caller's own table may not.
        names = {
            name: self._taken_name(answer.call.name)
            for call, answer in zip(reply.tool_calls, answers, strict=False)
            if isinstance(answer, ToolOutput) and answer.call.arguments is call.arguments
            for name in (call.name, self._taken_name(call.name))
        }
        written = list(map(self._written, answers))
        if len(written) != len(reply.tool_calls):
            raise ValueError(
                f"the reply has {len(reply.tool_calls)} tool calls but {len(written)} answers "
                "were given; answer each call with tool_result or tool_error"
            )
        return self._turn(reply, names) + (self.write_answers(written) if written else [])

    def _taken_name(self, name: str) -> str:
        return name if self._takes(name) else echoed_name(name)

    def _written(self, answer: Any) -> Any:
        if isinstance(answer, CheckedCall | str):
            raise TypeError(
                "an answer comes from toolbox.run, tool_result or tool_error, "
                f"and cannot be a {type(answer).__name__}"
            )
        if not isinstance(answer, ToolOutput):
            return answer
        call = replace(answer.call, name=self._taken_name(answer.call.name))
        return (self.tool_result if answer.ok else self.tool_error)(call, answer.output)

    def _turn(self, reply: Reply, names: Mapping[str, str] | None = None) -> list[Message]:
        """`names` has new names for the calls. One with none gets one that the API takes."""
        if reply.objection:  # The server kept nothing of it but the text.
            turn = [{"role": "assistant", "content": reply.text}] if reply.text.strip() else []
            return self.write_messages(turn)
        if reply.raw is None:
            raise ValueError(f"follow_up needs a Reply from {self!r}.read or its Accumulator")
        self.read(reply.raw)  # Raises for the reply of another API.
        turn = self.write_turn(as_object(reply.raw))
        _respell_names(turn, {"": echoed_name(""), **(names or {})})
        calls = [
            ToolCall(call.id, echoed_name(call.name), dict(echoed_object(call.arguments)))
            for call in reply.tool_calls
            if call.source is not None
        ]
        return self.write_recovered(turn, reply.text, calls) if calls else turn

    def retry_messages(self, reply: Reply, feedback: str) -> list[Any]:
        """What `ask` appends to the history to have the model answer again.

        That is nothing for a reply that failed through no fault of the model's.
        """
        if reply.stop == "failed" and not reply.objection:
            return []
        return self._turn(reply) + self._feedback(reply, feedback)

    def _feedback(self, reply: Reply, feedback: str) -> list[Message]:
        if reply.tool_calls:
            return self.write_answers([self.tool_error(c, feedback) for c in reply.tool_calls])
        if self.resumes(reply):
            return []
        return self.write_messages([{"role": "user", "content": feedback}])

    @abstractmethod
    def write_turn(self, response: Json) -> list[Message]:
        """The model's turn in `response` as history, with its reasoning and signatures."""

    def write_recovered(
        self, turn: list[Message], text: str, calls: list[ToolCall]
    ) -> list[Message]:
        """What `write_turn` gave, with `text` and `calls` in place of the text that held both."""
        raise NotImplementedError(f"{self!r} has no write_recovered method to send such calls back")

    def write_messages(self, messages: list[Message]) -> list[Message]:
        """`{"role", "content"}` messages in the API's form. One in that form stays as it is."""
        return messages

    def write_format(self, schema: Json) -> Any:
        """What `output_format` gives, from the lowered schema."""
        raise self._lacks("structured output")

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        """What `tools` gives."""
        raise self._lacks("tools")

    def write_result(self, call: ToolCall, content: ToolContent) -> Json:
        """What `tool_result` and `tool_error` give."""
        raise self._lacks("tools")

    def write_answers(self, answers: list[Json]) -> list[Message]:
        """The messages that carry the results of one turn's calls."""
        return answers

    def with_format(self, request: Json, output_format: Any) -> Json:
        """A copy of `request` with the setting that `output_format` gave."""
        raise self._lacks("structured output")

    def with_json_mode(self, request: Json) -> Json:
        """A copy of `request` that asks for JSON of any shape."""
        raise self._lacks("JSON mode")

    def with_tool(self, request: Json, tool: Json) -> Json:
        """A copy of `request` with one more entry in its tools."""
        return request | {"tools": [*(request.get("tools") or ()), tool]}

    def with_forced_tool(self, request: Json, name: str, engine: str | None) -> Json:
        """A copy of `request` that makes the model call `name`, unless it has a choice already."""
        return request

    def can_force_tool(self, model: str, request: Json) -> bool:
        """Whether the API takes a forced tool from this request. If not, the prompt asks for it."""
        thinking = request.get("thinking") or (request.get("extra_body") or {}).get("thinking")
        thinks = isinstance(thinking, Mapping) and thinking.get("type") != "disabled"
        return not thinks and not rejects_forced_tools(model)

    def resumes(self, reply: Reply) -> bool:
        """Whether sending the turn back, and nothing else, makes the model carry on."""
        return False

    def stored_as(self, reply: Reply, request: Json) -> Json | None:
        """The setting that stands for the history up to `reply`, where the server keeps it."""
        return None

    def send(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        """Call the SDK, and return its response or, for `stream=True`, its events."""
        raise NotImplementedError(f"{self!r} has no send method, so it makes no model")

    async def asend(self, client: Any, model: str, messages: list[Message], request: Json) -> Any:
        """`send`, for `aask`."""
        return await awaited(self.send(client, model, messages, request))

    def _lacks(self, feature: str) -> ValueError:
        return ValueError(f"{self.title} has no {feature}; via='prompt' works without")


def _respell_names(node: Any, names: Mapping[str, str]) -> None:
    """In every API's history, a call is an object with a name beside its arguments."""
    if isinstance(node, dict) and not node.keys().isdisjoint(("arguments", "input", "args")):
        if isinstance(name := node.get("name"), str) and name in names:
            node["name"] = names[name]
    elif isinstance(node, dict | list):
        for item in node.values() if isinstance(node, dict) else node:
            _respell_names(item, names)
