"""ADP Workforce Now: twenty jobs a page. A slug is `host?cid=...`, with `ccId` and `lang`."""

import json
from functools import partial
from urllib.parse import SplitResult, parse_qsl, urlencode

from scrapers.boards import rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.records import RecordBoard
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import salary
from scrapers.posting import Posting, Salary, clean_text, each

PAGE_SIZE = 20
_PAGE = "/mascsr/default/mdf/recruitment/recruitment.html"
_API = "/mascsr/default/careercenter/public/events/staffing/v1/job-requisitions"
_DEFAULTS = {"ccId": "19000101_000001", "lang": "en_US"}


class ADPWorkforceNow(SiteBoard, RecordBoard):
    name = "adp"
    domains = ("workforcenow.adp.com", "workforcenow.cloud.adp.com")

    def recognise(self, url: SplitResult) -> str | None:
        query = dict(parse_qsl(url.query))
        if "cid" not in query or not url.path.startswith("/mascsr/"):
            return None
        kept = {name: query[name] for name in ("cid", *_DEFAULTS) if name in query}
        return f"{url.hostname}?{urlencode(kept)}"

    def request(self, slug: str, offset: int = 0) -> Request:
        host, _, query = slug.partition("?")
        locale = urls.query_value(f"?{query}", "lang") or None
        url = urls.with_query(f"https://{host}{_API}?{query}", locale=locale)
        return Request(f"{url}&$top={PAGE_SIZE}&$skip={offset + 1}")  # $skip counts from 1

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        data, offset = json.loads(body), int(urls.query_value(request.url, "$skip")) - 1
        postings = rows.read_rows(data["jobRequisitions"], partial(_read, slug))
        chosen = {name: urls.query_value(request.url, name) for name in _DEFAULTS}
        unusual = [name for name, value in chosen.items() if value not in ("", _DEFAULTS[name])]
        if unusual and not (postings or offset):
            reason = f"the board gives the same answer for a wrong {unusual[0]}: check the address"
            return Page([], incomplete=reason)
        total = rows.count(dig(data, "meta", "totalNumber"))
        return rows.offset_page(postings, total, offset, partial(self.request, slug))

    def record_request(self, slug: str, entry: Posting, listed_by: Request) -> Request:
        job = urls.segment(urls.query_value(entry.url, "jobId"))
        query = listed_by.url.partition("?")[2].partition("&$top=")[0]
        return Request(f"https://{slug.partition('?')[0]}{_API}/{job}?{query}")

    def parse_record(self, slug: str, entry: Posting, body: bytes) -> Posting | None:
        return _read(slug, json.loads(body))


def _read(slug: str, row: Row) -> Posting | None:
    fields = each(dig(row, "customFieldGroup", "stringFields"))
    custom = {dig(field, "nameCode", "codeValue"): dig(field, "stringValue") for field in fields}
    job = clean_text(custom.get("ExternalJobID") or row.get("itemID"))
    return rows.posting(
        row.get("itemID"),
        row.get("requisitionTitle"),
        f"https://{slug.replace('?', f'{_PAGE}?', 1)}&jobId={job}",
        location=rows.names(row.get("requisitionLocations"), "nameCode", "shortName"),
        date=row.get("postDate"),
        countries=rows.values(row.get("requisitionLocations"), "address", "countryCode"),
        employment=[dig(row, "workLevelCode", "shortName")],
        salary=_salary(row),
        description=[row.get("requisitionDescription")],
    )


def _salary(row: Row) -> Salary | None:
    low, high = (dig(row, "payGradeRange", end) for end in ("minimumRate", "maximumRate"))
    fields = each(dig(row, "customFieldGroup", "codeFields"))
    codes = {dig(field, "nameCode", "codeValue"): dig(field, "codeValue") for field in fields}
    currency = dig(low, "currencyCode") or dig(high, "currencyCode")
    return salary(
        dig(low, "amountValue"), dig(high, "amountValue"), currency, codes.get("SalaryType")
    )
