from typing import Any

__version__: str

def loads(s: str | bytes | bytearray, **options: Any) -> Any: ...
