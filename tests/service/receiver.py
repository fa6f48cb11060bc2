"""A loopback server that takes webhooks and pings, and remembers them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Monitor(ThreadingHTTPServer):
    """It never answers a request whose path has "hang" in it."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.heard = []  # each request's path, and its JSON or else b""
        self.closing = threading.Event()
        self.url = url = f"http://127.0.0.1:{self.server_port}"
        self.config = f'[notify]\nwebhook = "{url}/hook"\nping = "{url}/ping"\n'
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def webhooks(self):
        return [body for _, body in self.heard if body]

    @property
    def pings(self):
        return sum(not body for _, body in self.heard)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.heard.append((self.path, body and json.loads(body)))
        if "hang" in self.path:
            self.server.closing.wait(100)
            return
        self.send_response(204)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *args):
        pass
