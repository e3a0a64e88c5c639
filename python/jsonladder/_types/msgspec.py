"""Types that hold a msgspec Struct. msgspec gives the verdict and builds the instance."""

from __future__ import annotations

import copy
import json
import re
import typing
from typing import Any

import msgspec

from jsonladder._errors import SchemaError
from jsonladder._lowering.document import Node, every_node
from jsonladder._native import Schema, Violation
from jsonladder._types.as_written import DATE, DATE_TIME
from jsonladder._types.attributes import plain
from jsonladder._types.model import Model, Path, shortened
from jsonladder._types.msgspec_schemas import of_attributes
from jsonladder._types.parts import part_of

_PLACE = re.compile(r" - at (?:`key` in )?`\$(.*)`$", re.DOTALL)
_BYTE_OFFSET = re.compile(r" \(byte \d+\)$")
_ENFORCED = (
    "required", "pattern", "minLength", "maxLength", "minItems", "maxItems", "multipleOf",
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "propertyNames",
)  # fmt: skip
# How a message of msgspec's begins when the JSON Schema has a keyword for the same fault.
_SCHEMA_FAULTS = ("Expected `", "Object missing", "Object contains", "Invalid ")


def claims(source: Any) -> bool:
    """Whether `source` is a Decoder, a Struct, or a type such as `list[SomeStruct]`."""
    if isinstance(source, msgspec.json.Decoder):
        return True
    if type(source).__name__ == "TypeAliasType":
        return any(map(_is_struct, [source.__value__, *typing.get_args(source.__value__)]))
    return _is_struct(source) or any(map(claims, typing.get_args(source)))


def _is_struct(hint: Any) -> bool:
    owner = typing.get_origin(hint) or hint
    return isinstance(owner, type) and issubclass(owner, msgspec.Struct)


class StructModel(Model):
    # Its decoder refuses some JSON that `json.loads` takes: NaN, and deep nesting.
    rejection = (msgspec.DecodeError, RecursionError)

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        try:
            is_decoder = isinstance(source, msgspec.json.Decoder)
            self._decoder = source if is_decoder else msgspec.json.Decoder(source)
            # What JSON Schema cannot say, such as a class of the caller's, is left to msgspec.
            self._json_schema = msgspec.json.schema(self._decoder.type, schema_hook=_any_value)
        except (TypeError, NameError) as error:
            raise SchemaError(f"msgspec cannot validate {self.name}: {error}") from error
        for node in every_node(self._json_schema):
            if isinstance(node.get("pattern"), str) and not _compiles(node["pattern"]):
                del node["pattern"]
            # A tag may be an int, which no key of a schema can.
            if isinstance(union := node.get("discriminator"), dict) and "mapping" in union:
                union["mapping"] = {str(tag): ref for tag, ref in union["mapping"].items()}
        self.hint, self.validate = self._decoder.type, self._decoder.decode

    def json_schema(self) -> Node:
        return self._json_schema

    def explain(self, rejection: Any, data: Any, ours: list[Violation]) -> list[Violation]:
        """msgspec stops at its first fault, so the schema adds those that it would find next."""
        message = _BYTE_OFFSET.sub("", str(rejection))
        place = _PLACE.search(message)
        path = _follow(place[1], data) if place else ()
        message = message[: place.start()] if place else message
        certain = {(one.path, one.keyword) for one in self.lenient.violations(data)} if ours else ()
        ours = [one for one in ours if (one.path, one.keyword) in certain or one.path == path]
        is_near = any(one.path[: len(path)] == path or one.path == path[:-1] for one in ours)
        # msgspec calls NaN malformed, and does not say where it is.
        if is_near and message.startswith((*_SCHEMA_FAULTS, "JSON is malformed")):
            return ours
        return [Violation(path, "value_error", (), shortened(message)), *ours]

    def part(self, path: Path) -> Any:
        part = part_of(self._decoder.type, path, _fields)
        if part is None or not claims(part):
            return None
        whole = self._decoder
        return msgspec.json.Decoder(
            part, strict=whole.strict, dec_hook=whole.dec_hook, float_hook=whole.float_hook
        )

    def schema_of_instances(self) -> Node:
        return of_attributes(self.hint)

    def _encode(self, instance: Any) -> bytes:
        # msgspec would write null for NaN.
        return msgspec.json.encode(plain(instance, lambda number: msgspec.Raw(json.dumps(number))))

    def _lenient_schema(self) -> Node:
        root = copy.deepcopy(self._json_schema) if self._decoder.strict else {}
        for node in every_node(root):
            # Patterns are Python's, a set drops its repeats, and a decimal may be a number.
            node.pop("pattern", None)
            if node.pop("uniqueItems", None):
                node.pop("maxItems", None)
            if node.get("format") == "decimal":
                del node["type"]
            # A tag may be left out where only one Struct fits.
            for name, field in node.get("properties", {}).items():
                if len(field.get("enum", ())) == 1 and name in node.get("required", ()):
                    node["required"].remove(name)
        return root

    def _schema_as_written(self) -> Node:
        root = copy.deepcopy(self._json_schema)
        for node in every_node(root):
            for keyword in _ENFORCED:
                node.pop(keyword, None)
            is_null, is_tag = node.get("type") == "null", len(node.get("enum", ())) == 1
            # A strict decoder refuses every conversion by itself.
            if (self._decoder.strict and not is_null) or node.get("format") == "decimal":
                node.pop("type", None)
                if not is_tag:
                    node.pop("enum", None)
            else:
                node.update({"date": DATE, "date-time": DATE_TIME}.get(node.get("format", ""), {}))
        return root


def _any_value(hint: Any) -> Node:
    return {"title": getattr(hint, "__name__", "value")}


def _compiles(pattern: str) -> bool:
    try:
        Schema({"pattern": pattern}, registry={})
    except SchemaError:
        return False
    return True


def _fields(hint: Any) -> dict[str, Any] | None:
    if not _is_struct(hint):
        return None
    return {field.encode_name: field.type for field in msgspec.structs.fields(hint)}


def _follow(spelled: str, data: Any) -> Path:
    """The path that msgspec spells as `.items[2].sku`, as far as it names its keys."""
    path: list[str | int] = []
    while True:
        step: str | int
        if isinstance(data, list) and (index := re.match(r"\[(\d+)\]", spelled)):
            step, spelled = int(index[1]), spelled[index.end() :]
        elif isinstance(data, dict) and (keys := [k for k in data if spelled.startswith(f".{k}")]):
            step = max(keys, key=len)
            spelled = spelled[len(str(step)) + 1 :]
        else:
            return tuple(path)
        path.append(step)
        data = data[step]
