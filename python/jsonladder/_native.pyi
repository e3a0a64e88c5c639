from collections.abc import Mapping, Sequence
from typing import Any, Generic, final, overload

from typing_extensions import TypeVar

_T_co = TypeVar("_T_co", covariant=True, default=Any)
_T = TypeVar("_T")

__version__: str

def loads(s: str | bytes | bytearray, **options: Any) -> Any: ...

@final
class Violation:
    def __new__(
        cls,
        path: Sequence[str | int],
        keyword: str,
        schema_path: Sequence[str | int],
        message: str,
    ) -> Violation: ...
    @property
    def path(self) -> tuple[str | int, ...]: ...
    @property
    def keyword(self) -> str: ...
    @property
    def schema_path(self) -> tuple[str | int, ...]: ...
    @property
    def message(self) -> str: ...

@final
class Schema(Generic[_T_co]):
    @overload
    def __new__(
        cls,
        schema: type[_T] | Schema[_T],
        *,
        formats: bool = True,
        registry: Mapping[str, Any] | None = None,
    ) -> Schema[_T]: ...
    @overload
    def __new__(
        cls, schema: object, *, formats: bool = True, registry: Mapping[str, Any] | None = None
    ) -> Schema[Any]: ...
    @property
    def json_schema(self) -> Any: ...
    @property
    def formats(self) -> bool: ...
    @property
    def registry(self) -> dict[str, Any]: ...
    def is_valid(self, value: object) -> bool: ...
    def is_valid_json(self, text: str | bytes | bytearray) -> bool: ...
    def violations(self, value: object) -> list[Violation]: ...
