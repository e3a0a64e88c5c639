"""Reads one value in the notations that have only one reading. Anything else needs a guess."""

from .reader import read

__all__ = ["read"]
