"""Which value of a reply is the answer: decided by the reply's structure, never by its words."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from suites import json_lines

CASES = json_lines("reply-cases.jsonl") + json_lines("answer-cases.jsonl")
# Only the word "not" tells this reply from a correction, and words never decide acceptance.
REFUSED_ON_PRINCIPLE = {"a065"}
A, B = '{"amount": 100}', '{"amount": 10}'
INTEGERS = {"type": "array", "items": {"type": "integer"}}
AMOUNT = {"type": "object", "properties": {"amount": {"type": "integer"}}, "required": ["amount"]}


def fenced(text, language="json"):
    return f"```{language}\n{text}\n```"


def kinds(fixes):
    return {fix.kind for fix in fixes}


def is_right(case, result):
    return "expect" in case and json.dumps(result.data) == json.dumps(case["expect"])


@pytest.mark.parametrize("spelled", [str, str.encode])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_no_wrong_value_in_silence(case, spelled):
    result = jl.parse(spelled(case["text"]), case.get("schema"))
    if case["accept"] == "must":
        assert is_right(case, result)
        assert result.ok == (case["id"] not in REFUSED_ON_PRINCIPLE)
    elif case["accept"] == "never":
        assert not result.ok
    elif result.ok and not is_right(case, result):
        assert case["accept"] == "flag"
        assert result.warnings


def test_the_best_reading_is_mostly_right():
    known = [case for case in json_lines("reply-cases.jsonl") if "expect" in case]
    right = sum(is_right(case, jl.parse(case["text"], case.get("schema"))) for case in known)
    assert right >= 0.9 * len(known)


WORDS = "the final answer example not wait sorry is draft would 例如 答案是 正しくは nein итог"
# Two or more, since one word before a colon has the form of a key.
words = st.lists(st.sampled_from([*WORDS.split(), "日本語" * 40]), min_size=2, max_size=6).map(
    " ".join
)
layouts = st.sampled_from(["%s\n%s", "%s:\n```json\n%s\n```", "%s %s.", "%s: %s", "%s %s so"])
others = st.sampled_from([A, B, "{}", '{"other": 1}', "[1, 4]", '{"amount": "___"}'])


@given(st.lists(st.tuples(layouts, others), min_size=1, max_size=3), st.data())
def test_words_never_decide_acceptance(parts, data):
    def verdict(say, spelled):
        result = jl.parse(spelled("\n".join(layout % (say(), value) for layout, value in parts)))
        return result.ok and result.value

    plain = verdict(lambda: "and so", str)
    assert verdict(lambda: data.draw(words), str) == plain
    assert verdict(lambda: data.draw(words), str.encode) == plain


@pytest.mark.parametrize("schema", [None, AMOUNT])
@given(layouts, layouts, words, words)
def test_two_possible_answers_are_a_guess(schema, first, second, lead, correction):
    result = jl.parse(f"{first % (lead, A)}\n{second % (correction, B)}", schema)
    assert "rival" in kinds(result.fixes)


@pytest.mark.parametrize(
    ("text", "data"),
    [
        (f"{A}\nNo, make that {B}.", {"amount": 10}),
        (f"Entwurf:\n{fenced(A)}\nRichtig ist {B}.", {"amount": 10}),
        (f"{fenced(A)}\nWith a discount it would be {B}.", {"amount": 100}),
        (f"{A}\nSorry, I meant {{amount: 10}}.", {"amount": 10}),
        (f'{A}\n{{"error": "timeout"}} came back then.', {"error": "timeout"}),
        ("Input:\n[3, 1, 2]\nSorted, the answer is [1, 2, 3].", [1, 2, 3]),
        ("Example:\n[1, 2]\nThe answer is [5, 6, ", [1, 2]),
        ('Input: {"text": "red blue"}\nOutput: ["red", "blue"]', ["red", "blue"]),
        (f"{A}\n<think>Although, on a closer look", {"amount": 100}),
        (f"{A}\nCorrected:\n```\n", {"amount": 100}),
        (f"{A}\nCorrected: <answer>", {"amount": 100}),
        (f"<think>a</think> Maybe {A}, but no.</think>I cannot say.", {"amount": 100}),
        (f"<tool_call>{A}</tool_call>\n<tool_call>\n", {"amount": 100}),
        (f"[TOOL_CALLS]pay[ARGS]{A}[TOOL_CALLS]refund[ARGS]{A}", {"amount": 100}),
        (f'{A}\n<invoke name="pay"></invoke>', {"amount": 100}),
        (f"So <s>{A}</s> was wrong: {B}", {"amount": 10}),
        (f"{A}\nThe <tool_result> says less, so {B}", {"amount": 10}),
        (f"<answer>{A}</answer> No: <answer>I cannot say</answer>", {"amount": 100}),
        (f"{A}\nWenn es Rabatt gäbe, zahlte sie {B}.", {"amount": 100}),
        (f"{A}\n如果有折扣，就是 {B}。", {"amount": 100}),
        ("[2, 5, 9]\nNo, [2, 5].", [2, 5]),
        (A + '\nThis follows {"amount": "integer"}.', {"amount": 100}),
        (A + '\nThis follows {"amount": 0, "note": ""}.', {"amount": 100}),
        (A + '\nThat leaves {"amount": 0}.', {"amount": 0}),
    ],
)
def test_the_best_guess_among_rivals(text, data):
    result = jl.parse(text)
    assert (result.data, result.grade) == (data, "guessed")
    assert "rival" in kinds(result.fixes)


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n\nSources: [1, 4]",
        f"It is {A}. Sources: [1, 4]",
        f'{fenced(A)}\nI looked at ["total", "tax"] and at rows[0].',
        f"{A}\nThe text has an unmatched {{",
        f'{A}\nThe text ends in "}}" too.',
        f"See [#12] and {{# this #}} and [src/*.py]:\n{A}",
        f"Take [1, and then go on\n\n{A}",
        f'Each line begins with "W, [" here.\n\n{A}',
        f"It has to start with {{\n{A}",
        f"{A}\nOnce more: {A}",
        fenced('{"amount": "___"}') + "\n" + fenced(A),
        fenced(A) + "\nFormat:\n" + fenced('{"amount": <number>}'),
        'You asked for {"amount": 0, "note": "..."}:\n' + A,
        fenced("totals = {}", "python") + "\n" + fenced(A),
        f'It got {{"rows": 3}} and so:\n{A}',
        f"{A}\n- [ ] check it",
        f"{A} [1]",
        f"{A}\n```",
        f"[[a wiki link]]\n{A}",
        f'He wrote "hi {{" and left.\n{A}',
        f"<pre><code>{A}</code></pre>",
        f"It starts from `f({{}})` and `seen = {{}}`.\n{A}",
        "It prints\n" + fenced("{'rows': 3}", "python") + "\n" + fenced(A),
        f"$\\boxed{{{A}}}$",
        f"\\boxed{A}",
        f"\\boxed{{\\text{{{A}}}}}",
        f"\\boxed{{\\texttt{A}}}",
        f'Here is the bill for "Ines":\n{A}',
        f'这是"伊内斯":\n{A}',
        f"{A}\nIt lies in (a, 400].",
        f"{A}\n[Smith, 2020]",
        f"[Thinking about it, carefully]\n{A}",
        f"{fenced(A)}\n[1]",
        f"I skipped {{/* this */}}:\n{A}",
        'It starts with `{"amount":` so:\n' + fenced(A),
        fenced(fenced(A), "markdown"),
        fenced(A, "application/json"),
        fenced(A) + "\n" + fenced("interface Bill {\n  amount: number;\n}", "ts"),
        fenced('return {"amount": total}', "python") + "\n" + fenced(A),
        f"<div><p>{A}</p></div>",
        f"<<<JSON\n{A}\nJSON>>>",
        f"1 << n counts them:\n{A}",
        f"So s = '\n\n{A}",
        f"output:\n  {A}",
        fenced(f"Result: {A}", "text"),
        '> > {\n> >   "amount": 100\n> > }',
        '- See:\n  > {\n  >   "amount": 100\n  > }',
        f"{fenced(A)}\nThe range is $\\boxed{{[0, 100]}}$, so $\\boxed{{100}}$.",
        '> ```json\n> {\n>   "amount": 100\n> }\n> ```',
        fenced(f"# the total\n{A}", "python"),
        f"Reasoning: it adds up.\nAnswer: {A}",
        f"The reply is '{A}'.",
        f"[[ ## reasoning ## ]]\nMaybe {B}.\n[[ ## total ## ]]\n{A}\n[[ ## completed ## ]]",
    ],
)
def test_what_does_not_cost_a_plain_answer(text):
    assert jl.loads(text) == {"amount": 100}
    assert jl.loads(text, schema=AMOUNT) == {"amount": 100}


def test_citations_do_not_cost_a_list_of_other_things():
    assert jl.loads('["Oslo", "Bergen"]\nAs in [2] and [3, 5].\nSources: [1, 4]') == [
        "Oslo",
        "Bergen",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "<function=pay><parameter=amount>250</parameter></function>",
        '<function name="pay"><param name="amount">250</param></function>',
        "<tool_call>250</tool_call>",
        f"<tool_call><name>pay</name><body>{A}</body></tool_call>",
        f'<｜DSML｜parameter name="x" string="false">{A}</｜DSML｜parameter>',
        fenced(f"body = {A}\nsend(body)", "python"),
        fenced(f"send({A})", ""),
        f"def total():\n    return {A}",
        f"send(\n  url,\n  {A}\n)",
        f'send({{"to": "x"}}, 2, {A})',
        f"send(to=1, body={A})",
        f"Use {A}.items() there",
        f"curl -d '{A}' localhost/pay",
        f"echo '{A}' | jq .",
        f"cat <<'EOF'\n{A}\nEOF",
        f"cat <<eof > a.json\n{A}\neof",
        f"pay --data {A} --force",
        f's = """\n{A}\n"""',
        f"const s = `{A}`;",
        f"s = \\\n  {A}",
        f"s <- {A}",
        f"export default {A};",
        f"assert {A} == total()",
        f'{A}["amount"]',
        fenced(f"const f = () => ({A})", ""),
        f"id,bill\n1,{A}",
        f"id\tbill\n1\t{A}",
        f"body: |\n  {A}",
        f"bill:\n  {A}\npaid: no",
        f"<write>\n<content>\n{A}\n</content>\n<path>a.json</path>\n</write>",
        f"Action: find\nAction Input: Ines\nObservation:\n{fenced(A)}",
        f"<chart options='{A}'/>",
        f"| pay | {A} |",
        f"<write>\n<path>a.json</path>\n<content>\n{A}\n</content>\n</write>",
        fenced(f"return {A}", ""),
        f"<tr><td>{A}</td></tr>",
        "findings:\n  - file: a.py\n    related: []\n",
        f"name: Bob\r\nbill: {A}\r\n",
        f"bills:\n  - {A}",
        fenced(f"id: 5,\nchild: {A}", "yaml"),
        '> {"note": "two\n> lines"}',
        '[[ ## name ## ]]\nMira\n[[ ## tags ## ]]\n["a"]',
    ],
)
def test_a_value_inside_other_syntax_is_no_answer(text):
    result = jl.parse(text)
    assert result.grade == "guessed"
    assert "embedded" in kinds(result.fixes)


@pytest.mark.parametrize(
    "text",
    [
        '[\n 100\n ],\n "<think>", 5\n]',
        '```json\nid: 5,\nchild: {"a": 1}\n```',
        'child: {"a": 1},\nid: 5',
        '{"a": null}, "in [0, 1)"]',
        '{"a": null}, 3, "{"]',
        '[1, ]// and more"]',
        '{\n  "pencil": 2 # soft"\n}',
        'The answer is ["</think>", "',
        '{</think>": null, "//": null}',
    ],
)
def test_a_piece_of_other_json_is_refused(text):
    assert not jl.parse(text)


@pytest.mark.parametrize(
    "template",
    [
        *['{"answer": "___"}', '{"name": "<first/last name>", "age": 0}', '["…"]', '["???"]'],
        *['{"city": "[Your city here]"}', '{"city": "{{city}}"}', '{"city": "${city}"}'],
    ],
)
def test_a_template_is_not_accepted_out_of_other_text(template):
    assert jl.loads(template) == json.loads(template)
    for text in [fenced(template), f"I will use this form:\n{template}"]:
        assert "template" in kinds(jl.parse(text).fixes)
        with pytest.raises(jl.RepairRefusedError):
            jl.loads(text)


@pytest.mark.parametrize("string", ["[inaudible]", "{name}", "<br/>", "[text, 2]"])
def test_other_strings_in_brackets_are_no_placeholders(string):
    assert jl.loads(fenced(json.dumps({"text": string}))) == {"text": string}


@pytest.mark.parametrize(
    ("rows", "elides"),
    [
        ("1,\n// 其余省略", True),
        ("1\n/* usw. */", True),
        ("1 // 第一", False),
        ("// 第一\n1", False),
    ],
)
def test_a_comment_in_the_place_of_the_last_member_is_an_elision(rows, elides):
    assert bool(jl.parse(f"[\n{rows}\n]", deny={"elision"})) != elides


def test_a_template_does_not_hand_the_answer_to_another_shape():
    assert not jl.parse('The function gives {"x": 1} here.\n' + fenced('{"answer": "___"}'))
    assert not jl.parse(f"{A}\n" + '{"amount": 0, "why": "..."}')


@pytest.mark.parametrize(
    ("text", "data", "ok"),
    [
        ("The ids are [4, 7].", [4, 7], True),
        ("Ids: [7]", [7], True),
        ("The ids are [7].", [7], False),
        ("No ids were found [1].", [1], False),
        ("[1] Smith, page 4, has none.", None, False),
        ("The answer is x[0] at most.", None, False),
        ("So $\\boxed{[4, 7]}$.", [4, 7], True),
    ],
)
def test_one_number_in_brackets_may_be_a_citation(text, data, ok):
    result = jl.parse(text, INTEGERS)
    assert (result.data, result.ok) == (data, ok)


def test_a_scalar_in_a_box_counts_when_the_schema_asks_for_one():
    assert jl.loads("So it is $\\boxed{42}$.", schema={"type": "integer"}) == 42
    assert jl.parse("So it is $\\boxed{42}$.").cause == "no_json"
    assert jl.loads("\\boxed{\\text{42}}", schema={"type": "integer"}) == 42
    for text in ["\\boxed{41}, no: \\boxed{6 \\cdot 7}", "\\boxed{\\text{6} \\cdot 7}"]:
        assert not jl.parse(text, {"type": "integer"})


@pytest.mark.parametrize(
    ("text", "is_amid"),
    [
        (f"Here it is:\n{A}", False),
        (f"Here it is:\n{fenced(A)}\n", False),
        (f"<think>So.</think>{A}<|im_end|>", False),
        (f"`{A}`", False),
        (f"> {A}", False),
        (f"Here it is: {A}", True),
        (f"{A} is it.", True),
        (f"{fenced(A)}\nBut that is wrong.", True),
    ],
)
def test_amid_prose(text, is_amid):
    assert kinds(jl.parse(text).warnings) == ({"amid_prose"} if is_amid else set())
    assert jl.parse(text).ok
    assert jl.parse(text, deny={"amid_prose"}).ok != is_amid


@pytest.mark.parametrize(
    ("text", "schema", "value"),
    [
        ("positive", {"enum": ["positive", "negative"]}, "positive"),
        ("<think>A?</think>\n<answer>B</answer>", {"enum": ["A", "B"]}, "B"),
        ("**42**", {"type": "integer"}, 42),
        ("2", {"enum": ["1", "2"]}, "2"),
    ],
)
def test_a_bare_label_that_is_the_whole_answer_is_accepted(text, schema, value):
    result = jl.parse(text, schema)
    assert (result.value, result.grade) == (value, "normalized")
    assert not jl.parse(f"Not sure, but {value} or so", schema)


def test_feedback_for_a_missing_label_lists_the_labels():
    assert "'negative'" in jl.parse(
        "Hard to say.", {"enum": ["positive", "negative"]}
    ).feedback().replace('"', "'")


def test_a_complete_reply_is_not_told_that_it_was_cut_off():
    assert "cut off" in jl.parse('{"a": [1').feedback()
    assert "cut off" not in jl.parse('{"a": [1', stop="complete").feedback()


def test_a_short_cut_does_not_pass_over_a_guess():
    result = jl.parse('id: 5,\nchild:\n{"a": 1}')
    assert (result.ok, result.grade) == (False, "guessed")


def test_an_interval_in_prose_leaves_no_bracket_open():
    assert jl.loads('Scores are in [0, 1), so here it is: {"a": 1}') == {"a": 1}


@pytest.mark.parametrize("form", [str, str.encode])
@pytest.mark.parametrize("value", ['{"a": 1}', 'So:\n{"a": 1}\n', '```json\n{"a": 1}\n```\n'])
@pytest.mark.parametrize(
    ("around", "is_rival"),
    [
        ("@assistantfinalI cannot say.", True),
        ("@That is wrong.◁/think▷I cannot say.", True),
        ('@No: ｛"a"：2｝', True),
        ("It may be ｛＂a＂：2｝.\n@", True),
        ("@Then comes `assistantfinal` as usual.", False),
        ("@As your assistant, I took the set ｛1，2｝.", False),
        ("Thinking.assistantfinalHere it is.\n@", False),
    ],
)
def test_a_rival_in_prose_with_no_bracket_of_json(around, is_rival, value, form):
    result = jl.parse(form(around.replace("@", value)))
    assert result.data == {"a": 1}
    assert result.ok != is_rival
    assert ("rival" in {fix.kind for fix in result.fixes}) == is_rival


def test_a_form_yields_only_to_a_value_that_is_no_form_itself():
    form = '{"a": "string", "b": "int"}\n\n'
    assert jl.parse(form + '{"a": "Ada", "b": 3}').ok
    assert not jl.parse(form + '{"a": "string", "b": 0}').ok
