"""The JSON Schemas of a Pydantic type: of what it reads, and of what its instances hold."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

from jsonladder._errors import SchemaError
from jsonladder._lowering.document import Node
from jsonladder._native import Schema
from jsonladder._types.attributes import DATE, DATE_TIME, STRING, TIME

_SCALARS = {"date": DATE, "time": TIME, "datetime": DATE_TIME}
_SCALARS |= dict.fromkeys(["str", "decimal", "timedelta"], STRING)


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


class OfAttributes(GenerateJsonSchema):
    """What the attributes hold, and not what serializers or settings would make of that."""

    def handle_invalid_for_json_schema(self, schema: Any, error_info: str) -> Node:
        return {}

    def emit_warning(self, kind: Any, detail: str) -> None:
        pass

    def ser_schema(self, schema: Any) -> Node | None:
        # Pydantic's own serializers stand for types such as Path, or for a plain validator.
        module = getattr(schema.get("function"), "__module__", "pydantic") or ""
        return super().ser_schema(schema) if module.startswith("pydantic") else None

    def model_schema(self, schema: Any) -> Node:
        """Without the model's `json_schema_extra`, which may hide or change its fields."""
        fields = self.generate_inner(schema["schema"])
        has_extras = schema["cls"].model_config.get("extra") == "allow"
        return {"additionalProperties": True} | fields if has_extras else fields

    def generate_inner(self, schema: Any) -> Node:
        known = _SCALARS.get(schema.get("type"))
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
