"""Reads one answer by its recipe, as a page of the list."""

from scrapers.boards.base import Request
from scrapers.pages import words
from scrapers.pages.listing import JobEvidence, JobSign, Listing, MoreSign
from scrapers.recipes.answers import Answer
from scrapers.recipes.fields import postings_of
from scrapers.recipes.paging import ListPage, fills_limit, next_request
from scrapers.recipes.recipe import Recipe, Unfit
from scrapers.recipes.traits import require_familiar

EVIDENCE = JobEvidence((JobSign.RECIPE,), strong=True)


def read_answer(
    recipe: Recipe, request: Request, answer: Answer, now: float
) -> tuple[Listing, Request | None]:
    """The listing, and the request for the next page. Raises Unfit if the page might differ."""
    if answer.reports_trouble:
        raise Unfit("the answer reports an error")
    records = answer.records(recipe.records)
    if not answer.other_lists(recipe.records).issubset(recipe.other_lists):
        raise Unfit("the answer has a further list")
    require_familiar(records, recipe.traits, now)
    total, has_more = answer.paging(recipe.records, len(records))
    is_first = request == recipe.request
    if recipe.has_total and total is None and is_first:
        raise Unfit("the answer no longer states its total")
    page = ListPage(request, answer, len(records))
    goes_on = records and (has_more or not recipe.flags_more)
    following = next_request(recipe.turns, page) if goes_on else None
    if has_more and recipe.flags_more and not following:
        raise Unfit("the answer names a further page, and no way to it")
    may_be_cut = has_more or (total is None and fills_limit(page))
    is_unpaged = recipe.is_guess or not recipe.turns
    if is_unpaged and is_first and total is None and answer.page_marks() != recipe.page_marks:
        raise Unfit("the answer says something new of its pages")
    postings = postings_of(recipe, records)
    listing = Listing(
        postings,
        recipe.how,
        EVIDENCE,
        only_open_application=all(words.OPEN_APPLICATION.search(p.title.lower()) for p in postings),
        total=total,
        more_signs=(MoreSign.NEXT_LINK,) if may_be_cut and is_unpaged else (),
    )
    return listing, following
