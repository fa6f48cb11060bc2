"""What a supervisor needs to plan a browser task. It imports no Playwright."""

import os
from dataclasses import dataclass
from pathlib import Path

from supervisor.errors import HostError, StepclockError
from supervisor.processes.protocol.task import Need, Task

BROWSER_NEED = Need(processes=32, threads=320, memory=2 << 30, browser=True)
# What a full Chromium takes for a bare page. Each frame adds more.
BARE_PAGE_NEED = Need(processes=13, threads=125, browser=True)


@dataclass(frozen=True)
class BrowserSettings:
    """Which Chromium to launch, and how."""

    program: str | None = None  # a path, or a name on PATH; None searches for one that starts
    sandbox: bool = True

    @classmethod
    def as_configured(cls, chromium: str | None, sandbox: bool, folder: Path) -> "BrowserSettings":
        """The settings for a job's keys.

        A path is relative to `folder`, the configuration file's.
        """
        if chromium and "/" in chromium:
            chromium = str(folder / os.path.expanduser(chromium))
        return cls(chromium, sandbox)


def check_for_workers(chromium: str | None) -> None:
    """Raise ValueError if the key `chromium` has a meaning only on the supervisor's host."""
    if chromium and "/" in chromium and not os.path.isabs(chromium):
        raise ValueError(
            "with cluster = true, chromium is a name on each worker's PATH or a full path there; "
            "leave it out, and each worker finds its own"
        )


def browser_probe_task(settings: BrowserSettings, timeout: float) -> Task:
    """A task that starts the browser, and returns its program, version and sandbox as one line."""
    return Task(
        target="supervisor.browser.launch:probe",
        args=(settings,),
        name="browser",
        timeout=timeout,
        need=BROWSER_NEED,
        repeatable=False,
    )


def diagnose_browser(settings: BrowserSettings, timeout: float) -> tuple[bool, str, str]:
    """Start the browser in a child. Returns a `Finding`'s `ok`, `detail` and `remedy`."""
    from supervisor.processes.executor.api import run_task

    remedy = "check that this user can start it, with enough threads and memory"
    try:
        return True, run_task(browser_probe_task(settings, timeout)), ""
    except HostError as error:
        return False, error.problem, error.remedy or remedy
    except StepclockError as error:
        return False, str(error), remedy
