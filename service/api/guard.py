"""Decides who is calling and whether they may, before any route runs or any body is read."""

import time
from functools import partial

from fastapi import HTTPException
from fastapi.responses import JSONResponse
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from service import console
from service.access import LOCAL, Caller
from service.access.failures import Failures
from service.access.keyring import Keyring
from service.api.roles import READS, Roles
from service.loopback import is_loopback
from service.store import tokens

OPEN = ("/", "/healthz", "/readyz", "/docs", "/openapi.json")
OPEN_FILES = ("/static-offline-docs/", console.FILES)
# While the database fails, a token may have been revoked unseen. It is then good for these alone.
LIFELINE = ("/api/v1/status", "/api/v1/events", "/api/v1/me", "/metrics")
SAFE_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


class Guard:
    """Leaves the caller in `request.state.caller`: None for a stranger on an open page.

    An answer without end awaits `request.state.admit()` now and then, which raises once it may not go on.
    """

    def __init__(self, app: ASGIApp, needs_token: bool, keyring: Keyring, roles: Roles) -> None:
        self._app = app
        self._needs_token = needs_token
        self._keyring = keyring
        self._roles = roles
        self._failures = Failures()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *SAFE_HEADERS]
            await send(message)

        app, headers = self._app, Headers(scope=scope)
        try:
            self._refuse_foreign(scope["method"], headers)
            admit = partial(self._admit, scope, headers)
            scope.setdefault("state", {}).update(caller=await admit(), admit=admit)
        except HTTPException as refusal:
            app = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
        return await app(scope, receive, send_marked)

    def _refuse_foreign(self, method: str, headers: Headers) -> None:
        host = headers.get("host", "localhost").lower()  # a browser always sends one
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        # A page whose own name has been pointed at 127.0.0.1 is same-origin to the browser. It has no
        # token, so a station that needs one can answer to any name.
        if not self._needs_token and not is_loopback(name):
            raise HTTPException(
                403,
                "this service listens on loopback; address it as localhost or 127.0.0.1, "
                "or behind a proxy set require_token = true under [api]",
            )
        site = headers.get("sec-fetch-site")
        proxied = self._needs_token and site == "same-origin"  # a proxy may have rewritten the host
        other_origin = "origin" in headers and headers["origin"].lower().partition("://")[2] != host
        # Pictures and scripts are fetched with no Origin. Following a link to the station is harmless.
        link = method == "GET" and headers.get("sec-fetch-dest") == "document"
        if (other_origin and not proxied) or (site in ("cross-site", "same-site") and not link):
            raise HTTPException(403, "requests from other web pages are refused")

    async def _admit(self, scope: Scope, headers: Headers) -> Caller | None:
        method, path = scope["method"], scope["path"]
        is_open = method in READS and (path in OPEN or path.startswith(OPEN_FILES))
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        if not self._needs_token and not secret.startswith(tokens.PREFIX):
            return LOCAL
        if not secret:
            if is_open:
                return None
            raise _unknown("this service needs a token: send the header Authorization: Bearer TOKEN")
        lifeline = is_open or (method in READS and path in LIFELINE)
        confirmed = await self._keyring.refresh(hurry=lifeline)
        caller = self._keyring.find(secret)
        if is_open:
            return caller
        if caller is None:
            if wait_s := self._failures.add((scope["client"] or ("",))[0], time.monotonic()):
                raise HTTPException(429, "too many wrong tokens", {"retry-after": str(wait_s)})
            raise _unknown("the token is wrong or revoked")
        if not confirmed and not lifeline:
            why = "the database is not available, so tokens cannot be checked"
            raise HTTPException(503, f"{why}: {self._keyring.problem}")
        if caller.role.rank < (needed := self._roles.needed(method, path)).rank:
            raise HTTPException(403, f"this needs the role {needed}, and the token's is {caller.role}")
        return caller


def _unknown(detail: str) -> HTTPException:
    return HTTPException(401, detail, {"www-authenticate": "Bearer"})
