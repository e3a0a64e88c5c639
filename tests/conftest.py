"""Seeded Hypothesis profiles. HYPOTHESIS_PROFILE=thorough searches longer, and at random."""

import os

from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

# Hypothesis mixes in the constants of our modules that have been imported so far. With parallel
# workers those differ from run to run, and so would the seeded examples. No setting turns it off.
providers._get_local_constants = lambda: providers._local_constants

COMMON = {"deadline": None, "database": None, "suppress_health_check": list(HealthCheck)}
settings.register_profile("quick", max_examples=200, derandomize=True, **COMMON)
settings.register_profile("thorough", max_examples=10_000, derandomize=False, **COMMON)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))
