"""The JSON Schemas of a Pydantic type."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from jsonladder._errors import SchemaError
from jsonladder._lowering.document import Node
from jsonladder._native import Schema

Steps = list[str | int]


class AnyWhereUnknown(GenerateJsonSchema):
    """What JSON Schema cannot say, such as a plain validator, is left to Pydantic."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Node:
        return {}

    def str_schema(self, schema: Any) -> Node:
        made = super().str_schema(schema)
        try:
            Schema(made, registry={})
        except SchemaError:
            made.pop("pattern", None)
        return made


def with_every_key(adapter: TypeAdapter[Any]) -> Node:
    """The JSON Schema, with a property for each alias and name that a field is taken by."""

    class Generator(_EveryKey):
        config = getattr(adapter, "_config", None) or {}

    # Pydantic's own nodes may be shared with the type, and the copy will be changed.
    copy: Node = json.loads(json.dumps(adapter.json_schema(schema_generator=Generator)))
    return copy


class _EveryKey(AnyWhereUnknown):
    config: Any

    def _inside(self, schema: Any, generate: Callable[[Any], Node]) -> Node:
        outer, self.config = self.config, schema.get("config", self.config)
        try:
            return generate(schema)
        finally:
            self.config = outer

    def model_schema(self, schema: Any) -> Node:
        return self._inside(schema, super().model_schema)

    def dataclass_schema(self, schema: Any) -> Node:
        return self._inside(schema, super().dataclass_schema)

    def model_fields_schema(self, schema: Any) -> Node:
        return _respelled(
            super().model_fields_schema(schema), schema["fields"].items(), self.config
        )

    def typed_dict_schema(self, schema: Any) -> Node:
        made = self._inside(schema, super().typed_dict_schema)
        return _respelled(made, schema["fields"].items(), schema.get("config", self.config))

    def dataclass_args_schema(self, schema: Any) -> Node:
        fields = [(field["name"], field) for field in schema["fields"]]
        return _respelled(super().dataclass_args_schema(schema), fields, self.config)

    def arguments_schema(self, schema: Any) -> Node:
        fields = [(field["name"], field) for field in schema["arguments_schema"]]
        return _respelled(super().arguments_schema(schema), fields, self.config)


def _respelled(made: Node, fields: Iterable[tuple[str, Any]], config: Any) -> Node:
    properties: Node = made.get("properties", {})
    added: dict[str, list[Any]] = {}
    for name, field in fields:
        aliases = _aliases(field.get("validation_alias", field.get("alias")))
        taken = aliases if config.get("validate_by_alias") is not False else []
        if not taken or config.get("validate_by_name") or config.get("populate_by_name"):
            taken = [*taken, [name]]
        known: list[Steps] = [*taken, *aliases, [name]]
        keys = (steps[0] for steps in known if len(steps) == 1)
        shown = next((str(key) for key in keys if key in properties), None)
        if shown is None or all(steps == [shown] for steps in taken):
            continue
        # Whether one of its keys is there is left to Pydantic.
        made["required"] = [key for key in made.get("required", []) if key != shown]
        value = properties.pop(shown)
        for first, *rest in taken:
            added.setdefault(str(first), []).append(_at(rest, value))
    for key, schemas in added.items():
        schemas += [properties[key]] if key in properties else []
        properties[key] = {"allOf": schemas} if schemas[1:] else schemas[0]
    return made


def _aliases(alias: Any) -> list[Steps]:
    """A key, one path or several, as paths."""
    if not alias:
        return []
    if isinstance(alias, str):
        return [[alias]]
    return alias if isinstance(alias[0], list) else [alias]


def _at(steps: Steps, value: Any) -> Any:
    """The schema of a container that has `value` at the end of `steps`."""
    for step in reversed(steps):
        if isinstance(step, str):
            value = {"properties": {step: value}}
        else:
            value = {"prefixItems": [*[True] * step, value]} if step >= 0 else {}
    return value
