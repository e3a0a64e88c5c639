"""Turn a language model's output into data that you can trust."""

# What `import jsonladder as json` needs, and has no reason to differ in.
from json import JSONDecodeError, JSONDecoder, JSONEncoder
from json import decoder as decoder
from json import detect_encoding as detect_encoding
from json import encoder as encoder
from json import scanner as scanner

from jsonladder import _hooks as _hooks
from jsonladder import _moved as _moved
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
from jsonladder._native import (
    CallSource,
    Event,
    Fix,
    Result,
    Schema,
    Stream,
    Violation,
    __version__,
    dump,
    dumps,
    loads,
    parse,
    parse_all,
    read_reply,
    repair,
)
from jsonladder._reading.load import load

# Names whose modules are imported on first use, which keeps `import jsonladder` quick.
_LAZY = {
    "astream": "_reading.stream",
    "stream": "_reading.stream",
    "Answer": "_agents.ask",
    "Batch": "_batches.batch",
    "CheckedCall": "_agents.toolbox",
    "Format": "_agents.format",
    "Reply": "_agents.reply",
    "ReplyReader": "_agents.reply_reader",
    "Summary": "_batches.summary",
    "ToolCall": "_agents.reply",
    "ToolOutput": "_agents.toolbox",
    "Toolbox": "_agents.toolbox",
    "UnreadableArguments": "_agents.reply",
    "Usage": "_agents.reply",
    "aask": "_agents.ask",
    "ask": "_agents.ask",
    "guard": "_agents.guard",
    "validate_batch": "_batches.batch",
    "validate_calls": "_batches.batch",
}

TYPE_CHECKING = False
if TYPE_CHECKING:
    from jsonladder._agents.ask import Answer, aask, ask
    from jsonladder._agents.format import Format
    from jsonladder._agents.guard import guard
    from jsonladder._agents.reply import Reply, ToolCall, UnreadableArguments, Usage
    from jsonladder._agents.reply_reader import ReplyReader
    from jsonladder._agents.toolbox import CheckedCall, Toolbox, ToolOutput
    from jsonladder._batches.batch import Batch, validate_batch, validate_calls
    from jsonladder._batches.summary import Summary
    from jsonladder._reading.stream import astream, stream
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
    "CallSource",
    "CheckedCall",
    "DecodeError",
    "Event",
    "Fix",
    "Format",
    "JSONDecodeError",
    "JSONDecoder",
    "JSONEncoder",
    "LimitError",
    "NoJSONError",
    "RepairRefusedError",
    "Reply",
    "ReplyReader",
    "Result",
    "Schema",
    "SchemaError",
    "Stream",
    "Summary",
    "ToolCall",
    "ToolOutput",
    "Toolbox",
    "TruncatedError",
    "UnreadableArguments",
    "Usage",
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
    "read_reply",
    "repair",
    "stream",
    "validate_batch",
    "validate_calls",
]
