"""The JSON Schema of a Pydantic type."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from jsonladder._errors import SchemaError
from jsonladder._lowering.document import Node
from jsonladder._native import Schema


class AnyWhereUnknown(GenerateJsonSchema):
    """What JSON Schema cannot say, such as a plain validator, is left to Pydantic."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Node:
        return {}

    def str_schema(self, schema: Any) -> Node:
        made = super().str_schema(schema)
        try:
            Schema({"type": "string"} | made, registry={})
        except SchemaError:
            made.pop("pattern", None)
        return made
