"""A chat-completions endpoint on loopback, which misbehaves on demand."""

import contextlib
import json
import queue
import ssl
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

ALLERGENS = ("gluten", "milk", "eggs", "fish", "nuts")


def answer_for(term):
    """Different for every term, so that an answer on the wrong row shows."""
    number = zlib.crc32(term.encode())
    return {
        "canonical": f"name of {term}",
        "allergens": [ALLERGENS[number % 5]] if number % 4 == 0 else [],
        "vegan": ("yes", "no", "maybe")[number % 3],
    }


def items_for(rows):
    return [{"id": row["id"], "term": row["term"], **answer_for(row["term"])} for row in rows]


def shifted(rows, start):
    """What a real model did: it skipped a word, so later ids carry the next row's word."""
    items = items_for(rows)
    words = items[:start] + items[start + 1 :] + items[start : start + 1]
    return [{**word, "id": item["id"]} for item, word in zip(items, words, strict=True)]


@dataclass
class Response:
    status: int = 200
    body: bytes = b""
    headers: dict = field(default_factory=dict)
    drip: bool = False


HANG = Response()
# For tests that wait out a hang. A shorter one would also catch healthy requests on a busy machine.
SHORT_TIMEOUT = 'timeout = "5s"'


def completion(items=None, *, finish="stop", usage=(100, 50), **message):
    message = {"content": json.dumps({"items": items}), **message}
    document = {
        "choices": [{"message": message, "finish_reason": finish}],
        "usage": {"prompt_tokens": usage[0], "completion_tokens": usage[1]},
    }
    return Response(200, json.dumps(document).encode())


def error(status, message="it went wrong", headers=None, **fields):
    body = json.dumps({"error": {"message": message, **fields}}).encode()
    return Response(status, body, headers or {})


@dataclass
class Request:
    number: int  # from 1
    rows: list
    body: dict
    authorization: str | None
    at: float
    headers: dict = field(default_factory=dict)
    path: str = ""

    @property
    def terms(self):
        return [row["term"] for row in self.rows]


class MockModel:
    """`behave(request)` returns a Response, HANG, or None for the right answers."""

    def __init__(self, latency=0.0, slots=None, host="127.0.0.1"):
        self.behave = lambda request: None
        self.latency = latency
        self.requests = []
        self.most_at_once = 0
        self.last_answer_at = 0.0
        self.hung_up = queue.SimpleQueue()  # the requests whose client went away while they hung
        self._at_once = 0
        self._lock = threading.Lock()
        self._slots = slots and ThreadPoolExecutor(slots)  # first come, first served
        self._server = _Server((host, 0), _Handler)
        self._server.model = self
        self.url = f"http://{host}:{self._server.server_port}/v1"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        if self._slots:
            self._slots.shutdown(wait=False, cancel_futures=True)

    def use_tls(self, certificate):
        self._server.tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        certificate.configure_cert(self._server.tls)
        self.url = self.url.replace("http:", "https:")

    def asked(self):
        return [term for request in self.requests for term in request.terms]

    def respond(self, body, headers, path, arrived):
        rows = json.loads(body["messages"][-1]["content"])
        with self._lock:
            request = Request(
                len(self.requests) + 1, rows, body, headers["Authorization"], arrived, headers, path
            )
            self.requests.append(request)
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        response = self.behave(request) or completion(items_for(rows))
        if self._slots:
            self._slots.submit(time.sleep, self.latency).result()
        else:
            time.sleep(max(arrived + self.latency - time.monotonic(), 0))
        with self._lock:
            self._at_once -= 1
            self.last_answer_at = time.monotonic()
        return request, response


class _Server(ThreadingHTTPServer):
    request_queue_size = 256
    tls = None

    def get_request(self):
        client, address = super().get_request()
        if self.tls:
            client = self.tls.wrap_socket(client, server_side=True, do_handshake_on_connect=False)
        return client, address


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True
    timeout = 120

    def handle(self):
        # Clients are killed at any point, which can leave half a request.
        with contextlib.suppress(OSError, json.JSONDecodeError):
            super().handle()

    def do_POST(self):
        arrived, model = time.monotonic(), self.server.model
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))))
        request, response = model.respond(body, self.headers, self.path, arrived)
        if response is HANG:
            self.rfile.read(1)
            model.hung_up.put(request)
            return
        is_endpoint = self.path.partition("?")[0] == "/v1/chat/completions"
        self.send_response(response.status if is_endpoint else 404)
        for name, value in {"Content-Length": len(response.body), **response.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if not response.drip:
            self.wfile.write(response.body)
            return
        for byte in response.body:
            self.wfile.write(bytes([byte]))
            time.sleep(0.05)

    def log_message(self, *args):
        pass
