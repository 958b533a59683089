"""Decides who may ask, before any route sees the request, and what a browser may then do."""

import hmac
import ipaddress
import re

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evenhand.app import limits
from evenhand.app.limits import RateLimit, Refusal

COOKIE = "evenhand-{}"
_HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types fragments",
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cross-origin-resource-policy": "same-origin",
    "cache-control": "no-store",
}
_READS = ("GET", "HEAD")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def cookie_of(request: Request) -> str:
    """Browsers send a host's cookies to all its ports, so each server needs a name of its own."""
    return COOKIE.format((request.scope.get("server") or ("", 0))[1])


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token
        self._rate = RateLimit(limits.CHANGES_A_MINUTE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if scope["type"] == "http":
            try:
                self._admit(Request(scope))
            except Refusal as refusal:
                app = JSONResponse({"error": str(refusal)}, refusal.status)
        await app(scope, receive, with_headers)

    def _admit(self, request: Request) -> None:
        headers, path = request.headers, request.scope["path"]
        host = headers.get("host", "").lower()
        # Another site can point its own name at this machine. A token makes that useless.
        if not self._token and not is_loopback(re.sub(r":\d+$", "", host)):
            raise Refusal(403, "This server answers only as localhost. See --host.")
        if headers.get("origin", f"http://{host}") not in (f"http://{host}", f"https://{host}"):
            raise Refusal(403, "Requests from other sites are refused.")
        if path == "/" or path.startswith("/static/"):  # The empty page, which asks for the token.
            return
        if headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise Refusal(403, "Requests from other sites are refused.")
        if self._token and not self._has_token(request, self._token):
            raise Refusal(401, "This server needs its access token.")
        if request.method in _READS:
            return
        if "transfer-encoding" in headers:
            raise Refusal(411, "The request must state its length.")
        if int(headers.get("content-length", 0)) > limits.BODY_BYTES:
            raise Refusal(413, f"That is over the limit of {limits.BODY_BYTES // 10**6} MB.")
        if path.endswith("/stop"):
            return
        if seconds := self._rate.wait(request.client and request.client.host):
            raise Refusal(
                429,
                f"That is over the limit of {limits.CHANGES_A_MINUTE} requests a minute. "
                f"Try again in {seconds} s.",
            )

    def _has_token(self, request: Request, token: str) -> bool:
        given = (
            request.headers.get("authorization", "").removeprefix("Bearer "),
            request.cookies.get(cookie_of(request), ""),
        )
        return any(hmac.compare_digest(each.encode(), token.encode()) for each in given)
