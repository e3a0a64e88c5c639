"""The error for a framework that is missing or too old."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import metadata

# For each extra, the distribution and its oldest version that is tested. pyproject.toml agrees.
OLDEST = {
    "dspy": ("dspy", "3.5"),
    "langchain": ("langchain", "1.7"),
    "openai-agents": ("openai-agents", "0.30"),
    "pydantic-ai": ("pydantic-ai-slim", "2.84"),
}


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Surrounds the imports of a framework."""
    distribution, oldest = OLDEST[extra]

    def needed(problem: str) -> ImportError:
        return ImportError(
            f"jsonladder.integrations.{extra.replace('-', '_')} needs {distribution} {oldest} or "
            f"newer, but {problem}: pip install 'jsonladder[{extra}]'"
        )

    try:
        found = metadata.version(distribution)
    except metadata.PackageNotFoundError:
        raise needed("it is not installed") from None
    if _numbers(found) < _numbers(oldest):
        raise needed(f"{found} is installed")
    try:
        yield
    except ImportError as error:
        raise needed(f"{found} could not be imported ({error})") from error


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:2]]
