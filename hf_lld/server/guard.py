"""Who gets in: only the user who started the server.

Other users of the machine lack the token. A web page in the user's own browser lacks it too, and is also known by its
Origin, or by its Host if it has pointed a name of its own at the loopback address. There is no cookie, since a browser
would send that to every other port of this machine.
"""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
_FORBIDDEN = 403
_HTTP_PORT = 80


class Guard:
    """Middleware that refuses all other requests, and tells the browser to load and run nothing but the page itself."""

    def __init__(self, app: ASGIApp, port: int, token: str, script_hash: str) -> None:
        self._app = app
        self._token = token.encode()
        self._hosts = [f"{name}:{port}" for name in (LOOPBACK, "localhost")]
        if port == _HTTP_PORT:
            self._hosts += [LOOPBACK, "localhost"]
        policy = [
            "default-src 'none'",
            f"script-src '{script_hash}'",
            "style-src 'unsafe-inline'",
            "img-src data:",
            "connect-src 'self'",
            "base-uri 'none'",
            "form-action 'none'",
            "frame-ancestors 'none'",
        ]
        self._headers = {
            "Content-Security-Policy": "; ".join(policy),
            "Cache-Control": "no-store",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(self._headers)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        objection = self._objection(Request(scope))
        app = self._app if objection is None else PlainTextResponse(objection, _FORBIDDEN)
        await app(scope, receive, send_with_headers)

    def _objection(self, request: Request) -> str | None:
        host = request.headers.get("host")
        if host not in self._hosts:
            return f"This server answers only to {self._hosts[0]}. A forwarded port must have the same number."
        if request.headers.get("origin") not in (None, f"http://{host}"):
            return "This server answers only to its own page."
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        # Only the page itself is opened by an address.
        if request.scope["path"] == "/":
            token = request.query_params.get("token", "")
        if not secrets.compare_digest(token.encode(errors="replace"), self._token):
            return "This address is incomplete or out of date. Open the one that `hf-lld review` printed last."
        return None
