"""Turn a language model's output into data that you can trust."""

from jsonladder._errors import (
    AttemptsExhausted,
    DecodeError,
    LimitError,
    NoJSONError,
    RepairRefusedError,
    SchemaError,
    TruncatedError,
    ValidationError,
)
from jsonladder._native import Schema, Violation, __version__, loads

__all__ = [
    "AttemptsExhausted",
    "DecodeError",
    "LimitError",
    "NoJSONError",
    "RepairRefusedError",
    "Schema",
    "SchemaError",
    "TruncatedError",
    "ValidationError",
    "Violation",
    "__version__",
    "loads",
]
