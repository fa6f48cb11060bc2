"""Walks a JSON Schema, and finds what would keep it from validating answers, under any `output`."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import Any

JsonSchema = dict[str, Any]

DEFINITIONS = ("$defs", "definitions")
ANNOTATIONS = frozenset(
    {
        *("title", "description", "default", "examples", "example", "$comment"),
        *("deprecated", "readOnly", "writeOnly", "discriminator"),
        *("contentEncoding", "contentMediaType", "contentSchema"),
    }
)
# The keywords that hold subschemas: by name, in a list, or one alone.
_BY_NAME = ("properties", *DEFINITIONS, "patternProperties", "dependentSchemas")
_IN_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
_ALONE = (
    *("items", "contains", "additionalProperties", "propertyNames", "not", "if", "then", "else"),
    *("unevaluatedItems", "unevaluatedProperties"),
)
# Those whose subschemas apply to the same value as their parent.
_IN_PLACE = ("anyOf", "oneOf", "allOf", "not", "if", "then", "else", "dependentSchemas")
_KNOWN = ANNOTATIONS | {
    *(*_BY_NAME, *_IN_A_LIST, *_ALONE, "type", "enum", "const", "$ref"),
    *("required", "dependentRequired", "minProperties", "maxProperties"),
    *("minItems", "maxItems", "uniqueItems", "minContains", "maxContains"),
    *("pattern", "format", "minLength", "maxLength"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
}
_ADVICE = {"nullable": '; add "null" to "type"'}


def schema_errors(schema: JsonSchema, taken: tuple[str, ...]) -> list[str]:
    """Every reason that this cannot be the schema of one row's answer, each with its path."""
    if schema.get("type") != "object" or not schema.get("properties"):
        return ['the top must be "type": "object" with "properties"']
    found = [
        f'#/properties: "{name}" is taken, because each answer repeats its row\'s {name}'
        for name in taken
        if name in schema["properties"]
    ]
    targets = definitions(schema)
    for place, node, _ in walk(schema):
        if isinstance(node, dict):
            found += [f"{place}: {text}" for text in _node_errors(node, targets)]
    return found + list(_reference_cycles(targets))


def definitions(schema: JsonSchema) -> JsonSchema:
    """The schema's definitions, by the `$ref` that names each."""
    return {
        f"#/{group}/{name}": node
        for group in DEFINITIONS
        for name, node in schema.get(group, {}).items()
    }


def walk(node: Any, place: str = "#", level: int = 0) -> Iterator[tuple[str, Any, int]]:
    """Yield the schema and each subschema, with its JSON pointer and its depth in objects."""
    level += isinstance(node, dict) and has_type(node, "object")
    yield place, node, level
    for keyword, step, inner in _subschemas(node):
        if keyword != "additionalProperties" or isinstance(inner, dict):
            yield from walk(inner, f"{place}/{keyword}{step}", level)


def has_type(node: JsonSchema, kind: str) -> bool:
    kinds = node.get("type", ())
    return kind == kinds if isinstance(kinds, str) else kind in kinds


def _subschemas(node: Any) -> Iterator[tuple[str, str, Any]]:
    for keyword, value in node.items() if isinstance(node, dict) else ():
        if keyword in _BY_NAME:
            yield from ((keyword, f"/{name}", inner) for name, inner in value.items())
        elif keyword in _IN_A_LIST:
            yield from ((keyword, f"/{index}", inner) for index, inner in enumerate(value))
        elif keyword in _ALONE:
            yield keyword, "", value


def _node_errors(node: JsonSchema, targets: JsonSchema) -> Iterator[str]:
    # A validator passes over a keyword that it does not know, such as a misspelt one.
    for keyword in sorted(node.keys() - _KNOWN):
        if not keyword.startswith("x-"):
            yield f'"{keyword}" is not supported{_ADVICE.get(keyword, "")}'
    if "$ref" in node and node["$ref"] not in targets:
        yield f'"$ref" must name an entry of this file\'s "$defs", not "{node["$ref"]}"'
    if node.get("enum") == []:
        yield '"enum" needs at least one value'
    if "properties" in node and has_type(node, "object"):
        for name in sorted(set(node.get("required", ())) - set(node["properties"])):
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
    found = [node["$ref"]] if isinstance(node, dict) and "$ref" in node else []
    for keyword, _, inner in _subschemas(node):
        if keyword in _IN_PLACE:
            found += _direct_references(inner)
    return found
