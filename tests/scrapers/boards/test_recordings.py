"""The recorded lists in ../shared/scrapers/more-samples, replayed through one `stepclock run`."""

import json
from collections import defaultdict
from urllib.parse import parse_qs, urlsplit

from tests.helpers import shared
from tests.scrapers.boards.mock_sites import join_page
from tests.scrapers.sites import Reply, page

TYPES = {".json": "application/json", ".xml": "application/rss+xml", ".html": "text/html"}
# The first requests whose answers were not recorded.
UNRECORDED = {
    "https://jobs.jcp.com/jobs": page('<script src="https://app.jibecdn.com/a.js"></script>'),
    "https://jobs.dayforcehcm.com/api/auth/csrf": {"csrfToken": "token"},
    "https://www.comeet.com/jobs/wiliot/F6.003": page(
        '<script>COMPANY_DATA = {"company_uid": "F6.003", "token": "TOKEN"}</script>'
    ),
    **{
        f"https://{name}.eightfold.ai/careers": page(
            f'<script>_EF_GROUP_ID = "{name}.com"</script>'
        )
        for name in ("morganstanley", "albemarle")
    },
    # Company pages that send the reader on to the recorded GraphQL answers.
    "https://join.com/companies/bsventure": join_page([1, 2, 3], domain="bsventure"),
    "https://join.com/companies/graphql": join_page([1, 2, 3], domain="graphql").replace(
        "42", "43"
    ),
}
GRAPHQL = {"join/bsventure-empty.json": 42, "join/routinelabs-graphql.json": 43}
# Recordings of a search for a keyword. The catalog's address holds the same keyword.
KEYWORD = "zzzznonexistentkeyword12345"


def _catalog_url(sample):
    if sample["file"] == "join/routinelabs-graphql.json":
        return "https://join.com/companies/graphql"
    return sample["original_url"] if KEYWORD in sample["original_url"] else sample["careers_url"]


def _position(url, body):
    """What tells two recordings of one path apart: the keyword, and the place in the list."""
    query = parse_qs(urlsplit(url).query)
    return KEYWORD in url, body.get("paginationStart", 0), query.get("jobOffset", ["0"])[0]


def _replay(folder, samples):
    def answer(request):
        body = request.json if request.body else {}
        for sample in samples:
            if sample["file"] in GRAPHQL:
                matches = f"companyId: {GRAPHQL[sample['file']]}," in body["query"]
            else:
                recorded = _position(sample["original_url"], sample.get("request_body", {}))
                matches = recorded == _position(request.url, body)
            if matches and request.body.startswith(b"{") == (sample["method"] == "POST"):
                path = folder / sample["file"]
                kind = {"Content-Type": TYPES[path.suffix]}
                return Reply(path.read_bytes(), sample["status"], kind)
        return Reply(status=404)

    return answer


def test_every_recorded_list_is_read_exactly(scraping, site):
    folder = shared("scrapers/more-samples")
    manifest = json.loads((folder / "manifest.json").read_text())
    by_path, by_company = defaultdict(list), defaultdict(list)
    for sample in manifest:
        if sample["role"] != "detail" and sample["kind"] != "ukg":
            by_path[sample["original_url"].partition("?")[0]].append(sample)
            by_company[_catalog_url(sample)].append(sample)
    site.routes |= {path: _replay(folder, samples) for path, samples in by_path.items()}
    site.routes |= UNRECORDED

    found = scraping.read_all({samples[-1]["file"]: url for url, samples in by_company.items()})

    assert len(found) == 34
    for samples in by_company.values():
        _check(samples, found[samples[-1]["file"]])
    assert site.asked("https://jobs.infineon.com/api/pcsx/search?domain=infineon.com&")


def _check(samples, found):
    last = samples[-1]
    about = (last["file"], found.detail)
    titles = [title for sample in samples for title in sample["expected"]["titles"]]
    assert len(found.postings) == sum(sample["expected"]["count"] for sample in samples), about
    assert set(titles) <= {posting.title for posting in found.postings}, about
    if last["status"] != 200 or last["role"] == "bootstrap":
        assert found.outcome == "failed", about
        return
    is_cut_short = "declared_total" in last or last["kind"] == "rss"
    assert found.outcome == ("incomplete" if is_cut_short else "ok"), about
    assert found.source.startswith(last["kind"].replace("rss", "feed")), about
    if total := last.get("declared_total"):
        assert f"{total:,}" in found.detail or "HTTP 404" in found.detail, about
    assert all(posting.location for posting in found.postings), about
