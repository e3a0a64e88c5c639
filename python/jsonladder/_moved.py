"""The module paths that the pickles of 0.1.0 name, for classes that live elsewhere now."""

import sys

_MOVED = {
    "_ask": "_agents.ask",
    "_reply": "_agents.reply",
    "_summary": "_batches.summary",
    "_toolbox": "_agents.toolbox",
}


def _forward(old: str, new: str) -> None:
    def find(name: str) -> object:
        # Tools that walk sys.modules ask for `__file__` and the like; they must import nothing.
        if name.startswith("__"):
            raise AttributeError(name)
        __import__(new)
        return getattr(sys.modules[new], name)

    module = sys.modules[old] = type(sys)(old)
    vars(module)["__getattr__"] = find


for _old, _new in _MOVED.items():
    _forward(f"jsonladder.{_old}", f"jsonladder.{_new}")
