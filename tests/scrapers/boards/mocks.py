"""A made-up board for each vendor, which pages and refuses as the vendor is known to.

`MOCKS[name].routes(jobs)` answers for the company Acme with these job numbers. Its last route is
the list itself. Paged boards give two jobs a page, whatever size is asked for.
"""

from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from tests.scrapers.sites import Reply

TOKEN, COOKIE = "t0ken-0f-the-visitor", "c00kie-0f-the-visitor"
RECRUITER = "Rita Recruiter"
GUID = "11111111-2222-3333-4444-555555555555"
SIZE = 2


@dataclass
class Mock:
    url: str  # what a user puts in the catalog
    routes: Callable
    unknown: Reply  # the answer for a company that the vendor does not know
    job_url: str  # of job 1


MOCKS = {}


def mock(url, job_url, unknown=None):
    def add(routes):
        MOCKS[routes.__name__] = Mock(url, routes, unknown or Reply(status=404), job_url)
        return routes

    return add


def asked(request, name, default=0):
    return int(dict(parse_qsl(urlsplit(request.url).query)).get(name, default))


def part(jobs, start):
    return jobs[start : start + SIZE]


def title(n):
    return f"Welder {n}"


def each(template, jobs):
    return "".join(template.format(n=n, title=title(n)) for n in jobs)
