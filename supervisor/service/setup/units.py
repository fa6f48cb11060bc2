"""The text of systemd's units: those of `systemd/`, fitted to this install."""

import glob
import importlib.resources
import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path

from supervisor.config.file import SYSTEM_FILE
from supervisor.errors import InputError

UNIT = "stepclock.service"
WEB_UNIT = "stepclock-web.service"
WORKER_UNIT = "stepclock-worker.service"
SHIPPED_PROGRAM = "/opt/stepclock/bin/stepclock"
SHIPPED_SCHEDULER = "tcp://127.0.0.1:8786"
# ProtectHome and PrivateTmp make these folders look empty to the service.
HIDDEN = ("/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/")


def shipped(name: str) -> str:
    """The text of a file of `systemd/`, from the checkout or from the wheel."""
    checkout = Path(__file__).parents[3] / "systemd" / name
    packaged = importlib.resources.files("stepclock_systemd") / name
    return (checkout if checkout.exists() else packaged).read_text()


def system_unit(name: str, program: Path) -> str:
    unit = shipped(name).replace(SHIPPED_PROGRAM, _quoted(program))
    homes = {sys.prefix, sys.base_prefix, str(Path(__file__).parents[3])}
    if name != WEB_UNIT and (browsers := _playwright_browsers()):
        homes.add(str(browsers))
        setting = _quoted(f"PLAYWRIGHT_BROWSERS_PATH={browsers}")
        unit = unit.replace("EnvironmentFile=", f"Environment={setting}\nEnvironmentFile=")
    if hidden := sorted(home for home in homes if home.startswith(HIDDEN)):
        # With "-", the service still starts after a folder such as the browsers' has gone.
        shown = "BindReadOnlyPaths=" + " ".join(_quoted(f"-{home}") for home in hidden)
        unit = unit.replace("ProtectHome=yes", f"ProtectHome=tmpfs\n{shown}")
    return unit


def user_unit(name: str, program: Path, config: Path) -> str:
    # A user's manager cannot change user or build the sandbox.
    unit = re.sub(r"(?s)# For the system's manager only.*?(?=\[Install])", "", shipped(name))
    unit = unit.replace(SHIPPED_PROGRAM, _quoted(program)).replace(
        str(SYSTEM_FILE), _quoted(config)
    )
    unit = unit.replace(str(SYSTEM_FILE.parent), str(config.parent).replace("%", "%%"))
    return re.sub(r"(?m)^.*network-online.*\n", "", unit).replace("multi-user", "default")


def with_worker_arguments(unit: str, address: str, flags: Mapping[str, object]) -> str:
    """The worker's unit, with its scheduler and flags."""
    words = [address, *(f"--{flag}={value}" for flag, value in flags.items())]
    for word in words:
        if not word.isprintable():
            raise InputError(f"a unit file cannot hold {word!r}")
    return unit.replace(SHIPPED_SCHEDULER, " ".join(_quoted(w.replace("$", "$$")) for w in words))


def _quoted(path: Path | str) -> str:
    """A path as one word of a unit file, with its quotes and "%" escaped."""
    text = str(path).replace("%", "%%")
    return (
        text
        if re.fullmatch(r"[\w./%+:=-]+", text)
        else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
    )


def _playwright_browsers() -> Path | None:
    """The folder in which Playwright installed a Chromium for the user who runs this, or for root.

    The service has another home, and would not look there.
    """
    homes = [f"~{os.environ.get('SUDO_USER', '')}", "~"]
    folders = [os.path.expanduser(f"{home}/.cache/ms-playwright") for home in homes]
    for folder in filter(None, [os.environ.get("PLAYWRIGHT_BROWSERS_PATH"), *folders]):
        if glob.glob("chromium*/INSTALLATION_COMPLETE", root_dir=folder):
            return Path(folder).resolve()
    return None
