"""A small made-up board for each vendor: its hosted URL, its API's answers, and what they mean."""

from tests.scrapers.sites import Reply


def _workday(request):
    offset = request.json["offset"]
    rows = [
        {"title": f"Welder {n}", "externalPath": f"/job/Oslo/Welder_R{n}", "locationsText": "Oslo"}
        for n in range(1, 46)
    ]
    return {"total": 0 if offset else 45, "jobPostings": rows[offset : offset + 20]}


def _smartrecruiters(request):
    offset = int(request.url.rpartition("offset=")[2])
    rows = [
        {
            "id": str(n),
            "name": f"Welder {n}",
            "location": {"city": "Oslo", "country": "no", "remote": False},
            "department": {"label": "Yard"},
            "releasedDate": "2026-03-01T10:00:00.000Z",
        }
        for n in range(1, 131)
    ]
    return {"totalFound": 130, "content": rows[offset : offset + 100]}


def _workable_pages(request):
    n = int(request.json.get("token", 1))
    row = {"shortcode": f"C{n}", "title": f"Welder {n}", "remote": True, "department": ["Yard"]}
    return {"total": 3, "results": [row], **({"nextPage": str(n + 1)} if n < 3 else {})}


def _teamtailor(n, **more):
    place = {"address": {"addressLocality": "Oslo", "addressCountry": "NO"}}
    row = {"id": f"u{n}", "title": f"Welder {n}", "url": f"https://acme.teamtailor.com/jobs/{n}"}
    row |= {"date_published": "2026-03-01T10:00:00+01:00", "_jobposting": {"jobLocation": [place]}}
    return {"items": [row], **more}


def greenhouse(*numbers, total=None):
    rows = [
        {
            "id": n,
            "title": f"Welder {n}",
            "absolute_url": f"https://acme.example/jobs?gh_jid={n}",
            "location": {"name": "Oslo"},
            "departments": [{"name": "Yard"}],
            "first_published": "2026-03-01T10:00:00-04:00",
            "content": "&lt;p&gt;Weld &amp;amp; grind&lt;/p&gt;",
        }
        for n in numbers
    ]
    return {"jobs": rows, "meta": {"total": total or len(rows)}}


def greenhouse_api(slug):
    query = "content=true&pay_transparency=true"
    return f"https://boards-api.greenhouse.io/v1/boards/{slug}/jobs?{query}"


_LEVER = {
    "id": "a1",
    "text": "Welder 1",
    "hostedUrl": "https://jobs.lever.co/acme/a1",
    "categories": {"location": "Oslo", "allLocations": ["Oslo", "Bergen"], "team": "Yard"},
    "workplaceType": "hybrid",
    "createdAt": 1772359200000,
    "description": "<p>Weld</p>",
    "lists": [{"text": "You", "content": "<li>grind</li>"}],
}
_ASHBY = {"id": "a1", "title": "Welder 1", "jobUrl": "https://jobs.ashbyhq.com/acme/a1"}
_PERSONIO = """<?xml version="1.0" encoding="UTF-8"?><workzag-jobs><position><id>7</id>
<office>Köln</office><department>Werft</department><name>Welder 1</name>
<createdAt>2026-03-01T10:00:00+00:00</createdAt></position></workzag-jobs>"""
_RECRUITEE_FEED = """<jobs><job><reference>w1</reference><title>Welder 1</title>
<url>https://feed.recruitee.com/o/welder</url><city>Oslo</city><country>Norway</country>
<remote>true</remote></job></jobs>"""
_RECRUITEE = {"id": 1, "title": "Welder 1", "careers_url": "https://acme.recruitee.com/o/welder"}
_WORKABLE = {"shortcode": "C1", "title": "Welder 1", "country": "Norway", "telecommuting": False}
_BAMBOO = {"id": "9", "jobOpeningName": "Welder 1", "atsLocation": {"country": "Norway"}}

ROUTES = {
    greenhouse_api("acme"): greenhouse(1, 2),
    "https://api.lever.co/v0/postings/acme?mode=json": [_LEVER],
    "https://api.eu.lever.co/v0/postings/acme?mode=json": [_LEVER, _LEVER | {"id": "a2"}],
    "https://api.ashbyhq.com/posting-api/job-board/acme": {
        "jobs": [_ASHBY | {"isRemote": True}, _ASHBY | {"id": "a2", "isListed": False}]
    },
    "https://acme.wd3.myworkdayjobs.com/wday/cxs/acme/Careers/jobs": _workday,
    "https://acme.jobs.personio.de/xml": _PERSONIO,
    "https://api.smartrecruiters.com/v1/companies/Acme/postings": _smartrecruiters,
    "https://acme.recruitee.com/api/offers/": {
        "offers": [_RECRUITEE | {"published_at": "2026-03-01 13:42:26 UTC"}]
    },
    "https://feed.recruitee.com/api/offers/": Reply(status=401),
    "https://feed.recruitee.com/api/feeds/offers.xml": _RECRUITEE_FEED,
    "https://apply.workable.com/api/v1/widget/accounts/acme": {
        "jobs": [_WORKABLE | {"city": "Oslo"}, _WORKABLE | {"city": "Bergen"}]
    },
    "https://apply.workable.com/api/v3/accounts/paged/jobs": _workable_pages,
    "https://acme.teamtailor.com/jobs.json": _teamtailor(1, next_url="/jobs.json?page=2"),
    "https://acme.teamtailor.com/jobs.json?page=2": _teamtailor(2),
    "https://acme.bamboohr.com/careers/list": {
        "meta": {"totalCount": 1},
        "result": [_BAMBOO | {"locationType": "1"}],
    },
}

# The hosted URL, how many postings it has, and some fields of the first.
BOARDS = [
    (
        "https://job-boards.eu.greenhouse.io/acme",
        2,
        {"department": "Yard", "date": "2026-03-01", "description": "Weld & grind"},
    ),
    (
        "https://jobs.lever.co/acme",
        1,
        {"location": "Oslo; Bergen", "remote": False, "description": "Weld\nYou\n- grind"},
    ),
    ("https://jobs.eu.lever.co/acme/", 2, {"date": "2026-03-01", "department": "Yard"}),
    ("https://jobs.ashbyhq.com/acme", 1, {"remote": True}),
    (
        "https://acme.wd3.myworkdayjobs.com/en-US/Careers",
        45,
        {"key": "R1", "url": "https://acme.wd3.myworkdayjobs.com/Careers/job/Oslo/Welder_R1"},
    ),
    (
        "https://acme.jobs.personio.de/",
        1,
        {"location": "Köln", "url": "https://acme.jobs.personio.de/job/7"},
    ),
    (
        "https://careers.smartrecruiters.com/Acme",
        130,
        {"location": "Oslo, NO", "url": "https://jobs.smartrecruiters.com/Acme/1"},
    ),
    ("https://acme.recruitee.com/", 1, {"date": "2026-03-01"}),
    ("https://feed.recruitee.com/", 1, {"location": "Oslo, Norway", "remote": True}),
    ("https://apply.workable.com/acme/", 1, {"location": "Oslo, Norway; Bergen, Norway"}),
    ("https://apply.workable.com/paged/", 3, {"remote": True, "department": "Yard"}),
    ("https://acme.teamtailor.com/jobs", 2, {"location": "Oslo, NO", "date": "2026-03-01"}),
    ("https://acme.bamboohr.com/careers", 1, {"location": "Norway", "remote": True}),
]

# The hosted URL, the API's URL, and its answer for a board with no openings.
EMPTY = {
    "greenhouse": ("https://boards.greenhouse.io/acme", greenhouse_api("acme"), greenhouse()),
    "lever": ("https://jobs.lever.co/acme", "https://api.lever.co/v0/postings/acme", []),
    "ashby": (
        "https://jobs.ashbyhq.com/acme",
        "https://api.ashbyhq.com/posting-api/job-board/acme",
        {"jobs": []},
    ),
    "workday": (
        "https://acme.wd3.myworkdayjobs.com/Careers",
        "https://acme.wd3.myworkdayjobs.com/wday/cxs/acme/Careers/jobs",
        {"total": 0, "jobPostings": []},
    ),
    "personio": (
        "https://acme.jobs.personio.de/",
        "https://acme.jobs.personio.de/xml",
        "<workzag-jobs/>",
    ),
    "smartrecruiters": (
        "https://jobs.smartrecruiters.com/Acme",
        "https://api.smartrecruiters.com/v1/companies/Acme/postings",
        {"totalFound": 0, "content": []},
    ),
    "recruitee": (
        "https://acme.recruitee.com/",
        "https://acme.recruitee.com/api/offers/",
        {"offers": []},
    ),
    "workable": (
        "https://apply.workable.com/acme",
        "https://apply.workable.com/api/v1/widget/accounts/acme",
        {"jobs": []},
    ),
    "teamtailor": (
        "https://acme.teamtailor.com/",
        "https://acme.teamtailor.com/jobs.json",
        {"items": []},
    ),
    "bamboohr": (
        "https://acme.bamboohr.com/careers",
        "https://acme.bamboohr.com/careers/list",
        {"meta": {"totalCount": 0}, "result": []},
    ),
}
