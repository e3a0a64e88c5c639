"""`import jsonladder as json`: the same values, errors and keywords."""

import collections
import functools
import gc
import importlib
import io
import json
import os
import pickle
import sys
import types
import unittest
from decimal import Decimal

import pytest

import jsonladder
from suites import public_suite

exact = functools.partial(jsonladder.loads, allow="exact")

KEYWORDS = [
    {},
    {"object_hook": lambda members: ("hooked", members)},
    {"object_pairs_hook": list},
    {"parse_float": Decimal, "parse_int": str, "parse_constant": str.lower},
    {"strict": False},
    {"cls": json.JSONDecoder},
    {"cls": None, "object_hook": None},
]


def outcome(read, text, keywords):
    try:
        return repr(read(text, **keywords))
    except json.JSONDecodeError as error:
        return "JSONDecodeError", error.msg, error.pos, error.doc, str(error)
    except (RecursionError, UnicodeDecodeError, ArithmeticError) as error:
        return next(
            kind
            for kind in type(error).__mro__
            if kind.__module__ != "jsonladder._errors"
            and kind.__module__ in ("builtins", "decimal")
        )


@pytest.mark.parametrize("keywords", KEYWORDS, ids=lambda keywords: "+".join(keywords))
def test_json_test_suite_with_every_keyword(keywords):
    files = sorted((public_suite("JSONTestSuite") / "test_parsing").glob("*.json"))
    assert len(files) > 300
    for file in files:
        data = file.read_bytes()
        if max(data.count(b"["), data.count(b"{")) > 1024:
            with pytest.raises(RecursionError):
                exact(data)
            continue
        for text in (data, data.decode("utf-8", "surrogateescape")):
            assert outcome(exact, text, keywords) == outcome(json.loads, text, keywords), file.name


CPYTHON_TESTS = {
    "test_decode": "TestDecode",
    "test_default": "TestDefault",
    "test_dump": "TestDump",
    "test_enum": "TestEnum",
    "test_fail": "TestFail",
    "test_float": "TestFloat",
    "test_indent": "TestIndent",
    "test_pass1": "TestPass1",
    "test_pass2": "TestPass2",
    "test_pass3": "TestPass3",
    "test_recursion": "TestRecursion",
    "test_separators": "TestSeparators",
    "test_unicode": "TestUnicode",
}


@pytest.mark.parametrize(("module", "name"), CPYTHON_TESTS.items())
def test_cpython_suite(module, name):
    try:
        mixin = getattr(importlib.import_module(f"test.test_json.{module}"), name)
    except ImportError:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("this Python lacks its test package")
    load = functools.partial(jsonladder.load, allow="exact")
    ours = types.SimpleNamespace(**{**vars(jsonladder), "loads": exact, "load": load})
    members = {"json": ours, "JSONDecodeError": json.JSONDecodeError}
    members |= {"loads": staticmethod(exact), "dumps": staticmethod(jsonladder.dumps)}
    case = type(name, (mixin, unittest.TestCase), members)
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromTestCase(case).run(result)
    assert result.testsRun > 0
    assert result.errors + result.failures == []


def test_every_public_name_of_json_is_there():
    for name in [*json.__all__, "decoder", "encoder", "scanner", "detect_encoding"]:
        if name not in ("load", "loads", "dump", "dumps"):
            assert getattr(jsonladder, name) is getattr(json, name)


@pytest.mark.parametrize(
    "file", [io.StringIO("```json\n[1,]\n```"), io.BytesIO(b"\xef\xbb\xbf[1]")]
)
def test_load(file):
    assert jsonladder.load(file, parse_int=float) == [1.0]


def test_exact_error_says_what_would_accept_the_text():
    with pytest.raises(jsonladder.RepairRefusedError) as caught:
        exact("{'a': 1}")
    assert 'allow="normalized"' in pickle.loads(pickle.dumps(caught.value)).__notes__[0]
    with pytest.raises(jsonladder.TruncatedError) as caught:
        exact("[1, ")
    caught.value.add_note("mine")
    assert ["cut off" in note for note in caught.value.__notes__] == [True, False]


def test_hooks_run_once_and_only_on_the_chosen_value():
    seen = []
    text = 'Like {"example": 1.5} but:\n```json\n{"a": 1.10, b: {"c": 2,}}\n```'
    value = jsonladder.loads(
        text, parse_float=Decimal, object_pairs_hook=lambda pairs: seen.append(pairs) or dict(pairs)
    )
    assert str(value["a"]) == "1.10"
    assert seen == [[("c", 2)], [("a", Decimal("1.10")), ("b", {"c": 2})]]


def test_decoder_class_gets_repaired_text_and_its_own_keywords():
    class Ordered(json.JSONDecoder):
        def __init__(self, *, mapping):
            super().__init__(object_pairs_hook=mapping)

    value = jsonladder.loads("{a: 1}", cls=Ordered, mapping=collections.OrderedDict)
    assert type(value) is collections.OrderedDict


def test_a_hook_may_call_back():
    inner = jsonladder.loads('{a: "{b: 1}"}', object_hook=lambda d: jsonladder.loads(d["a"]))
    assert inner == {"b": 1}


def test_a_misspelled_option_is_named_whatever_the_text():
    with pytest.raises(TypeError, match="'alow'"):
        jsonladder.loads("no JSON here", alow="guessed")


def test_long_integer_is_a_limit():
    text = "Here: {'n': " + "9" * (sys.get_int_max_str_digits() + 1) + "}"
    assert jsonladder.parse(text).cause == "limit"
    with pytest.raises(jsonladder.LimitError, match="set_int_max_str_digits"):
        jsonladder.loads(text)


@pytest.mark.parametrize("name", ["object_hook", "object_pairs_hook"])
def test_hooks_are_called_in_the_order_of_json(name):
    def calls(loads):
        seen = []
        hooks = [name, "object_hook", "parse_int", "parse_float", "parse_constant"]
        keywords = {hook: lambda part, hook=hook: [seen.append((hook, part))] for hook in hooks}
        text = '{"a": [-0, 1.0E2, {"b": -Infinity, "b": {}}], "c": 1' + "0" * 30 + "}"
        return loads(text, **keywords), seen

    assert calls(jsonladder.loads) == calls(json.loads)
    assert gc.is_tracked(jsonladder.loads('{"a": 1.5}', parse_float=list))
    with pytest.raises(ZeroDivisionError):
        jsonladder.loads("[{}]", **{name: lambda _: 1 / 0})


def test_every_fault_is_worded_as_json_does():
    text = '{"a": [1.5e3, -2, true], "é\\n\\u00e9\\ud83d\\ude80": {"b": null}} '
    for at in range(len(text)):
        for rest in ("", *(sign + text[at + 1 :] for sign in ["", *'",:]}\\\n\ufeffx'])):
            assert outcome(exact, text[:at] + rest, {}) == outcome(json.loads, text[:at] + rest, {})
