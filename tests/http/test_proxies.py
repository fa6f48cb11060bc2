"""Which proxy the client picks, and whose fault its failures are."""

import pytest

from supervisor import HostError
from supervisor.http import errors
from tests.helpers import free_port
from tests.http.raw import get, raw_server, says

URLS = ["http://acme.example/", "https://acme.example/"]


@pytest.mark.parametrize("url", URLS)
@pytest.mark.parametrize("variable", ["ALL_PROXY", "all_proxy"])
def test_all_proxy_serves_both_schemes(site, monkeypatch, tmp_path, url, variable):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", site.as_proxy(tmp_path)["REQUESTS_CA_BUNDLE"])
    monkeypatch.setenv(variable, site.url.removeprefix("http://"))
    site.routes[url] = "through"
    assert get(url) == (200, b"through")


@pytest.mark.parametrize(
    ("no_proxy", "direct"),
    [("127.0.0.0/8", True), ("a.example, 127.0.0.1", True), ("*", True), ("10.0.0.0/8", False)],
)
def test_no_proxy(site, other, monkeypatch, no_proxy, direct):
    monkeypatch.setenv("HTTP_PROXY", other.url)
    monkeypatch.setenv("NO_PROXY", no_proxy)
    get(site.url)
    assert (len(site.seen), len(other.seen)) == (direct, not direct)


@pytest.mark.parametrize("url", URLS)
def test_a_dead_proxy_is_the_hosts_fault(monkeypatch, url):
    monkeypatch.setenv("ALL_PROXY", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(HostError, match="can't reach the proxy: Connection refused"):
        get(url)


@pytest.mark.parametrize("url", URLS)
def test_a_proxy_whose_tls_fails_is_the_hosts_fault(monkeypatch, url):
    with raw_server(says(b"HTTP/1.1 400 Plain\r\n\r\n")) as address:
        monkeypatch.setenv("ALL_PROXY", f"https://{address}")
        with pytest.raises(HostError, match="can't reach the proxy"):
            get(url)


@pytest.mark.parametrize("start", ["socks5://", "socks5h://", "http:/"])
def test_a_socks_or_mistyped_proxy_is_named_without_its_password(other, monkeypatch, start):
    monkeypatch.setenv("ALL_PROXY", f"{start}me:hunter22@127.0.0.2:{other.port}")
    with pytest.raises(HostError, match="ALL_PROXY must be an address") as raised:
        get(URLS[0])
    assert not raised.value.retry
    assert "hunter22" not in str(raised.value)
    assert other.connections == 0


@pytest.mark.parametrize(
    ("url", "answer", "error"),
    [
        (URLS[0], b"HTTP/1.1 407 Login\r\n\r\n", HostError),
        (URLS[1], b"HTTP/1.1 407 Login\r\n\r\n", HostError),
        (URLS[1], b"\x05\xff", HostError),
        (URLS[1], b"HTTP/1.1 502 No such site\r\n\r\n", errors.TunnelRefused),
        (URLS[1], b"", errors.ConnectionFailed),
    ],
)
def test_what_a_proxy_answers(monkeypatch, url, answer, error):
    with raw_server(says(answer)) as address:
        monkeypatch.setenv("ALL_PROXY", address)
        with pytest.raises(error):
            get(url)


def test_a_certificate_is_verified(site, monkeypatch, tmp_path):
    for name, value in site.as_proxy(tmp_path).items():
        monkeypatch.setenv(name, value)
    with pytest.raises(errors.ConnectionFailed, match="CERTIFICATE_VERIFY_FAILED"):
        get("https://untrusted.example/")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "absent.pem"))
    with pytest.raises(HostError, match=r"absent\.pem"):
        get("https://acme.example/")
