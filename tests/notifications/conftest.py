import email
import email.policy
import socketserver
import threading

import pytest

from tests.scrapers.sites import Site


@pytest.fixture
def far(project):
    """Every receiver. It is the project's proxy too, so no request can leave this machine."""
    site = Site()
    project.env |= site.as_proxy(project.path) | {"NO_PROXY": "127.0.0.1"}
    yield site
    site.close()


class _Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            reply = b"250 ok"
            if line.upper().startswith(b"RCPT") and b"nobody" in line:
                reply = b"550 no such user"
            elif line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                self.server.mails.append(
                    email.message_from_bytes(data, policy=email.policy.default)
                )
            elif line.upper().startswith(b"QUIT"):
                reply = b"221 bye"
            self.wfile.write(reply + b"\r\n")


@pytest.fixture
def smtp():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), _Smtp) as server:
        server.mails = []
        server.url = f"mailto://127.0.0.1:{server.server_address[1]}?from=stepclock@acme.example"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()
