"""Installs the service: its user, its systemd unit and a starter configuration."""

import contextlib
import glob
import grp
import importlib.resources
import os
import pwd
import re
import secrets
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from supervisor.config.file import SYSTEM_FILE
from supervisor.errors import StepclockError
from supervisor.runs.kinds import all_kinds

NAME = "stepclock"
UNIT, WEB_UNIT, WEB_ENVIRONMENT = f"{NAME}.service", f"{NAME}-web.service", "web-environment"
SHIPPED_PROGRAM = "/opt/stepclock/bin/stepclock"
FOLDERS = (Path("/var/lib/stepclock"), Path("/var/log/stepclock"))
SYSUSERS = Path("/etc/sysusers.d/stepclock.conf")
# ProtectHome and PrivateTmp make these folders look empty to the service.
HIDDEN = ("/home/", "/root/", "/run/user/", "/tmp/", "/var/tmp/")
NOBODY = 65534
COMMAND_LIMIT = 60
_STARTER = """\
{places}
# database = "postgresql+psycopg://stepclock@db/stepclock"

[limits]
children = 4
browsers = 2

[jobs.hello]
kind = "command"
command = ["echo", "stepclock works"]
timeout = "10s"

"""
_ENVIRONMENT = "# Secrets for the service, as NAME=value. A change takes a restart.\n"
_WEB_ENVIRONMENT = """\
# Settings of the panel. A change takes a restart of stepclock-web.
STEPCLOCK_WEB_TOKEN={token}
# STEPCLOCK_WEB_READ_TOKEN=
# STEPCLOCK_WEB_LISTEN=127.0.0.1:8400
# STEPCLOCK_WEB_URL=https://ops.example.com/stepclock
"""


@dataclass(frozen=True)
class InstalledFile:
    path: Path
    text: str
    mode: int = 0o644
    keep: bool = False  # The operator edits it, so an existing one is not overwritten.


def starter(places: str) -> str:
    """A first stepclock.toml: `places`, one job, and each job kind's commented example."""
    examples = dict.fromkeys(kind.example for kind in all_kinds() if kind.example)
    return _STARTER.format(places=places) + "\n".join(examples)


def install(*, user: bool, dry_run: bool, web: bool = False) -> Iterator[str]:
    """Write the files and reload systemd. Yields a line of output for each step."""
    program = Path(sysconfig.get_path("scripts")) / NAME
    if not (user or dry_run or os.geteuid() == 0):
        raise StepclockError("this takes root: use sudo, or --user for a unit of your own")
    if not user and os.geteuid() == 0:
        _require_runnable(program)
    token = "(a new secret)" if dry_run else secrets.token_urlsafe(32)
    files = (_user_files if user else _system_files)(program, web, token)
    for file in files:
        if file.keep and os.path.lexists(file.path):
            yield f"kept {file.path}"
        elif dry_run:
            yield f"would write {file.path}:\n" + re.sub(r"(?m)^(?=.)", "    ", file.text)
        else:
            _write(file)
            yield f"wrote {file.path}"
    systemctl = ["systemctl", "--user"] if user else ["systemctl"]
    if dry_run:
        yield "would reload systemd"
        if not user:
            yield f"would make the user {NAME} and its folders"
        return
    try:
        _run([*systemctl, "daemon-reload"])
    except StepclockError as error:
        yield f"systemd was not reloaded: {error}"
    yield f"Add your jobs to {files[-1].path}, then: {' '.join(systemctl)} enable --now {NAME}"
    if web:
        yield f"Start the panel with: {' '.join(systemctl)} enable --now {NAME}-web"
        yield f"Its token and address are in {files[-1].path.with_name(WEB_ENVIRONMENT)}"
    if user:
        yield f"For the commands to find that file: export STEPCLOCK_CONFIG={files[-1].path}"
        yield "To keep it running while you are logged out: loginctl enable-linger"


def _shipped(name: str) -> str:
    """The text of a file of `systemd/`, from the checkout or from the wheel."""
    checkout = Path(__file__).parents[3] / "systemd" / name
    packaged = importlib.resources.files("stepclock_systemd") / name
    return (checkout if checkout.exists() else packaged).read_text()


def _quoted(path: Path | str) -> str:
    """A path as one word of a unit file, with its quotes and "%" escaped."""
    text = str(path).replace("%", "%%")
    return (
        text if re.fullmatch(r"[\w./%+-]+", text) else '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'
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


def _system_files(program: Path, web: bool, token: str) -> list[InstalledFile]:
    folder = Path("/etc/systemd/system")
    names = _unit_names(folder, web)
    places = 'state_dir = "{}"\nlog_dir = "{}"'.format(*FOLDERS)
    return [
        InstalledFile(SYSUSERS, _shipped(f"{NAME}.sysusers")),
        *(InstalledFile(folder / name, _system_unit(name, program)) for name in names),
        *_environment_files(SYSTEM_FILE.parent, names, token),
        InstalledFile(SYSTEM_FILE, starter(places), 0o640, keep=True),
    ]


def _system_unit(name: str, program: Path) -> str:
    unit = _shipped(name).replace(SHIPPED_PROGRAM, _quoted(program))
    homes = {sys.prefix, sys.base_prefix, str(Path(__file__).parents[3])}
    if name == UNIT and (browsers := _playwright_browsers()):
        homes.add(str(browsers))
        setting = _quoted(f"PLAYWRIGHT_BROWSERS_PATH={browsers}")
        unit = unit.replace("EnvironmentFile=", f"Environment={setting}\nEnvironmentFile=")
    if hidden := sorted(home for home in homes if home.startswith(HIDDEN)):
        # With "-", the service still starts after a folder such as the browsers' has gone.
        shown = "BindReadOnlyPaths=" + " ".join(_quoted(f"-{home}") for home in hidden)
        unit = unit.replace("ProtectHome=yes", f"ProtectHome=tmpfs\n{shown}")
    return unit


def _user_files(program: Path, web: bool, token: str) -> list[InstalledFile]:
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / NAME
    config, folder = settings / NAME / SYSTEM_FILE.name, settings / "systemd/user"
    names = _unit_names(folder, web)
    return [
        *(InstalledFile(folder / name, _user_unit(name, program, config)) for name in names),
        *_environment_files(config.parent, names, token),
        InstalledFile(config, starter(f'state_dir = "{state}"'), 0o600, keep=True),
    ]


def _user_unit(name: str, program: Path, config: Path) -> str:
    # A user's manager cannot change user or build the sandbox.
    unit = re.sub(r"(?s)# For the system's manager only.*?(?=\[Install])", "", _shipped(name))
    unit = unit.replace(SHIPPED_PROGRAM, _quoted(program)).replace(
        str(SYSTEM_FILE), _quoted(config)
    )
    unit = unit.replace(str(SYSTEM_FILE.parent), str(config.parent).replace("%", "%%"))
    return re.sub(r"(?m)^.*network-online.*\n", "", unit).replace("multi-user", "default")


def _unit_names(folder: Path, web: bool) -> list[str]:
    """The panel's unit is written if it is asked for, and again at each upgrade."""
    return [UNIT, WEB_UNIT] if web or (folder / WEB_UNIT).is_file() else [UNIT]


def _environment_files(folder: Path, units: list[str], token: str) -> list[InstalledFile]:
    texts = {"environment": _ENVIRONMENT}
    if WEB_UNIT in units:
        texts[WEB_ENVIRONMENT] = _WEB_ENVIRONMENT.format(token=token)
    return [InstalledFile(folder / name, text, 0o600, keep=True) for name, text in texts.items()]


def _write(file: InstalledFile) -> None:
    if not file.path.parent.exists():
        file.path.parent.mkdir(parents=True)
        file.path.parent.chmod(0o755)
    file.path.touch(file.mode)  # A secret is never readable, even for a moment.
    file.path.write_text(file.text)
    file.path.chmod(file.mode)
    if file.path == SYSUSERS:
        _run(["systemd-sysusers", str(SYSUSERS)])
        for folder in FOLDERS:
            folder.mkdir(0o750, exist_ok=True)
            shutil.chown(folder, NAME, NAME)
    elif file.path == SYSTEM_FILE:
        os.chown(file.path, 0, grp.getgrnam(NAME).gr_gid)


def _require_runnable(program: Path) -> None:
    """Run the program as the service's user, or as nobody if that user is yet to be made."""
    ids = (NOBODY, NOBODY)
    with contextlib.suppress(KeyError):
        ids = (pwd.getpwnam(NAME).pw_uid, pwd.getpwnam(NAME).pw_gid)
    try:
        _run([str(program), "--help"], ids)
    except StepclockError as error:
        raise StepclockError(
            f"the service's user cannot run this install ({error}). Both {sys.prefix} and its "
            f"Python, in {sys.base_prefix}, must be readable by all. Install afresh with the "
            "system's Python: /usr/bin/python3 -m venv /opt/stepclock"
        ) from None


def _run(command: list[str], ids: tuple[int, int] | None = None) -> None:
    user, group = ids or (None, None)
    try:
        done = subprocess.run(
            command,
            user=user,
            group=group,
            extra_groups=ids and [],
            cwd="/",
            capture_output=True,
            text=True,
            timeout=COMMAND_LIMIT,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise StepclockError(f"{command[0]}: {getattr(error, 'strerror', error)}") from None
    if done.returncode:
        last_line = done.stderr.strip().rpartition("\n")[2]
        raise StepclockError(f"{command[0]}: {last_line}")
