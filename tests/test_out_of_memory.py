"""Running out of memory raises MemoryError, as in `json.loads`, and the interpreter lives on."""

import subprocess
import sys
from pathlib import Path

import pytest

import jsonladder as jl


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on address space")
def test_every_entry_point_raises_memory_error():
    script = Path(__file__).with_name("short_of_memory.py")
    command = [sys.executable, script, "1e6", "0.5", "3"]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert run.stdout == "", run.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="the script needs Linux")
def test_the_script_has_every_public_function():
    from short_of_memory import CALLS, CALLS_ON_TURNS

    functions = {name for name in jl.__all__ if name.islower() and callable(getattr(jl, name))}
    # Those two await what the others iterate.
    assert functions - CALLS.keys() - CALLS_ON_TURNS.keys() == {"aask", "astream"}
