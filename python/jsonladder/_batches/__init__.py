"""Many replies at once: their verdicts and their summary."""
