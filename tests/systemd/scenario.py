"""Runs inside the throwaway systemd: an operator's first day with the service."""

import importlib.resources
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import requests
import trustme

from stepclock_demo import site
from tests.helpers import ROOT, STEPCLOCK, wait_until

CONFIG = Path("/etc/stepclock/stepclock.toml")
JOBS = """
[jobs.good]
kind = "scrape"
catalog = "good.csv"
every = "2s"

[jobs.hung]
kind = "scrape"
catalog = "hung.csv"
every = "1s"

[clocks]
drain = "1s"
"""
FAR_JOB = """
[cluster]
scheduler = "{address}"
tls_ca = "ca.pem"
tls_cert = "own.pem"

[jobs.far]
kind = "python"
function = "far:act"
browser = true
cluster = true
"""
FAR_FUNCTION = """
import os, pwd

def act(page):
    assert "NOTIFY_SOCKET" not in os.environ
    return page.evaluate("user => user", pwd.getpwuid(os.getuid()).pw_name)
"""


def run(*command, status=0, **options):
    done = subprocess.run(command, cwd="/", capture_output=True, text=True, timeout=100, **options)
    assert status in (None, done.returncode), (command, done.stdout, done.stderr)
    return done.stdout + done.stderr


def as_reader(*args):
    """As a member of the service's group, with read access and nothing more."""
    group = CONFIG.stat().st_gid
    return run(STEPCLOCK, *args, status=None, user=12345, group=12345, extra_groups=[group])


def runs(job):
    return json.loads(as_reader("runs", "--job", job, "--json"))


def of_service(user="stepclock"):
    return [p for p in psutil.process_iter(["username", "cmdline"]) if p.info["username"] == user]


def of_worker(key):
    return run("systemctl", "show", "-P", key, "stepclock-worker").strip()


def renderers():
    return [p for p in of_service() if "--type=renderer" in " ".join(p.info["cmdline"] or [])]


def main_pid():
    return int(run("systemctl", "show", "-P", "MainPID", "stepclock"))


def hanging():
    live = json.loads(as_reader("status", "--json"))["live"]
    return [
        r["id"]
        for r in live
        if r["job"] == "hung" and [i["step"] for i in r["items"]] == ["render"]
    ]


def install():
    prefix = Path(sys.prefix)
    prefix.chmod(0o700)
    assert "cannot run this install" in run(STEPCLOCK, "install", status=1)
    # The overlay takes these changes with it.
    for folder in (prefix, ROOT, *ROOT.parents, *Path(sys.base_prefix).parents):
        folder.chmod(folder.stat().st_mode | 0o005)
    assert "would write" in run(STEPCLOCK, "install", "--dry-run")
    assert not CONFIG.exists()
    run(STEPCLOCK, "install")
    assert run("systemd-analyze", "verify", "stepclock.service") == ""
    print(run("systemd-analyze", "security", "--threshold=30", "stepclock").splitlines()[-1])
    # The real half minute would only make this test longer.
    drop_in = Path("/etc/systemd/system/stepclock.service.d")
    drop_in.mkdir()
    (drop_in / "quick.conf").write_text("[Service]\nWatchdogSec=8\nRestartSec=0\n")
    run("systemctl", "daemon-reload")
    run("systemctl", "start", "stepclock")
    assert "is healthy" in as_reader("status")
    assert "succeeded" in run(STEPCLOCK, "run", "hello")
    assert "Permission denied" in as_reader("run", "hello")


def use_playwrights_browser():
    """As on Ubuntu: the only browser that starts is in the installer's ~/.cache."""
    package = importlib.resources.files("playwright") / "driver/package"
    browsers = json.loads((package / "browsers.json").read_text())["browsers"]
    [revision] = [b["revision"] for b in browsers if b["name"] == "chromium-headless-shell"]
    home = Path(f"~/.cache/ms-playwright/chromium_headless_shell-{revision}").expanduser()
    if not (shell := shutil.which("chromium-headless-shell")):
        return  # So it is already.
    for folder in ("chrome-headless-shell-linux64", "chrome-linux"):  # x86-64 and Arm
        (home / folder).mkdir(parents=True, exist_ok=True)
    shutil.copy(shell, home / "chrome-linux/headless_shell")
    shutil.copy(shell, home / "chrome-headless-shell-linux64/chrome-headless-shell")
    (home / "INSTALLATION_COMPLETE").touch()
    while program := shutil.which("chromium-headless-shell") or shutil.which("chromium"):
        os.remove(program)
    stub = Path("/usr/bin/chromium")
    stub.write_text("#!/bin/sh\necho 'This command requires the chromium snap.' >&2\nexit 1\n")
    stub.chmod(0o755)
    run(STEPCLOCK, "install")
    run("systemctl", "start", "stepclock")
    last = max(r["id"] for r in runs("good"))
    ended = wait_until(
        lambda: [r for r in runs("good") if r["id"] > last and r["status"] != "running"], 60
    )
    assert ended[0]["status"] == "succeeded", as_reader("logs")
    run("systemctl", "stop", "stepclock")


def scrape_on_schedule(address):
    for name, number in (("good", site.SCRIPTED[0]), ("hung", site.HUNG)):
        CONFIG.with_name(f"{name}.csv").write_text(f"name,url\n{name},{address}/company/{number}\n")
    CONFIG.write_text(CONFIG.read_text() + JOBS)
    assert "kept" in run(STEPCLOCK, "install")
    run("systemctl", "reload", "stepclock")
    ended = wait_until(lambda: [r for r in runs("good") if r["status"] != "running"], 60)
    assert ended[0]["status"] == "succeeded", as_reader("logs")
    assert "Backend Engineer" in as_reader("postings", "export", "good", "--format", "csv")
    wait_until(hanging)
    own_namespace = os.readlink(f"/proc/{main_pid()}/ns/pid")
    wait_until(
        lambda: [p for p in renderers() if os.readlink(f"/proc/{p.pid}/ns/pid") != own_namespace]
    )
    wait_until(lambda: "hung" in run("systemctl", "show", "-P", "StatusText", "stepclock"))
    assert list(Path("/var/log/stepclock").glob("*.log"))


def freeze():
    [number], frozen, before = wait_until(hanging, 60), main_pid(), of_service()
    os.kill(frozen, signal.SIGSTOP)
    wait_until(lambda: main_pid() not in (0, frozen), 60)
    assert [process for process in before if process.is_running()] == []
    wait_until(
        lambda: json.loads(as_reader("show", str(number), "--json"))["status"] == "interrupted"
    )
    assert "watchdog" in run("journalctl", "-u", "stepclock").lower()
    assert wait_until(hanging, 60) != [number]


def add_the_panel():
    token_file = CONFIG.with_name("web-environment")
    said = run(STEPCLOCK, "install", "--web")
    [token] = re.findall(r"(?m)^STEPCLOCK_WEB_TOKEN=(.{32,})", token_file.read_text())
    assert token not in said and token_file.stat().st_mode & 0o077 == 0
    assert run("systemd-analyze", "verify", "stepclock-web.service") == ""
    print(run("systemd-analyze", "security", "--threshold=25", "stepclock-web").splitlines()[-1])
    run("systemctl", "start", "stepclock-web")
    with requests.Session() as client:
        client.trust_env, url = False, "http://127.0.0.1:8400"
        assert client.get(f"{url}/api/v1/status", timeout=60).status_code == 401
        client.headers["Authorization"] = f"Bearer {token}"
        number = client.post(f"{url}/api/v1/jobs/hello/runs", timeout=60).json()["id"]
        wait_until(lambda: "stepclock works" in client.get(f"{url}/runs/{number}", timeout=60).text)
    run("systemctl", "stop", "stepclock-web")
    assert run("systemctl", "show", "-P", "Result", "stepclock-web") == "success\n"


def add_a_worker():
    """It joins over TLS, with files from a folder that its unit cannot see."""
    folder, address = Path("/root/certificates"), "tls://127.0.0.1:8786"
    folder.mkdir(0o700)
    authority, ca, own = trustme.CA(), folder / "ca.pem", folder / "own.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("any").private_key_and_cert_chain_pem.write_to_path(own)
    name = 'w "1" $HOME 100%'
    run(
        STEPCLOCK, "install", "--worker", address, "--name", name, "--tls-ca", ca, "--tls-cert", own
    )
    assert CONFIG.with_name("worker-tls-cert.pem").stat().st_mode & 0o027 == 0
    assert run("systemd-analyze", "verify", "stepclock-worker.service") == ""
    print(run("systemd-analyze", "security", "--threshold=30", "stepclock-worker").splitlines()[-1])
    run("systemctl", "start", "stepclock-worker")
    wait_until(lambda: "waiting for the scheduler" in of_worker("StatusText"))
    pinged = of_worker("WatchdogTimestampMonotonic")

    dask = [Path(STEPCLOCK).with_name("dask"), "scheduler", "--host", address, "--no-dashboard"]
    dask += ["--dashboard-address", "127.0.0.1:0", "--tls-ca-file", ca, "--tls-cert", own]
    scheduler = subprocess.Popen(dask, cwd=folder, stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: "joined the scheduler" in of_worker("StatusText"), 60)
        (folder / "far.py").write_text(FAR_FUNCTION)
        (folder / "far.toml").write_text(FAR_JOB.format(address=address))
        far = [STEPCLOCK, "-c", folder / "far.toml"]
        assert f"on worker {name}" in run(*far, "run", "far")
        assert "stepclock-worker" in run(*far, "results", "export", "far")
        assert of_worker("WatchdogTimestampMonotonic") != pinged
        assert of_service("stepclock-worker")
        run("systemctl", "stop", "stepclock-worker")
    finally:
        scheduler.kill()
    assert of_service("stepclock-worker") == []
    assert (of_worker("Result"), of_worker("NRestarts")) == ("success", "0")


def stop():
    run("systemctl", "stop", "stepclock")
    assert of_service() == []
    assert run("systemctl", "show", "-P", "Result", "stepclock") == "success\n"
    assert runs("hung")[0]["status"] == "cancelled"
    assert "is down" in as_reader("status")
    assert "sudo -u stepclock" in run(STEPCLOCK, "run", "hello", status=1)


if __name__ == "__main__":
    # It changes the system, so it must never run outside the overlay.
    assert b"container=test" in Path("/proc/1/environ").read_bytes(), "use scripts/in-systemd"
    try:
        with site.serving() as address:
            install()
            scrape_on_schedule(address)
            freeze()
            add_the_panel()
            stop()
            use_playwrights_browser()
            add_a_worker()
    except AssertionError:
        print(run("journalctl", "-u", "stepclock*", "-n", "40"))
        raise
