"""Join: the company's page, which holds five jobs, and its GraphQL API for a longer list."""

import json
from dataclasses import dataclass, replace
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.boards.urls import SLUG
from scrapers.pay import salary
from scrapers.posting import Posting, Salary, clean_text

PAGE_SIZE = 100
_COMPANIES = "https://join.com/companies"
_QUERY = (
    "query GetCompanyJobs { publicJobs(input: {companyId: %d, paginationPage: {page: %d, pageSize:"
    " %d}}) { items { id idParam title status workplaceType remoteType createdAt updatedAt city {"
    " cityName countryName } country { iso3166 name } category { id name } employmentType { id"
    " name } } pageInfo { page pageCount pageSize rowCount } } }"
)


@dataclass(frozen=True)
class _JobsQuery(Request):
    company: int = 0
    number: int = 1


class Join(SiteBoard):
    name = "join"
    domains = ("join.com",)

    def recognise(self, url: SplitResult) -> str | None:
        slug = urls.first_group(rf"(?:/[a-z]{{2}})?/companies/({SLUG})(?:/|$)", url.path)
        return slug and slug.lower()

    def request(self, slug: str) -> Request:
        return Request(f"{_COMPANIES}/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        read = partial(_read, slug)
        if isinstance(request, _JobsQuery):
            jobs = json.loads(body)["data"]["publicJobs"]
            total = rows.count(jobs["pageInfo"]["rowCount"])
            following = _query(request.company, request.number + 1)
            return rows.numbered_page(
                rows.read_rows(jobs["items"], read), total, request.number, following
            )
        script = markup.LazyPage(markup.decode(body)).tree.css_first("script#__NEXT_DATA__")
        if script is None:
            raise ValueError("the page holds no data of this board")
        data = json.loads(script.text())
        state = data["props"]["pageProps"]["initialState"]
        # Join has been seen to serve a placeholder company in place of an unknown one.
        if state["company"]["domain"].lower() != slug:
            raise ValueError("it is another company's page")
        items = dig(state, "jobs", "items")
        total = rows.count(dig(state, "jobs", "pagination", "total"))
        if number := int(urls.query_value(request.url, "page") or 0):
            following_page = Request(f"{_COMPANIES}/{slug}?page={number + 1}")
            return rows.numbered_page(rows.read_rows(items, read), total, number, following_page)
        if isinstance(items, list) and total == len(items):
            return Page(rows.read_rows(items, read), total)
        query = _query(int(state["company"]["id"]), 1)
        return Page([], next=replace(query, fallback=Request(f"{_COMPANIES}/{slug}?page=1")))


def _query(company: int, number: int) -> _JobsQuery:
    body = {"query": _QUERY % (company, number, PAGE_SIZE)}
    url = "https://join.com/candidate-api/graphql"
    return _JobsQuery(url, body, company=company, number=number)


def _read(slug: str, row: Row) -> Posting | None:
    path = clean_text(row.get("idParam"))
    return rows.posting(
        row.get("id"),
        row.get("title"),
        path and f"{_COMPANIES}/{slug}/{path}",
        location=rows.place(row.get("city"), "cityName", "countryName"),
        remote=rows.is_remote(row.get("workplaceType")),
        department=dig(row, "category", "name"),
        date=row.get("createdAt"),
        countries=[dig(row, "country", "iso3166")],
        employment=[dig(row, "employmentType", "name")],
        salary=_salary(row) if dig(row, "settings", "showSalary") else None,
    )


def _salary(row: Row) -> Salary | None:
    low, high = rows.fields(row, "salaryAmountFrom", "salaryAmountTo")
    currency, period = dig(low, "currency") or dig(high, "currency"), row.get("salaryFrequency")
    return salary(dig(low, "amount"), dig(high, "amount"), currency, period, per_unit=100)
