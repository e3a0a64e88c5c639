"""What a file of benchmarks imports: the description of a job, and of its targets.

A file `bench_NAME.py` describes a `Job` and runs each of its cases through the `race` fixture of
conftest.py. `make bench ONLY=NAME` runs that file alone.
"""

from dataclasses import dataclass, field
from statistics import geometric_mean

OURS = "jsonladder"


@dataclass(frozen=True)
class Target:
    """How jsonladder should compare with a peer. With no bound, the ratio is only shown.

    The ratio is the peer's time over ours, so above 1 is faster. `mean` bounds its geometric mean
    over the cases, and `each` bounds every case. With `cost`, the ratio is ours over the peer's,
    and the bounds are ceilings. Such a row, or one with no bound, is on the page of results only
    if it is `published` or missed.
    """

    peer: str
    mean: float | None = None
    each: float | None = None
    cost: bool = False
    published: bool = False

    def ratio(self, figures: dict[str, float]) -> float:
        speedup = figures[self.peer] / figures[OURS]
        return 1 / speedup if self.cost else speedup

    def is_met(self, ratios: list[float]) -> bool | None:
        """None when there is no bound."""
        checks = [(geometric_mean(ratios), self.mean)] + [(ratio, self.each) for ratio in ratios]
        verdicts = [
            ratio <= bound if self.cost else ratio >= bound
            for ratio, bound in checks
            if bound is not None
        ]
        return all(verdicts) if verdicts else None

    def wording(self) -> str:
        sign = "≤" if self.cost else "≥"
        bounds = [("", self.mean), ("each ", self.each)]
        return ", ".join(f"{scope}{sign} {bound:g}" for scope, bound in bounds if bound)


@dataclass(eq=False)
class Job:
    """One thing that users do. `cases` collects each contender's figure, in `unit`, by case.

    One that `is_minor` is on the page of results only if it misses a target.
    """

    title: str
    targets: list[Target]
    unit: str = "µs"
    charted: bool = False
    is_minor: bool = False
    cases: dict[str, dict[str, float]] = field(default_factory=dict)

    def ratios(self, target: Target) -> dict[str, float]:
        """By case, for the cases that the target's peer ran."""
        return {
            case: target.ratio(figures)
            for case, figures in self.cases.items()
            if target.peer in figures
        }
