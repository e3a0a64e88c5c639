"""A logits processor for Hugging Face transformers.

`generate` tells a processor nothing but the tokens so far: not when a call begins, how beams were
reordered, or that drafted tokens were taken back. All of that is read from the tokens.
"""

from __future__ import annotations

import importlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jsonladder._lowering.lower import Unenforced
from jsonladder.constrain._mask import TokenMask
from jsonladder.constrain._vocabulary import EndTokens


class _Generation:
    """The rows of one `generate` call. A row that has ended, or left the grammar, is not live."""

    def __init__(self, start: TokenMask, prompts: NDArray[np.int64]) -> None:
        self._prompt_length = prompts.shape[1]
        self._rows = prompts
        self.masks = [start.copy() for _ in prompts]
        self.is_live = [True] * len(prompts)

    def follow(self, rows: NDArray[np.int64]) -> bool:
        """Move on to `rows`, if each is the beginning of a known row and one token more."""
        known = rows.shape[1] - 1
        if not self._prompt_length <= known <= self._rows.shape[1]:
            return False
        index = {row[:known].tobytes(): at for at, row in enumerate(self._rows)}
        stems = [row[:known].tobytes() for row in rows]
        if len(rows) != len(self._rows) or not all(stem in index for stem in stems):
            return False
        parents = [index[stem] for stem in stems]
        heirs = {parent: at for at, parent in enumerate(parents)}
        self.masks = [
            self.masks[parent] if heirs[parent] == at else self.masks[parent].copy()
            for at, parent in enumerate(parents)
        ]
        self._rows, taken = rows, known - self._prompt_length
        for at, mask in enumerate(self.masks):
            mask._rewind(taken)
            is_taken = len(mask._tokens) == taken and mask._take(int(rows[at, -1]))
            self.is_live[at] = is_taken and not mask.is_finished
        return True


class LogitsProcessor:
    """Made by `logits_processor`. It serves one `generate` call at a time."""

    def __init__(self, mask: TokenMask) -> None:
        self.grammar = mask.grammar
        self._start = mask
        self._generations: list[_Generation] = []

    @property
    def unenforced(self) -> list[Unenforced]:
        return self.grammar.unenforced

    def reset(self) -> None:
        """Take the next tokens as a prompt, even if they continue an output that was cut off."""
        self._generations.clear()

    def __call__(self, input_ids: Any, scores: Any) -> Any:
        on_host = input_ids.cpu().numpy() if hasattr(input_ids, "cpu") else input_ids
        generation, size = self._generation_of(np.array(on_host, np.int64)), scores.shape[-1]
        allowed = np.stack(
            [
                mask.allowed(size) if is_live else mask._only_ends(size)
                for mask, is_live in zip(generation.masks, generation.is_live, strict=True)
            ]
        )
        arrays: Any = np if isinstance(scores, np.ndarray) else importlib.import_module("torch")
        kept = arrays.asarray(allowed, device=scores.device) if arrays is not np else allowed
        masked = arrays.where(kept, scores, -np.inf)
        # Settings such as min_new_tokens may have banned every allowed token. The schema wins.
        is_stuck = arrays.amax(masked, -1) == -np.inf
        if is_stuck.any():
            masked[kept & is_stuck[:, None]] = 0
        return masked

    def _generation_of(self, rows: NDArray[np.int64]) -> _Generation:
        generations = self._generations
        while generations and not generations[-1].follow(rows):
            generations.pop()
        # With no live row `generate` would have stopped, so this is a new prompt. Or it is a bad
        # draft that will be taken back, which is why the generation before is kept.
        if not generations or not any(generations[-1].is_live):
            generations.append(_Generation(self._start, rows))
        return generations[-1]


def logits_processor(
    schema: Any, tokenizer: Any, *, eos_token_id: EndTokens = None
) -> LogitsProcessor:
    """A processor for `model.generate(..., logits_processor=[processor])`.

    `schema` may be a Grammar. Pass `eos_token_id` if `generate` stops at another token than the
    tokenizer's own end of sequence.
    """
    return LogitsProcessor(TokenMask(schema, tokenizer, eos_token_id=eos_token_id))
