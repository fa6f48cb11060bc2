"""One task that stalls, under one tool's time limit. The harness watches it from outside."""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.contenders import QUIET
from tests.survivors import RLIMIT_LOCKS


def task(fault, timeout, mark, browser, forked_for_it):
    """Written as a careful user would: an exception closes the browser."""
    # Where a process is made for the task, its clock began then, and not after its imports.
    deadline = time.monotonic() + timeout - (_age() if forked_for_it else 0)
    resource.setrlimit(RLIMIT_LOCKS, (mark, resource.RLIM_INFINITY))

    def ready():
        end = time.monotonic() if fault == "success" else deadline
        facts = {"pid": os.getpid(), "deadline": end, "temp": tempfile.gettempdir()}
        Path("draft").write_text(json.dumps(facts))
        Path("draft").rename("ready")

    try:
        if fault in ("spin", "frozen"):
            _in_a_browser(fault, browser, ready)
        elif fault == "gil":
            ready()
            sum(range(10**14))
        else:
            subprocess.run(["setsid", "-f", "sleep", "600"], check=True)
            ready()
            time.sleep(600 if fault == "daemon" else 0)
    finally:
        Path("ended").touch()


def _age():
    """Rounded up to the kernel's tick, so that a tool can only look later than it was."""
    ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - ticks / os.sysconf("SC_CLK_TCK")


def _in_a_browser(fault, browser, ready):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=browser, args=QUIET).new_page()
        for process in psutil.Process().children(recursive=True) if fault == "frozen" else ():
            process.suspend()
        ready()
        page.evaluate("while (true) {}")


def bare(args, url):
    task(*args)


def stepclock(args, url):
    from supervisor import Executor

    executor = Executor(1, args[1])
    executor.submit(task, *args).exception()
    time.sleep(600)


def timeout(args, url):
    inner = [sys.executable, "-m", __spec__.name, "bare", *sys.argv[2:]]
    os.execvp("timeout", ["timeout", "-k", "1", str(args[1]), *inner])


def pebble(args, url):
    import pebble

    pebble.CONSTS.sleep_unit = 0.001
    pebble.CONSTS.term_timeout = 0.25  # as stepclock's grace
    pool = pebble.ProcessPool(1)
    pool.schedule(task, args, timeout=args[1]).exception()
    time.sleep(600)


def celery(args, url):
    from celery import Celery

    app = Celery(broker=url)
    app.conf.task_default_queue = f"q{os.getpid()}"
    app.task(name="stall", time_limit=args[1])(task).delay(*args)
    app.worker_main(["worker", "-c1", "--without-mingle"])


def rq(args, url):
    from redis import Redis
    from rq import Queue, Worker

    queue = Queue(f"q{os.getpid()}", connection=Redis.from_url(url))
    queue.enqueue(f"{__spec__.name}.task", *args, job_timeout=args[1])
    Worker([queue]).work()


def dramatiq(args, url):
    import dramatiq
    from dramatiq.brokers.redis import RedisBroker

    broker = RedisBroker(url=url, namespace=f"n{os.getpid()}")
    dramatiq.actor(task, broker=broker, time_limit=args[1] * 1000, max_retries=0).send(*args)
    broker.emit_after("process_boot")
    dramatiq.Worker(broker, worker_threads=1).start()
    time.sleep(600)


if __name__ == "__main__":
    tool, args, url = sys.argv[1:]
    globals()[tool](json.loads(args), url)
