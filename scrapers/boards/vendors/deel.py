"""Deel: the whole board in the React data stream of its hosted page."""

import json
import re
from functools import partial
from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.rows import Row, dig
from scrapers.boards.site import SiteBoard
from scrapers.pay import salary
from scrapers.posting import Posting, clean_text

_ORIGIN = "https://jobs.deel.com"
_CHUNK = r'self\.__next_f\.push\(\[1, ?(?=")'
# A row of the stream ends at a line break, or is a text whose length in bytes comes first.
_ROW = rb"([0-9a-f]{0,8}):(?:T([0-9a-f]{1,8}),|[^\n]*\n)"


class Deel(SiteBoard):
    name = "deel"
    domains = ("jobs.deel.com",)

    def recognise(self, url: SplitResult) -> str | None:
        pattern = (
            r"(?:/job-boards)?/(?!api/|job-boards/?$|job-details/)([a-z0-9][\w-]{0,99})(?:/|$)"
        )
        return urls.first_group(pattern, url.path)

    def request(self, slug: str) -> Request:
        return Request(f"{_ORIGIN}/{slug}")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        html, decoder = markup.decode(body), json.JSONDecoder()
        chunks = (decoder.raw_decode(html, start.end())[0] for start in re.finditer(_CHUNK, html))
        stream = "".join(chunks)
        jobs = markup.json_after(r'"jobPostings":(?= ?\[)', stream)
        if not (jobs or markup.json_after('"careerPageSettings":', stream)):
            raise ValueError("it is no company's page")
        return Page(rows.read_rows(jobs, partial(_read, slug, _texts(stream))))


def _texts(stream: str) -> dict[str, str]:
    """The stream's long texts, by the reference that stands for each, such as "$23"."""
    data, position, texts = stream.encode(errors="replace"), 0, {}
    while row := re.compile(_ROW).match(data, position):
        position = row.end() + int(row[2] or b"0", 16)
        if row[2]:
            texts[f"${row[1].decode()}"] = data[row.end() : position].decode(errors="replace")
    return texts


def _read(slug: str, texts: dict[str, str], row: Row) -> Posting | None:
    text = row.get("richtextDescription")
    pay = dig(row, "job", "currentCompensation") if row.get("isCompensationVisible") else None
    return rows.posting(
        row.get("id"),
        row.get("title"),
        f"{_ORIGIN}/{slug}/job-details/{clean_text(row.get('id'))}/overview",
        location=rows.names(dig(row, "job", "jobLocations"), "location", "name"),
        department=rows.names(dig(row, "job", "jobDepartments"), "department", "name"),
        date=row.get("createdAt"),
        description=[texts.get(text) if isinstance(text, str) and text.startswith("$") else text],
        employment=rows.values(dig(row, "job", "jobEmploymentTypes"), "employmentType", "name"),
        salary=salary(*rows.fields(pay, "minAmount", "maxAmount", "currencyIsoCode")),
    )
