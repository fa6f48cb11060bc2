"""A model behind HTTPS_PROXY."""

import base64
import select
import socket
import socketserver
import threading
from urllib.parse import urlsplit

import pytest
import trustme

from tests.curation.kitchen import words


class Tunnel(socketserver.StreamRequestHandler):
    """Whatever name it is asked for, it connects to the mock."""

    def handle(self):
        self.server.heads.append(b"".join(iter(lambda: self.rfile.readline().lstrip(), b"")))
        with socket.create_connection(self.server.upstream) as upstream:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            other = {upstream: self.request, self.request: upstream}
            while ready := select.select(list(other), [], [], 30)[0]:
                if not (data := ready[0].recv(1 << 16)):
                    return
                other[ready[0]].sendall(data)


@pytest.fixture
def proxy(model):
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.heads, server.upstream = [], ("127.0.0.1", urlsplit(model.url).port)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def test_the_proxy_gets_the_name_and_its_login_but_not_the_key(kitchen, proxy, tmp_path):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    kitchen.model.use_tls(authority.issue_cert("model.invalid"))
    kitchen.model.url = "https://model.invalid/v1"
    kitchen.configure(model='api_key_env = "KEY"', fill=words(2))
    for name in [name for name in kitchen.project.env if name.lower().endswith("_proxy")]:
        del kitchen.project.env[name]
    kitchen.project.env.update(
        HTTPS_PROXY=f"http://me:p%40ss@127.0.0.1:{proxy.server_address[1]}",
        REQUESTS_CA_BUNDLE=str(tmp_path / "ca.pem"),
        KEY="sk-not-a-real-key",
    )
    assert kitchen.run()["status"] == "succeeded"
    assert kitchen.closed() == words(2)
    [head] = proxy.heads
    assert head.startswith(b"CONNECT model.invalid:443 ")
    assert base64.b64encode(b"me:p@ss") in head
    assert b"sk-not" not in head
    assert kitchen.model.requests[0].authorization == "Bearer sk-not-a-real-key"


@pytest.mark.parametrize("start", ["http:/", "socks5://"])
def test_a_proxy_of_another_kind_is_refused_without_its_password(kitchen, proxy, start):
    kitchen.configure(model="max_retries = 0", fill=words(2))
    kitchen.project.env["HTTP_PROXY"] = f"{start}me:hunter22@127.0.0.1:{proxy.server_address[1]}"
    [item] = kitchen.run()["items"]
    assert "HTTP_PROXY must be an address" in item["detail"]
    assert "hunter22" not in kitchen.project.log()
    assert proxy.heads == []
