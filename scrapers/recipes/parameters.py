"""Names each parameter of a request, in its path, query or body, and sets one of them."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, unquote, unquote_plus, urlsplit

from scrapers.boards.base import Request
from scrapers.recipes.answers import Scalar
from scrapers.recipes.recipe import Path, Unfit

PATH, QUERY, BODY = "path", "query", "body"
_MAX_DEPTH = 20


def parameters(request: Request) -> dict[Path, Scalar]:
    """The values that are not empty, by slot. JSON within a text is opened, as GraphQL has it."""
    parts = urlsplit(request.url)
    query: dict[str, list[str]] = {}
    for name, value in parse_qsl(parts.query):
        query.setdefault(name, []).append(value)
    tree = {
        PATH: [unquote(segment) for segment in parts.path.split("/")],
        QUERY: {name: values if values[1:] else values[0] for name, values in query.items()},
        BODY: request.json,
    }
    return dict(_slots(tree, ()))


def with_parameter(request: Request, slot: Path, value: Scalar) -> Request:
    """The request with one value set. The rest of its address stays as the page wrote it."""
    place, name, *inner = slot
    if place == BODY:
        return replace(request, json=_with_value(request.json, slot[1:], value))
    parts = urlsplit(request.url)
    if place == PATH:
        segments = _with_value(parts.path.split("/"), (name,), quote(str(value), safe=""))
        return replace(request, url=parts._replace(path="/".join(segments)).geturl())
    text = str(_with_value(dict(parse_qsl(parts.query)).get(name, "{}"), tuple(inner), value))
    pairs = list(filter(None, parts.query.split("&")))
    names = [unquote_plus(pair.partition("=")[0]) for pair in pairs]
    at = names.index(name) if name in names else len(pairs)
    pairs[at : at + 1] = [f"{quote(name, safe='[]$')}={quote(text, safe='', errors='replace')}"]
    return replace(request, url=parts._replace(query="&".join(pairs)).geturl())


def _slots(value: object, slot: Path) -> Iterator[tuple[Path, Scalar]]:
    if len(slot) > _MAX_DEPTH:
        raise Unfit("the request is nested too deeply")
    value = _opened(value)
    if isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _slots(inner, (*slot, str(key)))
    elif isinstance(value, Scalar) and value != "":
        yield slot, value


def _opened(value: object) -> object:
    if isinstance(value, str) and value.startswith(("{", "[")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def _with_value(holder: Any, path: Path, value: Scalar) -> Any:
    if not path:
        return value
    key, rest = path[0], path[1:]
    if isinstance(holder, str) and (opened := _opened(holder)) is not holder:
        return json.dumps(_with_value(opened, path, value), separators=(",", ":"))
    if isinstance(holder, list) and key.isdecimal() and (at := int(key)) < len(holder):
        return [*holder[:at], _with_value(holder[at], rest, value), *holder[at + 1 :]]
    known = holder if isinstance(holder, dict) else {}
    return known | {key: _with_value(known.get(key), rest, value)}
