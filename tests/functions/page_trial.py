"""A sync and an async function go through loopback pages, of which some ruin the browser.

At full size: STEPCLOCK_TRIAL_PAGES=200 pytest tests/functions/test_pages.py
"""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

FAULTS = ("spin", "freeze", "crash")
GOOD = ("good", "late")
MODULE = """
import os, signal, psutil
from supervisor import step

def harm(kind):
    for process in psutil.Process().children(recursive=True):
        command = " ".join(process.cmdline())
        if "--headless" in command and "--type=" not in command:
            process.send_signal({"freeze": signal.SIGSTOP, "crash": signal.SIGKILL}[kind])

ASYNC def login(page, params):
    AWAIT page.goto(params["site"] + "/login")
    return os.getpid()

ASYNC def check(item, page, state):
    with step("load"):
        AWAIT page.goto(item["url"])
    with step("read"):
        if item["kind"] == "spin":
            AWAIT page.evaluate("setTimeout(() => { while (true) {} })")
            AWAIT page.wait_for_timeout(100)
        elif item["kind"] in ("freeze", "crash"):
            harm(item["kind"])
        elif item["kind"] == "raise":
            raise LookupError("no price")
        elif item["kind"] == "late":  # The browser dies after this page, and before the next.
            new_context = page.context.browser.new_context
            page.context.browser.new_context = lambda **k: harm("crash") or new_context(**k)
        price = AWAIT page.inner_text(".price")
    visits = AWAIT page.evaluate("localStorage.visits = +(localStorage.visits || 0) + 1")
    return {"price": price, "visits": visits, "child": state}
"""


class Shop(BaseHTTPRequestHandler):
    """A page's price is its number, and is shown only to those who have logged in."""

    def do_GET(self):
        price = self.path[1:] if self.headers.get("Cookie") == "user=ann" else "log in first"
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        if self.path == "/login":
            self.send_header("Set-Cookie", "user=ann")
        self.end_headers()
        with contextlib.suppress(OSError):
            self.wfile.write(f'<p class="price">{price}</p>'.encode())

    def log_message(self, *args):
        pass


@contextlib.contextmanager
def shop():
    with ThreadingHTTPServer(("127.0.0.1", 0), Shop) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def kinds_of_pages(count, faults):
    """Each fault `faults` times, evenly spread, and two pages that leave the next one a trap."""
    kinds, bad = ["good"] * count, ["raise", "late", *FAULTS * faults]
    for number, kind in enumerate(bad):
        kinds[number * count // len(bad)] = kind
    return kinds


def run_trial(project, flavour, count, faults, width):
    words = ("async ", "await ") if flavour == "async" else ("", "")
    project.write("monitor.py", MODULE.replace("ASYNC ", words[0]).replace("AWAIT ", words[1]))
    project.configure(
        '[jobs.prices]\nkind = "python"\nfunction = "monitor:check"\nsetup = "monitor:login"\n'
        f'items = "urls.csv"\nbrowser = true\nitem_timeout = "4s"\nconcurrency = {width}\n'
    )
    kinds = kinds_of_pages(count, faults)
    with shop() as site:
        rows = (f"p{n},{site}/{n},{kind}\n" for n, kind in enumerate(kinds))
        project.write("urls.csv", "name,url,kind\n" + "".join(rows))
        done = project.cli("run", "prices", "--param", f"site={site}", "--json", timeout=900)
    run = json.loads(done.stdout)

    endings = dict.fromkeys(GOOD, ("ok", None))
    endings |= dict.fromkeys(("raise", "crash"), ("failed", "read"))
    expected = [endings.get(kind, ("timed_out", "read")) for kind in kinds]
    assert [(item["outcome"], item["step"]) for item in run["items"]] == expected, run
    for item, kind in zip(run["items"], kinds, strict=True):
        assert kind in GOOD or "monitor.py" in item["stack"], item
        assert ("browser crashed" in (item["detail"] or "")) == (kind == "crash"), item

    exported = project.cli("results", "export", "prices").stdout.splitlines()
    values = {row["item"]: row["value"] for row in map(json.loads, exported)}
    good = {f"p{n}": (str(n), 1) for n, kind in enumerate(kinds) if kind in GOOD}
    assert {name: (v["price"], v["visits"]) for name, v in values.items()} == good
    assert project.log().count("step=launch") <= width + 1 + len(FAULTS) * faults
    assert not project.leftovers()
