"""Who may read and act: the rules as plain functions, and then in a real browser."""

import re
import shutil
import socket
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from stepclock_demo import site
from supervisor import InputError
from supervisor.web.access import SESSION_SECONDS, Access, Role, parse_listen, parse_public_url
from supervisor.web.formatting import http_url
from tests.helpers import ROOT, blocks, free_port, wait_until
from tests.web.panel import READ_TOKEN, TOKEN, TOKENS, Panel
from tests.web.world import lay_out

PUBLIC = parse_public_url("https://Ops.example:443/clock/")
OPEN = Access.from_environment({"STEPCLOCK_WEB_TOKEN": " "}, "127.0.0.1", None)
CLOSED = Access.from_environment(TOKENS, "0.0.0.0", PUBLIC)


@pytest.mark.parametrize(
    ("tokens", "listen", "url", "said"),
    [
        ({}, "0.0.0.0:8400", None, "takes a token"),
        ({}, "[::]:8400", None, "takes a token"),
        ({"STEPCLOCK_WEB_TOKEN": ""}, "panel.example:80", None, "takes a token"),
        ({}, "8400", "https://ops.example", "takes a token"),
        (dict.fromkeys(TOKENS, "same"), "8400", None, "must differ"),
        ({"STEPCLOCK_WEB_TOKEN": "schlüssel"}, "8400", None, "ASCII"),
        (TOKENS, "localhost", None, "an address and a port"),
        (TOKENS, "8400", "ops.example/clock", "--url takes"),
        (TOKENS, "8400", "https://ops.example/../a", "--url takes"),
    ],
)
def test_an_unsafe_or_wrong_start_is_refused(tokens, listen, url, said):
    with pytest.raises(InputError, match=said):
        Access.from_environment(tokens, parse_listen(listen)[0], url and parse_public_url(url))


def test_a_session_has_its_tokens_role_until_it_expires_or_the_token_changes():
    cookie = CLOSED.new_session(Role.READ, 1000)
    expires, signature = cookie.split(".")
    assert CLOSED.role_of_session(cookie, 1000) is Role.READ
    assert CLOSED.role_of_session(cookie, 1000 + SESSION_SECONDS) is None
    assert CLOSED.role_of_session(f"{int(expires) + 1}.{signature}", 1000) is None
    assert Access({Role.READ: "another"}, "::1").role_of_session(cookie, 1000) is None
    offered = (TOKEN, READ_TOKEN, "", "é\ud800", cookie)
    assert list(map(CLOSED.role_of_token, offered)) == [Role.FULL, Role.READ, None, None, None]
    assert TOKEN not in repr(CLOSED)


def test_only_our_own_host_names_are_answered():
    ours = ["localhost:8400", "127.0.0.1", "[::1]:8400"]
    with_token = ["ops.example", "OPS.example:443", "192.0.2.7:8400", socket.gethostname()]
    never = ["", "other.example", "localhost.other.example", "127.0.0.1.other.example:8400"]
    assert [host for host in ours + with_token[:3] + never if not OPEN.check_host(host)] == ours
    assert [h for h in ours + with_token + never if not CLOSED.check_host(h)] == ours + with_token


@pytest.mark.parametrize(
    ("method", "headers", "is_page", "has_session", "allowed"),
    [
        ("POST", {}, False, False, True),
        ("POST", {}, True, True, False),
        ("POST", {"origin": "http://localhost:8400"}, True, True, True),
        ("POST", {"origin": "https://ops.example"}, True, True, True),
        ("POST", {"origin": "http://ops.example", "host": "ops.example"}, True, True, False),
        ("POST", {"origin": "http://localhost:8401"}, True, True, False),
        ("POST", {"origin": "null"}, True, False, False),
        ("GET", {"origin": "https://other.example"}, False, False, False),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, True, True, True),
        ("GET", {"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, False, True, False),
        ("GET", {"sec-fetch-site": "same-site", "sec-fetch-dest": "iframe"}, True, True, False),
    ],
)
def test_origins(method, headers, is_page, has_session, allowed):
    headers = {"host": "localhost:8400"} | headers
    refusal = CLOSED.check_origin(method, headers, is_page=is_page, has_session=has_session)
    assert (refusal is None) == allowed


def test_only_http_and_https_are_links():
    good = ["http://a.example/x?y", "HTTPS://a.example"]
    bad = ["javascript:alert(1)", " javascript://a/%0a1", "data:text/html,x", "//a.example", "/x"]
    bad += ["http://", "http://[", "https://a.example/\nx", "", None]
    assert list(filter(http_url, good + bad)) == good


def test_without_its_extra_the_command_says_what_to_install(project):
    project.configure("")
    code = "import sys; sys.modules['fastapi'] = None; from supervisor.cli.main import main; main()"
    command = [sys.executable, "-c", code, "web"]
    done = subprocess.run(command, cwd=project.path, capture_output=True, text=True, timeout=60)
    assert (done.returncode, 'pip install ".[web]"' in done.stderr) == (1, True)


def test_with_no_token_another_site_can_neither_read_nor_act(project, new_tab):
    lay_out(project)
    panel = Panel(project, tokens={})
    # No supervisor is running, so a request that is let through gets 503.
    panel.api("POST", "/jobs/echo/runs", 503)
    rebound = {"Host": "other.example:8400"}
    assert panel.api("GET", "/status", 403, headers=rebound)["cause"] == "wrong_host"
    passed_on = {"x-forwarded-for": "127.0.0.1"}
    assert "behind a proxy" in panel.api("GET", "/status", 403, headers=passed_on)["error"]
    assert CLOSED.check_proxy(passed_on) is None
    assert "frame-ancestors 'none'" in panel.request("GET", "/").headers["content-security-policy"]
    tab = new_tab(panel)
    assert "stepclock serve" in tab.open("/")
    assert "no supervisor is running" in tab.press("Run echo")

    page = tab.page
    with site.serving() as other_site:
        page.goto(f"{other_site}/company/0")
        read = "url => fetch(url).then(answer => answer.text(), () => 'refused')"
        assert page.evaluate(read, f"{panel.url}/api/v1/status") == "refused"
        action = f"{panel.url}/jobs/echo/runs"
        page.set_content(f'<form method="post" action="{action}"><button>Send</button></form>')
        assert "not from the panel's own pages" in tab.press("Send")
        page.goto(f"{other_site}/company/0")
        page.set_content(f'<a href="{panel.url}/runs">Look</a>')
        assert "There are no runs yet" in tab.press("Look", "link")

    # The policy holds even if markup does get into a page.
    page.evaluate("""document.body.innerHTML = '<img src=x onerror="window.ran = true">'""")
    wait_until(lambda: page.evaluate("window.ran") or tab.problems)
    assert not page.evaluate("window.ran")


@pytest.mark.skipif(not shutil.which("nginx"), reason="nginx is not installed")
def test_behind_the_manuals_nginx_under_a_path(project, new_tab):
    lay_out(project)
    port = free_port()
    public = f"http://localhost:{port}/stepclock"
    panel = Panel(project, "--url", public)
    [location] = [text for kind, _, text in blocks(ROOT / "docs/web.md") if kind == "nginx"]
    location = location.replace("http://127.0.0.1:8400", panel.url.removesuffix("/stepclock"))
    folders = "".join(
        f"{name}_temp_path {name};" for name in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    server = f"access_log off; {folders} server {{ listen 127.0.0.1:{port}; {location} }}"
    config = f"daemon off; master_process off; pid nginx.pid; events {{}} http {{ {server} }}"
    command = ["nginx", "-p", project.path, "-e", "stderr", "-c", project.write("n.conf", config)]
    with subprocess.Popen(command) as nginx:
        try:
            wait_until((project.path / "nginx.pid").exists)
            panel.url = public
            tab = new_tab(panel).sign_in(path="/jobs/echo")
            assert tab.page.url == f"{public}/jobs/echo"
            addresses = re.findall(r'(?:href|src|action|data-poll)="([^"#]+)"', tab.page.content())
            assert [a for a in addresses if not a.startswith("/stepclock/")] == []
            project.serve()
            expect(tab.page.locator("#verdict")).to_have_text("healthy")
            assert "Run 1 of echo has started" in tab.press("Run echo")
            assert panel.ended(1)["status"] == "succeeded"
            assert panel.description["servers"] == [{"url": "/stepclock"}]
        finally:
            nginx.terminate()
