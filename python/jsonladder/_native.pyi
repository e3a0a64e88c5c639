from collections.abc import Callable, Iterable, Mapping, Sequence
from types import GenericAlias
from typing import Any, Generic, Literal, Protocol, TypeAlias, final, overload, type_check_only

from typing_extensions import TypeVar

_T_co = TypeVar("_T_co", covariant=True, default=Any)
_T = TypeVar("_T")
_Text: TypeAlias = str | bytes | bytearray
_Allow: TypeAlias = str | Iterable[str]
_Deny: TypeAlias = str | Iterable[str]
_Coerce: TypeAlias = bool | str | Iterable[str]
_Partial: TypeAlias = Literal["strings", "complete", "all"]

__version__: str

@type_check_only
class _Reply(Protocol):
    @property
    def text(self) -> str: ...
    @property
    def stop(self) -> str: ...

@type_check_only
class _TypeAdapter(Protocol[_T_co]):
    def validate_json(self, data: bytes, /) -> _T_co: ...

_Typed: TypeAlias = type[_T] | Schema[_T] | _TypeAdapter[_T]

@overload
def loads(
    s: _Text,
    *,
    schema: _Typed[_T],
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    **kw: Any,
) -> _T: ...
@overload
def loads(
    s: _Text,
    *,
    schema: object = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    **kw: Any,
) -> Any: ...
def repair(
    text: _Text,
    *,
    schema: object = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
) -> str: ...
@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: str | None = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
) -> Result[_T]: ...
@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: str | None = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
) -> Result[Any]: ...
@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: str | None = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
) -> list[Result[_T]]: ...
@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: str | None = None,
    allow: _Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
) -> list[Result[Any]]: ...

@final
class Fix:
    @property
    def kind(self) -> str: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def grade(self) -> str | None: ...
    @property
    def message(self) -> str: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...

@final
class Result(Generic[_T_co]):
    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias: ...
    @property
    def ok(self) -> bool: ...
    @property
    def value(self) -> _T_co: ...
    @property
    def data(self) -> Any: ...
    @property
    def grade(self) -> str | None: ...
    @property
    def cause(self) -> str | None: ...
    @property
    def fixes(self) -> list[Fix]: ...
    @property
    def warnings(self) -> list[Fix]: ...
    @property
    def violations(self) -> list[Violation]: ...
    @property
    def error(self) -> Exception | None: ...
    @property
    def text(self) -> str | bytes: ...
    @property
    def stop(self) -> str: ...
    def feedback(self) -> str: ...
    def reject(self, message: str | Exception, cause: str = "rule") -> Result[_T_co]:
        """The same reading, refused by a rule of yours, with `message` as its feedback."""
    def to_dict(self, values: bool = True) -> dict[str, Any]:
        """The result as JSON data, for a log. With `values=False` it holds nothing of the text."""
    def __bool__(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
    def _state(self) -> dict[str, Any]: ...
    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Result[Any]: ...

@final
class Violation:
    def __new__(
        cls,
        path: Sequence[str | int],
        keyword: str,
        schema_path: Sequence[str | int],
        message: str,
    ) -> Violation: ...
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def keyword(self) -> str: ...
    @property
    def schema_path(self) -> tuple[str | int, ...]: ...
    @property
    def message(self) -> str: ...

@final
class Schema(Generic[_T_co]):
    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias: ...
    @overload
    def __new__(
        cls,
        schema: _Typed[_T],
        *,
        formats: bool = True,
        registry: Mapping[str, Any] | None = None,
    ) -> Schema[_T]: ...
    @overload
    def __new__(
        cls, schema: object, *, formats: bool = True, registry: Mapping[str, Any] | None = None
    ) -> Schema[Any]: ...
    @property
    def json_schema(self) -> Any: ...
    @property
    def formats(self) -> bool: ...
    @property
    def registry(self) -> dict[str, Any]: ...
    def is_valid(self, value: object) -> bool: ...
    def is_valid_json(self, text: str | bytes | bytearray) -> bool: ...
    def violations(self, value: object) -> list[Violation]: ...

@final
class Event:
    __match_args__ = ("kind", "path", "value")
    @property
    def kind(self) -> Literal["delta", "done", "reset"]: ...
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def value(self) -> Any: ...
    def __eq__(self, other: object, /) -> bool: ...

@final
class Stream(Generic[_T_co]):
    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias: ...
    @overload
    def __new__(
        cls,
        schema: _Typed[_T],
        *,
        allow: _Allow = "normalized",
        deny: _Deny = (),
        partial: _Partial = "strings",
        coerce: _Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        check_same_thread: bool = True,
    ) -> Stream[_T]: ...
    @overload
    def __new__(
        cls,
        schema: object = None,
        *,
        allow: _Allow = "normalized",
        deny: _Deny = (),
        partial: _Partial = "strings",
        coerce: _Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        check_same_thread: bool = True,
    ) -> Stream[Any]: ...
    @property
    def closed(self) -> bool: ...
    def feed(self, chunk: _Text | memoryview) -> None: ...
    def snapshot(self) -> Any: ...
    def events(self) -> list[Event]: ...
    def items(self, *path: str | int | Sequence[str | int]) -> list[tuple[int, Result[Any]]]: ...
    @property
    def violations(self) -> list[Violation]: ...
    def close(self, stop: str | None = None) -> Result[_T_co]: ...

@final
class _Settings:
    def __new__(cls, schema: object, **options: Any) -> _Settings: ...
    @property
    def has_model(self) -> bool: ...

@final
class _Tally:
    @property
    def ids(self) -> int: ...
    @property
    def stops(self) -> int: ...
    def take(self, later: _Tally) -> None: ...
    def grades(self) -> list[tuple[str, int]]: ...
    def causes(self) -> list[tuple[str, int]]: ...
    def fixes(self) -> list[tuple[str, int]]: ...
    def faults(self) -> list[tuple[str, str, str, int, int, int]]: ...

@final
class _Verdicts:
    def __new__(
        cls, texts: object, stops: object, settings: _Settings, workers: int
    ) -> _Verdicts: ...
    def __len__(self) -> int: ...
    def mask(self) -> list[bool]: ...
    def grades(self) -> list[str | None]: ...
    def causes(self) -> list[str | None]: ...
    def row(self, row: int) -> tuple[str | bytes | None, str]: ...
    def result(self, row: int) -> Result[Any] | None: ...
    def values(self, default: object) -> list[Any]: ...
    def tally(self) -> _Tally: ...
    def messages(self) -> list[str | None]: ...
    def json(self) -> tuple[bytes, bytes]: ...

_Source: TypeAlias = tuple[int, bytes | None]
_Sorted: TypeAlias = tuple[bytes, bytes, _Tally]

@final
class _Checker:
    def __new__(
        cls,
        settings: _Settings,
        *,
        fields: tuple[str | None, str | None, str | None],
        stop_words: dict[str, str],
        row_bytes: int,
        has_ids: bool,
        writes: tuple[bool, bool],
    ) -> _Checker: ...
    def lines(self, source: _Source, block: bytes, first_line: int) -> _Sorted: ...
    def wrapped_lines(
        self, source: _Source, block: bytes, first_line: int, unwrap: Callable[[bytes], object]
    ) -> _Sorted: ...
    def entries(self, source: _Source, entries: Sequence[tuple[int, object]]) -> _Sorted: ...

def _stop_of(word: str) -> Literal["complete", "truncated", "refused", "paused", "failed"] | None:
    """Our name for a provider's word for a stop, in any letter case; None for an unknown one."""

def _count_lines(block: bytes) -> int: ...
def _field_steps(name: str) -> list[str]: ...
def _json_at(line: bytes, field: str) -> bytes | None: ...
def _inert_json(json: bytes) -> bytes: ...
def _printable(text: str) -> str: ...
