"""Indented documents as careless models write them, with the values that they mean."""

import json

from hypothesis import strategies as st

FORMULAS = [
    *[r"\frac{1}{6}", r"x \le 3", r"a \neq b", r"b\ne 0", r"2 \times 3", r"\theta + \beta"],
    *[r"\left(\frac{a}{b}\right)^2", r"\text{cost} = 5\%", r"\nabla f", r"h\nu", r"x \to \infty"],
    *[
        r"\boxed{42}",
        r"\tan\alpha",
        r"\{1, 2\}",
        r"\lfloor n \rfloor",
        r"3 \nmid n",
        r"\sqrt[3]{2}",
    ],
    r"\begin{pmatrix} 1 & 0 \\ 0 & 1 \end{pmatrix}",
]
DELIMITERS = [("$", "$"), ("$$", "$$"), (r"\(", r"\)"), (r"\[ ", r" \]")]
PHRASES = [
    *["Let us see", "we get", "so 3, or 4", "値は", "Step 2:", "Done.\nNow", "Thus:\n\nThe sum"],
    *['the "best" one', 'call f("a", "b")', 'as `""` does', 'in {"k": 1}', 'say "no"'],
]

formulas = st.builds(str.join, st.sampled_from(FORMULAS), st.sampled_from(DELIMITERS))
sentences = st.lists(formulas | st.sampled_from(PHRASES), min_size=1, max_size=4).map(" ".join)
keys = st.sampled_from(["reasoning", "answer", "steps", "n"])


def _containers(inner):
    return st.lists(inner, min_size=1, max_size=3) | st.dictionaries(keys, inner, max_size=3)


solutions = _containers(st.recursive(sentences | st.integers(-9, 99), _containers, max_leaves=4))


def carelessly(value, depth=1):
    """The value with a member to a line, and with nothing escaped but its line breaks."""
    if isinstance(value, str):
        return '"' + value.replace("\n", r"\n") + '"'
    if not value or not isinstance(value, list | dict):
        return json.dumps(value)
    if isinstance(value, dict):
        brackets = "{}"
        members = [f'"{key}": {carelessly(item, depth + 1)}' for key, item in value.items()]
    else:
        brackets, members = "[]", [carelessly(item, depth + 1) for item in value]
    lines = ",\n".join("  " * depth + member for member in members)
    return f"{brackets[0]}\n{lines}\n{'  ' * (depth - 1)}{brackets[1]}"


# Strings made of all that the rules for LaTeX look at, whose right reading nobody knows.
BACKSLASHED = r"""
    \( \) \[ \] \\( \\) \\[ \\] \\ \\\\ \\frac \\[2pt] \begin{a} \end{a} \\begin{a}
    \n \n \t \r \b \f \ne \neq \nu \ni \not \nless \norm \nwhere \tweet \fancy
    \to \top \text \text{ \times \rm \bar \log \d \unknown \$ \% \_ \. \' \" \/ \u00e9 \ud83d \ude00
"""
SCRAPS = [*FORMULAS, *BACKSLASHED.split(), *"  $$\nx5=.:{(é_", "$$", "word", "C:", "\\\n"]
scrap_strings = st.lists(st.sampled_from(SCRAPS), max_size=8).map("".join)
scrap_texts = st.builds(
    str.join,
    st.lists(scrap_strings, min_size=1, max_size=2).map('", "'.join),
    st.sampled_from([('["', '"]'), ('```json\n["', '"]\n```')]),
)
