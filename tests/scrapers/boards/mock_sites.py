"""The mocks of boards that answer with HTML pages."""

import json

from tests.scrapers.boards.mocks import GUID, RECRUITER, SIZE, asked, each, mock, part, title
from tests.scrapers.sites import page, redirect

SF_HEAD = '<img src="https://rmkcdn.successfactors.com/1/logo.png">'
SF_ROW = """<tr class="data-row"><td><a class="jobTitle-link" href="/job/Oslo-Welder/{n}/">{title}
</a><a class="jobTitle-link" href="/job/Oslo-Welder/{n}/">{title}</a>
<span class="jobLocation">Oslo</span></td></tr>"""


@mock("https://sf.acme.example/", "https://sf.acme.example/job/Oslo-Welder/1/")
def successfactors(jobs):
    def search(request):
        if not jobs:
            recent = each(SF_ROW, [99])
            return page(f'<div id="noresults">Nothing</div><table>{recent}</table>')
        label = f'<span class="paginationLabel"><b>1 - 2</b> von <b>{len(jobs)}</b></span>'
        return page(f"{label}<table>{each(SF_ROW, part(jobs, asked(request, 'startrow')))}</table>")

    return {"https://sf.acme.example/": page(SF_HEAD), "https://sf.acme.example/search/": search}


@mock("https://careers-acme.icims.com/", "https://careers-acme.icims.com/jobs/1/welder/job")
def icims(jobs):
    card = """<li class="iCIMS_JobCardItem"><div class="header"><span class="field-label">Job
    Locations</span><span>Oslo</span></div><a class="iCIMS_Anchor"
    href="/jobs/{n}/welder/job?in_iframe=1"><span>Title</span><h3>{title}</h3></a></li>"""

    def search(request):
        if not jobs:
            return page("Sorry, no jobs were found that match your search criteria.")
        number, last = asked(request, "pr"), -(-len(jobs) // SIZE)
        header = f'<h2 class="iCIMS_SubHeader_Jobs">Seite {number + 1} von {last}</h2>'
        return page(f"{header}<ul>{each(card, part(jobs, number * SIZE))}</ul>")

    return {"https://careers-acme.icims.com/jobs/search": search}


@mock("https://acme.avature.net/careers", "https://av.acme.example/en_US/careers/JobDetail/W/1")
def avature(jobs):
    card = """<article><h3><a href="/en_US/careers/JobDetail/W/{n}">{title}</a></h3>
    <span class="list-item-location">Oslo</span><a href="/en_US/careers/JobDetail/W/{n}">Apply</a>
    <a href="https://share.example/?u=/careers/JobDetail/W/7{n}">Share</a></article>"""
    own = "https://av.acme.example/en_US/careers/SearchJobs/"

    def search(request):
        shown = each(card, part(jobs, asked(request, "jobOffset"))) or "No jobs found"
        return page(f'{shown}<a class="paginationNextLink" href="?jobOffset=99">Next</a>')

    return {"https://acme.avature.net/careers/SearchJobs/": redirect(own), own: search}


_PAYLOCITY = "https://recruiting.paylocity.com/recruiting/jobs"


@mock(f"{_PAYLOCITY}/All/{GUID}/Acme-Inc", f"{_PAYLOCITY}/Details/1/{GUID}")
def paylocity(jobs):
    listed = [{"JobId": n, "JobTitle": title(n), "JobLocation": {"City": "Oslo"}} for n in jobs]
    script = f"<script>window.pageData = {json.dumps({'Jobs': listed})};</script>"
    return {f"{_PAYLOCITY}/All/{GUID}": page(script)}


def join_job(n):
    job = {"id": n, "idParam": f"7{n}-welder", "title": title(n), "city": {"cityName": "Oslo"}}
    return job | {"contactName": RECRUITER}


def join_page(jobs, start=0, domain="acme"):
    listed = {"items": list(map(join_job, part(jobs, start))), "pagination": {"total": len(jobs)}}
    state = {"company": {"id": 42, "domain": domain}, "jobs": listed}
    data = json.dumps({"props": {"pageProps": {"initialState": state}}})
    return page(f'<script id="__NEXT_DATA__" type="application/json">{data}</script>')


@mock("https://join.com/companies/acme", "https://join.com/companies/acme/71-welder")
def join(jobs):
    def graphql(request):
        before, _, number = request.json["query"].partition("{page: ")
        found = jobs if "companyId: 42," in before else []
        items = list(map(join_job, part(found, (int(number[0]) - 1) * SIZE)))
        return {"data": {"publicJobs": {"items": items, "pageInfo": {"rowCount": len(found)}}}}

    return {
        "https://join.com/candidate-api/graphql": graphql,
        "https://join.com/companies/acme": join_page(jobs),
    }


@mock("https://acme.applytojob.com/apply", "https://acme.applytojob.com/apply/jobs/details/code1")
def jazzhr(jobs):
    row = """<tr id="row_job_20260301100000_X"><td><a class="job_title_link"
    href="/apply/jobs/details/code{n}?&">{title}</a></td><td>Oslo</td></tr>"""
    table = f'<div id="job_listings_wrapper"><table>{each(row, jobs)}</table></div>'
    return {"https://acme.applytojob.com/apply/jobs": page(table)}


@mock(
    "https://jobs.jobvite.com/careers/acme/jobs",
    "https://jobs.jobvite.com/acme/job/o1",
    redirect("https://www.jobvite.com/support/job-seeker-support/?invalid=1"),
)
def jobvite(jobs):
    row = """<li><a href="/acme/job/o{n}"><div class="jv-job-list-name">{title}</div>
    <div class="jv-job-list-location">Oslo</div></a></li>"""

    def search(request):
        shown = each(row, part(jobs, asked(request, "p") * SIZE))
        label = f'<div class="jv-pagination-text">1-2 of {len(jobs)}</div>'
        return page(f'<ul class="jv-job-list">{shown}</ul>{label}' if jobs else "No results found.")

    return {"https://jobs.jobvite.com/acme/search/": search}


@mock("https://jobs.deel.com/job-boards/acme", "https://jobs.deel.com/acme/job-details/1/overview")
def deel(jobs):
    job = {"richtextDescription": "$2a", "job": {"jobLocations": [{"location": {"name": "Oslo"}}]}}
    listed = json.dumps([job | {"id": n, "title": title(n)} for n in jobs])
    stream = '1:{"jobPostings":"Jobs","careerPageSettings":{"id":1}}\n2:{"jobPostings":[]}\n'
    stream += f'29:T4,Å\n12a:T8,Schweiß8:{{"jobPostings":{listed}}}\n'
    chunks = (json.dumps(stream[start : start + 50]) for start in range(0, len(stream), 50))
    scripts = "".join(f"<script>self.__next_f.push([1,{chunk}])</script>" for chunk in chunks)
    return {"https://jobs.deel.com/acme": page(scripts)}
