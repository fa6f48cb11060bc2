"""What a supervisor needs to plan a browser task. It imports no Playwright."""

from dataclasses import dataclass

from supervisor.processes.protocol.task import Need, Task

BROWSER_NEED = Need(processes=32, threads=320, memory=2 << 30, browser=True)
# What a full Chromium takes for a bare page. Each frame adds more.
BARE_PAGE_NEED = Need(processes=13, threads=125, browser=True)


@dataclass(frozen=True)
class BrowserSettings:
    """Which Chromium to launch, and how."""

    program: str | None = None  # a path, or a name on PATH; None searches for one that starts
    sandbox: bool = True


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
