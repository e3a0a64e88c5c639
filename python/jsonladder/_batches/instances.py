"""The instances of a Python type as JSON, and a JSON Schema of that.

What a model wrote is not what the type made of it: "2" has become 2, defaults are filled in, and
validators have run. A typed column holds the latter, under the names of the attributes.
"""

from __future__ import annotations

import dataclasses
import datetime
import json
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from functools import lru_cache
from typing import Any

from jsonladder._native import _printable
from jsonladder._types import is_for_msgspec

# Gives JSON, or says why there is none.
Dump = Callable[[Any], bytes | str]
Json = dict[str, Any]

_SCALARS = {str, int, bool, type(None)}
_MINUTE = datetime.timedelta(minutes=1)
_STRING: Json = {"type": "string"}
_DATE, _TIME, _DATE_TIME = (_STRING | {"format": name} for name in ("date", "time", "date-time"))
_PYDANTIC_SCALARS = {"date": _DATE, "time": _TIME, "datetime": _DATE_TIME}
_PYDANTIC_SCALARS |= dict.fromkeys(["str", "decimal", "timedelta"], _STRING)
_MSGSPEC_SCALARS: dict[str, Json] = {
    "NoneType": {"type": "null"},
    "BoolType": {"type": "boolean"},
    "IntType": {"type": "integer"},
    "FloatType": {"type": "number"},
    "DateType": _DATE,
    "TimeType": _TIME,
    "DateTimeType": _DATE_TIME,
} | {
    f"{name}Type": _STRING for name in ("Str", "Bytes", "ByteArray", "UUID", "Decimal", "TimeDelta")
}


def described(source: Any) -> tuple[Json, Dump]:
    """The schema of the type's instances, and the function that writes one."""
    schema, dump = _of_msgspec(source) if is_for_msgspec(source) else _of_pydantic(source)

    def dump_or_explain(instance: Any) -> bytes | str:
        try:
            return dump(instance)
        except MemoryError:
            raise
        except Exception as error:  # A computed field may raise anything.
            reason = _printable(f"{type(error).__name__}: {error}")
            return f"The instance cannot be written as JSON: {reason}"

    return schema, dump_or_explain


def _plain(value: Any, non_finite: Callable[[float], Any]) -> Any:
    """With each record as a dict of its attributes, whatever its settings for the wire are.

    `non_finite` gives what the encoder takes for NaN and the infinities.
    """
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else non_finite(value)
    if isinstance(value, Mapping):
        return {key: _plain(part, non_finite) for key, part in value.items()}
    if isinstance(value, list | tuple | Set | deque):
        return [_plain(part, non_finite) for part in value]
    if getattr(kind, "__pydantic_root_model__", False):
        return _plain(value.root, non_finite)
    if (names := _attributes(kind)) is None:
        return _leaf(value)
    fields = {name: _plain(getattr(value, name, None), non_finite) for name in names}
    if config := getattr(kind, "__struct_config__", None):
        return {config.tag_field: config.tag} | fields if config.tag_field else fields
    return fields | _plain(getattr(value, "__pydantic_extra__", None) or {}, non_finite)


def _leaf(value: Any) -> Any:
    # Encoders round an offset to minutes, and a zone's early years have seconds in theirs.
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) and offset % _MINUTE:
        return value.astimezone(datetime.UTC)
    if isinstance(value, Iterator):
        raise TypeError("reading an iterator would use it up; declare a list")
    return None if type(value).__name__ == "UnsetType" else value


@lru_cache(maxsize=1024)
def _attributes(kind: Any) -> list[str] | None:
    """Of a Pydantic model, a dataclass or a msgspec Struct; None for any other class."""
    fields = getattr(kind, "__pydantic_fields__", getattr(kind, "model_fields", None))
    if fields is not None and (decorators := getattr(kind, "__pydantic_decorators__", None)):
        return [*(name for name in fields if not fields[name].exclude), *decorators.computed_fields]
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return getattr(kind, "__struct_fields__", None)


def _of_pydantic(source: Any) -> tuple[Json, Callable[[Any], bytes]]:
    from pydantic.json_schema import GenerateJsonSchema
    from pydantic_core import PydanticOmit, to_json

    from jsonladder._types.pydantic import _adapter

    class OfAttributes(GenerateJsonSchema):
        """What the attributes hold, and not what serializers or settings would make of that."""

        def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
            return {}

        def emit_warning(self, kind: Any, detail: str) -> None:
            pass

        def ser_schema(self, schema: Any) -> Json | None:
            # Pydantic's own serializers stand for types such as Path, or for a plain validator.
            module = getattr(schema.get("function"), "__module__", "pydantic") or ""
            return super().ser_schema(schema) if module.startswith("pydantic") else None

        def model_schema(self, schema: Any) -> Json:
            """Without the model's `json_schema_extra`, which may hide or change its fields."""
            fields = self.generate_inner(schema["schema"])
            has_extras = schema["cls"].model_config.get("extra") == "allow"
            return {"additionalProperties": True} | fields if has_extras else fields

        def generate_inner(self, schema: Any) -> Json:
            known = _PYDANTIC_SCALARS.get(schema.get("type"))
            if known and "ref" not in schema:
                return dict(known)
            # The metadata is what the model is told, as by `SkipJsonSchema` or `WithJsonSchema`.
            # It counts only where nothing else is known, as for a class with a plain validator.
            bare: Any = {key: part for key, part in schema.items() if key != "metadata"}
            if (own := super().generate_inner(bare)) or not schema.get("metadata"):
                return own
            try:
                return super().generate_inner(schema)
            except PydanticOmit:
                return {}

    adapter = _adapter(source)
    schema = adapter.json_schema(
        by_alias=False, mode="serialization", schema_generator=OfAttributes
    )
    return schema, lambda instance: to_json(_plain(instance, float), fallback=str)


def _of_msgspec(source: Any) -> tuple[Json, Callable[[Any], bytes]]:
    import msgspec.inspect

    definitions: Json = {}
    source = source.type if isinstance(source, msgspec.json.Decoder) else source
    schema = _msgspec_schema(msgspec.inspect.type_info(source), definitions)

    def spelled(number: float) -> Any:
        """msgspec would write null."""
        return msgspec.Raw(json.dumps(number))

    def dump(instance: Any) -> bytes:
        return msgspec.json.encode(_plain(instance, spelled))

    return schema | {"$defs": definitions}, dump


def _msgspec_schema(info: Any, definitions: Json) -> Json:
    """msgspec's own schema is that of the wire, and has no format for a plain `datetime`."""

    def part(info: Any) -> Json:
        return _msgspec_schema(info, definitions)

    match type(info).__name__:
        case "Metadata":
            return part(info.type)
        case "UnionType":
            return {"anyOf": [part(one) for one in info.types]}
        case "LiteralType":
            return {"enum": list(info.values)}
        case "EnumType":
            return {"enum": [member.value for member in info.cls]}
        case "ListType" | "SetType" | "FrozenSetType" | "VarTupleType":
            return {"type": "array", "items": part(info.item_type)}
        case "TupleType" | "NamedTupleType":
            items = getattr(info, "item_types", None) or [
                f.type for f in getattr(info, "fields", ())
            ]
            return {"type": "array", "items": {"anyOf": [*map(part, items), False]}}
        case "DictType":
            return {"type": "object", "additionalProperties": part(info.value_type)}
        case "StructType" | "DataclassType" | "TypedDictType":
            if (name := f"type{id(info)}") not in definitions:
                tag = getattr(info, "tag_field", None)
                fields = {tag: {"const": info.tag}} if tag else {}
                definitions[name] = {"type": "object", "properties": fields}
                fields |= {field.name: part(field.type) for field in info.fields}
            return {"$ref": f"#/$defs/{name}"}
        case other:
            return _MSGSPEC_SCALARS.get(other, {})
