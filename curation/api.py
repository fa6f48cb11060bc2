"""`resolve`: looks up the terms of one label on a request path, asking the model for new ones."""

import json
import logging
import os
import time

from curation.backlog import overlay, store
from curation.backlog.normalize import NewTerm
from curation.backlog.overlay import Answer
from curation.backlog.tables import TermState
from curation.ingredients.splitter import MAX_LABEL_LENGTH, split_label
from curation.job import CurateJob
from curation.model.messages import ModelReply
from curation.prompt.spec import PromptSpec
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

Answers = dict[str, Answer | None]
_log = logging.getLogger("curation")


def resolve(job: str, label: str, *, config: str | os.PathLike[str] | None = None) -> Answers:
    """Each term of `label`, in order, with its answer or None.

    Takes one read of the overlay and at most one model call, under the model clock. A model's
    failure is logged to the `curation` logger and never raised; the terms that it leaves unanswered
    wait in the backlog. `config` is the file's path, if it is not the usual one.
    """
    return resolve_for(load_job(load_config(config), job, CurateJob), label)


def resolve_for(job: CurateJob, label: str) -> Answers:
    """`resolve`, for a job that is already loaded."""
    if len(label) > MAX_LABEL_LENGTH:
        raise InputError(f"the label is longer than {MAX_LABEL_LENGTH:,} characters")
    terms = split_label(label)
    with connect(job.config) as connection:
        records = overlay.look_up(connection, job.name, terms)
    known = {key: record.answer for key, record in records.items() if record.answer}
    unknown = [
        NewTerm(key, term, frequency=1)
        for key, term in terms.items()
        if key not in known and (key not in records or records[key].state == TermState.OPEN)
    ]
    if unknown:
        spec = job.prompt_spec()
        answers = _ask(job, spec, unknown[: job.settings.batch_size])
        _save(job, spec, unknown, answers)
        known |= {key: json.loads(answer) for key, answer in answers.items()}
    return {term: known.get(key) for key, term in terms.items()}


def _ask(job: CurateJob, spec: PromptSpec, terms: list[NewTerm]) -> dict[str, str]:
    """The model's answers as JSON, by key. A failure is logged, as the caller can do without."""
    try:
        reply: ModelReply = run_task(job.task_factory(spec).single_attempt(terms))
    except Exception as error:
        message = str(error) if isinstance(error, StepclockError) else repr(error)
        reply = ModelReply(detail=printable(message))
    if not reply.answers:
        _log.warning("the model named no term: %s", reply.detail)
    return {terms[position].key: answer for position, answer in reply.answers.items()}


def _save(job: CurateJob, spec: PromptSpec, terms: list[NewTerm], answers: dict[str, str]) -> None:
    provenance = store.Provenance(job.settings.model.name, spec.version, None, time.time())
    try:
        with connect(job.config, write=True) as connection:
            # Sorted, so that two requests with the same new terms lock them in the same order.
            store.add(connection, job.name, sorted(terms))
            answered = {term: answers[term.key] for term in sorted(terms) if term.key in answers}
            store.save_answers(connection, job.name, answered, provenance)
    except DatabaseError as error:
        _log.warning("the new terms were not saved: %s", error)
