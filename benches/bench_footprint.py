"""Peak memory and the time to import, each measured in new processes."""

import subprocess
import sys
from statistics import median

import pytest

import workloads
from harness import OURS, Job, Target

MEMORY = Job("Peak memory, 100 MB document", [Target("json", each=1, cost=True)], unit="MB")
ALLOWANCE = "json + 3 ms"
IMPORT = Job("`import jsonladder`", [Target(ALLOWANCE, each=1, cost=True)], unit="ms")

# Both modules are imported either way, so that only the parsing differs. The peak is the kernel's
# for this program alone, where `resource` would count the parent's too.
PEAK = """
import json, jsonladder, re, sys
text = open(sys.argv[2], encoding="utf-8").read()
value = sys.modules[sys.argv[1]].loads(text)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
# jsonladder imports json, so its own time is what it takes once that is there.
TIMED_IMPORT = """
import sys, time
if sys.argv[1] != "json": import json
start = time.perf_counter()
__import__(sys.argv[1])
print(time.perf_counter() - start)
"""


def measure(program, *arguments):
    return float(subprocess.check_output([sys.executable, "-I", "-c", program, *arguments]))


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["record", "numbers", "code_edit"])
def test_peak_memory(record, tmp_path, name):
    part = ", ".join(workloads.documents(name, 5))
    path = tmp_path / "large.json"
    path.write_text(f"[{', '.join([part] * (100_000_000 // len(part)))}]", encoding="utf-8")
    record(MEMORY, name, {module: measure(PEAK, module, path) / 1000 for module in (OURS, "json")})
    path.unlink()


def test_import(record):
    laps = [[measure(TIMED_IMPORT, module) * 1000 for module in (OURS, "json")] for _ in range(21)]
    more, theirs = map(median, zip(*laps, strict=True))
    record(IMPORT, "import", {OURS: theirs + more, "json": theirs, ALLOWANCE: theirs + 3})
