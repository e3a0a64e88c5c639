"""json's part in `dumps` and `dump`, when they hand over a call that they have begun."""

from collections.abc import Callable
from typing import Any


def with_answers(
    write: Callable[..., Any],
    arguments: tuple[Any, ...],
    keywords: dict[str, Any],
    answers: list[tuple[object, object]],
    error: BaseException | None,
) -> Any:
    """Call `write`. What `default` has returned or raised stands in for a second call of it."""
    default = keywords["default"]
    answers.reverse()

    def answer(value: object) -> object:
        if not answers or answers[-1][0] is not value:
            return default(value)
        _, given = answers.pop()
        if error is not None and not answers:
            raise error
        return given

    written = write(*arguments, **keywords | {"default": answer})
    if error is not None:  # `default` took its object out of the data before it raised.
        raise error
    return written
