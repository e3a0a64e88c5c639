"""`stream` and `astream`: a Stream that feeds itself from an iterable of chunks."""

from __future__ import annotations

from collections.abc import AsyncIterable, AsyncIterator, Callable, Iterable, Iterator
from functools import partial
from typing import Any, Generic, Self, TypeVar, Unpack, overload

from jsonladder._native import Event, Result, Schema, Stream, Violation
from jsonladder._reading.partials import Partials
from jsonladder.literals import Options, StopWord

T = TypeVar("T")
Chunk = str | bytes | bytearray | memoryview
Stop = StopWord | Callable[[], Any] | None
# Takes from a stream what is new in it.
Take = Callable[[], Iterable[Any]]


class Follower(Generic[T]):
    """What the two iterators share."""

    def __init__(self, schema: object, stop: Stop, options: dict[str, Any]) -> None:
        # A web framework may take each step of an iterator on another thread.
        self._new_stream = partial(Stream, schema, check_same_thread=False, **options)
        self._stream: Stream[T] = self._new_stream()
        self._schema = schema
        self._stop = stop
        self._latest: Any = None

    @property
    def result(self) -> Result[T]:
        """The Result for the whole reply, once the chunks have run out or `close` was called."""
        if not self._stream.closed:
            raise RuntimeError("the reply has not ended: iterate to the end, or call close()")
        return self._stream.close()

    @property
    def violations(self) -> list[Violation]:
        """How the text so far has broken the schema, whatever follows."""
        return self._stream.violations

    def close(self, stop: StopWord | None = None) -> Result[T]:
        """Stop reading, and give the Result. A reply that had not ended counts as truncated."""
        return self._stream.close(stop or (None if self._stream.closed else "truncated"))

    def _feed(self, chunk: Any) -> None:
        self._stream.feed(chunk)

    def _end(self) -> None:
        if not callable(self._stop):
            self._stream.close(self._stop)
        else:
            # A provider that never said why it stopped has not finished.
            self._stream.close(self._stop() or "failed")

    def _fail(self) -> None:
        if not self._stream.closed:
            self._stream.close("failed")

    def _new_snapshot(self) -> Iterable[Any]:
        snapshot = self._stream.snapshot()
        if snapshot is self._latest:
            return ()
        self._latest = snapshot
        return () if snapshot is None else (snapshot,)

    def _new_events(self) -> Iterable[Event]:
        return self._stream.events()

    def _new_partials(self) -> Take:
        model = None if self._schema is None else Schema(self._schema)._model
        partials = Partials(Any if model is None else model.hint)
        shown: Any = None
        reported = 0

        def take() -> Iterable[Any]:
            nonlocal shown, reported
            if self._stream.closed and self.result.ok:
                return () if self.result.value == shown else (self.result.value,)
            if (snapshot := self._stream.snapshot()) is self._latest:
                return ()
            self._latest = snapshot
            if snapshot is None or (latest := partials.of(snapshot)) is None:
                return ()
            if latest is shown:
                # A wrong value shows as None, and the caller must still get a turn to stop.
                before, reported = reported, len(self.violations)
                if reported <= before:
                    return ()
            shown = latest
            return (shown,)

        return take


class Snapshots(Follower[T]):
    """Iterates the data so far, each time that a chunk has changed it."""

    def __init__(
        self, chunks: Iterable[Chunk], schema: object, stop: Stop, options: dict[str, Any]
    ) -> None:
        super().__init__(schema, stop, options)
        self._chunks = iter((chunks,) if isinstance(chunks, Chunk) else chunks)
        self._snapshots = self._follow(self._new_snapshot)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        return next(self._snapshots)

    def partials(self) -> Iterator[T]:
        """Iterate instances of the schema's type, in which what has not come yet is None.

        They are not validated. If the reply is accepted, the last equals the result's value.
        """
        return self._follow(self._new_partials())

    def events(self) -> Iterator[Event]:
        """Iterate the events, in place of the snapshots."""
        return self._follow(self._new_events)

    def items(self, *path: str | int) -> Iterator[tuple[int, Result[Any]]]:
        """Iterate `(index, Result)` for the elements of one array, in place of the snapshots."""
        return self._follow(lambda: self._stream.items(*path))

    def _follow(self, take: Take) -> Iterator[Any]:
        while not self._stream.closed:
            try:
                chunk = next(self._chunks, _END)
                self._end() if chunk is _END else self._feed(chunk)
            except BaseException:
                self._fail()
                raise
            yield from take()


class AsyncSnapshots(Follower[T]):
    """As `Snapshots`, for `async for`."""

    def __init__(
        self, chunks: AsyncIterable[Chunk], schema: object, stop: Stop, options: dict[str, Any]
    ) -> None:
        super().__init__(schema, stop, options)
        self._chunks = aiter(chunks)
        self._snapshots = self._follow(self._new_snapshot)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Any:
        return await anext(self._snapshots)

    def partials(self) -> AsyncIterator[T]:
        """Iterate instances of the schema's type, in which what has not come yet is None.

        They are not validated. If the reply is accepted, the last equals the result's value.
        """
        return self._follow(self._new_partials())

    def events(self) -> AsyncIterator[Event]:
        """Iterate the events, in place of the snapshots."""
        return self._follow(self._new_events)

    def items(self, *path: str | int) -> AsyncIterator[tuple[int, Result[Any]]]:
        """Iterate `(index, Result)` for the elements of one array, in place of the snapshots."""
        return self._follow(lambda: self._stream.items(*path))

    async def _follow(self, take: Take) -> AsyncIterator[Any]:
        while not self._stream.closed:
            try:
                chunk = await anext(self._chunks, _END)
                self._end() if chunk is _END else self._feed(chunk)
            except BaseException:
                self._fail()
                raise
            for new in take():
                yield new


_END: Any = object()


@overload
def stream(
    chunks: Iterable[Chunk],
    schema: type[T] | Schema[T],
    *,
    stop: Stop = None,
    **options: Unpack[Options],
) -> Snapshots[T]: ...
@overload
def stream(
    chunks: Iterable[Chunk], schema: object = None, *, stop: Stop = None, **options: Unpack[Options]
) -> Snapshots[Any]: ...
def stream(
    chunks: Iterable[Chunk], schema: object = None, *, stop: Stop = None, **options: Any
) -> Snapshots[Any]:
    """Iterate snapshots of a reply as its chunks arrive, then read `.result`.

    `stop` says why the model stopped, or is a function that says so after the last chunk. The
    options are those of `parse`.
    """
    return Snapshots(chunks, schema, stop, options)


@overload
def astream(
    chunks: AsyncIterable[Chunk],
    schema: type[T] | Schema[T],
    *,
    stop: Stop = None,
    **options: Unpack[Options],
) -> AsyncSnapshots[T]: ...
@overload
def astream(
    chunks: AsyncIterable[Chunk],
    schema: object = None,
    *,
    stop: Stop = None,
    **options: Unpack[Options],
) -> AsyncSnapshots[Any]: ...
def astream(
    chunks: AsyncIterable[Chunk], schema: object = None, *, stop: Stop = None, **options: Any
) -> AsyncSnapshots[Any]:
    """As `stream`, for chunks that arrive through `async for`."""
    return AsyncSnapshots(chunks, schema, stop, options)
