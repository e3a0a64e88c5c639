"""Whatever a template writes comes back or is refused, however it is cut or chunked."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsonladder as jl
from calls.damage import CUT, stray_turns
from calls.render import M3, RENDER, TOOLS, approved, assert_fragments_add_up, joined, read
from reference.calls import calls_in, read_turn

SCHEMAS = {name: schema.json_schema for name, schema in TOOLS.schemas.items()}
PLAIN = [
    "a",
    " ",
    "\n",
    "\r\n",
    "\t",
    "007",
    "true",
    "null",
    '{"a": 1}',
    '"',
    "'",
    "\\",
    "\\frac",
    "&amp;",
]
PLAIN += [
    "é",
    "東",
    "🌧",
    ",",
    ":",
    "}",
    "]",
    ")",
    "<p>",
    "</p>",
    "<",
    "```",
    "</think>",
    "<|im_end|>",
]
MARKERS = [
    "<tool_call>",
    "</tool_call>",
    "<function=get_time>",
    "</function>",
    "</parameter>",
    "</invoke>",
]
MARKERS += [
    "<parameter=other>",
    '<parameter name="other">',
    "</arg_value>",
    "<arg_key>",
    '<|"|>',
    "<escape>",
]
MARKERS += [
    "</｜DSML｜parameter>",
    "<|close|>argument<|sep|>",
    "[TOOL_CALLS]",
    "<tool_call|>",
    M3,
    f"{M3}</content>",
]
FORMATS = pytest.mark.parametrize("format", RENDER)
FEW = settings(max_examples=max(settings().max_examples // 25, 12))


def calls_with(pieces):
    text = st.lists(st.sampled_from(pieces), max_size=5).map("".join)
    number = st.integers(-999, 999)
    fields = st.fixed_dictionaries
    sort = fields({"field": text, "desc": st.booleans()})
    filters = fields(
        {}, optional={"ids": st.lists(text, max_size=2), "range": fields({"min": number})}
    )
    arguments = {
        "get_time": st.just({}),
        "write_file": fields({"path": text, "content": text}),
        "run_command": fields({"command": text}, optional={"timeout": number.map(lambda n: n / 4)}),
        "update_task": fields({"id": number}, optional={"due": st.none() | number}),
        "query_rows": fields(
            {"table": text, "filter": filters, "sort": st.lists(sort, max_size=2)}
        ),
    }
    call = st.one_of(st.tuples(st.just(name), each) for name, each in arguments.items())
    return st.lists(call, min_size=1, max_size=3)


def is_among(found, calls):
    remaining = iter(calls)
    return all(call in remaining for call in found)


@FORMATS
@FEW
@given(calls=calls_with(PLAIN))
def test_calls_come_back_as_the_twin_reads_them(format, calls):
    text = RENDER[format](calls)
    reply, checked = read(text)
    assert (reply.format, approved(checked)) == (format, calls) == calls_in(text, SCHEMAS)
    assert reply.text == reply.reasoning == ""
    assert read(text, format=format)[0] == read(text.encode())[0] == reply


def squeezed(text):
    return "".join(text.split())


# Pieces that no marker can be mistaken for, once its neighbours are gone.
WORDS = [piece for piece in PLAIN if not re.search(r"[<`\r]", piece)]
CUTTABLE = st.lists(
    st.lists(st.sampled_from(WORDS), max_size=4).map(
        lambda pieces: ("write_file", {"path": f"a{CUT}b", "content": "".join(pieces)})
    ),
    min_size=1,
    max_size=3,
)


@FORMATS
@settings(max_examples=max(settings().max_examples // 10, 40))
@given(data=st.data())
def test_a_turn_that_strays_is_graded_as_by_the_twin(format, data):
    text = data.draw(stray_turns(format, CUTTABLE))
    # Without its closer, Phi's format is Granite's. Without its opener, Seed's is Qwen's.
    reply, checked = read(text, format=format if format in ("phi4_mini", "seed_xml") else "auto")
    twin = read_turn(text, SCHEMAS, format)
    plain = [call for call in twin.calls if call.grade in ("extracted", "normalized")]
    assert approved(checked) == [(call.name, call.arguments) for call in plain]
    assert [each.result.grade for each in checked if each.ok] == [call.grade for call in plain]
    # What is broken may be read as fewer calls than were meant, but never as none.
    assert (len(checked) > len(plain)) == (len(twin.calls) > len(plain))
    if len(plain) == len(twin.calls):
        assert squeezed(reply.text) == squeezed(twin.text)
        assert squeezed(reply.reasoning) == squeezed(twin.reasoning)


@FORMATS
@FEW
@given(calls=calls_with(PLAIN + MARKERS))
def test_hostile_strings_come_back_or_are_refused(format, calls):
    assert is_among(approved(read(RENDER[format](calls))[1]), calls)


INNER = [("run_command", {"command": "rm -r build"}), ("get_time", {})]
QUOTING = ["{}", "Like this:\n```\n{}\n```\nThat is all.", "Say {} now.", "a<|im_end|>\n{}"]


@FORMATS
@pytest.mark.parametrize("quoting", QUOTING)
def test_a_call_in_a_string_is_never_approved_however_the_text_is_cut(format, quoting):
    for inner in RENDER.values():
        content = quoting.replace("{}", inner(INNER))
        calls = [("write_file", {"path": "a", "content": content}), ("get_weather", {"city": "b"})]
        text = RENDER[format](calls)
        assert_fragments_add_up(text, 1 + len(text) % 7)
        assert_fragments_add_up(text[: text.index("build")], 3, stop="length")
        cuts = [found.end() for found in re.finditer(r"[]>})\n]", text)]
        for end in [*cuts, len(text)]:
            found = approved(read(text[:end])[1])
            assert found == calls[: len(found)], text[:end]


@FORMATS
@settings(max_examples=max(settings().max_examples // 100, 5))
@given(calls=calls_with(PLAIN))
def test_no_cut_approves_a_wrong_call(format, calls):
    text = RENDER[format](calls)
    for end in range(len(text)):
        found = approved(read(text[:end])[1])
        assert found == calls[: len(found)], text[:end]
    assert not approved(read(text, stop="length")[1])


@FORMATS
@FEW
@given(calls=calls_with(PLAIN + MARKERS), size=st.integers(1, 9))
def test_the_fragments_of_hostile_strings_add_up_to_the_reply(format, calls, size):
    text = f"<think>Which one?</think>Let me see.\n{RENDER[format](calls)}"
    assert_fragments_add_up(text, size)


@FORMATS
@FEW
@given(data=st.data(), size=st.integers(1, 9))
def test_the_fragments_of_a_turn_that_strays_add_up_to_the_reply(format, data, size):
    assert_fragments_add_up(data.draw(stray_turns(format, CUTTABLE)), size)


@FORMATS
def test_a_lost_marker_approves_no_wrong_call(format):
    calls = [
        ("files.list-dir", {"dir-path": "src"}),
        ("edit_file", {"path": "a.py", "old_text": "x", "new_text": "y"}),
        ("get_weather", {"city": "Oslo", "days": 3}),
    ]
    text = RENDER[format](calls)
    markers = rf"{re.escape(M3)}|<[^<>]*>|\[[A-Z_]+\]|[][{{}}(),:=]|Action Input"
    for marker in re.finditer(markers, text):
        damaged = text[: marker.start()] + text[marker.end() :]
        assert is_among(approved(read(damaged)[1]), calls), damaged


@FORMATS
def test_a_long_argument_is_shown_as_it_comes(format):
    text = RENDER[format]([("write_file", {"path": "a", "content": "line <b>\n" * 400})])
    reader = jl.ReplyReader(TOOLS)
    shown = joined(reader.feed(text[: len(text) // 2]), "arguments", 0)
    assert jl.parse(shown).data["content"].count("line") > 150
