"""Finding and starting Chromium. A child keeps what it starts, and its keeper ends it."""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from scrapers.browser import trust
from scrapers.browser.proxy import Proxy
from scrapers.fetch.transport import own_bundle
from scrapers.protocol import REMEDY, FetchSettings
from supervisor import HostError, step

# A headless shell renders more than twice as many pages as a full browser.
PROGRAMS = (
    *("chromium-headless-shell", "chrome-headless-shell", "headless_shell"),
    *("chromium", "chromium-browser", "google-chrome-stable", "google-chrome"),
)
# All that the driver and the browser are told of the environment.
INHERITED = (
    *("PATH", "HOME", "TMPDIR", "LANG", "LC_ALL", "TZ", "LD_LIBRARY_PATH", "FONTCONFIG_FILE"),
    *("FONTCONFIG_PATH", "XDG_CACHE_HOME", "CHROME_DEVEL_SANDBOX"),
    *("PLAYWRIGHT_BROWSERS_PATH", "PLAYWRIGHT_NODEJS_PATH"),
)
SWITCHES = (
    # Only a page's context gets a proxy that works, so the browser itself can't call home.
    # Nothing goes around it: not loopback, a look-up, QUIC or WebRTC.
    "--proxy-server=http://nowhere.invalid",
    "--proxy-bypass-list=<-loopback>",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--block-new-web-contents",
    "--disable-gpu",
    # The blank page's frame serves the real one too, which saves a twentieth of its CPU time.
    # --disable-threaded-compositing would save more, but then no animation frame ever comes.
    "--enable-features=RenderDocument:level/crashed-frame",
    # A process for each advertisement would pass the allowance, and a context has no secrets.
    "--disable-site-isolation-trials",
)
_INSTALL = (
    "install chromium-headless-shell, or run `python -m playwright install --only-shell chromium` "
    "in stepclock's environment, or name a browser with the `chromium` setting"
)
_NO_SANDBOX = re.compile(r"sandbox(?:ing)? (?:helper|failed)|usable sandbox|new namespace", re.I)
_SHORTAGE = re.compile(r"EAGAIN|ENOMEM|temporarily unavailable|pthread_create|Cannot allocate")


@dataclass
class Chromium:
    browser: Browser
    proxy: Proxy
    program: str


_running: Chromium | None = None


def chromium(rules: FetchSettings) -> Chromium:
    global _running
    if _running is None:
        with step("launch"):
            _running = _launch(rules)
    return _running


def probe(rules: FetchSettings) -> str:
    """Start the browser and run a script in it, for `doctor`."""
    running = chromium(rules)
    with step("render"):
        running.browser.new_page().evaluate("1")
    sandbox = "on" if _sandboxed(rules) else "off"
    sandbox += ", as it must be for root" if os.geteuid() == 0 else ""
    return f"{running.program} {running.browser.version}, sandbox {sandbox}"


def find_program(setting: str | None) -> str | None:
    """None leaves the choice to Playwright, which looks in its own install."""
    if setting is None:
        return next(filter(None, map(shutil.which, PROGRAMS)), None)
    if found := shutil.which(setting):
        return os.path.abspath(found)
    raise HostError(f'the browser "{setting}" is no program{REMEDY}correct `chromium`', retry=False)


def _sandboxed(rules: FetchSettings) -> bool:
    return rules.sandbox and os.geteuid() != 0


def _launch(rules: FetchSettings) -> Chromium:
    program = find_program(rules.chromium)
    environment = {name: os.environ[name] for name in INHERITED if name in os.environ}
    home = tempfile.mkdtemp()
    if bundle := own_bundle():
        trust.install(Path(bundle), Path(home))
    proxy = Proxy()
    try:
        with _only(environment):
            playwright = sync_playwright().start()
        browser = playwright.chromium.launch(
            executable_path=program,
            args=SWITCHES,
            chromium_sandbox=_sandboxed(rules),
            env={**environment, "HOME": home, "XDG_CACHE_HOME": home},
            timeout=0,  # The keeper holds the clock.
        )
    except Exception as error:  # A driver that dies at its start raises a bare Exception.
        raise _host_fault(str(error), program) from None
    return Chromium(browser, proxy, program or "Playwright's Chromium")


@contextmanager
def _only(environment: dict[str, str]) -> Iterator[None]:
    """Playwright gives its driver all of os.environ, and has no way to pass less."""
    hidden = {name: os.environ.pop(name) for name in os.environ.keys() - environment.keys()}
    try:
        yield
    finally:
        os.environ.update(hidden)


def _host_fault(message: str, program: str | None) -> HostError:
    """No site has been asked for anything yet, so whatever went wrong is this machine's."""
    if "Executable doesn't exist" in message:
        return HostError(f"there is no Chromium on this machine{REMEDY}{_INSTALL}", retry=False)
    if _NO_SANDBOX.search(message):
        advice = "allow unprivileged user namespaces, or accept the risk with `sandbox = false`"
        return HostError(f"Chromium's sandbox can't start here{REMEDY}{advice}", retry=False)
    said = re.findall(r"\[err\] (.+)", message)[-1:] or message.splitlines()[:1]
    detail = f"{program or 'Chromium'} did not start: {''.join(said)[:300]}"
    return HostError(detail, retry=bool(_SHORTAGE.search(message)))
