"""Work that misbehaves. Each sets its fault up, says so, and only then starts a short clock."""

import ctypes
import os
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

from supervisor import HostError, step

FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def chromium():
    return shutil.which("chromium-headless-shell") or shutil.which("chromium")


@contextmanager
def stalling(clock, ready=None):
    Path(tempfile.gettempdir(), "litter").touch()
    with step("stall", timeout=clock):
        if ready:
            Path(ready).write_text(str(os.getpid()))
        yield


def _page():
    from playwright.sync_api import sync_playwright

    browser = sync_playwright().start().chromium.launch(executable_path=chromium(), args=FLAGS)
    return browser.new_page()


def page_spins(clock, ready=None):
    page = _page()
    with stalling(clock, ready):
        page.evaluate("while (true) {}")


def browser_frozen(clock, ready=None):
    page = _page()
    for process in psutil.Process().children(recursive=True):
        process.suspend()
    with stalling(clock, ready):
        page.content()


def daemon_then_succeeds(clock=None, ready=None):
    deaf = "trap '' TERM; sleep 600 & echo up; wait"
    daemon = subprocess.Popen(
        ["setsid", "-f", "env", "-i", "sh", "-c", deaf], stdout=subprocess.PIPE
    )
    Path(tempfile.gettempdir(), "litter").touch()
    return daemon.stdout.readline().decode()


def daemon_then_hangs(clock, ready=None):
    daemon_then_succeeds()
    with stalling(clock, ready):
        time.sleep(600)


def holds_the_gil(clock, ready=None):
    signal.signal(signal.SIGTERM, lambda *_: None)
    with stalling(clock, ready):
        sum(range(10**14))


def sleeps(clock, ready=None):
    with stalling(clock, ready):
        time.sleep(600)


def forks_and_exits_for_ever(clock, ready=None):
    if os.fork() == 0:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        while os.fork() == 0:
            time.sleep(0.002)
        os._exit(0)
    sleeps(clock, ready)


def leaves_a_zombie(clock, ready=None):
    if os.fork() == 0:
        os._exit(0)
    sleeps(clock, ready)


def prints_for_ever(clock, ready=None):
    with stalling(clock, ready):
        while True:
            os.write(1, b"chatter\n" * 1000)


def sends_half_a_message(clock, ready=None):
    from supervisor.processes.child import reporting

    with stalling(clock, ready):
        os.write(reporting._pipe, (10_000).to_bytes(8, "big") + b"half")
        time.sleep(600)


def locks_its_temp_folder(clock, ready=None):
    inner = Path(tempfile.mkdtemp())
    (inner / "file").touch()
    inner.chmod(0)
    sleeps(clock, ready)


def buries_its_temp_files(clock, ready=None):
    os.chdir(tempfile.gettempdir())
    for _ in range(2500):
        os.mkdir("deep")
        os.chdir("deep")
    sleeps(clock, ready)


def heaps_up_temp_files(count, clock, ready=None):
    for number in range(count):
        Path(tempfile.gettempdir(), f"heap-{number}").touch()
    sleeps(clock, ready)


def segfaults():
    ctypes.string_at(0)


def too_many_processes(count):
    children = [subprocess.Popen(["sleep", "600"]) for _ in range(count)]
    children[0].wait()


def too_many_threads(count):
    for _ in range(count):
        threading.Thread(target=time.sleep, args=(600,)).start()
    time.sleep(600)


def too_much_memory(size):
    hoard = b"x" * size
    time.sleep(600)
    return hoard


def waits_for(path, ready=None):
    if ready:
        Path(ready).write_text(str(os.getpid()))
    while not os.path.exists(path):
        time.sleep(0.01)


def fails_unless(path):
    Path(path).read_bytes()


def lacks_a_tool():
    raise HostError("no tool", retry=False, remedy="install it")


def nothing():
    pass


def keeper_of(executor):
    """The pid of the keeper that serves its next call, which is a fork of a template."""
    return psutil.Process(executor.submit(os.getppid).result()).ppid()
