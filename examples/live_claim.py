"""Fill in an insurance claim while a model writes it, and stop as soon as it goes wrong.

    python examples/live_claim.py [ID ...] [--delay SECONDS]

The replies were recorded token by token from a small model, so no key or network is needed.
"""

import argparse
import json
import shutil
import sys
import time
from pathlib import Path

import jsonladder as jl

DATA = Path(__file__).resolve().parent.parent / "tests" / "data"
SCHEMA = json.loads((DATA / "model-schemas.json").read_text(encoding="utf-8"))["claim"]
FIELDS = list(SCHEMA["properties"])
# One that is accepted, one that breaks the schema on its way, and one that is cut off.
SAMPLES = ["r0234", "r0246", "r0126"]


def recorded_claims():
    lines = (DATA / "model-replies.jsonl").read_text(encoding="utf-8").splitlines()
    return {reply["id"]: reply for reply in map(json.loads, lines) if reply["task"] == "claim"}


def draw(claim, over_last):
    """Values are shown as JSON, so that no character of the model's can command the terminal."""
    fields = claim if isinstance(claim, dict) else {}
    if over_last:
        print(f"\x1b[{len(FIELDS)}F\x1b[J", end="")
    for name in FIELDS:
        line = f"  {name:<15}{json.dumps(fields[name]) if name in fields else ''}"
        print(line[: shutil.get_terminal_size().columns - 1].rstrip(), flush=True)


def fill_in(reply, delay):
    chunks, is_live = reply["chunks"], sys.stdout.isatty()
    stream, stop = jl.Stream(SCHEMA), "truncated" if reply["finish"] == "length" else "complete"
    print(f"Claim {reply['id']}")
    for count, chunk in enumerate(chunks, 1):
        stream.feed(chunk)
        if is_live:
            draw(stream.snapshot(), over_last=count > 1)
            time.sleep(delay)
        if stream.violations:
            break
    if not is_live:
        draw(stream.snapshot(), over_last=False)
    if stream.violations:
        print(f"Stopped after {count} of {len(chunks)} tokens: {stream.violations[0]}\n")
    elif result := stream.close(stop):
        print(f"Accepted, as {result.grade}.\n")
    else:
        print(f"Not accepted: {result.error}\n")


def main():
    claims = recorded_claims()
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("ids", nargs="*", metavar="ID", default=SAMPLES, help="recorded replies")
    parser.add_argument("--delay", type=float, default=0.05, help="seconds between tokens")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.ids if name not in claims]:
        parser.error(f"no recorded claim is named {unknown[0]!r}; choose from {', '.join(claims)}")
    for name in arguments.ids:
        fill_in(claims[name], max(arguments.delay, 0))


if __name__ == "__main__":
    main()
