"""Constrained decoding: masks the tokens with which a local model would break a schema."""

try:
    import llguidance  # noqa: F401
    import numpy  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"jsonladder.constrain needs {error.name}: pip install 'jsonladder[constrain]'",
        name=error.name,
    ) from None

from jsonladder._lowering.lower import Unenforced
from jsonladder.constrain._grammar import Grammar
from jsonladder.constrain._local import LocalModel, local_model
from jsonladder.constrain._mask import ConstraintError, TokenMask
from jsonladder.constrain._processor import LogitsProcessor, logits_processor

__all__ = [
    "ConstraintError",
    "Grammar",
    "LocalModel",
    "LogitsProcessor",
    "TokenMask",
    "Unenforced",
    "local_model",
    "logits_processor",
]
