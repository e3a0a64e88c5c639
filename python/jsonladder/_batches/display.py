"""A summary for the eye: as text for a terminal, and as a table for a notebook or a page."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from jsonladder._batches.counts import CommonValue, CommonViolation, Counts
from jsonladder._native import _printable

SHOWN_VIOLATIONS = 10
SHOWN_VALUES = 3
SHOWN_FIXES = 8
SHOWN_GROUPS = 20
SHOWN_TOOLS = 20
GROUPS_ABREAST = 4
LONGEST_LABEL = 24
LONGEST_NAME = 44
LONGEST_VALUE = 70
BAR_WIDTH = 30
LEFT = 'style="text-align:left"'
RIGHT = 'style="text-align:right;white-space:nowrap;padding-left:1.5em"'
WIDE = 'style="text-align:left;min-width:9em"'
NARROW = 'style="text-align:right;white-space:nowrap;width:1%"'


class Line(NamedTuple):
    """A fault, or one of the offending values that are listed under it."""

    rows: str
    words: str
    place: str
    is_value: bool = False
    has_values: bool = False


def width(text: str) -> int:
    """In the cells of a terminal."""
    spacing = (char for char in text if not unicodedata.combining(char))
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def share(count: int, rows: int) -> str:
    """A percentage that is 0 or 100 only when that is exact."""
    shown = f"{count / rows:.1%}"
    return {"0.0%": "<0.1%", "100.0%": ">99.9%"}.get(shown, shown) if count % rows else shown


def headline(summary: Counts) -> str:
    rows, accepted, rejected = summary.rows, summary.accepted, summary.rejected
    if not rows:
        return "0 rows"
    return (
        f"{rows:,} {'row' if rows == 1 else 'rows'}: "
        f"{accepted:,} accepted ({share(accepted, rows)}), "
        f"{rejected:,} rejected ({share(rejected, rows)})"
        + f"; {summary.warned:,} accepted with a warning" * bool(summary.warned)
        + f"; {summary.without_calls or 0:,} without a call" * bool(summary.without_calls)
    )


def sections(summary: Counts, most_fixes: int | None = SHOWN_FIXES) -> dict[str, dict[str, int]]:
    return {
        "Accepted, by grade": summary.grades,
        "Rejected, by cause": summary.causes,
        "Warnings": summary.warnings,
        "Commonest fixes": dict(list(summary.fixes.items())[:most_fixes]),
    }


def fault_lines(
    summary: Counts, unit: str, most: int = SHOWN_VIOLATIONS, most_values: int = SHOWN_VALUES
) -> Iterator[Line]:
    """A message speaks of one value, so a fault with several lists them with their own counts."""

    def place(one: CommonViolation | CommonValue) -> str:
        return f"{_printable(one.file)}:{one.example}" if one.file else f"{unit} {one.example}"

    for fault in summary.violations[:most]:
        shown = fault.values[0] if fault.values else fault
        is_alone = len(fault.values) < 2 and shown.count == fault.count
        words = f"{_path(fault)}: {shown.message}"
        yield Line(f"{fault.count:,}", words, place(shown), has_values=not is_alone)
        if is_alone:
            continue
        for one in fault.values[:most_values]:
            count = f"{one.count:,}{'' if one.exact else '+'}"
            yield Line(count, _shortened(one.value, LONGEST_VALUE), place(one), is_value=True)
        if len(fault.values) > most_values:
            yield Line("", "and other values", "", is_value=True)
    if (more := len(summary.violations) - most) > 0:
        yield Line("", f"and {more:,} more", "")


def tool_lines(summary: Counts, most: int = SHOWN_TOOLS) -> Iterator[tuple[str, str, str]]:
    """The calls, the name and the verdicts of each of the commonest tools."""
    for name, tool in list(summary.tools.items())[:most]:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in tool.causes.items())
        verdicts = f"{share(tool.accepted, tool.calls)} accepted" + f"; {causes}" * bool(causes)
        yield f"{tool.calls:,}", _shortened(name, LONGEST_NAME) or "(no name)", verdicts
    if (more := len(summary.tools) - most) > 0:
        yield "", f"and {more:,} more", ""


def _path(fault: CommonViolation) -> str:
    return f"{fault.tool}, {fault.path}" if fault.tool else fault.path


def _name(fault: CommonViolation) -> str:
    """What a fault is called, whatever its values are."""
    return f"{_path(fault)}: {f'breaks {fault.keyword}' if fault.values else fault.message}"


def _comparison(summary: Counts) -> tuple[list[str], list[tuple[str, str, list[str]]]]:
    """The labels of the largest groups; and each line's section, name and cell for each group."""
    groups = summary.groups or {}
    largest = set(sorted(groups, key=lambda label: -groups[label].rows)[:SHOWN_GROUPS])
    shown = {label: group for label, group in groups.items() if label in largest}

    def counts(one: Counts, most: int | None = None) -> dict[tuple[str, str], int]:
        faults = {_name(fault): fault.count for fault in one.violations[:most]}
        parts = {"": {"accepted": one.accepted, "rejected": one.rejected}}
        parts |= sections(one, most) | {"Commonest violations": faults}
        return {(title, name): n for title, part in parts.items() for name, n in part.items()}

    def cell(count: int, rows: int) -> str:
        return f"{count:,} {share(count, rows):>6}" if count else "-"

    columns = [(counts(group), group.rows) for group in shown.values()]
    lines = [("", "rows", [f"{rows:,}" for _, rows in columns])]
    for key in counts(summary, SHOWN_VIOLATIONS):
        lines.append((*key, [cell(column.get(key, 0), rows) for column, rows in columns]))
    return ["(none)" if label is None else _printable(str(label)) for label in shown], lines


def _left_out(summary: Counts) -> list[str]:
    more = len(summary.groups or ()) - SHOWN_GROUPS
    return [f"These are the largest groups; there are {more:,} more."] if more > 0 else []


def as_text(summary: Counts, unit: str = "row", bar: str = "█") -> str:
    lines, digits = [headline(summary)], len(f"{summary.rows:,}")
    lines += _groups_as_text(summary) if summary.groups else _bars(summary, bar)
    if tools := list(tool_lines(summary)):
        lines += ["", "Calls, by tool"]
        counts, names = max(digits, len(tools[0][0])), max(width(name) for _, name, _ in tools)
        for count, name, verdicts in tools:
            lines.append(f"  {count:>{counts}}  {name}{' ' * (names - width(name))}  {verdicts}")
    if summary.violations:
        lines += ["", "Commonest violations" + " of all groups" * bool(summary.groups)]
    for count, words, place, is_value, has_values in fault_lines(summary, unit):
        indent = " " * (2 + is_value * (digits + 2))
        ending = f"  (as in {place})" * bool(place) + ", and the like:" * has_values
        lines.append(f"{indent}{count:>{digits}}  {words}{ending}")
    return "\n".join(lines)


def _bars(summary: Counts, bar: str) -> Iterator[str]:
    rows, digits, parts = summary.rows, len(f"{summary.rows:,}"), sections(summary)
    longest = max((len(name) for counts in parts.values() for name in counts), default=0)
    for title, counts in parts.items():
        yield from ["", title] if counts else []
        for name, count in counts.items():
            drawn = bar * max(1, round(BAR_WIDTH * count / rows))
            yield f"  {name:{longest}}  {count:{digits},}  {share(count, rows):>6}  {drawn}"


def _shortened(text: str, most: int) -> str:
    """Labels and paths often differ only at their ends."""
    kept = (most - 3) // 2
    return text if len(text) <= most else f"{text[:kept]}...{text[-kept:]}"


def _groups_as_text(summary: Counts) -> Iterator[str]:
    labels, lines = _comparison(summary)
    table = [("", "", [_shortened(label, LONGEST_LABEL) for label in labels])]
    table += [(title, _shortened(name, LONGEST_NAME), cells) for title, name, cells in lines]
    names = max(width(name) for _, name, _ in table)
    widths = [max(width(cells[at]) for *_, cells in table) for at in range(len(labels))]
    for start in range(0, len(labels), GROUPS_ABREAST):
        section, abreast = "", range(len(labels))[start : start + GROUPS_ABREAST]
        yield ""
        for title, name, cells in table:
            if title != section:
                yield from ["", section := title]
            padded = (" " * (3 + widths[at] - width(cells[at])) + cells[at] for at in abreast)
            yield f"  {name}{' ' * (names - width(name))}{''.join(padded)}"
    yield from _left_out(summary)


def as_html(summary: Counts) -> str:
    counts = groups_as_html(summary) if summary.groups else bars_as_html(summary)
    details = tools_as_html(summary) + faults_as_html(summary, "row")
    return f"<p><b>{escape(headline(summary))}</b></p>{counts}{details}"


def _heading(title: str, columns: int) -> str:
    return f'<tr><th colspan="{columns}" {LEFT}>{title}</th></tr>'


def _code(text: str) -> str:
    """In <code>, a notebook does not take dollar signs for mathematics."""
    return f"<code>{escape(text)}</code>"


def bars_as_html(summary: Counts) -> str:
    rows = []
    for title, counts in sections(summary).items():
        rows += [_heading(title, 3)] if counts else []
        for name, count in counts.items():
            size = f"width:calc(1px + min(200px,12vw)*{count / summary.rows:.3f});height:0.8em"
            bar = f'<span style="display:inline-block;background:#1f6feb;{size}"></span>'
            shown = f"{bar}&nbsp;{escape(share(count, summary.rows))}"
            cells = f"<td {LEFT}>{name}</td><td {LEFT}>{shown}</td>"
            rows.append(f"<tr><td {RIGHT}>{count:,}</td>{cells}</tr>")
    return f"<table>{''.join(rows)}</table>"


def tools_as_html(summary: Counts, most: int = SHOWN_TOOLS) -> str:
    rows = (
        f"<tr><td {NARROW}>{count}</td><td {WIDE}>{_code(name) if count else name}</td>"
        f"<td {LEFT}>{escape(verdicts)}</td></tr>"
        for count, name, verdicts in tool_lines(summary, most)
    )
    return f"<table>{_heading('Calls, by tool', 3)}{''.join(rows)}</table>" * bool(summary.tools)


def groups_as_html(summary: Counts) -> str:
    labels, lines = _comparison(summary)
    heads = "".join(f'<th style="text-align:right">{_code(label)}</th>' for label in labels)
    rows, section = [f"<tr><th></th>{heads}</tr>"], ""
    for title, name, cells in lines:
        if title != section:
            rows.append(_heading(section := title, len(labels) + 1))
        shown = (escape(cell).replace(" ", "&numsp;") for cell in cells)
        numbers = "".join(f"<td {RIGHT}>{cell}</td>" for cell in shown)
        rows.append(f"<tr><td {LEFT}>{_code(name) if '$' in name else name}</td>{numbers}</tr>")
    return f"<table>{''.join(rows)}</table>" + "".join(f"<p>{x}</p>" for x in _left_out(summary))


def faults_as_html(
    summary: Counts, unit: str, most: int = SHOWN_VIOLATIONS, most_values: int = SHOWN_VALUES
) -> str:
    rows = [_heading("Commonest violations", 4)]
    for count, words, place, is_value, has_values in fault_lines(summary, unit, most, most_values):
        span = "" if is_value else 'colspan="2"'
        shown = (_code(words) if place else words) + ", and the like:" * has_values
        cells = f"<td {NARROW}>{count}</td><td {span} {LEFT}>{shown}</td>"
        rows.append(f"<tr>{'<td></td>' * is_value}{cells}<td {RIGHT}>{escape(place)}</td></tr>")
    return f"<table>{''.join(rows)}</table>" if summary.violations else ""
