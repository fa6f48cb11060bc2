"""Builds the OpenAPI description: FastAPI describes the requests, and msgspec the answers."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

import msgspec
from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from supervisor.web.errors import Error
from supervisor.web.guard import LARGEST_BODY
from supervisor.web.plugin import ApiRoute

_ERRORS = {
    "400": "A parameter or the body is wrong.",
    "401": "The token is missing or wrong.",
    "403": "The token may only read, or the Host or Origin is another site's.",
    "404": "There is no such job, run or row.",
    "503": "The supervisor or the database did not answer.",
    "default": "Any other error.",
}
_ERRORS_OF_CHANGES = {
    "409": "The job is running already, or the run has ended.",
    "413": f"The body is over {LARGEST_BODY >> 10} KiB.",
    "504": "It may have been carried out, or may yet be. Look before you send it again.",
}


def describe_api(app: FastAPI, routes: Sequence[ApiRoute], root: str) -> dict[str, Any]:
    document = get_openapi(
        title="stepclock",
        version=version("stepclock"),
        routes=app.routes,
        servers=[{"url": root or "/"}],
    )
    (error, *answers), records = msgspec.json.schema_components(
        [Error, *(route.returns for route in routes)], ref_template="#/components/schemas/{name}"
    )
    for route, answer in zip(routes, answers, strict=True):
        errors = _ERRORS if route.method == "GET" else _ERRORS | _ERRORS_OF_CHANGES
        document["paths"][route.path][route.method.lower()]["responses"] = {
            str(route.status): _response("Success.", answer),
            **{status: _response(text, error) for status, text in sorted(errors.items())},
        }
    components = document.setdefault("components", {})
    # FastAPI's own schemas for a wrong request are left out, since we answer with `Error`.
    requests = components.get("schemas", {}).items()
    components["schemas"] = {n: s for n, s in requests if "ValidationError" not in n} | records
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
    return document


def _response(description: str, schema: dict[str, Any]) -> dict[str, Any]:
    return {"description": description, "content": {"application/json": {"schema": schema}}}
