"""A guard on the HTTP exchange with a model's server: `httpx2.Client(transport=Transport())`."""

try:
    import httpx2 as _httpx2  # noqa: F401
except ImportError as error:
    raise ImportError("jsonladder.http needs httpx2: pip install 'jsonladder[serve]'") from error

from jsonladder.http._transport import AsyncTransport, Transport

__all__ = ["AsyncTransport", "Transport"]
