"""The package as users get it: built, and installed outside the checkout."""

import subprocess
import sys
import sysconfig
from itertools import takewhile
from pathlib import Path

import pytest
from requests import Session

from tests.helpers import ROOT


@pytest.mark.timeout(300)
@pytest.mark.slow
def test_the_demo_and_the_unit_work_from_a_wheel(project):
    home = project.path / "elsewhere"
    python, stepclock = home / "bin/python", home / "bin/stepclock"

    def run(*command):
        done = subprocess.run(
            command, cwd=project.path, env=project.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--no-isolation", "--wheel", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", home)
    [wheel] = project.path.glob("dist/*.whl")
    run(
        sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", "--no-index", wheel
    )
    # The dependencies are borrowed. A plain path entry does not bring in the editable checkout.
    [packages] = home.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert Path(run(python, "-c", "import scrapers; print(scrapers.__file__)")).is_relative_to(home)

    options = {"cwd": project.path, "env": project.env, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([stepclock, "demo", "--web"], **options) as demo, Session() as client:
        try:
            shown = "".join(takewhile(lambda line: "Ctrl-C ends" not in line, demo.stdout))
            client.trust_env, panel = False, shown.splitlines()[0].split()[-1]
            assert "Fjord Foods GmbH" in client.get(f"{panel}runs/1", timeout=60).text
            for view, text in {
                "germany/companies": "Read again: Fjord Foods GmbH",
                "germany/postings": "Senior Backend Engineer",
                "germany/changes": "Platform Engineer",
                "sizes/results": "has_scripts",
                "levels/labels": "technical",
                "ingredients/terms": "dried milk",
            }.items():
                assert text in client.get(f"{panel}jobs/{view}", timeout=60).text
            assert client.get(f"{panel}assets/panel.css", timeout=60).status_code == 200
        finally:
            demo.terminate()
        shown += demo.stdout.read()
    assert demo.returncode == 0, shown
    assert "97 ok, 1 timed_out" in shown
    assert 'Fjord Foods GmbH: step "render" timed out after 6000 ms' in shown
    assert "Platform Engineer" in shown and "Marketing Intern" not in shown
    assert "stepclock is healthy" in shown
    assert "0 leftover processes, 0 temp files" in shown
    units = run(stepclock, "install", "--user", "--web", "--dry-run")
    assert f"ExecStart={stepclock} serve" in units and f"ExecStart={stepclock} web" in units
