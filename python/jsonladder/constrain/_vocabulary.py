"""A model's tokenizer in llguidance's form."""

from __future__ import annotations

import json
from collections.abc import Iterable
from functools import lru_cache
from os import PathLike
from pathlib import Path
from typing import Any

from llguidance import LLTokenizer

EndTokens = int | Iterable[int] | None


def token_ids(given: Any) -> tuple[int, ...]:
    if given is None:
        return ()
    return tuple(map(int, given if isinstance(given, Iterable) else [given]))


def vocabulary_of(tokenizer: Any, eos_token_id: EndTokens) -> LLTokenizer:
    if isinstance(tokenizer, LLTokenizer):
        if eos_token_id is not None:
            raise ValueError("an LLTokenizer has its own end tokens; leave eos_token_id out")
        return tokenizer
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    is_path = isinstance(tokenizer, str | PathLike) and Path(tokenizer).is_file()
    if not is_path and not hasattr(backend, "to_str"):
        raise TypeError(
            "the tokenizer must be a fast one of transformers, the path of a tokenizer.json or an "
            f"llguidance.LLTokenizer, not {tokenizer!r:.80}"
        )
    ends = token_ids(eos_token_id) or token_ids(getattr(tokenizer, "eos_token_id", None))
    if not ends:
        raise ValueError("the tokenizer names no end-of-sequence token; pass eos_token_id")
    if is_path:
        return _converted(Path(tokenizer).read_bytes(), ends)
    if not hasattr(backend, "get_vocab_size"):
        return _converted(backend.to_str(), ends)
    return _of_backend(backend, backend.get_vocab_size(), ends)


@lru_cache(maxsize=4)
def _of_backend(backend: Any, size: int, ends: tuple[int, ...]) -> LLTokenizer:
    """`size` is in the key because tokens can be added to a tokenizer."""
    return _converted(backend.to_str(), ends)


@lru_cache(maxsize=4)
def _converted(description: str | bytes, ends: tuple[int, ...]) -> LLTokenizer:
    """Takes most of a second."""
    try:
        fields = {**json.loads(description), "padding": None, "truncation": None}
        vocabulary = LLTokenizer(json.dumps(_with_known_decoder(fields)), eos_token=list(ends))
    except (OverflowError, TypeError, ValueError) as error:
        takes = "a tokenizer.json of version 1.0, as models are published with"
        if "decoder type" in str(error):
            takes = "only byte-level and SentencePiece tokenizers, whose tokens spell any text"
        raise ValueError(
            f"llguidance cannot use this tokenizer with eos_token_id {list(ends)}: {error}. "
            f"It reads {takes}"
        ) from None
    if max(ends) >= vocabulary.vocab_size:
        size = vocabulary.vocab_size
        raise ValueError(f"eos_token_id {list(ends)} is outside the tokenizer's {size} tokens")
    return vocabulary


def _with_known_decoder(fields: dict[str, Any]) -> dict[str, Any]:
    """llguidance learns which character is the space from a Replace step, never from Metaspace."""
    source = fields.get("decoder") or fields.get("pre_tokenizer")
    if not isinstance(source, dict):
        return fields
    for step in source.get("decoders") or source.get("pretokenizers") or [source]:
        if isinstance(step, dict) and step.get("type") == "Metaspace":
            space = {"String": step.get("replacement", "▁")}
            steps = [
                {"type": "Replace", "pattern": space, "content": " "},
                {"type": "ByteFallback"},
            ]
            return fields | {"decoder": {"type": "Sequence", "decoders": steps}}
    return fields
