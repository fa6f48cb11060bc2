import pytest

from scrapers.pages.reader import read_page

URL = "https://acme.example/careers"


def keys(link, numbers, visit):
    rows = (f'<li><a href="{link.format(n=n, v=visit)}">Data Engineer {n}</a>' for n in numbers)
    return [posting.key for posting in read_page(f"<ul>{''.join(rows)}</ul>", URL).postings]


@pytest.mark.parametrize(
    "link",
    [
        "/jobs/{n}?sid=a{v}",
        "/jobs/{n};jsessionid=A{v}",
        "/jobs/{n};sid=A{v}",
        "/job.php?page={v}&id={n}&SID={v}",
        "/job.php?sid={n}&page={v}",
        "/job.php?page={n}",
        "/de/stelle?sid={n}",
    ],
)
def test_a_job_keeps_its_key_on_another_visit_and_alone(link):
    first = keys(link, [1, 2, 3], visit=1)
    assert len(set(first)) == 3
    assert keys(link, [1, 2, 3], visit=2) == first
    assert keys(link, [3], visit=3) == first[2:]


@pytest.mark.parametrize("there", ["?page=2", "/page/2/", "?sid=a1"])
def test_a_job_with_no_link_keeps_its_key_on_another_page(there):
    html = "<h1>Open positions</h1><h3>Cook</h3><p>Full-time</p><h3>Baker</h3><p>Part-time</p>"
    first, later = ([p.key for p in read_page(html, URL + end).postings] for end in ("", there))
    assert first == later != []
