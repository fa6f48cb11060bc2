"""Career pages that draw their lists from JSON requests of several shapes."""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.scrapers.sites import page

ROLES = ("Software Engineer", "Product Manager", "Data Analyst", "Sales Director")
CITIES = ("Oslo", "Berlin", "Lisbon")
SIZE = 4

SHOW = """const show = jobs => list.insertAdjacentHTML("beforeend", jobs.map(j =>
    `<li style="height: 300px"><a href="/jobs/${j.id}-${j.title.toLowerCase().replaceAll(" ", "-")}"
    >${j.title}</a> <span class="location">${j.place.city}</span>
    <span class="department">${j.team}</span></li>`).join(""));
    const get = (url, options) => fetch(url, options).then(r => r.json());
    const post = (url, body) => get(url, {method: "POST", body: JSON.stringify(body),
        headers: {"Content-Type": "application/json"}});"""
BUTTON = """let at; const more = () => load(at).then(([jobs, next]) => {
    show(jobs); at = next; button.hidden = !next; if (!next) button.remove() }); more()"""
SCROLL = """let at, busy; const more = () => load(at).then(([jobs, next]) => {
    show(jobs); at = next; busy = !next }); busy = more(); onscroll = () => busy ||= more()"""
QUERY = "query Jobs($after: String) { jobs(after: $after) { edges { node { id title } } } }"
# For each shape: a function from a position to the jobs there and the next position.
LOADERS = {
    "plain": "() => get(api).then(d => [d.jobs])",
    "page": "(n = 1) => get(`${api}?page=${n}`).then(d => [d.jobs, 4 * n < d.total && n + 1])",
    "offset": """(n = 0) => post(api, {offset: n, limit: 4})
        .then(d => [d, d.length == 4 && n + 4])""",
    "graphql": f"""after => post(api, {{query: {json.dumps(QUERY)}, variables: {{after}}}})
        .then(({{data: {{jobs: {{edges, pageInfo: p}}}}}}) =>
            [edges.map(e => e.node), p.hasNextPage && p.endCursor])""",
    "link": "url => get(url || api).then(d => [d.results, d.next])",
}


def job(number, **more):
    return {
        "id": 100 + number,
        "title": f"{ROLES[number % 4]} {number}",
        "place": {"city": CITIES[number % 3]},
        "team": ("Platform", "Growth")[number % 2],
        "summary": f"Not on the page {number}",
        "internal": False,
    } | more


def jobs(numbers):
    return [job(number) for number in numbers]


class JsonList:
    """A page at /NAME, and its API. Change `jobs`, or set `reply` to answer something else."""

    def __init__(self, site, name, shape="plain", count=10, loader=None):
        self.site, self.name, self.shape = site, name, shape
        self.jobs, self.reply = jobs(range(count)), None
        self.api = f"/api/{name}/jobs"
        site.routes[self.api] = lambda seen: (self.reply and self.reply(seen)) or self.answer(seen)
        self.draw(loader or LOADERS[shape])

    def draw(self, loader):
        scrolls = self.shape == "offset"
        button = "" if scrolls else '<button id=button hidden onclick="more()">Load more</button>'
        script = f'{SHOW}; const api = "{self.api}", load = {loader};'
        self.site.routes[f"/{self.name}"] = page(
            f"<h1>Open positions</h1><ul id=list></ul>{button}"
            f"<script>{script} {SCROLL if scrolls else BUTTON}</script>"
        )

    def answer(self, seen):
        query, total = dict(parse_qsl(urlsplit(seen.url).query)), len(self.jobs)
        if self.shape == "plain":
            return {"jobs": self.jobs}
        if self.shape == "offset":
            return self.jobs[seen.json["offset"] :][:SIZE]
        if self.shape == "page":
            return {"jobs": self.jobs[SIZE * (int(query["page"]) - 1) :][:SIZE], "total": total}
        after = query.get("c") if self.shape == "link" else seen.json["variables"].get("after")
        start = int(after.removeprefix("at")) if after else 0
        rows, cursor, more = self.jobs[start:][:SIZE], f"at{start + SIZE}", start + SIZE < total
        if self.shape == "link":
            return {"results": rows, "next": f"{self.api}?c={cursor}" if more else None}
        info = {"hasNextPage": more, "endCursor": cursor}
        return {"data": {"jobs": {"edges": [{"node": row} for row in rows], "pageInfo": info}}}

    @property
    def page_loads(self):
        return sum(seen.url == f"/{self.name}" for seen in self.site.seen)
