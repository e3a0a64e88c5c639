"""The functions of the json_repair package, with its signatures and return conventions.

Like that package, these return their best reading even when it is a guess or was cut off.
`jsonladder.parse` tells the two apart from a sure reading.
"""

import os
import re
from typing import Any, Literal, TextIO, TypeAlias, overload

from jsonladder._native import (
    Fix,
    Result,
    Schema,
    _parse_any_bracket,
    _plain_value,
    dumps,
    parse,
    parse_all,
)
from jsonladder.literals import Kind, Options

__all__ = ["JSONReturnType", "from_file", "load", "loads", "repair_json"]

JSONReturnType: TypeAlias = dict[str, Any] | list[Any] | str | float | int | bool | None
_Log: TypeAlias = list[dict[str, str]]
_Mode: TypeAlias = Literal["standard", "salvage"]

_ANY_ARRAY = Schema({"type": "array"})
_DAMAGE: list[Kind] = ["duplicate_key", "suspicious_escape", "swallowed_markup", "split_number"]
_DOUBTS = {"latex", "ambiguous_escape", *_DAMAGE}
_LAST_WORD = re.compile(r"""(?:["'}\]]\s*:|[\[,])\s*([^\W\d][\w ]*)(?:</\w+>)?\Z""")
_CONTEXT_CHARACTERS = 10
_HARDER: Any = object()
_STRING = r'"((?:[^"\\\n]|\\.)*)"'
# Two strings and a colon, where one value should be: `"b":"c"` in `{"a":"b":"c"}`.
_CHAINED_STRINGS = re.compile(rf"{_STRING}( *: *){_STRING}(?=\s*[,}}])")


@overload
def repair_json(
    json_str: str = "",
    return_objects: Literal[False] = False,
    skip_json_loads: bool = False,
    logging: Literal[False] = False,
    json_fd: TextIO | None = None,
    chunk_length: int = 0,
    stream_stable: bool = False,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
    **json_dumps_args: Any,
) -> str: ...
@overload
def repair_json(
    json_str: str = "",
    return_objects: bool = False,
    skip_json_loads: bool = False,
    logging: bool = False,
    json_fd: TextIO | None = None,
    chunk_length: int = 0,
    stream_stable: bool = False,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
    **json_dumps_args: Any,
) -> Any: ...
def repair_json(
    json_str: str = "",
    return_objects: bool = False,
    skip_json_loads: bool = False,
    logging: bool = False,
    json_fd: TextIO | None = None,
    chunk_length: int = 0,
    stream_stable: bool = False,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
    **json_dumps_args: Any,
) -> Any:
    """Return the best reading of `json_str` or `json_fd` as JSON text, or "" when there is none.

    `return_objects` returns the value instead, and `logging` returns `(value, log)`. `strict`
    raises ValueError rather than guess or close a cut text. With a `schema`, the value is
    converted to fit it, and ValueError is raised when it does not fit.

    `skip_json_loads` and `chunk_length` tune that package's speed and memory, and change no
    result here. What `stream_stable` asks for, a cut string kept as far as it goes, always holds.
    """
    text: str | bytes = json_str if json_fd is None else json_fd.read()
    is_usual = schema is None and schema_repair_mode == "standard" and not logging
    if not is_usual or (value := _plain_value(text, _HARDER)) is _HARDER:
        _check_options(strict, schema, schema_repair_mode)
        result = _read(text, strict, schema)
        if result.cause == "no_json" and schema is None:
            return ("", []) if logging else ""
        if result.error is not None:
            raise result.error
        value = result.data if schema is not None else _with_the_rest(result, text, strict)
        if logging:
            return value, _log(result)
    return value if return_objects else dumps(value, **json_dumps_args)


def loads(
    json_str: str,
    skip_json_loads: bool = False,
    logging: bool = False,
    stream_stable: bool = False,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
) -> Any:
    """Return the best reading of a text, or "" when there is none. See `repair_json`."""
    return repair_json(
        json_str, True, False, logging, None, 0, False, strict, schema, schema_repair_mode
    )


def load(
    fd: TextIO,
    skip_json_loads: bool = False,
    logging: bool = False,
    chunk_length: int = 0,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
) -> Any:
    """`loads` for an open file, which is read whole."""
    return loads(
        fd.read(),
        logging=logging,
        strict=strict,
        schema=schema,
        schema_repair_mode=schema_repair_mode,
    )


def from_file(
    filename: str | os.PathLike[str],
    skip_json_loads: bool = False,
    logging: bool = False,
    chunk_length: int = 0,
    strict: bool = False,
    schema: Any = None,
    schema_repair_mode: _Mode = "standard",
) -> Any:
    """`loads` for the UTF-8 file at a path."""
    with open(filename, encoding="utf-8-sig") as fd:
        return load(fd, skip_json_loads, logging, chunk_length, strict, schema, schema_repair_mode)


def _check_options(strict: bool, schema: Any, mode: str) -> None:
    if mode == "salvage":
        # Not a ValueError, which callers catch to mean that the text was bad.
        raise NotImplementedError(
            "schema_repair_mode='salvage' is not supported: jsonladder never drops or invents "
            "data to fit a schema. jsonladder.parse(text, schema).violations says what breaks it"
        )
    if mode != "standard":
        raise ValueError(f"schema_repair_mode must be 'standard', not {mode!r}")
    if strict and schema is not None:
        raise ValueError("strict=True refuses the conversions that schema= makes: pass only one")


def _read(text: str | bytes, strict: bool, schema: Any) -> Result[Any]:
    options: Options = {"allow": "normalized" if strict else "truncated", "partial": "all"}
    if isinstance(schema, dict):
        schema = Schema(schema, formats=False)  # json_repair does not assert formats.
    options["coerce"] = schema is not None
    result = parse(text, schema, **options)
    if not _DOUBTS.isdisjoint(result._kinds):
        # As there, a text that is JSON gives json's value.
        exact = parse(text, schema, **options | {"allow": {"exact", *_DAMAGE}})
        result = exact if exact.ok else result
    is_prose = result.cause == "no_json"
    if result.grade == "truncated" and not strict and (ended := _with_last_word(text)) != text:
        result = parse(ended, schema, **options)
    if is_prose and schema is None:
        # `[1, 2]` in mid-sentence is prose unless an array is asked for; here it beats nothing.
        result = parse(text, _ANY_ARRAY, **options)
    is_piece = (is_prose and result.ok) or "leftover" in result._kinds
    if schema is None and not strict and (is_piece or result.cause == "no_json"):
        whole = _parse_any_bracket(text)
        if whole.ok and (_holds(whole.data, result.data) if is_piece else whole.data):
            return whole
    return result


def _with_the_rest(result: Result[Any], text: str | bytes, strict: bool) -> Any:
    """The data with the keys that lack a value, and with the other values of the text."""
    value = result.data
    if "missing_value" in result._kinds:
        text = _with_every_key(result.text)
        value = _read(text, strict, None).data
    values = _gather(text) if _may_be_one_of_several(result) else []
    return values if len(values) > 1 else values[0] if values and not value else value


def _with_last_word(text: str | bytes) -> str | bytes:
    """`parse` drops a bare word that touches a cut, since it may be half of one."""
    spelled = text if isinstance(text, str) else text.decode("latin-1")
    if not (last := _LAST_WORD.search(spelled[-200:])) or _is_literal_start(last[1]):
        return text
    end = len(spelled) - len(spelled[-200:]) + last.end(1)
    return text[:end] + "," if isinstance(text, str) else text[:end] + b","


def _is_literal_start(word: str) -> bool:
    return any(literal.startswith(word.lower()) for literal in ("true", "false", "null", "none"))


def _holds(whole: Any, piece: Any) -> bool:
    pending = [whole]
    while pending:
        if (value := pending.pop()) == piece:
            return value is not whole
        if isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value
    return False


def _with_every_key(text: str | bytes) -> str | bytes:
    """The text with a value after each `"key":` that has none. `parse` drops such a key."""
    # Offsets into bytes count bytes, and so do those into their Latin-1 reading.
    source = text if isinstance(text, str) else text.decode("latin-1")
    readings = parse_all(text, allow="truncated", partial="all")
    pieces, copied = [], 0
    for fix in (fix for reading in readings for fix in reading.fixes):
        key = source[fix.start : fix.end].rstrip()
        if fix.kind != "missing_value" or not key.endswith(":") or fix.start < copied:
            continue
        pieces.append(source[copied : fix.end])
        chain = _CHAINED_STRINGS.match(source, fix.end)
        if chain and "\n" not in source[fix.start : fix.end]:
            pieces.append('"{}\\"{}\\"{}"'.format(*chain.groups()))
            copied = chain.end()
        else:
            pieces.append('"",' if source.startswith(('"', "'"), fix.end) else '""')
            copied = fix.end
    filled = "".join(pieces) + source[copied:]
    return filled if isinstance(text, str) else filled.encode("latin-1")


def _may_be_one_of_several(result: Result[Any]) -> bool:
    # A cut value has no rivals, and nor has one that is only repeated.
    if "rival" in (kinds := result._kinds) or "prose" not in kinds:
        return "rival" in kinds
    prose = (fix for fix in result.fixes if fix.kind == "prose")
    return result.grade == "truncated" or any(_ends_in_comma(result, fix) for fix in prose)


def _gather(text: str | bytes) -> list[Any]:
    """Every value in the text, except that a value replaces one of its shape just before it, and
    that an empty one counts only alone."""
    values: list[Any] = []
    for result in parse_all(text, allow="truncated", partial="all"):
        if values and result.data in ({}, []):
            continue
        is_redone = values and _shape(values[-1]) == _shape(result.data)
        if (is_redone and not _follows_comma(result)) or values[-1:] in ([{}], [[]]):
            values.pop()
        values.append(result.data)
    return values


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_shape(item) for item in value]
    return type(value)


def _follows_comma(result: Result[Any]) -> bool:
    """Whether a comma comes before the value, which makes it the next item, not a correction."""
    for fix in result.fixes:  # In the order of the text; "sibling" spans the value itself.
        if fix.kind == "sibling":
            break
        if fix.kind == "prose" and _ends_in_comma(result, fix):
            return True
    return False


def _ends_in_comma(result: Result[Any], prose: Fix) -> bool:
    return result.text[prose.end - 1 : prose.end] in (",", b",")


def _log(result: Result[Any]) -> _Log:
    text = result.text
    log = []
    for fix in result.fixes:
        near = text[max(fix.start - _CONTEXT_CHARACTERS, 0) : fix.start + _CONTEXT_CHARACTERS]
        context = near if isinstance(near, str) else near.decode(errors="replace")
        log.append({"text": f"{fix.kind}: {fix.message}", "context": context})
    return log
