"""A JSON Schema that takes all that a Pydantic type does, for judging a value before it ends.

A type's own JSON Schema is stricter than Pydantic, which reads "12" as a number and lets a
validator turn anything into anything. What is not known here to be refused is allowed.
"""

from __future__ import annotations

import re
from typing import Any

from jsonladder._errors import SchemaError
from jsonladder._native import Schema

Json = dict[str, Any]

SCALAR: Json = {"not": {"type": ["array", "object", "null"]}}
NUMERIC: Json = SCALAR | {"pattern": "[0-9]|[^ -~]|[iI][nN][fF]|[nN][aA][nN]"}
TRUTHS = ["0", "1", "f", "t", "n", "y", "no", "yes", "off", "on", "false", "true"]
IN_ANY_CASE = ["".join(f"[{letter}{letter.upper()}]" for letter in word) for word in TRUTHS]
FIXED: dict[str, Json] = {
    "none": {"type": "null"},
    "bool": SCALAR | {"pattern": f"^(?:{'|'.join(IN_ANY_CASE)})$"},
    "tuple": {"type": "array"},
    "dataclass": {"type": "object"},
    **dict.fromkeys(["date", "time", "datetime", "timedelta"], NUMERIC),
    **dict.fromkeys(["uuid", "url", "bytes"], SCALAR),
}
BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}
STRING_CHANGES = ["strip_whitespace", "to_lower", "to_upper"]
# For a definition that has no configuration of its own, and may be used under any.
ANY_CONFIG: Json = {"str_strip_whitespace": True, "coerce_numbers_to_str": True}
# Syntax to which Pydantic's regular expressions give another meaning than JSON Schema's.
OTHER_DIALECT = re.compile(r"\[\^?\]|\[:|\[\[|&&|--|~~|\(\?[a-zA-Z-]|\{,|\\[AZz<>]")


def lenient_schema(adapter: Any) -> Json:
    # An adapter's own configuration is not in its core schema.
    return Lenient().document(adapter, ANY_CONFIG if getattr(adapter, "_config", None) else {})


class Lenient:
    """From Pydantic's core schemas, each of which names its kind as "type"."""

    def __init__(self) -> None:
        self.definitions: Json = {}
        self._names: dict[str, str] = {}

    def document(self, adapter: Any, config: Json) -> Json:
        root = self.translate(dict(adapter.core_schema), config)
        return {"allOf": [root], "$defs": self.definitions}

    def translate(self, core: Json, config: Json) -> Json:
        match core["type"]:
            case "definitions":
                for definition in core["definitions"]:
                    self._names.setdefault(definition["ref"], f"d{len(self._names)}")
                for definition in core["definitions"]:
                    name = self._names[definition["ref"]]
                    self.definitions[name] = self.translate(definition, ANY_CONFIG)
                return self.translate(core["schema"], config)
            case "definition-ref" if core["schema_ref"] in self._names:
                return {"$ref": f"#/$defs/{self._names[core['schema_ref']]}"}
            case "model" if not core.get("custom_init"):
                return self.translate(core["schema"], core.get("config", {}))
            case "model-fields" | "typed-dict":
                return self._object(core, core.get("config", config))
            case "function-after":
                return self.translate(core["schema"], config)
            case "default" if core.get("on_error", "raise") == "raise":
                return self.translate(core["schema"], config)
            case "nullable":
                return {"anyOf": [self.translate(core["schema"], config), {"type": "null"}]}
            case "union":
                choices = [one[0] if isinstance(one, tuple) else one for one in core["choices"]]
                return {"anyOf": [self.translate(one, config) for one in choices]}
            case "tagged-union":
                return {"anyOf": [self.translate(one, config) for one in core["choices"].values()]}
            case "list" | "set" | "frozenset":
                return self._array(core, config)
            case "dict":
                values = self.translate(core.get("values_schema", {"type": "any"}), config)
                return {"type": "object", "additionalProperties": values}
            case "str":
                return _string(core, config)
            case "int" | "float":
                return _number(core)
            case "literal":
                return _strings(core["expected"])
            case "enum" if core.get("missing") is None:
                return _strings([member.value for member in core["members"]])
            case kind:
                return FIXED.get(kind, {})

    def _array(self, core: Json, config: Json) -> Json:
        items = self.translate(core.get("items_schema", {"type": "any"}), config)
        made: Json = {"type": "array", "items": items}
        # A set drops repeats, and an item that is not understood here may drop itself.
        may_shrink = core["type"] != "list" or not items
        return made | _lengths(core, "minItems", None if may_shrink else "maxItems")

    def _object(self, core: Json, config: Json) -> Json:
        properties: Json = {}
        required = []
        is_closed = (core.get("extra_behavior") or config.get("extra_fields_behavior")) == "forbid"
        takes_names = config.get("populate_by_name") or config.get("validate_by_name")
        for name, field in core["fields"].items():
            key = field.get("validation_alias", name)
            if not isinstance(key, str) or config.get("validate_by_alias") is False:
                is_closed = False
                continue
            properties[key] = self.translate(field["schema"], config)
            if key != name and takes_names:
                properties.setdefault(name, {})
            elif is_required(field, core):
                required.append(key)
        made = {"type": "object", "properties": properties, "required": sorted(set(required))}
        return made | ({"additionalProperties": False} if is_closed else {})


def is_required(field: Json, core: Json) -> bool:
    has_default = field["schema"]["type"] == "default"
    return bool(field.get("required", core.get("total", True))) and not has_default


def _lengths(core: Json, least: str, most: str | None) -> Json:
    named = {least: core.get("min_length"), most: core.get("max_length")}
    return {keyword: count for keyword, count in named.items() if keyword and count is not None}


def _string(core: Json, config: Json) -> Json:
    takes_numbers = core.get("coerce_numbers_to_str", config.get("coerce_numbers_to_str"))
    made = SCALAR if takes_numbers else {"type": "string"}
    if any(core.get(change, config.get(f"str_{change}")) for change in STRING_CHANGES):
        return made
    return made | _lengths(core, "minLength", "maxLength") | _pattern(core.get("pattern"))


def _pattern(pattern: object) -> Json:
    if not isinstance(pattern, str) or OTHER_DIALECT.search(pattern):
        return {}
    try:
        Schema({"pattern": pattern}, registry={})
    except SchemaError:
        return {}
    # The dialects agree on printable ASCII, and differ in what else is a digit or a letter.
    return {"anyOf": [{"pattern": pattern}, {"pattern": "[^ -~]"}]}


def _number(core: Json) -> Json:
    limits = {keyword: core.get(name) for name, keyword in BOUNDS.items()}
    made = NUMERIC | {
        keyword: limit
        for keyword, limit in limits.items()
        if isinstance(limit, int | float) and abs(limit) < 2**53 and type(limit) is not bool
    }
    return made | ({"type": ["integer", "string", "boolean"]} if core["type"] == "int" else {})


def _strings(values: list[Any]) -> Json:
    """Pydantic finds other values than strings equal to more than JSON Schema does."""
    return {"enum": values} if values and all(type(value) is str for value in values) else {}
