"""A model's raw output, read as it arrives."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from jsonladder._agents.reply import Fragment, Reply
from jsonladder._native import _ReplyFeed

if TYPE_CHECKING:
    from jsonladder._agents.format import Format
    from jsonladder._agents.toolbox import Toolbox


class ReplyReader:
    """`read_reply` for a text that comes in chunks. Any chunking gives the same Reply."""

    def __init__(
        self, tools: Toolbox | None = None, *, format: str | Format = "auto", thinking: bool = False
    ) -> None:
        self._feed: _ReplyFeed | None = _ReplyFeed(tools, format, thinking)
        self._settings = tools, format, thinking
        self._chunks: list[str | bytes] = []
        self.last_fragments: list[Fragment] = []
        """What `feed` held back because more text could have changed it. Set by `close`."""

    def feed(self, chunk: str | bytes) -> list[Fragment]:
        """Take the next chunk, and return what can be shown now.

        The fragments of one call's arguments add up to JSON text, whatever its format.
        """
        fragments = self._open().feed(chunk)
        self._chunks.append(chunk if isinstance(chunk, str) else bytes(chunk))
        return fragments

    def close(self, stop: str | None) -> Reply:
        """The whole reply. `stop` says why the model stopped."""
        self.last_fragments, reply = self._open().close(stop)
        self._feed = None
        self._chunks.clear()
        return reply

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_feed": self._feed is not None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The same chunks bring a new reader to the same place."""
        vars(self).update(state, _chunks=list(state["_chunks"]))
        self._feed = _ReplyFeed(*self._settings) if state["_feed"] else None
        for chunk in self._chunks:
            self._open().feed(chunk)

    def _open(self) -> _ReplyFeed:
        if self._feed is None:
            raise ValueError("this ReplyReader is closed; make one for each reply")
        return self._feed
