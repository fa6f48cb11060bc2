"""The decisions that let a job's items run on other hosts, as plain functions."""

import asyncio
from unittest.mock import Mock

import pytest

from curation.drain.concurrency import ConcurrencyLimit
from curation.drain.pacing import USUAL_TRANSIT, RateLimiter
from curation.model.settings import ModelSettings
from scrapers.crawl.pacing import HostPacing
from scrapers.crawl.run_limits import RunLimits
from supervisor import ConfigError, InputError, load_config, load_job
from supervisor.functions import packing
from supervisor.functions.child.shipping import pack_sources
from supervisor.functions.places import Places
from supervisor.processes.protocol.messages import TaskResult
from supervisor.runs.item_state import ItemState
from supervisor.runs.trace import ItemTrace
from supervisor.weight import Weight

CLUSTER = '[cluster]\nscheduler = "tcp://127.0.0.1:1"\n'
PYTHON = 'kind = "python"\nfunction = "m:f"\ncluster = true\n'


def job_of(project, keys, top=CLUSTER):
    return load_job(load_config(project.configure(f"{top}[jobs.a]\n{keys}")), "a")


def shipped(project, keys="", top=""):
    task = job_of(project, PYTHON + keys, top + CLUSTER)._tasks({}).packing()
    return sorted(file.name for file in pack_sources(*task.args))


def test_only_code_and_named_files_are_shipped(project):
    code = ["m.py", "parts/deep/n.py"]
    never = [".env", ".git/h.py", "env/pyvenv.cfg", "env/lib/x.py", "state/s.py", "data/.key"]
    for name in [*code, *never, "data/a.json", "notes.txt", "rows.db", "rows.db-wal"]:
        (project.path / name).parent.mkdir(parents=True, exist_ok=True)
        project.write(name, "")
    (project.path / "parts/circle").symlink_to(project.path)
    (project.path / "alias.toml").symlink_to("stepclock.toml")
    assert shipped(project) == code
    assert shipped(project, 'ship = ["data/*.json", "data", "m.py"]') == ["data/a.json", *code]
    (project.path / "parts/circle").unlink()
    everything = shipped(project, 'ship = ["**/*"]', 'database = "sqlite:///rows.db"\n')
    assert everything == sorted([*code, "data/a.json", "notes.txt"])
    for pattern in (".env", "stepclock.toml", "env/lib/x.py", "absent"):
        with pytest.raises(InputError, match="matches no file"):
            shipped(project, f'ship = ["{pattern}"]')


def test_the_tls_files_are_not_shipped(project):
    for name in ("m.py", "ca.pem", "own.pem", "own.key"):
        project.write(name, "")
    tls = '[cluster]\nscheduler = "tls://a.example"\ntls_cert = "own.pem"\ntls_key = "own.key"\n'
    task = job_of(project, PYTHON + 'ship = ["*"]', tls)._tasks({}).packing()
    assert sorted(file.name for file in pack_sources(*task.args)) == ["ca.pem", "m.py"]


def test_files_past_a_limit_or_outside_the_folder_are_refused(project):
    with (project.path / "large.bin").open("wb") as file:
        file.truncate(packing.MOST_BYTES + 1)
    with pytest.raises(InputError, match=r"limit of 32 MiB, at large\.bin"):
        shipped(project, 'ship = ["*.bin"]')
    with pytest.raises(InputError, match="not a path inside"):
        packing.unpack(str(project.path / "run"), [packing.PackedFile("../out", b"")])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('kind = "command"\ncommand = ["true"]\ncluster = true', "runs on the supervisor's host"),
        (PYTHON + 'ship = ["../x"]', "paths inside this file's folder"),
        (PYTHON + 'ship = ["**.json"]', r"write \*\* alone"),
        (PYTHON + 'secrets = ["sk-123"]', "names of environment variables"),
        (PYTHON + 'browser = true\nchromium = "bin/chrome"', "each worker finds its own"),
    ],
)
def test_keys_that_cannot_work_on_a_worker_are_refused(project, keys, message):
    with pytest.raises(ConfigError, match=message):
        job_of(project, keys)


def test_an_allowance_is_not_held_to_the_supervisors_limits(project):
    assert job_of(project, PYTHON + "threads = 5000").settings.threads == 5000
    tasks = job_of(project, PYTHON)._tasks({})
    need = tasks.item(None, project.path, Weight(32, 4, 384, 3200), "key").need
    assert (need.processes, need.threads) == (12, 100)


def test_a_derived_run_clock_allows_for_a_lease_in_each_attempt(project):
    keys = PYTHON + 'items = "a.csv"\nitem_timeout = "1h"\nretries = 1'
    short, long = (job_of(project, keys, f'{CLUSTER}lease = "{n}s"\n') for n in (10, 1010))
    assert long.ladder()[-1].seconds >= short.ladder()[-1].seconds + 2 * 1000


def test_time_on_a_worker_that_is_lost_is_not_taken_from_the_items_clock():
    item = ItemState(Mock(), ItemTrace(1, 1, "Acme", Mock(), 0), timeout=300)
    item.trace.ended(TaskResult("host_error", seconds=280, lost=True))
    item.trace.ended(TaskResult("returned", seconds=30))
    assert item.time_left() == 270


async def count_done(tasks):
    for _ in range(10):
        await asyncio.sleep(0)
    return sum(task.done() for task in tasks)


def test_a_python_jobs_places_follow_the_caps():
    async def scenario():
        places = Places()
        waiting = [asyncio.create_task(places.acquire()) for _ in range(9)]
        places.resize(1)
        assert await count_done(waiting) == 1
        places.resize(4)
        assert await count_done(waiting) == 4
        places.resize(2)
        for admitted in (4, 4, 5):
            places.release()
            assert await count_done(waiting) == admitted

    asyncio.run(scenario())


def test_companies_and_pages_that_wait_go_ahead_when_workers_join():
    async def scenario():
        limits = RunLimits(HostPacing())
        companies = [asyncio.create_task(limits.begin("http://a.example")) for _ in range(20)]
        enter = limits.browser_semaphore.enter
        pages = [asyncio.create_task(enter(limits.browsers, rank)) for rank in range(9)]
        assert (await count_done(companies), await count_done(pages)) == (3, 1)
        limits.resize(Weight(5, 4))
        assert (await count_done(companies), await count_done(pages)) == (15, 4)

    asyncio.run(scenario())


def test_concurrency_comes_back_with_the_workers_but_not_past_a_429():
    concurrency = ConcurrencyLimit(16, timeout=90)
    limits = [(concurrency.resize(room), concurrency.limit)[1] for room in (1, 3, 16, 3)]
    assert limits == [1, 3, 4, 3]
    concurrency.back_off(concurrency.begin(), "429")
    concurrency.resize(16)
    assert concurrency.limit == 2


def test_a_request_that_is_late_at_its_worker_keeps_its_gap_to_the_next():
    rate = RateLimiter(ModelSettings(base_url="http://a.example", name="m", requests_per_minute=60))
    rate.charge(100, 1, 0)
    rate.departed("first", 100)
    assert rate.is_held_up(101) and not rate.is_held_up(100.05)
    rate.arrived("first", 130, 0)
    assert not rate.is_held_up(130)
    assert rate.not_before() == pytest.approx(131 - USUAL_TRANSIT)
