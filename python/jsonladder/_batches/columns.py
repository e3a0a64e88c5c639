"""What the typed columns of batches, Polars, Spark and Parquet files have in common."""

from __future__ import annotations

from typing import Any

from jsonladder._native import Schema, _Typing


def typing_of(schema: Schema[Any] | None, *, enums: bool = True, times: bool = True) -> _Typing:
    """How the schema's values become a column. Without `enums` or `times`, those are strings."""
    if schema is None or (model := schema._model) is None:
        return _Typing(schema, None, enums=enums, times=times)
    return _Typing(Schema(model.schema_of_instances()), model.dump, enums=enums, times=times)


def pyarrow_for(user: str) -> Any:
    try:
        import pyarrow
    except ImportError as error:
        raise ImportError(f"{user} needs pyarrow: pip install pyarrow") from error
    return pyarrow
