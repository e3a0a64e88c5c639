"""Turn a language model's output into data that you can trust."""

# What `import jsonladder as json` needs, and has no reason to differ in.
from json import (
    JSONDecodeError,
    JSONDecoder,
    JSONEncoder,
    dump,
    dumps,
)
from json import decoder as decoder
from json import detect_encoding as detect_encoding
from json import encoder as encoder
from json import scanner as scanner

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
from jsonladder._load import load
from jsonladder._native import (
    Fix,
    Result,
    Schema,
    Violation,
    __version__,
    loads,
    parse,
    parse_all,
    repair,
)

__all__ = [
    "AttemptsExhausted",
    "DecodeError",
    "Fix",
    "JSONDecodeError",
    "JSONDecoder",
    "JSONEncoder",
    "LimitError",
    "NoJSONError",
    "RepairRefusedError",
    "Result",
    "Schema",
    "SchemaError",
    "TruncatedError",
    "ValidationError",
    "Violation",
    "__version__",
    "dump",
    "dumps",
    "load",
    "loads",
    "parse",
    "parse_all",
    "repair",
]
