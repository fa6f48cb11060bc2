"""The panel's views of postings, changes and companies."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import Depends, Path
from starlette.responses import Response

from scrapers.postings import scans
from scrapers.postings.queries import PostingFilter
from scrapers.postings.record import PostingRecord, posting_record
from scrapers.postings.tables import companies, details, postings
from scrapers.web.api import PostingQuery, as_dicts, keep_of, read_postings
from supervisor import shared
from supervisor.web import Context, NotFound, Page, Paging, WebPlugin

plugin = WebPlugin(kinds=["scrape"], templates="scrapers.web")


@dataclass(frozen=True)
class PostingForm:
    """The filters as the view's form has them."""

    text: str = ""
    company: str = ""
    since: str = ""
    show: Literal["wanted", "open", "all"] = "wanted"

    def chosen(self) -> PostingFilter:
        unwanted, everything = self.show == "open", self.show == "all"
        query = PostingQuery(self.text, self.company, self.since, unwanted, everything)
        return query.chosen(time.time())


Filters = Annotated[PostingForm, Depends()]


@plugin.page("/jobs/{job}/postings", tab="Postings")
def postings_page(context: Context, job: str, paging: Paging, filters: Filters) -> Response:
    page = read_postings(context, job, paging, filters.chosen())
    is_filtered = bool(filters.text or filters.company or filters.since)
    return context.render("postings.html", page=page, filters=filters, is_filtered=is_filtered)


@plugin.page("/jobs/{job}/postings/export")
def export_postings(context: Context, job: str, filters: Filters, format: str = "csv") -> Response:
    chosen = filters.chosen()

    def read_page(paging: Paging) -> Page[Mapping[str, object]]:
        return as_dicts(read_postings(context, job, paging, chosen))

    return shared.download(f"{job}-postings", format, PostingRecord._fields, read_page)


@plugin.page("/jobs/{job}/postings/{posting}")
def posting_page(
    context: Context, job: str, posting: Annotated[int, Path(ge=0, lt=2**63)]
) -> Response:
    company = companies.c["name", "country", "listed", "last_outcome"]
    query = sa.select(postings, *company, details.c.error).join_from(postings, companies)
    query = query.outerjoin(details).where(postings.c.id == posting, companies.c.job == job)
    with context.read() as connection:
        row = connection.execute(query).first()
    if row is None:
        raise NotFound(f'job "{job}" has no posting {posting}; keep_closed may have deleted it')
    keep = keep_of(context, job)
    record = posting_record(row, row.name, row.country, keep.wants(row))
    return context.render("posting.html", posting=record, why=keep.explain(row), row=row)


@plugin.page("/jobs/{job}/changes", tab="Changes")
def changes_page(context: Context, job: str, paging: Paging, all: bool = False) -> Response:
    keep, before = keep_of(context, job), paging.key(int)
    with context.read() as connection:
        page = paging.scan(scans.scan_latest_changes(connection, job, keep, not all, before))
    return context.render("changes.html", page=page, everything=all)


@plugin.page("/jobs/{job}/companies", tab="Companies")
def companies_page(context: Context, job: str, paging: Paging, name: str = "") -> Response:
    after = paging.key(tuple[int, str])
    with context.read() as connection:
        page = paging.scan(scans.scan_worst_first(connection, job, name.strip(), after))
    return context.render("companies.html", page=page, name=name)
