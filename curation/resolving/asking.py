"""Gets answers for one label's unknown terms, from the model or from another caller's call."""

import json
import logging
import threading
import time
from contextlib import closing

from curation.backlog import overlay, store
from curation.backlog.normalize import NewTerm
from curation.backlog.overlay import Answer
from curation.job import CurateJob
from curation.model.messages import ModelReply
from curation.model.tasks import NEED
from curation.resolving.claims import POLL_SECONDS, Claims, poll
from supervisor import DatabaseError, StepclockError, connect, printable
from supervisor.shared import TaskRunner

# Added to the model clock, for the start and the end of another caller's child.
SHARED_CALL_MARGIN = 30.0

_log = logging.getLogger("curation")


class UnknownTerms:
    """The unknown terms of one call of `resolve`. `answers` grows, by key, as `ask` learns them.

    With a `deadline` (monotonic), `ask` is meant for a thread that the caller leaves behind then.
    The model call goes on after the deadline and is stored, unless the program is exiting.
    """

    def __init__(self, job: CurateJob, terms: list[NewTerm], deadline: float | None) -> None:
        self.answers: dict[str, Answer] = {}
        self._job = job
        self._spec = job.prompt_spec()
        self._terms = {store.key_in_language(t.key, t.language or ""): t for t in terms}
        self._language = terms[0].language
        self._has_wait = deadline is not None
        self._deadline = deadline or time.monotonic() + job.clocks().model + SHARED_CALL_MARGIN

    def ask(self) -> None:
        """Ask the model, or wait for another caller's call. A failure is logged, not raised."""
        try:
            with closing(Claims(self._job.config.state_dir, self._job.name)) as claims:
                self.add_to_backlog()
                most = self._job.settings.batch_size if self._may_call(claims) else 0
                mine = claims.take(self._terms, most)
                # Another caller may have stored an answer and ended its claim since our lookup.
                self._look_up()
                asked = [self._terms[n] for n in mine if self._terms[n].key not in self.answers]
                if asked and not self._is_abandoned():
                    self._save(self._call_model(asked))
                claims.release()
                self._await_others(claims, [name for name in self._terms if name not in mine])
        except Exception as error:
            message = str(error) if isinstance(error, StepclockError) else repr(error)
            _log.warning("the model named no term: %s", printable(message))

    def _may_call(self, claims: Claims) -> bool:
        """Whether this caller may call the model. One with a `wait` first needs a free place.

        Without places, calls that outlive their callers could pile up without end.

        It is taken before the terms are claimed, or others could share a call that is never made.
        """

        def needs_none() -> bool:
            return self._is_late() or all(map(claims.is_held_by_another, self._terms))

        places = self._job.settings.concurrency
        return not self._has_wait or poll(lambda: claims.take_a_place(places), needs_none)

    def _call_model(self, terms: list[NewTerm]) -> dict[NewTerm, str]:
        task = self._job.task_factory(self._spec).single_attempt(terms)
        with closing(TaskRunner(1, NEED)) as runner:
            future = runner.submit(task)
            if not poll(future.done, self._is_abandoned):
                return {}
            reply: ModelReply = future.result()
            self.answers |= {terms[at].key: json.loads(text) for at, text in reply.answers.items()}
        if not reply.answers:
            _log.warning("the model named no term: %s", reply.detail)
        return {terms[at]: text for at, text in reply.answers.items()}

    def _await_others(self, claims: Claims, names: list[str]) -> None:
        """Read each answer as its call ends. A call that failed has failed for all who share it."""
        while names:
            held = [name for name in names if claims.is_held_by_another(name)]
            if len(held) < len(names):
                self._look_up()
            elif self._is_late():
                return
            else:
                time.sleep(POLL_SECONDS)
            names = held

    def _is_late(self) -> bool:
        return time.monotonic() >= self._deadline

    def _is_abandoned(self) -> bool:
        """Whether the program is exiting, and would otherwise wait for a call that nobody wants."""
        return self._has_wait and self._is_late() and not threading.main_thread().is_alive()

    def _look_up(self) -> None:
        keys = [term.key for term in self._terms.values()]
        with connect(self._job.config) as connection:
            records = overlay.look_up(connection, self._job.name, keys, self._language)
        self.answers |= {key: record.answer for key, record in records.items() if record.answer}

    def add_to_backlog(self) -> None:
        try:
            with connect(self._job.config, write=True) as connection:
                # Sorted, so that two requests with the same new terms lock them in the same order.
                store.add(connection, self._job.name, sorted(self._terms.values()))
        except DatabaseError as error:
            _log.warning("the new terms were not saved: %s", error)

    def _save(self, answers: dict[NewTerm, str]) -> None:
        model = self._job.settings.model.name
        provenance = store.Provenance(model, self._spec.version, None, time.time())
        try:
            if answers:
                with connect(self._job.config, write=True) as connection:
                    in_order = dict(sorted(answers.items()))
                    store.save_answers(connection, self._job.name, in_order, provenance)
        except DatabaseError as error:
            _log.warning("the new answers were not saved: %s", error)
