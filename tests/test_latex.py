"""LaTeX whose backslashes were not escaped, and the healthy text that must not be taken for it."""

import json
import sysconfig
from pathlib import Path

import pytest

import jsonladder as jl


def fenced(text):
    return f"```json\n{text}\n```"


def kinds(fixes):
    return {fix.kind for fix in fixes} - {"fence"}


@pytest.mark.parametrize(
    "written",
    [
        r"$\frac{1}{6}$",
        r"\(x \le 3\)",
        r"\boxed{42}",
        r"2 \times 3",
        r"5 \text{ kg}",
        r"the 10^{\rm th} term",
        r"a \neq b",
        r"$b\ne 0$",
        r"$E = h\nu$",
        r"$ x \to 0 $",
        r"$\fancyname{x}$",
        r"\(\mycommand + 1\)",
        r"$20\%$ of \$5",
        r"角度は\theta です",
        r"\begin{pmatrix}1\\2\end{pmatrix}",
        r"\begin{cases} x & y \\[2pt] a\\b \\\hline \end{cases}",
    ],
)
@pytest.mark.parametrize("spelled", [str, str.encode])
def test_clear_latex_keeps_every_backslash(written, spelled):
    result = jl.parse(spelled(fenced(f'{{"a": "{written}"}}')))
    assert (result.value, result.grade) == ({"a": written}, "normalized")
    assert (kinds(result.fixes), kinds(result.warnings)) == ({"latex"}, set())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"So $\frac12$.\n\nThen\nwe stop.", "So $\\frac12$.\n\nThen\nwe stop."),
        (r"Let \(\pi\) be so:\nu = 3.\ne = 4", "Let \\(\\pi\\) be so:\nu = 3.\ne = 4"),
        (r"\[\nx = \sqrt{2}\n\]", "\\[\nx = \\sqrt{2}\n\\]"),
        (r"\[\n\text{Area} = 4\n\]", "\\[\n\\text{Area} = 4\n\\]"),
        (r"\(\\frac{1}{2} \cdot \\pi\)", r"\(\frac{1}{2} \cdot \pi\)"),
        (
            r"\begin{align} a \\\nb \\\\\nc \end{align}",
            "\\begin{align} a \\\\\nb \\\\\nc \\end{align}",
        ),
        (r"\"$\pi$\" caf\u00e9 \ud83d\ude00", '"$\\pi$" café 😀'),
    ],
)
def test_real_escapes_among_commands(written, meant):
    assert jl.loads(fenced(f'["{written}"]')) == [meant]


@pytest.mark.parametrize("answer", [r"\tan x", r"\nu", r"x \to 0", r"\$20", r"x \ne 1"])
def test_one_string_decides_for_the_others(answer):
    for value in [[r"\(x\)", answer], [answer, r"$\frac12$"]]:
        assert jl.loads(fenced('["' + '", "'.join(value) + '"]')) == value
    assert "latex" not in kinds(jl.parse(fenced(f'["{answer}"]')).fixes)


@pytest.mark.parametrize(
    "written",
    [
        r"A \to B",
        r"\tau",
        r"\tan(x)",
        r"A^\top",
        r"x\neq0",
        r"$a \trianglewhatnot b$",
        r"where \(\pi\) and\ne differ",
        r"\(\pi\) \tweet",
        r"\(\pi\) is in C:\new",
        r"\(\pi\) and first\_name",
        r"\(\d+\)",
        r"\$20 each",
        r"lib\log",
        r"\\\(4 \\\times 2\\\)",
    ],
)
def test_two_plausible_readings_are_a_guess(written):
    for text in [f'["{written}"]', f'"{written}"']:
        assert jl.parse(fenced(text)).grade == "guessed"


HEALTHY = [
    "import sympy\neq1 = Eq(x, 1)\neq2 = Eq(y, 2)\ne = 3\nu = 4\ni += 1\not = 5\norm = 6\n",
    "func f() {\n\text := 1\n\top := 2\n\to.run()\n\tan++\n}",
    "name\top\text\tid\nu\tan\theta\t7\n",
    "item\tprice\tan\n$5\to\t$6",
    "echo $x\nu=$(date)\ncd $a\ne$b",
    "df$x\nu <- df$y\nplot(u)",
    "pão\ne vinho \ne queijo\nFim",
    "check that it\nexists\nin\nparallel",
    "line\r\night\r\nho\r\n",
    "$\\frac{1}{2} \\neq \\theta$ \\\\ C:\\new\\table \\d+\\b",
    "page one\f\npage two",
]


@pytest.mark.parametrize("string", HEALTHY)
@pytest.mark.parametrize("latex", [False, True])
def test_escaped_code_and_tables_never_change(string, latex):
    text = json.dumps(string)
    assert jl.loads(text, latex=latex) == jl.loads(fenced(text), latex=latex) == string
    assert jl.loads(rf'[{text}, "\(\frac12\)",]', latex=latex) == [string, r"\(\frac12\)"]


def test_pythons_own_source_comes_back_from_a_fence():
    library = Path(sysconfig.get_path("stdlib"))
    files = [file for file in library.rglob("*.py") if "site-packages" not in file.parts]
    assert len(files) > 400
    for file in files:
        source = file.read_text(encoding="utf-8", errors="replace")
        value = {"code": source, "tabbed": source[:5000].replace("    ", "\t")}
        result = jl.parse(fenced(json.dumps(value, indent=2)))
        assert (result.grade, result.data) == ("extracted", value), file


@pytest.mark.parametrize("written", [r"$\frac{1}{6}$", r"$b\neq 0$", r"x\neq0", r"\tau"])
@pytest.mark.parametrize("start", ["", " \n", "\ufeff"])
def test_valid_json_is_read_as_latex_or_refused_but_loads_gives_what_json_does(written, start):
    text = f'{{"a": "{written}"}}'
    result = jl.parse(start + text)
    assert result.ok == written.startswith("$")
    assert not result.ok or (result.value, result.grade) == ({"a": written}, "normalized")
    assert jl.loads(start.strip("\ufeff") + text) == json.loads(text)
    plain = jl.parse(start + text, deny={"latex"}, allow={"suspicious_escape"})
    assert (plain.value, kinds(plain.warnings)) == (json.loads(text), {"suspicious_escape"})


def streamed(text, **options):
    stream, events = jl.Stream(**options), []
    for character in text:
        stream.feed(character)
        events += stream.events()
    result = stream.close()
    return result, [event.kind for event in [*events, *stream.events()]]


def test_the_option_holds_at_every_entry_point():
    text, value = r'{"a": "$\frac{1}{6}$", "b": "\tan x"}', {"a": r"$\frac{1}{6}$", "b": r"\tan x"}
    schema = {"properties": {"a": {"pattern": "frac"}}}
    assert jl.parse(text, latex=True).grade == "normalized"
    assert jl.loads(text, latex=True) == jl.loads(text.encode(), schema=schema, latex=True) == value
    assert json.loads(jl.repair(text, latex=True)) == value
    assert streamed(text, latex=True)[0].value == value
    assert jl.validate_batch([text], schema, latex=True)[0].value == value
    assert jl.guard(text, schema, stop="complete", allow="normalized", latex=True).value == value
    assert not jl.guard(text, {}, stop="complete", latex=True)
    rows = jl.parse_all(f'{text}\n"\\to 1"\n2', latex=True)
    assert [row.value for row in rows] == [value, r"\to 1", 2]


def test_the_option_leaves_json_without_latex_exact():
    assert jl.parse(r'["a\nb", "\\frac", "x\ne = 1"]', latex=True).grade == "exact"


def test_a_stream_shows_clear_latex_as_it_comes():
    text = r'{"a": "So $\frac{1}{6} \neq \theta$.\nThen \(x\)"}'
    for result, events in [streamed(fenced(text)), streamed(text, latex=True)]:
        assert result.value == {"a": "So $\\frac{1}{6} \\neq \\theta$.\nThen \\(x\\)"}
        assert "reset" not in events


def test_a_stream_of_valid_json_takes_back_what_proves_to_be_latex():
    result, events = streamed(r'["$\frac{1}{6}$", 2]')
    assert (result.value, "reset" in events) == ([r"$\frac{1}{6}$", 2], True)


@pytest.mark.parametrize(
    ("old", "new", "text"),
    [
        ("invalid_escape", "latex", r'["\(x\)"]'),
        ("invalid_escape", "ambiguous_escape", fenced(r'["a \to b"]')),
        ("inner_quote", "paired_quotes", '[\n  "a "b" c"\n]'),
        ("missing_comma", "missing_line_comma", "[\n  1\n  2\n]"),
        ("stray_text", "block_quote", "> [1,\n> 2]"),
        ("leftover", "embedded", 'send(body={"a": 1})'),
    ],
)
def test_a_released_kind_covers_those_split_from_it(old, new, text):
    assert new in kinds(jl.parse(text).fixes)
    assert jl.parse(text, allow={"extracted", old})
    assert not jl.parse(text, allow={"extracted"})
    assert not jl.parse(text, allow="guessed", deny={old})
