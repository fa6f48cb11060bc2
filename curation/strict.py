"""What strict structured output refuses in a JSON Schema, by OpenAI's rules."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

Schema = dict[str, Any]

MAX_PROPERTIES = 5_000
MAX_LEVELS = 10
MAX_ENUM_VALUES = 1_000
MAX_CHARACTERS = 120_000
# The request puts each row's object inside the object that holds `items`.
_LEVELS_AROUND_A_ROW = 1

DEFINITIONS = ("$defs", "definitions")
_SUPPORTED = frozenset(
    {
        *("type", "enum", "const", "anyOf", "$ref", *DEFINITIONS),
        *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
        *("pattern", "format", "minLength", "maxLength"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("title", "description", "default", "examples", "$comment"),
    }
)
_FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_INSTEAD = {"oneOf": '; use "anyOf"', "nullable": '; add "null" to "type"'}


def objections(schema: Schema) -> list[str]:
    """Every reason to refuse a valid JSON Schema as one row's answer, each with its place."""
    if schema.get("type") != "object" or not schema.get("properties"):
        return ['the top must be "type": "object" with "properties"']
    if choices := sorted(schema.keys() & {"anyOf", "enum", "const", "$ref"}):
        return [f'the top cannot have "{choices[0]}"']
    nodes = list(_walk(schema, "#", _LEVELS_AROUND_A_ROW))
    found = [
        f'#/properties: "{name}" is taken, because each answer repeats its row\'s id and term'
        for name in ("id", "term")
        if name in schema["properties"]
    ]
    targets = {
        f"#/{group}/{name}": node
        for group in DEFINITIONS
        for name, node in schema.get(group, {}).items()
    }
    for place, node, _ in nodes:
        found += [f"{place}: {text}" for text in _objections_to(node, targets)]
    found += _circles(targets)
    found += _past_ceilings([(node, level) for _, node, level in nodes if isinstance(node, dict)])
    return found


def _walk(node: Any, place: str, level: int) -> Iterator[tuple[str, Any, int]]:
    if not isinstance(node, dict):
        yield place, node, level
        return
    level += _is(node, "object")
    yield place, node, level
    for group in ("properties", *DEFINITIONS):
        for name, inner in node.get(group, {}).items():
            yield from _walk(inner, f"{place}/{group}/{name}", level)
    for index, inner in enumerate(node.get("anyOf", ())):
        yield from _walk(inner, f"{place}/anyOf/{index}", level)
    if "items" in node:
        yield from _walk(node["items"], f"{place}/items", level)


def _is(node: Schema, kind: str) -> bool:
    kinds = node.get("type", ())
    return kind == kinds if isinstance(kinds, str) else kind in kinds


def _objections_to(node: Any, targets: Schema) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "enum", "const", "anyOf", "$ref"}:
        yield 'it needs a "type"'
    if not isinstance(node, dict):
        return
    for keyword in sorted(node.keys() - _SUPPORTED):
        yield f'"{keyword}" is not supported{_INSTEAD.get(keyword, "")}'
    if "$ref" in node and node["$ref"] not in targets:
        yield f'"$ref" must name an entry of this file\'s "$defs", not "{node["$ref"]}"'
    if "format" in node and node["format"] not in _FORMATS:
        yield f'"format" must be one of {", ".join(_FORMATS)}'
    if node.get("enum") == []:
        yield '"enum" needs at least one value'
    if _is(node, "array") and "items" not in node:
        yield 'an array needs "items"'
    if _is(node, "object") or "properties" in node:
        yield from _objections_to_object(node)


def _objections_to_object(node: Schema) -> Iterator[str]:
    if node.get("additionalProperties") is not False:
        yield 'an object needs "additionalProperties": false'
    names, required = set(node.get("properties", ())), set(node.get("required", ()))
    for name in sorted(names - required):
        yield f'"{name}" must be in "required"; to make it optional, add "null" to its "type"'
    for name in sorted(required - names):
        yield f'"{name}" is in "required" but not in "properties"'


def _circles(targets: Schema) -> Iterator[str]:
    """Recursion is allowed, if it goes through a property or an item. Otherwise it has no end."""
    try:
        TopologicalSorter({place: _stands_for(node) for place, node in targets.items()}).prepare()
    except CycleError as error:
        yield f'{error.args[1][0]}: "$ref" leads back here, with no object or array on the way'


def _stands_for(node: Any) -> list[str]:
    if not isinstance(node, dict):
        return []
    own = [node["$ref"]] if "$ref" in node else []
    return own + [place for choice in node.get("anyOf", ()) for place in _stands_for(choice)]


def _past_ceilings(nodes: list[tuple[Schema, int]]) -> Iterator[str]:
    properties = ["items", "id", "term", *(p for n, _ in nodes for p in n.get("properties", ()))]
    values = [value for node, _ in nodes for value in node.get("enum", ())]
    others = [name for node, _ in nodes for group in DEFINITIONS for name in node.get(group, ())]
    others += [node["const"] for node, _ in nodes if "const" in node]
    for what, size, ceiling in (
        ("properties", len(properties), MAX_PROPERTIES),
        ("levels of objects", max(level for _, level in nodes), MAX_LEVELS),
        ("enum values", len(values), MAX_ENUM_VALUES),
        (
            "characters",
            sum(len(str(text)) for text in properties + values + others),
            MAX_CHARACTERS,
        ),
    ):
        if size > ceiling:
            yield f"the request would have {size:,} {what}, and the most allowed is {ceiling:,}"
