from collections.abc import Callable, Mapping, Sequence
from json import dump as dump
from json import dumps as dumps
from types import GenericAlias
from typing import Any, Generic, Literal, Protocol, TypeAlias, final, overload, type_check_only

from typing_extensions import TypeVar

from jsonladder._agents.format import Format
from jsonladder._agents.reply import Fragment, Reply
from jsonladder._agents.toolbox import CheckedCall, Toolbox
from jsonladder.literals import Allow, Cause, Coerce, Deny, Grade, Kind, Stop, StopWord

_T_co = TypeVar("_T_co", covariant=True, default=Any)
_T = TypeVar("_T")
_Text: TypeAlias = str | bytes | bytearray
_Partial: TypeAlias = Literal["strings", "complete", "all"]

__version__: str
_WRITES_OBJECTS_DIRECTLY: bool

@type_check_only
class _Reply(Protocol):
    """A model's reply: its text, and why it stopped."""

    @property
    def text(self) -> str:
        """What the model wrote."""
    @property
    def stop(self) -> str:
        """Why the model stopped."""

@type_check_only
class _TypeAdapter(Protocol[_T_co]):
    """Pydantic's TypeAdapter."""

    def validate_json(self, data: bytes, /) -> _T_co:
        """The instance for a JSON text."""

_Typed: TypeAlias = type[_T] | Schema[_T] | _TypeAdapter[_T]

@overload
def loads(
    s: _Text,
    *,
    schema: _Typed[_T],
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
    **kw: Any,
) -> _T:
    """The value in a model's output, if it needed no guess and meets `schema`.

    Raises DecodeError or ValidationError otherwise. It takes the options of `parse`, and every
    keyword of `json.loads`.
    """

@overload
def loads(
    s: _Text,
    *,
    schema: object = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
    **kw: Any,
) -> Any:
    """The value in a model's output, if it needed no guess and meets `schema`.

    Raises DecodeError or ValidationError otherwise. It takes the options of `parse`, and every
    keyword of `json.loads`.
    """

def repair(
    text: _Text,
    *,
    schema: object = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> str:
    """The accepted value as strict JSON text, with its numbers spelled as they were.

    Raises as `loads` does, and takes the options of `parse`.
    """

@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[_T]:
    """Read a model's output and say what that took. Bad text gives a Result that is not `ok`.

    `stop` is why the model stopped, in our word or a provider's; a Reply brings its own.

    `allow` is the worst grade to accept, or kinds of fix; `deny` has fixes and warnings to refuse.
    `partial` says what to keep of a cut value, and `coerce` which conversions the schema may ask
    for. `thinking` says that the text starts inside a reasoning block, and `latex` that backslashes
    may be LaTeX. `dialect` is the adapter whose lowered schema the text answers. `context` goes to
    Pydantic's validators.
    """

@overload
def parse(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[Any]:
    """Read a model's output and say what that took. Bad text gives a Result that is not `ok`.

    `stop` is why the model stopped, in our word or a provider's; a Reply brings its own.

    `allow` is the worst grade to accept, or kinds of fix; `deny` has fixes and warnings to refuse.
    `partial` says what to keep of a cut value, and `coerce` which conversions the schema may ask
    for. `thinking` says that the text starts inside a reasoning block, and `latex` that backslashes
    may be LaTeX. `dialect` is the adapter whose lowered schema the text answers. `context` goes to
    Pydantic's validators.
    """

@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: _Typed[_T],
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> list[Result[_T]]:
    """A Result for every value in the text, in order. The options are those of `parse`."""

@overload
def parse_all(
    text_or_reply: _Text | _Reply,
    schema: object = None,
    *,
    stop: StopWord | None = None,
    allow: Allow = "normalized",
    deny: Deny = (),
    partial: _Partial = "strings",
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> list[Result[Any]]:
    """A Result for every value in the text, in order. The options are those of `parse`."""

@overload
def guard(
    arguments: object,
    schema: _Typed[_T],
    *,
    stop: StopWord | None,
    allow: Allow = "exact",
    deny: Deny = (),
    coerce: Coerce = False,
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
    deny: Deny = (),
    coerce: Coerce = False,
    thinking: bool = False,
    latex: bool = False,
    dialect: object = None,
    context: object = None,
) -> Result[Any]:
    """Approve a call's arguments only if they are exact JSON, valid, unsuspicious and complete."""

@final
class Fix:
    """One thing that was done to read a text, or a warning about it."""

    @property
    def kind(self) -> Kind:
        """Its name, such as "trailing_comma", as `allow` and `deny` take it."""
    @property
    def start(self) -> int:
        """Where it begins in the text: in characters, or in bytes if UTF-8 bytes were given."""
    @property
    def end(self) -> int:
        """Where it ends. For something that is missing, this equals `start`."""
    @property
    def path(self) -> tuple[str | int, ...]:
        """The keys and indexes that lead to the value that it concerns."""
    @property
    def grade(self) -> Grade | None:
        """The grade that it gives a reading, or None for a warning."""
    @property
    def message(self) -> str:
        """What was found, in words."""
    def __eq__(self, other: object, /) -> bool:
        """Whether every attribute is the same."""
    def __hash__(self) -> int:
        """Equal fixes have the same hash."""

@final
class Result(Generic[_T_co]):
    """The verdict on one text, with the best reading. It is true if the value is accepted."""

    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias:
        """`Result[T]` is for annotations."""
    @property
    def ok(self) -> bool:
        """Whether a whole reply gave a value that needed only allowed fixes and is valid."""
    @property
    def value(self) -> _T_co:
        """The accepted value: an instance, for a type. Raises `error` unless `ok`."""
    @property
    def data(self) -> Any:
        """The best reading as plain data, accepted or not. None if there is none."""
    @property
    def grade(self) -> Grade | None:
        """The worst grade among the fixes, or None if the text holds no JSON.

        From best to worst: exact, extracted, normalized, guessed, truncated.
        """
    @property
    def cause(self) -> Cause | None:
        """Why it is not `ok`, such as "truncated" or "schema". None if it is."""
    @property
    def _kinds(self) -> list[Kind]:
        """The kinds of the fixes and warnings, without a second reading."""
    @property
    def fixes(self) -> list[Fix]:
        """What was done to read the text, in the order of the text."""
    @property
    def warnings(self) -> list[Fix]:
        """What is suspicious, but refuses the value only if `deny` names it."""
    @property
    def violations(self) -> list[Violation]:
        """How the reading breaks the schema: the first 100 ways."""
    @property
    def error(self) -> Exception | None:
        """The exception that `loads` would raise, or None."""
    @property
    def text(self) -> str | bytes:
        """The text that was read."""
    @property
    def stop(self) -> Stop:
        """Why the model stopped, in our word."""
    def feedback(self) -> str:
        """What to tell the model: the cause, then the violations. Empty when `ok`."""
    def items(self, *path: str | int) -> list[Result[Any]]:
        """A Result for each finished element of the array at `path`, judged by itself."""
    def reject(self, message: str | Exception, cause: str = "rule") -> Result[_T_co]:
        """The same reading, refused by a rule of yours, with `message` as its feedback."""
    def _json(self) -> str:
        """`data` as JSON, with each number as it was spelled."""
    def to_dict(self, values: bool = True) -> dict[str, Any]:
        """The result as JSON data, for a log. With `values=False` it holds nothing of the text."""
    def __bool__(self) -> bool:
        """The same as `ok`."""
    def __eq__(self, other: object, /) -> bool:
        """Whether both have the same grade, cause, data, fixes, warnings and violations."""
    def _state(self) -> dict[str, Any]:
        """Every attribute, as plain values."""
    @classmethod
    def _restore(cls, state: Mapping[str, Any]) -> Result[Any]:
        """Open a pickle."""

@final
class Violation:
    """One way in which a value breaks a schema. `str()` gives its path and its message."""

    def __new__(
        cls,
        path: Sequence[str | int],
        keyword: str,
        schema_path: Sequence[str | int],
        message: str,
    ) -> Violation:
        """A violation of a rule of your own."""
    @property
    def path(self) -> tuple[str | int, ...]:
        """The keys and indexes that lead to the value."""
    @property
    def keyword(self) -> str:
        """The keyword that is broken, such as "required"."""
    @property
    def schema_path(self) -> tuple[str | int, ...]:
        """The keys and indexes that lead to that keyword in the schema."""
    @property
    def message(self) -> str:
        """What is wrong, without the path."""

@final
class Schema(Generic[_T_co]):
    """A compiled JSON Schema or type. It is immutable, can be shared by threads, and pickles."""

    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias:
        """`Schema[T]` is for annotations."""
    @overload
    def __new__(
        cls,
        schema: _Typed[_T],
        *,
        formats: bool = True,
        registry: Mapping[str, Any] | None = None,
    ) -> Schema[_T]:
        """Compile a dict, a bool or a type. Raises SchemaError for one that is malformed.

        `formats` says whether `format` is checked. `registry` has, by URI, the documents that
        `$ref` may name: nothing is fetched.
        """
    @overload
    def __new__(
        cls, schema: object, *, formats: bool = True, registry: Mapping[str, Any] | None = None
    ) -> Schema[Any]:
        """Compile a dict, a bool or a type. Raises SchemaError for one that is malformed.

        `formats` says whether `format` is checked. `registry` has, by URI, the documents that
        `$ref` may name: nothing is fetched.
        """
    @property
    def json_schema(self) -> Any:
        """A copy of the JSON Schema, which for a type is the one generated from it."""
    @property
    def _model(self) -> Any:
        """The `Model` of the type that it was made from; None for a JSON Schema."""
    @property
    def formats(self) -> bool:
        """Whether `format` is checked."""
    @property
    def registry(self) -> dict[str, Any]:
        """A copy of the documents that `$ref` may name."""
    def is_valid(self, value: object) -> bool:
        """Whether Python data meets the schema. Raises TypeError for what JSON cannot hold."""
    def is_valid_json(self, text: str | bytes | bytearray) -> bool:
        """Whether the text is exact JSON that meets the schema."""
    def violations(self, value: object) -> list[Violation]:
        """How Python data breaks the schema."""

@final
class Event:
    """One change in a Stream's value."""

    __match_args__ = ("kind", "path", "value")
    @property
    def kind(self) -> Literal["delta", "done", "reset"]:
        """A string grew ("delta"), or a value is finished ("done") or taken back ("reset")."""
    @property
    def path(self) -> tuple[str | int, ...]:
        """The keys and indexes that lead to that value."""
    @property
    def value(self) -> Any:
        """The string's new text, the finished value, or None for a reset."""
    def to_dict(self) -> dict[str, Any]:
        """The event as JSON data, with the keys "kind", "path" and "value"."""
    @staticmethod
    def _reset() -> Event:
        """The event that takes back all that was shown."""
    def __eq__(self, other: object, /) -> bool:
        """Whether every attribute is the same."""

@final
class Stream(Generic[_T_co]):
    """Reads a reply as its chunks arrive. Act only on the Result that `close` gives."""

    @classmethod
    def __class_getitem__(cls, key: Any) -> GenericAlias:
        """`Stream[T]` is for annotations."""
    @overload
    def __new__(
        cls,
        schema: _Typed[_T],
        *,
        allow: Allow = "normalized",
        deny: Deny = (),
        partial: _Partial = "strings",
        coerce: Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        dialect: object = None,
        context: object = None,
        check_same_thread: bool = True,
    ) -> Stream[_T]:
        """The options are those of `parse`.

        With `check_same_thread=False`, several threads may take turns to use it.
        """
    @overload
    def __new__(
        cls,
        schema: object = None,
        *,
        allow: Allow = "normalized",
        deny: Deny = (),
        partial: _Partial = "strings",
        coerce: Coerce = False,
        thinking: bool = False,
        latex: bool = False,
        dialect: object = None,
        context: object = None,
        check_same_thread: bool = True,
    ) -> Stream[Any]:
        """The options are those of `parse`.

        With `check_same_thread=False`, several threads may take turns to use it.
        """
    @property
    def closed(self) -> bool:
        """Whether `close` has been called."""
    def feed(self, chunk: _Text | memoryview) -> None:
        """Take the next piece of the text: `str` or UTF-8 bytes, cut anywhere."""
    def snapshot(self) -> Any:
        """The data so far, unchecked, or None. Do not change it: snapshots share parts."""
    def events(self) -> list[Event]:
        """The events since the last call."""
    def items(self, *path: str | int | Sequence[str | int]) -> list[tuple[int, Result[Any]]]:
        """The elements of the array at `path` that were finished since the last call."""
    @property
    def violations(self) -> list[Violation]:
        """How the text so far has broken the schema, whatever follows."""
    def close(self, stop: StopWord | None = None) -> Result[_T_co]:
        """End the text, and give the Result that `parse` gives for all of it."""

@final
class _Lowering:
    """The way back from `sent`, a lowered schema, which `dialect=` stands for."""

    def __new__(
        cls, lowered: Schema[Any], wrapper: str | None, drops_nulls: bool, is_certain: bool
    ) -> _Lowering:
        """`wrapper` is the key that holds the root, if it was wrapped in an object."""

@final
class _Settings:
    """A schema and the options of `parse`, checked once for many texts."""

    def __new__(cls, schema: object, is_of_old_batch: bool = False, /, **options: Any) -> _Settings:
        """The options are those of `parse`."""

@final
class _CallSettings:
    """What the calls of many rows are held to."""

    def __new__(
        cls,
        gates: Sequence[_Gate],
        omitting_by_null: Sequence[str],
        *,
        format: str | Format | None = None,
        thinking: bool = False,
        needs_call: bool = False,
        formats: bool = True,
    ) -> _CallSettings:
        """The first gate is that of every row which has no Toolbox of its own."""

# A message, its rows, whether those are all, and the input and the row of its example.
_Counted: TypeAlias = tuple[str, int, bool, int, int]
# A tool, a path, a keyword, its count, and the commonest offending values with theirs.
_Fault: TypeAlias = tuple[str, str, str, _Counted, list[tuple[str, _Counted]]]
_ByName: TypeAlias = list[tuple[str, int]]
_ByTool: TypeAlias = list[tuple[str, _ByName, _ByName]]
_Counts: TypeAlias = tuple[
    _ByName, _ByName, _ByName, _ByName, int, list[_Fault], _ByTool, int | None
]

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
    def standards(self) -> int:
        """The lines that have the field for their tools or their label."""
    @property
    def group_count(self) -> int:
        """The number of groups."""
    def mixed_tools(self) -> list[str] | None:
        """The tools whose calls were held to one schema, if that took one of several."""
    def rescues(self, as_flags: bool) -> list[tuple[str, int]]:
        """The options that would get rejected rows accepted, each with the number of those."""
    def take(self, later: _Tally) -> None:
        """Move the counts of later rows into this one."""
    def counts(self) -> _Counts:
        """By grade, cause, fix and warning; the warned; by fault and tool; those without calls."""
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
    ) -> _Typing:
        """`dump` writes an instance as JSON. Without `enums` or `times`, those are strings."""
    @staticmethod
    def of_calls() -> _Typing:
        """That of the calls of a row."""
    @property
    def is_open(self) -> bool:
        """Whether a value may have members that no column holds."""
    @property
    def cells_per_row(self) -> int:
        """The cells that a row has even if it is null."""

@type_check_only
class _Sheet:
    """What became of each row."""

    def __len__(self) -> int:
        """The number of rows."""
    def column(self, name: Literal["ok", "grade", "cause"]) -> list[Any]:
        """That of each row."""
    def row(self, row: int) -> tuple[str | bytes | None, bool, str | None]:
        """A row as text, whether it came as data, and the word for its stop."""
    def values(self, default: object) -> list[Any]:
        """The value of each accepted row, and `default` for each other."""
    def tally(self, groups: Sequence[int] | None, counts_rescues: bool, /) -> _Tally:
        """`groups` has a number for each row, whose little-endian bytes label its group."""
    def table(
        self, typings: Sequence[_Typing], word: Callable[[int], str]
    ) -> tuple[list[_Array], list[tuple[int, str]], int]:
        """The record batches, the rows that do not fit, and how many have unnamed members."""
    def violations(self) -> list[_Array]:
        """Record batches with a row for each violation."""

@final
class _Verdicts(_Sheet):
    """Of answers."""

    def __new__(
        cls,
        texts: object,
        stops: object,
        settings: Sequence[_Settings],
        workers: int,
        typings: Sequence[_Typing],
        labels: tuple[Sequence[int], Sequence[str | None]] | None,
    ) -> _Verdicts:
        """Judges every text. With `typings`, it builds the table in the same pass."""
    def result(self, row: int) -> tuple[Result[Any] | None, tuple[str, str] | None]:
        """What `parse` gives for a row that was read; and a cause and a message in its place."""

@final
class _CallVerdicts(_Sheet):
    """Of tool calls."""

    def __new__(
        cls,
        replies: object,
        stops: object,
        settings: _CallSettings,
        workers: int,
        definitions: object,
        gates: Sequence[int],
    ) -> _CallVerdicts:
        """Judges every row, by its own `definitions` or else by the gate with its number."""
    def details(self, row: int) -> tuple[list[str | None], tuple[Any, str, str, list[Result]]]:
        """The grade and the cause; and the calls, the message, the feedback and their Results."""
    def calls(self) -> list[_Array]:
        """Record batches with a row for each call."""

_Source: TypeAlias = tuple[int, bytes | None]
# The columns line, grade, value and full_json; and each carried field, with its kinds of value.
_Columns: TypeAlias = tuple[_Array, list[tuple[_Array, list[str]]]]
# The accepted records or else their columns for each schema, the rejected records, and the counts.
_Sorted: TypeAlias = tuple[bytes, list[_Columns], bytes, _Tally]

@final
class _TableRows:
    """A stretch of a CSV file."""

    @property
    def size(self) -> int:
        """That of its cells."""

@final
class _CsvReader:
    """Takes a file in chunks, from after its header."""

    def __new__(
        cls, delimiter: str, width: int, columns: Sequence[tuple[str, int]], line: int
    ) -> _CsvReader:
        """`columns` has the name and the place of each that is read, the reply's first."""
    def feed(self, chunk: bytes) -> None:
        """Take more of the file."""
    def rows(self, most: int, has_ended: bool) -> _TableRows | None:
        """The next rows that are whole, if there are any."""

@final
class _Checker:
    """Sorts rows for `check`."""

    def __new__(
        cls, wanted: Sequence[_Settings] | _CallSettings, typings: Sequence[_Typing], given: object
    ) -> _Checker:
        """`given` is the command's Layout. With `typings`, accepted rows become columns."""
    @property
    def has_model(self) -> bool:
        """Whether a type judges some rows, which takes the interpreter."""
    def stop(self) -> None:
        """End the work of every thread at its next row."""
    def lines(self, source: _Source, block: bytes, first_line: int, are_elements: bool) -> _Sorted:
        """Sort whole lines of JSON Lines, or the elements of an array with one on each line."""
    def table(self, source: _Source, rows: _TableRows) -> _Sorted:
        """Sort a stretch of a CSV file."""
    def records(self, source: _Source, batch: object, first_row: int) -> _Sorted:
        """Sort the rows of an Arrow record batch."""

def _definition(definition: object) -> tuple[str, str, list[str]]:
    """A tool's name, its description, and the keys that lead to its parameters, if it has any."""

def _parameters(parameters: object) -> Any:
    """The JSON Schema that a definition's parameters stand for."""

def _aliases(names: Sequence[str]) -> list[str]:
    """For each name, one that every API takes."""

def _is_response(api: str, data: object) -> bool:
    """Whether `data` is a whole response of an API."""

def _read_response(api: str, data: object, stop_of: Callable[[str], str]) -> Reply | str:
    """The Reply, or a str that says what is misshapen."""

def _received(
    api: str, response: object, stop_of: Callable[[str], str], origin: object
) -> tuple[Reply, dict[str, Any]] | None:
    """The Reply with its `raw` and its origin, and the response as a dict, if that is sound."""

def _plain(value: object) -> Any:
    """A copy of `value`, which may be or hold an SDK's objects, as plain data."""

def _is_blank(value: object) -> bool:
    """Whether a value holds nothing, like the objects that some servers put in unused fields."""

def _plain_value(text: str | bytes, otherwise: object) -> Any:
    """The value that `loads` gives in one pass, or else `otherwise`."""

def _parse_any_bracket(text: str | bytes) -> Result[Any]:
    """The best reading of a text in which every bracket starts a value."""

def _stop_of(word: str) -> Stop | None:
    """Our name for a provider's word for a stop, in any letter case; None for an unknown one."""

def _count_lines(block: bytes) -> int:
    """The number of lines in a block of JSON Lines."""

def _field_steps(name: str) -> list[str]:
    """The keys and indexes that a field's name on the command line stands for."""

def _inert_json(json: bytes) -> bytes:
    """The same JSON, with escapes for the characters that a terminal would act on."""

def _printable(text: str) -> str:
    """The text, with escapes for the characters that a terminal would act on."""

def read_reply(
    text: _Text,
    tools: Toolbox | None = None,
    *,
    stop: str | None,
    format: str | Format = "auto",
    thinking: bool = False,
    _omits_by_null: bool = False,
) -> Reply:
    """Divide an open model's raw output into its text, its reasoning and its tool calls.

    `tools` is a Toolbox, whose `check` then grades each call. `stop` says why the model stopped.
    `format` is the format of the calls, by name or as a Format, which is otherwise detected.
    `thinking` says that the prompt opened a reasoning block.
    """

@final
class _FormatRow:
    """The inside of Format."""

    def __new__(cls, stored: tuple[Any, ...]) -> _FormatRow:
        """From what `stored` gave."""
    def __eq__(self, other: object, /) -> bool:
        """Whether it has the same parts."""
    def stored(self) -> tuple[str, *tuple[Any, ...]]:
        """Its name and its other parts, as plain data."""
    @staticmethod
    def probes() -> tuple[str, list[tuple[str, str]], list[str], list[str]]:
        """The parameters, the tools with their calls' ids, the words and the arguments."""
    @staticmethod
    def learn(
        prompt: str, answer: str, calls: str, check: str, may_be_listed: bool
    ) -> _FormatRow | None:
        """The format that reads these samples back."""
    @staticmethod
    def turn_of(prompt: str, sample: str) -> str:
        """The model's turn in a sample."""

@final
class _KnownTools:
    """The schemas of a Toolbox by their names, and the alias of each name."""

    def __new__(cls, schemas: dict[str, Schema[Any]], aliases: dict[str, str] = ...) -> _KnownTools:
        """A name that `aliases` lacks is its own alias."""
    def __getnewargs__(self) -> tuple[Any, ...]:
        """For pickling."""

@final
class _WrittenCalls:
    """A text with its calls. It is pickled as the text and the settings, and read again."""

    def __new__(
        cls,
        text: _Text,
        tools: _KnownTools | None,
        format: str | Format | None,
        thinking: bool,
        was_cut: bool,
        omits_by_null: bool = False,
    ) -> _WrittenCalls:
        """Reads a whole turn."""
    def __getnewargs__(self) -> tuple[Any, ...]:
        """For pickling."""

@final
class CallSource:
    """Where a call stands in the text that it was read from."""

    def __new__(cls, calls: _WrittenCalls, index: int) -> CallSource:
        """For pickling; `read_reply` makes these."""
    def __getnewargs__(self) -> tuple[Any, ...]:
        """For pickling."""
    @property
    def text(self) -> str:
        """The call as it was written, with its markers."""
    @property
    def format(self) -> str | None:
        """The name of the format that it is written in, or None."""

@final
class _Gate:
    """The tools of a Toolbox, with its options."""

    def __new__(
        cls,
        tools: _KnownTools,
        *,
        independent: bool = False,
        for_answer: bool = False,
        **options: Any,
    ) -> _Gate:
        """The options are those of `parse`."""
    def resolve(self, name: str, namespace: str | None) -> str | None:
        """The name of the tool that a call means, or None."""
    def check(self, reply: Reply) -> list[CheckedCall]:
        """A CheckedCall for each call of a Reply."""

def _set_hooks(hooks: Mapping[str, object]) -> None:
    """Takes the mapping from each hook's name to the hook."""

@final
class _ReplyFeed:
    """The inside of ReplyReader."""

    def __new__(cls, tools: Toolbox | None, format: str | Format, thinking: bool) -> _ReplyFeed:
        """One that has read nothing yet."""
    def feed(self, chunk: _Text) -> list[Fragment]:
        """What can be shown now."""
    def close(self, stop: str | None) -> tuple[list[Fragment], Reply]:
        """What was held back, and the Reply."""
