"""All that it takes to write an adapter. `bedrock` and `ollama` use nothing else."""

from jsonladder._agents.reply import Reply, ToolCall, Usage
from jsonladder._lowering.dialects import DIALECTS as _DIALECTS
from jsonladder._lowering.dialects import Dialect
from jsonladder.providers._accumulator import Accumulator, Block
from jsonladder.providers._adapter import Adapter, KnownAdapter
from jsonladder.providers._content import Media, ToolContent
from jsonladder.providers._messages import in_place_of_text, parts_of, split_system
from jsonladder.providers._tools import Tool
from jsonladder.providers._wire import (
    ResponseError,
    child,
    children,
    count,
    echoed_name,
    echoed_object,
    echoed_text,
    optional,
    string,
)

__all__ = [
    "Accumulator",
    "Adapter",
    "Block",
    "Dialect",
    "KnownAdapter",
    "Media",
    "Reply",
    "ResponseError",
    "Tool",
    "ToolCall",
    "ToolContent",
    "Usage",
    "child",
    "children",
    "count",
    "dialect_of",
    "echoed_name",
    "echoed_object",
    "echoed_text",
    "in_place_of_text",
    "optional",
    "parts_of",
    "split_system",
    "string",
]


def dialect_of(name: str) -> Dialect:
    """The dialect of one of our adapters or engines, to use or to vary."""
    if name not in _DIALECTS:
        raise ValueError(f"the dialect must be one of {', '.join(_DIALECTS)}, not {name!r}")
    return _DIALECTS[name]
