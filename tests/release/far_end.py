"""One loopback server for all that the pins talk to: sites (as a proxy), a model and a webhook."""

import contextlib
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import trustme

GREENHOUSE, LEVER = "boards-api.greenhouse.io", "api.lever.co"
ROLES = ["Backend Engineer", "Product Designer", "Sales Manager", "Data Analyst", "Office Manager"]
ANSWERS = {
    "food": lambda term: {"canonical": f"name of {term}", "allergens": [], "vegan": "maybe"},
    "fabrics": lambda term: {"origin": "animal" if term == "wool" else "plant"},
}


class FarEnd:
    def __init__(self, folder):
        self.openings = 4  # of each company
        self.webhooks, self.pings, self.asked = [], [], []
        authority = trustme.CA()
        authority.cert_pem.write_to_path(folder / "ca.pem")
        self.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(GREENHOUSE, LEVER).configure_cert(self.tls)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.far_end = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.env = {
            "HTTP_PROXY": self.url,
            "HTTPS_PROXY": self.url,
            "NO_PROXY": "127.0.0.1",
            "REQUESTS_CA_BUNDLE": str(folder / "ca.pem"),
        }
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def get(self, host, path):
        """The content type and body, or None for a 404."""
        roles = list(enumerate(ROLES[: self.openings], 4101))
        if host == GREENHOUSE:
            return _json({"jobs": [_greenhouse(*r) for r in roles], "meta": {"total": len(roles)}})
        if host == LEVER:
            return _json([_lever(*role) for role in roles])
        if host == "globex.example" and path.endswith("/careers"):
            return "text/html; charset=utf-8", _careers_page(roles)
        if host == "api.hirely.example":
            return _json(roles)
        if path == "/ping":
            self.pings.append(path)
            return "text/plain", "OK"
        return None

    def post(self, path, body):
        if path == "/hook":
            self.webhooks.append(body)
            return "text/plain", "OK"
        rows, answer = json.loads(body["messages"][-1]["content"]), ANSWERS[body["model"]]
        self.asked += [row["term"] for row in rows]
        items = [{"id": row["id"], "term": row["term"], **answer(row["term"])} for row in rows]
        choice = {"message": {"content": json.dumps({"items": items})}, "finish_reason": "stop"}
        return _json({"choices": [choice], "usage": {"prompt_tokens": 90, "completion_tokens": 40}})


def _json(value):
    return "application/json", json.dumps(value)


def _greenhouse(number, title):
    return {
        "id": number,
        "internal_job_id": number + 9000,
        "title": title,
        "absolute_url": f"https://job-boards.greenhouse.io/acme/jobs/{number}",
        "location": {"name": "Remote" if number % 2 else "München"},
        "departments": [{"name": "Boats"}],
        "first_published": "2026-03-01T09:00:00Z",
        "content": "<p>We build boats.</p>",
    }


def _lever(number, title):
    key = f"0b7f5c1e-2d3a-4b5c-8d9e-00000000{number}"
    return {
        "id": key,
        "text": title,
        "hostedUrl": f"https://jobs.lever.co/initech/{key}",
        "categories": {"location": "Berlin", "team": "Printers"},
        "workplaceType": "hybrid",
        "createdAt": 1772355600000,
        "description": "<p>We mend printers.</p>",
    }


def _careers_page(roles):
    cards = "".join(
        f'<li class="job"><a href="/jobs/{number}-{title.lower().replace(" ", "-")}?utm_source=x">'
        f'{title}</a> <span class="location">Berlin</span></li>'
        for number, title in roles
    )
    return (
        "<!doctype html><html><head><title>Careers at Globex</title></head><body><main>"
        f"<h1>Open positions</h1><ul>{cards}</ul></main></body></html>"
    )


class _Handler(BaseHTTPRequestHandler):
    timeout = 60

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_CONNECT(self):
        self.send_response(200)
        self.end_headers()
        with self.server.far_end.tls.wrap_socket(self.connection, server_side=True) as inner:
            _Handler(inner, self.client_address, self.server)

    def do_GET(self):
        self._send(self.server.far_end.get(self.headers["Host"], self.path))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(self.server.far_end.post(self.path, body))

    def _send(self, answer):
        kind, text = answer or ("text/plain", "not found")
        self.send_response(200 if answer else 404)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *args):
        pass
