"""Guard the tool calls between any program and a model's server."""

from __future__ import annotations

import argparse
import ipaddress
import logging
import signal
import socket
from urllib.parse import urlsplit

from jsonladder.cli import _options
from jsonladder.cli._messages import CannotRun, say

EXITS = "Exits with 0 after SIGTERM, once open streams have ended, and with 2 if it cannot start."


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--upstream", required=True, metavar="URL", help="the server, as http://localhost:8000/v1")
    add("--host", default="127.0.0.1", help="the address to listen on (default: 127.0.0.1)")
    add("--port", type=int, default=8787, help="0 takes any that is free (default: 8787)")
    add(
        "--timeout",
        type=float,
        default=600,
        metavar="SECONDS",
        help="how long the server may be silent (default: 600)",
    )
    add("--allow-origin", action="append", default=[], metavar="ORIGIN", help="admit this web page")
    add = parser.add_argument_group("what is accepted").add_argument
    add(
        "--allow", action="append", metavar="GRADE", help="exact, extracted or normalized (default)"
    )
    add("--deny", action="append", metavar="KINDS", help="fix kinds that are refused")
    add("--coerce", action="store_true", help="make every conversion, not just the lossless ones")
    add("--coerce-kinds", action="append", metavar="KINDS", help="conversions to make, by name")
    add(
        "--max-attempts",
        type=_options.positive,
        default=3,
        metavar="N",
        help="how often a request is sent (default: 3)",
    )
    add("--thinking", action="store_true", help="each reply starts inside a reasoning block")
    add("--assume-complete", action="store_true", help="the server never says why a reply ended")
    parser.set_defaults(partial="strings", latex=False, dialect=None)


def run(arguments: argparse.Namespace) -> int:
    try:
        import uvicorn

        from jsonladder.http._server import EXCHANGE_SECONDS, Proxy, log
    except ImportError as error:
        raise CannotRun(
            f"serve needs its extra: pip install 'jsonladder[serve]' ({error})"
        ) from None
    upstream, chosen = _checked(arguments.upstream), _options.options(arguments)
    if not arguments.timeout > 0:
        raise CannotRun("--timeout must be above 0")
    with _listening(arguments.host, arguments.port) as listener:
        host, port = listener.getsockname()[:2]
        try:
            proxy = Proxy(
                upstream,
                is_loopback=ipaddress.ip_address(host).is_loopback,
                origins={origin.rstrip("/") for origin in arguments.allow_origin},
                timeout=arguments.timeout,
                allow=chosen.get("allow", "normalized"),
                deny=chosen["deny"],
                coerce=chosen["coerce"] or None,
                max_attempts=arguments.max_attempts,
                thinking=arguments.thinking,
                assume_complete=arguments.assume_complete,
            )
        except ValueError as error:
            raise CannotRun(str(error)) from None
        logging.basicConfig(format="%(asctime)s %(message)s")
        log.setLevel(logging.INFO)
        # The access log would show a key in a URL's query.
        settings = uvicorn.Config(
            proxy,
            lifespan="off",
            ws="none",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_graceful_shutdown=EXCHANGE_SECONDS,
        )
        server = uvicorn.Server(settings)
        # The server raises the signal again once it has stopped, and that is no failure.
        signal.signal(signal.SIGTERM, lambda *_: setattr(server, "should_exit", True))
        shown = f"[{host}]" if ":" in host else host
        say(f"listening on http://{shown}:{port}/v1, before {upstream.partition('?')[0]}")
        server.run([listener])
    return 0


def _checked(upstream: str) -> str:
    try:
        parts = urlsplit(upstream)
        is_url = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_url = False
    if not is_url:
        raise CannotRun("--upstream takes a URL, such as http://localhost:8000/v1")
    if parts.username is not None:
        raise CannotRun("--upstream may hold no key; each client sends its own")
    return upstream


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise CannotRun(f"cannot listen on {host}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
