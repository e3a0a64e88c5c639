"""An instance as plain data, under the names of its attributes.

What a model wrote is not what the type made of it: "2" has become 2, defaults are filled in, and
validators have run. A typed column holds the latter.
"""

from __future__ import annotations

import datetime
import math
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any

from jsonladder._lowering.document import Node
from jsonladder._types.records import record_of_class

STRING: Node = {"type": "string"}
DATE, TIME, DATE_TIME = (STRING | {"format": name} for name in ("date", "time", "date-time"))

_SCALARS = {str, int, bool, type(None)}
_MINUTE = datetime.timedelta(minutes=1)


def plain(value: Any, non_finite: Callable[[float], Any]) -> Any:
    """`non_finite` gives what the encoder takes for NaN and the infinities."""
    kind: Any = type(value)
    if kind in _SCALARS:
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else non_finite(value)
    if isinstance(value, Mapping):
        return {key: plain(part, non_finite) for key, part in value.items()}
    if isinstance(value, list | tuple | Set | deque):
        return [plain(part, non_finite) for part in value]
    if (record := record_of_class(kind)) is None:
        return _leaf(value)
    if record.is_root:
        return plain(value.root, non_finite)
    return {name: plain(part, non_finite) for name, part in record.contents(value).items()}


def _leaf(value: Any) -> Any:
    # Encoders round an offset to minutes, and a zone's early years have seconds in theirs.
    if isinstance(value, datetime.datetime) and (offset := value.utcoffset()) and offset % _MINUTE:
        return value.astimezone(datetime.UTC)
    if isinstance(value, Iterator):
        raise TypeError("reading an iterator would use it up; declare a list")
    return None if type(value).__name__ == "UnsetType" else value
