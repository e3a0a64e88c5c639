"""What the pipeline asks of a type, whichever library validates it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any

from jsonladder._lowering.document import Node
from jsonladder._native import Schema, Violation, _printable

Path = tuple[str | int, ...]
LONGEST_MESSAGE = 500


class Model(ABC):
    """A type, with its own validation, which has the last word on a text."""

    hint: Any
    """The type itself, without a TypeAdapter or a Decoder around it."""
    validate: Callable[[str | bytes], Any]
    """Makes the instance from JSON text, or raises `rejection`."""
    rejection: type[Exception] | tuple[type[Exception], ...]
    of_raw_values: Schema[Any] | None = None
    """Gives a call's raw values their types, where the type's own schema would leave one open."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.name = source.__qualname__ if isinstance(source, type) else repr(source)

    def validate_in(self, context: Any, text: str | bytes) -> Any:
        """As `validate`, with the caller's `context=` if the library has a use for one."""
        return self.validate(text)

    @abstractmethod
    def json_schema(self) -> Node:
        """The schema that a model is shown."""

    @abstractmethod
    def explain(self, rejection: Any, data: Any, ours: list[Violation]) -> list[Violation]:
        """What `rejection` says of `data`, in the words of `ours` where the schema agrees."""

    @abstractmethod
    def part(self, path: Path) -> Any:
        """The type of the value at `path`; None where only the JSON Schema tells."""

    @abstractmethod
    def schema_of_instances(self) -> Node:
        """A JSON Schema of what `dump` writes."""

    @abstractmethod
    def _encode(self, instance: Any) -> bytes: ...

    def dump(self, instance: Any) -> bytes | str:
        """The attributes of an instance as JSON, or why there is none."""
        try:
            return self._encode(instance)
        except MemoryError:
            raise
        except Exception as error:  # A computed field may raise anything.
            reason = _printable(f"{type(error).__name__}: {error}")
            return f"The instance cannot be written as JSON: {reason}"

    @abstractmethod
    def _lenient_schema(self) -> Node:
        """A JSON Schema that takes all that the type does."""

    @cached_property
    def lenient(self) -> Schema[Any]:
        """Judges a value before it has ended."""
        return Schema(self._lenient_schema(), formats=False)

    @abstractmethod
    def _schema_as_written(self) -> Node:
        """A JSON Schema that names every key which the type takes, and no value to be converted."""

    @property
    def as_written(self) -> Schema[Any]:
        return Schema(self._schema_as_written(), formats=False)


def shortened(message: str) -> str:
    return message if len(message) <= LONGEST_MESSAGE else message[:LONGEST_MESSAGE] + "..."
