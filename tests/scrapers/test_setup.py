"""`check`, `doctor`, a dry run, `scrape URL`, and finding and sandboxing the browser."""

import os

import pytest

import supervisor
from supervisor.browser import launch
from supervisor.browser.finding import candidate_programs
from supervisor.browser.settings import BrowserSettings
from tests.scrapers.here import chromium_on_path
from tests.scrapers.sites import LONG_CLOCKS, listing

NOBODY = 65534


def job_of(scraping):
    return supervisor.load_job(
        supervisor.load_config(scraping.project.path / "stepclock.toml"), "jobs"
    )


def test_clocks_left_out_fit_inside_those_that_are_set(scraping):
    scraping.prepare({"Acme": "/"}, head='[clocks]\nbrowser = "5s"')
    clocks = {rung.name: rung.seconds for rung in job_of(scraping).ladder()}
    assert clocks == {"http": 3.2, "render": 4, "browser": 5, "company": 300, "run": 2700}

    scraping.prepare({"Acme": "/"}, head='[clocks]\nhttp = "20s"\ncompany = "10s"')
    with pytest.raises(supervisor.ConfigError, match="smallest value that would do is 21s"):
        job_of(scraping)


def test_check_and_a_dry_run_name_bad_rows_and_fetch_nothing(scraping, site):
    scraping.prepare({"Acme": "/", "Bad": "ftp://x", "Board": "jobs.lever.co/acme"})
    job = job_of(scraping)
    (warning,) = job.check()
    assert "line 3" in warning
    assert job.dry_run({"only": ["board"]}).splitlines()[0] == "Board: lever:acme"
    assert not site.connections


def test_check_names_a_filter_that_a_board_does_not_apply(scraping):
    board = "https://jobs.ashbyhq.com/{}?locationId=7"
    rendered = {"url": board.format("beta"), "browser": "yes"}
    scraping.prepare({"Acme": board.format("acme"), "Beta": rendered, "Own": "/?locationId=7"})
    (warning,) = job_of(scraping).check()
    assert "Acme: the whole board is read, without the address's filter (locationId)" in warning


def test_check_warns_of_caps_that_no_browser_fits_in(scraping):
    scraping.prepare({"Acme": "/"}, head="[limits]\nthreads = 10")
    (warning,) = job_of(scraping).check()
    assert "with 10 threads" in warning


def test_a_missing_catalog_fails_the_run_and_says_so(scraping):
    scraping.prepare({"Acme": "/"})
    (scraping.project.path / "companies.csv").unlink()
    run = scraping.project.json("run", "jobs")
    assert (run["status"], "companies.csv" in run["reason"]) == ("failed", True)


def test_doctor_starts_the_browser_under_a_clock(scraping):
    scraping.prepare({"Acme": "/"}, LONG_CLOCKS)
    assert [(f.subject, f.ok) for f in job_of(scraping).diagnose()] == [
        ("catalog", True),
        ("browser", True),
    ]
    scraping.project.write("stuck", "#!/bin/sh\nsleep 100\n").chmod(0o755)
    scraping.prepare({"Acme": "/"}, '[clocks]\nrender = "3s"', 'chromium = "./stuck"')
    assert 'step "launch" timed out' in job_of(scraping).diagnose()[1].detail


def test_scrape_shows_what_it_found_and_how(project, site):
    site.routes["/"] = listing([1, 2, 3])
    result = project.cli("scrape", site.url)
    assert result.returncode == 0, result.stderr
    for text in ("Software Engineer 3", "ok: 3 postings via page", "reader: links"):
        assert text in result.stdout
    refused = project.cli("scrape", "file:///etc/hostname")
    assert (refused.returncode, "not an http or https URL" in refused.stderr) == (2, True)


def test_the_headless_shell_is_preferred(tmp_path, monkeypatch):
    for name in ("chromium", "chromium-headless-shell"):
        (tmp_path / name).touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    shell, full = str(tmp_path / "chromium-headless-shell"), str(tmp_path / "chromium")
    assert candidate_programs(None) == [shell, None, full]
    assert candidate_programs("chromium") == [full]


def test_a_browser_that_does_not_start_is_passed_over(scraping, monkeypatch, tmp_path):
    real, folder = chromium_on_path(), tmp_path / "bin"
    folder.mkdir()
    (folder / "chromium").write_text("#!/bin/sh\necho requires the chromium snap >&2; exit 1\n")
    (folder / "chromium").chmod(0o755)
    path = os.environ["PATH"]
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    scraping.prepare({"Acme": "/"}, LONG_CLOCKS)
    refused = job_of(scraping).diagnose()[1]
    assert "requires the chromium snap" in refused.detail
    assert "playwright install" in refused.remedy

    (folder / "google-chrome").write_text(f'#!/bin/sh\nPATH={path} exec {real} "$@"\n')
    (folder / "google-chrome").chmod(0o755)
    found = job_of(scraping).diagnose()[1]
    assert (found.ok, found.detail.split()[0]) == (True, str(folder / "google-chrome"))


def test_with_no_browser_anywhere_the_advice_says_how_to_get_one(scraping, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    scraping.prepare({"Acme": "/"})
    assert "playwright install" in job_of(scraping).diagnose()[1].remedy


def test_anyone_but_root_gets_the_sandbox_or_advice(temp):
    """The stand-in browser fails as Chromium does on such a host, unless it is told not to try."""
    browser = temp / "browser"
    browser.write_text(
        '#!/bin/sh\ncase "$*" in *--no-sandbox*) echo unsandboxed >&2;;\n'
        '*) echo "FATAL: No usable sandbox!" >&2;; esac; exit 1\n'
    )
    browser.chmod(0o755)

    def probe(sandbox):
        os.geteuid = lambda: NOBODY
        launch.probe(BrowserSettings(str(browser), sandbox))

    with supervisor.Executor(2, timeout=150) as executor:
        on, off = (executor.submit(probe, sandbox) for sandbox in (True, False))
    assert isinstance(on.exception(), supervisor.HostError)
    assert "sandbox = false" in str(on.exception())
    assert "unsandboxed" in str(off.exception())
