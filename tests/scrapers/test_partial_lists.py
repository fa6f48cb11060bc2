"""A part of a list is never `ok`, and closes no live posting. Each case is a real run."""

import secrets

import pytest

from scrapers.history import CompanyHistory
from scrapers.postings.closing import Judgement
from supervisor import Outcome
from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.sites import Reply, listing, page, redirect
from tests.scrapers.test_evidence import EMBED, NEXT, check, number_of

LINK = '<a href="https://boards.greenhouse.io/{}">{}</a>'
OTHER_VENDOR = "https://recruiting.vendor.example/acme"
OWN_BOARD = """
import json
from scrapers.boards import Board, Page, Posting, Request

class Own(Board):
    name, domains = "own", ("own.example",)
    def recognise(self, url): return url.path.strip("/")
    def request(self, slug): return Request(f"https://api.own.example/{slug}")
    def parse(self, slug, request, body):
        rows, total, following = json.loads(body)
        postings = [Posting(row, "Welder " + row, f"https://own.example/{row}") for row in rows]
        return Page(postings, total, following and Request(following))
"""


def expect(scraping, expected, url="/{}"):
    """Run the companies of `expected`, which is as `check` takes it."""
    found = scraping.read_all({name: url.format(name) for name in expected}, job="retries = 0")
    check(found, expected)
    return found


@pytest.mark.slow
def test_a_page_does_not_stand_in_for_a_board_that_fails(scraping, site):
    def featured(name, embed=EMBED):
        hosted = f"https://boards.greenhouse.io/{name}/jobs/"
        return listing(range(4), embed.format(name)).replace('"/jobs/', f'"{hosted}')

    site.routes = {
        "/refuses": featured("refuses"),
        "/gone": featured("gone"),
        "/linked": featured("linked", embed=""),
        "/never": featured("never"),
        "/two": page(EMBED.format("two") + EMBED.format("part")),
        greenhouse_api("part"): greenhouse(1, 2),
    }
    statuses = {"refuses": 403, "gone": 404, "linked": 404, "two": 403}
    working = {greenhouse_api(name): greenhouse(*range(1, 13)) for name in statuses}
    site.routes |= working
    whole = {name: ("ok", 12, f"greenhouse:{name}") for name in statuses}
    expect(scraping, whole | {"never": ("incomplete", 4, "HTTP 404")})
    site.routes |= {greenhouse_api(name): Reply(status=code) for name, code in statuses.items()}
    outcomes = {403: "blocked", 404: "incomplete"}
    for _ in range(2):
        failing = {name: (outcomes[code], 12, f"HTTP {code}") for name, code in statuses.items()}
        found = expect(scraping, failing)
        assert all(read.source == f"greenhouse:{name}" for name, read in found.items())
    site.routes |= working
    expect(scraping, whole)


def test_a_second_embedded_board_is_a_doubt_on_every_run(scraping, site):
    boards = {"eu": [1, 2, 3], "us": [4, 5], "copy": [1, 2], "empty": []}
    site.routes = {greenhouse_api(name): greenhouse(*jobs) for name, jobs in boards.items()}
    expected = {
        "us": ("incomplete", 3, "also embeds greenhouse:us"),
        "dead": ("incomplete", 3, "HTTP 404"),
        "copy": ("ok", 3, ""),
        "empty": ("ok", 3, ""),
    }
    site.routes |= {f"/{name}": page(EMBED.format("eu") + EMBED.format(name)) for name in expected}
    expect(scraping, expected)
    expect(scraping, expected)
    site.routes |= {"/us": Reply(status=503), "/dead": page(EMBED.format("eu"))}
    expect(scraping, expected | {"dead": ("ok", 3, "")})


@pytest.mark.slow
def test_only_a_transient_failure_of_the_careers_page_excuses_its_old_board(scraping, site):
    later = {
        "gone": Reply(status=404),
        "redirects": redirect(OTHER_VENDOR),
        "links": page(f'<h1>Careers</h1><a href="{OTHER_VENDOR}">View all jobs</a>'),
        "links-down": page('<h1>Careers</h1><a href="/all-jobs">View all jobs</a>'),
        "new-board": page(EMBED.format("new")),
        "down": Reply(status=503),
    }
    site.routes = {f"/{name}": page(EMBED.format("old")) for name in later} | {
        greenhouse_api("old"): greenhouse(1, 2),
        greenhouse_api("new"): Reply(status=503),
        "/all-jobs": Reply(status=503),
        "https://recruiting.vendor.example/robots.txt": "User-agent: *\nDisallow: /",
    }
    expect(scraping, dict.fromkeys(later, ("ok", 2, "")))
    site.routes |= {f"/{name}": reply for name, reply in later.items()}
    for _ in range(4):
        scraping.run()
    expected = dict.fromkeys(later, ("incomplete", 2, "no longer leads to this board"))
    for _ in range(2):
        expect(scraping, expected | {"new-board": ("failed", 2, "503"), "down": ("ok", 2, "")})


@pytest.mark.slow
def test_an_empty_board_counts_only_if_the_page_sends_its_readers_there(scraping, site):
    login, doubted = LINK.format("empty", "Applicant login"), ("incomplete", 0, "only mentions")
    vendor = f'<a href="{OTHER_VENDOR}">Join the team</a>'
    cases = {
        "footer": (f"<p>We need a welder.</p><footer>{login}</footer>", doubted),
        "login": (f"<p>We need a welder. {login}</p>", doubted),
        "other-vendor": (f"{vendor}<footer>{login}</footer>", doubted),
        "says-so": (f"<p>There are no open positions.</p><footer>{login}</footer>", ("ok", 0, "")),
        "way": (LINK.format("empty", "See our jobs"), ("ok", 0, "greenhouse:empty")),
    }
    site.routes = {f"/{name}": page(f"<h1>Careers</h1>{html}") for name, (html, _) in cases.items()}
    site.routes[greenhouse_api("empty")] = greenhouse()
    for _ in range(2):
        expect(scraping, {name: case[1] for name, case in cases.items()})


def test_a_list_is_followed_to_the_highest_page_that_it_names(scraping, site):
    links = "".join(f'<a href="?page={n}">{n}</a>' for n in (1, 2, 3))
    pager = f'<nav class="pagination">{links}</nav>'
    sizes = '<a href="?page=2&n=5" rel="next">Next</a><a href="?page=1&n=50">50</a>'

    def part(number, after=""):
        return listing(range(5 * number, 5 * number + 5), after)

    one, two = part(1, pager), part(2, pager)
    bare = [part(n, NEXT.format(n + 1)) for n in (1, 2)]
    stated = [part(n, f"<p>Page {n} of 3</p>{NEXT.format(n + 1)}") for n in (1, 2)]
    short, whole = ("incomplete", 10, "has 3 pages and gave 2"), ("ok", 15, "")
    cases = {
        "whole": ([one, two, part(3, pager)], whole),
        "blank": ([one, two, listing([], pager)], short),
        "sign-in": ([*stated, page("<h1>Please sign in to continue</h1>")], short),
        "no-jobs": ([one, page("<p>No jobs found.</p>")], ("incomplete", 5, "has 3 pages")),
        "first-again": ([one, two, one], ("incomplete", 10, "repeats an earlier page")),
        "bare-first-again": ([*bare, bare[0]], ("incomplete", 10, "repeats an earlier page")),
        "last-again": ([*bare, bare[1]], ("ok", 10, "")),
        "wraps": ([one, two, part(3, pager + NEXT.format(4)), one], whole),
        "pager-once": ([one, part(2), part(3)], whole),
        "count-once": ([part(1, '<div data-total-pages="3"></div>'), part(2), part(3)], whole),
        "page-size": ([part(1, sizes), part(2)], ("ok", 10, "")),
    }
    for name, (pages, _) in cases.items():
        site.routes[f"/{name}"] = lambda request, pages=pages: pages[number_of(request) - 1]
    expect(scraping, {name: case[1] for name, case in cases.items()})


@pytest.mark.slow
def test_a_long_list_closes_only_what_two_reads_in_a_row_lack(scraping, site):
    jobs, shifts_at = list(range(440)), []

    def answer(request):
        offset = request.json["offset"]
        if offset in shifts_at:
            shifts_at.clear()
            jobs[:] = [*jobs[1:], 440]
        rows = [{"title": f"Welder {n}", "externalPath": f"/job/Oslo/Welder_R{n}"} for n in jobs]
        return {"total": len(jobs), "jobPostings": rows[offset : offset + 20]}

    def still_open():
        found = scraping.read("https://big.wd1.myworkdayjobs.com/All")
        assert found.outcome == "ok", found.detail
        return {int(posting.title.split()[-1]) for posting in found.postings}

    site.routes["https://big.wd1.myworkdayjobs.com/wday/cxs/big/All/jobs"] = answer
    assert still_open() == set(range(440))
    shifts_at.append(200)
    assert still_open() == set(range(441))
    assert still_open() == set(range(441))
    jobs.append(441)  # A list that never holds still closes postings too.
    assert still_open() == set(range(1, 442))


def test_a_posting_of_the_last_read_is_spared_though_its_time_was_rounded_down():
    read_at = 1_800_000_000.0000004
    judgement = Judgement(Outcome.OK, "", CompanyHistory(), closes=True, spares_seen_since=read_at)
    assert not judgement.closes_posting(round(read_at, 6))
    assert judgement.closes_posting(read_at - 1)


def test_a_users_board_that_names_a_next_page_is_followed_or_doubted(scraping, site):
    scraping.project.plug_in("boards", "own = own_board:Own")
    scraping.project.write("site/own_board.py", OWN_BOARD)
    # The pages' rows, their totals, and whether the board always names a next page.
    cases = {
        "gap": (["ab", "", "", "", "cd"], [], False, ("ok", 4, "")),
        "repeats": (["ab", "cd", "cd", "ef"], [], False, ("incomplete", 4, "page 3 adds nothing")),
        "zero-first": (["", "ab"], [0, 2], False, ("ok", 2, "")),
        "zero-always": ([], [0] * 20, True, ("ok", 0, "")),
        "always-next": (["ab"], [], True, ("ok", 2, "8 empty pages in a row")),
    }
    for name, case in cases.items():

        def answer(request, case=case):
            pages, totals, endless, _ = case
            number, base = number_of(request), request.url.partition("?")[0]
            following = f"{base}?page={number + 1}" if endless or number < len(pages) else None
            total = totals[number - 1] if totals else None
            return [list("".join(pages[number - 1 : number])), total, following]

        site.routes[f"https://api.own.example/{name}"] = answer
    expect(scraping, {name: case[3] for name, case in cases.items()}, "https://own.example/{}")


@pytest.mark.slow
def test_a_session_id_in_the_lists_own_address_does_not_keep_postings_open(scraping, site):
    layouts = {"asp": "/(S({}))/careers", "java": "/careers;jsessionid={}", "own": "/s/{}/careers"}
    for count in (6, 5):
        for name, layout in layouts.items():
            path = layout.format(f"a1{secrets.token_hex(8)}")
            site.routes |= {f"/{name}": redirect(path), path: listing(range(count))}
        expect(scraping, dict.fromkeys(layouts, ("ok", count, "")))
