"""Finds the values in a reply, and chooses the answer among them."""

from .choice import best, every

__all__ = ["best", "every"]
