"""Stand-ins for what projects use today. docs/migrating.md lists the differences."""

from jsonladder.compat import json_repair
from jsonladder.compat._extract import extract_json_object

__all__ = ["extract_json_object", "json_repair"]
