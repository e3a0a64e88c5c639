"""An output parser that sees why the model stopped."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Iterator
from typing import Any, Generic, TypeVar, overload

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import BaseMessage
from langchain_core.output_parsers import BaseTransformOutputParser
from langchain_core.outputs import ChatGeneration, Generation
from pydantic import PrivateAttr

import jsonladder as jl
from jsonladder._agents.checker import OnResult
from jsonladder.integrations.langchain._turn import stop_in
from jsonladder.literals import Stop

T = TypeVar("T")


class Parser(BaseTransformOutputParser[T], Generic[T]):
    """Gives the accepted value, or raises OutputParserException with feedback for the model.

    Streamed, it yields the data so far, unchecked, and last the accepted value. The `options` are
    those of `jsonladder.parse`. `require_stop=False` is for streams that never say why they ended.
    """

    _schema: jl.Schema[Any] | None = PrivateAttr()
    _source: Any = PrivateAttr()
    _options: dict[str, Any] = PrivateAttr()
    _require_stop: bool = PrivateAttr()
    _on_result: OnResult | None = PrivateAttr()

    @overload
    def __init__(self, schema: type[T], **options: Any) -> None: ...
    @overload
    def __init__(self: Parser[Any], schema: object = None, **options: Any) -> None: ...
    def __init__(
        self,
        schema: Any = None,
        *,
        require_stop: bool = True,
        on_result: OnResult | None = None,
        **options: Any,
    ) -> None:
        super().__init__()
        jl.parse("", **options)  # A bad option raises now.
        self._schema = None if schema is None else jl.Schema(schema)
        self._source = schema
        self._options = options
        self._require_stop = require_stop
        self._on_result = on_result

    @property
    def OutputType(self) -> Any:
        return self._source if isinstance(self._source, type) else Any

    @property
    def _type(self) -> str:
        return "jsonladder"

    def get_format_instructions(self) -> str:
        """A sentence for the prompt, with the schema."""
        if self._schema is None:
            return "Answer with one JSON value."
        schema = json.dumps(self._schema.json_schema, ensure_ascii=False)
        return f"Answer with one JSON value that meets this JSON Schema:\n{schema}"

    def parse(self, text: str) -> T:
        return self.parse_result([Generation(text=text)])

    def parse_result(self, result: list[Generation], *, partial: bool = False) -> T:
        generation = result[0]
        metadata = generation.generation_info or {}
        if isinstance(generation, ChatGeneration):
            metadata = metadata | generation.message.response_metadata
        read = jl.parse(str(generation.text), self._schema, stop=stop_in(metadata), **self._options)
        return read.data if partial else self._value(read)

    def _transform(self, input: Iterator[str | BaseMessage]) -> Iterator[T]:
        chunks = _Chunks(self._require_stop)
        stream = jl.stream(map(chunks.text, input), self._schema, stop=chunks.stop, **self._options)
        for snapshot in stream:
            yield from _shown(snapshot)
        yield self._value(stream.result)

    async def _atransform(self, input: AsyncIterator[str | BaseMessage]) -> AsyncIterator[T]:
        chunks = _Chunks(self._require_stop)
        texts = (chunks.text(chunk) async for chunk in input)
        stream = jl.astream(texts, self._schema, stop=chunks.stop, **self._options)
        async for snapshot in stream:
            for shown in _shown(snapshot):
                yield shown
        yield self._value(stream.result)

    def _value(self, result: jl.Result[T]) -> T:
        if self._on_result is not None:
            self._on_result(result)
        if result.ok:
            return result.value
        feedback = result.feedback()
        raise OutputParserException(
            feedback, observation=feedback, llm_output=str(result.text), send_to_llm=True
        ) from result.error


class _Chunks:
    """Takes the text from each chunk, and remembers the stop."""

    def __init__(self, require_stop: bool) -> None:
        self._require_stop = require_stop
        self._is_stop_owed = False
        self._stop: Stop | None = None

    def text(self, chunk: str | BaseMessage) -> str:
        if isinstance(chunk, str):
            return chunk
        # The Responses API has a status from its first chunk on, so the last one counts.
        self._stop = stop_in(chunk.response_metadata) or self._stop
        self._is_stop_owed |= self._require_stop and "model_provider" in chunk.response_metadata
        return str(chunk.text)

    def stop(self) -> Stop:
        return self._stop or ("truncated" if self._is_stop_owed else "complete")


class _ListSoFar(list[Any]):
    """The next step of a chain adds up what it is sent, and must end with the last value alone."""

    def __add__(self, later: Any) -> Any:
        return later


def _shown(snapshot: Any) -> list[Any]:
    """Pieces of a string or a number would be added up too, and show little."""
    if isinstance(snapshot, list):
        return [_ListSoFar(snapshot)]
    return [snapshot] if isinstance(snapshot, dict) else []
