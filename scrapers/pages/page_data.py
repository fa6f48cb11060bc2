"""Extracts the JSON data that a page carries for its scripts.

Covers JSON in scripts and attributes, JavaScript object literals (through chompjs), and the
serialisations of Next.js, Nuxt and Remix. No script is run. Values may share parts or be cyclic.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import chompjs

from scrapers.pages import words
from scrapers.pages.markup import Document

# Each literal that is not JSON costs a pass over the rest of its script.
MAX_LITERALS = 40
_MIN_LENGTH = 40

_DECODER = json.JSONDecoder(strict=False)
_MALFORMED = (ValueError, RecursionError)
_LITERAL_START = re.compile(
    r"""[=(:]\s{0,9}(?:(?P<quoted>JSON\.parse\()(?=["'])"""
    r"""|(?=\[\s{0,99}\{|\{\s{0,99}["']?[\w$]{1,60}["']?\s?:))"""
)
_NAME = re.compile(r"[\w$]+")
_FLIGHT_CHUNK = re.compile(r'__next_f\.push\(\[1,\s?(?=")')
_FLIGHT_ROW = re.compile(rb"[0-9a-f]{0,8}:(?:T([0-9a-f]{1,8}),)?")
_REMIX_CHUNK = re.compile(r'streamController\.enqueue\((?=")')
_NUXT_FUNCTION = re.compile(r"__NUXT__\s?=\s?\(function\(([\w$,]*)\)")
_NUXT_ARGUMENTS = re.compile(r"\};?\}\)?\(")

Named = tuple[str, object]  # a value, and the name of the variable or attribute that holds it


def embedded_data(page: Document) -> Iterator[Named]:
    """The data that mentions jobs, from the page's scripts and attributes."""
    codes = [script.text for script in page.scripts if "ld+json" not in script.kind]
    yield from _flight_rows("".join(_string_arguments(_FLIGHT_CHUNK, codes)))
    stream = "".join(_string_arguments(_REMIX_CHUNK, codes))
    yield from _unflattened(_json_rows(stream))
    for script in page.scripts:
        if "ld+json" in script.kind or _FLIGHT_CHUNK.search(script.text, 0, 100):
            continue
        if not _mentions_jobs(script.text) and not _mentions_jobs(script.name):
            continue
        if script.name == "__NUXT_DATA__":
            yield from _unflattened([_loads(script.text)])
        elif "json" in script.kind:
            yield script.name, _loads(script.text)
        elif call := _NUXT_FUNCTION.search(script.text):
            yield "", _nuxt_state(script.text[call.end() :], call[1].split(","))
        else:
            yield from _literals(script.text)
    yield from _attribute_values(page)


def _mentions_jobs(text: str) -> bool:
    lower = text.lower()
    return bool(words.JOB.search(lower) or words.CAREER.search(lower))


def _loads(text: str) -> object:
    with suppress(*_MALFORMED):
        return _DECODER.raw_decode(text.strip())[0]
    return None


def _literal(code: str) -> object:
    """The JavaScript object or array that `code` starts with. An identifier becomes a string."""
    with suppress(*_MALFORMED):
        return chompjs.parse_js_object(_encodable(code), loader_kwargs={"strict": False})
    return None


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _literals(code: str) -> Iterator[Named]:
    """The objects and arrays that a script assigns or passes to a function."""
    position, budget = 0, MAX_LITERALS
    while budget and (start := _LITERAL_START.search(code, position)):
        names = _NAME.findall(code, max(0, start.start() - 60), start.start())
        position = start.end()
        try:
            value, position = _DECODER.raw_decode(code, position)
        except _MALFORMED:
            budget -= 1
            value = (
                _single_quoted(code[position:]) if start["quoted"] else _literal(code[position:])
            )
        if start["quoted"] and isinstance(value, str):
            value = _loads(value)
        yield names[-1] if names else "", value


def _single_quoted(code: str) -> object:
    """The value of the JavaScript string that `code` starts with, which ends a call."""
    text, end, _ = code.partition("')")
    values = _literal(f"[{text}']") if end else None
    return values[0] if isinstance(values, list) and values else None


def _string_arguments(call: re.Pattern[str], codes: list[str]) -> Iterator[str]:
    """The string that each call passes. A framework streams its data as such chunks."""
    for code in codes:
        position = 0
        with suppress(*_MALFORMED):
            while match := call.search(code, position):
                text, position = _DECODER.raw_decode(code, match.end())
                yield text


def _json_rows(stream: str) -> Iterator[object]:
    return (_loads(line) for line in islice(stream.split("\n"), MAX_LITERALS))


def _flight_rows(stream: str) -> Iterator[Named]:
    """The rows of Next.js flight data: `ID:JSON` lines, between texts of a stated byte length."""
    data, position = stream.encode(errors="replace"), 0
    while row := _FLIGHT_ROW.match(data, position):
        if row[1]:
            position = row.end() + int(row[1], 16)
            continue
        position = data.find(b"\n", row.end()) + 1 or len(data)
        yield "", _loads(data[row.end() : position].decode(errors="replace"))


def _unflattened(tables: Iterator[object] | list[object]) -> Iterator[Named]:
    """Rebuilds values from Nuxt's and Remix's tables, whose containers hold indexes."""
    for table in tables:
        if isinstance(table, list) and table:
            yield "", _unflatten(table)


def _unflatten(table: list[Any]) -> object:
    built: list[Any] = [type(row)() if isinstance(row, list | dict) else row for row in table]

    def value_at(index: object) -> object:
        if not isinstance(index, int):
            return index
        return built[index] if 0 <= index < len(built) else None

    for row, container in zip(table, built, strict=True):
        if isinstance(row, list):  # A leading string names a wrapper, such as "Reactive".
            container.extend(map(value_at, row[1:] if row and isinstance(row[0], str) else row))
        elif isinstance(row, dict):
            for key, index in row.items():
                name = value_at(int(key[1:])) if re.fullmatch(r"_[0-9]{1,9}", key) else key
                container[name if isinstance(name, str) else key] = value_at(index)
    return built[0]


def _nuxt_state(code: str, parameters: list[str]) -> object:
    """Nuxt 2 returns its state from a function, whose arguments are the values that repeat."""
    body = code.partition("return ")[2] or code.partition("return")[2]
    call = _NUXT_ARGUMENTS.search(body)
    arguments = _literal(f"[{body[call.end() :].rstrip().rstrip(';)')}]") if call else None
    values = dict(zip(parameters, arguments if isinstance(arguments, list) else [], strict=False))

    def substitute(record: dict[str, object]) -> dict[str, object]:
        return {k: values.get(v, v) if isinstance(v, str) else v for k, v in record.items()}

    with suppress(*_MALFORMED):
        options = {"strict": False, "object_hook": substitute}
        return chompjs.parse_js_object(_encodable(body), loader_kwargs=options)
    return None


def _attribute_values(page: Document) -> Iterator[Named]:
    """JSON in attributes, such as a component's props or a hidden input's value."""
    for node in page.tree.root.traverse() if page.tree.root else ():
        attributes = node.attributes if node.is_element_node else {}
        for name, value in attributes.items():
            if value and len(value) > _MIN_LENGTH and value.startswith(("{", "[")):
                yield (attributes.get("id") or name) if name == "value" else name, _loads(value)
