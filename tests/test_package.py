"""The package as users get it: built, and installed outside the checkout."""

import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.helpers import ROOT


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

    shown = run(stepclock, "demo")
    assert "97 ok, 1 timed_out" in shown
    assert 'Fjord Foods GmbH: step "render" timed out after 6000 ms' in shown
    assert "Platform Engineer" in shown and "Marketing Intern" not in shown
    assert "stepclock is healthy" in shown
    assert "0 leftover processes, 0 temp files" in shown
    assert f"ExecStart={stepclock} serve" in run(stepclock, "install", "--user", "--dry-run")
