"""A value found in a text, and the two ways in which the twin declines to give one."""

from dataclasses import dataclass, field

from .fix import DAMAGE

NOTHING = object()


class NeedsGuess(Exception):
    """The text has no plain reading. Which guess is best is the product's affair."""


class Undecided(Exception):
    """The verdict rests on a heuristic that the twin does not state. The argument names it."""


@dataclass
class Reading:
    start: int
    end: int = 0
    # NOTHING if the cut left no value.
    data: object = NOTHING
    fixes: set = field(default_factory=set)
    warnings: set = field(default_factory=set)
    # The warnings that refuse it.
    damage: set = field(default_factory=set)

    def is_whole(self):
        return "truncated" not in self.fixes

    def cut_if_number_touches(self, end, partial):
        """Where more was to come, `24` may be the start of `2400`."""
        if type(self.data) in (int, float) and self.end == end:
            self.fixes.add("truncated")
            self.data = self.data if partial == "all" else NOTHING

    def warn(self, kind, is_harmless=False):
        self.warnings.add(kind)
        if kind in DAMAGE and not is_harmless:
            self.damage.add(kind)


def scalars_in(data):
    if not isinstance(data, dict | list):
        return [data]
    members = data.values() if isinstance(data, dict) else data
    return [scalar for member in members for scalar in scalars_in(member)]


def is_same(one, other):
    """Equal as JSON: 1 is 1.0 and NaN is itself, but true is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(is_same, one, other))
    is_equal = one == other or repr(one) == repr(other)
    return is_equal and isinstance(one, bool) == isinstance(other, bool)
