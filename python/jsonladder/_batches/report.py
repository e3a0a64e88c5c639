"""The page of `check --report` and `Batch.report`. It has no script, and loads nothing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import pairwise, zip_longest
from typing import Any, NamedTuple

from jsonladder._batches import display
from jsonladder._batches.counts import Counts
from jsonladder._native import Fix, Result, __version__, _printable

SAMPLES_OF_A_CAUSE = 3
# The rejects of one cause that are looked at, for samples whose messages differ.
RECORDS_OF_A_CAUSE = 200
SHOWN_FAULTS, SHOWN_VALUES, SHOWN_TOOLS, SHOWN_FIXES, SHOWN_LINES = 30, 5, 100, 12, 8
# A reply up to this length is shown whole. Of a longer one, its ends and its fixes are.
SHOWN_WHOLE, SHOWN_AROUND = 1500, 300

STYLE = """
:root { color-scheme: light dark; --ink: #1f2328; --faint: #59636e; --paper: #fff; --box: #f6f8fa;
  --rule: #d1d9e0; --good: #1a7f37; --bad: #cf222e; --safe: #cfe8ff; --doubt: #ffd8b5 }
@media (prefers-color-scheme: dark) { :root { --ink: #e6edf3; --faint: #9198a1; --paper: #0d1117;
  --box: #151b23; --rule: #3d444d; --good: #3fb950; --bad: #f85149; --safe: #173a5e;
  --doubt: #6b3a0e } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 60rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.5rem; margin: 0 } h2 { font-size: 1.15rem; margin: 2.2rem 0 .6rem }
h3 { font-size: 1rem; margin: 1.6rem 0 .4rem }
small, footer, .gap { color: var(--faint) } footer { margin: 3rem 0; font-size: .85rem }
h1, p, li, code { overflow-wrap: anywhere }
code, pre { font: 13px/1.5 ui-monospace, monospace }
.rate { height: 14px; border-radius: 7px; background: var(--bad); overflow: hidden }
.rate div { height: 100%; background: var(--good) }
section { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; margin-bottom: .5rem }
th { max-width: 14rem; vertical-align: bottom; padding: 1rem .6rem .2rem;
  border-bottom: 1px solid var(--rule) }
td { padding: .12rem .6rem; vertical-align: top }
tr:hover td { background: var(--box) }
article { border: 1px solid var(--rule); border-radius: 6px; margin: .6rem 0; padding: .6rem .9rem }
article p, article ul { margin: .3rem 0; white-space: pre-wrap }
article ul { list-style: none; padding: 0; font-size: .9rem }
pre { background: var(--box); padding: .6rem; margin: .5rem 0; border-radius: 4px;
  white-space: pre-wrap; overflow-wrap: anywhere }
mark { color: inherit; background: var(--safe); border-radius: 2px }
mark.doubt { background: var(--doubt) }
mark:empty::after { content: "\\2038"; padding: 0 .15em; font-weight: bold }
@media (max-width: 30rem) { h1 { font-size: 1.2rem } table { font-size: 13px }
  td, th { padding-left: .3rem !important; padding-right: .3rem } }
"""


class Sample(NamedTuple):
    """A rejected row. `read` gives its Result, if its text was read."""

    place: str
    message: str
    text: str
    read: Callable[[], Result[Any] | None]


class Samples:
    """A few rejected rows of each cause, as unlike one another as the first of them allow."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()
        # By cause, then by the gist of the message, then by the text.
        self._kept: dict[str, dict[str, dict[str, Sample]]] = {}

    def wants(self, cause: str) -> bool:
        return self._seen[cause] < RECORDS_OF_A_CAUSE

    def add(self, cause: str, sample: Sample) -> None:
        self._seen[cause] += 1
        gists = self._kept.setdefault(cause, {})
        # Up to a colon, a message names the path or the kind of fault, and no position.
        gist = sample.message.partition(": ")[0]
        if len(gists) < SAMPLES_OF_A_CAUSE and len(gists.get(gist, ())) < SAMPLES_OF_A_CAUSE:
            gists.setdefault(gist, {}).setdefault(sample.text, sample)

    def of(self, cause: str) -> list[Sample]:
        turns = zip_longest(*(texts.values() for texts in self._kept.get(cause, {}).values()))
        return [sample for turn in turns for sample in turn if sample][:SAMPLES_OF_A_CAUSE]


def page(
    summary: Counts,
    rescues: Sequence[tuple[str, int]],
    samples: Samples,
    about: Sequence[str],
    unit: str,
) -> bytes:
    """`about` says what was checked, and `unit` what the place of a row is called."""
    rate = 100 * summary.accepted / max(1, summary.rows)
    parts = [
        f"<h1>{escape(display.headline(summary))}</h1>",
        f"<p><small>{'<br>'.join(escape(_printable(line)) for line in about)}</small></p>",
        f'<div class="rate"><div style="width:{rate:.2f}%"></div></div>' * bool(summary.rows),
    ]
    if summary.groups:
        parts.append(f"<h2>By group</h2><section>{display.groups_as_html(summary)}</section>")
    if summary.rows:
        tables = display.bars_as_html(summary) + display.tools_as_html(summary, SHOWN_TOOLS)
        tables += display.faults_as_html(summary, unit, SHOWN_FAULTS, SHOWN_VALUES)
        parts.append(f"<h2>All rows</h2><section>{tables}</section>")
    if rescues:
        parts.append(_rescues(rescues, summary.rejected))
    if summary.causes:
        parts.append(
            "<h2>Some rejected replies</h2><p><small>Marked are the <mark>fixes that need no guess"
            '</mark>, and the <mark class="doubt">guesses, cuts and warnings</mark>.</small></p>'
        )
    for cause, count in summary.causes.items():
        rows = f"{count:,} {'row' if count == 1 else 'rows'}"
        parts.append(f"<h3>{cause} <small>{rows}</small></h3>")
        parts += map(_sample, samples.of(cause))
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return (
        '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>jsonladder: {escape(display.headline(summary))}</title>\n"
        f"<style>{STYLE}</style>\n</head>\n<body>\n" + "\n".join(parts) + "\n"
        f"<footer>Written by jsonladder {__version__}</footer>\n</body>\n</html>\n"
    ).encode()


def _rescues(rescues: Sequence[tuple[str, int]], rejected: int) -> str:
    rows = (
        f"<tr><td {display.RIGHT}>{count:,}</td>"
        f"<td {display.RIGHT}>{escape(display.share(count, rejected))}</td>"
        f"<td><code>{escape(option)}</code></td></tr>"
        for option, count in sorted(rescues, key=lambda rescue: -rescue[1])
    )
    return (
        "<h2>Rejects that an option would rescue</h2><p><small>Each option by itself. A rescued "
        "value may be a wrong one, so look at some replies first.</small></p>"
        f"<section><table>{''.join(rows)}</table></section>"
    )


def _shown(text: str) -> str:
    """As text, with an escape for each character that is invisible or reorders others."""
    lines = text.replace("\r\n", "\n").replace("\t", "    ").split("\n")
    return escape("\n".join(map(_printable, lines)))


def _sample(sample: Sample) -> str:
    result, lines = sample.read(), sample.message.split("\n")
    fixes = [] if result is None else [*result.fixes, *result.warnings]
    message = "\n".join(lines[:SHOWN_LINES] + ["..."] * (len(lines) > SHOWN_LINES))
    # The gravest are kept, where there are too many to show.
    fixes = sorted(fixes, key=lambda fix: (not _is_doubtful(fix), fix.start))
    counts = Counter((fix.kind, fix.message, _is_doubtful(fix)) for fix in fixes)
    listed = (
        f"<li>{_mark(kind, is_doubtful, '')} {_shown(words)}{f' ({count:,} times)' * (count > 1)}"
        for (kind, words, is_doubtful), count in counts.items()
    )
    most = None if len(sample.text) <= SHOWN_WHOLE else SHOWN_FIXES
    text = "".join(_marked(sample.text, fixes[:most])) or '<span class="gap">(empty)</span>'
    return (
        f"<article><small>{_shown(sample.place)}</small><p>{_shown(message)}</p>"
        f"<pre>\n{text}</pre><ul>{''.join(listed)}</ul></article>"
    )


def _is_doubtful(fix: Fix) -> bool:
    return fix.grade not in ("extracted", "normalized")


def _mark(text: str, is_doubtful: bool, title: str) -> str:
    attributes = ' class="doubt"' * is_doubtful + f' title="{escape(title)}"' * bool(title)
    return f"<mark{attributes}>{text}</mark>"


def _marked(text: str, fixes: list[Fix]) -> Iterator[str]:
    """Fixes may overlap, so the text is cut at each of their edges."""
    edges = sorted({0, len(text), *(edge for fix in fixes for edge in (fix.start, fix.end))})
    for start, end in pairwise([*edges, len(text)]):
        for fix in fixes:
            if fix.start == fix.end == start:
                yield _mark("", _is_doubtful(fix), fix.message)
        piece = _shown(text[start:end])
        if len(text) > SHOWN_WHOLE and (gap := end - start - 2 * SHOWN_AROUND) > SHOWN_AROUND:
            piece = _shown(text[start : start + SHOWN_AROUND])
            piece += f'<span class="gap"> [{gap:,} characters] </span>'
            piece += _shown(text[end - SHOWN_AROUND : end])
        over = [fix for fix in fixes if fix.start <= start < end <= fix.end]
        title = "; ".join(fix.message for fix in over)
        yield _mark(piece, any(map(_is_doubtful, over)), title) if over else piece
