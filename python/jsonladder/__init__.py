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
    Event,
    Fix,
    Result,
    Schema,
    Stream,
    Violation,
    __version__,
    loads,
    parse,
    parse_all,
    repair,
)

# Names whose modules are imported on first use, which keeps `import jsonladder` quick.
_LAZY = {
    "astream": "_stream",
    "stream": "_stream",
    "Answer": "_ask",
    "Batch": "_batch",
    "CheckedCall": "_toolbox",
    "Reply": "_reply",
    "Summary": "_summary",
    "ToolCall": "_reply",
    "Toolbox": "_toolbox",
    "aask": "_ask",
    "ask": "_ask",
    "guard": "_guard",
    "validate_batch": "_batch",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jsonladder._ask import Answer, aask, ask
    from jsonladder._batch import Batch, validate_batch
    from jsonladder._guard import guard
    from jsonladder._reply import Reply, ToolCall
    from jsonladder._stream import astream, stream
    from jsonladder._summary import Summary
    from jsonladder._toolbox import CheckedCall, Toolbox
else:

    def __getattr__(name):
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        value = globals()[name] = getattr(import_module(f"{__name__}.{_LAZY[name]}"), name)
        return value

    def __dir__():
        return sorted({*globals(), *_LAZY})


__all__ = [
    "Answer",
    "AttemptsExhausted",
    "Batch",
    "CheckedCall",
    "DecodeError",
    "Event",
    "Fix",
    "JSONDecodeError",
    "JSONDecoder",
    "JSONEncoder",
    "LimitError",
    "NoJSONError",
    "RepairRefusedError",
    "Reply",
    "Result",
    "Schema",
    "SchemaError",
    "Stream",
    "Summary",
    "ToolCall",
    "Toolbox",
    "TruncatedError",
    "ValidationError",
    "Violation",
    "__version__",
    "aask",
    "ask",
    "astream",
    "dump",
    "dumps",
    "guard",
    "load",
    "loads",
    "parse",
    "parse_all",
    "repair",
    "stream",
    "validate_batch",
]
