"""Running out of memory raises MemoryError, as in `json.loads`, and the interpreter lives on."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_every_entry_point_raises_memory_error():
    script = Path(__file__).with_name("short_of_memory.py")
    command = [sys.executable, script, "1e6", "0.5", "3"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == "", run.stderr
