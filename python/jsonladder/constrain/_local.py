"""A model of Hugging Face transformers as a model for `ask`."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass, field, replace
from typing import Any

from jsonladder._agents.ask import Prepared, schema_instruction
from jsonladder._agents.reply import Message, Reply, Usage
from jsonladder.constrain._grammar import Grammar
from jsonladder.constrain._mask import TokenMask
from jsonladder.constrain._processor import LogitsProcessor
from jsonladder.constrain._vocabulary import token_ids

# The default of transformers is 20 tokens, which few answers fit in.
_MAX_NEW_TOKENS = 1024


@dataclass(frozen=True, slots=True, eq=False)
class LocalModel:
    """Made by `local_model`. Call it with messages to get a Reply."""

    _model: Any = field(repr=False)
    _tokenizer: Any = field(repr=False)
    constrained: bool
    _settings: dict[str, Any]
    _mask: TokenMask | None = field(default=None, repr=False)

    def __call__(self, messages: list[Message]) -> Reply:
        model, settings, ends = self._model, dict(self._settings), self._end_tokens()
        inputs = self._tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_dict=True, return_tensors="pt"
        ).to(model.device)
        if self._mask is not None:
            others = settings.get("logits_processor") or ()
            settings["logits_processor"] = [*others, LogitsProcessor(self._mask)]
        output = model.generate(**inputs, **settings | {"eos_token_id": list(ends)})
        start = 1 if model.config.is_encoder_decoder else inputs["input_ids"].shape[1]
        tokens = getattr(output, "sequences", output)[0, start:].tolist()
        end = next((at for at, token in enumerate(tokens) if token in ends), None)
        # Special tokens stay, since they mark reasoning and calls. The clean-up would turn " ."
        # into "." inside a string.
        fillers = {getattr(self._tokenizer, f"{name}_token_id", None) for name in ("pad", "bos")}
        text = self._tokenizer.decode(
            [token for token in tokens[:end] if token not in fillers],
            skip_special_tokens=False,
            clean_up_tokenization_spaces=False,
        )
        usage = Usage(inputs["input_ids"].shape[1], len(tokens) if end is None else end + 1)
        if end is None:
            reason = f"no end of sequence in {len(tokens)} tokens"
            return Reply(text, stop="truncated", reason=reason, raw=output, usage=usage)
        return Reply(text, stop="complete", raw=output, usage=usage)

    def _end_tokens(self) -> tuple[int, ...]:
        config = self._settings.get("generation_config") or self._model.generation_config
        usual = token_ids(config.eos_token_id) + token_ids(self._tokenizer.eos_token_id)
        return token_ids(self._settings.get("eos_token_id")) or tuple(dict.fromkeys(usual))

    def _prepare_for_ask(self, schema: Any, *, is_async: bool) -> Prepared:
        model = self
        if self.constrained:
            mask = TokenMask(Grammar(schema), self._tokenizer, eos_token_id=self._end_tokens())
            model = replace(self, _mask=mask)
        # A mask holds the model to the schema but does not show it what the fields mean.
        call: Any = (lambda messages: asyncio.to_thread(model, messages)) if is_async else model
        limit = "max_new_tokens", self._settings.get("max_new_tokens")
        return Prepared(call, schema_instruction(schema.json_schema), limit)


def local_model(
    model: Any, tokenizer: Any, *, constrained: bool = True, **generate: Any
) -> LocalModel:
    """A model for `ask`, from a chat model of transformers. `generate` goes to `model.generate`."""
    if not hasattr(model, "generate"):
        raise TypeError(f"the model must have a generate method; {type(model).__name__} has none")
    if not getattr(tokenizer, "chat_template", None):
        raise ValueError("the tokenizer has no chat template; set tokenizer.chat_template")
    if generate.keys().isdisjoint(("max_new_tokens", "max_length", "generation_config")):
        generate["max_new_tokens"] = _MAX_NEW_TOKENS
    return LocalModel(model, tokenizer, constrained, generate)
