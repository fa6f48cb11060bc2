"""The career pages that the soak scrapes, and the receiver of its pings."""

import contextlib
import http.server
import itertools
import json
import threading

from stepclock_demo import site

COMPANIES = [*range(20), site.HUNG]
HUNG_COMPANY = f"c{site.HUNG}"
BY_RECIPE = (3, 4)  # Their lists come from JSON.
IN_THE_BROWSER = {f"c{number}" for number in (*site.SCRIPTED, *BY_RECIPE, site.HUNG)}
# The hung page spins at one visit in so many. At the others it blocks, which costs no CPU.
SPINS_EVERY = 8
_BLOCKS = """<!doctype html><div id="app"></div><script>
const request = new XMLHttpRequest(); request.open("GET", "/never", false); request.send()
</script>"""
_FETCHES = """<!doctype html><h1>Open positions</h1><ul id="list"></ul><script>
fetch("/jobs").then(answer => answer.json()).then(jobs => list.innerHTML = jobs.map(
    job => `<li><a href="/jobs/${job.id}">${job.title}</a></li>`).join(""))
</script>"""
_JOBS = [{"id": 1000 + n, "title": f"Software Engineer {n}"} for n in range(6)]


class FarEnd(http.server.ThreadingHTTPServer):
    """`pings` has the job of each ping received."""

    request_queue_size = 128

    def __init__(self, address):
        self.pings, self.visits = [], itertools.count(1)
        super().__init__((address, 0), _Handler)
        self.url = f"http://{address}:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def catalog(self):
        return "name,url\n" + "".join(f"c{n},{self.url}/company/{n}\n" for n in COMPANIES)

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    timeout = 30

    def handle(self):
        with contextlib.suppress(OSError):  # A client may be killed halfway.
            super().handle()

    def do_GET(self):
        folder, _, name = self.path.removeprefix("/").partition("/")
        if folder == "ping":
            self.server.pings.append(name)
            self._reply(200, "OK")
        elif folder == "never":
            self.rfile.read(1)
        elif folder == "jobs":
            self._reply(200, json.dumps(_JOBS), "application/json")
        elif folder != "company" or not name.isdecimal():
            self._reply(404, "")
        elif int(name) in BY_RECIPE:
            self._reply(200, _FETCHES)
        elif int(name) == site.HUNG and next(self.server.visits) % SPINS_EVERY:
            self._reply(200, _BLOCKS)
        else:
            self._reply(200, site.page(int(name)))

    def _reply(self, status, text, kind="text/html"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
