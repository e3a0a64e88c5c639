"""LaTeX whose backslashes were not escaped.

Some commands pass for JSON escapes: `\\frac` is a form feed and `rac`. Whether a value holds LaTeX
is decided for all its strings together, by the vocabulary and the delimiters in any of them.
"""

import re
from enum import IntEnum, auto

from ..source import Source
from .backslashes import starts_path
from .escapes import escape_at
from .latex_tokens import COMMANDS, NAME, WORDLIKE, tokens_of

AT_LINE_START = r"(?:(?<=[\n\r\t])|(?<=\\[nrt]))"
# What a backslash is taken for: whether it is kept, and whether that is in doubt.
ESCAPE, KEPT = (False, False), (True, False)
PERHAPS_ESCAPE, PERHAPS_KEPT = (False, True), (True, True)


class Clue(IntEnum):
    """How much a valid escape looks like a command."""

    ESCAPE = auto()
    OPEN = auto()  # Nothing near it decides.
    LIKELY = auto()  # A command, if the value holds LaTeX.
    SURE = auto()  # A command, which shows that the value holds LaTeX.


def decode_strings(reader, is_known):
    """Reads the strings of a finished value as LaTeX, where they are."""
    nodes = reader.root.walk() if reader.root else ()
    strings = [node for node in nodes if getattr(node, "string", None) and node.string.is_plain]
    surveys = {
        node: Survey(reader.source[node.string.content : node.string.content_end])
        for node in strings
    }
    in_latex = is_known or any(survey.is_latex for survey in surveys.values())
    for node, survey in surveys.items():
        if survey.is_other_notation or (node.string.has_invalid_escape and not in_latex):
            continue
        node.value, kind = survey.decode(in_latex)
        own = (node.start, node.end, node.place)
        if node.string.has_invalid_escape:
            reader.notes.remove(("invalid_escape", *own))
        if kind:
            reader.notes.append((kind, *own))


class Survey:
    """What the backslashes of one string show."""

    def __init__(self, content):
        self.source, self.tokens = Source(content), tokens_of(content)
        lookalikes, invalid = self.of_form("lookalike"), self.of_form("command", "sign", "foreign")
        # The letters of the escapes that the string surely uses as such.
        self.used = {token.name[0] for token in lookalikes if token.name not in COMMANDS}
        self.has_invalid_escape = bool(invalid)
        has_sure = any(self.clue(token) == Clue.SURE for token in lookalikes)
        # Whether its writer left a backslash unescaped.
        self.is_raw = has_sure or self.has_invalid_escape
        doubled = self.of_form("doubled")
        self.has_escaped_command = any(t.length == 2 and self.precedes_command(t) for t in doubled)
        self.has_escaped_row = any(token.length > 2 for token in doubled)

        has_math = any(token.in_math for token in self.tokens)
        has_vocabulary = (
            has_sure
            or any(token.name in COMMANDS and not self.is_in_path(token) for token in invalid)
            or (self.has_invalid_escape and self.has_escaped_command)
        )
        has_path = any(starts_path(self.source, token.at) for token in lookalikes + invalid)
        self.is_other_notation = bool(
            (has_path and not has_math)
            or (any(map(self.is_foreign, invalid)) and not (has_vocabulary and has_math))
            or (self.of_form("line_break") and not self.is_raw)
        )
        self.is_latex = not self.is_other_notation and (
            has_vocabulary or any(token.in_math for token in invalid)
        )

    def of_form(self, *forms):
        return [token for token in self.tokens if token.form in forms]

    def before(self, token, pattern):
        """Whether `pattern` ends just before the token."""
        return bool(re.search(rf"(?:{pattern})\Z", self.source[: token.at]))

    def after(self, token, pattern):
        return bool(self.source.match(pattern, token.end))

    def starts_line(self, token):
        return bool(self.source.match(AT_LINE_START, token.at))

    def precedes_command(self, token):
        name = self.source.match(NAME, token.end)
        return self.after(token, r"[()\]]|\[(?!\d)") or bool(name and name[0] in COMMANDS)

    def is_in_path(self, token):
        """As in `lib\\log` and `foo\\bar`."""
        follows_word = self.before(token, r"(?<![\\A-Za-z])[A-Za-z]{2,}")
        return not token.in_math and follows_word and self.after(token, r"[-\\._]|\Z")

    def is_foreign(self, token):
        """Whether an invalid escape belongs to a pattern, a path or Markdown as well."""
        if token.form == "command":
            is_placed = token.in_math or self.after(token, "{")
            return token.name not in COMMANDS and (len(token.name) == 1 or not is_placed)
        return token.form == "foreign" or (token.name == "_" and not token.in_math)

    def clue(self, token):
        name, formula = token.name, token.formula
        in_one_line = formula and formula.is_clear and not formula.breaks
        # No text has a use for a backspace or a form feed before a word.
        is_unwanted = name[0] in "bf"
        may_be_new_line = name in WORDLIKE and name[0] == "n"
        if name not in COMMANDS:
            return Clue.SURE if is_unwanted and in_one_line and len(name) > 2 else Clue.ESCAPE
        if may_be_new_line and self.starts_statement(token):
            return Clue.ESCAPE
        if in_one_line:
            return Clue.SURE
        if self.is_in_path(token):
            return Clue.OPEN
        if may_be_new_line:
            return self.line_break_or_command(token)
        if name[0] in "rt" and name[0] in self.used:
            return Clue.OPEN
        if name not in WORDLIKE or self.after(token, "{"):
            return Clue.SURE
        if name == "rm" and self.before(token, "{"):
            return Clue.SURE
        is_set_off = token.in_math or self.before(token, r"\A|[ ^_]")
        return Clue.LIKELY if is_set_off and name != "text" else Clue.OPEN

    def starts_statement(self, token):
        """Whether what follows can follow a variable, but no relation."""
        if token.name in ("nu", "not"):
            return False
        if token.in_math or self.before(token, " "):
            return self.after(token, "[ \t]*[=^_]")
        ends_string = token.at > 0 and self.after(token, r"[ \t]*\Z")
        return ends_string or self.after(token, r"\d*[ \t]*[=^_:]|[ \t]*[.,;)]")

    def line_break_or_command(self, token):
        name, is_spaced, is_short = token.name, self.before(token, " "), len(token.name) == 2
        if (not is_short and self.after(token, "{")) or (
            name == "not" and self.after(token, r"[\\=]")
        ):
            return Clue.LIKELY
        if self.before(token, r"(?:[.:!?$\n\r\t]|\\[)\]nrt]) *"):
            return Clue.OPEN if is_spaced or token.in_math else Clue.ESCAPE
        if name == "nu":
            is_operand = self.before(token, "[-=+*/^_({] *") or len(self.source) == 3
            return Clue.LIKELY if is_operand else Clue.OPEN
        # Outside a formula, an operand that is a word has one letter.
        word = "[A-Za-z]" if token.in_math else "(?<![A-Za-z])[A-Za-z](?![A-Za-z])"
        has_right = self.after(token, rf"[ \t]*(?:[-\d]|\\(?!n)|{word})|[ \t]+[(|{{]")
        has_left = (
            is_spaced
            or (token.at == 0 and not is_short)
            or ((token.in_math or not is_short) and self.before(token, rf"[0-9)}}\]|&]|{word}"))
        )
        if name == "ni" or not (has_left and has_right):
            return Clue.OPEN
        return Clue.SURE if is_spaced and name == "neq" else Clue.LIKELY

    def decode(self, in_latex):
        """The string, and the kind of fix that it takes, if any."""
        source, decoded, copied, senses = self.source, "", 0, set()
        for token in self.tokens:
            if token.at < copied:
                continue
            senses.add(sense := self.sense(token, in_latex))
            if sense in (KEPT, PERHAPS_KEPT):
                continue
            decoded += source[copied : token.at]
            if token.form == "doubled":
                decoded, copied = decoded + "\\" * (token.length // 2), token.end
            else:
                _, meaning, copied = escape_at(Source(source.text + '"'), token.at)
                decoded += meaning
        if senses & {PERHAPS_ESCAPE, PERHAPS_KEPT}:
            kind = "invalid_escape" if self.has_invalid_escape else "ambiguous_escape"
        else:
            kind = "latex" if KEPT in senses else None
        return decoded + source[copied:], kind

    def sense(self, token, in_latex):
        match token.form:
            case "doubled":
                return self.doubled(token) if self.is_raw else ESCAPE
            case "escape":
                is_accent = token.name == "'" and self.after(token, "[aeiouAEIOU{]")
                return PERHAPS_ESCAPE if self.is_raw and is_accent else ESCAPE
            case "line_break":
                return PERHAPS_KEPT
            case "lookalike":
                return self.lookalike(token, in_latex)
        return PERHAPS_KEPT if self.is_foreign(token) else KEPT

    def lookalike(self, token, in_latex):
        clue, letter = self.clue(token), token.name[0]
        if clue == Clue.SURE or (clue == Clue.LIKELY and self.is_raw):
            return KEPT
        if token.name not in COMMANDS:
            return self.unknown_name(token, in_latex)
        if clue == Clue.LIKELY:
            may_be_code = "n" in self.used and not token.in_math
            if in_latex:
                return PERHAPS_KEPT if may_be_code else KEPT
            # A line of code may start with a tab.
            is_statement = token.at == 0 and re.search("[=:;.]", self.source.text)
            return ESCAPE if may_be_code or is_statement or "t" in self.used else PERHAPS_KEPT
        is_escaped_text = not self.is_raw and (not in_latex or self.used & {letter, "n"})
        if clue == Clue.ESCAPE or is_escaped_text:
            return ESCAPE
        if letter == "n":
            return PERHAPS_ESCAPE
        may_be_tab = not token.in_math and (letter in self.used or self.starts_line(token))
        return KEPT if self.is_raw and not may_be_tab else PERHAPS_KEPT

    def unknown_name(self, token, in_latex):
        """An escape with letters after it may be a command that the vocabulary lacks."""
        name, formula = token.name, token.formula
        if name[0] in "bf":
            if self.is_raw and token.in_math and len(name) > 2:
                return KEPT
            return PERHAPS_KEPT if self.is_raw or (in_latex and len(name) > 1) else ESCAPE
        if not name[1:2].islower():
            return ESCAPE
        is_only_break = formula and formula.is_inline and formula.is_clear and formula.breaks == 1
        if is_only_break and self.before(token, "[ $({]") and re.match("[a-z]{5}", name):
            return PERHAPS_KEPT
        if len(name) > 4 and self.after(token, "{"):
            is_suspect = True
        elif name[0] == "n":
            in_one_word = not token.in_math and not re.search("[ \n]", self.source.text)
            is_suspect = (len(name) > 2 and in_one_word) or starts_path(self.source, token.at)
        else:
            is_suspect = token.in_math or not self.starts_line(token)
        return PERHAPS_KEPT if self.is_raw and is_suspect else ESCAPE

    def doubled(self, token):
        """Two backslashes are one that was escaped, or the end of a row."""
        is_command, is_mixed = self.precedes_command(token), self.has_escaped_command
        is_sign = self.after(token, "[{},;!%$|#_]")
        if token.length > 2:
            is_escaped_twice = token.length == 4 and is_command and not token.in_environment
            return PERHAPS_ESCAPE if is_escaped_twice else ESCAPE
        if not token.in_environment:
            if self.after(token, r"[\n\r]|\\n|\Z") or (self.after(token, " ") and not is_mixed):
                return KEPT
            is_escaped = is_command or is_sign or (is_mixed and self.after(token, NAME))
            return ESCAPE if is_escaped else PERHAPS_ESCAPE
        if self.after(token, r"\[\d"):
            return KEPT
        if self.after(token, r"[(\[]"):
            return PERHAPS_KEPT if is_mixed else KEPT
        if is_command or (is_sign and is_mixed):
            return ESCAPE
        may_be_space = self.has_escaped_row and self.after(token, "(?<! ..) ")
        may_be_escaped = is_mixed and (may_be_space or self.after(token, "[A-Za-z]{2}"))
        return PERHAPS_KEPT if is_sign or may_be_escaped else KEPT


def suspicious_escape(string):
    """The first valid escape in a string's text that was more likely meant as a backslash."""
    survey = Survey(string)

    def is_suspicious(token):
        name = token.name
        # Nobody wants a backspace.
        if name[0] == "b" or name in COMMANDS - WORDLIKE:
            return True
        if name[0] == "f":
            return survey.source.match(r"\\f[A-Za-z0-9]", token.at)
        if starts_path(survey.source, token.at) or survey.clue(token) >= Clue.LIKELY:
            return True
        if name == "text":
            return survey.after(token, "[ \t]*{")
        is_long = len(name) > 3 and name not in ("nexists", "nparallel", "nless")
        return name in COMMANDS and (is_long or survey.before(token, '[ ${(="]'))

    return next((token.at for token in survey.of_form("lookalike") if is_suspicious(token)), None)
