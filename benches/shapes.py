"""A second set of documents, unlike the workloads, to check that a gain is general."""

import json
import random
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from workloads import CHINESE, WORDS

Rng = random.Random
FRENCH = "le reçu a été validé après contrôle où la société déclare un coût élevé"
RUSSIAN = "заказ был отправлен клиенту после проверки оплаты и подписания договора"


def _paragraphs(rng: Rng, sentence: str, count: int) -> str:
    words = sentence.split()
    return "\n\n".join(" ".join(rng.choices(words, k=rng.randint(8, 60))) for _ in range(count))


def _minified(rng: Rng) -> str:
    """An API's answer: no white space, long keys, optional members, large integers."""
    keys = [f"{a}{b.title()}Identifier" for a, b in pairwise(WORDS[9:])]

    def value() -> Any:
        return rng.choice([rng.getrandbits(50), f"{rng.getrandbits(128):032x}", None, True, [], {}])

    rows = [{key: value() for key in keys if rng.random() < 0.6} for _ in range(12)]
    return json.dumps(rows, separators=(",", ":"))


def _tree(rng: Rng) -> str:
    """A syntax tree: small containers, deeply indented."""

    def node(depth: int) -> Any:
        if depth == 0 or (depth < 6 and rng.random() < 0.2):
            return {"op": "load", "v": rng.choice("xyz"), "at": [rng.randrange(99), depth]}
        return {"op": rng.choice("+-*/"), "args": [node(depth - 1) for _ in range(2)]}

    return json.dumps(node(7), indent=4)


def _lookup(rng: Rng) -> str:
    """One wide object whose keys never come again."""
    return json.dumps({f"{rng.getrandbits(48):x}": rng.randrange(-9, 999) for _ in range(600)})


def _embedding(rng: Rng) -> str:
    """Floats at full precision, some with exponents."""
    return json.dumps([rng.gauss(0, 0.03) ** rng.choice([1, 1, 1, 3]) for _ in range(768)])


def _escaped(rng: Rng) -> str:
    """Russian as `json.dumps` writes it by default, all in `\\u` escapes."""
    return json.dumps([{"role": "user", "content": _paragraphs(rng, RUSSIAN, 2)} for _ in range(5)])


def _essay(rng: Rng) -> str:
    """Long Latin-1 prose, with line breaks."""
    return json.dumps({"réponse": _paragraphs(rng, FRENCH, 30)}, ensure_ascii=False)


def _chinese_keys(rng: Rng) -> str:
    rows = [{key: rng.choice(CHINESE) for key in CHINESE[:8]} for _ in range(20)]
    return json.dumps(rows, ensure_ascii=False)


def _verdict(rng: Rng) -> str:
    """The shortest useful reply."""
    return json.dumps({"label": rng.choice(WORDS), "score": round(rng.random(), 2)})


MAKERS: dict[str, Callable[[Rng], str]] = {
    maker.__name__[1:]: maker
    for maker in (_minified, _tree, _lookup, _embedding, _escaped, _essay, _chinese_keys, _verdict)
}


def documents(name: str, count: int) -> list[str]:
    """Return `count` JSON texts of one shape."""
    rng = Rng(name)
    return [MAKERS[name](rng) for _ in range(count)]
