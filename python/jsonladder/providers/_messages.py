"""Messages as callers write them, taken apart for the APIs that want them otherwise."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from jsonladder._agents.reply import Message
from jsonladder.providers._content import Media
from jsonladder.providers._wire import Json

SYSTEM_ROLES = ("system", "developer")
_TEXT_PARTS = ("text", "input_text", "output_text")
_DATA_URL = re.compile("data:([^;,]+);base64,(.*)", re.DOTALL)


def split_system(messages: list[Message]) -> tuple[list[Any], list[Message]]:
    """The parts of the system messages, as `parts_of` gives them, and the other messages."""
    system = [m for m in messages if m.get("role") in SYSTEM_ROLES]
    others = [m for m in messages if m.get("role") not in SYSTEM_ROLES]
    return [part for message in system for part in parts_of(message["content"])], others


def parts_of(content: Any) -> list[Any]:
    """A message's content as a list: a `str` for text, Media for an image in a `data:` URL.

    These are known in OpenAI's spellings. Any other part stays as it is.
    """
    if content is None:
        return []
    return list(map(_part, content if isinstance(content, list | tuple) else [content]))


def _part(part: Any) -> Any:
    if not isinstance(part, dict):
        return part
    if part.get("type") in _TEXT_PARTS:
        return part["text"]
    image = part.get("image_url")
    found = _DATA_URL.match(str(image.get("url") if isinstance(image, dict) else image))
    return Media(found[1], found[2]) if found else part


def in_place_of_text(
    blocks: list[Json], is_text: Callable[[Json], Any], new: list[Json]
) -> list[Json]:
    """`blocks` with `new` where the first of its text stood, or else at the end."""
    place = next((at for at, block in enumerate(blocks) if is_text(block)), len(blocks))
    return blocks[:place] + new + [block for block in blocks[place:] if not is_text(block)]
