"""Types as schemas. Pydantic gives the verdict, and this module words its errors."""

from __future__ import annotations

import re
import types
import typing
from collections import defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from jsonladder._errors import NotASchemaError, SchemaError
from jsonladder._native import Schema, Violation

if TYPE_CHECKING:
    from pydantic import TypeAdapter
    from pydantic_core import ErrorDetails

Path = tuple[str | int, ...]

# The JSON Schema keyword for each of Pydantic's errors that has one.
KEYWORDS = {
    "missing": "required",
    "missing_argument": "required",
    "extra_forbidden": "additionalProperties",
    "unexpected_keyword_argument": "additionalProperties",
    "literal_error": "enum",
    "enum": "enum",
    "greater_than": "exclusiveMinimum",
    "greater_than_equal": "minimum",
    "less_than": "exclusiveMaximum",
    "less_than_equal": "maximum",
    "multiple_of": "multipleOf",
    "string_too_short": "minLength",
    "string_too_long": "maxLength",
    "string_pattern_mismatch": "pattern",
    "too_short": "minItems",
    "too_long": "maxItems",
    "int_parsing": "type",
    "int_from_float": "type",
    "float_parsing": "type",
    "bool_parsing": "type",
    "none_required": "type",
    "date_parsing": "format",
    "date_from_datetime_parsing": "format",
    "datetime_parsing": "format",
    "datetime_from_date_parsing": "format",
    "time_parsing": "format",
    "time_delta_parsing": "format",
    "uuid_parsing": "format",
    "url_parsing": "format",
}
# Keywords that report the same fault under another name.
SYNONYMS = {"const": "enum", "minProperties": "minItems", "maxProperties": "maxItems"}
# Faults that belong to an object, and name one of its keys.
ABOUT_A_KEY = {
    "required": "is a required property",
    "additionalProperties": "is not an allowed property",
}
# A discriminator's faults are those of its key, where that is a plain one.
TAG_KEYWORDS = {"union_tag_not_found": "required", "union_tag_invalid": "enum"}
LONGEST_MESSAGE = 500


class Model:
    """A type, with the Pydantic adapter that validates it."""

    def __init__(self, source: Any) -> None:
        if not _is_type(source):
            advice = "; parse JSON text first" if isinstance(source, str | bytes) else ""
            found = type(source).__name__
            raise NotASchemaError(f"a schema is a dict, a bool or a type, not {found}{advice}")
        self.source = source
        self.name = source.__qualname__ if isinstance(source, type) else repr(source)
        try:
            import pydantic
        except ImportError as error:
            raise ImportError(
                f"using {self.name} as a schema needs Pydantic: pip install 'jsonladder[pydantic]'"
            ) from error
        self._rejection = pydantic.ValidationError
        try:
            self._adapter = _adapter(source)
            self._json_schema = _json_schema(self._adapter)
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
            raise SchemaError(f"Pydantic cannot validate {self.name}: {error.message}") from error

    def json_schema(self) -> dict[str, Any]:
        return self._json_schema

    def validate(self, text: bytes) -> tuple[Any, list[ErrorDetails] | None]:
        """The instance, or the errors."""
        try:
            return self._adapter.validate_json(text), None
        except self._rejection as rejection:
            return None, rejection.errors(include_url=False, include_input=False)

    @staticmethod
    def explain(errors: list[ErrorDetails], data: Any, ours: list[Violation]) -> list[Violation]:
        """Pydantic's errors, in the words of `ours` where the JSON Schema finds the same fault."""
        by_path = defaultdict(list)
        for violation in ours:
            by_path[violation.path].append(violation)
        faults = [_fault(error, data, by_path) for error in errors]
        return list(dict.fromkeys(fault.violation for fault in _in_meant_branches(faults, 0)))


def _is_type(source: Any) -> bool:
    kind = type(source)
    return (
        isinstance(source, type)
        or typing.get_origin(source) is not None
        or kind.__module__ in ("typing", "typing_extensions", "pydantic.type_adapter")
    )


def _adapter(source: Any) -> TypeAdapter[Any]:
    from pydantic import PydanticUserError, TypeAdapter

    try:
        return source if isinstance(source, TypeAdapter) else TypeAdapter(source)
    except PydanticUserError as error:
        if error.code != "typed-dict-version":
            raise
    return TypeAdapter(_with_backported_dicts(source, {}))


def _with_backported_dicts(hint: Any, made: dict[Any, Any]) -> Any:
    """On Python 3.11, Pydantic takes only the TypedDict of typing_extensions."""
    import typing_extensions

    if typing.is_typeddict(hint):
        if hint not in made:
            made[hint] = twin = typing_extensions.TypedDict(hint.__name__, {})  # type: ignore[operator]
            for name in (
                "__doc__",
                "__required_keys__",
                "__optional_keys__",
                "__pydantic_config__",
            ):
                if hasattr(hint, name):
                    setattr(twin, name, getattr(hint, name))
            for key, field in typing.get_type_hints(hint, include_extras=True).items():
                twin.__annotations__[key] = _with_backported_dicts(field, made)
        return made[hint]
    origin, given = typing.get_origin(hint), typing.get_args(hint)
    parts = tuple(_with_backported_dicts(part, made) for part in given)
    if parts == given:
        return hint
    origin = typing.Union if origin is types.UnionType else origin
    return origin[parts[0] if len(parts) == 1 else parts]


def _json_schema(adapter: TypeAdapter[Any]) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    class AnyWhereUnknown(GenerateJsonSchema):
        """What JSON Schema cannot say, such as a plain validator, is left to Pydantic."""

        def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> dict[str, Any]:
            return {}

        def str_schema(self, schema: Any) -> dict[str, Any]:
            made = super().str_schema(schema)
            try:
                Schema(made, registry={})
            except SchemaError:
                made.pop("pattern", None)
            return made

    return adapter.json_schema(schema_generator=AnyWhereUnknown)


@dataclass
class _Fault:
    violation: Violation
    # For each union on the way down: where it is in the data, and Pydantic's name for the branch.
    branches: list[tuple[Path, str | int]]
    confirmed: bool


def _fault(error: ErrorDetails, data: Any, ours: dict[Path, list[Violation]]) -> _Fault:
    kind, location, message = error["type"], error["loc"], error["msg"]
    keyword = KEYWORDS.get(kind, "type" if kind.endswith("_type") else kind)
    subject = ""
    if tag := _tag_of(error):
        keyword, location = TAG_KEYWORDS[kind], (*location, tag)
    if keyword in ABOUT_A_KEY and location:
        *steps, key = location
        location = tuple(steps)
        if isinstance(key, int):
            keyword, message = "minItems", f"item {key} is required"
        else:
            subject = repr(key if len(key) <= 60 else key[:60] + "...")
            message = f"{subject} {ABOUT_A_KEY[keyword]}"
    path, branches = _follow(location, data)
    if location[-1:] == ("[key]",) and path[-1:] != ("[key]",):
        message = f"the key is not valid: {message}"
    for candidate in ours.get(path, ()):
        same = SYNONYMS.get(candidate.keyword, candidate.keyword) == keyword
        in_union = candidate.keyword in ("anyOf", "oneOf") and keyword in ("type", "enum")
        if (same or in_union) and candidate.message.startswith(subject):
            return _Fault(candidate, branches, confirmed=True)
    message = re.sub(r"^(Value error|Assertion failed), ", "", message)
    if len(message) > LONGEST_MESSAGE:
        message = message[:LONGEST_MESSAGE] + "..."
    return _Fault(Violation(path, keyword, (), message), branches, confirmed=False)


def _tag_of(error: ErrorDetails) -> str | None:
    if error["type"] not in TAG_KEYWORDS:
        return None
    # Pydantic names it `'name'`, or `'name' | 'alias'`; a function is `name()`.
    named = re.search(r"'([^']+)'$", error.get("ctx", {}).get("discriminator", ""))
    return named[1] if named else None


def _follow(location: Path, data: Any) -> tuple[Path, list[tuple[Path, str | int]]]:
    """Splits Pydantic's location into a path in the data and the names of union branches."""
    path: Path = ()
    branches = []
    for step in location:
        in_object = isinstance(data, dict) and step in data
        if in_object or (isinstance(data, list) and isinstance(step, int) and step < len(data)):
            path, data = (*path, step), data[step]
        elif step != "[key]":
            branches.append((path, step))
    return path, branches


def _in_meant_branches(faults: list[_Fault], depth: int) -> list[_Fault]:
    """Keeps one branch of each union: the one that our validator chose, else the least wrong."""
    unions: dict[Path, dict[str | int, list[_Fault]]] = defaultdict(lambda: defaultdict(list))
    for fault in faults:
        if len(fault.branches) > depth:
            place, name = fault.branches[depth]
            unions[place][name].append(fault)
    kept: set[int] = set()
    for place, branches in unions.items():
        narrowed = (_in_meant_branches(branch, depth + 1) for branch in branches.values())
        meant = min(narrowed, key=lambda branch: _distance(branch, place))
        # With a tag that names no branch, what one of them thinks of the rest is beside the point.
        unnamed = [fault for fault in meant if _is_unknown_tag(fault, place)]
        kept.update(map(id, unnamed if unnamed and len(branches) > 1 else meant))
    return [fault for fault in faults if len(fault.branches) <= depth or id(fault) in kept]


def _distance(branch: list[_Fault], place: Path) -> tuple[bool, int, int]:
    doubtful = [fault.violation for fault in branch if not fault.confirmed]
    other_kind = any(one.keyword == "type" and one.path == place for one in doubtful)
    return other_kind, sum(one.keyword in KEYWORDS.values() for one in doubtful), len(branch)


def _is_unknown_tag(fault: _Fault, union: Path) -> bool:
    in_every_branch = fault.violation.keyword in ("anyOf", "oneOf")
    return in_every_branch and fault.violation.path[:-1] == union and fault.branches[-1][0] == union
