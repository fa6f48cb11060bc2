"""Finds wanted columns in a header, whatever their case and punctuation."""

from collections.abc import Iterable

from supervisor import shared


def find_columns(header: Iterable[str], wanted: Iterable[str]) -> dict[str, str]:
    """The header's own spelling of each of `wanted` that it has, by the wanted name."""
    header, wanted = list(header), list(wanted)
    found = {name: name for name in wanted if name in header}
    if len(found) < len(wanted):
        spare = {shared.fold_header(name): name for name in reversed(header) if name not in found}
        for name in wanted:
            if name not in found and (column := spare.pop(shared.fold_header(name), None)):
                found[name] = column
    return {name: found[name] for name in wanted if name in found}
