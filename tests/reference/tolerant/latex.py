"""Which backslashes of a string are LaTeX's own, although JSON would take some for escapes."""

import re
from pathlib import Path

from ..reading import Undecided

# The names are data, shared with the core. One with `?` is also an escape and a word.
_LIST = Path(__file__).parents[3] / "rust/core/src/tolerant/latex/commands.txt"
_NAMES = re.sub("(?m)^#.*", "", _LIST.read_text(encoding="utf-8")).split()
KNOWN = {name.rstrip("?") for name in _NAMES}
WORDLIKE = {name[:-1] for name in _NAMES if name.endswith("?")}

BACKSLASH = re.compile(r"(?s)\\(u[0-9a-fA-F]{4}|[A-Za-z]+|.)")
SIGNS = set("()[]{}|,;:! %$&#_")
DOLLARS = r"\$\$.*?\$\$|(?<![A-Za-z0-9\\$])\$(?:\\[^(\[]|[^$\\])+(?<![=(/])\$(?![0-9])"
BRACKETS = r"\\[(\[](?:(?!\\[(\[]).)*?\\[)\]]"
FORMULA = re.compile(rf"(?s){BRACKETS}|{DOLLARS}|\\begin\{{.*?\\end\{{")
OPERAND = re.compile(r" *(?:[-0-9]|\\[^n]|[A-Za-z](?![A-Za-z]))| +[(|{]")
KEPT, ESCAPE, ESCAPED_LATEX, DOUBT, UNSTATED = range(5)


class Backslash:
    def __init__(self, found, formulas):
        self.at, self.name, self.raw = found.start(), found[1], found.string
        self.before, self.after = self.raw[: self.at], self.raw[found.end() :]
        self.formula = next((it[0] for it in formulas if it.start() <= self.at < it.end()), "")
        self.is_escape = re.match(r"""["'/\\bfnrt\r\n]|u[0-9a-fA-F]{4}""", self.name)

    def is_command(self):
        """Whether it shows by itself that its string is LaTeX, and was not escaped."""
        name, is_inline = self.name, self.formula and not _escapes_in(self.formula)
        if name in WORDLIKE and name[0] == "n":
            begins_code = name not in ("nu", "not") and re.match(" *[=^_]", self.after)
            is_relation = name == "neq" and self.before[-1:] == " " and OPERAND.match(self.after)
            return (is_inline or is_relation) and not begins_code
        if name in WORDLIKE:
            return is_inline or self.after.startswith("{")
        if name in KNOWN:
            is_folder = re.search(r"(?<![\\A-Za-z])[A-Za-z]{2,}\Z", self.before)
            return self.formula or not (is_folder and re.match(r"[\\._-]|\Z", self.after))
        if self.is_escape:
            return is_inline and len(name) > 2 and name[0] in "bf"
        return self.formula and self.is_markup()

    def is_markup(self):
        r"""Whether it can be nothing else amid LaTeX, as `\d` and `first\_name` can."""
        if self.name in SIGNS:
            return self.name != "_" or self.formula
        return self.name in KNOWN or (self.name[1:] and (self.formula or self.after[:1] == "{"))


def _backslashes(raw):
    formulas = list(FORMULA.finditer(raw))
    return [Backslash(found, formulas) for found in BACKSLASH.finditer(raw)]


def _escapes_in(raw):
    """The letters of the line breaks and tabs that can be no command."""
    names = BACKSLASH.findall(raw.replace("\n", r"\n "))
    return {name[0] for name in names if name[0] in "nrt" and name not in KNOWN}


def _has_escaped_command(raw):
    return KNOWN.intersection(re.findall(r"\\\\([A-Za-z]+)", raw))


def shows_latex(raw):
    return any(one.is_command() for one in _backslashes(raw))


def senses(raw, in_latex):
    """What each backslash is, by its offset. `in_latex` is said of the whole value."""
    found = _backslashes(raw)
    is_raw = any(one.is_command() or not one.is_escape for one in found)
    result = {one.at: _sense(one, is_raw, in_latex) for one in found}
    is_path = in_latex and is_raw and re.search(r"\b[A-Z]:\\[^nrt]", raw)
    is_no_latex = DOUBT in result.values() and not in_latex
    if is_path or (UNSTATED in result.values() and not is_no_latex):
        raise Undecided("weak sign of LaTeX")
    return result


def _sense(one, is_raw, in_latex):
    if one.name in KNOWN and one.name[0] in _escapes_in(one.raw) - {"n"} and not one.formula:
        return UNSTATED if is_raw or in_latex else ESCAPE  # Amid tabs, `\text` may be one more.
    if one.is_command():
        return KEPT
    if not one.is_escape:
        if in_latex and one.is_markup():
            return KEPT
        return (
            UNSTATED
            if re.search(r"\\\\[()\[\]]|\\rm|\\begin", one.raw) or _has_escaped_command(one.raw)
            else DOUBT
        )
    if one.name == "\\":
        return _doubled(one, is_raw)
    if one.name in KNOWN:
        return _wordlike(one, is_raw, in_latex)
    # The list may lack a command, and text has little use for `\b`, `\f` or a tab in mid-line.
    if one.name[0] in "bf":
        return DOUBT if is_raw or (in_latex and one.name[1:]) else ESCAPE
    is_word = re.match("[rt][a-z]" if " " in one.raw else "[rt][a-z]|n[a-z]{2}", one.name)
    return UNSTATED if is_raw and is_word and not one.before.endswith(("\\n", "\n")) else ESCAPE


def _doubled(one, is_raw):
    """Amid backslashes that were not escaped, two end a row, or begin a command that was."""
    if re.match("[A-Za-z]*", one.after)[0] in KNOWN:
        return ESCAPED_LATEX
    if not is_raw or re.match(r"[()\]]|\[(?![0-9])", one.after):
        is_latex = is_raw or _has_escaped_command(one.raw)
        return ESCAPED_LATEX if is_latex and (one.formula or one.after[:1] in "()[]") else ESCAPE
    is_in_rows = r"\begin" in one.formula and re.match(r"\w|\[", one.after)
    is_row_end = is_in_rows or re.match(r"\\n|\s|\Z", one.after)
    return KEPT if is_row_end and not one.before.endswith("\\") else UNSTATED


def _wordlike(one, is_raw, in_latex):
    r"""For `\to`, `\neq` and the like, where no formula of one line holds them."""
    if one.name[0] == "n":
        if re.search(r"(?:[.:!?]|\\n)\Z", one.before) and not one.formula:
            return ESCAPE
        is_set_off = one.raw == r"\nu" or (one.before[-1:] == " " and OPERAND.match(one.after))
    else:
        indents_code = not one.before and re.search("[=:;.]", one.raw) and not in_latex
        is_set_off = one.before[-1:] in " ^_" and one.name != "text" and not indents_code
    if is_set_off and (is_raw or not _escapes_in(one.raw)) and one.name not in ("nu", "ni"):
        return KEPT if in_latex else DOUBT
    is_operator = one.name[0] == "n" and OPERAND.match(one.after) and len(one.name) > 2
    return UNSTATED if is_set_off or is_operator or in_latex or is_raw else ESCAPE
