"""Types that Pydantic validates. It gives the verdict and builds the instance."""

from __future__ import annotations

import inspect
import types
import typing
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from jsonladder._errors import SchemaError
from jsonladder._lowering.document import Node
from jsonladder._native import Schema, Violation
from jsonladder._types import pydantic_errors
from jsonladder._types.as_written import SCALARS, STRING, AsWritten
from jsonladder._types.attributes import plain
from jsonladder._types.decimals import keeping_digits
from jsonladder._types.lenient import lenient_schema
from jsonladder._types.model import Model, Path
from jsonladder._types.parts import part_of

if TYPE_CHECKING:
    from pydantic import TypeAdapter

# The entries of a core schema that hold the caller's data, and no schema.
_NOT_SCHEMAS = ("metadata", "serialization", "default", "expected", "members", "config")


class PydanticModel(Model):
    validate: Callable[..., Any]

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        try:
            import pydantic
        except ImportError as error:
            raise ImportError(
                f"using {self.name} as a schema needs Pydantic: pip install 'jsonladder[pydantic]'"
            ) from error
        from pydantic_core import to_json

        from jsonladder._types.pydantic_schemas import AnyWhereUnknown

        self.rejection, self._to_json = pydantic.ValidationError, to_json
        try:
            self._adapter = _adapter(source)
            self._json_schema = self._adapter.json_schema(schema_generator=AnyWhereUnknown)
        except (pydantic.PydanticUserError, pydantic.PydanticUndefinedAnnotation) as error:
            raise SchemaError(f"Pydantic cannot validate {self.name}: {error.message}") from error
        self.hint = source._type if source is self._adapter else source
        self.validate = _validator(self._adapter)
        config, written = getattr(self._adapter, "_config", None) or {}, AsWritten()
        self._as_written = written.document(self._adapter, _core_config(config))
        if written.has_decimal:
            as_strings = AsWritten(SCALARS | {"decimal": STRING}).document(self._adapter, {})
            self.validate = keeping_digits(self.validate, Schema(as_strings))
            both = {"urn:jsonladder:own": self._json_schema, "urn:jsonladder:digits": as_strings}
            self.of_raw_values = Schema({"allOf": [{"$ref": uri} for uri in both]}, registry=both)

    def validate_in(self, context: Any, text: str | bytes) -> Any:
        return self.validate(text, context=context)

    def json_schema(self) -> Node:
        return self._json_schema

    def explain(self, rejection: Any, data: Any, ours: list[Violation]) -> list[Violation]:
        errors = rejection.errors(include_url=False, include_input=False)
        return pydantic_errors.violations(errors, data, ours)

    def part(self, path: Path) -> Any:
        return part_of(self.source, path, _fields)

    def schema_of_instances(self) -> Node:
        from jsonladder._types.pydantic_schemas import OfAttributes

        return self._adapter.json_schema(
            by_alias=False, mode="serialization", schema_generator=OfAttributes
        )

    def _encode(self, instance: Any) -> bytes:
        return self._to_json(plain(instance, float), fallback=str)

    def _lenient_schema(self) -> Node:
        return lenient_schema(self._adapter)

    def _schema_as_written(self) -> Node:
        return self._as_written


def _core_config(config: Any) -> Node:
    """An adapter's configuration, by the names that a core schema has for it."""
    return {**config, "extra_fields_behavior": config.get("extra") or "ignore"}


def _validator(adapter: TypeAdapter[Any]) -> Callable[..., Any]:
    """Validates JSON text. For a function it gives the arguments by name, and makes no call."""
    from pydantic import TypeAdapter
    from pydantic_core import SchemaValidator

    core: dict[str, Any] = dict(adapter.core_schema)
    root = core["schema"] if core["type"] == "definitions" else core
    calls = [node for node in _core_nodes(core) if _calls_function(node)]
    if not calls:
        is_overridden = type(adapter).validate_json is not TypeAdapter.validate_json
        return adapter.validate_json if is_overridden else adapter.validator.validate_json
    if nested := [call["function"] for call in calls if call is not root]:
        raise SchemaError(f"validating this type would call {nested[0]!r}; give it a type instead")
    bound = {"type": "call", "arguments_schema": root["arguments_schema"]}
    bound["function"] = _binder(inspect.signature(root["function"]))
    schema: Any = bound if root is core else core | {"schema": bound}
    return SchemaValidator(schema, getattr(adapter, "_config", None)).validate_json


def _core_nodes(core: dict[str, Any]) -> Iterator[dict[str, Any]]:
    pending: list[Any] = [core]
    seen: set[int] = set()
    while pending:
        node = pending.pop()
        if isinstance(node, dict | list | tuple) and id(node) not in seen:
            seen.add(id(node))
            if not isinstance(node, dict):
                pending += node
            elif not isinstance(node.get("type"), str):
                pending += node.values()
            else:
                yield node
                pending += (part for key, part in node.items() if key not in _NOT_SCHEMAS)


def _calls_function(node: dict[str, Any]) -> bool:
    """A named tuple is built by a call too, of its class."""
    return node["type"] == "call" and not isinstance(node["function"], type)


def _binder(signature: inspect.Signature) -> Callable[..., dict[str, Any]]:
    rest = [p.name for p in signature.parameters.values() if p.kind is p.VAR_KEYWORD]

    def bind(*positional: Any, **named: Any) -> dict[str, Any]:
        arguments = dict(signature.bind(*positional, **named).arguments)
        others: dict[str, Any] = arguments.pop(rest[0], {}) if rest else {}
        return arguments | others

    return bind


def _fields(hint: Any) -> Any:
    from pydantic import BaseModel, RootModel

    if not isinstance(hint, type) or typing.get_origin(hint) or not issubclass(hint, BaseModel):
        return None
    if issubclass(hint, RootModel):
        return hint.model_fields["root"].annotation
    fields = hint.model_fields.items()
    return {key: field.annotation for name, field in fields for key in _keys(name, field)}


def _keys(name: str, field: Any) -> list[str]:
    aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
    return [key for key in [name, *aliases] if isinstance(key, str)]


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
