"""What Claude models take by their version, through whichever API they are reached."""

from __future__ import annotations

import re

# As in claude-opus-5-5, anthropic/claude-sonnet-4.6 and claude-3-5-haiku-20241022.
_VERSION = re.compile(r"claude-(?:([a-z]+)-)?([0-9]{1,2})(?![0-9])(?:[-.]([0-9]{1,2})(?![0-9]))?")


def _release(model: str) -> tuple[str, tuple[int, int]] | None:
    found = _VERSION.search(model.lower())
    return (found[1] or "", (int(found[2]), int(found[3] or 0))) if found else None


def is_claude(model: str) -> bool:
    return "claude" in model.lower()


def rejects_forced_tools(model: str) -> bool:
    release = _release(model)
    return release is not None and release[1] > (5, 0)


def lacks_later_system_messages(model: str) -> bool:
    """Whether the model is known to reject or ignore a system message in mid-conversation."""
    if (release := _release(model)) is None:
        return False
    family, version = release
    return version < {"opus": (4, 8), "fable": (5, 0), "mythos": (5, 0)}.get(family, (5, 5))
