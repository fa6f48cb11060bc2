"""`resolve`: looks up the terms of one label on a request path, asking the model for new ones."""

import logging
import math
import os
import threading
import time

from curation.backlog import overlay
from curation.backlog.normalize import NewTerm, clean_language, parse_term
from curation.backlog.overlay import Answer
from curation.backlog.tables import RowState
from curation.ingredients import MAX_LABEL_LENGTH
from curation.job import CurateJob
from supervisor import InputError, connect, load_config, load_job, printable
from supervisor.shared import parse_duration

Answers = dict[str, Answer | None]
_log = logging.getLogger("curation")


def resolve(
    job: str,
    label: str,
    *,
    config: str | os.PathLike[str] | None = None,
    language: str | None = None,
    wait: float | str | None = None,
) -> Answers:
    """Each term of `label`, in order, with its answer or None.

    Unknown terms join the backlog and go to the model in one call, which callers who want the same
    term share. `wait` is the most time to give that call, in seconds or as "500ms"; with 0 none is
    made, and with None it has the model clock. A model's failure is logged to the `curation` logger
    and never raised. `config` is the file's path, if it is not the usual one.
    """
    started = time.monotonic()
    curate = load_job(load_config(config), job, CurateJob)
    return resolve_for(curate, label, language=language, wait=wait, started=started)


def resolve_for(
    job: CurateJob,
    label: str,
    *,
    language: str | None = None,
    wait: float | str | None = None,
    started: float | None = None,
) -> Answers:
    """`resolve`, for a job that is already loaded. `wait` counts from `started` (monotonic)."""
    started = started or time.monotonic()
    seconds = None if wait is None else wait_seconds(wait)
    language = clean_language(language or "")
    terms = _terms_of(job, label)
    with connect(job.config) as connection:
        records = overlay.look_up(connection, job.name, terms, language)
    known = {key: record.answer for key, record in records.items() if record.answer}
    unknown = [
        NewTerm(key, term, language, frequency=1)
        for key, term in terms.items()
        if key not in known and (key not in records or records[key].state == RowState.OPEN)
    ]
    if unknown:
        known |= _ask(job, unknown, started, seconds)
    return {term.lower(): known.get(key) for key, term in terms.items()}


def wait_seconds(wait: float | str) -> float:
    """The seconds that a `wait` means. Raises InputError."""
    try:
        is_number = isinstance(wait, int | float) and not isinstance(wait, bool)
        seconds = float(wait if is_number else parse_duration(wait, any_length=True))
    except (ValueError, OverflowError):
        seconds = math.nan
    if not 0 <= seconds <= threading.TIMEOUT_MAX:
        raise InputError(f'wait is seconds, or a time such as "500ms", not {printable(repr(wait))}')
    return seconds


def _terms_of(job: CurateJob, label: str) -> dict[str, str]:
    """The label's terms, as {key: term}."""
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"the label is longer than {MAX_LABEL_LENGTH:,} characters")
    if job.splits_labels():
        from curation.ingredients.splitter import split_label

        return split_label(label)
    try:
        return {term.key: term.term for term in map(parse_term, [label] if label.strip() else [])}
    except ValueError as error:
        raise InputError(str(error)) from None


def _ask(
    job: CurateJob, terms: list[NewTerm], started: float, wait: float | None
) -> dict[str, Answer]:
    """The answers that have come within `wait` seconds of `started`, by key."""
    from curation.resolving.asking import UnknownTerms  # A lookup of known terms needs none of it.

    deadline = None if wait is None else started + wait
    unknown = UnknownTerms(job, terms, deadline)
    if deadline is None:
        unknown.ask()
        return unknown.answers
    # No daemon, so that a program which exits still stores the terms and ends the call's child.
    work = unknown.ask if wait else unknown.add_to_backlog
    thread = threading.Thread(target=work, name="stepclock-resolve", daemon=False)
    try:
        thread.start()
        thread.join(max(deadline - time.monotonic(), 0))
    except RuntimeError as error:
        _log.warning("the model was not asked: %s", error)
    return unknown.answers.copy()
