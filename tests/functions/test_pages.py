"""`python` jobs with `browser = true`, on real Chromium."""

import os

import pytest

from tests.functions.page_trial import run_trial, shop
from tests.helpers import ROOT, blocks

PAGES = int(os.environ.get("STEPCLOCK_TRIAL_PAGES", 8))


@pytest.mark.timeout(900)
@pytest.mark.parametrize("flavour", ["sync", pytest.param("async", marks=pytest.mark.slow)])
def test_only_the_pages_that_ruin_the_browser_fail(project, flavour):
    run_trial(project, flavour, PAGES, faults=max(PAGES // 50, 1), width=1 if PAGES < 50 else 2)


def test_the_readmes_page_check(project):
    project.write_files_of(ROOT / "README.md")
    [job] = [text for _, _, text in blocks(ROOT / "README.md") if "[jobs.prices]" in text]
    project.configure(job)
    with shop() as site:
        table = (project.path / "urls.csv").read_text()
        project.write("urls.csv", table.replace("https://shop.example", site))
        done = project.cli("run", "prices")
    assert done.returncode == 0, done.stdout + done.stderr
    header, row = project.cli("results", "export", "prices", "--format", "csv").stdout.splitlines()
    assert header == "item,value,run,stored_at,last_outcome"
    assert row.startswith('Kettle,"{""price"": ""log in first""}",1,')
