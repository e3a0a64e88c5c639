"""Calls leak neither memory nor references, whether they succeed or fail."""

import gc
import sys
from pathlib import Path

import pytest
from entry_points import ENTRY_POINTS, IS_THOROUGH, SCHEMA, call

TEXTS = [
    '{"name": "é中", "n": [1, 2.5, 12345678901234567890123, null, true], "n": {"k": []}}',
    "Here:\n```json\n{'name': 'x', n: [1, 2,],}\n```",
    '{"name": "say "hi"" "n": [1000}',
    '{"name": "x", "n": [1, {"k": "cu',
    '{"name": "x", "n": [1, 500]}',
    "No JSON.",
]
# Thorough, this makes over a million calls in all.
ROUNDS = 14_000 if IS_THOROUGH else 300


def resident_bytes():
    status = Path("/proc/self/statm")
    return int(status.read_text().split()[1]) * 4096 if status.exists() else 0


def holdings():
    gc.collect()
    # The type cache keeps the names that were last looked up.
    getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()
    return sys.getallocatedblocks(), resident_bytes(), *map(sys.getrefcount, [SCHEMA, *TEXTS])


@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_nothing_is_kept(name):
    def repeat(rounds):
        for _ in range(rounds):
            for index in range(len(TEXTS)):
                call(name, TEXTS[index])

    repeat(100)
    blocks, resident, *references = holdings()
    repeat(ROUNDS)
    blocks_after, resident_after, *references_after = holdings()
    assert references_after == references
    assert blocks_after - blocks < ROUNDS / 2
    # The allocator may take one large step. A leak would go on.
    if resident_after - resident >= 2**20:
        repeat(ROUNDS)
        assert holdings()[1] - resident_after < 2**20
