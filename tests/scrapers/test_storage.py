"""What is stored and shown: tokens, evidence, large catalogs, long lists and retention."""

import contextlib
import secrets
import sqlite3
import time

import pytest
import sqlalchemy as sa

import supervisor
from scrapers.catalog.packing import ROWS_PER_PIECE
from scrapers.postings.companies import ROWS_PER_STEP
from scrapers.postings.queries import ROWS_PER_PAGE
from scrapers.postings.retention import DELETED_PER_STEP
from scrapers.postings.since import parse_since
from scrapers.postings.tables import companies, postings
from tests.scrapers.sites import listing, page

DAY = 86400


def connect(project):
    return supervisor.connect(supervisor.load_config(project.path / "stepclock.toml"), write=True)


def fill(project, name, count, job="jobs", **values):
    """Store a company with `count` postings."""
    company = {"job": job, "name": name, "url": "", "country": "", "listed": True}
    posting = {"title": "Cook", "url": "u" * 200, "first_seen": 1.0, "last_seen": 1.0} | values
    with connect(project) as connection:
        added = companies.insert().values(**company, open_postings=count, failure_streak=0)
        (id,) = connection.execute(added).inserted_primary_key
        rows = [posting | {"company_id": id, "key": str(n)} for n in range(count)]
        connection.execute(postings.insert(), rows)


def test_a_token_in_every_link_closes_and_adds_nothing(scraping, site):
    links = {
        "query": "/career?company=acme&amp;career_job_req_id={id}&amp;_s.crb={token}",
        "segment": "/{token}/jobs/{id}",
        "parameter": "/jobs/{id};t={token}",
        "fragment": "/jobs/{id}#t={token}",
        "subdomain": "http://{token}.acme.example/jobs/{id}",
    }
    jobs = dict(enumerate(["Data Analyst", "Sales Manager", "Sales Manager", "Designer"], 4100))

    def careers(request):
        link, token = links[request.url[1:]], secrets.token_hex(8)
        cards = (f'<li><a href="{link.format(id=n, token=token)}">{jobs[n]}</a>' for n in jobs)
        return page(f"<h1>Open positions</h1><ul>{''.join(cards)}</ul>")

    def stored():
        assert {item["outcome"] for item in scraping.run().values()} == {"ok"}
        found = scraping.postings("--all")
        return {
            name: [(row["id"], bool(row["closed_at"])) for row in found[name]] for name in links
        }

    site.routes |= {f"/{name}": careers for name in links}
    scraping.prepare({name: f"/{name}" for name in links})
    first = stored()
    assert stored() == first
    jobs[4200] = jobs.pop(4101)
    for name, rows in stored().items():
        assert [id for id, _ in rows[:4]] == [id for id, _ in first[name]]
        assert [closed for _, closed in rows] == [False, True, False, False, False]


def test_the_evidence_of_the_last_read_is_shown(any_scraping, site):
    scraping, cli = any_scraping, any_scraping.project.cli
    site.routes["/careers"] = listing([1, 2, 3])
    scraping.prepare({"Acme": "/careers"})
    scraping.run()
    evidence = scraping.companies()["Acme"]["evidence"]
    assert (evidence["is_jobs"], evidence["is_whole"]) == ("page_signs", "only_page")
    assert "whole: the page has no pager" in cli("companies").stdout
    if not scraping.project.database:
        assert scraping.project.json("scrape", f"{site.url}/careers")["evidence"] == evidence
        assert "evidence: jobs: " in cli("scrape", f"{site.url}/careers").stdout
    site.routes.clear()
    scraping.project.cli("run", "jobs")
    assert scraping.companies()["Acme"]["evidence"] is None


def test_a_guessed_encoding_is_named_until_the_key_sets_it(scraping, site):
    project = scraping.project
    site.routes["/careers"] = listing([1, 2, 3])
    for setting, warned in (('encoding = "cp1250"', False), ("", True)):
        scraping.prepare({}, job=setting)
        catalog = f"name,url\nČEZ,{site.url}/careers\n"
        (project.path / "companies.csv").write_bytes(catalog.encode("cp1250"))
        names, checked = scraping.run(), project.cli("check")
        for shown in (checked.stdout + checked.stderr, project.log()):
            assert ("assumed to be cp125" in shown and "`encoding`" in shown) == warned
        assert warned or list(names) == ["ČEZ"]
    scraping.prepare({}, job='encoding = "latin-99"')
    assert 'encoding "latin-99" is unknown' in project.cli("check").stderr


@pytest.mark.slow
def test_a_catalog_of_many_pieces(any_scraping, site):
    scraping, count = any_scraping, ROWS_PER_STEP + ROWS_PER_PIECE // 2
    rows, last = {f"c{n}": f"/{n}" for n in range(count)}, f"c{count - 1}"
    site.routes[rows[last]] = listing([1, 2, 3])
    scraping.prepare(rows)
    assert list(scraping.run("--only", last.upper(), "--only", "c1")) == ["c1", last]
    del rows["c0"], rows[f"c{count - 2}"]
    scraping.prepare(rows)
    refused = scraping.project.cli("run", "jobs", "--only", "c1x")
    assert 'no item is named "c1x"; did you mean "c1"' in refused.stdout + refused.stderr
    scraping.run("--only", last)
    assert list(scraping.companies()) == list(rows)


def test_lists_cross_their_pages_in_order_and_cut_long_titles(any_scraping):
    project, sizes = any_scraping.project, {"b": 2 * ROWS_PER_PAGE, "a": ROWS_PER_PAGE + 1}
    any_scraping.prepare({})
    for name, size in sizes.items():
        fill(project, name, size)
    fill(project, "c", 1, title="\u202e" + "x" * 100_000)
    found = [(row["company"], row["id"]) for row in project.json("postings", "list")]
    assert found == sorted(set(found)) and len(found) == sum(sizes.values()) + 1
    lines = project.cli("postings", "list").stdout.splitlines()
    assert len(lines) == len(found) + 1
    assert r"\u202exxx" in lines[-1] and "x…" in lines[-1] and len(lines[-1]) < 400
    exported = project.cli("postings", "export", "--company", "c").stdout
    assert r"\u202e" + "x" * 100_000 in exported and "\u202e" not in exported


def test_a_paused_export_holds_no_snapshot(scraping):
    project = scraping.project
    scraping.prepare({})
    fill(project, "Acme", 10 * ROWS_PER_PAGE)
    export = project.start("postings", "export")
    assert export.stdout.readline().startswith("company,")  # The rest does not fit in the pipe.
    with contextlib.closing(
        sqlite3.connect(project.path / "state/stepclock.db", timeout=20)
    ) as writer:
        with writer:
            writer.execute("UPDATE postings SET title = 'Baker'")
        busy, pages, _ = writer.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    assert (busy, pages, export.poll()) == (0, 0, None)
    assert len(export.stdout.readlines()) == 10 * ROWS_PER_PAGE


def test_closed_postings_are_kept_unless_keep_closed_is_set(any_scraping, site):
    scraping, project, now = any_scraping, any_scraping.project, time.time()

    def counts():
        scraping.run()
        query = sa.select(companies.c.name, sa.func.count()).join_from(companies, postings)
        with connect(project) as connection:
            return dict(connection.execute(query.group_by(companies.c.name)).all())

    site.routes["/careers"] = listing([1, 2, 3])
    scraping.prepare({"Acme": "/careers"})
    fill(project, "open", 2)
    fill(project, "recent", 2, closed_at=now - 29 * DAY)
    fill(project, "another job's", 2, job="other", closed_at=now - 31 * DAY)
    kept = counts()
    fill(project, "old", 2 * DELETED_PER_STEP + 5, closed_at=now - 31 * DAY)
    assert counts() == kept | {"old": 2 * DELETED_PER_STEP + 5}
    scraping.prepare({"Acme": "/careers"}, job='keep_closed = "30d"')
    assert counts() == kept | {"old": 1}  # The highest id stays taken.
    assert project.log().count("step=prune ") == 3
    site.routes["/careers"] = listing([1, 2, 3, 4])
    assert counts() == kept | {"Acme": 4}


@pytest.mark.parametrize(
    ("text", "instant"),
    [
        ("1h30m", 100 * DAY - 5400),
        (" 2 Days", 98 * DAY),
        ("0h", 100 * DAY),
        ("9999w", 0),
        ("1970-01-03", 2 * DAY),
        ("19700103", 2 * DAY),
        ("1970-01-03t01:00+01:00", 2 * DAY),
    ],
)
def test_since_takes_an_age_or_a_date(text, instant):
    assert parse_since(text, now=100 * DAY) == instant


@pytest.mark.parametrize("text", ["2026", "7", "1/2/26", "soon", ""])
def test_since_refuses_what_is_ambiguous(text):
    with pytest.raises(supervisor.InputError, match="neither an age"):
        parse_since(text, now=0)
