"""Launches Chromium in a child, and keeps it for the child's later tasks.

A browser that has served its pages is killed, and the same driver launches the next. The keeper
kills the last one with the rest of the child's tree.
"""

import os
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, BrowserContext, sync_playwright

from supervisor.blame import browser_start_fault
from supervisor.browser import trust
from supervisor.browser.finding import candidate_programs
from supervisor.browser.footprint import Footprint
from supervisor.browser.proxy import FilteringProxy
from supervisor.browser.settings import BrowserSettings
from supervisor.errors import HostError
from supervisor.http.tls import own_bundle
from supervisor.processes.child.reporting import in_child
from supervisor.processes.child.steps import step

# The only variables that Playwright's driver and the browser inherit, so that no secret does.
INHERITED = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE"),
    *("FONTCONFIG_PATH", "XDG_CACHE_HOME", "CHROME_DEVEL_SANDBOX"),
    *("PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_NODEJS_PATH"),
)
QUIET_SWITCHES = (
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--disable-gpu",
    # Site isolation starts a process for each advertisement, which would pass the allowance.
    "--disable-site-isolation-trials",
)
SWITCHES = (
    *QUIET_SWITCHES,
    # The browser's own proxy leads nowhere, so it can't call home. Each context gets the filtering
    # proxy, and loopback, DNS, QUIC and WebRTC are kept from bypassing it.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--block-new-web-contents",
    # Reuse the blank page's frame for the real page, which saves a twentieth of the CPU time.
    # --disable-threaded-compositing would save more, but then no animation frame ever comes.
    "--enable-features=RenderDocument:level/crashed-frame",
)


@dataclass
class Chromium:
    """A running browser. Its pages reach the network only from a context of `new_context`."""

    browser: Browser
    proxy: FilteringProxy
    program: str
    contexts: int = 0  # how many it has opened

    def new_context(
        self, private_hosts: Collection[str] | None, user_agent: str | None = None
    ) -> BrowserContext:
        """An empty context in which only `private_hosts` may have private addresses (None: any).

        The proxy serves one context at a time, so close it before asking for the next.
        """
        context = self.browser.new_context(
            proxy={"server": self.proxy.url, "bypass": "<-loopback>"},
            user_agent=user_agent,
            accept_downloads=False,
            no_viewport=True,
        )
        self.contexts += 1
        self.proxy.open(private_hosts)
        context.on("close", lambda _: self.proxy.shut())
        return context


class _Launcher:
    """Playwright's driver and the proxy, which serve one browser after another."""

    def __init__(self, *, owns_child: bool) -> None:
        self._proxy = FilteringProxy()
        self._playwright = _start_driver(lambda: sync_playwright().start())
        self._footprint = Footprint() if owns_child else None

    def launch(self, settings: BrowserSettings) -> Chromium:
        """Launch a browser, once all that is left of the last one has gone."""
        if self._footprint:
            self._footprint.erase()
        browser, program = _launch(self._playwright, settings, {"args": SWITCHES})
        return Chromium(browser, self._proxy, program)


_launcher: _Launcher | None = None
_running: Chromium | None = None


def running_chromium(settings: BrowserSettings, pages: int | None = None) -> Chromium:
    """This child's browser, or a new one if that has opened `pages` contexts. Raises HostError.

    Give `pages` only in a child that runs no user's code: its processes would go with the browser.
    """
    global _launcher, _running
    if _running is None or (pages and _running.contexts >= pages):
        with step("launch"):
            _launcher = _launcher or _Launcher(owns_child=bool(pages) and in_child())
            _running = _launcher.launch(settings)
    return _running


def probe(settings: BrowserSettings) -> str:
    """Start the browser and run a script in it, for `doctor`."""
    chromium = running_chromium(settings)
    with step("render"):
        chromium.browser.new_page().evaluate("1")
    sandbox = "on" if _is_sandboxed(settings) else "off"
    if os.geteuid() == 0:
        sandbox += ", as it must be for root"
    return f"{chromium.program} {chromium.browser.version}, sandbox {sandbox}"


def _is_sandboxed(settings: BrowserSettings) -> bool:
    return settings.sandbox and os.geteuid() != 0


def start_browser(
    settings: BrowserSettings,
    options: Mapping[str, Any],
    driver: Callable[[], Any] = sync_playwright,
    wait: Callable[[Any], Any] = lambda value: value,
) -> tuple[Any, str]:
    """Start a driver, and a browser with these launch `options`. Returns it and its program.

    For Playwright's async API, `wait` must run a coroutine to its end. Raises HostError.
    """
    return _launch(_start_driver(lambda: wait(driver().start())), settings, options, wait)


def _launch(
    playwright: Any,
    settings: BrowserSettings,
    options: Mapping[str, Any],
    wait: Callable[[Any], Any] = lambda value: value,
) -> tuple[Any, str]:
    """The first browser that starts, and its program's name."""
    programs = candidate_programs(settings.program)
    home = tempfile.mkdtemp()
    if bundle := own_bundle():
        trust.install(Path(bundle), Path(home))
    faults = []
    for program in programs:
        try:
            launching = playwright.chromium.launch(
                executable_path=program,
                chromium_sandbox=_is_sandboxed(settings),
                env={**_inherited(), "HOME": home, "XDG_CACHE_HOME": home},
                timeout=0,  # The keeper holds the clock.
                **options,
            )
            browser = wait(launching)
        except Exception as error:  # A driver that dies raises a bare Exception.
            fault = browser_start_fault(str(error), program)
            if fault.retry:  # A shortage, which the next program would meet too.
                raise fault from None
            faults.append(fault)
        else:
            return browser, program or "Playwright's Chromium"
    raise _combined(faults)


def _combined(faults: list[HostError]) -> HostError:
    """One error that says why each program did not start, with the first remedy."""
    problems = dict.fromkeys(fault.problem for fault in faults)
    remedy = next((fault.remedy for fault in faults if fault.remedy), None)
    return HostError("; ".join(problems), False, remedy)


def _inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in INHERITED if name in os.environ}


def _start_driver(start: Callable[[], Any]) -> Any:
    try:
        with _environment_reduced_to(_inherited()):
            return start()
    except Exception as error:
        raise browser_start_fault(str(error), "Playwright's driver") from None


@contextmanager
def _environment_reduced_to(environment: dict[str, str]) -> Iterator[None]:
    """Hide all other variables. Playwright passes os.environ to its driver, with no option."""
    hidden = {name: os.environ.pop(name) for name in os.environ.keys() - environment.keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)
