"""A loopback server that takes webhooks and pings, and remembers them."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Monitor(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.webhooks, self.pings = [], 0
        url = f"http://127.0.0.1:{self.server_port}"
        self.config = f'[notify]\nwebhook = "{url}/hook"\nping = "{url}/ping"\n'
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.webhooks.append(json.loads(body))
        self._answer()

    def do_GET(self):
        self.server.pings += 1
        self._answer()

    def _answer(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *args):
        pass
