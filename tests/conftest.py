"""Seeded Hypothesis profiles. HYPOTHESIS_PROFILE=thorough searches longer, and at random."""

import os

from hypothesis import HealthCheck, settings

COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=200, derandomize=True, **COMMON)
settings.register_profile("thorough", max_examples=10_000, derandomize=False, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
