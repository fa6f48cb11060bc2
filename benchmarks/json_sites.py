"""Career sites whose script draws the list from JSON, in ten shapes that real sites have.

Each company has a loopback address of its own. `/visit/N` moves them all on to visit N, and
between two visits one company in five replaces a posting. `/rendered` lists the companies whose
script has been fetched since it was last asked.
"""

import asyncio
import base64
import contextlib
import json
import random
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

PAGE = 10
LEVELS = ("Junior", "Senior", "Lead", "Principal", "Staff")
ROLES = ("Backend Engineer", "Data Analyst", "Product Manager", "Accountant", "UX Designer")
TEAMS = ("Engineering", "Data", "Product", "Finance", "Design")
CITIES = ("Berlin", "Munich", "Hamburg", "Vienna", "Amsterdam")
ABOUT = "<p>You will work with a small team on products that our customers use every day.</p>" * 8
SCRIPT = Path(__file__).with_name("json_sites.js").read_text()


class Job(NamedTuple):
    id: int
    title: str
    team: str
    city: str

    @property
    def slug(self):
        return f"{self.title} {self.city} {self.id % 1000}".lower().replace(" ", "-")


def _cursor(offset):
    return base64.b64encode(f"position:{offset}".encode()).decode()


def _offset(cursor):
    return int(base64.b64decode(cursor).partition(b":")[2]) if cursor else 0


def _record(job, **more):
    return {"id": job.id, "title": job.title, "department": job.team, "location": job.city} | more


def _array(jobs, asked, origin):
    return [_record(job, url=f"{origin}/careers/{job.slug}", description=ABOUT) for job in jobs]


def _envelope(jobs, asked, origin):
    rows = [
        {"id": str(job.id), "attributes": {"name": job.title, "office": {"city": job.city}}}
        for job in jobs
    ]
    return {"status": "ok", "data": {"vacancies": rows}, "meta": {"total": len(jobs)}}


def _grouped(jobs, asked, origin):
    teams = [(team, [job for job in jobs if job.team == team]) for team in TEAMS]
    return {
        "departments": [
            {"name": team, "openings": [_record(job, slug=job.slug) for job in its_jobs]}
            for team, its_jobs in teams
        ]
    }


def _graphql(jobs, asked, origin):
    if asked["operationName"] == "Company":
        return {"data": {"company": {"name": "Acme", "offices": [{"name": c} for c in CITIES]}}}
    return {"data": {"board": {"postings": [_record(j, __typename="Posting") for j in jobs]}}}


def _search(jobs, asked, origin):
    found = jobs[asked["from"] :][: asked["size"]]
    hits = [{"_id": str(j.id), "_score": 1.0, "_source": _record(j, slug=j.slug)} for j in found]
    return {"took": 3, "hits": {"total": {"value": len(jobs)}, "hits": hits}}


def _relay(jobs, asked, origin):
    start = _offset(asked["variables"].get("after"))
    end = min(start + asked["variables"]["first"], len(jobs))
    edges = [
        {"cursor": _cursor(n + 1), "node": _record(jobs[n], slug=jobs[n].slug)}
        for n in range(start, end)
    ]
    info = {"hasNextPage": end < len(jobs), "endCursor": _cursor(end)}
    return {"data": {"jobs": {"edges": edges, "pageInfo": info}}}


def _numbered(jobs, asked, origin):
    page = int(asked["page"])
    rows = [_record(job, summary=ABOUT) for job in jobs[(page - 1) * PAGE :][:PAGE]]
    last = -(-len(jobs) // PAGE)
    return {"data": rows, "current_page": page, "last_page": last, "total": len(jobs)}


def _by_offset(jobs, asked, origin):
    found = jobs[int(asked["offset"]) :][: int(asked["limit"])]
    return {"count": len(jobs), "results": [_record(j, path=f"/job/{j.slug}") for j in found]}


def _by_cursor(jobs, asked, origin):
    start = _offset(asked.get("cursor"))
    after = _cursor(start + PAGE) if start + PAGE < len(jobs) else None
    return {"items": [_record(job) for job in jobs[start:][:PAGE]], "next_cursor": after}


def _form(jobs, asked, origin):
    found = jobs[(int(asked["paged"]) - 1) * PAGE :][:PAGE]
    posts = [
        {"ID": j.id, "post_title": j.title, "city": j.city, "permalink": f"{origin}/job/{j.slug}/"}
        for j in found
    ]
    return {"success": True, "data": {"posts": posts, "max_num_pages": -(-len(jobs) // PAGE)}}


class Shape(NamedTuple):
    name: str  # also that of its function in json_sites.js
    endpoint: str
    answer: Callable
    link: str  # the path of a posting
    is_paged: bool = False


SHAPES = [
    Shape("array", "/jobs.json", _array, "/careers/{job.slug}"),
    Shape("envelope", "/api/v2/vacancies", _envelope, "/vacancies/{job.id}"),
    Shape("grouped", "/api/departments", _grouped, "/careers/{job.slug}"),
    Shape("graphql", "/graphql", _graphql, "/jobs/{job.id}"),
    Shape("search", "/api/search", _search, "/jobs/{job.id}/{job.slug}", is_paged=True),
    Shape("relay", "/graphql", _relay, "/positions/{job.slug}", is_paged=True),
    Shape("numbered", "/api/jobs", _numbered, "/careers/job?id={job.id}", is_paged=True),
    Shape("offset", "/api/openings/", _by_offset, "/job/{job.slug}", is_paged=True),
    Shape("cursor", "/v1/postings", _by_cursor, "/jobs/{job.id}", is_paged=True),
    Shape("form", "/wp-admin/admin-ajax.php", _form, "/job/{job.slug}/", is_paged=True),
]


class Company(NamedTuple):
    number: int
    port: int

    @property
    def shape(self):
        return SHAPES[self.number % len(SHAPES)]

    @property
    def host(self):
        return f"127.1.{self.number // 250}.{self.number % 250 + 1}"

    @property
    def origin(self):
        return f"http://{self.host}:{self.port}"

    def jobs(self, visit):
        """Newest first. A paged list has two to four pages."""
        count = random.Random(self.number).randint(*((14, 36) if self.shape.is_paged else (6, 24)))
        replaced = (visit + self.number // len(SHAPES) + self.number) // 5
        return [self._job(serial) for serial in reversed(range(replaced, replaced + count))]

    def _job(self, serial):
        draw = random.Random(f"{self.number} {serial}")
        role, team = draw.choice(list(zip(ROLES, TEAMS, strict=True)))
        title = f"{draw.choice(LEVELS)} {role}"
        return Job(40_100 + 7 * serial, title, team, draw.choice(CITIES))

    def postings(self, visit):
        """The URL and title of each posting that a reader must find."""
        return {(self.origin + self.shape.link.format(job=j), j.title) for j in self.jobs(visit)}

    def page(self):
        return (
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>Careers at Company '
            f'{self.number}</title><script defer src="/static/app.js"></script><body>'
            '<header><nav><a href="/">Home</a> <a href="/about">About</a></nav></header>'
            '<main id="app"></main><footer><a href="/privacy">Privacy</a></footer></body></html>'
        )


class Sites:
    def __init__(self, port, count, latency):
        self.companies = {c.host: c for c in (Company(n, port) for n in range(count))}
        self.port, self.latency, self.visit = port, latency, 1
        self.rendered = set()

    def _content(self, company, target, headers, body):
        url, shape = urlsplit(target), company.shape
        if url.path.startswith("/visit/"):
            self.visit = int(url.path.removeprefix("/visit/"))
            return "application/json", str(self.visit)
        if url.path == "/rendered":
            numbers, self.rendered = sorted(self.rendered), set()
            return "application/json", json.dumps(numbers)
        if url.path == "/static/app.js":
            self.rendered.add(company.number)
        if url.path == shape.endpoint:
            is_json = "json" in headers.get("content-type", "")
            asked = json.loads(body) if is_json else dict(parse_qsl(body or url.query))
            found = shape.answer(company.jobs(self.visit), asked, company.origin)
            return "application/json", json.dumps(found)
        return {
            "/careers": ("text/html; charset=utf-8", company.page()),
            "/static/app.js": ("text/javascript", f"{SCRIPT}\nstart(shapes.{shape.name});"),
            "/robots.txt": ("text/plain", "User-agent: *\nDisallow: /admin/\n"),
            "/i18n/en.json": ("application/json", '{"heading": "Open positions"}'),
        }.get(url.path)

    async def _answer(self, reader, writer):
        company = self.companies[writer.get_extra_info("sockname")[0]]
        with contextlib.closing(writer), contextlib.suppress(OSError, EOFError):
            while True:
                first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.lower().partition(":")[::2] for line in lines)
                body = (await reader.readexactly(int(headers.get("content-length", 0)))).decode()
                try:
                    content = self._content(company, first.split()[1], headers, body)
                    status = "200 OK" if content else "404 Not Found"
                except (KeyError, TypeError, ValueError):
                    content, status = None, "400 Bad Request"
                kind, text = content or ("text/plain", status)
                await asyncio.sleep(self.latency)
                head = f"HTTP/1.1 {status}\r\nContent-Type: {kind}\r\nContent-Length: {len(text)}"
                writer.write(f"{head}\r\n\r\n{text}".encode("ascii"))

    async def serve(self):
        for host in [*self.companies, "127.0.0.1"]:  # The last tells the harness that all are up.
            self.companies.setdefault(host, Company(0, self.port))
            server = await asyncio.start_server(self._answer, host, self.port)
        await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(Sites(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3])).serve())
