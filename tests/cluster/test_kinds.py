"""Each kind of job gives the same rows on a cluster as on one host.

The workers are as far from the supervisor as one machine allows: they have none of its variables
and, under root, another boot clock and no sight of its folder. Only "full" has Chromium and the
module `installed`. The supervisor has room for one child, and no Chromium.
"""

import json
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from tests.cluster.hosts import DaskCluster
from tests.curation.agency import Agency, ad, completion, label_for, labelled
from tests.curation.kitchen import Kitchen, words
from tests.curation.mock_model import HANG, MockModel
from tests.helpers import ROOT, Project, wait_until
from tests.scrapers.conftest import Scraping
from tests.scrapers.details.job_pages import at, declared
from tests.scrapers.sites import LONG_CLOCKS, Reply, Site, listing, scripted

UNSHARE = ["unshare", "--mount", "--time", "--boottime", "100000"]
CAN_HIDE = subprocess.run([*UNSHARE, "true"], capture_output=True).returncode == 0
SECRET, WORKERS_SECRET = "only-the-supervisor-has-this", "only-the-worker-has-this"


def without_chromium(host, folder):
    folder.mkdir(exist_ok=True)
    if not (folder / "prlimit").exists():
        (folder / "prlimit").symlink_to(shutil.which("prlimit"))
    host.env |= {"PATH": str(folder), "PLAYWRIGHT_BROWSERS_PATH": str(folder)}


def hide_from(worker, *folders):
    if CAN_HIDE:
        mounts = [f"{shutil.which('mount')} -t tmpfs -o ro none '{path}'" for path in folders]
        script = " && ".join([*mounts, 'exec "$@"'])
        worker.mark.prefix[:0] = [
            shutil.which("unshare"),
            *UNSHARE[1:],
            "/bin/sh",
            "-c",
            script,
            "-",
        ]


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    cluster, hidden = DaskCluster(tmp_path_factory.mktemp("cluster")), tmp_path_factory.mktemp("s")
    try:
        cluster.start_scheduler()
        full = cluster.add_worker("full", "--children", "2", "--browsers", "1")
        bare = cluster.add_worker("bare", "--children", "2", "--browsers", "1")
        library = tmp_path_factory.mktemp("library")
        (library / "installed.py").write_text("RATE = 3")
        full.env |= {"PYTHONPATH": str(library), "OWN_TOKEN": WORKERS_SECRET}
        without_chromium(bare, tmp_path_factory.mktemp("bin"))
        (index_folder := ROOT / "scrapers/places/__pycache__").mkdir(exist_ok=True)
        hide_from(full, hidden, index_folder)
        hide_from(bare, hidden)
        for worker in [full.launch(), bare.launch()]:
            worker.wait_to_join()
        yield SimpleNamespace(cluster=cluster, full=full, bare=bare, hidden=hidden, library=library)
    finally:
        cluster.close()


@pytest.fixture
def near(project, hosts):
    """A project that does its work itself."""
    project.env |= {"PYTHONPATH": str(hosts.library), "LOGIN": SECRET, "OWN_TOKEN": WORKERS_SECRET}
    return project


@pytest.fixture
def far(hosts, temp, request):
    """A project for the cluster. Its `top` is the head of its configuration."""
    (folder := hosts.hidden / request.node.name[5:35]).mkdir()
    project = Project(folder, temp, forks_commands=True)
    project.env["LOGIN"] = SECRET
    without_chromium(project, hosts.hidden / "bin")
    project.top = f"[limits]\nchildren = 1\n{hosts.cluster.section(lease='6s')}"
    yield project
    project.close()


@pytest.fixture
def model():
    server = MockModel()
    yield server
    server.close()


@pytest.fixture
def site():
    server = Site()
    yield server
    server.close()


def by_name(run, *fields):
    assert "items" in run, run
    return {item["name"]: tuple(item[field] for field in fields) for item in run["items"]}


def workers_of(run):
    return {item["worker"] for item in run["items"]}


def run_folders(worker):
    return list(worker.path.glob("state/runs/*"))


def holding(secret, *folders):
    files = [path for folder in folders for path in folder.rglob("*") if path.is_file()]
    return [path for path in files if secret.encode() in path.read_bytes()]


def values(project, job):
    lines = project.cli("results", "export", job).stdout.replace(str(project.path), "")
    return {row["item"]: row["value"] for row in map(json.loads, lines.splitlines())}


def test_a_scrape_needs_no_browser_or_index_of_the_supervisors(hosts, near, far, site):
    site.routes["/plain"] = listing([1, 2])
    site.routes["/private"] = site.routes["/plain"]
    site.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /private")
    companies = {"Plain": "/plain", "Private": "/private", "Gone": "/gone"}
    for n in range(3):  # Some go to the worker that has no Chromium.
        site.routes[f"/app{n}"] = scripted("show(3, 5)")
        companies[f"App {n}"] = {"url": f"/app{n}", "browser": "true"}
    for n in range(1, 5):
        site.routes[f"/jobs/{n}-engineer"] = declared(f"Software Engineer {n}", **at("Köln", ""))

    def scrape(project, top, job):
        scraping = Scraping(project, site)
        scraping.prepare(companies, f"{top}\n{LONG_CLOCKS}", f"details = true\n{job}")
        run = project.json("run", "jobs")
        fields = ("company", "title", "url", "location", "countries", "description")
        rows = [row for rows in scraping.postings().values() for row in rows]
        return run, sorted([row[field] for field in fields] for row in rows)

    here, expected = scrape(near, "", "")
    there, rows = scrape(far, far.top, "cluster = true")
    assert by_name(there, "outcome", "detail") == by_name(here, "outcome", "detail")
    assert rows == expected
    assert [row[4] for row in rows] == [["DE"]] * 8
    assert workers_of(here) == {None} and None not in workers_of(there)
    assert {by_name(there, "worker")[f"App {n}"] for n in range(3)} == {("full",)}
    assert not site.asked("/private")
    assert bool(list(hosts.full.path.glob("state/gazetteer-*.db"))) == CAN_HIDE
    assert (doctor := far.cli("doctor")).returncode == 0, doctor.stdout


def test_curate_fills_the_workers_caps_with_the_supervisors_key(hosts, far, model):
    def hold_the_first_few(request):
        if 1 < request.number <= 5:
            wait_until(lambda: len(model.requests) >= 5)

    model.behave, kitchen = hold_the_first_few, Kitchen(far, model)
    job = "cluster = true\nbatch_size = 2\nconcurrency = 16"
    kitchen.configure(job, 'api_key_env = "LOGIN"', far.top, fill=words(20))
    run = kitchen.run()
    assert (run["status"], workers_of(run)) == ("succeeded", {"full", "bare"})
    assert kitchen.closed() == sorted(model.asked(), key=words(20).index) == words(20)
    assert model.most_at_once == 4
    assert {request.authorization for request in model.requests} == {f"Bearer {SECRET}"}
    assert not holding(SECRET, hosts.cluster.folder, far.path)


MONITOR = """
import os
from pathlib import Path

import installed
from parts.prices import price


def connect(files):
    (files / "session.txt").write_text("opened")
    yield "connected"
    print("disconnected")


def check(item, state, files):
    print("logging in with", os.environ["LOGIN"], os.environ["OWN_TOKEN"])
    (files / "deep").mkdir()
    (note := files / "deep" / "note.txt").write_text(item["name"])
    if item["name"] == "broken":
        raise ValueError(f"refused {os.environ['LOGIN']} {os.environ['OWN_TOKEN']}")
    rate = int(Path("data/rate.txt").read_text()) * installed.RATE
    return [price(item["name"]) * rate, state, os.environ["SHOP"], os.environ["LOGIN"], str(note)]


def picture(page, files):
    page.set_content("<h1>Kettle</h1>")
    page.screenshot(path=files / "page.png")
    return [page.inner_text("h1"), os.path.exists("stepclock.toml")]
"""
PRICES = """
[jobs.prices]
kind = "python"
function = "monitor:check"
setup = "monitor:connect"
items = "items.csv"
env = { SHOP = "north" }
secrets = ["LOGIN"]
ship = ["data"]
cluster = CLUSTER

[jobs.picture]
kind = "python"
function = "monitor:picture"
browser = true
cluster = CLUSTER
"""


def test_python_gets_its_code_and_secrets_and_returns_its_files(hosts, near, far):
    names = ["broken", *("x" * n for n in range(1, 8))]

    def work(project, top, cluster):
        for folder in ("parts", "data"):
            (project.path / folder).mkdir()
        project.write("monitor.py", MONITOR)
        project.write("parts/prices.py", "price = len")
        project.write("data/rate.txt", "2")
        project.write("items.csv", "\n".join(["name", *names]))
        project.configure(top + PRICES.replace("CLUSTER", cluster))
        run, folder = project.json("run", "prices"), project.path / "state/files"
        return run, {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*.txt")}

    here, expected = work(near, "", "false")
    there, files = work(far, far.top, "true")
    assert by_name(there, "outcome", "detail", "step") == by_name(here, "outcome", "detail", "step")
    assert by_name(there, "detail")["broken"] == ("ValueError: refused *** ***",)
    assert values(far, "prices") == values(near, "prices")
    note = "/state/files/prices/1/xx/deep/note.txt"
    assert values(far, "prices")["xx"] == [12, "connected", "north", "***", note]
    assert files == expected and len(files) == len(names) + 1
    assert workers_of(there) == {"full"}
    log = far.log()
    assert 'on worker "bare": there is no module "installed"' in log
    assert "logging in with *** ***" in log and "disconnected" in log
    assert f'File "{far.path}/monitor.py"' in log

    assert by_name(far.json("run", "picture"), "outcome", "worker") == {"picture": ("ok", "full")}
    assert values(far, "picture") == {"picture": ["Kettle", False]}
    assert (far.path / "state/files/picture/2/picture/page.png").read_bytes()[1:4] == b"PNG"
    assert not holding(SECRET, hosts.cluster.folder, far.path)
    assert not holding(WORKERS_SECRET, far.path)
    assert not run_folders(hosts.full) + run_folders(hosts.bare)
    assert not hosts.full.work_left()


def test_a_module_that_no_worker_has_is_the_hosts_fault(far):
    far.write("needy.py", "import absent\ndef check(item): pass")
    far.write("items.csv", "\n".join(["name", *words(30)]))
    job = '[jobs.a]\nkind = "python"\nfunction = "needy:check"\nitems = "items.csv"\ncluster = true'
    far.configure(f'{far.top}{job}\ncwd = "made/on/the/worker"')
    checked = far.cli("check")
    assert checked.returncode == 0 and 'no module "absent"' in checked.stdout + checked.stderr
    run = far.json("run", "a")
    assert run["status"] == "failed"
    assert "could not start: on worker" in run["reason"] and 'module "absent"' in run["reason"]
    assert {item["outcome"] for item in run["items"]} == {"host_error", "skipped"}


CALLS = """
import os, urllib.request

def call(params):
    urllib.request.urlopen(params["url"]).close()
    return os.environ["STEPCLOCK_WORKER"]
"""


@pytest.fixture
def worker(hosts):
    """The only worker, for one test."""
    for usual in (hosts.full, hosts.bare):
        usual.process.terminate()
    only = hosts.cluster.add_worker("doomed", "--children", "3")
    yield only.launch().wait_to_join()
    for ending in (only, hosts.full, hosts.bare):
        ending.process.terminate()
        ending.process.wait(60)
    for usual in [hosts.full.launch(), hosts.bare.launch()]:
        usual.wait_to_join()


def test_what_a_lost_worker_had_is_done_again_only_where_that_is_safe(worker, far, model, site):
    """Three jobs have a task each on the worker when it is killed. Then the supervisor is."""
    for name in ("once", "twice"):
        site.routes[f"/{name}"] = lambda seen: site.hang(seen) if len(site.seen) < 3 else Reply()
    far.write("calls.py", CALLS)
    job = 'kind = "python"\nfunction = "calls:call"\ncluster = true'
    agency, ads = Agency(far, model), [ad(n) for n in range(6)]
    agency.write(ads)
    top = f"{far.top}[jobs.once]\n{job}\n[jobs.twice]\n{job}\nretries = 1\n"
    agency.configure("cluster = true\nconcurrency = 1", top=top, model="requests_per_minute = 600")
    model.behave = lambda asked: HANG if asked.number == 1 else completion(labelled(asked.rows))
    service = far.serve()
    commands = [
        far.start("run", name, "--json", "--param", f"url={site.url}/{name}")
        for name in ("once", "twice", "visa")
    ]
    wait_until(lambda: len(site.seen) == 2 and model.requests, 60)
    assert len(run_folders(worker)) == 2
    assert {folder.stat().st_mode & 0o777 for folder in run_folders(worker)} == {0o700}
    worker.process.kill()
    worker.process.wait(10)
    worker.launch()
    once, twice, visa = (json.loads(command.communicate(timeout=90)[0]) for command in commands)

    [(outcome, detail)] = by_name(once, "outcome", "detail").values()
    assert outcome == "host_error" and '"doomed" was lost' in detail and "may have run" in detail
    assert (len(site.asked("/once")), len(site.asked("/twice"))) == (1, 2)
    assert (twice["status"], values(far, "twice")) == ("succeeded", {"call": "doomed"})
    assert (visa["status"], workers_of(visa), len(model.requests)) == ("succeeded", {"doomed"}, 7)
    stored = agency.export()
    assert all(label_for(row).items() <= stored[row["code"]].items() for row in ads)
    assert not run_folders(worker)

    site.routes["/last"] = site.hang
    far.start("run", "once", "--param", f"url={site.url}/last")
    wait_until(lambda: site.asked("/last"), 60)
    assert run_folders(worker)
    service.kill()
    wait_until(lambda: not run_folders(worker))
