"""Drives the unsafe code across every block edge, for a memory checker to watch."""

import json

from entry_points import ENTRY_POINTS, call

import jsonladder as jl

for char in "a", "é", "中", "😀", "\n", '"', "\ud800":
    for length in [*range(70), 127, 128, 129, 300]:
        string = "x" * length + char + "y" * (length % 7)
        value = {string: [string, char * length, 10**length, length / 7], **dict.fromkeys(string)}
        for indent, is_ascii in (None, False), (length % 40, True):
            text = json.dumps(value, indent=indent, ensure_ascii=is_ascii)
            for given in text, text.encode(errors="surrogatepass"):
                assert jl.loads(given) == jl.loads(given, schema={"type": "object"}) == value
                jl.parse(given[: length + 3])
                jl.parse(given[: -length - 1])
        if length % 16 == 0 and char != "\ud800":
            for name in ENTRY_POINTS:
                call(name, f"Here:\n{value!r}")
