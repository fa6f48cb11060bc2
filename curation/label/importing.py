"""Imports an edited export of a `label` job."""

from collections.abc import Callable
from pathlib import Path

from curation.backlog.columns import find_columns
from curation.backlog.review import Review, ReviewCounts
from curation.label.backlog import LabelBacklog
from supervisor import Config, InputError, printable, read_table, shared


def import_labels(
    config: Config,
    backlog: LabelBacklog,
    path: Path,
    *,
    encoding: str | None,
    say: Callable[[str], None],
    warn: Callable[[str], None],
) -> ReviewCounts:
    """Turn the file's changed cells into corrections. `say` and `warn` are as for `Review`."""
    key, file = backlog.key_column, printable(str(path))
    first = next(shared.read_all_columns(path, [key], max_bytes=None, encoding=encoding), None)
    if first is None:
        raise InputError(f"{file}: the file holds no rows")
    key = find_columns(first.values, [key]).get(key, key)
    review = Review(backlog, first.values, say, warn)
    if not review.columns:
        raise InputError(f"{file}: the header has none of {', '.join(backlog.spec.fields)}")
    read = {name: (name,) for name in (key, *review.columns.values(), review.stamp_column) if name}
    if ignored := [name for name in first.values if name not in read and name[0] != "_"]:
        names = printable(shared.shorten(", ".join(ignored), 500))
        warn(f"these columns are not fields of the answer, so no edit to them is applied: {names}")
    # Only those, so that a damaged character in the source's own text refuses no row.
    rows = read_table(path, read, [key], max_bytes=None, encoding=encoding, warn=warn)
    review.apply_all(
        config,
        rows,
        key,
        lambda connection, row: backlog.by_key(connection, row.values[key]),
    )
    return review.counts
