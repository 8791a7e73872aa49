"""Refuses, before any route runs, what a foreign web page sends and bodies that are too large."""

from collections.abc import Mapping

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service.loopback import is_loopback

SAFE_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class Guard:
    def __init__(self, app: ASGIApp, host: str, max_bytes: int, max_bytes_by_path: Mapping[str, int]) -> None:
        self._app = app
        self._loopback_only = is_loopback(host.lower())
        self._max_bytes = max_bytes
        self._max_bytes_by_path = max_bytes_by_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        max_bytes = self._max_bytes_by_path.get(scope["path"].rstrip("/"), self._max_bytes)
        received = 0

        async def receive_counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > max_bytes:
                raise HTTPException(413, _too_large(max_bytes))
            return message

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *SAFE_HEADERS]
            await send(message)

        app = self._app
        if refusal := self._foreign(scope["method"], headers):
            app = JSONResponse({"detail": refusal}, 403)
        elif int(headers.get("content-length", 0)) > max_bytes:
            app = JSONResponse({"detail": _too_large(max_bytes)}, 413)
        return await app(scope, receive_counted, send_marked)

    def _foreign(self, method: str, headers: Headers) -> str | None:
        host = headers.get("host", "localhost").lower()  # a browser always sends one
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # A page whose own name has been pointed at 127.0.0.1 is same-origin to the browser.
        if self._loopback_only and not is_loopback(name):
            return "this station listens on loopback; address it as localhost or 127.0.0.1"
        other_origin = "origin" in headers and headers["origin"].lower().partition("://")[2] != host
        # Pictures and scripts are fetched with no Origin. Following a link to the station is harmless.
        other_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if other_origin or (other_site and not link):
            return "requests from other web pages are refused"
        return None


def _too_large(max_bytes: int) -> str:
    limit = f"{max_bytes >> 20} MiB" if max_bytes >> 20 else f"{max_bytes >> 10} KiB"
    return f"the body is over the limit of {limit}"
