"""The way in which a model writes tool calls, learnt from its chat template."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import product
from typing import Any

from jsonladder._native import _FormatRow

_PARAMETERS, _TOOLS, (_ANSWER, _REASONING), _ARGUMENTS = _FormatRow.probes()
# Templates read the reasoning from one of these keys.
_REASONED = dict.fromkeys(["reasoning_content", "reasoning", "thinking"], _REASONING)


class Format:
    """A model's markers for calls, reasoning and the end of its turn. Pass it as `format=`."""

    __module__ = "jsonladder"

    __slots__ = ("_row",)

    def __init__(self, row: _FormatRow) -> None:
        if not isinstance(row, _FormatRow):
            raise TypeError("get a Format from Format.learn(tokenizer)")
        self._row = row

    @classmethod
    def learn(cls, tokenizer: Any) -> Format:
        """The format that `tokenizer.apply_chat_template` writes.

        Raises ValueError, with what the template rendered, if its calls cannot be read back.
        """
        return cls(_learn(tokenizer, may_be_listed=True))

    @property
    def name(self) -> str:
        """That of the listed format that it turned out to be, or else "learnt"."""
        return self._row.stored()[0]

    def __repr__(self) -> str:
        return f"<Format {self.name}>"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Format) and self._row == other._row

    def __hash__(self) -> int:
        return hash(self.name)

    def __getstate__(self) -> Any:
        return self._row.stored()

    def __setstate__(self, state: Any) -> None:
        self._row = _FormatRow(state)


def _learn(tokenizer: Any, *, may_be_listed: bool) -> _FormatRow:
    if not hasattr(tokenizer, "apply_chat_template"):
        raise TypeError(f"Format.learn takes a tokenizer, not {type(tokenizer).__name__}")
    parameters = json.loads(_PARAMETERS)
    functions = [
        {"name": name, "description": "A tool.", "parameters": parameters} for name, _ in _TOOLS
    ]

    def render(*turn: dict[str, Any]) -> str:
        text: str = tokenizer.apply_chat_template(
            [{"role": "user", "content": "Go."}, *turn],
            tools=[{"type": "function", "function": function} for function in functions],
            tokenize=False,
            add_generation_prompt=not turn,
        )
        return text

    # A template may raise anything: its engine's errors, or Python's.
    try:
        prompt, answer = render(), render({"role": "assistant", "content": _ANSWER} | _REASONED)
    except Exception as error:
        raise ValueError(f"the chat template cannot render a turn with tools: {error}") from error
    sample = None
    for calls, check in _call_samples(render):
        if row := _FormatRow.learn(prompt, answer, calls, check, may_be_listed):
            return row
        sample = _FormatRow.turn_of(prompt, check) if sample is None else sample
    if sample is None or _TOOLS[0][0] not in sample:
        raise ValueError(
            f"the chat template writes no tool calls. It rendered: {sample or answer!r}"
        )
    raise ValueError(f"the calls of the chat template cannot be read back. It rendered: {sample!r}")


def _call_samples(render: Callable[..., str]) -> Iterator[list[str]]:
    """Templates differ in how many calls they take, and in how they want the arguments."""
    encodings: list[Callable[[str], Any]] = [json.loads, str]
    for count, encode, content in product([2, 1], encodings, ["", None]):
        turns = [
            {"role": "assistant", "content": content, "tool_calls": _calls(encode(one))[:count]}
            for one in _ARGUMENTS
        ]
        with suppress(Exception):
            yield [render(turn) for turn in turns]


def _calls(arguments: Any) -> list[dict[str, Any]]:
    return [
        {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name, id in _TOOLS
    ]
