"""What a route is given: the configuration, the database, the owner, and ways to answer."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, unquote

import sqlalchemy as sa
from fastapi import Depends
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from supervisor.clocks.durations import roughly
from supervisor.clocks.limits import ANSWER_LIMIT, WEB_WRITE_LIMIT
from supervisor.config.file import Config, normalize_kind
from supervisor.errors import DatabaseError, Unconfirmed
from supervisor.service.monitoring.snapshot import JobOverview
from supervisor.service.monitoring.status import Status, read_status
from supervisor.service.operations import Operations
from supervisor.service.state_dir import silent_for
from supervisor.store.connect import connect
from supervisor.store.readers import ReadersByLimit
from supervisor.text import shorten, suggest
from supervisor.web.access import Access
from supervisor.web.config_watcher import ConfigWatcher, LoadedConfig
from supervisor.web.errors import NotFound
from supervisor.web.rendering import Renderer

READ_LIMIT, STATUS_LIMIT = 5.0, 1.0  # seconds
NOTICE_COOKIE, LONGEST_NOTICE = "stepclock-notice", 250
POLL_HEADER = "stepclock-poll"  # The panel's script sends it when a page updates itself.


class JobTab(NamedTuple):
    """A link from the page of each job of these kinds to /jobs/JOB/SEGMENT."""

    title: str
    segment: str
    kinds: tuple[str, ...]


class Site(NamedTuple):
    """What all requests share."""

    access: Access
    configs: ConfigWatcher
    readers: ReadersByLimit
    renderer: Renderer
    tabs: Sequence[JobTab]


class RequestContext:
    """One request's view of stepclock. A route gets it by a parameter of the type `Context`."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._site: Site = request.app.state.site
        self._loaded: LoadedConfig = self._site.configs.current()

    @property
    def config(self) -> Config:
        """The configuration. Nothing that is given it will migrate the database."""
        return self._loaded.config

    @cached_property
    def status(self) -> Status:
        """What `stepclock status` would print."""
        readers = self._site.readers.get(self.config, STATUS_LIMIT)
        return read_status(self.config, readers.driver_connection)

    @property
    def operations(self) -> Operations:
        """Run, cancel, pause and resume, as the owner carries them out."""
        return Operations(
            self.config, by="the web panel", silence_limit=ANSWER_LIMIT, patience=WEB_WRITE_LIMIT
        )

    def read(self, limit: float = READ_LIMIT) -> AbstractContextManager[sa.Connection]:
        """A read-only transaction. It raises DatabaseError after `limit` seconds of waiting."""
        return self._site.readers.get(self.config, limit).transaction()

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """A transaction on a plug-in's own tables. The database refuses it any write to a run."""
        config = dataclasses.replace(self.config, clocks={"db": WEB_WRITE_LIMIT})
        is_committing = False
        try:
            with connect(config, write=True) as connection:
                yield connection
                is_committing = True
        except DatabaseError as error:
            if is_committing:
                raise Unconfirmed(f"{error}; the change may have been stored") from error
            raise

    def job(self, name: str) -> JobOverview:
        """A job of the file or of the running supervisor. Raises NotFound."""
        jobs = {job.name: job for job in self.status.jobs}
        if name not in jobs:
            raise NotFound(f'there is no job "{name}"; {suggest(name, jobs)}')
        return jobs[name]

    def url(self, *segments: object, **query: object) -> str:
        """An address of the panel: `url("jobs", name, q=text)`."""
        return self._site.renderer.url(*segments, **query)

    def render(self, template: str, **values: Any) -> Response:
        """A page. If the route has a `{job}`, the template also gets that job and its tabs."""
        if name := self._request.path_params.get("job"):
            job = self.job(name)
            tabs = [tab for tab in self._site.tabs if normalize_kind(job.kind) in tab.kinds]
            values = {"job": job, "tabs": tabs} | values
        is_poll = POLL_HEADER in self._request.headers
        notice = "" if is_poll else unquote(self._request.cookies.get(NOTICE_COOKIE, ""))
        values = {"status": self.status, "warnings": self._warnings(), "notice": notice} | values
        response = self._site.renderer.page(self._request, template, values)
        if notice:
            response.delete_cookie(NOTICE_COOKIE, self.url())
        return response

    def redirect(self, url: str, notice: str = "") -> Response:
        """End an action: go to `url`, and show `notice` there once.

        An address outside the panel leads to the overview, so `url` may come from a form.
        """
        path = url.partition("?")[0]
        is_ours = path.startswith(self.url()) and "//" not in path and "\\" not in path
        response = RedirectResponse(url if is_ours and url.isprintable() else self.url(), 303)
        if notice:
            text = quote(shorten(notice, LONGEST_NOTICE), safe="", errors="replace")
            response.set_cookie(NOTICE_COOKIE, text, max_age=30, path=self.url(), httponly=True)
        return response

    def _warnings(self) -> list[str]:
        warnings = []
        # `status` allows a loop 15 s before it says "stalled". Someone who watches is told sooner.
        if (silence := silent_for(self.config.state_dir) or 0) > ANSWER_LIMIT:
            warnings.append(
                f"The supervisor has been silent for {roughly(silence)}. Live work is shown as it "
                "last reported it, and actions will fail until it answers."
            )
        if trouble := self._loaded.trouble:
            warnings.append(f"The configuration has an error, so an earlier one holds: {trouble}")
        return warnings


Context = Annotated[RequestContext, Depends()]
