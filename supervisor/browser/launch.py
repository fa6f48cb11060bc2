"""Launches Chromium in a child, and keeps it for the child's later tasks.

Nothing here closes the browser. The keeper kills it with the rest of the child's tree.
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
from supervisor.browser.proxy import FilteringProxy
from supervisor.browser.settings import BrowserSettings
from supervisor.errors import HostError
from supervisor.http.tls import own_bundle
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


@dataclass(frozen=True)
class Chromium:
    """A running browser. Its pages reach the network only from a context of `new_context`."""

    browser: Browser
    proxy: FilteringProxy
    program: str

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
        self.proxy.open(private_hosts)
        context.on("close", lambda _: self.proxy.shut())
        return context


_running: Chromium | None = None


def running_chromium(settings: BrowserSettings) -> Chromium:
    """This child's browser, launched by the first call. Raises HostError if none starts."""
    global _running
    if _running is None:
        with step("launch"):
            proxy = FilteringProxy()
            browser, program = start_browser(settings, {"args": SWITCHES})
            _running = Chromium(browser, proxy, program)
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
    """The first browser that starts with these launch `options`, and its program's name.

    For Playwright's async API, `wait` must run a coroutine to its end. Raises HostError.
    """
    programs = candidate_programs(settings.program)
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    home = tempfile.mkdtemp()
    if bundle := own_bundle():
        trust.install(Path(bundle), Path(home))
    playwright = _start_driver(lambda: wait(driver().start()), environment)
    faults = []
    for program in programs:
        try:
            launching = playwright.chromium.launch(
                executable_path=program,
                chromium_sandbox=_is_sandboxed(settings),
                env={**environment, "HOME": home, "XDG_CACHE_HOME": home},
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


def _start_driver(start: Callable[[], Any], environment: dict[str, str]) -> Any:
    try:
        with _environment_reduced_to(environment):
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
