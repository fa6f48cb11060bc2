import pytest

from scrapers.posting import clean_text, html_to_text, iso_date, url_key


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (" a\u200b\x00b\n\xa0c ", "ab c"),
        ("\x1b[32mAcme\x1b[0m", "Acme"),
        ("R&amp;D&copy", "R&D&copy"),
        ("می\u200cخواهم", "می\u200cخواهم"),
        (12, "12"),
        (True, ""),
        ({"a": 1}, ""),
    ],
)
def test_clean_text(value, text):
    assert clean_text(value) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>a <b>b</b></p><script>x</script><ul><li><p>c</p></li></ul>", "a b\n- c"),
        ("&lt;p&gt;a &amp;amp; b&lt;/p&gt;", "a & b"),
        ("1 < 2\nplain", "1 < 2\nplain"),
        ('<div class="[&>p]:mt-2"><p>We build boats</p></div>', "We build boats"),
        ("&amp;lt;p&amp;gt;Twice&amp;lt;/p&amp;gt;", "Twice"),
        ("&lt;p&gt;Write &amp;lt;div&amp;gt;&lt;/p&gt;", "Write <div>"),
        ("<table><tr><td>a</td><td>b</td></tr></table><ul><li></li><li>c<li></ul>", "a b\n- c"),
        pytest.param("<div>" * 30_000, "", id="too deep"),
        (None, ""),
    ],
)
def test_html_to_text(html, text):
    assert html_to_text(html) == text


@pytest.mark.parametrize(
    "value",
    [
        *("2026-03-01T23:30:00-08:00", "2026/3/1", "2026年3月1日", "20260301"),
        *("01.03.2026", "1 March 2026", "Mar 1, 2026", "March 1st, 2026 9:00 PM EST"),
        *("Sun, 01 Mar 2026 10:00:00 +0100", 1772359200, 1772359200000),
    ],
)
def test_spellings_of_one_day(value):
    assert iso_date(value) == "2026-03-01"


@pytest.mark.parametrize(
    "value",
    [
        *("01/03/2026", "2026-13-01", "yesterday", 2026, 10**30, None),
        *("March 2026", "1 March", "Monday", "10:30", "1.3.26", "Room 2026", "Monday 2026"),
    ],
)
def test_what_names_no_one_day(value):
    assert iso_date(value) is None


@pytest.mark.parametrize(
    "url",
    [
        "http://WWW.acme.example:80/jobs/é/?b=2&a=1",
        "https://acme.example/jobs/%C3%A9;jsessionid=X?a=1&utm_source=x&b=2&ref=feed#apply",
    ],
)
def test_one_key_for_one_page(url):
    assert url_key(url) == url_key("https://acme.example/jobs/é?a=1&b=2")


@pytest.mark.parametrize("form", ["/{}", "?gh_jid={}", "?ref={}", "#/job/{}", "#job-{}", ":80{}"])
def test_what_names_a_job_stays_in_its_key(form):
    assert len({url_key("https://acme.example" + form.format(n)) for n in (1, 2)}) == 2
