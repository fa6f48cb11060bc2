"""The far end: a web server on loopback, which can also stand in as a proxy for real URLs."""

import json
import ssl
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

# For tests in which no clock is meant to run out, however slow the machine is.
LONG_CLOCKS = '[clocks]\nhttp = "60s"\nrender = "100s"\nbrowser = "150s"'


@dataclass
class Reply:
    body: object = b""  # text, bytes, JSON data, or an iterator of bytes
    status: int = 200
    headers: dict = field(default_factory=dict)


@dataclass
class Seen:
    url: str
    headers: object
    body: bytes
    at: float

    @property
    def json(self):
        return json.loads(self.body)


def redirect(target, status=302):
    return Reply(status=status, headers={"Location": target})


def cards(numbers):
    return "".join(
        f'<li><a href="/jobs/{n}-engineer">Software Engineer {n}</a></li>' for n in numbers
    )


def page(body):
    return f"<!doctype html><html><head><title>Careers</title></head><body>{body}</body></html>"


def listing(numbers, after=""):
    return page(f"<h1>Open positions</h1><ul id=list>{cards(numbers)}</ul>{after}")


def scripted(script, after=""):
    """An empty list, and a script in which `show(a, b)` adds the postings from a to before b."""
    show = """function show(a, b) { for (let n = a; n < b; n++) document.getElementById("list")
        .insertAdjacentHTML("beforeend", `<li style="height: 300px">
        <a href="/jobs/${n}-engineer">Software Engineer ${n}</a></li>`) }"""
    return listing([], f"{after}<script>{show}\n{script}</script>")


class Site:
    """`routes` maps a path or a whole URL, with or without its query, to a reply or a function."""

    def __init__(self, host="127.0.0.1"):
        self.routes = {}
        self.seen = []
        self.connections = 0
        self.tunnels = []
        self.closing = threading.Event()
        self.authority = None
        self._server = _Server((host, 0), _Handler)
        self._server.site = self
        self.port = self._server.server_port
        self.url = f"http://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()

    def asked(self, part):
        return [seen for seen in self.seen if part in seen.url]

    def as_proxy(self, folder):
        """The environment that sends every request here, and trusts the answers."""
        self.authority = self.authority or trustme.CA()
        self.authority.cert_pem.write_to_path(folder / "ca.pem")
        return {
            "HTTP_PROXY": self.url,
            "HTTPS_PROXY": self.url,
            "REQUESTS_CA_BUNDLE": str(folder / "ca.pem"),
        }

    def drip(self, request):
        def chunks():
            yield b"<html><body>" + b" " * 2000
            while not self.closing.wait(0.05):
                yield b" "

        return Reply(chunks())

    def hang(self, request):
        self.closing.wait(120)
        return Reply()


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Clients are killed in mid-request here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    origin = ""

    def handle(self):
        self.server.site.connections += 1
        super().handle()

    def log_message(self, *args):
        pass

    def do_CONNECT(self):
        site, host = self.server.site, self.path.rpartition(":")[0]
        site.tunnels.append(Seen(self.path, self.headers, b"", time.monotonic()))
        self.send_response(200)
        self.end_headers()
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority = trustme.CA() if host.startswith("untrusted.") else site.authority
        authority.issue_cert(host).configure_cert(context)
        self.request = context.wrap_socket(self.request, server_side=True)
        self.setup()
        self.origin, self.close_connection = f"https://{host}", False

    def do_GET(self):
        site, url = self.server.site, self.origin + self.path
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        site.seen.append(seen := Seen(url, self.headers, body, time.monotonic()))
        reply = site.routes.get(url, site.routes.get(url.partition("?")[0], Reply(status=404)))
        reply = reply(seen) if callable(reply) else reply
        with suppress(OSError):
            self._send(reply if isinstance(reply, Reply) else Reply(reply))

    do_POST = do_GET

    def _send(self, reply):
        body, headers = reply.body, {"Content-Type": "text/html; charset=utf-8"}
        if isinstance(body, dict | list):
            body, headers = json.dumps(body), {"Content-Type": "application/json"}
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            headers["Content-Length"], body = len(body), [body]
        else:
            headers["Connection"] = "close"
        self.send_response(reply.status)
        for name, value in (headers | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for chunk in body:
            self.wfile.write(chunk)
