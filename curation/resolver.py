"""Name the terms of one label, for a caller who is waiting."""

import json
import logging
import os
import time
from typing import Any

from curation import backlog, overlay
from curation.curate import CurateJob
from curation.labels import MAX_LABEL_LENGTH, split_label
from curation.model.messages import Reply
from curation.model.tasks import Requests
from curation.spelling import Entry
from curation.tables import State
from curation.vocabulary import Vocabulary
from supervisor import (
    DatabaseError,
    InputError,
    StepclockError,
    connect,
    load_config,
    load_job,
    printable,
    run_task,
)

Answers = dict[str, dict[str, Any] | None]
_log = logging.getLogger("curation")


def resolve(job: str, label: str, *, config: str | os.PathLike[str] | None = None) -> Answers:
    """Each term of `label`, in order, with its answer or None.

    Takes one read of the overlay and at most one model call, under the model clock. A model's
    failure is logged to the `curation` logger and never raised; the terms that it leaves unnamed
    wait in the backlog. `config` is the file's path, if it is not the usual one.
    """
    return resolve_for(load_job(load_config(config), job, CurateJob), label)


def resolve_for(job: CurateJob, label: str) -> Answers:
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"the label is longer than {MAX_LABEL_LENGTH:,} characters")
    terms = split_label(label)
    with connect(job.config) as connection:
        rows = overlay.look_up(connection, job.name, terms)
    known = {key: row["answer"] for key, row in rows.items() if row["answer"]}
    unknown = [
        Entry(key, term, frequency=1)
        for key, term in terms.items()
        if key not in known and (key not in rows or rows[key]["state"] == State.OPEN)
    ]
    if unknown:
        vocabulary = job.vocabulary()
        answers = _ask(job, vocabulary, unknown[: job.settings.batch_size])
        _save(job, vocabulary, unknown, answers)
        known |= {key: json.loads(answer) for key, answer in answers.items()}
    return {term: known.get(key) for key, term in terms.items()}


def _ask(job: CurateJob, vocabulary: Vocabulary, entries: list[Entry]) -> dict[str, str]:
    try:
        reply: Reply = run_task(Requests(job.settings, vocabulary, job.clocks()).single(entries))
    except Exception as error:  # The caller is serving a request, and can do without.
        said = str(error) if isinstance(error, StepclockError) else repr(error)
        reply = Reply(detail=printable(said))
    if not reply.answers:
        _log.warning("the model named no term: %s", reply.detail)
    return {entries[position].key: answer for position, answer in reply.answers.items()}


def _save(
    job: CurateJob, vocabulary: Vocabulary, entries: list[Entry], answers: dict[str, str]
) -> None:
    source = backlog.Source(job.settings.model.name, vocabulary.version, None, time.time())
    try:
        with connect(job.config, write=True) as connection:
            # In one order, so that two requests with the same new terms cannot deadlock.
            backlog.add(connection, job.name, sorted(entries))
            backlog.close(connection, job.name, dict(sorted(answers.items())), source)
    except DatabaseError as error:
        _log.warning("the new terms were not saved: %s", error)
