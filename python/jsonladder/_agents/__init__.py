"""Asking a model, and judging its replies and tool calls."""
