"""The fixtures that time contenders against one another, and the report that follows the run."""

import gc
import time
from itertools import cycle
from statistics import median

import pytest

import jsonladder
import report

JOBS = pytest.StashKey[list]()
UNCHECKED = object()


def pytest_addoption(parser):
    parser.addoption("--publish", action="store_true", help="rewrite docs/performance.md")
    parser.addoption("--seconds", type=float, default=0.5, help="time to spend on each case")


def pytest_configure(config):
    config.stash[JOBS] = []


def pytest_terminal_summary(terminalreporter, exitstatus, config):
    jobs = config.stash[JOBS]
    if jobs:
        terminalreporter.write(f"\n{report.tables(jobs)}\n")
    if jobs and config.getoption("publish") and exitstatus == pytest.ExitCode.OK:
        report.publish(jobs)


def fresh(item):
    """A copy of a text, so that no contender finds the UTF-8 that another left cached in it."""
    if isinstance(item, str):
        return (item + " ")[:-1]
    return [fresh(part) for part in item] if isinstance(item, list) else item


@pytest.fixture
def record(pytestconfig):
    """`record(job, case, {contender: figure})` enters figures that were measured some other way."""

    def enter(job, case, figures):
        if job not in pytestconfig.stash[JOBS]:
            pytestconfig.stash[JOBS].append(job)
        job.cases[case] = figures

    return enter


@pytest.fixture
def race(benchmark, record, pytestconfig):
    """`race(job, case, contenders, texts, expected, **names)` times one case.

    A contender is an expression in `text`, `jl` and `names`, which is compiled into a loop so that
    none pays for a wrapper. `texts` is a list of inputs, or a dict with a list for each contender.
    Every result is first compared with `expected`, after `plain` if that is given. Then the
    contenders take turns, and each one's figure is its median time for one input.
    """

    def run(job, case, contenders, texts, expected=UNCHECKED, plain=lambda value: value, **names):
        inputs = texts if isinstance(texts, dict) else dict.fromkeys(contenders, texts)
        loops, started = {}, time.perf_counter()
        for name, expression in contenders.items():
            scope = {"jl": jsonladder, **names}
            results = eval(f"lambda texts: [{expression} for text in texts]", scope)(inputs[name])
            if expected is not UNCHECKED and [plain(result) for result in results] != expected:
                pytest.fail(f"{name} gives a wrong result for {case}")
            exec(f"def loop(texts):\n    for text in texts: {expression}", scope)
            loops[name] = scope["loop"]
        del results
        laps = max(5, int(pytestconfig.getoption("seconds") / (time.perf_counter() - started)))
        turns = cycle(contenders)

        def next_turn():
            name = next(turns)
            return (loops[name], fresh(inputs[name])), {}

        # The collector stays on, as it is for users, but need not walk the test data.
        gc.collect()
        gc.freeze()
        benchmark.pedantic(
            lambda loop, texts: loop(texts), setup=next_turn, rounds=laps * len(loops)
        )
        gc.unfreeze()
        times = benchmark.stats.stats.data
        figures = {
            name: median(times[turn :: len(loops)]) / len(inputs[name]) * 1e6
            for turn, name in enumerate(loops)
        }
        benchmark.extra_info.update(figures)
        record(job, case, figures)

    return run
