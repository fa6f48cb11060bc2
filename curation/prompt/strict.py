"""Rewrites a JSON Schema for OpenAI's strict structured output, and checks that it is within it."""

from collections.abc import Iterator
from typing import Any

from curation.prompt.subschemas import ANNOTATIONS, DEFINITIONS, JsonSchema, has_type, walk

MAX_PROPERTIES = 5_000
MAX_LEVELS = 10
MAX_ENUM_VALUES = 1_000
MAX_CHARACTERS = 120_000
LARGE_ENUM = 250
MAX_CHARACTERS_IN_A_LARGE_ENUM = 15_000
# The request puts each row's object inside the object that holds `items`.
_LEVELS_AROUND_A_ROW = 1

FORMATS = ("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_SUPPORTED = frozenset(
    {
        *("type", "enum", "const", "anyOf", "$ref", *DEFINITIONS),
        *("properties", "required", "additionalProperties", "items", "minItems", "maxItems"),
        *("pattern", "format", "minLength", "maxLength"),
        *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
        *("title", "description"),
    }
)
_AT_THE_TOP = ("type", "properties", *DEFINITIONS)


def strict_form(schema: JsonSchema) -> JsonSchema:
    """The schema as strict mode takes it: every object closed, and all its properties required.

    Keywords that strict mode lacks are left out. Answers are still validated against them here.
    """
    top: JsonSchema = _rewrite({key: schema[key] for key in _AT_THE_TOP if key in schema})
    return top


def loses_rules(schema: JsonSchema) -> bool:
    """Whether the schema has rules that `strict_form` leaves out, which the model must be told."""
    nodes = [node for _, node, _ in walk(schema) if isinstance(node, dict)]
    return bool(schema.keys() & {"anyOf", "allOf"}) or any(
        node.keys() - _SUPPORTED - ANNOTATIONS or node.get("format", "date") not in FORMATS
        for node in nodes
    )


def _rewrite(original: Any) -> Any:
    if not isinstance(original, dict):
        return original
    if len(parts := original.get("allOf", ())) == 1 and isinstance(parts[0], dict):
        return _rewrite(parts[0] | {k: v for k, v in original.items() if k != "allOf"})
    node = {keyword: value for keyword, value in original.items() if keyword in _SUPPORTED}
    if "$ref" in node:
        # Strict mode allows nothing beside a $ref. A choice of one keeps the field's description.
        target = {"$ref": node["$ref"]}
        described = "description" in node
        return {"description": node["description"], "anyOf": [target]} if described else target
    if node.get("format") not in FORMATS:
        node.pop("format", None)
    if choices := original.get("anyOf") or original.get("oneOf"):
        node["anyOf"] = [_rewrite(choice) for choice in choices]
    if "prefixItems" in original:
        rest = [node["items"]] if isinstance(node.get("items"), dict) else []
        node["items"] = {"anyOf": [*original["prefixItems"], *rest]}
    if "items" in node:
        node["items"] = _rewrite(node["items"])
    for group in node.keys() & {"properties", *DEFINITIONS}:
        node[group] = {name: _rewrite(inner) for name, inner in node[group].items()}
    if "properties" in node:
        node |= {"required": list(node["properties"]), "additionalProperties": False}
    return node


def strict_mode_errors(schema: JsonSchema) -> list[str]:
    """Every reason that strict mode would refuse even the `strict_form`, each with its path."""
    nodes = list(walk(strict_form(schema), level=_LEVELS_AROUND_A_ROW))
    found = [f"{place}: {text}" for place, node, _ in nodes for text in _node_errors(node)]
    if schema.get("additionalProperties"):
        found.append('#: "additionalProperties" must be false, or left out')
    return found + list(_size_errors([(n, level) for _, n, level in nodes if isinstance(n, dict)]))


def _node_errors(node: Any) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "enum", "const", "anyOf", "$ref"}:
        yield 'it needs a "type"'
        return
    if has_type(node, "array") and "items" not in node:
        yield 'an array needs "items"'
    if has_type(node, "object") and node.get("additionalProperties") is not False:
        yield 'an object needs "properties"'
    values = node.get("enum", ())
    characters = sum(len(value) for value in values if isinstance(value, str))
    if len(values) > LARGE_ENUM and characters > MAX_CHARACTERS_IN_A_LARGE_ENUM:
        yield (
            f'an "enum" of more than {LARGE_ENUM} values may have '
            f"{MAX_CHARACTERS_IN_A_LARGE_ENUM:,} characters, and this has {characters:,}"
        )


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
