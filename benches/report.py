"""The tables and the chart of a run."""

import os
import platform
import re
import subprocess
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean

from harness import OURS, Job, Target

DOCS = Path(__file__).resolve().parent.parent / "docs"
HEADINGS = ["Job", "Against", "Mean", "Worst case"]
PEERS = [
    "orjson",
    "ssrjson",
    "msgspec",
    "pydantic",
    "jsonschema-rs",
    "corvus-json-schema-rs",
    "repairjson",
    "json_repair",
    "jiter",
    "jsonschema",
]


def _number(value: float) -> str:
    return f"{value:,.{2 if value < 10 else 1 if value < 100 else 0}f}"


def _table(rows: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in rows)


def _rows(jobs: list[Job]) -> Iterator[tuple[Job, Target, list[str]]]:
    """Each comparison, with a cell for each heading and one that says whether it is missed."""
    for job in jobs:
        for target in job.targets:
            if ratios := job.ratios(target):
                worst = (max if target.cost else min)(ratios, key=ratios.__getitem__)
                mean = f"{_number(geometric_mean(ratios.values()))}x"
                cells = [
                    job.title,
                    target.peer,
                    f"{mean} the cost" if target.cost else mean,
                    f"{_number(ratios[worst])}x, {worst}" if len(ratios) > 1 else "",
                    "missed" if target.is_met(list(ratios.values())) is False else "",
                ]
                yield job, target, cells


def _summary(jobs: list[Job]) -> str:
    rows = [[*cells[:4], f"{target.wording()} {cells[4]}"] for _, target, cells in _rows(jobs)]
    return _table([[*HEADINGS, "Target"], *rows])


def _page(jobs: list[Job]) -> str:
    """The comparisons that a user would make, and every target that is missed."""
    rows, misses = [HEADINGS], []
    loads_first = sorted(jobs, key=lambda job: not job.title.startswith("`loads"))
    for job, target, (*cells, is_missed) in _rows(loads_first):
        is_shown = target.published or (target.wording() and not (target.cost or job.is_minor))
        if is_shown:
            rows.append(cells)
        if is_missed:
            figure = f"at worst {cells[3]}" if target.each and cells[3] else cells[2]
            fact = f", against {target.peer}" + ("" if is_shown else f": {figure}")
            misses.append(f"- {job.title}{fact} ({target.wording()})")
    return "\n".join([_table(rows), *(["\nTargets that are missed:\n", *misses] if misses else [])])


def _details(job: Job) -> str:
    names = list(dict.fromkeys(name for figures in job.cases.values() for name in figures))
    rows = [[job.unit, *names]]
    for case, figures in job.cases.items():
        rows.append([case, *(_number(figures[name]) if name in figures else "" for name in names)])
    return f"### {job.title}\n\n{_table(rows)}"


def tables(jobs: list[Job]) -> str:
    """For the terminal, where the end is what stays in view."""
    return "\n\n".join([*map(_details, jobs), "### Ratios", _summary(jobs)])


def _machine() -> str:
    processor = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        processor = next(iter(re.findall(r"model name\s*: (.*)", info.read_text())), processor)
    rust = subprocess.run(["rustc", "--version"], capture_output=True, text=True, check=True)
    return (
        f"Measured on {processor} ({os.cpu_count()} cores, {platform.system()}), with CPython "
        f"{platform.python_version()} and Rust {rust.stdout.split()[1]}, against "
        f"{', '.join(f'{peer} {version(peer)}' for peer in PEERS)}."
    )


def _draw(jobs: list[Job], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams.update({"svg.hashsalt": OURS, "svg.fonttype": "none", "font.size": 9})
    height = sum(len(job.targets) + 2.4 for job in jobs) * 0.24
    figure, panels = pyplot.subplots(
        len(jobs),
        figsize=(7, height),
        height_ratios=[len(job.targets) + 1 for job in jobs],
        layout="constrained",
        squeeze=False,
    )
    for job, (panel,) in zip(jobs, panels, strict=True):
        speeds = {OURS: 1.0}
        speeds |= {t.peer: 1 / geometric_mean(job.ratios(t).values()) for t in job.targets}
        names = sorted(speeds, key=speeds.__getitem__)
        colours = ["#1f6feb" if name == OURS else "#afb8c1" for name in names]
        bars = panel.barh(names, [speeds[name] for name in names], color=colours)
        panel.bar_label(bars, fmt="%.2g", padding=3)
        panel.set_title(job.title.replace("`", ""), loc="left", fontweight="bold", fontsize=10)
        panel.set_xticks([])
        panel.tick_params(left=False)
        panel.spines[:].set_visible(False)
    figure.supxlabel("Speed relative to jsonladder, geometric mean; longer is faster", fontsize=9)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def publish(jobs: list[Job]) -> None:
    """Redraws the chart, and rewrites what stands between the markers in docs/performance.md."""
    _draw([job for job in jobs if job.charted], DOCS / "performance.svg")
    page = DOCS / "performance.md"
    start, end = "<!-- written by make bench -->", "<!-- end of what make bench writes -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    parts = [before + start, _machine(), _page(jobs)]
    page.write_text("\n\n".join([*parts, rest[rest.index(end) :]]), encoding="utf-8")
