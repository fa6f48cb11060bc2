import os
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

needs_systemd = pytest.mark.skipif(
    not shutil.which("systemd-analyze"), reason="systemd is not installed"
)


@needs_systemd
@pytest.mark.skipif(os.geteuid() != 0, reason="booting a throwaway systemd takes root")
@pytest.mark.timeout(300)
def test_install_scrape_watchdog_and_stop_under_a_real_systemd(project):
    boot = ROOT / "scripts/in-systemd"
    if (tried := subprocess.run([boot, "true"], capture_output=True, text=True)).returncode:
        pytest.skip(f"systemd cannot be booted here: {tried.stderr}")
    command = [boot, sys.executable, "-m", "tests.systemd.scenario"]
    done = subprocess.run(command, cwd=ROOT, env=project.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@needs_systemd
def test_a_user_install_is_valid_and_keeps_its_configuration(project):
    project.env |= {
        "XDG_CONFIG_HOME": f"{project.path}/my config",
        "XDG_STATE_HOME": str(project.path),
    }
    project.env |= {"XDG_RUNTIME_DIR": str(project.temp), "DBUS_SESSION_BUS_ADDRESS": ""}
    config = project.path / "my config/stepclock/stepclock.toml"
    assert project.cli("install", "--user", "--web").returncode == 0
    assert project.cli("-c", config, "run", "hello").returncode == 0
    config.write_text("# mine")
    tokens = config.with_name("web-environment").read_text()
    assert "stepclock-web.service" in project.cli("install", "--user").stdout
    assert config.with_name("web-environment").read_text() == tokens
    assert config.read_text() == "# mine"
    unit = project.path / "my config/systemd/user/stepclock.service"
    assert project.cli("install", "--user", "--worker", "127.0.0.1", "--children=2").returncode == 0
    web, worker = unit.with_stem("stepclock-web"), unit.with_stem("stepclock-worker")
    assert " worker 127.0.0.1 --children=2\n" in worker.read_text()
    verify = ["systemd-analyze", "--user", "verify", unit, web, worker]
    done = subprocess.run(verify, env=project.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "User=" not in unit.read_text() + worker.read_text()
