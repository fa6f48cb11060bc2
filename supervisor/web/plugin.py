"""The routes and pages that one package adds to the web process."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple, TypeVar, get_type_hints

from fastapi import APIRouter, Depends, Request
from starlette.responses import Response

from supervisor.config.file import normalize_kind
from supervisor.web.context import Context, JobTab
from supervisor.web.errors import NotFound
from supervisor.web.rendering import API, json_response

F = TypeVar("F", bound=Callable[..., Any])


class ApiRoute(NamedTuple):
    """What the OpenAPI description needs to know of a route, beyond its parameters."""

    method: str
    path: str
    status: int
    returns: Any  # a type that msgspec can describe


class WebPlugin:
    """A set of routes, named by an entry point in the group `stepclock.web`.

    Routes are plain functions with FastAPI's parameters, and each call has a thread. A path's
    `{job}` is checked first: it must name a job, of one of `kinds` if any are given. `templates`
    names a package that has a folder `templates`. Every method but GET takes the full token.
    """

    def __init__(self, *, kinds: Sequence[str] = (), templates: str | None = None) -> None:
        self.kinds = tuple(kinds)
        self.templates = templates
        self.router = APIRouter(dependencies=[Depends(self._check_job)])
        self.api_routes: list[ApiRoute] = []
        self.tabs: list[JobTab] = []

    def api(
        self, method: Literal["GET", "POST", "PUT", "DELETE"], path: str, *, status: int = 200
    ) -> Callable[[F], F]:
        """Add a route under /api/v1. Its return annotation is its schema in the description."""

        def add(function: F) -> F:
            @functools.wraps(function)
            def as_json(**arguments: Any) -> Response:
                return json_response(function(**arguments), status)

            self.router.add_api_route(
                API + path,
                as_json,
                methods=[method],
                status_code=status,
                response_model=None,
                operation_id=function.__name__,
            )
            returns = get_type_hints(function)["return"]
            self.api_routes.append(ApiRoute(method, API + path, status, returns))
            return function

        return add

    def page(self, path: str, *, tab: str | None = None) -> Callable[[F], F]:
        """Add a page or a download. Jobs link to one at /jobs/{job}/NAME that has a `tab`."""
        if tab:
            self.tabs.append(JobTab(tab, path.removeprefix("/jobs/{job}/"), self.kinds))
        return self._outside_api("GET", path)

    def action(self, path: str) -> Callable[[F], F]:
        """Add the target of a form. It ends with `context.redirect`."""
        return self._outside_api("POST", path)

    def _outside_api(self, method: str, path: str) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.router.add_api_route(
                path, function, methods=[method], response_model=None, include_in_schema=False
            )
            return function

        return add

    def _check_job(self, request: Request, context: Context) -> None:
        if name := request.path_params.get("job"):
            kind = normalize_kind(context.job(name).kind)
            if self.kinds and kind not in self.kinds:
                wanted = " or ".join(self.kinds)
                raise NotFound(f'"{name}" is a {kind} job, and only a {wanted} job has this')
