"""Seeded Hypothesis profiles. HYPOTHESIS_PROFILE=thorough searches longer, and at random."""

import importlib
import os
import pkgutil
import sys
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, settings

import jsonladder
from jsonladder.cli._messages import CannotRun

# Hypothesis draws constants from those of our modules that are imported. With all of them there
# from the start, the seeded examples do not depend on which tests a worker ran before.
for module in pkgutil.walk_packages(jsonladder.__path__, "jsonladder."):
    if module.name != "jsonladder.__main__":
        with suppress(ImportError, CannotRun):  # Its extra is not installed.
            importlib.import_module(module.name)


class PackagesWithoutWheels:
    """Skips the tests that import a package which .ci/pythons could not install."""

    @staticmethod
    def find_spec(name, *_):
        if name in os.environ.get("PACKAGES_WITHOUT_WHEELS", "").split():
            pytest.skip(f"{name} has no wheel for this Python", allow_module_level=True)


sys.meta_path.append(PackagesWithoutWheels)

# Time says nothing on a busy machine.
COMMON = {"deadline": None, "database": None, "suppress_health_check": [HealthCheck.too_slow]}
settings.register_profile("quick", max_examples=200, derandomize=True, **COMMON)
settings.register_profile("emulated", max_examples=20, derandomize=True, **COMMON)
settings.register_profile("thorough", max_examples=10_000, derandomize=False, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
