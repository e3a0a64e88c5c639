"""One text has one verdict, whichever entry point it goes through, and a refused one no effects."""

import gc
import json
import sys
import threading
import time
from typing import Annotated, Literal

import msgspec
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jsonladder as jl
from command import Folder, jsonl
from faults import cut, edited
from jsonladder.providers import openai_chat
from reference.fix import GRADES, WARNINGS
from reference.schema.coercion import LOSSLESS
from schema_samples import value_for

VALIDATED = []


def noted(name):
    VALIDATED.append(name)
    if name == "a":
        raise ValueError("that name is taken")
    return name


class Part(pydantic.BaseModel):
    kind: Literal["nut", "bolt"]
    size: float = 1


class Order(pydantic.BaseModel):
    name: Annotated[str, pydantic.AfterValidator(noted)]
    count: int = 1
    parts: list[Part] = []


class Item(msgspec.Struct):
    name: str
    count: Annotated[int, msgspec.Meta(ge=0)] = 1

    def __post_init__(self):
        noted(self.name)


PLAIN = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "count": {"type": "integer"}},
    "required": ["name"],
}
SCHEMAS = [PLAIN, {"type": "array", "items": PLAIN}, Order, list[Part], Item]
ODD_MEMBERS = [
    '"count": null',
    '"count": "2"',
    '"name": "b", "name": "é"',
    '"x": NaN',
    r'"name": "\ud800"',
    r'"name": "C:\temp 東"',
    f'"x": {"9" * 5000}',
]
WRAPPINGS = ["{}", " {}\n", "Here:\n```json\n{}\n```", "Sure: {} Bye.", '{{"wrapped_value": {}}}']
OPTIONS = {
    "stop": st.sampled_from(["complete", "end_turn", "stop", "length", "refused"]),
    "allow": st.sampled_from(GRADES),
    "deny": st.just(sorted(WARNINGS)),
    "coerce": st.booleans(),
    "dialect": st.just(openai_chat),
}


@st.composite
def cases(draw):
    schema = draw(st.sampled_from(SCHEMAS))
    value = value_for(draw(st.randoms(use_true_random=True)), jl.Schema(schema).json_schema)
    text = json.dumps(value, ensure_ascii=draw(st.booleans()))
    if odd := draw(st.none() | st.sampled_from(ODD_MEMBERS)):
        text = text.replace("}", f", {odd}}}", 1)
    whole = st.sampled_from(WRAPPINGS).map(lambda wrapping: wrapping.format(text))
    return draw(st.just(text) | whole | edited(whole) | cut(whole)), schema


def verdict(result):
    """A repr tells 1 from 1.0, and takes NaN for itself."""
    value = result.ok and result.value
    return result.cause, result.grade, repr(value), repr(result.data), result.violations


def streamed(text, schema, stop, **options):
    stream = jl.Stream(schema, **options)
    for at in range(0, len(text), 7):
        stream.feed(text[at : at + 7])
    return stream.close(stop)


def batched(text, schema, stop, **options):
    batch = jl.validate_batch([text], schema, stops=[stop], **options)
    assert (batch.mask, repr(batch.values())) == (
        [batch[0].ok],
        repr([batch[0].value if batch[0].ok else None]),
    )
    return batch[0]


def raised(call, *arguments, **options):
    try:
        return call(*arguments, **options), None
    except (jl.DecodeError, jl.ValidationError) as error:
        return None, (type(error), getattr(error, "violations", None))


@given(cases(), st.fixed_dictionaries({}, optional=OPTIONS))
def test_every_entry_point_gives_the_same_verdict(case, options):
    (text, schema), stop = case, options.pop("stop", "complete")
    VALIDATED.clear()
    result = jl.parse(text, schema, stop=stop, **options)
    expected, error = verdict(result), raised(lambda: result.value)[1]
    result.feedback()
    effects = VALIDATED[:]
    assert result.cause in (None, "schema") or not effects

    for given_text in (text, text.encode(errors="surrogatepass")):
        for read in (jl.parse, streamed, batched):
            VALIDATED.clear()
            assert verdict(read(given_text, schema, stop=stop, **options)) == expected, read
            assert effects == VALIDATED
        if result.stop != "complete":
            continue
        value, loads_error = raised(jl.loads, given_text, schema=schema, **options)
        assert (repr(value if result.ok else False), loads_error) == (expected[2], error)
        # `repair` converts no integer, so none is too long for it.
        if result.cause != "limit":
            repaired, repair_error = raised(jl.repair, given_text, schema=schema, **options)
            assert repair_error == error
            assert not result.ok or repr(json.loads(repaired)) == repr(result.data)
    if len(every := jl.parse_all(text, schema, stop=stop, **options)) == 1 and result.ok:
        assert verdict(every[0]) == expected


@given(cases(), st.sampled_from(GRADES[:3]), st.sampled_from([None, openai_chat]))
def test_a_guard_approves_only_what_parse_does(case, allow, dialect):
    text, schema = case
    guarded = jl.guard(text, schema, stop="complete", allow=allow, dialect=dialect)
    parsed = jl.parse(text.strip() or "{}", schema, allow=allow, deny=WARNINGS, dialect=dialect)
    has_stray_key = any(each.keyword == "additionalProperties" for each in guarded.violations)
    if guarded.ok or (schema is PLAIN and text.strip() == text and not has_stray_key):
        assert verdict(guarded) == verdict(parsed)


@given(cases())
def test_is_valid_json_agrees_with_parse(case):
    text, schema = case
    result = jl.parse(text, schema, allow={"exact", *WARNINGS, *LOSSLESS})
    is_valid, error = raised(jl.Schema(schema).is_valid_json, text)
    assert bool(is_valid) == result.ok
    assert error is None or result.cause == "limit"


@pytest.mark.parametrize(("name", "schema"), [("schema.json", PLAIN), (f"{__name__}:Order", Order)])
def test_the_command_gives_the_verdicts_of_parse(tmp_path, name, schema):
    members = ['"count": 2', '"count": []', '"name": "a"', '"count": 2,', *ODD_MEMBERS]
    texts = [one.format(f'{{"name": "b", {odd}}}') for one in WRAPPINGS for odd in members]
    texts += [text[:-3] for text in texts]
    folder = Folder(tmp_path)
    folder.write("schema.json", json.dumps(PLAIN))
    rows = folder.write("rows.jsonl", jsonl(*({"text": text} for text in texts)))
    run = folder.check(rows, "--field", "text", "--schema", name)
    results = [jl.parse(text, schema) for text in texts]
    assert run.verdicts == [(n, r.cause or r.grade) for n, r in enumerate(results, 1)]
    assert repr([row["value"] for row in run.accepted]) == repr([r.data for r in results if r.ok])


@pytest.mark.parametrize("schema", [True, {"type": "integer"}, int])
def test_an_integer_that_python_cannot_convert_passes_a_limit_everywhere(schema):
    text = "9" * (sys.get_int_max_str_digits() + 1)
    assert jl.parse(text, schema).cause == "limit"
    assert jl.guard(text, schema, stop="complete").cause == "limit"
    assert jl.validate_batch([text], schema).summary().causes == {"limit": 1}
    with pytest.raises(jl.LimitError, match="digits"):
        jl.Schema(schema).is_valid_json(text)
    assert jl.Schema(schema).is_valid_json(text[1:])
    assert jl.loads(f"[{text},]", parse_int=len) == [len(text)]


@pytest.mark.parametrize("schema", [Order, Item])
def test_a_refused_text_has_the_violations_of_the_json_schema(schema):
    VALIDATED.clear()
    result = jl.parse('{"name": "b", "count": [] "x": 1}', schema)
    assert (result.cause, [one.path for one in result.violations]) == (
        "repair_refused",
        [("count",)],
    )
    stream = jl.Stream(list[schema])
    stream.feed('[{"name": "b" "count": 1}, ')
    assert [item.cause for _, item in stream.items()] == ["repair_refused"]
    assert not jl.parse_all('{"name": "b"}', schema, stop="length")[0].violations
    assert VALIDATED == []


LARGE = "[" + "{'key': 'value', n: 1,}, " * 20_000 + "]"


@pytest.mark.parametrize(
    "read", [jl.parse, jl.parse_all, jl.loads, jl.repair, lambda text: jl.Stream().feed(text)]
)
def test_other_threads_run_while_a_large_text_is_read(read):
    ticks, is_done = [], threading.Event()

    def tick():
        while not is_done.is_set():
            ticks.append(None)
            time.sleep(0.0001)

    interval, ticker = sys.getswitchinterval(), threading.Thread(target=tick)
    # So long that the other thread runs only when this one lets go.
    sys.setswitchinterval(1000)
    try:
        ticker.start()
        before = len(ticks)
        # On a busy machine, the other thread may miss a turn.
        assert any(read(LARGE) is ... or len(ticks) > before for _ in range(50))
    finally:
        is_done.set()
        sys.setswitchinterval(interval)
        ticker.join()


def test_a_thread_that_looks_at_a_stream_waits_for_a_large_chunk():
    stream, failures = jl.Stream(), []

    def feed():
        try:
            stream.feed(LARGE)
        except RuntimeError as error:
            failures.append(error)

    feeder = threading.Thread(target=feed)
    # A callback of the collector is Python code, in which threads may switch at any size of chunk.
    gc.disable()
    try:
        feeder.start()
        while feeder.is_alive():
            stream.snapshot()
            time.sleep(0.001)
    finally:
        gc.enable()
    assert (failures, len(stream.snapshot())) == ([], 20_000)
