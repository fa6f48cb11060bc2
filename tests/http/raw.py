"""A loopback server for what a well-behaved HTTP server never does."""

import socketserver
import threading
from contextlib import contextmanager, suppress

from supervisor.http.client import HttpClient, HttpRequest


@contextmanager
def raw_server(answer):
    """Yields the address of a server that reads once, and then calls `answer(socket, closing)`."""
    closing = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.recv(1 << 16)
                answer(self.request, closing)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            closing.set()
            server.shutdown()


def says(data):
    return lambda sock, closing: sock.sendall(data)


def drips(start):
    def answer(sock, closing):
        sock.sendall(start)
        while not closing.wait(0.02):
            sock.sendall(b"x")

    return answer


def get(url, *, private_hosts=None, limit=1 << 20, **options):
    request = url if isinstance(url, HttpRequest) else HttpRequest(url)
    with (
        HttpClient(60, private_hosts=private_hosts) as client,
        client.open(request, **options) as response,
    ):
        return response.status, response.body(limit)
