"""The middleware that every request passes, so that no route or plug-in can forget a check."""

import asyncio
import hashlib
import time
from urllib.parse import quote

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from supervisor.web.access import READ_TOKEN_VARIABLE, SAFE_METHODS, Access, Role
from supervisor.web.errors import Refusal
from supervisor.web.rendering import Renderer, is_api, route_path

LARGEST_BODY = 64 << 10
BODY_LIMIT = 10.0  # seconds
SIGN_IN, SIGN_OUT, ASSETS = "/sign-in", "/sign-out", "/assets/"
HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    # With no-referrer, browsers would send "Origin: null" from our own forms.
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}
_NO_TOKEN = Refusal(401, "unauthorized", "send a valid token, as Authorization: Bearer TOKEN")
_READ_ONLY = Refusal(403, "read_only", f"the token in {READ_TOKEN_VARIABLE} can change nothing")
_TOO_LARGE = Refusal(413, "too_large", f"a body may be {LARGEST_BODY >> 10} KiB at most")
_TOO_SLOW = Refusal(408, "too_slow", f"the body did not arrive in {BODY_LIMIT:g} s")
_HAS_NUL = Refusal(400, "bad_request", "an address may not hold a NUL character")


def session_cookie(request: Request) -> str:
    """The cookie's name. Browsers share cookies between ports, so each panel needs its own."""
    host = request.headers.get("host", "")
    return f"stepclock-{hashlib.sha256(host.encode()).hexdigest()[:8]}"


class Guard:
    """Checks host, origin, token and size, and adds the security headers to every response.

    A request that passes has its `Role` in `request.state.role`, or None if it needs none.
    """

    def __init__(self, app: ASGIApp, access: Access, renderer: Renderer) -> None:
        self._app = app
        self._access = access
        self._renderer = renderer

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        # A proxy may pass the panel's path on, or strip it.
        scope["root_path"] = root = self._access.root
        if scope["path"] == root:
            scope["path"] += "/"
        elif not scope["path"].startswith(f"{root}/"):
            scope["path"] = root + scope["path"]
        request = Request(scope, receive)
        try:
            body = self._check(request) or await _read_body(request)
        except ClientDisconnect:
            return
        if isinstance(body, Refusal):
            await self._refuse(request, body)(scope, receive, send_with_headers)
        else:
            await self._app(scope, _replaying(body, receive), send_with_headers)

    def _check(self, request: Request) -> Refusal | None:
        access, path = self._access, route_path(request)
        request.state.role = None
        cookie = request.cookies.get(session_cookie(request))
        if refusal := access.check_host(request.headers.get("host", "")) or access.check_origin(
            request.method, request.headers, is_page=not is_api(request), has_session=bool(cookie)
        ):
            return refusal
        if refusal := access.check_proxy(request.headers):
            return refusal
        if "\0" in path or b"%00" in request.scope["query_string"]:
            return _HAS_NUL
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if not access.tokens:
            request.state.role = Role.FULL
        elif scheme.lower() == "bearer":
            request.state.role = access.role_of_token(token)
        else:
            request.state.role = access.role_of_session(cookie or "", time.time())
        if path in (SIGN_IN, SIGN_OUT) or path.startswith(ASSETS):
            return None
        if request.state.role is None:
            return _NO_TOKEN
        may = request.state.role is Role.FULL or request.method in SAFE_METHODS
        return None if may else _READ_ONLY

    def _refuse(self, request: Request, refusal: Refusal) -> Response:
        if refusal is _NO_TOKEN and not is_api(request):
            back = "/"
            if request.method in SAFE_METHODS:
                back = f"{quote(route_path(request))}?{request.url.query}".removesuffix("?")
            query = "" if back == "/" else f"?next={quote(back, safe='')}"
            return RedirectResponse(f"{self._access.root}{SIGN_IN}{query}", 303)
        return self._renderer.refusal(request, refusal)


async def _read_body(request: Request) -> bytes | Refusal:
    announced = request.headers.get("content-length", "0")
    if announced.isdecimal() and int(announced) > LARGEST_BODY:
        return _TOO_LARGE
    body = b""
    try:
        async with asyncio.timeout(BODY_LIMIT):
            async for piece in request.stream():
                body += piece
                if len(body) > LARGEST_BODY:
                    return _TOO_LARGE
    except TimeoutError:
        return _TOO_SLOW
    return body


def _replaying(body: bytes, receive: Receive) -> Receive:
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
