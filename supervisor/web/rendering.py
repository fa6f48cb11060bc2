"""Makes responses: pages from templates, JSON from records, and either from a refusal."""

import hashlib
import importlib.resources
import mimetypes
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import jinja2
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from supervisor.records import to_json
from supervisor.web import formatting
from supervisor.web.access import Access, Role
from supervisor.web.errors import Refusal

API = "/api/v1"


class Asset(NamedTuple):
    content: bytes
    media_type: str
    version: str


def route_path(request: Request) -> str:
    """The request's path, without the one that a reverse proxy puts the panel under."""
    path: str = request.scope["path"].removeprefix(request.scope["root_path"])
    return path


def is_api(request: Request) -> bool:
    return route_path(request).startswith("/api/")


def json_response(value: object, status: int = 200) -> Response:
    return Response(to_json(value), status, media_type="application/json")


class Renderer:
    """Renders the templates in the `templates` folders of `packages`. Every value is escaped."""

    def __init__(self, access: Access, packages: Iterable[str]) -> None:
        self._access = access
        self.assets = _load_assets()
        self._templates = jinja2.Environment(
            loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in packages]),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            finalize=_shown,
            trim_blocks=True,
            lstrip_blocks=True,
            auto_reload=False,
        )
        self._templates.filters |= formatting.FILTERS
        self._templates.globals |= {"url": self.url, "asset": self._asset_url}

    def url(self, *segments: object, **query: object) -> str:
        """An address of the panel: `url("jobs", name, q=text)`. Empty parameters are left out."""
        path = "/".join(quote(str(segment), safe="") for segment in segments)
        return _with_query(f"{self._access.root}/{path}", query)

    def page(
        self, request: Request, template: str, values: Mapping[str, Any], status: int = 200
    ) -> Response:
        common: dict[str, Any] = {
            "status": None,
            "notice": None,
            "warnings": [],
            "path": self._access.root + quote(route_path(request)),
            "here": partial(self._here, request),
            "may_act": request.state.role is Role.FULL,
            "signed_in": bool(self._access.tokens and request.state.role),
        }
        return HTMLResponse(
            self._templates.get_template(template).render(common | dict(values)), status
        )

    def refusal(self, request: Request, refusal: Refusal, **values: Any) -> Response:
        if is_api(request):
            response = json_response(refusal.body(), refusal.status)
        else:
            values |= {"problem": refusal.body(), "was_action": request.method == "POST"}
            response = self.page(request, "error.html", values, refusal.status)
        if refusal.status == 401:
            response.headers["www-authenticate"] = "Bearer"
        return response

    def _here(self, request: Request, **changes: object) -> str:
        """The request's own address, with some parameters changed."""
        path = self._access.root + quote(route_path(request))
        return _with_query(path, {**request.query_params, **changes})

    def _asset_url(self, name: str) -> str:
        return self.url("assets", name, v=self.assets[name].version)


def _with_query(path: str, query: Mapping[str, object]) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _shown(value: object) -> object:
    if isinstance(value, str) and not isinstance(value, Markup):
        return formatting.visible(value)
    return "" if value is None else value


def _load_assets() -> dict[str, Asset]:
    assets = {}
    for file in (importlib.resources.files("supervisor.web") / "assets").iterdir():
        content, media_type = file.read_bytes(), mimetypes.guess_type(file.name)[0]
        version = hashlib.sha256(content).hexdigest()[:8]
        assets[file.name] = Asset(content, media_type or "application/octet-stream", version)
    return assets
