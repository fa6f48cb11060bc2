"""Deciding when a live page has shown what it is going to show."""

from dataclasses import dataclass

# How long a list must stay the same on a page whose scripts are still doing something.
STEADY = 0.6
# How long a page must stay the same after a click or a scroll that has brought nothing yet.
STEADY_AFTER_ACTION = 1.0
# How long a page with no list must stay still. Scripts can wait on things that we don't see.
STILL = 1.0
# A timer further off is a session's timeout or a refresh, and no part of loading.
NEAR_TIMER = 2.0
FAR_TIMER = 10.0
# A request that may bring more of the list is waited for this long.
LIST_REQUEST = 10.0


@dataclass(frozen=True)
class Activity:
    """What a page is doing, at one look. Ages are in seconds."""

    postings: bool  # it shows some that are news
    says_empty: bool
    same_for: float  # since its postings last changed
    still_for: float  # since anything in it changed, or a request ended
    parsing: bool
    next_timer: float | None
    requests: bool  # any are open
    list_request_for: float | None  # since the newest open request that may bring postings


def is_settled(page: Activity, *, after_action: bool) -> bool:
    if page.list_request_for is not None and page.list_request_for < LIST_REQUEST:
        return False
    near_timer = page.next_timer is not None and page.next_timer < NEAR_TIMER
    if page.postings:
        return page.same_for >= STEADY or not (page.parsing or near_timer)
    if after_action:
        return page.same_for >= (STEADY_AFTER_ACTION if near_timer or page.requests else STEADY / 4)
    if page.parsing:
        return False
    if page.says_empty and page.same_for >= 3 * STILL:
        return True  # Its trackers and animations may never rest.
    far_timer = page.next_timer is not None and page.next_timer < FAR_TIMER
    return page.still_for >= STILL and not (page.requests or far_timer)
