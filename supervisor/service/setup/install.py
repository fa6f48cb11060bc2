"""Installs the service, or a cluster's worker: its user, its systemd unit and its settings."""

import contextlib
import os
import pwd
import re
import secrets
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from supervisor.config.file import SYSTEM_FILE
from supervisor.errors import StepclockError
from supervisor.runs.kinds import all_kinds
from supervisor.service import state_dir
from supervisor.service.setup import units
from supervisor.service.setup.units import UNIT, WEB_UNIT, WORKER_UNIT

NAME = "stepclock"
WORKER = f"{NAME}-worker"
WEB_ENVIRONMENT, WORKER_ENVIRONMENT = "web-environment", "worker-environment"
FOLDERS = (Path("/var/lib/stepclock"), Path("/var/log/stepclock"))
SYSUSERS = Path("/etc/sysusers.d/stepclock.conf")
SYSTEM_UNITS = Path("/etc/systemd/system")
NOBODY = 65534
COMMAND_LIMIT = 60
_LINGER = "To keep it running while you are logged out: loginctl enable-linger"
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
_WORKER_ENVIRONMENT = (
    "# Variables for the worker's tasks, as NAME=value. A change takes a restart.\n"
)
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
    group: str | None = None
    keep: bool = False  # The operator edits it, so an existing one is not overwritten.


def starter(places: str) -> str:
    """A first stepclock.toml: `places`, one job, and each job kind's commented example."""
    examples = dict.fromkeys(kind.example for kind in all_kinds() if kind.example)
    return _STARTER.format(places=places) + "\n".join(examples)


def install(*, user: bool, dry_run: bool, web: bool = False) -> Iterator[str]:
    """Install the service. Yields a line of output for each step."""
    program = _program(NAME, user=user, dry_run=dry_run)
    token = "(a new secret)" if dry_run else secrets.token_urlsafe(32)
    files = (_user_files if user else _system_files)(program, web, token)
    yield from _write_and_reload(files, NAME, user=user, dry_run=dry_run)
    if dry_run:
        return
    enable = " ".join([*_systemctl(user), "enable --now"])
    yield f"Add your jobs to {files[-1].path}, then: {enable} {NAME}"
    if web:
        yield f"Start the panel with: {enable} {NAME}-web"
        yield f"Its token and address are in {files[-1].path.with_name(WEB_ENVIRONMENT)}"
    if user:
        yield f"For the commands to find that file: export STEPCLOCK_CONFIG={files[-1].path}"
        yield _LINGER


def install_worker(
    address: str, flags: Mapping[str, object], *, user: bool, dry_run: bool
) -> Iterator[str]:
    """Install a unit for `stepclock worker ADDRESS` with `flags`, and nothing of the service."""
    program = _program(WORKER, user=user, dry_run=dry_run)
    if user:
        (folder, config), files = _user_places(), []
        unit = units.user_unit(WORKER_UNIT, program, config)
    else:
        folder, config = SYSTEM_UNITS, SYSTEM_FILE
        files = [InstalledFile(SYSUSERS.with_stem(WORKER), units.shipped(f"{WORKER}.sysusers"))]
        unit = units.system_unit(WORKER_UNIT, program)
        # The worker's user may not be able to read the TLS files where they are, so it gets copies.
        for flag, source in flags.items():
            if isinstance(source, Path):
                text = f"(a copy of {source})\n" if dry_run else source.read_text(errors="replace")
                files.append(
                    InstalledFile(config.with_name(f"worker-{flag}.pem"), text, 0o640, WORKER)
                )
                flags = {**flags, flag: files[-1].path}
    unit = units.with_worker_arguments(unit, address, flags)
    files += [
        InstalledFile(folder / WORKER_UNIT, unit),
        InstalledFile(config.with_name(WORKER_ENVIRONMENT), _WORKER_ENVIRONMENT, 0o600, keep=True),
    ]
    yield from _write_and_reload(files, WORKER, user=user, dry_run=dry_run)
    if not dry_run:
        yield f"Start the worker with: {' '.join(_systemctl(user))} enable --now {WORKER}"
        yield "If it is running already, restart it."
        if user:
            yield _LINGER


def _program(account: str, *, user: bool, dry_run: bool) -> Path:
    """The installed command. For a unit of the system, `account` must be able to run it."""
    program = Path(sysconfig.get_path("scripts")) / NAME
    if not (user or dry_run or os.geteuid() == 0):
        raise StepclockError("this takes root: use sudo, or --user for a unit of your own")
    if not user and os.geteuid() == 0:
        _require_runnable(program, account)
    return program


def _write_and_reload(
    files: list[InstalledFile], account: str, *, user: bool, dry_run: bool
) -> Iterator[str]:
    for file in files:
        if file.keep and os.path.lexists(file.path):
            yield f"kept {file.path}"
        elif dry_run:
            yield f"would write {file.path}:\n" + re.sub(r"(?m)^(?=.)", "    ", file.text)
        else:
            _write(file)
            yield f"wrote {file.path}"
    if dry_run:
        yield "would reload systemd"
        if not user:
            yield f"would make the user {account} and its folders"
        return
    try:
        _run([*_systemctl(user), "daemon-reload"])
    except StepclockError as error:
        yield f"systemd was not reloaded: {error}"


def _systemctl(user: bool) -> list[str]:
    return ["systemctl", "--user"] if user else ["systemctl"]


def _system_files(program: Path, web: bool, token: str) -> list[InstalledFile]:
    names = _unit_names(SYSTEM_UNITS, web)
    places = 'state_dir = "{}"\nlog_dir = "{}"'.format(*FOLDERS)
    return [
        InstalledFile(SYSUSERS, units.shipped(f"{NAME}.sysusers")),
        *(InstalledFile(SYSTEM_UNITS / name, units.system_unit(name, program)) for name in names),
        *_environment_files(SYSTEM_FILE.parent, names, token),
        InstalledFile(SYSTEM_FILE, starter(places), 0o640, NAME, keep=True),
    ]


def _user_places() -> tuple[Path, Path]:
    """The folder of this user's units, and their stepclock.toml."""
    settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return settings / "systemd/user", settings / NAME / SYSTEM_FILE.name


def _user_files(program: Path, web: bool, token: str) -> list[InstalledFile]:
    state = state_dir.user_folder()
    folder, config = _user_places()
    names = _unit_names(folder, web)
    return [
        *(InstalledFile(folder / name, units.user_unit(name, program, config)) for name in names),
        *_environment_files(config.parent, names, token),
        InstalledFile(config, starter(f'state_dir = "{state}"'), 0o600, keep=True),
    ]


def _unit_names(folder: Path, web: bool) -> list[str]:
    """The units to write: the panel's only if it is asked for, or is installed already."""
    return [UNIT, WEB_UNIT] if web or (folder / WEB_UNIT).is_file() else [UNIT]


def _environment_files(folder: Path, names: list[str], token: str) -> list[InstalledFile]:
    texts = {"environment": _ENVIRONMENT}
    if WEB_UNIT in names:
        texts[WEB_ENVIRONMENT] = _WEB_ENVIRONMENT.format(token=token)
    return [InstalledFile(folder / name, text, 0o600, keep=True) for name, text in texts.items()]


def _write(file: InstalledFile) -> None:
    if not file.path.parent.exists():
        file.path.parent.mkdir(parents=True)
        file.path.parent.chmod(0o755)
    file.path.touch(file.mode)  # A secret is never readable, even for a moment.
    file.path.write_text(file.text)
    file.path.chmod(file.mode)
    if file.path.parent == SYSUSERS.parent:
        _run(["systemd-sysusers", str(file.path)])
    if file.path == SYSUSERS:
        for folder in FOLDERS:
            folder.mkdir(0o750, exist_ok=True)
            shutil.chown(folder, NAME, NAME)
    elif file.group:
        shutil.chown(file.path, "root", file.group)


def _require_runnable(program: Path, account: str) -> None:
    """Run the program as the user `account`, or as nobody if that user is yet to be made."""
    ids = (NOBODY, NOBODY)
    with contextlib.suppress(KeyError):
        ids = (pwd.getpwnam(account).pw_uid, pwd.getpwnam(account).pw_gid)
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
