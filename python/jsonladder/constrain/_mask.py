"""The tokens that may come next in one sequence. It needs numpy, and no runtime for models."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np
from llguidance import LLMatcher
from numpy.typing import NDArray

from jsonladder._errors import SchemaError
from jsonladder._lowering.lower import Unenforced
from jsonladder.constrain._grammar import as_grammar
from jsonladder.constrain._vocabulary import EndTokens, vocabulary_of


class ConstraintError(RuntimeError):
    """A token broke the grammar, or llguidance could not go on."""

    __module__ = "jsonladder.constrain"


class TokenMask:
    """Follows one sequence: ask what is `allowed`, pick a token, and `advance` by it."""

    def __init__(self, schema: Any, tokenizer: Any, *, eos_token_id: EndTokens = None) -> None:
        self.grammar = as_grammar(schema)
        self._vocabulary = vocabulary_of(tokenizer, eos_token_id)
        self._ends = self._vocabulary.eos_tokens
        self._matcher = LLMatcher(self._vocabulary, self.grammar._source, log_level=0)
        self._tokens: list[int] = []  # The end token is not among them.
        self._is_finished = False
        try:
            self.allowed()
        except ConstraintError as error:
            raise SchemaError(f"generation cannot start under this schema: {error}") from None

    @property
    def unenforced(self) -> list[Unenforced]:
        return self.grammar.unenforced

    @property
    def is_finished(self) -> bool:
        """Whether the end token has come, which it can only after a whole value."""
        return self._is_finished

    @property
    def text(self) -> str:
        return self._vocabulary.decode_str(self._tokens)

    def allowed(self, size: int | None = None) -> NDArray[np.bool_]:
        """One bool for each token. `size` is the model's vocabulary, if it has another size."""
        size = self._vocabulary.vocab_size if size is None else size
        if self._is_finished:
            return self._only_ends(size)
        bits = np.frombuffer(self._matcher.compute_bitmask(), np.uint8)
        self._check()
        allowed = np.unpackbits(bits, count=size, bitorder="little").view(np.bool_)
        if not allowed.any():
            raise ConstraintError(f"none of the {size} tokens can follow {self.text[-60:]!r}")
        return allowed

    def apply(self, logits: NDArray[Any]) -> NDArray[Any]:
        """A copy of `logits` with minus infinity for each token that is not allowed."""
        return np.where(self.allowed(np.shape(logits)[-1]), logits, -np.inf)

    def advance(self, token: int) -> None:
        """Take the chosen token. One that is not allowed raises, and changes nothing."""
        if not self._take(int(token)):
            raise ConstraintError(f"token {token} is not allowed after {self.text[-60:]!r}")

    def reset(self) -> None:
        """Go back to the start, for another sequence."""
        self._rewind(0)

    def copy(self) -> TokenMask:
        """A mask at the same point, which goes its own way from here."""
        twin = copy.copy(self)
        twin._matcher, twin._tokens = self._matcher.deep_copy(), list(self._tokens)
        return twin

    def _only_ends(self, size: int) -> NDArray[np.bool_]:
        allowed = np.zeros(size, np.bool_)
        allowed[[end for end in self._ends if end < size]] = True
        return allowed

    def _take(self, token: int) -> bool:
        if token in self._ends:
            self._is_finished = self._is_finished or self._matcher.is_accepting()
            return self._is_finished
        if self._is_finished or not 0 <= token < self._vocabulary.vocab_size:
            return False
        is_taken = self._matcher.try_consume_tokens([token]) == 1
        self._check()
        if is_taken:
            self._tokens.append(token)
        return is_taken

    def _rewind(self, length: int) -> None:
        self._is_finished = False
        if length < len(self._tokens):
            self._matcher.rollback(len(self._tokens) - length)
            del self._tokens[length:]

    def _check(self) -> None:
        if self._matcher.is_error():
            reason = self._matcher.get_error().partition("\n")[0]
            raise ConstraintError(f"llguidance stopped after {self.text[-60:]!r}: {reason:.300}")
