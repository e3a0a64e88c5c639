"""`load`, for a file where `loads` takes a text."""

from __future__ import annotations

from jsonladder._native import loads

TYPE_CHECKING = False  # As in _errors.py.
if TYPE_CHECKING:
    from typing import Any

    from _typeshed import SupportsRead


def load(fp: SupportsRead[str | bytes], **options: Any) -> Any:
    """Return the value in a text or binary file. The options and errors are those of `loads`."""
    return loads(fp.read(), **options)
