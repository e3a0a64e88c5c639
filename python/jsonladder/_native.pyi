from collections.abc import Callable, Iterable, Mapping, Sequence
from types import GenericAlias
from typing import Any, Generic, Literal, Protocol, TypeAlias, final, overload, type_check_only

from typing_extensions import TypeVar

from jsonladder.literals import Allow, Cause, Conversion, Grade, Kind, Stop, StopWord

_T_co = TypeVar("_T_co", covariant=True, default=Any)
_T = TypeVar("_T")
_Text: TypeAlias = str | bytes | bytearray
_Deny: TypeAlias = Kind | Iterable[Kind]
_Coerce: TypeAlias = bool | Conversion | Iterable[Conversion]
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
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
    **kw: Any,
) -> _T: ...
@overload
def loads(
    s: _Text,
    *,
    schema: object = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
    **kw: Any,
) -> Any: ...
def repair(
    text: _Text,
    *,
    schema: object = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> str: ...
@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[_T]: ...
@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[Any]: ...
@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> list[Result[_T]]: ...
@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: _Deny = (),
    partial: _Partial = "strings",
    coerce: _Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> list[Result[Any]]: ...
@overload
def guard(
    arguments: object,
    schema: _Typed[_T],
    *,
    stop: StopWord | None,
    allow: Allow = "exact",
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[_T]:
    """Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete."""

@overload
def guard(
    arguments: object,
    schema: object,
    *,
    stop: StopWord | None,
    allow: Allow = "exact",
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[Any]:
    """Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete."""

@final
class Fix:
    @property
    def kind(self) -> Kind: ...
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def grade(self) -> Grade | None: ...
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
    def grade(self) -> Grade | None: ...
    @property
    def cause(self) -> Cause | None: ...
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
    def stop(self) -> Stop: ...
    def feedback(self) -> str: ...
    def reject(self, message: str | Exception, cause: str = "rule") -> Result[_T_co]:
        """The same reading, refused by a rule of yours, with `message` as its feedback."""
    def to_dict(self, values: bool = True) -> dict[str, Any]:
        """The result as JSON data, for a log. With `values=False` it holds nothing of the text."""
    def __bool__(self) -> bool: ...
    def __eq__(self, other: object, /) -> bool: ...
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
    def _source(self) -> Any:
        """The type, TypeAdapter or Decoder that it was made from; None for a JSON Schema."""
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
    def to_dict(self) -> dict[str, Any]:
        """The event as JSON data, with the keys "kind", "path" and "value"."""
    @staticmethod
    def _reset() -> Event:
        """The event that takes back all that was shown."""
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
        allow: Allow = "normalized",
        deny: _Deny = (),
        partial: _Partial = "strings",
        coerce: _Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        dialect: object = None,
        context: object = None,
        check_same_thread: bool = True,
    ) -> Stream[_T]: ...
    @overload
    def __new__(
        cls,
        schema: object = None,
        *,
        allow: Allow = "normalized",
        deny: _Deny = (),
        partial: _Partial = "strings",
        coerce: _Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        dialect: object = None,
        context: object = None,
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
    def close(self, stop: StopWord | None = None) -> Result[_T_co]: ...

@final
class _Lowering:
    """The way back from `sent`, a lowered schema, which `dialect=` stands for."""

    def __new__(cls, sent: Schema[Any], wrapper: str | None, is_certain: bool) -> _Lowering: ...

@final
class _Settings:
    def __new__(cls, schema: object, **options: Any) -> _Settings: ...
    @property
    def has_model(self) -> bool: ...

# A message, its rows, whether those are all, and the input and the row of its example.
_Counted: TypeAlias = tuple[str, int, bool, int, int]
# A path, a keyword, its count, and the commonest offending values with theirs.
_Fault: TypeAlias = tuple[str, str, _Counted, list[tuple[str, _Counted]]]
_ByName: TypeAlias = list[tuple[str, int]]
_Counts: TypeAlias = tuple[_ByName, _ByName, _ByName, list[_Fault]]

@final
class _Tally:
    """Counts of rows, in all and by group."""

    @property
    def carried(self) -> list[int]:
        """For each carried field, the rows that have it."""
    @property
    def stops(self) -> int:
        """The lines that have the field for the stop."""
    @property
    def group_count(self) -> int:
        """The number of groups."""
    def take(self, later: _Tally) -> None:
        """Move the counts of later rows into this one."""
    def counts(self) -> _Counts:
        """By grade, by cause, by fix and by fault."""
    def groups(self) -> list[tuple[bytes, _Counts]]:
        """The label and the counts of each group, in the order of their first rows."""

@final
class _Array:
    """An Arrow array or record batch."""

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        """Its type and its data, as the capsules of the Arrow PyCapsule interface."""

@final
class _Typing:
    """How values become a typed column. `dump` writes an instance as JSON, or says why not."""

    def __new__(
        cls,
        schema: Schema[Any] | None,
        dump: Callable[[Any], bytes | str] | None,
        *,
        enums: bool,
        times: bool,
    ) -> _Typing: ...
    @property
    def is_open(self) -> bool:
        """Whether a value may have members that no column holds."""

@final
class _Verdicts:
    """What became of each text. With `typing`, the typed table is built in the same pass."""

    def __new__(
        cls, texts: object, stops: object, settings: _Settings, workers: int, typing: _Typing | None
    ) -> _Verdicts: ...
    def __len__(self) -> int: ...
    def mask(self) -> list[bool]:
        """Whether each row was accepted."""
    def row(self, row: int) -> tuple[str | bytes | None, Stop]:
        """A row as it was given, and its stop."""
    def result(self, row: int) -> Result[Any] | None:
        """What `parse` gives for a row; None for a null."""
    def values(self, default: object) -> list[Any]:
        """The value of each accepted row, and `default` for each other."""
    def tally(self, groups: Sequence[int] | None) -> _Tally:
        """`groups` has a number for each row, whose little-endian bytes label its group."""
    def table(
        self, typing: _Typing | None, word: Callable[[int], str]
    ) -> tuple[list[_Array], list[tuple[int, str]], int]:
        """The record batches, the rows that do not fit, and how many have unnamed members."""
    def violations(self) -> list[_Array]:
        """Record batches with a row for each violation."""

_Source: TypeAlias = tuple[int, bytes | None]
# The columns line, grade, value and full_json; and each carried field, with its kinds of value.
_Columns: TypeAlias = tuple[_Array, list[tuple[_Array, list[str]]]]
# The accepted records or else their columns, the rejected records, and the counts.
_Sorted: TypeAlias = tuple[bytes, _Columns | None, bytes, _Tally]

@final
class _Checker:
    """Sorts rows for `check`. `fields` hold the reply, its stop and a provider's response."""

    def __new__(
        cls,
        settings: _Settings,
        typing: _Typing | None,
        *,
        fields: tuple[str | None, str | None, str | None],
        carried: Sequence[tuple[str | None, str | None]],
        row_bytes: int,
        writes: tuple[bool, bool],
    ) -> _Checker: ...
    def stop(self) -> None:
        """End the work of every thread at its next row."""
    def lines(self, source: _Source, block: bytes, first_line: int) -> _Sorted:
        """Sort whole lines of JSON Lines."""
    def wrapped_lines(
        self, source: _Source, block: bytes, first_line: int, unwrap: Callable[[bytes], object]
    ) -> _Sorted:
        """The same, with `unwrap` to make an entry of each line that is JSON."""
    def entries(self, source: _Source, entries: Sequence[tuple[int, object]]) -> _Sorted:
        """Sort entries, each with its line."""

def _stop_of(word: str) -> Stop | None:
    """Our name for a provider's word for a stop, in any letter case; None for an unknown one."""

def _count_lines(block: bytes) -> int: ...
def _field_steps(name: str) -> list[str]: ...
def _json_at(line: bytes, field: str) -> bytes | None: ...
def _inert_json(json: bytes) -> bytes: ...
def _printable(text: str) -> str: ...
