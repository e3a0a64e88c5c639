"""A model for `ask`, made of an adapter and its SDK's client."""

from __future__ import annotations

import inspect
from collections.abc import AsyncIterable, Awaitable, Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from jsonladder._agents.ask import Prepared, schema_instruction
from jsonladder._agents.reply import Message, ModelTurn, Reply, ToolCall
from jsonladder._agents.toolbox import Toolbox
from jsonladder._lowering import lowered
from jsonladder._lowering.dialects import UNENFORCED
from jsonladder._lowering.restore import Restorer
from jsonladder._native import Schema
from jsonladder.providers._accumulator import Accumulator
from jsonladder.providers._messages import SYSTEM_ROLES
from jsonladder.providers._wire import Json, as_text
from jsonladder.providers._writer import Writer

Via = Literal["format", "tool", "json", "prompt"]
ANSWER_TOOL = "answer"


@dataclass(frozen=True, slots=True)
class Model:
    """Call it with messages to get a Reply, or an awaitable one if the client is asynchronous."""

    _adapter: Writer
    _accumulator: Callable[..., Accumulator] = field(repr=False)
    _client: Any = field(repr=False)
    name: str
    _request: Json = field(repr=False)  # It may hold headers with keys.
    _via: Via
    _engine: str | None
    _assume_complete: bool
    _sent: Restorer | None = None
    _tools: Toolbox | None = None
    _caller: Literal["user", "ask", "aask"] = "user"

    def __call__(self, messages: list[Message]) -> Any:
        history, request = self._history(messages)
        if self._caller == "aask":
            return self._await(self._adapter.asend(self._client, self.name, history, request))
        try:
            response = self._adapter.send(self._client, self.name, history, request)
            if not inspect.isawaitable(response):
                return self._read(response)
        except Exception as error:
            if reply := self._rejected(error):
                return reply
            raise
        return response if self._caller == "ask" else self._await(response)  # `ask` refuses it.

    async def _await(self, pending: Awaitable[Any]) -> Reply:
        try:
            response = await pending
            if isinstance(response, AsyncIterable):
                response = [event async for event in response]
            return self._read(response)
        except Exception as error:
            if reply := self._rejected(error):
                return reply
            raise

    def _rejected(self, error: Exception) -> Reply | None:
        """For `ask`: the attempt that an exception reports, if the fault was the model's."""
        if self._caller == "user":
            return None
        reply = self._adapter.read_error(error)
        return reply if reply.objection else None

    def _prepare_for_ask(self, schema: Schema[Any], *, is_async: bool) -> Prepared:
        """This model with `schema` in its requests."""
        request, sent, instruction = self._carrying(schema)
        tools = Toolbox({ANSWER_TOOL: schema}) if self._via == "tool" else None
        caller: Literal["ask", "aask"] = "aask" if is_async else "ask"
        model = replace(self, _request=request, _sent=sent, _tools=tools, _caller=caller)
        is_unshown = self._via == "format" and instruction is None
        unshown = self._adapter.lower(schema, engine=self._engine) if is_unshown else None
        return Prepared(model, instruction, self._token_limit(), tools, unshown)

    def _carrying(self, schema: Schema[Any]) -> tuple[Json, Restorer | None, str | None]:
        """The request, the lowering that the reply will answer, and what the prompt must add."""
        adapter, request, engine = self._adapter, self._request, self._engine
        spelled = schema_instruction(schema.json_schema)
        if self._via == "prompt":
            return request, None, spelled
        if self._via == "json":
            request = adapter.with_json_mode(request)
            plan = lowered(schema, UNENFORCED, object_root=True)
            if plan.is_wrapped:  # Most JSON modes write only objects.
                return request, Restorer(UNENFORCED, True), schema_instruction(plan.root)
            return request, None, spelled
        dialect = adapter.dialect_for(engine)
        sent = Restorer(dialect, is_certain=True)
        if self._via == "format":
            request = adapter.with_format(request, adapter.output_format(schema, engine=engine))
            return request, sent, None if dialect.shows_format else spelled
        tool = adapter.tool(ANSWER_TOOL, schema, "Give your answer.", engine=engine)
        request = adapter.with_tool(request, tool)
        if adapter.can_force_tool(self.name, request):
            forced = adapter.with_forced_tool(request, ANSWER_TOOL, engine)
            if forced != request:
                return forced, sent, None
        return request, sent, f"Give your answer by calling the tool `{ANSWER_TOOL}`."

    def _history(self, messages: list[Message]) -> tuple[list[Message], Json]:
        """`messages` in the API's form, with each turn of the model as it was received."""
        adapter, request = self._adapter, self._request
        history: list[Message] = []
        for before, message in zip([None, *messages], messages, strict=False):
            if isinstance(message, ModelTurn) and _is_received(message.reply):
                if stored := adapter.stored_as(message.reply, request):
                    history = [m for m in history if m.get("role") in SYSTEM_ROLES]
                    request = request | stored
                else:
                    history += adapter._turn(message.reply)
            elif isinstance(before, ModelTurn):
                history += adapter._feedback(before.reply, message["content"])
            else:
                history += adapter.write_messages([dict(message)])
        return history, request

    def _token_limit(self) -> tuple[str, int | None]:
        """The setting that limits a reply's tokens, and its value if the request has one."""
        for setting in self._adapter.token_settings:
            value: Any = self._request
            for key in setting.split("."):
                value = value.get(key) if isinstance(value, Mapping) else getattr(value, key, None)
            if isinstance(value, int) and value > 0:
                return setting, value
        return self._adapter.token_settings[0], None

    def _read(self, response: Any) -> Reply:
        settings: Json = {"max_tokens": self._token_limit()[1], "tools": self._tools}
        settings["assume_complete"] = self._assume_complete
        if not self._request.get("stream"):
            return self._answer(self._adapter.read(response, **settings))
        accumulator = self._accumulator(**settings)
        for event in response:
            accumulator.feed(event)
        return self._answer(accumulator.close())

    def _answer(self, reply: Reply) -> Reply:
        """`reply` with the answer as its text, and with what is known of the schema sent."""
        calls = reply.tool_calls if self._caller != "user" and self._via != "prompt" else []
        if calls and self._tools and all(self._tools.resolve(c.name) or not c.name for c in calls):
            reply = replace(reply, text=arguments_text(calls))
        elif calls and reply.stop == "complete":
            reason = "the model called a tool instead of answering"
            reply = replace(reply, stop="paused", reason=reason)
        return replace(reply, _origin=self._sent)


def arguments_text(calls: list[ToolCall]) -> str:
    """The arguments of each call. Several are rivals, so `parse` accepts none of them."""
    return "\n".join(as_text(call.arguments or "{}") for call in calls)


def _is_received(reply: Reply) -> bool:
    return reply.raw is not None or bool(reply.objection)
