"""The texts that a case is timed on."""

import json
from functools import cache
from typing import Any

import shapes
import workloads

# Enough distinct texts that the processor cannot learn their branches by heart.
CHARACTERS, MOST_TEXTS = 500_000, 2000
# A tiny, a usual and a large input.
SIZES = ["verdict", "record", "report"]


@cache
def sample(name: str) -> tuple[list[str], list[Any]]:
    """Texts of a workload or a shape, and their values."""
    documents = (workloads if name in workloads.MAKERS else shapes).documents
    texts = documents(name, min(MOST_TEXTS, 1 + CHARACTERS // len(documents(name, 1)[0])))
    return texts, [json.loads(text) for text in texts]
