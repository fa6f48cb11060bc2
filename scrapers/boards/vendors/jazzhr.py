"""JazzHR: the whole board as one HTML table. A slug is the company's subdomain."""

from urllib.parse import SplitResult

from scrapers.boards import markup, rows, urls
from scrapers.boards.base import Page, Request
from scrapers.boards.markup import JobLink
from scrapers.boards.site import SiteBoard
from scrapers.posting import Posting

_JOB_ID = r"/apply/(?:jobs/details/)?(\w+)"


class JazzHR(SiteBoard):
    name = "jazzhr"
    domains = ("applytojob.com",)

    def recognise(self, url: SplitResult) -> str | None:
        return urls.subdomain(url, r"applytojob\.com", "/apply")

    def request(self, slug: str) -> Request:
        return Request(f"https://{slug}.applytojob.com/apply/jobs")

    def parse(self, slug: str, request: Request, body: bytes) -> Page:
        page = markup.tree(body)
        links = markup.job_links(page, request.url, "a.job_title_link", _JOB_ID)
        # An empty board is the list's frame with nothing in it that could be a job.
        frame = page.css_first("#job_listings_wrapper")
        if not links and (not frame or frame.css_first('[id^=row_job_], a[href*="/details/"]')):
            raise ValueError("it has neither jobs nor an empty list")
        unreadable = markup.unreadable_rows(page, request.url, "tr[id^=row_job_]", _JOB_ID)
        return Page([*map(_read, links), *unreadable])


def _read(link: JobLink) -> Posting | None:
    cells = link.card.css("td")
    return rows.posting(
        link.key,
        markup.text_of(link.anchor),
        link.url.partition("?")[0],
        location=markup.text_of(cells[-1]) if len(cells) > 1 else None,
        department=markup.text(link.card, ".resumator_department"),
        date=urls.first_group(r"row_job_(\d{8})", link.card.id or ""),
    )
