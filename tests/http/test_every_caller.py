"""Scrapes, model calls and webhooks treat proxies and host names alike, through real commands."""

import json

import pytest

from tests.curation.mock_model import completion, items_for
from tests.helpers import free_port
from tests.scrapers.sites import Reply, listing


def serve(site, origin=""):
    """Answer as a careers page, a model and a webhook. With `origin`, as a proxy for that one."""
    answer = completion(items_for([{"id": 1, "term": "salt"}])).body
    site.routes = {
        f"{origin}/jobs": listing([1, 2, 3]),
        f"{origin}/v1/chat/completions": Reply(answer),
        f"{origin}/hook": "fine",
    }


def call_all(project, origin):
    """The scrape's item, the model call's item, and why the webhook failed or None."""
    project.write("companies.csv", f"name,url\nAcme,{origin}/jobs\n")
    jobs = f"""
        [jobs.scrape]
        kind = "scrape"
        catalog = "companies.csv"
        [jobs.curate]
        kind = "curate"
        model = {{ base_url = "{origin}/v1", name = "mock" }}
    """
    project.configure(jobs)
    project.cli("terms", "import", "curate", project.write("terms.txt", "salt"))
    [scrape], [batch] = (project.json("run", job)["items"] for job in ("scrape", "curate"))
    project.configure(f'[notify]\nwebhook = "{origin}/hook"')
    [webhook] = project.json("notify", "test")
    return scrape, batch, webhook["reason"]


def test_all_proxy_carries_an_international_host_under_one_name(project, site):
    project.env["ALL_PROXY"] = site.url
    serve(site, "http://xn--strae-oqa.example")
    scrape, batch, webhook = call_all(project, "http://straße.example")
    assert (scrape["outcome"], batch["outcome"], webhook) == ("ok", "ok", None)
    assert {seen.url for seen in site.seen} == {
        *site.routes,
        "http://xn--strae-oqa.example/robots.txt",
    }


def test_no_proxy_with_a_cidr_block_bypasses_the_proxy(project, site, other):
    project.env |= {"HTTP_PROXY": other.url, "NO_PROXY": "127.0.0.0/8"}
    serve(site)
    scrape, batch, webhook = call_all(project, site.url)
    assert (scrape["outcome"], batch["outcome"], webhook) == ("ok", "ok", None)
    assert other.connections == 0


@pytest.mark.parametrize(
    ("scheme", "message"), [("http", "can't reach the proxy"), ("socks5", "SOCKS is not supported")]
)
@pytest.mark.slow
def test_a_dead_or_socks_proxy_is_a_host_error(project, site, scheme, message):
    project.env["ALL_PROXY"] = f"{scheme}://me:hunter22@127.0.0.1:{free_port()}"
    serve(site)
    scrape, batch, webhook = found = call_all(project, site.url)
    assert (scrape["outcome"], batch["outcome"]) == ("host_error", "host_error")
    assert webhook.startswith("host_error: ")
    assert all(message in text for text in (scrape["detail"], batch["detail"], webhook))
    assert "hunter22" not in json.dumps(found) + project.log()
    assert site.connections == 0
