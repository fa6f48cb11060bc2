"""`make` builds its environment with the Python that the manual installs with."""

import os
import shutil
import subprocess

import pytest

from tests.helpers import ROOT

SYSTEM = "/usr/bin/python3"
WHICH = "import sys; print(sys.base_prefix, sys.version)"
USABLE = "import ensurepip, sys; sys.exit(sys.version_info < (3, 11))"


@pytest.mark.skipif(
    not os.path.exists(SYSTEM) or subprocess.run([SYSTEM, "-c", USABLE]).returncode,
    reason=f"{SYSTEM} cannot make an environment for stepclock",
)
@pytest.mark.slow
def test_an_environment_of_another_python_is_made_again(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "extra.mk").write_text("environment: $(VENV)\n")
    # Another Python is first on PATH, and has left an environment.
    for name in (".venv/bin/python", ".venv/bin/pip", "other/python3"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("#!/bin/sh\necho /opt/other 3.99\n")
        (tmp_path / name).chmod(0o755)
    env = {"PATH": f"{tmp_path}/other:{os.environ['PATH']}"}

    def make():
        command = ["make", "-f", "Makefile", "-f", "extra.mk", "environment"]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert f"Making .venv with {SYSTEM}" in make()
    made = subprocess.check_output([tmp_path / ".venv/bin/python", "-c", WHICH])
    assert made == subprocess.check_output([SYSTEM, "-c", WHICH])
    assert "Making" not in make()
