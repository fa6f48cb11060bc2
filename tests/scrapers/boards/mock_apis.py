"""The mocks of boards that answer with JSON or XML."""

import re

from tests.scrapers.boards.mocks import (
    COOKIE,
    RECRUITER,
    SIZE,
    TOKEN,
    asked,
    each,
    mock,
    part,
    title,
)
from tests.scrapers.sites import Reply, page, redirect

_PORTAL = "https://career4.successfactors.com/career"


@mock(
    f"{_PORTAL}?company=AcmeP",
    f"{_PORTAL}?company=AcmeP&career_job_req_id=1&career_ns=job_application",
)
def successfactors_legacy(jobs):
    job = """<Job><JobTitle><![CDATA[{title}]]></JobTitle><ReqId>{n}</ReqId><>5</>
    <filter1><label>City</label><value>Oslo</value></filter1>
    <filter2><label>Recruiter</label><value>%s</value></filter2></Job>"""
    return {_PORTAL: f"<Job-Listing>{each(job % RECRUITER, jobs)}</Job-Listing>"}


@mock("https://acme.jibeapply.com/jobs", "https://acme.jibeapply.com/jobs/1", Reply(page("Hello")))
def jibe(jobs):
    def search(request):
        shown = part(jobs, (asked(request, "page") - 1) * SIZE)
        listed = [{"data": {"slug": n, "title": title(n), "full_location": "Oslo"}} for n in shown]
        return {"jobs": listed, "totalCount": len(jobs)}

    return {"https://acme.jibeapply.com/api/jobs": search}


ORACLE = "https://pod.fa.em2.oraclecloud.com"
ORACLE_SITE = f"{ORACLE}/hcmUI/CandidateExperience/en/sites/Acme"
ORACLE_API = f"{ORACLE}/hcmRestApi/resources/latest/recruitingCEJobRequisitions"


@mock(f"{ORACLE_SITE}/requisitions", f"{ORACLE_SITE}/job/1")
def oracle(jobs):
    def search(request):
        number, offset = re.search(r"siteNumber=(\w+),limit=\d+,offset=(\d+)", request.url).groups()
        found = jobs if number == "CX_7" and "expand=" in request.url else []
        shown = part(found, int(offset))
        listed = [{"Id": n, "Title": title(n), "PrimaryLocation": "Oslo"} for n in shown]
        return {"items": [{"TotalJobsCount": len(found), "requisitionList": listed}]}

    base = f'<base href="/en/sites/Acme" data-apibaseurl="{ORACLE}:443" data-sitenumber="CX_7">'
    return {ORACLE_SITE: page(base), ORACLE_API: search}


def positions(jobs, request):
    return [
        {"id": n, "name": title(n), "locations": ["Oslo"], "positionUrl": f"/careers/job/{n}"}
        for n in part(jobs, asked(request, "start"))
    ]


@mock("https://acme.eightfold.ai/careers", "https://acme.eightfold.ai/careers/job/1")
def eightfold(jobs):
    def search(request):
        if "domain=acme.example&" not in request.url:
            return page("Not found")
        return {"data": {"positions": positions(jobs, request), "count": len(jobs)}}

    return {
        "https://acme.eightfold.ai/careers": page('<script>_EF_GROUP_ID = "acme.example"</script>'),
        "https://acme.eightfold.ai/api/pcsx/search": search,
    }


def phenom_search(jobs, start):
    job = {"location": "Oslo", "recruiterName": RECRUITER}
    listed = [job | {"jobId": n, "title": title(n)} for n in part(jobs, start)]
    return {"status": 200, "totalHits": len(jobs), "data": {"jobs": listed}}


@mock("https://ph.acme.example/", "https://ph.acme.example/global/en/job/1")
def phenom(jobs):
    return {
        "https://ph.acme.example/": redirect("/global/en"),
        "https://ph.acme.example/global/en": page('<img src="//cdn.phenompeople.com/logo.png">'),
        "https://ph.acme.example/widgets": lambda request: {
            "refineSearch": phenom_search(jobs, request.json["from"])
        },
    }


DAYFORCE = "https://jobs.dayforcehcm.com"


@mock(f"{DAYFORCE}/en-US/acme/CANDIDATEPORTAL", f"{DAYFORCE}/en-US/acme/CANDIDATEPORTAL/jobs/1")
def dayforce(jobs):
    def search(request):
        if (request.headers["X-CSRF-TOKEN"], request.headers["Cookie"]) != (TOKEN, f"s={COOKIE}"):
            return Reply(status=403)
        found = jobs if request.json["cultureCode"] == "en-US" else []
        job = {"postingLocations": [{"cityName": "Oslo", "stateCode": None}, None]}
        shown = part(found, request.json["paginationStart"])
        listed = [job | {"jobPostingId": n, "jobTitle": title(n)} for n in shown]
        return {"jobPostings": listed, "maxCount": len(found)}

    portal = page('<script>{"isoCultureCodes":["en-US"]}</script>')
    cookie = {"Set-Cookie": f"s={COOKIE}; Path=/"}
    return {
        f"{DAYFORCE}/en-US/acme/CANDIDATEPORTAL": portal,
        f"{DAYFORCE}/fr-CA/acme/CANDIDATEPORTAL": portal,
        f"{DAYFORCE}/api/auth/csrf": Reply({"csrfToken": TOKEN}, headers=cookie),
        f"{DAYFORCE}/api/geo/acme/jobposting/search": search,
    }


@mock("https://ats.rippling.com/en-GB/acme/jobs", "https://ats.rippling.com/acme/jobs/1")
def rippling(jobs):
    listed = [
        {"uuid": n, "name": title(n), "url": f"https://ats.rippling.com/acme/jobs/{n}"}
        | {"workLocation": {"label": place}}
        for place in ("Oslo", "Bergen")
        for n in jobs
    ]
    return {"https://api.rippling.com/platform/api/ats/v1/board/acme/jobs": listed}


@mock("https://acme.breezy.hr/", "https://acme.breezy.hr/p/1", redirect("https://breezy.hr/"))
def breezy(jobs):
    job = {"locations": [{"name": "Oslo"}]}
    return {
        "https://acme.breezy.hr/json": [
            job | {"id": n, "name": title(n), "url": f"https://acme.breezy.hr/p/{n}"} for n in jobs
        ]
    }


@mock("https://acme.pinpointhq.com/", "https://acme.pinpointhq.com/postings/1")
def pinpoint(jobs):
    root, job = "https://acme.pinpointhq.com/postings", {"location": {"city": "Oslo"}}
    listed = [job | {"id": n, "title": title(n), "url": f"{root}/{n}"} for n in jobs]
    return {f"{root}.json": {"data": listed}}


_ADP = "https://workforcenow.adp.com/mascsr/default"
ADP_PAGE = f"{_ADP}/mdf/recruitment/recruitment.html?cid=Ab-1"


@mock(f"{ADP_PAGE}&selectedMenuKey=CareerCenter", f"{ADP_PAGE}&jobId=71")
def adp(jobs):
    def job(n):
        external = {"stringValue": f"7{n}", "nameCode": {"codeValue": "ExternalJobID"}}
        return {"itemID": f"{n}_1", "requisitionTitle": title(n)} | {
            "customFieldGroup": {"stringFields": [external]},
            "requisitionLocations": [{"nameCode": {"shortName": " Oslo"}}],
        }

    def search(request):
        if not jobs or "ccId=" in request.url:
            return {"jobRequisitions": []}
        listed = list(map(job, part(jobs, asked(request, "$skip") - 1)))
        return {"jobRequisitions": listed, "meta": {"totalNumber": len(jobs)}}

    return {f"{_ADP}/careercenter/public/events/staffing/v1/job-requisitions": search}


MYJOBS_API = (
    "https://my.adp.com/myadp_prefix/mycareer/public/staffing/v1/job-requisitions"
    "/apply-custom-filters"
)


@mock(
    "https://myjobs.adp.com/acme/cx/job-listing",
    "https://myjobs.adp.com/acme/cx/job/1",
    Reply({"message": "Careersite not found"}, 400),
)
def adp_myjobs(jobs):
    def search(request):
        if (request.headers["myjobstoken"], request.headers["orgoid"]) != (TOKEN, "G3"):
            return Reply(status=401)
        job = {"requisitionLocations": [{"address": {"cityName": "Oslo"}}]}
        shown = part(jobs, asked(request, "$skip"))
        listed = [job | {"reqId": n, "publishedJobTitle": title(n)} for n in shown]
        return {"jobRequisitions": listed, "count": len(jobs)}

    site = {"myJobsToken": TOKEN, "orgoid": "G3", "active": True}
    return {"https://myjobs.adp.com/public/staffing/v1/career-site/acme": site, MYJOBS_API: search}


@mock("https://jobs.gem.com/acme", "https://jobs.gem.com/acme/1")
def gem(jobs):
    root, job = "https://jobs.gem.com/acme", {"location": {"name": "Oslo"}}
    listed = [job | {"id": n, "title": title(n), "absolute_url": f"{root}/{n}"} for n in jobs]
    return {"https://api.gem.com/job_board/v0/acme/job_posts/": listed}


COMEET_API = "https://www.comeet.co/careers-api/2.0/company/A1.00B/positions"


def comeet_jobs(jobs):
    job = {"location": {"name": "Oslo"}, "details": [{"name": "Contact", "value": RECRUITER}]}
    job |= {"position_url": f"{COMEET_API}?token={TOKEN}", "email": RECRUITER}
    root = "https://co.acme.example/position"
    return [job | {"uid": n, "name": title(n), "url_active_page": f"{root}/{n}"} for n in jobs]


@mock("https://co.acme.example/careers", "https://co.acme.example/position/1")
def comeet(jobs):
    embed = f"<script>COMEET.init({{token: '{TOKEN}', 'company-uid': 'A1.00B', }})</script>"
    return {
        "https://co.acme.example/careers": page(embed),
        COMEET_API: lambda request: (
            comeet_jobs(jobs) if TOKEN in request.url else Reply(status=400)
        ),
    }


@mock("https://acme.homerun.co/", "https://acme.homerun.co/1")
def homerun(jobs):
    entry = """<entry><id>job_{n}</id><title>{title}</title><author><name>%s</name></author>
    <link href="https://acme.homerun.co/{n}"/><location><name>Oslo</name></location></entry>"""
    entries = each(entry % RECRUITER, jobs)
    feed = f'<feed xmlns="http://www.w3.org/2005/Atom"><title>Acme</title>{entries}</feed>'
    return {"https://feed.homerun.co/acme": feed}


@mock("https://acme.dvinci-hr.com/en/jobs", "https://acme.dvinci-hr.com/en/jobs/1")
def dvinci(jobs):
    def job(n, language, position, kind="DEFAULT"):
        opening = {"id": n, "type": kind, "location": "Oslo", "responsibleUser": RECRUITER}
        return {"id": f"{n}{language}", "language": language, "position": position} | {
            "jobPublicationURL": f"https://acme.dvinci-hr.com/{language}/jobs/{n}",
            "closingText": f"Ask {RECRUITER}",
            "jobOpening": opening,
        }

    listed = [row for n in jobs for row in (job(n, "de", "Schweißer"), job(n, "en", title(n)))]
    listed.append(job(99, "de", "Initiativbewerbung", "UNSOLICITED"))
    return {"https://acme.dvinci-hr.com/jobPublication/list.json": listed}


@mock("https://jobs.workable.com/company/aB3/jobs-at-acme", "https://jobs.workable.com/view/1")
def workable_jobs(jobs):
    def search(request):
        start, root = asked(request, "pageToken"), "https://jobs.workable.com/view"
        job = {"location": {"city": "Oslo"}}
        listed = [job | {"id": n, "title": title(n), "url": f"{root}/{n}"} for n in jobs]
        token = {"nextPageToken": str(start + SIZE)} if start + SIZE < len(jobs) else {}
        return {"jobs": part(listed, start), "totalSize": len(jobs)} | token

    return {"https://jobs.workable.com/api/v1/companies/aB3": search}
