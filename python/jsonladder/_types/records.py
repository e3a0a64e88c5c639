"""Classes with fields, of any library: what an instance holds, and how one is made."""

from __future__ import annotations

import dataclasses
import sys
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, get_origin, get_type_hints

from jsonladder._types.model import Path


class Field(NamedTuple):
    name: str
    hint: Any
    paths: tuple[Path, ...]
    """Where the data may have it: under its aliases, or its name."""


class Record:
    """A dataclass, and what the other kinds have in common with one."""

    is_root = False
    """Whether its one field stands for the whole value."""
    tag: tuple[str, Any] | None = None
    """A key that names the class and is no field, and its value."""

    def __init__(self, kind: Any) -> None:
        self.kind = kind

    @cached_property
    def fields(self) -> list[Field]:
        try:
            hints = get_type_hints(self.kind)
        except NameError:  # A forward reference, which only Pydantic has resolved.
            hints = {}
        described = getattr(self.kind, "__pydantic_fields__", {})
        return [
            Field(name, hints.get(name, Any), _paths(key, described.get(name)))
            for name, key in self._keys().items()
        ]

    def _keys(self) -> dict[str, str]:
        return {field.name: field.name for field in dataclasses.fields(self.kind)}

    @cached_property
    def _attributes(self) -> list[str]:
        described = getattr(self.kind, "__pydantic_fields__", None)
        if described is None:
            return list(self._keys())
        computed = self.kind.__pydantic_decorators__.computed_fields
        return [*(name for name in described if not described[name].exclude), *computed]

    def contents(self, instance: Any) -> dict[str, Any]:
        """Under the names of the attributes, whatever the settings for the wire are."""
        own = {name: getattr(instance, name, None) for name in self._attributes}
        return dict([self.tag]) | own if self.tag else own

    def make(self, values: dict[str, Any], given: set[str]) -> Any:
        """An instance, with no code of the user's run. The fields not `given` are filled in."""
        instance = object.__new__(self.kind)
        for name, value in values.items():
            object.__setattr__(instance, name, value)
        return instance


class _TypedDict(Record):
    def _keys(self) -> dict[str, str]:
        return {name: name for name in self.kind.__annotations__}

    def make(self, values: dict[str, Any], given: set[str]) -> Any:
        return values


class _Struct(Record):
    def __init__(self, kind: Any) -> None:
        super().__init__(kind)
        config = kind.__struct_config__
        self.tag = (config.tag_field, config.tag) if config.tag_field else None

    def _keys(self) -> dict[str, str]:
        names, keys = self.kind.__struct_fields__, self.kind.__struct_encode_fields__
        return dict(zip(names, keys, strict=True))

    @cached_property
    def _without_hook(self) -> Any:
        """Only its constructor makes a Struct, and that runs `__post_init__`."""
        if not hasattr(self.kind, "__post_init__"):
            return self.kind
        return _derived(self.kind, __post_init__=lambda self: None)

    def make(self, values: dict[str, Any], given: set[str]) -> Any:
        struct = self._without_hook(**values)
        if type(struct) is not self.kind:
            sys.modules["msgspec"].structs.force_setattr(struct, "__class__", self.kind)
        return struct


class _PydanticModel(Record):
    def __init__(self, kind: Any) -> None:
        super().__init__(kind)
        self.is_root = kind.__pydantic_root_model__
        self._has_extras = kind.model_config.get("extra") == "allow"
        self._has_private = bool(kind.__private_attributes__)

    @cached_property
    def fields(self) -> list[Field]:
        listed = self.kind.model_fields.items()
        return [Field(name, field.annotation, _paths(name, field)) for name, field in listed]

    @cached_property
    def _attributes(self) -> list[str]:
        kept = (name for name, field in self.kind.model_fields.items() if not field.exclude)
        return [*kept, *self.kind.model_computed_fields]

    def contents(self, instance: Any) -> dict[str, Any]:
        return super().contents(instance) | (instance.__pydantic_extra__ or {})

    @cached_property
    def _without_computed(self) -> Any:
        """`repr` and `model_dump` would run the computed fields on values that are missing."""
        kind = _derived(self.kind) if self.kind.model_computed_fields else self.kind
        for name in self.kind.model_computed_fields:
            setattr(kind, name, None)
        return kind

    def make(self, values: dict[str, Any], given: set[str]) -> Any:
        # As `model_construct` does it, which would also run `model_post_init`.
        instance, put = object.__new__(self._without_computed), object.__setattr__
        put(instance, "__dict__", values)
        put(instance, "__pydantic_fields_set__", given)
        if not self.is_root:
            put(instance, "__pydantic_extra__", {} if self._has_extras else None)
            put(instance, "__pydantic_private__", {} if self._has_private else None)
        return instance


def record_of(hint: Any) -> Record | None:
    """None unless `hint` is a class with fields."""
    kind = get_origin(hint) or hint
    return record_of_class(kind) if isinstance(kind, type) else None


@lru_cache(maxsize=1024)
def record_of_class(kind: Any) -> Record | None:
    if hasattr(kind, "__pydantic_root_model__"):
        return _PydanticModel(kind)
    if hasattr(kind, "__struct_config__"):
        return _Struct(kind)
    if dataclasses.is_dataclass(kind):
        return Record(kind)
    return _TypedDict(kind) if hasattr(kind, "__required_keys__") else None


def _derived(kind: Any, **members: Any) -> Any:
    return type(kind)(kind.__name__, (kind,), {"__module__": kind.__module__, **members})


def _paths(name: str, described: Any) -> tuple[Path, ...]:
    alias = getattr(described, "validation_alias", None)
    aliases = getattr(alias, "choices", [alias] if alias else [])
    return (*(tuple(getattr(each, "path", [each])) for each in aliases), (name,))
