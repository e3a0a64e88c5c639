"""The APIs as they are on the wire: what a request asks for, and how a reply is rewritten."""

from jsonladder.providers._exchanges.base import Api as Api
from jsonladder.providers._exchanges.chat import Chat
from jsonladder.providers._exchanges.messages import Messages
from jsonladder.providers._exchanges.responses import Responses

CHAT = Chat()
_APIS = CHAT, Responses(), Messages()


def api_at(path: str) -> Api | None:
    """The API whose replies come from this path of a URL."""
    route = "/" + "/".join(filter(None, path.lower().split("/")))
    return next((api for api in _APIS if route.endswith(api.route)), None)
