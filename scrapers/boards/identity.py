"""Matching a stored posting to its board's row when its key or its link has changed."""

import re

from scrapers.posting import url_key

# Each pattern matches the `url_key` of one vendor's job links. Its groups are what identifies the
# job; the rest differs between the board's API, its pages and its embeds.
_JOB_LINKS = (
    # Workday adds -1, -2, ... to the requisition id when a job is posted again.
    r"([^/]+\.myworkday(?:jobs|site)\.com)/(?:[^/?]+/)+[^/_?]*_([^/?]*?\d)(?:-[1-9])?(?:\?|$)",
    r"([^/]+\.icims\.com)/jobs/(\d+)/",
    r"([^/]+\.applytojob\.com)/apply/(?:jobs/details/)?(\w{10})\b",
    r"(jobs\.jobvite\.com)/(?:careers/)?[^/]+/job/(\w+)",
    r"(ats\.rippling\.com)/(?:[^/]+/){1,2}jobs/([\w-]+)",
    r"(recruiting\.paylocity\.com)/recruiting/jobs/details/(\d+)",
    r"([^/]+)/(?:[^/]+/){1,3}sites/[^/]+/(?:job|jobs/preview|requisitions/preview)/(\w+)",  # Oracle
    r"([^/]+)(?:/careers-home)?/jobs/(\d+)(?:\?lang=[\w-]+)?$",  # Jibe
    r"([^/]+)/careers/job/(\d{9,})",  # Eightfold
    r"([^/]+)/(?:[a-z]{2}|global)/[a-z]{2}/job/([a-z_-]{0,8}\d{4,}[\w-]*)(?:/[^/?]+)?$",  # Phenom
)


def lasting_url(url: str) -> str:
    """`url_key`, less what a board changes in a job's link. With the title, it identifies a job."""
    key = url_key(url)
    for pattern in _JOB_LINKS:
        if match := re.match(pattern, key, re.IGNORECASE):
            return " ".join(match.groups())
    return key
