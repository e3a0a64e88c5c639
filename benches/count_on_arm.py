"""The instructions that `loads` executes on 64-bit Arm, with NEON and with the portable path.

`.ci/arm count` builds both and runs this. Times under emulation mean nothing, so it reads qemu's
log of the blocks that it translates and runs.
"""

import marshal
import os
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import workloads

CHARACTERS, MOST_TEXTS = 200_000, 20
# Each call of `getppid` shows in the log. Logging is slow, so outputs are checked in another run.
PROGRAM = """
import marshal, os, sys
from jsonladder import loads
for texts in marshal.load(open(sys.argv[1], "rb")):
    if sys.argv[2:] == ["check"]:
        import json
        assert list(map(loads, texts)) == list(map(json.loads, texts))
    loads(texts[0])
    os.getppid()
    for text in texts:
        loads(text)
    os.getppid()
"""


def instructions(python: str, build: str, cases: Path) -> list[int]:
    """The count between each pair of marks."""
    program = [python, "-S", "-c", PROGRAM, str(cases)]
    environment = {name: value for name, value in os.environ.items() if "PYTHON" not in name}
    environment |= {"PYTHONPATH": build, "PYTHONHASHSEED": "0"}
    subprocess.run(["qemu-aarch64", *program, "check"], env=environment, check=True)
    command = ["qemu-aarch64", "-d", "in_asm,exec,nochain,strace", *program]
    sizes: Counter[int] = Counter()
    counts: list[int] = []
    block, is_counting = None, False
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE) as process:
        for line in process.stderr or ():
            if line.startswith(b"Trace"):
                if is_counting:
                    counts[-1] += sizes[int(line.split(b"/")[1], 16)]
            elif line.startswith(b"IN:"):
                block = None
            elif line.startswith(b"0x"):
                if block is None:
                    block = int(line.split(b":")[0], 16)
                    sizes[block] = 0
                sizes[block] += 1
            elif b"getppid(" in line:
                is_counting = not is_counting
                counts += [0] * is_counting
    if process.returncode:
        raise SystemExit(f"the build in {build} failed")
    return counts


def main(python: str, neon: str, portable: str) -> None:
    cases: dict[str, list[str] | list[bytes]] = {}
    for name in workloads.MAKERS:
        count = min(MOST_TEXTS, 1 + CHARACTERS // len(workloads.documents(name, 1)[0]))
        texts = cases[f"`{name}`, str"] = workloads.documents(name, count)
        cases[f"`{name}`, bytes"] = [text.encode() for text in texts]
    with tempfile.TemporaryDirectory() as folder:
        stored = Path(folder, "cases")
        stored.write_bytes(marshal.dumps(list(cases.values())))
        counts = [instructions(python, build, stored) for build in (neon, portable)]
    print("| Case | NEON | Portable | Ratio |\n|---|---|---|---|")
    for (label, given), ours, plain in zip(cases.items(), *counts, strict=True):
        print(
            f"| {label} | {ours // len(given):,} | {plain // len(given):,} | {ours / plain:.2f} |"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
