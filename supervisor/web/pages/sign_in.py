"""Signing in and out. A browser keeps a signed cookie, and never the token."""

import time
from typing import Annotated

from fastapi import Form, Request
from starlette.responses import Response

from supervisor.web.access import SESSION_SECONDS
from supervisor.web.context import Context, Site
from supervisor.web.guard import SIGN_IN, SIGN_OUT, session_cookie
from supervisor.web.plugin import WebPlugin

routes = WebPlugin()


@routes.page(SIGN_IN)
def sign_in_page(request: Request, context: Context, next: str = "/") -> Response:
    site: Site = request.app.state.site
    if not site.access.tokens:
        return context.redirect(context.url())
    return site.renderer.page(request, "sign_in.html", {"next": next, "refused": False})


@routes.action(SIGN_IN)
def sign_in(
    request: Request,
    context: Context,
    token: Annotated[str, Form()] = "",
    next: Annotated[str, Form()] = "/",
) -> Response:
    site: Site = request.app.state.site
    if not (role := site.access.role_of_token(token)):
        return site.renderer.page(request, "sign_in.html", {"next": next, "refused": True}, 401)
    response = context.redirect(site.access.root + next)
    response.set_cookie(
        session_cookie(request),
        site.access.new_session(role, time.time()),
        max_age=SESSION_SECONDS,
        path=site.access.root or "/",
        secure=request.headers.get("origin", "").startswith("https:"),
        httponly=True,
        samesite="lax",
    )
    return response


@routes.action(SIGN_OUT)
def sign_out(request: Request, context: Context) -> Response:
    site: Site = request.app.state.site
    response = context.redirect(context.url("sign-in"))
    response.delete_cookie(session_cookie(request), site.access.root or "/")
    return response
