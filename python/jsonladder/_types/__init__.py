"""Python types as schemas."""

from __future__ import annotations

import sys
import typing
from typing import Any

from jsonladder._errors import NotASchemaError
from jsonladder._types.model import Model


def model_of(source: Any) -> Model:
    """The validation of a type, by msgspec if it holds a Struct and by Pydantic otherwise."""
    if _is_for_msgspec(source):
        from jsonladder._types.msgspec import StructModel

        return StructModel(source)
    if not _is_type(source):
        advice = "; parse JSON text first" if isinstance(source, str | bytes) else ""
        found = type(source).__name__
        raise NotASchemaError(f"a schema is a dict, a bool or a type, not {found}{advice}")
    from jsonladder._types.pydantic import PydanticModel

    return PydanticModel(source)


def _is_for_msgspec(source: Any) -> bool:
    # Without the module, there can be no Struct.
    if sys.modules.get("msgspec") is None:
        return False
    from jsonladder._types.msgspec import claims

    return claims(source)


def _is_type(source: Any) -> bool:
    return (
        isinstance(source, type)
        or typing.get_origin(source) is not None
        or type(source).__module__ in ("typing", "typing_extensions", "pydantic.type_adapter")
    )
