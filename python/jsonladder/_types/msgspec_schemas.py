"""A JSON Schema of what the instances of a msgspec type hold.

msgspec's own is that of the wire, and has no format for a plain `datetime`.
"""

from __future__ import annotations

from typing import Any

import msgspec.inspect

from jsonladder._lowering.document import Node
from jsonladder._types.attributes import DATE, DATE_TIME, STRING, TIME

_SCALARS: dict[str, Node] = {
    "NoneType": {"type": "null"},
    "BoolType": {"type": "boolean"},
    "IntType": {"type": "integer"},
    "FloatType": {"type": "number"},
    "DateType": DATE,
    "TimeType": TIME,
    "DateTimeType": DATE_TIME,
} | {
    f"{name}Type": STRING for name in ("Str", "Bytes", "ByteArray", "UUID", "Decimal", "TimeDelta")
}


def of_attributes(hint: Any) -> Node:
    definitions: Node = {}
    return _schema(msgspec.inspect.type_info(hint), definitions) | {"$defs": definitions}


def _schema(info: Any, definitions: Node) -> Node:
    def part(info: Any) -> Node:
        return _schema(info, definitions)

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
            return _SCALARS.get(other, {})
