"""Edited catalogs and renamed jobs in real runs, on the state that the release wrote too."""

import contextlib
import signal
import sqlite3

import psycopg
import pytest

import supervisor
from tests.helpers import wait_until
from tests.release.state import query, released  # noqa: F401
from tests.scrapers.sites import listing

POSTINGS = "SELECT id, company_id, title, first_seen, closed_at FROM postings ORDER BY id"
LISTED = "SELECT id, job, name FROM companies WHERE listed ORDER BY id"
EDITED = """company_id,name,careers_url,ats_url,country
5,Acme,http://gone.example/namesake,,Germany
1,Acme,https://job-boards.greenhouse.io/acme,,Germany
2,Globex,http://initech.example/jobs,https://jobs.lever.co/initech,DE
3,Initech,http://globex.example/careers,,Germany
"""


def warnings_of(path, job):
    return supervisor.load_job(supervisor.load_config(path / "stepclock.toml"), job).check()


def rename_job(path, new):
    config = path / "stepclock.toml"
    config.write_text(config.read_text().replace("[jobs.germany]", new))


def test_released_postings_keep_their_ids_through_a_renamed_job_and_edits(released):  # noqa: F811
    before = query(released, POSTINGS)
    rename_job(released.path, "[jobs.europe]")
    if not released.database:
        (hint,) = warnings_of(released.path, "europe")
        assert 'set renamed_from = "germany"' in hint
        assert "catalog_id" not in query(released, "SELECT * FROM companies")[0]
    released.configure()
    rename_job(released.path, '[jobs.europe]\nrenamed_from = "germany"')
    (released.path / "companies.csv").write_text(EDITED)
    run = released.json("run", "europe", status=1)
    assert run["counts"]["ok"] == 3
    assert query(released, POSTINGS) == before
    assert [tuple(row.values()) for row in query(released, LISTED)] == [
        (1, "europe", "Acme (job-boards.greenhouse.io/acme)"),
        (2, "europe", "Globex"),
        (3, "europe", "Initech"),
        (5, "europe", "Acme"),
    ]


def test_a_query_under_a_job_that_is_renamed_first_and_told_so_later(scraping, site):
    project = scraping.project
    site.routes |= {"/a": listing([1, 2, 3]), "/b": listing([4, 5, 6])}
    with contextlib.closing(sqlite3.connect(project.path / "crm.db", timeout=30)) as crm, crm:
        crm.execute("CREATE TABLE firms (id, company, careers_url, owner)")
        crm.execute("INSERT INTO firms VALUES (1, 'Acme', ?, NULL)", [f"{site.url}/a"])
    keys = 'kind = "scrape"\ndatabase = "sqlite:///crm.db"\nquery = "SELECT * FROM firms{}"\n'
    project.configure("[jobs.old]\n" + keys.format(""))
    assert warnings_of(project.path, "old") == ["query: columns that are ignored: owner"]
    assert project.json("run", "old")["status"] == "succeeded"
    job = "[jobs.jobs]\n" + keys.format(f" UNION SELECT 2, 'Beta', '{site.url}/b', NULL")
    project.configure(job)
    scraping.run()
    assert 'set renamed_from = "old"' in project.log()
    project.configure(job + 'renamed_from = "old"')
    scraping.run()
    ids = {name: [row["id"] for row in rows] for name, rows in scraping.postings().items()}
    assert (list(ids), ids["Acme"]) == (["Acme", "Beta"], [1, 2, 3])
    feed = [(c["event"], c["posting"]["id"]) for c in project.json("postings", "changes", "jobs")]
    assert feed == [("new", n) for n in ids["Acme"]] + [("reopened", n) for n in ids["Beta"]]


def test_data_is_not_moved_under_the_old_names_live_run(scraping, site):
    project = scraping.project
    site.routes["/a"] = site.hang
    scraping.prepare({"Acme": "/a"}, '[clocks]\nhttp = "100s"')
    service = project.serve()
    project.start("run", "jobs")
    wait_until(lambda: site.asked("/a"), 60)
    (old,) = wait_until(lambda: project.snapshot()["live"])
    project.configure(
        '[jobs.new]\nkind = "scrape"\ncatalog = "companies.csv"\nrenamed_from = "jobs"'
    )
    service.send_signal(signal.SIGHUP)
    wait_until(lambda: "new" in [job["name"] for job in project.snapshot()["jobs"]])
    site.routes["/a"] = listing([1, 2, 3])
    new = project.start("run", "new")
    wait_until(lambda: 'waiting for the run of "jobs"' in project.log(), 60)
    assert "moved 1 companies" not in project.log()
    project.cli("cancel", old["id"])
    assert new.wait(60) == 0 and "moved 1 companies" in project.log()


def test_a_sigkill_in_the_middle_of_a_large_edit(scraping, site, postgres):
    project, count = scraping.project, 1500
    project.database = postgres.new_database()
    site.routes["/0"] = listing([1, 2, 3])
    scraping.prepare({f"c{n}": f"/{n}" for n in range(count)})
    scraping.run("--only", "c0")
    scraping.prepare({f"c{(n + 1) % count}": f"/{n}" for n in range(count)})
    url = project.database.replace("+psycopg", "")
    with psycopg.connect(url, connect_timeout=30) as blocker:
        blocker.execute("SELECT 1 FROM companies WHERE id = %s FOR UPDATE", [count])
        run = project.start("run", "jobs", "--only", "c1")
        wait_until(lambda: query(project, "SELECT 1 FROM companies WHERE name LIKE '%former%'"), 60)
        run.kill()
        run.wait(30)
    assert len(query(project, "SELECT number FROM catalog_steps")) == 3
    scraping.run("--only", "c1")
    names = [(row["id"], row["name"]) for row in query(project, LISTED)]
    assert names == [(n + 1, f"c{(n + 1) % count}") for n in range(count)]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('catalog = "c"\nrenamed_from = "b"', "still a job in this file"),
        ('catalog = "c"\nrenamed_from = "old"', "only one job can be"),
        ('catalog = "c"\nquery = "SELECT 1"', "set either catalog, or query"),
        ('query = "SELECT 1"', "query goes with one of database and database_env"),
    ],
)
def test_keys_that_do_not_go_together(project, keys, message):
    other = '[jobs.b]\nkind = "scrape"\ncatalog = "c"\nrenamed_from = "old"'
    project.configure(f'{other}\n[jobs.a]\nkind = "scrape"\n{keys}')
    with pytest.raises(supervisor.ConfigError, match=message):
        warnings_of(project.path, "a")
