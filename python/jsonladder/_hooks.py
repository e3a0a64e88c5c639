"""What the extension needs of this package. Each is imported when it is first asked for."""

import json

from jsonladder import _errors
from jsonladder._native import _set_hooks

_MODULES = {
    "CheckedCall": "_agents.toolbox",
    "Fragment": "_agents.reply",
    "Reply": "_agents.reply",
    "ToolCall": "_agents.reply",
    "UnreadableArguments": "_agents.reply",
    "Usage": "_agents.reply",
    "for_prefixes": "_lowering.restore",
    "lowering_for": "_lowering.restore",
    "model_of": "_types",
    "of_result": "_reading.records",
    "received": "_agents.reply",
    "strict_copy": "_reading.records",
    "with_answers": "_writing",
}


class _Hooks(dict[str, object]):
    def __missing__(self, name: str) -> object:
        from importlib import import_module

        hook = self[name] = getattr(import_module(f"jsonladder.{_MODULES[name]}"), name)
        return hook


_set_hooks(_Hooks(vars(_errors), json=json))
