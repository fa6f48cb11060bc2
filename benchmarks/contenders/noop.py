"""A fresh process for each task that does nothing, two at once. Start-up is not timed."""

import json
import os
import subprocess
import sys
import time

WORKERS, WARM_UP, TIMEOUT = 2, 4, 10


def timed(run, count):
    run(WARM_UP)
    began = time.perf_counter()
    pids = run(count)
    return {"ms": (time.perf_counter() - began) * 1000 / count, "processes": len(set(pids))}


def fork(count):
    def run(count):
        pids = []
        for number in range(count + WORKERS):
            if number >= WORKERS:
                pids.append(os.wait()[0])
            if number < count and os.fork() == 0:
                os._exit(0)
        return pids

    return timed(run, count)


def stepclock(count):
    from supervisor import Executor

    with Executor(WORKERS, TIMEOUT) as executor:
        return timed(
            lambda n: [f.result() for f in [executor.submit(os.getpid) for _ in range(n)]], count
        )


def pebble(count, sleep_unit=None):
    import pebble

    if sleep_unit:
        pebble.CONSTS.sleep_unit = float(sleep_unit)
    with pebble.ProcessPool(WORKERS, max_tasks=1) as pool:
        return timed(
            lambda n: [
                f.result() for f in [pool.schedule(os.getpid, timeout=TIMEOUT) for _ in range(n)]
            ],
            count,
        )


def rq(count, url, *options):
    from redis import Redis
    from rq import Queue

    queue = Queue(f"q{os.getpid()}", connection=Redis.from_url(url))

    def run(count):
        jobs = queue.enqueue_many(
            [Queue.prepare_data("os.getpid", timeout=TIMEOUT) for _ in range(count)]
        )
        return [job.latest_result(timeout=60).return_value for job in jobs]

    return _beside([["rq.cli", "worker", "--url", url, *options, queue.name]] * WORKERS, run, count)


def _pid():
    return os.getpid()


def celery(count, url, tuned=None):
    from celery import Celery

    app = Celery(broker=url, backend=url)
    app.conf.task_default_queue = f"q{os.getpid()}"
    task = app.task(name="pid", time_limit=TIMEOUT)(_pid)
    if (worker := os.fork()) == 0:
        quick = [
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        app.worker_main(
            ["-q", "worker", f"-c{WORKERS}", "--max-tasks-per-child=1", *(quick if tuned else [])]
        )
        os._exit(0)
    try:
        return timed(lambda n: [r.get(120) for r in [task.delay() for _ in range(n)]], count)
    finally:
        os.kill(worker, 15)
        os.waitpid(worker, 0)


def _beside(commands, run, count):
    workers = [
        subprocess.Popen([sys.executable, "-m", *c], stdout=subprocess.DEVNULL) for c in commands
    ]
    try:
        return timed(run, count)
    finally:
        for worker in workers:
            worker.kill()


if __name__ == "__main__":
    tool, count, *settings = sys.argv[1:]
    print(json.dumps(globals()[tool](int(count), *settings)))
