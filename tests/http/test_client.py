import errno
import gzip
import pickle
import socket
from email.utils import formatdate
from ipaddress import ip_address

import pytest

from supervisor import HostError
from supervisor.http import errors
from supervisor.http.addresses import check_name, host_of, is_public, origin_of
from supervisor.http.client import HttpClient, HttpRequest
from supervisor.http.retries import backoff, retry_after
from supervisor.http.warmup import warm_up_http
from tests.helpers import free_port
from tests.http.raw import drips, get, raw_server, says
from tests.scrapers.sites import Reply, redirect


def test_headers_and_each_kind_of_body_are_sent(site):
    site.routes["/"] = "fine"
    for options in ({"json": {"a": "é"}}, {"form": {"a": "b c"}}, {"body": b"raw"}):
        assert get(HttpRequest(site.url, headers={"X-Key": "k"}, **options)) == (200, b"fine")
    assert [(seen.headers["Content-Type"], seen.body) for seen in site.seen] == [
        ("application/json", b'{"a": "\\u00e9"}'),
        ("application/x-www-form-urlencoded", b"a=b+c"),
        (None, b"raw"),
    ]
    assert {seen.headers["X-Key"] for seen in site.seen} == {"k"}


def test_a_login_in_the_url_is_sent(site):
    get(site.url.replace("//", "//me:p%40ss@"))
    assert site.seen[0].headers["Authorization"] == "Basic bWU6cEBzcw=="


def test_a_header_cannot_add_another_and_is_not_quoted(site):
    with pytest.raises(errors.HttpError) as raised:
        get(HttpRequest(site.url, headers={"X-Key": "hunter22\r\nX-Other: 1"}))
    assert "hunter22" not in str(raised.value)
    assert site.seen == []


def test_cookies_pass_from_one_client_to_the_next(site):
    site.routes["/"] = Reply(headers={"Set-Cookie": "s=1"})
    with HttpClient(60) as first, first.open(HttpRequest(site.url)):
        cookies = first.cookies()
    with HttpClient(60, cookies=cookies) as second, second.open(HttpRequest(site.url)):
        assert [seen.headers["Cookie"] for seen in site.seen] == [None, "s=1"]


def test_a_body_is_bounded_after_decompression(site):
    site.routes["/"] = Reply(gzip.compress(bytes(5000)), headers={"Content-Encoding": "gzip"})
    assert get(site.url, limit=5000) == (200, bytes(5000))
    with pytest.raises(errors.BodyTooLarge):
        get(site.url, limit=4999)


@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nX-Slow: ",
        b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n",
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nfffff\r\n",
    ],
)
def test_the_deadline_ends_a_server_that_drips(start):
    with raw_server(drips(start)) as address, pytest.raises(errors.RequestTimeout):
        get(f"http://{address}", deadline=0.3)


def test_the_deadline_holds_through_a_tunnel_and_tls(site, monkeypatch, tmp_path):
    for name, value in site.as_proxy(tmp_path).items():
        monkeypatch.setenv(name, value)
    site.routes["https://slow.example/"] = site.drip
    with pytest.raises(errors.RequestTimeout):
        get("https://slow.example/", deadline=1)


@pytest.mark.parametrize(
    ("answer", "transient"),
    [(b"", True), (b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf", True), (b"SSH\r\n", False)],
)
def test_a_broken_response_is_an_error_whose_reason_has_no_url(answer, transient):
    with raw_server(says(answer)) as address, pytest.raises(errors.ConnectionFailed) as raised:
        get(f"http://{address}/token123")
    error = pickle.loads(pickle.dumps(raised.value))
    assert error.transient == transient
    assert "token123" in str(error)
    assert "token123" not in error.reason


def test_a_refused_connection_is_the_sites_fault_and_a_lack_of_sockets_is_ours(monkeypatch):
    url = f"http://127.0.0.1:{free_port()}"
    with pytest.raises(errors.ConnectionFailed, match="refused"):
        get(url)

    def no_sockets(*args):
        raise OSError(errno.EMFILE, "Too many open files")

    monkeypatch.setattr(socket, "create_connection", no_sockets)
    with pytest.raises(HostError, match="Too many open files"):
        get(url)


def test_redirects_are_followed_only_on_request_and_only_so_far(site):
    site.routes = {"/1": redirect("/2"), "/2": redirect("/3"), "/3": "here"}
    assert get(f"{site.url}/1")[0] == 302
    assert get(f"{site.url}/1", redirects=2) == (200, b"here")
    assert get(f"{site.url}/1", redirects=2, on_redirect=lambda request: None)[0] == 302
    with pytest.raises(errors.TooManyRedirects):
        get(f"{site.url}/1", redirects=1)


@pytest.mark.parametrize(("status", "body"), [(303, b""), (307, b"data")])
def test_credentials_stay_with_their_origin(site, other, status, body):
    site.routes = {"/": redirect("/near", status), "/near": redirect(other.url, status)}
    get(HttpRequest(site.url, headers={"Authorization": "secret"}, body=b"data"), redirects=2)
    assert [seen.headers["Authorization"] for seen in site.seen] == ["secret", "secret"]
    assert [(seen.headers["Authorization"], seen.body) for seen in other.seen] == [(None, body)]


def test_only_the_named_hosts_may_be_private(site, other):
    site.routes["/"] = redirect(other.url)
    with pytest.raises(errors.PrivateAddress):
        get(site.url, private_hosts=["127.0.0.1"], redirects=1)
    assert (len(site.seen), other.connections) == (1, 0)


def test_a_name_that_resolves_to_a_private_address_is_refused(site, monkeypatch):
    real = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *a, **k: real("127.0.0.1", *a, **k))
    with pytest.raises(errors.PrivateAddress):
        get(f"http://inner.example:{site.port}", private_hosts=[])
    assert site.connections == 0


@pytest.mark.parametrize(
    "host", ["127.1", "0x7f.0.0.1", "2130706433", "[::1]", "[::ffff:127.0.0.1]", "A.LOCALHOST."]
)
def test_every_spelling_of_loopback_is_refused(host):
    with pytest.raises(errors.PrivateAddress):
        check_name(host, ["acme.example"])


@pytest.mark.parametrize("address", ["10.0.0.1", "100.64.0.1", "fe80::1", "64:ff9b::a00:1"])
def test_which_addresses_are_private(address):
    assert not is_public(ip_address(address))


@pytest.mark.parametrize(
    "host", ["straße.example", "STRAßE.example.", "stra%C3%9Fe.example", "ｓｔｒａße。example"]
)
def test_an_international_name_is_one_host_however_it_is_spelled(site, monkeypatch, host):
    assert origin_of(f"http://{host}:80/jobs") == "http://xn--strae-oqa.example"
    monkeypatch.setenv("HTTP_PROXY", site.url)
    get(f"http://{host}/jobs?a=1")
    assert [seen.url for seen in site.seen] == ["http://xn--strae-oqa.example/jobs?a=1"]


@pytest.mark.parametrize(
    "url", ["ftp://a/", "http://", "http://a..b", "http://a:x", "http://a%2Fb", "http://[", "a.b"]
)
def test_invalid_urls(url):
    with pytest.raises(errors.InvalidUrl):
        host_of(url)


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after": " 7 "}, 7),
        ({"retry-after": "0.5"}, 0.5),
        ({"retry-after": "7", "retry-after-ms": "250"}, 0.25),
        ({"retry-after": "7", "retry-after-ms": "soon"}, 7),
        ({"retry-after": formatdate(1060, usegmt=True)}, 60),
        ({"retry-after": formatdate(90, usegmt=True), "date": formatdate(60, usegmt=True)}, 30),
        ({"retry-after": formatdate(90, usegmt=True)}, 0),
        ({"retry-after": "Wed, 21 Oct 99999999999 07:28:00 GMT"}, None),
        ({"retry-after": "-1"}, None),
        ({"retry-after": "nan"}, None),
        ({"retry-after": "inf"}, None),
    ],
)
def test_retry_after_as_servers_write_it(headers, seconds):
    assert retry_after(headers, now=1000) == seconds


def test_backoff_doubles_up_to_its_limit_and_yields_to_the_server():
    assert 0.375 <= backoff(0, 10) <= 0.5
    assert 1.5 <= backoff(2, 10) <= 2
    assert backoff(5000, 10) == 10
    assert backoff(0, 10, retry_after=60) == 60


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_the_warm_up_reaches_no_server_and_leaves_no_socket(site, monkeypatch, scheme):
    monkeypatch.setenv("ALL_PROXY", site.url.replace("http", scheme))
    pairs, real = [], socket.socketpair
    monkeypatch.setattr(socket, "socketpair", lambda: pairs.append(real()) or pairs[-1])
    warm_up_http()
    assert site.connections == 0
    assert len(pairs) == {"http": 10, "https": 1, "socks5": 0}[scheme]
    assert all(end.fileno() == -1 for pair in pairs for end in pair)
