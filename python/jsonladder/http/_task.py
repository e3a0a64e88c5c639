"""What one request asks for, and the gate's verdict on a reply to it."""

from __future__ import annotations

import json
import secrets
from collections import OrderedDict
from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import jsonladder as jl
from jsonladder._agents.guard import rejection
from jsonladder._agents.recovery import is_undivided, settled
from jsonladder.http._failure import Failure
from jsonladder.providers._exchanges import Api
from jsonladder.providers._exchanges.base import Call, Mend, member, objects
from jsonladder.providers._wire import Json, whole_object

OnResult = Callable[[jl.Result[Any]], object]

_NOT_RUN = "The call was not run, since another of the same reply was refused. Send it again too."
_MOST_RENAMED = 100_000
_UNMEANT = {"quoted_call", "call_in_reasoning"}


class Settings:
    """The options of a transport, and what has been compiled with them."""

    def __init__(
        self,
        options: Json,
        *,
        max_attempts: int,
        thinking: bool,
        assume_complete: bool,
        on_result: OnResult | None,
    ) -> None:
        if not isinstance(max_attempts, int) or max_attempts < 1:
            raise ValueError(f"max_attempts must be 1 or more, not {max_attempts!r}")
        self.options: Json = jl.Toolbox([], **options)._options  # A bad option raises now.
        self.max_attempts = max_attempts
        self.thinking = thinking
        self.assume_complete = assume_complete
        self.on_result = on_result
        self._stored_as: OrderedDict[str, Any] = OrderedDict()
        self.toolbox = lru_cache(maxsize=256)(self._toolbox)

    def rename(self, known_as: str, stored_as: Any) -> None:
        """A stream keeps its first attempt's id, and the server has the turn under the last's."""
        self._stored_as[known_as] = stored_as
        if len(self._stored_as) > _MOST_RENAMED:
            self._stored_as.popitem(last=False)

    def stored_as(self, known_as: Any) -> Any:
        return self._stored_as.get(str(known_as), known_as)

    def _toolbox(self, definitions: str) -> tuple[jl.Toolbox, dict[str, str]]:
        """The tools, and the fault of each whose schema does not compile. Those take no call."""
        groups: dict[str, dict[str, jl.Toolbox]] = {"": {}}
        faults = {}
        for definition in json.loads(definitions):
            name, namespace = str(definition["name"]), str(definition.pop("namespace", ""))
            try:
                tool = jl.Toolbox([definition])
            except (TypeError, ValueError) as error:
                tool = jl.Toolbox({name: False})
                faults[f"{namespace}.{name}" if namespace else name] = str(error)
            groups.setdefault(namespace, {})[name] = tool
        try:
            plain = groups.pop("").values()
            grouped = jl.Toolbox({key: jl.Toolbox(its.values()) for key, its in groups.items()})
            return jl.Toolbox([*plain, grouped], **self.options), faults
        except ValueError as error:
            raise Failure(400, "bad_tools", str(error)) from None


@lru_cache(maxsize=256)
def _compiled(schema: str) -> jl.Schema[Any]:
    try:
        return jl.Schema(json.loads(schema))
    except jl.SchemaError as error:
        raise Failure(400, "bad_schema", f"no answer can be checked: {error}") from None


@dataclass(frozen=True, slots=True)
class Verdict:
    """On one choice of a reply. Unless there is a `refusal`, it goes to the client mended."""

    reply: jl.Reply
    mend: Mend = field(default_factory=Mend)
    refusal: jl.Result[Any] | None = None
    answers: list[str] = field(default_factory=list)
    """What to tell the model of each call, if it is asked again."""
    unmended_text: str = ""

    @property
    def whole_mend(self) -> Mend:
        """The mend, with the text even if that stays as it is."""
        text = self.mend.text
        return replace(self.mend, text=self.unmended_text if text is None else text)


class Task:
    def __init__(self, api: Api, request: Json, settings: Settings) -> None:
        self.api, self.settings = api, settings
        self.token_limit = api.token_limit(request)
        functions = api.functions(request)
        self.has_tools = bool(functions or request.get("tools"))
        functions = _chosen(functions, request.get("tool_choice") or request.get("function_call"))
        self.toolbox, self._faults = settings.toolbox(json.dumps(functions))
        self.recovers = bool(functions)
        self._custom_tools = api.custom_tools(request)
        wanted = api.output_format(request)
        self.schema: jl.Schema[Any] | None = None
        if member(wanted, "type") in ("json_schema", "json_object"):
            any_json = {"type": "object"} if wanted["type"] == "json_object" else True
            # A streamed answer passes whatever its verdict, and so it does without one.
            with suppress(Failure) if request.get("stream") else nullcontext():
                self.schema = _compiled(json.dumps(wanted.get("schema") or any_json))

    def judge(self, read: jl.Reply, *, is_last: bool, is_streamed: bool) -> Verdict:
        """`read` is as the adapter gives it with no tools. The last attempt may be only prose."""
        reply = self._settled(read)
        functions = [call for call in reply.tool_calls if self._is_function(call)]
        checked = iter(self.toolbox.check(replace(reply, tool_calls=functions)))
        all_checked = [
            next(checked) if self._is_function(call) else self._without_schema(call, reply)
            for call in reply.tool_calls
        ]
        for each in all_checked:
            self._report(each.result)
            if fault := self._faults.get(self._name(each.call)):
                raise Failure(400, "bad_schema", f"a call cannot be checked: {fault}")
        unmeant = [each for each in all_checked if _kinds(each.result) & _UNMEANT]
        meant = [each for each in all_checked if not _kinds(each.result) & _UNMEANT]
        refused = [each for each in meant if not each.ok]
        if refused or (unmeant and not meant and not (is_last and reply.text)):
            answers = [_NOT_RUN if each.ok else rejection(each.result) for each in all_checked]
            return Verdict(reply, refusal=(refused or unmeant)[0].result, answers=answers)
        verdict = self._approved(read, reply, meant, unmeant)
        if self.schema is None or meant or reply.stop in ("refused", "paused", "failed"):
            return verdict
        return self._with_answer(verdict, read, is_streamed)

    def _without_schema(self, call: jl.ToolCall, reply: jl.Reply) -> jl.CheckedCall:
        """A tool that takes free text, or that the API defines, is judged by the stop alone."""
        if call.kind == "custom" and call.name not in self._custom_tools:
            unread = replace(call, arguments=jl.UnreadableArguments(call.arguments))
            return self.toolbox.check(replace(reply, tool_calls=[unread]))[0]
        return jl.CheckedCall(call, jl.guard("{}", True, stop=reply.stop))

    def has_calls(self, read: jl.Reply) -> bool:
        return bool(self._settled(read).tool_calls)

    def _settled(self, read: jl.Reply) -> jl.Reply:
        return settled(
            read,
            self.toolbox if self.recovers else None,
            max_tokens=self.token_limit,
            thinking=self.settings.thinking,
            keeps_kimi_ids=self.api.adapter.takes_any_id,
        )

    def _is_function(self, call: jl.ToolCall) -> bool:
        is_of_toolset = bool(call.namespace) and not self.api.adapter.has_namespaces
        return call.kind in ("function", "legacy") and not is_of_toolset

    def _name(self, call: jl.ToolCall) -> str:
        return self.toolbox.resolve(call.name, call.namespace) or ""

    def _report(self, result: jl.Result[Any]) -> None:
        if self.settings.on_result is not None:
            self.settings.on_result(result)

    def _approved(
        self,
        read: jl.Reply,
        reply: jl.Reply,
        meant: list[jl.CheckedCall],
        unmeant: list[jl.CheckedCall],
    ) -> Verdict:
        functions = [each for each in meant if self._is_function(each.call)]
        recovered = [self._call(each) for each in functions if each.call.source is not None]
        originals = filter(self._is_function, read.tool_calls)
        sent = [
            None if self._is_intact(original, each) else self._call(each)
            for original, each in zip(originals, functions[len(recovered) :], strict=True)
        ]
        reasoning = reply.reasoning.removeprefix(read.reasoning).strip()
        thinking = self.settings.thinking and self.recovers and is_undivided(read)
        quoted = [each for each in unmeant if "call_in_reasoning" not in _kinds(each.result)]
        text = self._with_examples(read, quoted, thinking) if quoted else reply.text
        # Without a call, markup further on is more likely the text's subject than a leak.
        written, left = read.text.strip(), text.strip()
        opens_with_prose = left and not thinking and written.startswith(left.partition("\n")[0])
        if not recovered and (opens_with_prose or left == written):
            return Verdict(reply, Mend(sent=sent), unmended_text=read.text)
        return Verdict(reply, Mend(text, reasoning, recovered, sent))

    def _with_examples(self, read: jl.Reply, quoted: list[jl.CheckedCall], thinking: bool) -> str:
        """The text without its markup, but with the calls that it only quotes where they stood."""
        fixes = [fix for each in quoted for fix in each.result.fixes if fix.kind == "quoted_call"]
        start, end = min(fix.start for fix in fixes), max(fix.end for fix in fixes)
        examples, mark = read.text[start:end], secrets.token_hex()
        hidden = read.text[:start] + mark + read.text[end:]
        text = jl.read_reply(hidden, self.toolbox, stop=read.stop, thinking=thinking).text
        return text.replace(mark, examples) if mark in text else f"{text}\n{examples}"

    def _is_intact(self, original: jl.ToolCall, checked: jl.CheckedCall) -> bool:
        call, arguments = self._call(checked), original.arguments
        is_text = isinstance(arguments, str)
        if is_text and arguments.strip():
            arguments = whole_object(arguments)
        elif self.api.arguments_are_text:
            return False
        is_same = checked.result.grade == "exact" and (arguments or {}) == checked.result.data
        return is_same and call.name == original.name

    def _call(self, checked: jl.CheckedCall) -> Call:
        name = self._name(checked.call)
        namespace, _, own = name.partition(".")
        if namespace not in self.toolbox.namespaces:
            return Call(checked.call.id, name, checked.call.namespace, checked.result._json())
        return Call(checked.call.id, own, namespace, checked.result._json())

    def _with_answer(self, verdict: Verdict, read: jl.Reply, is_streamed: bool) -> Verdict:
        options, reply = dict(self.settings.options), verdict.reply
        del options["independent"]
        if not self.recovers:
            # With no tools, a call in the text is no call, and only the reasoning is moved.
            options["thinking"] = self.settings.thinking and is_undivided(read)
        result = jl.parse(reply.text, self.schema, stop=reply.stop, **options)
        self._report(result)
        if is_streamed or (result.grade == "exact" and result.ok):
            return verdict
        if not result.ok:
            return Verdict(reply, refusal=result)
        reasoning = verdict.mend.reasoning
        if "reasoning" in _kinds(result):
            thinking = options.get("thinking", False)
            reasoning = jl.read_reply(reply.text, stop=reply.stop, thinking=thinking).reasoning
        return Verdict(reply, Mend(result._json(), reasoning))


def _kinds(result: jl.Result[Any]) -> set[str]:
    return set() if result.grade == "exact" else {fix.kind for fix in result.fixes}


def _chosen(functions: list[Json], choice: Any) -> list[Json]:
    """Those that a `tool_choice` lets the model call. Not every server holds it to that."""
    if "none" in (choice, member(choice, "type")):
        return []
    listed = objects(member(member(choice, "allowed_tools") or choice, "tools")) or [choice]
    names = [member(member(each, "function") or each, "name") for each in listed]
    chosen = [each for each in functions if each["name"] in names or "namespace" in each]
    return chosen if any(each["name"] in names for each in chosen) else functions
