"""Grades what a run did with each page against the page's label."""

from collections import Counter
from dataclasses import dataclass

TARGET = 0.95  # the share of pages that must be right


@dataclass(frozen=True)
class Grade:
    page: str
    outcome: str
    mistakes: list[str]
    doubted: bool  # a whole list, read rightly, that was not called `ok`
    hits: int  # titles that were labelled and given
    extra: int
    missed: int

    @property
    def wrong_but_ok(self):
        return bool(self.mistakes) and self.outcome == "ok"


def grade(page, result):
    wanted = Counter(map(_plain, page.titles))
    optional = set(map(_plain, page.optional))
    given = Counter(title for title in map(_plain, result.titles) if title not in optional)
    if page.kind == "board":  # The jobs that such a page shows itself are not labelled.
        given.clear()
    if page.kind == "single" and not given:
        wanted.clear()
    extra, missed = list((given - wanted).elements()), list((wanted - given).elements())
    differences = [("extra", extra), ("missed", missed)]
    mistakes = [f"{len(titles)} {how}: {titles[:3]}" for how, titles in differences if titles]
    if page.kind == "single" and _asked(result, page.ask):
        mistakes.clear()
    mistakes += _wrong_turns(page, result)
    whole = page.kind == "list" and not page.next_page
    return Grade(
        page=page.id,
        outcome=result.outcome,
        mistakes=mistakes,
        doubted=whole and not mistakes and result.outcome != "ok",
        hits=(given & wanted).total(),
        extra=len(extra),
        missed=len(missed),
    )


def _wrong_turns(page, result):
    if page.kind in ("board", "onward") and not _asked(result, page.ask):
        yield f"did not ask for {page.ask[0]}"
    if page.kind == "needs_scripts" and not result.rendered:
        yield "did not go to the browser"
    if _asked(result, page.not_board):
        yield "asked for another company's board"
    # The next page was not recorded, so such a list can never be whole.
    if page.next_page and result.outcome == "ok":
        yield "took the first page for the whole list"


def _asked(result, parts):
    return any(part.lower() in url.lower() for part in parts for url in result.asked)


def _plain(title):
    return " ".join(title.split())


@dataclass(frozen=True)
class Summary:
    pages: int
    right: int
    wrong_but_ok: list[str]
    doubted: list[str]
    precision: float
    recall: float

    @property
    def meets_target(self):
        return self.right >= TARGET * self.pages and not self.wrong_but_ok


def summarise(grades):
    hits = sum(each.hits for each in grades)
    return Summary(
        pages=len(grades),
        right=sum(not each.mistakes for each in grades),
        wrong_but_ok=[each.page for each in grades if each.wrong_but_ok],
        doubted=[each.page for each in grades if each.doubted],
        precision=hits / max(1, hits + sum(each.extra for each in grades)),
        recall=hits / max(1, hits + sum(each.missed for each in grades)),
    )
