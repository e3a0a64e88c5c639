"""Formats that are learnt from chat templates: published ones, and ones with invented markers."""

import json
import os
import pickle

import jinja2
import pytest

import jsonladder as jl
from calls.render import approved, joined
from calls.templates import Tokenizer, published
from jsonladder._agents.format import _learn
from jsonladder.providers import openai_chat

SCHEMA = {
    "type": "object",
    "properties": {
        name: {"type": kind, "description": "Any."}
        for name, kind in {"n": "integer", "o": "object", "s": "string"}.items()
    },
    "required": ["s"],
}
TOOLS = jl.Toolbox({"fn": SCHEMA})
CALLS = [("fn", {"n": 1, "o": {"a": [True, None, "x"]}, "s": "V <p>\n  1"}), ("fn", {"s": "12"})]


def turn_of(tokenizer, calls, encode=dict):
    """What the model would write, from the start of the prompt's last token that differs."""
    asked = [{"role": "user", "content": "Q"}]
    written = [
        {
            "id": f"abcdefgh{at}",
            "type": "function",
            "function": {"name": name, "arguments": encode(given)},
        }
        for at, (name, given) in enumerate(calls)
    ]
    turn = {"role": "assistant", "content": "", "reasoning_content": "Hm.", "tool_calls": written}
    tools = [
        {
            "type": "function",
            "function": {"name": "fn", "description": "A tool.", "parameters": SCHEMA},
        }
    ]
    prompt, whole = (
        tokenizer.apply_chat_template(
            said, tools=tools, tokenize=False, add_generation_prompt=not said[1:]
        )
        for said in (asked, [*asked, turn])
    )
    shared = os.path.commonprefix([prompt, whole])  # noqa: RUF071
    return whole[len(shared.removesuffix("<|").removesuffix("<")) :]


@pytest.fixture(scope="module")
def turns():
    """Each published template that renders a call, with a turn and the calls that it has."""
    if not (files := published()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("trl is not installed")
    found = {}
    for file in files:
        tokenizer = Tokenizer(file.read_text(encoding="utf-8"))
        for encode, count in [(dict, 2), (dict, 1), (json.dumps, 2), (json.dumps, 1)]:
            try:
                turn = turn_of(tokenizer, CALLS[:count], encode)
            except (jinja2.TemplateError, TypeError):
                continue
            if "V <p>" in turn:
                found[file.stem] = tokenizer, turn, CALLS[: 1 + ("12" in turn)]
                break
    assert len(found) > 150
    return found


def read(turn, format="auto"):
    reply = jl.read_reply(turn, TOOLS, stop="complete", format=format)
    return reply.text, approved(TOOLS.check(reply))


def test_every_published_template_is_read_back_with_and_without_learning(turns):
    for name, (tokenizer, turn, calls) in turns.items():
        assert read(turn) == read(turn, jl.Format.learn(tokenizer)) == ("", calls), name


def test_nine_in_ten_can_be_learnt_without_the_table_of_formats(turns):
    def is_derived(tokenizer, turn, calls):
        try:
            return read(turn, jl.Format(_learn(tokenizer, may_be_listed=False))) == ("", calls)
        except ValueError:
            return False

    assert sum(is_derived(*sample) for sample in turns.values()) >= 0.9 * len(turns)


def template(call, around=("", ""), reasoning=("⟦mull⟧", "⟦/mull⟧"), end="⟦stop⟧"):
    return Tokenizer(
        "{% for m in messages %}⟦{{ m.role }}⟧"
        f"{{% if m.reasoning_content %}}{reasoning[0]}"
        f"{{{{ m.reasoning_content }}}}{reasoning[1]}{{% endif %}}"
        f"{{{{ m.content }}}}{{% if m.tool_calls %}}{around[0]}"
        f"{{% for c in m.tool_calls %}}{{% set f = c.function %}}{call}{{% endfor %}}"
        f"{around[1]}{{% endif %}}"
        f"{end}{{% endfor %}}{{% if add_generation_prompt %}}⟦assistant⟧{{% endif %}}"
    )


def tagged(argument):
    value = "{{ v if v is string else v | tojson }}"
    return (
        "{% for k, v in f.arguments.items() %}" + argument.replace("VALUE", value) + "{% endfor %}"
    )


ENVELOPE = '{"name": "{{ f.name }}", "arguments": {{ f.arguments | tojson }}}'
INVENTED = {
    "envelope": template(f"⟦do⟧{ENVELOPE}⟦/do⟧"),
    "envelope with keys of its own": template(
        '<|zap|>{"use": "{{ f.name }}", "with": {{ f.arguments | tojson }}}<|unzap|>', end="<|fin|>"
    ),
    "list of envelopes": template(
        ENVELOPE + "{{ ', ' if not loop.last }}", ("@@RUN@@[", "]@@DONE@@")
    ),
    "name, then JSON": template(
        "<|go|>{{ f.name }}<|given|>{{ f.arguments | tojson }}<|gone|>",
        ("<|batch|>", "<|unbatch|>"),
        ("<|ponder|>", "<|pondered|>"),
        "<|fin|>",
    ),
    "name, then JSON, in signs": template(
        "%%CALL {{ f.name }}%% {{ f.arguments | tojson }} %%END%%\n\n"
    ),
    "tagged": template(
        '<act id="{{ f.name }}">\n\n' + tagged('<in id="{{ k }}">VALUE</in>\n\n') + "</act>"
    ),
    "tagged, with padding": template(
        "«use:{{ f.name }}»" + tagged("«set:{{ k }}» VALUE «/set»") + "«/use»"
    ),
    "tagged, with keys in tags": template(
        "[ACT]{{ f.name }}" + tagged("[K]{{ k }}[/K][V]VALUE[/V]") + "[/ACT]", ("[ALL]", "[/ALL]")
    ),
    "tagged, with types": template(
        "<|do|>{{ f.name }}"
        + tagged("<|k|>{{ k }}<|{{ 'text' if v is string else 'data' }}|>VALUE<|v|>")
        + "<|done|>"
    ),
}


@pytest.mark.parametrize("tokenizer", INVENTED.values(), ids=INVENTED)
def test_a_template_with_invented_markers(tokenizer):
    learnt, turn = jl.Format.learn(tokenizer), turn_of(tokenizer, CALLS)
    format = pickle.loads(pickle.dumps(learnt))
    assert (format, format.name) == (learnt, "learnt")
    assert read(turn, format) == read(turn.encode(), format) == ("", CALLS)
    assert not read(turn)[1]
    for end in range(len(turn)):
        found = read(turn[:end], format)[1]
        assert found == CALLS[: len(found)], turn[:end]

    reader = jl.ReplyReader(TOOLS, format=format)
    fragments = [each for character in turn for each in reader.feed(character)]
    assert (reader.close("complete").reasoning, joined(fragments, "text")) == ("Hm.", "")
    shown = [joined(fragments + reader.last_fragments, "arguments", call) for call in (0, 1)]
    assert list(map(json.loads, shown)) == [arguments for _, arguments in CALLS]


@pytest.mark.parametrize("tokenizer", INVENTED.values(), ids=INVENTED)
def test_a_call_in_a_string_of_a_learnt_format_is_not_approved(tokenizer):
    format, inner = jl.Format.learn(tokenizer), turn_of(tokenizer, CALLS[1:])
    calls = [("fn", {"s": f"Like so: {inner} Yes."})]
    turn = turn_of(tokenizer, calls)
    assert all(read(turn[:end], format)[1] in ([], calls) for end in range(len(turn) + 1))


def test_an_adapter_takes_a_learnt_format():
    tokenizer = INVENTED["tagged"]
    settings = {"tools": TOOLS, "format": jl.Format.learn(tokenizer)}
    message = {"role": "assistant", "content": turn_of(tokenizer, CALLS)}
    event, response = (
        {"choices": [{"index": 0, key: message, "finish_reason": "stop"}]}
        for key in ("delta", "message")
    )
    accumulator = openai_chat.Accumulator(**settings)
    assert not joined(accumulator.feed(event), "text")
    for reply in openai_chat.read(response, **settings), accumulator.close():
        assert approved(TOOLS.check(reply)) == CALLS


@pytest.mark.parametrize(
    ("tokenizer", "words"),
    [
        (template(""), "writes no tool calls"),
        (template("{{ f.name }} {{ f.arguments.values() | join(' ') }}"), "zx_first 12 a <b>"),
        (Tokenizer("{{ raise_exception('No tools.') }}"), "No tools."),
    ],
)
def test_a_template_that_cannot_be_learnt_says_what_it_rendered(tokenizer, words):
    with pytest.raises(ValueError, match=words):
        jl.Format.learn(tokenizer)


def test_bad_arguments():
    with pytest.raises(TypeError, match="takes a tokenizer, not str"):
        jl.Format.learn("Qwen/Qwen3-8B")
    with pytest.raises(TypeError, match="a name or a Format, not int"):
        jl.read_reply("", stop="complete", format=1)
