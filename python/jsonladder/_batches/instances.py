"""The instances of a Python type as JSON, and a JSON Schema of that.

What a model wrote is not what the type made of it: "2" has become 2, defaults are filled in, and
validators have run. A typed column holds the latter, under the names of the attributes.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from jsonladder._native import _printable
from jsonladder._types import is_for_msgspec

# Gives JSON, or says why there is none.
Dump = Callable[[Any], bytes | str]
Json = dict[str, Any]


def described(source: Any) -> tuple[Json, Dump]:
    """The schema of the type's instances, and the function that writes one."""
    schema, dump = _of_msgspec(source) if is_for_msgspec(source) else _of_pydantic(source)

    def dump_or_explain(instance: Any) -> bytes | str:
        try:
            return dump(instance)
        except (TypeError, ValueError, OverflowError, RecursionError) as error:
            return f"The instance cannot be written as JSON: {_printable(str(error))}"

    return schema, dump_or_explain


def _of_pydantic(source: Any) -> tuple[Json, Callable[[Any], bytes]]:
    from pydantic.json_schema import GenerateJsonSchema
    from pydantic_core import to_json

    from jsonladder._types.pydantic import _adapter

    class TypesAlone(GenerateJsonSchema):
        def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Json:
            return {}

        def emit_warning(self, kind: Any, detail: str) -> None:
            pass

        def str_schema(self, schema: Any) -> Json:
            return {"type": "string"}

        def decimal_schema(self, schema: Any) -> Json:
            return {"type": "string"}

    adapter = _adapter(source)

    def dump(instance: Any) -> bytes:
        # `dump_json` would write null for NaN and the infinities.
        return to_json(adapter.dump_python(instance, mode="json", by_alias=False, warnings=False))

    schema = adapter.json_schema(by_alias=False, mode="serialization", schema_generator=TypesAlone)
    return schema, dump


def _of_msgspec(source: Any) -> tuple[Json, Callable[[Any], bytes]]:
    import msgspec.inspect

    def plain(value: Any) -> Any:
        """With every field of every Struct, whatever its settings for the wire are."""
        if isinstance(value, msgspec.Struct):
            config = value.__struct_config__
            tag = {config.tag_field: config.tag} if config.tag_field else {}
            return tag | plain(msgspec.structs.asdict(value))
        if isinstance(value, dict):
            return {key: plain(part) for key, part in value.items() if part is not msgspec.UNSET}
        if hasattr(value, "__dataclass_fields__"):
            return {name: plain(getattr(value, name)) for name in value.__dataclass_fields__}
        if isinstance(value, list | tuple | set | frozenset):
            return [plain(part) for part in value]
        return value

    definitions: Json = {}
    source = source.type if isinstance(source, msgspec.json.Decoder) else source
    schema = _msgspec_schema(msgspec.inspect.type_info(source), definitions)
    return schema | {"$defs": definitions}, lambda instance: msgspec.json.encode(plain(instance))


_MSGSPEC_SCALARS: dict[str, Json] = {
    "NoneType": {"type": "null"},
    "BoolType": {"type": "boolean"},
    "IntType": {"type": "integer"},
    "FloatType": {"type": "number"},
    "DateType": {"type": "string", "format": "date"},
    "TimeType": {"type": "string", "format": "time"},
    "DateTimeType": {"type": "string", "format": "date-time"},
} | {
    f"{name}Type": {"type": "string"}
    for name in ("Str", "Bytes", "ByteArray", "UUID", "Decimal", "TimeDelta")
}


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
