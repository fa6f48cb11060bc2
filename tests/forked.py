"""Starts `stepclock` commands by way of `fork_server`, behind the interface of `subprocess`."""

import atexit
import contextlib
import functools
import json
import os
import pkgutil
import select
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

ROOT = Path(__file__).resolve().parent.parent
# An interpreter reads these as it starts, so a command that sets one needs a new interpreter.
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ")
IMPORTED_AT_START = {"sitecustomize", "usercustomize"}
START_LIMIT = 120


def can_run(cwd, env):
    """Whether a fork would behave as a new interpreter with this environment does."""
    server = _server()
    if _read_at_start(env) != _read_at_start(server.env):
        return False
    folders = [folder for folder in _search_path(cwd, env) if folder != str(ROOT)]
    offered = {module.name for module in pkgutil.iter_modules(folders)}
    return offered.isdisjoint(server.modules | IMPORTED_AT_START)


def _read_at_start(env):
    names = (name for name in env if name.startswith(READ_AT_START) and name != "PYTHONPATH")
    return {name: env[name] for name in names}


def _search_path(cwd, env):
    folders = env["PYTHONPATH"].split(":") if env.get("PYTHONPATH") else []
    return [os.path.normpath(os.path.join(cwd, folder)) for folder in folders]


def run(argv, cwd, env, mark, timeout):
    """Like `subprocess.run`, with both streams captured as text. A timeout kills nothing."""
    with contextlib.closing(ForkedCommand(argv, cwd, env, mark)) as command:
        stdout, stderr = command.communicate(timeout=timeout)
    return subprocess.CompletedProcess(argv, command.returncode, stdout, stderr)


class ForkedCommand:
    """Like a `Popen` in text mode with no input. Both streams are pipes, unless `stderr` is a file.

    It is not our child, so its exit status comes over a socket.
    """

    def __init__(self, argv, cwd, env, mark, stderr=None):
        self.args, self.returncode = argv, None
        self._report, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs, contextlib.ExitStack() as writers:
            self.stdout, stdout = _pipe(writers)
            self.stderr, stderr = (None, stderr.fileno()) if stderr else _pipe(writers)
            request = json.dumps([argv, str(cwd), env, _search_path(cwd, env), mark.value])
            socket.send_fds(_server().socket, [request.encode()], [stdout, stderr, theirs.fileno()])
        self._report.settimeout(START_LIMIT)
        self.pid, self._process = int(self._report.recv(32)), None
        with contextlib.suppress(psutil.NoSuchProcess):
            self._process = psutil.Process(self.pid)  # It never signals a pid's next owner.
        self._read = {pipe: bytearray() for pipe in (self.stdout, self.stderr) if pipe}

    def poll(self):
        with contextlib.suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def wait(self, timeout=None):
        if self.returncode is None:
            self._ready([self._report], timeout)
            self.returncode = int(self._report.recv(32))
            self._report.close()
        return self.returncode

    def communicate(self, timeout=None):
        began = time.monotonic()

        def left():
            return timeout and max(0, began + timeout - time.monotonic())

        while pipes := [pipe for pipe in self._read if not pipe.closed]:
            for pipe in self._ready(pipes, left()):
                self._read[pipe] += (chunk := os.read(pipe.fileno(), 1 << 16))
                if not chunk:
                    pipe.close()
        self.wait(left())
        texts = {pipe: data.decode().replace("\r\n", "\n") for pipe, data in self._read.items()}
        return texts[self.stdout], texts.get(self.stderr)

    def send_signal(self, number):
        if self._process and self.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._process.send_signal(number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def close(self):
        for stream in (*self._read, self._report):
            stream.close()

    def _ready(self, streams, timeout):
        waiting, by_number = select.poll(), {stream.fileno(): stream for stream in streams}
        for number in by_number:
            waiting.register(number, select.POLLIN)
        if not (events := waiting.poll(timeout and timeout * 1000)):
            raise subprocess.TimeoutExpired(self.args, timeout)
        return [by_number[number] for number, _ in events]


def _pipe(writers):
    reader, writer = os.pipe()
    writers.callback(os.close, writer)
    return open(reader, encoding="utf-8"), writer


class _Server(NamedTuple):
    socket: socket.socket
    env: dict[str, str]  # what it started with
    modules: set[str]  # the top-level names that it has imported


@functools.cache
def _server():
    """It starts at first use, and ends when we do."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", "tests.fork_server"],
            cwd=ROOT,
            env=env,
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    atexit.register(lambda: (ours.close(), process.wait(10)))
    ours.settimeout(START_LIMIT)
    return _Server(ours, env, set(json.loads(ours.recv(1 << 20))))
