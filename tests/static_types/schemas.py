"""The types that a caller sees. `make lint` checks this file; it is not run."""

from dataclasses import dataclass
from typing import Any, TypedDict, assert_type

from pydantic import BaseModel, TypeAdapter

import jsonladder as jl


class Model(BaseModel):
    name: str


@dataclass
class Record:
    name: str


class Fields(TypedDict):
    name: str


def values(text: str, document: dict[str, Any]) -> None:
    assert_type(jl.parse(text, Model).value, Model)
    assert_type(jl.parse(text, Record).value, Record)
    assert_type(jl.parse(text, Fields).value, Fields)
    assert_type(jl.parse(text, list[Model]).value, list[Model])
    assert_type(jl.parse(text, jl.Schema(list[Model])).value, list[Model])
    assert_type(jl.parse(text, jl.Schema(TypeAdapter(Model))).value, Model)
    assert_type(jl.parse(text, TypeAdapter[Model | Record](Model | Record)).value, Model | Record)
    assert_type(jl.parse_all(text, Model)[0].value, Model)
    assert_type(jl.loads(text, schema=Model), Model)
    assert_type(jl.parse(text, document).value, Any)
    assert_type(jl.parse(text, jl.Schema(document)).value, Any)
    assert_type(jl.parse(text).value, Any)
    assert_type(jl.Schema(True).violations(1)[0].path, tuple[str | int, ...])
