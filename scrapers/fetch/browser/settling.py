"""Decides when a page in the browser has finished showing its list. Times are in seconds."""

from dataclasses import dataclass

# How long a list must stay the same on a page whose scripts are still doing something.
STEADY = 0.6
# How long a page must stay the same after a click or a scroll that has brought nothing yet.
STEADY_AFTER_ACTION = 1.0
# How long a page with no list must stay still. Scripts can wait on things that we don't see.
STILL = 1.0
# A timer further off is taken for a session's timeout or a refresh, and is not waited for. The
# first limit holds once there are postings, the second while there are none.
NEAR_TIMER = 2.0
FAR_TIMER = 10.0
# How long a request that may bring more of the list is waited for.
LIST_REQUEST = 10.0


@dataclass(frozen=True)
class PageActivity:
    """What a page is doing at one moment."""

    new_postings: bool  # it shows some that have not been collected yet
    says_empty: bool
    same_for: float  # since its postings last changed
    still_for: float  # since anything in it changed, or a request ended
    parsing: bool
    next_timer: float | None  # until a script's next timer is due
    open_requests: bool
    list_request_for: float | None  # the age of the newest open request that may bring postings


def is_settled(page: PageActivity, *, after_action: bool) -> bool:
    """Whether waiting longer is unlikely to bring postings. An action is a click or a scroll."""
    if page.list_request_for is not None and page.list_request_for < LIST_REQUEST:
        return False
    near_timer = page.next_timer is not None and page.next_timer < NEAR_TIMER
    if page.new_postings:
        return page.same_for >= STEADY or not (page.parsing or near_timer)
    if after_action:
        busy = near_timer or page.open_requests
        return page.same_for >= (STEADY_AFTER_ACTION if busy else STEADY / 4)
    if page.parsing:
        return False
    if page.says_empty and page.same_for >= 3 * STILL:
        return True  # Its trackers and animations may never rest.
    far_timer = page.next_timer is not None and page.next_timer < FAR_TIMER
    return page.still_for >= STILL and not (page.open_requests or far_timer)
