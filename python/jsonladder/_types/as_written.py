"""A JSON Schema of the values that a Pydantic type takes without converting them.

It says only what Pydantic would not enforce. What a validator of the user's sees first may be
anything, and so may what is strict, since Pydantic refuses a conversion there by itself.
"""

from __future__ import annotations

from typing import Any

from jsonladder._types.lenient import Json, Lenient, is_required

STRING: Json = {"type": "string"}
# Pydantic would read "20260309" as a day in 1970, and make up or drop a time of day.
DATE: Json = STRING | {"pattern": "^[0-9]{4}-", "maxLength": len("2026-03-09")}
DATE_TIME: Json = STRING | {"pattern": "^[0-9]{4}-", "minLength": len("2026-03-09T10:00")}
SCALARS: dict[str, Json] = {
    "int": {"type": "integer"},
    "float": {"type": "number"},
    "bool": {"type": "boolean"},
    "decimal": {"type": ["number", "string"]},
    "date": DATE,
    "datetime": DATE_TIME,
    **dict.fromkeys(["str", "bytes", "time", "timedelta", "uuid", "url"], STRING),
}
# From JSON, Pydantic converts these even where they are strict.
LAX_WHEN_STRICT = {"decimal", "date", "datetime"}
# The kinds that only wrap another, and the key of that.
WRAPPERS = {
    "json-or-python": "json_schema",
    "lax-or-strict": "lax_schema",
    "custom-error": "schema",
    "call": "arguments_schema",
}


class AsWritten(Lenient):
    def __init__(self, scalars: dict[str, Json] = SCALARS) -> None:
        super().__init__()
        self._scalars = scalars
        self.has_decimal = False

    def translate(self, core: Json, config: Json) -> Json:
        self.has_decimal |= core["type"] == "decimal"
        made = self._of_kind(core, config)
        if not core.get("strict", config.get("strict")) or core["type"] == "none":
            return made
        is_scalar = core["type"] in ("literal", "enum", *self._scalars.keys() - LAX_WHEN_STRICT)
        return {} if is_scalar else {key: made[key] for key in made if key != "type"}

    def _of_kind(self, core: Json, config: Json) -> Json:
        match kind := core["type"]:
            case "str" if core.get("coerce_numbers_to_str", config.get("coerce_numbers_to_str")):
                return {"type": ["string", "number"]}
            case "timedelta" if config.get("ser_json_timedelta") == "float":
                return {"type": ["string", "number"]}
            case _ if kind in self._scalars:
                return self._scalars[kind]
            case _ if kind in WRAPPERS:
                return self.translate(core[WRAPPERS[kind]], config)
            case "function-before" | "function-wrap" if _is_pydantics(core["function"]):
                return self.translate(core["schema"], config)
            case "literal":
                return _listed(core["expected"])
            case "enum" if core.get("missing") is None:
                return _listed([member.value for member in core["members"]])
            case "dict" | "ordered-dict":
                keys = core.get("keys_schema", {}).get("type")
                names = (
                    {"propertyNames": self._scalars[keys]} if keys in ("date", "datetime") else {}
                )
                return super().translate(core | {"type": "dict"}, config) | names
            case "deque":
                return self._array(core | {"type": "list"}, config)
            case "dataclass":
                return self.translate(core["schema"], core.get("config", config))
            case "dataclass-args":
                return self._object(core | {"fields": _by_name(core["fields"])}, config)
            case "arguments":
                return self._arguments(core, config)
            case "tuple":
                items = [self.translate(item, config) for item in core["items_schema"]]
                fixed = core.get("variadic_item_index", len(items))
                rest = items[fixed] if len(items) == fixed + 1 else {}
                return {"type": "array", "items": rest} | _prefix(items[:fixed])
            case _:
                return super().translate(core, config)

    def _array(self, core: Json, config: Json) -> Json:
        items = self.translate(core.get("items_schema", {"type": "any"}), config)
        return {"type": "array", "items": items, "uniqueItems": core["type"] != "list"}

    def _arguments(self, core: Json, config: Json) -> Json:
        """Those of a function or a named tuple, by name or by position."""
        fields = _by_name(core["arguments_schema"])
        extra = "allow" if "var_kwargs_schema" in core else "forbid"
        named = self._object({"fields": fields, "extra_behavior": extra}, config)
        items = [self.translate(field["schema"], config) for field in fields.values()]
        return named | {"type": ["object", "array"]} | _prefix(items)

    def _object(self, core: Json, config: Json) -> Json:
        schemas: dict[str, list[Json]] = {}
        required, unusable = set(), set()
        for name, field in core["fields"].items():
            paths = _paths(name, _alias(field), config)
            value = self.translate(field["schema"], config)
            for first, *rest in paths:
                schemas.setdefault(first, []).append(_at(rest, value))
            if [name] not in paths:
                unusable.add(name)
            if len(paths) == 1 and is_required(field, core) and field.get("init", True):
                required.add(paths[0][0])
        properties = {
            key: {"allOf": each} if each[1:] else each[0] for key, each in schemas.items()
        }
        made: Json = {"type": "object", "properties": properties, "required": sorted(required)}
        extra = core.get("extra_behavior") or config.get("extra_fields_behavior", "ignore")
        if extra == "ignore" and (lost := sorted(unusable - properties.keys())):
            made["dependentRequired"] = {
                name: _paths(name, _alias(core["fields"][name]), config)[0][:1] for name in lost
            }
        return made if extra == "ignore" else made | {"additionalProperties": extra == "allow"}


def _is_pydantics(function: Json) -> bool:
    inner = getattr(function["function"], "func", function["function"])
    return str(getattr(inner, "__module__", "")).startswith("pydantic.")


def _listed(values: list[Any]) -> Json:
    is_json = all(type(value) in (str, int, float, bool, type(None)) for value in values)
    return {"enum": values} if values and is_json else {}


def _by_name(fields: list[Json]) -> Json:
    return {field["name"]: field for field in fields}


def _prefix(items: list[Json]) -> Json:
    return {"prefixItems": items} if items else {}


def _alias(field: Json) -> Any:
    return field.get("validation_alias", field.get("alias"))


def _paths(name: str, alias: Any, config: Json) -> list[list[Any]]:
    """The keys, or the paths of keys and indexes, that a field is taken by."""
    if not alias or config.get("validate_by_alias") is False:
        return [[name]]
    paths = (
        [[alias]] if isinstance(alias, str) else alias if isinstance(alias[0], list) else [alias]
    )
    takes_name = config.get("validate_by_name") or config.get("populate_by_name")
    return paths + [[name]] * bool(takes_name and [name] not in paths)


def _at(steps: list[str | int], value: Json) -> Json:
    """The schema of a container that has `value` at the end of `steps`."""
    for step in reversed(steps):
        if isinstance(step, str):
            value = {"properties": {step: value}, "additionalProperties": True}
        else:
            value = {"prefixItems": [*[True] * step, value]} if step >= 0 else {}
    return value
