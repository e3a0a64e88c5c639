"""Where test data lives: ours in tests/data, the public suites beside the checkout."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DATA = ROOT / "tests" / "data"
PUBLIC = Path(os.environ.get("JSONLADDER_SUITES", ROOT.parent / "shared" / "data"))


def public_suite(name):
    """The folder or file of a public suite. Without it the test is skipped, or fails under CI."""
    folder = PUBLIC / name
    if not folder.exists():
        reason = f"{name} is not in {PUBLIC}; set JSONLADDER_SUITES to the folder that holds it"
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason, allow_module_level=True)
    return folder


def json_lines(name):
    """The rows of a JSON Lines file in tests/data."""
    with (DATA / name).open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]
