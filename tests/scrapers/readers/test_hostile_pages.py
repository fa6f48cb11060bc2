"""Markup that is costly to parse ends its own item, through a real run, and no other."""

import pytest

from tests.scrapers.sites import listing


@pytest.mark.slow
def test_costly_markup_is_refused_or_ended(scraping, site):
    site.routes["/plain"] = listing(range(3))
    site.routes["/deep"] = "<div>" * 500_000
    site.routes["/attributes"] = "<div " + " ".join(f"a{n}" for n in range(500_000)) + ">"
    names = ["plain", "deep", "attributes"]
    clocks = '[clocks]\nhttp = "5s"\nrender = "6s"'
    scraping.prepare({name: f"/{name}" for name in names}, head=clocks, job='min_success = "0%"')
    items = scraping.run()
    assert [items[name]["outcome"] for name in names] == ["ok", "failed", "timed_out"]
    assert "nested more than 20,000 deep" in items["deep"]["detail"]
    assert "parse" in items["attributes"]["detail"]


def test_markup_that_multiplies_its_elements_is_ended_by_the_memory_allowance(scraping, site):
    """Each paragraph opens all the unclosed bold elements again."""
    site.routes["/plain"] = listing(range(3))
    site.routes["/bold"] = "<p>" + "".join(f"<b id={n}>" for n in range(1100)) + "<p>x" * 1100
    scraping.prepare({"plain": "/plain", "bold": "/bold"}, job='memory = "200MB"')
    items = scraping.run()
    assert (items["plain"]["outcome"], items["bold"]["outcome"]) == ("ok", "over_limit")
