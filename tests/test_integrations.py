"""What holds without the frameworks. `make frameworks` tests the integrations with them."""

import importlib
import re
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest

from jsonladder.integrations._requirements import OLDEST
from suites import ROOT


def test_the_package_imports_no_framework():
    code = "import sys, jsonladder.integrations; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    names = [name for name in loaded.split() if re.match("jsonladder.integrations|pydantic", name)]
    assert names == ["jsonladder.integrations"]


def test_the_extras_ask_for_the_versions_that_the_modules_do():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    for extra, (distribution, oldest) in OLDEST.items():
        assert project["optional-dependencies"][extra] == [f"{distribution}>={oldest}"]


@pytest.mark.parametrize("extra", OLDEST)
@pytest.mark.parametrize(
    ("found", "problem"),
    [(None, "it is not installed"), ("0.9.1", "0.9.1 is installed"), ("100.0", "not be imported")],
)
def test_a_missing_or_old_framework_is_named(extra, found, problem, monkeypatch):
    def version(name):
        if found is None:
            raise metadata.PackageNotFoundError(name)
        return found

    monkeypatch.setattr(metadata, "version", version)
    for package in ("agents", "dspy", "langchain.agents.middleware", "pydantic_ai"):
        monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(ImportError, match=problem) as raised:
        importlib.import_module(f"jsonladder.integrations.{extra.replace('-', '_')}")
    assert " ".join(OLDEST[extra]) + " or newer" in str(raised.value)
    assert f"jsonladder[{extra}]" in str(raised.value)
