"""Strings whose writer did not escape backslashes: paths and regular expressions.

One invalid escape shows that the others may not be escapes either, so such a string is decoded as
a whole.
"""

import re

from ..source import ALNUM, Source
from .escapes import HEX, escape_at
from .latex_tokens import COMMANDS, NAME

AFTER_DRIVE = f"(?<=(?<!{ALNUM})[A-Z]:)"
# Words after which a capital letter and a colon are no drive.
LABELS = (
    "answer appendix case choice exhibit group option part person plan section speaker step variant"
)
NOT_AFTER_LABEL = "(?<![ABQ]:)" + "".join(f"(?<!(?i:{label})...)" for label in LABELS.split())
IN_NAME = "-A-Za-z0-9_$%()~\x80-\U0010ffff"
SHARE = rf"\A\\\\(?=[{IN_NAME}.]+\\[{IN_NAME}])"
# `C:\`, `%TEMP%\`, `.\` and `..\`
AFTER_ROOT = rf"{AFTER_DRIVE}|(?<=%)|(?<=(?<![^. \n])\.)"


def decode(content):
    """The string, with the backslashes kept that were meant as such."""
    source = Source(content)
    is_escaped = _has_only_borrowed_escapes(source)
    decoded, at, path_end = "", 0, 0
    while not source.is_end(backslash := source.find("\\", at)):
        decoded += content[at:backslash]
        if backslash >= path_end:
            path_end = _path_end(source, backslash)
        escape = escape_at(source, backslash)
        is_valid = escape.kind in ("json", "apostrophe")
        if is_valid and (is_escaped or not _is_literal(source, backslash, backslash < path_end)):
            meaning, at = escape.meaning, escape.end
        elif is_escaped and (borrowed := _borrowed_escape(source, backslash)):
            meaning, at = borrowed
        else:
            at = source.skip(r"\\\\?", backslash)
            meaning = content[backslash:at]
        decoded += meaning
    return decoded + content[at:]


def _backslashes(source):
    return [match.start() for match in re.finditer(r"\\.?", source.text, re.DOTALL)]


def _has_only_borrowed_escapes(source):
    """Whether every invalid escape is another language's, and so the writer did escape."""
    backslashes = _backslashes(source)
    invalid = [at for at in backslashes if escape_at(source, at).kind in ("invalid", "cut")]
    is_path = source.match(AFTER_DRIVE, backslashes[0])
    return not is_path and all(_borrowed_escape(source, at) for at in invalid)


def _borrowed_escape(source, at):
    """The meaning and the end of an escape from Python, JavaScript or Markdown."""
    if source.match(rf"(?<={ALNUM})\\_{ALNUM}", at):
        return "_", at + 2
    if match := source.match(rf"\\(?:x({HEX}{{2}})|U(00{HEX}{{6}})|u\{{({HEX}{{2,6}})\}})", at):
        code = int(match[match.lastindex], 16)
        if code < 0xD800 or 0xE000 <= code < 0x110000:
            return chr(code), match.end()
    return None


def _is_literal(source, at, is_in_path):
    """Whether a backslash is meant as such, though it starts a valid escape."""
    is_one_word = not re.search("[ \n]", source.text)
    match source[at + 1]:
        case "b" | "f":
            return True
        case "n" | "r" | "t":
            return is_in_path or is_one_word or source.match(NAME, at + 1)[0] in COMMANDS
        case "\\":
            # A network share, or a new row in LaTeX.
            return (is_in_path and at == 0) or source[at + 2] in " \n"
        case "/":
            return is_one_word
    return False


def _path_end(source, start):
    """The end of the Windows path whose first backslash is at `start`; `start` if it is none."""
    if source.match(SHARE, start) or source.match(AFTER_ROOT, start):
        # Only a rooted path is sure enough to run on through spaces.
        name = f"[{IN_NAME}. ]*"
    elif (
        source.match(rf"(?<={ALNUM})\\{ALNUM}", start)
        and escape_at(source, start).kind == "invalid"
    ):
        name = f"[{IN_NAME}.]*"
    else:
        return start
    separator = rf'(?:(?<=[{IN_NAME}])|(?<=\.\.))\\(?!")'
    return source.skip(rf"(?:{SHARE}|\\){name}(?:{separator}{name})*", start)


def starts_path(source, at):
    """Tells `C:\\temp` from the new line in `Option C:\\nyes` or `Q:\\nwhy`."""
    return source.match(rf"{AFTER_DRIVE}{NOT_AFTER_LABEL}\\(?![nrt](?![a-z]))", at)
