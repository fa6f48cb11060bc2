"""Checks a JSON Schema against OpenAI's rules for strict structured output."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

JsonSchema = dict[str, Any]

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
FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_ADVICE = {"oneOf": '; use "anyOf"', "nullable": '; add "null" to "type"'}


def strict_mode_errors(schema: JsonSchema, taken: tuple[str, ...]) -> list[str]:
    """Every reason that strict mode would refuse this schema of one row, each with its path."""
    if schema.get("type") != "object" or not schema.get("properties"):
        return ['the top must be "type": "object" with "properties"']
    if choices := sorted(schema.keys() & {"anyOf", "enum", "const", "$ref"}):
        return [f'the top cannot have "{choices[0]}"']
    nodes = list(_walk(schema, "#", _LEVELS_AROUND_A_ROW))
    found = [
        f'#/properties: "{name}" is taken, because each answer repeats its row\'s {name}'
        for name in taken
        if name in schema["properties"]
    ]
    targets = {
        f"#/{group}/{name}": node
        for group in DEFINITIONS
        for name, node in schema.get(group, {}).items()
    }
    for place, node, _ in nodes:
        found += [f"{place}: {text}" for text in _node_errors(node, targets)]
    found += _reference_cycles(targets)
    found += _size_errors([(node, level) for _, node, level in nodes if isinstance(node, dict)])
    return found


def _walk(node: Any, place: str, level: int) -> Iterator[tuple[str, Any, int]]:
    """Yield each subschema with its JSON pointer and its depth in objects."""
    if not isinstance(node, dict):
        yield place, node, level
        return
    if _has_type(node, "object"):
        level += 1
    yield place, node, level
    for group in ("properties", *DEFINITIONS):
        for name, inner in node.get(group, {}).items():
            yield from _walk(inner, f"{place}/{group}/{name}", level)
    for index, inner in enumerate(node.get("anyOf", ())):
        yield from _walk(inner, f"{place}/anyOf/{index}", level)
    if "items" in node:
        yield from _walk(node["items"], f"{place}/items", level)


def _has_type(node: JsonSchema, kind: str) -> bool:
    kinds = node.get("type", ())
    return kind == kinds if isinstance(kinds, str) else kind in kinds


def _node_errors(node: Any, targets: JsonSchema) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "enum", "const", "anyOf", "$ref"}:
        yield 'it needs a "type"'
    if not isinstance(node, dict):
        return
    for keyword in sorted(node.keys() - _SUPPORTED):
        yield f'"{keyword}" is not supported{_ADVICE.get(keyword, "")}'
    if "$ref" in node and node["$ref"] not in targets:
        yield f'"$ref" must name an entry of this file\'s "$defs", not "{node["$ref"]}"'
    if "format" in node and node["format"] not in FORMATS:
        yield f'"format" must be one of {", ".join(FORMATS)}'
    if node.get("enum") == []:
        yield '"enum" needs at least one value'
    if _has_type(node, "array") and "items" not in node:
        yield 'an array needs "items"'
    if _has_type(node, "object") or "properties" in node:
        yield from _object_errors(node)


def _object_errors(node: JsonSchema) -> Iterator[str]:
    if node.get("additionalProperties") is not False:
        yield 'an object needs "additionalProperties": false'
    names, required = set(node.get("properties", ())), set(node.get("required", ()))
    for name in sorted(names - required):
        yield f'"{name}" must be in "required"; to make it optional, add "null" to its "type"'
    for name in sorted(required - names):
        yield f'"{name}" is in "required" but not in "properties"'


def _reference_cycles(targets: JsonSchema) -> Iterator[str]:
    """Report a cycle of `$ref`s. Recursion through a property or an array item is allowed."""
    try:
        TopologicalSorter(
            {place: _direct_references(node) for place, node in targets.items()}
        ).prepare()
    except CycleError as error:
        yield f'{error.args[1][0]}: "$ref" leads back here, with no object or array on the way'


def _direct_references(node: Any) -> list[str]:
    """The `$ref` targets that the node leads to without passing through an object or array."""
    if not isinstance(node, dict):
        return []
    own = [node["$ref"]] if "$ref" in node else []
    return own + [place for choice in node.get("anyOf", ()) for place in _direct_references(choice)]


def _size_errors(nodes: list[tuple[JsonSchema, int]]) -> Iterator[str]:
    properties = ["items", "id", "term", *(p for n, _ in nodes for p in n.get("properties", ()))]
    values = [value for node, _ in nodes for value in node.get("enum", ())]
    others = [name for node, _ in nodes for group in DEFINITIONS for name in node.get(group, ())]
    others += [node["const"] for node, _ in nodes if "const" in node]
    for what, size, limit in (
        ("properties", len(properties), MAX_PROPERTIES),
        ("levels of objects", max(level for _, level in nodes), MAX_LEVELS),
        ("enum values", len(values), MAX_ENUM_VALUES),
        (
            "characters",
            sum(len(str(text)) for text in properties + values + others),
            MAX_CHARACTERS,
        ),
    ):
        if size > limit:
            yield f"the request would have {size:,} {what}, and the most allowed is {limit:,}"
