"""A web plug-in, as a user's would be: a paged route, a tab, and an action."""

from typing import Annotated

import msgspec
import sqlalchemy as sa
from fastapi import Form

from supervisor.web import Context, Page, Paging, WebPlugin

plugin = WebPlugin(kinds=["calls"], templates="tests.web.sample")
_NAMES = sa.text(
    "SELECT DISTINCT name FROM run_items JOIN runs ON id = run_id "
    "WHERE job = :job AND name > :after ORDER BY name LIMIT :limit"
)


class Name(msgspec.Struct):
    name: str


@plugin.api("GET", "/jobs/{job}/names")
def list_names(context: Context, job: str, paging: Paging) -> Page[Name]:
    """The name of each item that the job has had."""
    values = {"job": job, "after": paging.key(str) or "", "limit": paging.limit + 1}
    with context.read() as connection:
        names = [Name(name) for name in connection.scalars(_NAMES, values)]
    return paging.page(names, lambda row: row.name)


@plugin.page("/jobs/{job}/names", tab="Names")
def names_page(context: Context, job: str, paging: Paging):
    return context.render("names.html", page=list_names(context, job, paging))


@plugin.action("/jobs/{job}/names/greet")
def greet(context: Context, name: Annotated[str, Form()], back: Annotated[str, Form()]):
    return context.redirect(back, f"Hello, {name}")
