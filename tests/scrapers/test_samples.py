"""Recorded responses, replayed under their real URLs, through `stepclock run`."""

import json

from tests.helpers import shared
from tests.scrapers.board_fixtures import greenhouse, greenhouse_api
from tests.scrapers.sites import Reply

TYPES = {".json": "application/json", ".xml": "text/xml", ".html": "text/html"}
MAYO = "https://fa-euwp-saasfaprod1.fa.ocs.oraclecloud.com"
# The recordings of these pages name boards whose own answers were not recorded.
EMBEDDED = {
    f"{MAYO}/hcmRestApi/resources/latest/recruitingCEJobRequisitions": {
        "items": [{"TotalJobsCount": 1, "requisitionList": [{"Id": "1", "Title": "Nurse"}]}]
    },
    greenhouse_api("dexory"): greenhouse(1),
    "https://gtlaw.wd1.myworkdayjobs.com/wday/cxs/gtlaw/GTLAW/jobs": {
        "total": 1,
        "jobPostings": [{"title": "Referendar", "externalPath": "/job/Berlin/Referendar_R1"}],
    },
}


def test_every_sample_gives_its_expected_result(scraping, site):
    folder = shared("scrapers/samples")
    manifest = json.loads((folder / "manifest.json").read_text())
    by_url = {}
    for sample in manifest:
        if sample["role"] != "detail":
            url = sample["original_url"] or "https://challenged.example/careers"
            by_url.setdefault(url, []).append(sample)
    for url, samples in by_url.items():
        site.routes[url if samples[0]["role"] == "page" else url.partition("?")[0]] = _replay(
            folder, samples
        )
    site.routes |= EMBEDDED
    scraping.behind_proxy()
    scraping.prepare({samples[0]["file"]: url for url, samples in by_url.items()})

    items, postings, companies = scraping.run(), scraping.postings(), scraping.companies()

    assert len(items) == 24
    for samples in by_url.values():
        name = samples[0]["file"]
        _check(samples, items[name], postings.get(name, []), companies[name]["source"])


def _replay(folder, samples):
    def answer(request):
        token = request.json.get("token") if request.body else None
        for sample in samples:
            if sample.get("request_body", {}).get("token") == token:
                path = folder / sample["file"]
                return Reply(
                    path.read_bytes(), sample["status"], {"Content-Type": TYPES[path.suffix]}
                )
        return Reply(status=404)

    return answer


def _check(samples, item, postings, source):
    first = samples[0]
    outcome = first["expected"].get("outcome", "")
    if outcome == "blocked":
        assert item["outcome"] == "blocked", item
    elif outcome == "needs-browser":  # an empty shell, which Oracle's API makes needless
        assert (item["outcome"], source.partition(":")[0]) == ("ok", "oracle"), item
    elif outcome:
        assert source.startswith(outcome.removeprefix("embeds:") + ":"), item
    else:
        count = sum(sample.get("unique_count", sample["expected"]["count"]) for sample in samples)
        titles = {title for sample in samples for title in sample["expected"]["titles"]}
        assert len(postings) == count, item
        assert titles <= {posting["title"] for posting in postings}, item
        partial = "declared_total" in first or "page 1 of" in first.get("note", "")
        partial |= first["file"] == "smartrecruiters/unknown-company.json"  # may be empty
        assert item["outcome"] == ("incomplete" if partial else "ok"), item
