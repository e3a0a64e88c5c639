"""The exceptions. Each pickles, with its attributes and notes."""

from __future__ import annotations

from json import JSONDecodeError

TYPE_CHECKING = False  # Importing `typing` would double the time that `import jsonladder` takes.
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence
    from typing import Any


class DecodeError(JSONDecodeError):
    """The text gave no acceptable value."""

    __module__ = "jsonladder"

    _command_message: str | None = None
    """`msg`, with its remedy spelled in the command's flags."""

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            # An error in json's words has ours in a note, which takes a second reading.
            if name == "__notes__" and (refused := self.__dict__.pop("_refused", None)) is not None:
                self.__notes__ = refused.error.__notes__
            return self.__getattribute__(name)

    def __reduce__(self) -> tuple[Any, ...]:
        getattr(self, "__notes__", None)
        return type(self), (self.msg, self.doc, self.pos), self.__dict__


class NoJSONError(DecodeError):
    """The text holds no JSON."""

    __module__ = "jsonladder"


class TruncatedError(DecodeError):
    """The text was cut off."""

    __module__ = "jsonladder"


class RepairRefusedError(DecodeError):
    """The value can be read, but only in a way that `allow` or `deny` rules out."""

    __module__ = "jsonladder"


class LimitError(DecodeError):
    """The input passed one of the limits on nesting, size or work."""

    __module__ = "jsonladder"


class NestingLimitError(LimitError, RecursionError):
    """Nesting passed its limit. `json.loads` raises RecursionError here, so this is one too."""


class ValidationError(ValueError):
    """The value breaks its schema, in each of the `violations`."""

    __module__ = "jsonladder"

    def __init__(self, message: str, violations: Iterable[Any] = ()) -> None:
        super().__init__(message)
        self.violations = list(violations)


class SchemaError(ValueError):
    """The schema is malformed, or cannot be expressed where it is needed."""

    __module__ = "jsonladder"

    path: tuple[str | int, ...] = ()
    """The keys and indexes that lead to the fault in the schema."""

    _command_message: str | None = None
    """The message, with a remedy that suits the command."""


class NotASchemaError(SchemaError, TypeError):
    """What was given as a schema is of the wrong type altogether."""


class AttemptsExhausted(Exception):
    """`ask` got no acceptable answer. `attempts` has the Result of each reply."""

    __module__ = "jsonladder"

    replies: Sequence[Any] = ()
    """The Reply of each attempt."""
    usage: Any = None
    """The Usage of all the replies together, or None if none of them has one."""

    def __init__(self, message: str, attempts: Iterable[Any] = ()) -> None:
        super().__init__(message)
        self.attempts = list(attempts)
