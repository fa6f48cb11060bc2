"""`ok` needs evidence that a list is jobs, and that it is whole. Each case is a real run."""

import itertools
import json
from urllib.parse import parse_qs, urlsplit

import pytest

from scrapers.crawl.preference import is_page_check_due
from scrapers.history import CompanyHistory
from tests.scrapers.board_fixtures import ROUTES, greenhouse, greenhouse_api
from tests.scrapers.sites import LONG_CLOCKS, Reply, listing, page, redirect, scripted

NEXT = '<a rel="next" href="?page={}">Next</a>'
NO_OPENINGS = page("<h1>Careers</h1><p>There are no open positions at the moment.</p>")
EMBED = '<iframe src="https://boards.greenhouse.io/{}"></iframe>'
BOARD_LINK = '<a href="https://boards.greenhouse.io/{}">Our board</a>'
ALL_JOBS = '<a href="{}">View all jobs</a>'
TEAMS = "".join(
    f'<li><a href="/jobs/{n}">{name}</a></li>'
    for n, name in enumerate(["Blue Lantern", "Red Harbour", "Green Field"], 1001)
)
ADVERT = {"@type": "JobPosting", "title": "Software Engineer 1", "description": "Build boats."}


def weak(after=""):
    """A list that may be jobs, and may be anything else."""
    return page(f"<ul>{TEAMS}</ul>{after}")


def advert(after=""):
    data = f'<script type="application/ld+json">{json.dumps(ADVERT)}</script>'
    text = "<h2>Your tasks</h2><p>Build boats.</p><h2>Requirements</h2><p>Can swim.</p>"
    return page(f'{data}<h1>Software Engineer 1</h1>{text}<a href="/apply">Apply now</a>{after}')


def number_of(request):
    return int(parse_qs(urlsplit(request.url).query).get("page", ["1"])[0])


def paged(jobs, footer="", before_page_2=lambda: None):
    """A handler that shows the list `jobs`, as it is at each request, five to a page."""

    def answer(request):
        number = number_of(request)
        if number == 2:
            before_page_2()
        link = NEXT.format(number + 1) if len(jobs) > 5 * number else ""
        text = footer.format(first=5 * number - 4, last=5 * number, total=len(jobs))
        return listing(jobs[5 * number - 5 : 5 * number], text + link)

    return answer


def check(found, expected):
    """`expected` maps a name to its outcome, its number of postings and a part of its detail."""
    seen = {
        name: (read.outcome, len(read.postings), part if part in read.detail else read.detail)
        for (name, read), (*_, part) in zip(found.items(), expected.values(), strict=True)
    }
    assert seen == expected


def test_each_ok_names_its_evidence(scraping, site):
    site.routes = {
        "/one": listing([1, 2, 3]),
        "/paged": paged(range(8)),
        "/counted": paged(range(10), "<p>Showing {first}-{last} of {total} jobs</p>"),
        "/none": NO_OPENINGS,
        greenhouse_api("acme"): greenhouse(1, 2),
        greenhouse_api("empty"): greenhouse(),
    }
    rows = {name: f"/{name}" for name in ("one", "paged", "counted", "none")}
    rows |= {name: f"https://boards.greenhouse.io/{name}" for name in ("acme", "empty")}
    rows["selected"] = {"url": "/one?b", "selector": "li"}
    assert {read.outcome for read in scraping.read_all(rows).values()} == {"ok"}
    evidence = {name: row["evidence"] for name, row in scraping.companies().items()}
    assert {name: (e["is_jobs"], e["is_whole"]) for name, e in evidence.items()} == {
        "one": ("page_signs", "only_page"),
        "paged": ("page_signs", "last_page"),
        "counted": ("page_signs", "total_met"),
        "none": (None, "no_openings"),
        "acme": ("board", "total_met"),
        "empty": (None, "no_openings"),
        "selected": ("selector", "only_page"),
    }
    assert "titles that name roles" in evidence["one"]["signs"]
    assert "no open positions" in evidence["none"]["empty_words"]


def test_sources_are_weighed_against_each_other(scraping, site):
    hosted = "https://boards.greenhouse.io/acme/jobs/1"
    cases = {
        "weak": (weak(), "incomplete", 3, "give a selector"),
        "weak-board": (weak(BOARD_LINK.format("acme")), "ok", 2, "greenhouse:acme"),
        "weak-empty": (weak(BOARD_LINK.format("empty")), "ok", 0, "greenhouse:empty"),
        "weak-link": (weak(ALL_JOBS.format("/all-jobs")), "ok", 20, "via page"),
        "weak-dead-link": (weak(ALL_JOBS.format("/gone-jobs")), "failed", 0, "HTTP 404"),
        "short-link": (
            listing(range(5), ALL_JOBS.format("/few-jobs")),
            "incomplete",
            5,
            "/few-jobs",
        ),
        "linked-back": (listing(range(2), ALL_JOBS.format("/back-jobs")), "ok", 8, "via page"),
        "jobs/software-engineer-1": (advert(), "incomplete", 1, "one job's own page"),
        "jobs/software-engineer-1b": (advert(ALL_JOBS.format("/all-jobs")), "ok", 20, "via page"),
        "old-board": (
            page(BOARD_LINK.format("empty") + ALL_JOBS.format("/all-jobs")),
            "ok",
            20,
            "",
        ),
        "one-on-a-board": (listing(range(5)).replace("/jobs/4-engineer", hosted), "ok", 5, "page"),
        "menu-after": (listing(range(5), NEXT.format(2)), "incomplete", 5, "not more of the list"),
        "counted": (listing(range(5), "<p>1-5 of 57 jobs</p>"), "incomplete", 5, "states 57"),
        "blank": (page("<h1>Careers</h1>"), "incomplete", 0, f"recognised at {site.url}/blank"),
    }
    site.routes = {f"/{name}": html for name, (html, *_) in cases.items()} | {
        "/all-jobs": listing(range(20)),
        "/menu-after?page=2": weak().replace("/jobs/", "/job/"),
        "/few-jobs": listing([8, 9]),
        "/back-jobs": listing(range(8), ALL_JOBS.format("/linked-back")),
        greenhouse_api("acme"): greenhouse(1, 2),
        greenhouse_api("empty"): greenhouse(),
    }
    found = scraping.read_all({name: f"/{name}" for name in cases}, LONG_CLOCKS)
    check(found, {name: case[1:] for name, case in cases.items()})
    assert f"{site.url}/blank" in scraping.project.log()


def test_a_list_that_shifts_between_two_pages_closes_nothing(scraping, site):
    shifts = {
        "moved": lambda jobs: jobs.insert(0, jobs.pop()),
        "removed": lambda jobs: jobs.pop(0),
        "replaced": lambda jobs: (jobs.pop(0), jobs.append(99)),
    }
    footers = {"counted": "<p>{first}-{last} of {total} jobs</p>", "uncounted": ""}
    lists, armed = {}, set()
    for kind, footer in itertools.product(shifts, footers):
        name = f"{kind}-{footer}"
        lists[name] = list(range(15))

        def shift(name=name, kind=kind):
            if name in armed:
                armed.remove(name)
                shifts[kind](lists[name])

        site.routes[f"/{name}"] = paged(lists[name], footers[footer], shift)
    scraping.prepare({name: f"/{name}" for name in lists})

    def run():
        site.seen.clear()
        outcomes = {item["outcome"] for item in scraping.run().values()}
        return outcomes, {
            name: {int(row["title"].split()[-1]) for row in rows}
            for name, rows in scraping.postings().items()
        }

    assert run()[0] == {"ok"}
    armed.update(lists)
    outcomes, still_open = run()
    assert (outcomes, armed) == ({"incomplete"}, set())
    assert all(numbers >= set(range(15)) for numbers in still_open.values())
    assert run() == ({"ok"}, {name: set(jobs) for name, jobs in lists.items()})
    run()
    assert len(site.asked("/moved-uncounted")) == 3  # A list that has not changed is read once.


@pytest.mark.slow
def test_numbered_pages_are_followed_or_doubted(scraping, site):
    def counted(request, offset=0):
        number = number_of(request) + offset
        marks = f'<ul data-total-pages="3" data-current-page="{number}" '
        return listing(range(5 * number, 5 * number + 5)).replace("<ul ", marks)

    def menu(request):
        number = number_of(request)
        options = "".join(
            f'<option value="?page={n}" {"selected" if n == number else ""}>{n}</option>'
            for n in (1, 2, 3)
        )
        return listing(range(5 * number, 5 * number + 5), f'<select name="page">{options}</select>')

    options = "".join(f"<option>{n}</option>" for n in (1, 2, 3))
    turn = "list.innerHTML = ''; show(5 * this.value, 5 * this.value + 5)"
    site.routes = {
        "/counted": counted,
        "/stuck": listing(range(5)).replace("<ul ", '<ul data-total-pages="3" '),
        "/blank": counted,
        "/blank?page=3": page(""),
        "/from-zero": lambda request: counted(request, "?" in request.url),
        "/menu": menu,
        "/scripted": scripted(
            "show(5, 10)", f'<select id="page" onchange="{turn}">{options}</select>'
        ),
    }
    expected = {
        "counted": ("ok", 15, ""),
        "stuck": ("incomplete", 5, ""),
        "blank": ("incomplete", 10, "page 3 adds nothing"),
        "from-zero": ("incomplete", 5, "a stated number of pages"),
        "menu": ("ok", 15, "via page"),
        "scripted": ("ok", 15, "via browser"),
    }
    check(scraping.read_all({name: f"/{name}" for name in expected}, LONG_CLOCKS), expected)


def test_zero_postings_is_ok_only_on_the_word_of_a_page_that_loaded(scraping, site):
    says_none = "list.outerHTML = '<p>There are no open positions.</p>'"
    site.routes = {
        "/lost": listing([], '<script src="/jobs-app.js"></script>'),
        "/shell": listing([], '<p>0 jobs found</p><script src="/jobs-app.js"></script>'),
        "/no-data": scripted(f"fetch('/api/jobs').then(() => {says_none})"),
        "/reloads": scripted("setTimeout(() => location.reload(), 900)"),
        "/idle": scripted(""),
        "/none": scripted(says_none, '<script src="/analytics.js"></script>'),
    }
    expected = {
        "lost": ("incomplete", 0, f"HTTP 404 from {site.url}/jobs-app.js"),
        "shell": ("incomplete", 0, f"HTTP 404 from {site.url}/jobs-app.js"),
        "no-data": ("incomplete", 0, f"HTTP 404 from {site.url}/api/jobs"),
        "idle": ("incomplete", 0, f"no list was recognised at {site.url}/idle"),
        "none": ("ok", 0, "via browser"),
    }
    found = scraping.read_all({name: f"/{name}" for name in [*expected, "reloads"]})
    reloads = found.pop("reloads")
    check(found, expected)
    assert reloads.outcome != "ok"
    assert f"{site.url}/reloads" in scraping.project.log()


def test_a_run_whose_pages_show_no_list_is_no_success(scraping, site):
    site.routes = {"/blank": page("<h1>Careers</h1>"), "/weak": weak(), "/none": NO_OPENINGS}
    scraping.prepare({name: f"/{name}" for name in ("blank", "weak", "none")})
    assert "1 of 3 companies worked" in scraping.project.json("run", "jobs")["reason"]


def test_a_board_whose_api_is_switched_off_is_read_from_its_pages(scraping, site):
    site.routes = {
        "https://acme.jobs.personio.de/": listing([1, 2, 3]),
        "https://paged.jobs.personio.de/": paged(range(12)),
        "https://gone.jobs.personio.de/": redirect("https://www.personio.de/careers"),
        "https://www.personio.de/careers": listing([7, 8, 9]),
    }
    expected = {"acme": ("ok", 3, ""), "paged": ("ok", 12, ""), "gone": ("failed", 0, "/xml")}
    rows = {name: f"https://{name}.jobs.personio.de/" for name in expected}
    check(scraping.read_all(rows), expected)


@pytest.mark.slow
def test_a_careers_page_is_looked_at_again_while_its_old_board_still_answers(scraping, site):
    names = ("moved", "unknown", "down", "stayed")
    for name in names:
        site.routes[f"/{name}"] = page(EMBED.format(name))
        site.routes[greenhouse_api(name)] = greenhouse(1, 2)
    rows = {name: f"/{name}" for name in names}
    scraping.read_all(rows, job="retries = 0")
    site.routes |= {
        "/moved": page(EMBED.format("new")),
        greenhouse_api("new"): greenhouse(3, 4, 5),
        "/unknown": page("<p>Our jobs have a new home.</p>"),
        "/down": Reply(status=500),
    }
    site.seen.clear()
    for _ in range(4):
        scraping.run()
    assert all("greenhouse.io" in seen.url for seen in site.seen)
    expected = {
        "moved": ("ok", 5, "3 postings via greenhouse:new"),
        "unknown": ("incomplete", 2, "no longer leads to this board"),
        "down": ("ok", 2, "could not be checked"),
        "stayed": ("ok", 2, "via greenhouse:stayed"),
    }
    check(scraping.read_all(rows, job="retries = 0"), expected)
    # The old board's postings close once a second read agrees, and the doubt does not wear off.
    expected |= {"moved": ("ok", 3, "greenhouse:new"), "down": ("ok", 2, "")}
    check(scraping.read_all(rows, job="retries = 0"), expected)


def test_a_careers_page_is_due_after_a_day_or_when_the_clock_went_back():
    history = CompanyHistory(page_checked_at=1e6)
    due = [is_page_check_due(history, 1e6 + hours * 3600) for hours in (-1, 0, 23, 25)]
    assert due == [True, False, False, True]


def test_a_board_that_stops_turning_while_it_names_a_next_page_is_incomplete(scraping, site):
    feed = "https://acme.teamtailor.com/jobs.json"
    site.routes |= ROUTES
    site.routes[f"{feed}?page=2"] = site.routes[f"{feed}?page=3"] = ROUTES[f"{feed}?page=2"] | {
        "next_url": f"{feed}?page=3"
    }
    found = scraping.read("https://acme.teamtailor.com/jobs")
    assert (found.outcome, "page 3 adds nothing" in found.detail) == ("incomplete", True)


def test_a_boards_empty_page_that_names_a_next_one_is_followed(scraping, site):
    project = scraping.project
    project.plug_in("boards", "own = own_board:Own")
    project.write(
        "site/own_board.py",
        """
import json
from scrapers.boards import Board, Page, Posting, Request

class Own(Board):
    name, domains = "own", ("own.example",)
    def recognise(self, url): return url.path.strip("/")
    def request(self, slug): return Request(f"https://api.own.example/{slug}")
    def parse(self, slug, request, body):
        rows, following = json.loads(body)
        postings = [Posting(row, "Welder " + row, f"https://own.example/{row}") for row in rows]
        return Page(postings, None, following and Request(following))
""",
    )
    cases = {
        "first": (["", "ab"], False, ("ok", 2, "")),
        "middle": (["ab", "", "c"], False, ("ok", 3, "")),
        "empty": (["", ""], False, ("ok", 0, "")),
        "always-next": (["ab", "c"], True, ("ok", 3, "")),
        "endless": ([], True, ("incomplete", 0, "never a last one")),
    }
    for name, (pages, endless, _) in cases.items():

        def answer(request, pages=pages, endless=endless):
            number, base = number_of(request), request.url.partition("?")[0]
            following = f"{base}?page={number + 1}" if endless or number < len(pages) else None
            return [list("".join(pages[number - 1 : number])), following]

        site.routes[f"https://api.own.example/{name}"] = answer
    found = scraping.read_all({name: f"https://own.example/{name}" for name in cases})
    check(found, {name: case[2] for name, case in cases.items()})
    assert len(site.seen) < 30
