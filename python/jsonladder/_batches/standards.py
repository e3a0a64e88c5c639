"""What the rows of a batch are held to: schemas, or tools."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from itertools import chain
from typing import TYPE_CHECKING, Any

from jsonladder._batches.columns import labels_in, typing_of, worker_count
from jsonladder._errors import NoJSONError, ValidationError
from jsonladder._native import (
    Result,
    Schema,
    _CallSettings,
    _CallVerdicts,
    _Gate,
    _KnownTools,
    _Settings,
    _stop_of,
    _Typing,
    _Verdicts,
    parse,
)

if TYPE_CHECKING:
    from jsonladder._agents.toolbox import Toolbox

# The defaults by which a pickled batch is read again. 2 stands for those of 0.1 and 0.2.
VERSION = 3
COERCIONS_OF_2 = {
    f"coerced_{it}" for it in ("number", "boolean", "case", "json", "array", "wrapper")
}
_OF_READING = ("format", "thinking", "needs_call", "formats")


class Schemas:
    """One schema, or a mapping from labels to schemas."""

    def __init__(
        self, schema: Any, options: dict[str, Any], is_labelled: bool, version: int = VERSION
    ) -> None:
        if is_labelled and not (isinstance(schema, Mapping) and schema):
            raise TypeError("with schema_by, the schema is a dict from each label to its schema")
        named: Mapping[Any, Any] = schema if is_labelled else {None: schema}
        self.all = {label: _compiled(one, label) for label, one in named.items()}
        self.given: Any = self.all if is_labelled else self.all[None]
        self.names = {label: _name(label) for label in self.all if is_labelled}
        self.options, self.version = options, version

    def settings(self) -> list[_Settings]:
        return [_Settings(one, self.version < VERSION, **self.options) for one in self.all.values()]

    def typings(self, *, enums: bool = True, times: bool = True) -> list[_Typing]:
        return [typing_of(one, enums=enums, times=times) for one in self.all.values()]

    def kept(self, labels: Any) -> list[Any] | None:
        return None if labels is None else list(labels_in(labels, "schema_by"))

    def judge(
        self, texts: Any, stops: Any, labels: Any, workers: int | None, typings: Sequence[_Typing]
    ) -> _Verdicts:
        numbered = None
        if labels is not None:
            numbers = {label: number for number, label in enumerate(self.all)}
            rows = [numbers.setdefault(label, len(numbers)) for label in labels]
            names = [self.names.get(it, None if it is None else _name(it)) for it in numbers]
            numbered = rows, names
        return _Verdicts(texts, stops, self.settings(), worker_count(workers), typings, numbered)

    def result(self, verdicts: Any, row: int) -> Result[Any]:
        found: tuple[Result[Any] | None, Any] = verdicts.result(row)
        result, problem = found
        if result is not None:
            return result if problem is None else result.reject(problem[1], problem[0])
        cause, message = problem
        error = NoJSONError(message, "", 0) if cause == "no_text" else ValidationError(message)
        return _composed(verdicts, row, cause=cause, error=error, feedback=str(error))


class Tools:
    """A Toolbox or what makes one, or None where each row has its own tools."""

    def __init__(self, tools: Any, options: dict[str, Any]) -> None:
        self.toolbox = _toolbox(() if tools is None else tools)
        self.options = {name: value for name, value in options.items() if value is not None}

    def settings(self, own: Iterable[Toolbox] = ()) -> _CallSettings:
        from jsonladder._lowering.dialects import DIALECTS

        reading = {name: value for name, value in self.options.items() if name in _OF_READING}
        by_null = [name for name, dialect in DIALECTS.items() if dialect.all_required]
        return _CallSettings([*map(self._gate, [self.toolbox, *own])], by_null, **reading)

    def _gate(self, toolbox: Toolbox) -> _Gate:
        known = toolbox._known
        if not self.options.get("formats", True):
            schemas = {name: Schema(one, formats=False) for name, one in toolbox.schemas.items()}
            known = _KnownTools(schemas, dict(toolbox.aliases))
        given = {name: value for name, value in self.options.items() if name not in _OF_READING}
        return _Gate(known, **toolbox._options | given)

    def typings(self, *, enums: bool = True, times: bool = True) -> list[_Typing]:
        return [_Typing.of_calls()]

    def kept(self, per_row: Any) -> Any:
        return per_row if per_row is None or _is_arrow(per_row) else list(per_row)

    def judge(
        self, replies: Any, stops: Any, own: Any, workers: int | None, typings: Sequence[_Typing]
    ) -> _CallVerdicts:
        """The core compiles definitions. A row with a Toolbox or with functions has a gate."""
        from jsonladder._agents.toolbox import Toolbox

        known: dict[tuple[int, ...], tuple[int, Toolbox]] = {}
        gates = [0] * len(own) if isinstance(own, list) else []
        for row, tools in enumerate(own if gates else ()):
            if isinstance(tools, list | tuple) and any(map(callable, tools)):
                key = tuple(map(id, tools))
            elif isinstance(tools, Toolbox):
                key = (id(tools),)
            else:
                continue
            if key not in known:
                known[key] = len(known) + 1, _toolbox(tools)
            gates[row] = known[key][0]
        if known:
            own = [None if gate else tools for gate, tools in zip(gates, own, strict=True)]
        settings = self.settings(toolbox for _, toolbox in known.values())
        return _CallVerdicts(replies, stops, settings, worker_count(workers), own, gates)

    def result(self, verdicts: Any, row: int) -> Result[Any]:
        """Only calls in raw text have fixes, since the offsets of others are not into the row."""
        (grade, cause), (calls, message, feedback, results) = verdicts.details(row)
        text = verdicts.row(row)[0]
        text = text.decode(errors="replace") if isinstance(text, bytes) else text
        written = [result for result in results if result.text == text]
        violations = list(chain.from_iterable(result.violations for result in results))
        return _composed(
            verdicts,
            row,
            text=text or "",
            grade=grade,
            cause=cause,
            data=[call | {"arguments": it.data} for call, it in zip(calls, results, strict=True)],
            value=calls,
            fixes=list(chain.from_iterable(result.fixes for result in written)),
            warnings=list(chain.from_iterable(result.warnings for result in written)),
            violations=violations,
            error=ValidationError(message, violations) if cause else None,
            feedback=feedback if cause else "",
        )


def is_per_row(tools: Any) -> bool:
    """Whether `tools` has an entry for each row, and is not one list of tools for all."""
    if isinstance(tools, str | bytes):
        raise TypeError("tools must be a Toolbox, a list of tools, or a column; not a string")
    if isinstance(tools, Mapping):
        return False
    if _is_arrow(tools) or not isinstance(tools, Iterable):
        return _is_arrow(tools)
    return not all(
        isinstance(one, Mapping) or callable(one) or hasattr(one, "model_dump") for one in tools
    )


def _is_arrow(column: Any) -> bool:
    return hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")


def _toolbox(tools: Any) -> Toolbox:
    from jsonladder._agents.toolbox import Toolbox

    return tools if isinstance(tools, Toolbox) else Toolbox(tools)


def _compiled(schema: Any, label: Any) -> Schema[Any] | None:
    try:
        return None if schema is None else Schema(schema)
    except (TypeError, ValueError) as error:
        if label is not None:
            error.add_note(f"That is the schema of the label {label!r}.")
        raise


def _name(label: Any) -> str:
    name = str(label.value if isinstance(label, Enum) else label)
    return name.encode(errors="backslashreplace").decode()


def _composed(verdicts: Any, row: int, **attributes: Any) -> Result[Any]:
    """A Result that no single reading gives."""
    text, _, word = verdicts.row(row)
    stop = None if word is None else _stop_of(word.strip()) or "failed"
    return Result._restore(parse("", stop=stop)._state() | {"text": text or ""} | attributes)
