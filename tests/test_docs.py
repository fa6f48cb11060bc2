"""The docs' examples run as they stand."""

import re
import subprocess
import sys

import pytest

from tests.helpers import ROOT, blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_file_passes_check_and_each_program_runs(project, page):
    project.write_files_of(page)
    for language, _, text in blocks(page):
        if language == "toml":
            project.configure(text)
            done = project.cli("check")
        elif language == "python":
            command = [sys.executable, project.write("example.py", text)]
            done = subprocess.run(
                command, cwd=project.path, env=project.env, capture_output=True, text=True
            )
        else:
            continue
        assert done.returncode == 0, text + done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", path.read_text())
            assert anchor in [
                re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles
            ]


def test_the_example_job_kind_works(project):
    project.write_files_of(ROOT / "docs/python.md")
    project.plug_in(entry="sizes = sizes:SizesJob")
    project.env["PYTHONPATH"] += f":{project.path}"
    project.write("five", "12345")
    project.configure('[jobs.a]\nkind = "sizes"\nfiles = ["five", "missing"]')
    five, missing = project.json("run", "a")["items"]
    assert (five["detail"], missing["outcome"]) == ("5 bytes", "failed")
