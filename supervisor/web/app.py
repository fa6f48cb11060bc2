"""Assembles the application from the core's routes and each plug-in's."""

import contextlib
import functools
from importlib.metadata import entry_points

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response
from starlette.types import ASGIApp

from supervisor.config.file import Config
from supervisor.errors import StepclockError
from supervisor.plugins import load_entry_point
from supervisor.store.readers import ReadersByLimit
from supervisor.web import api
from supervisor.web.access import Access
from supervisor.web.config_watcher import ConfigWatcher
from supervisor.web.context import RequestContext, Site
from supervisor.web.errors import NotFound, refusal_for
from supervisor.web.guard import ASSETS, Guard
from supervisor.web.openapi import describe_api
from supervisor.web.pages import actions, job, overview, results, run, sign_in
from supervisor.web.plugin import WebPlugin
from supervisor.web.rendering import API, Renderer, is_api, json_response

_CORE = [module.routes for module in (api, overview, job, run, results, actions, sign_in)]
# An asset's address holds a hash of its content.
_KEEP = {"cache-control": "max-age=31536000, immutable"}


def create_app(config: Config, access: Access) -> ASGIApp:
    plugins = [*_CORE, *_installed_plugins()]
    packages = ["supervisor.web", *filter(None, (plugin.templates for plugin in plugins))]
    renderer = Renderer(access, packages)
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(openapi_url=None, redirect_slashes=False)
    tabs = [tab for plugin in plugins for tab in plugin.tabs]
    app.state.site = Site(access, ConfigWatcher(config), ReadersByLimit(), renderer, tabs)
    for plugin in plugins:
        app.include_router(plugin.router)
    for kind in (StepclockError, OSError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, _answer_error)
    routes = [route for plugin in plugins for route in plugin.api_routes]
    description = functools.cache(lambda: describe_api(app, routes, access.root))

    @app.get(f"{API}/openapi.json", include_in_schema=False)
    def openapi() -> Response:
        return json_response(description())

    @app.get(ASSETS + "{name}", include_in_schema=False)
    async def asset(name: str) -> Response:
        if found := renderer.assets.get(name):
            return Response(found.content, media_type=found.media_type, headers=_KEEP)
        raise NotFound("there is no such asset")

    return Guard(app, access, renderer)


def _installed_plugins() -> list[WebPlugin]:
    points = sorted(entry_points(group="stepclock.web"), key=lambda point: point.name)
    return [load_entry_point(point, "the web plug-in") for point in points]


def _answer_error(request: Request, error: Exception) -> Response:
    status = None
    if request.state.role and not is_api(request):
        with contextlib.suppress(OSError, StepclockError):
            status = RequestContext(request).status
    site: Site = request.app.state.site
    response = site.renderer.refusal(request, refusal_for(error), status=status)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response
