"""Runs `stepclock` commands in forks of one process that has made the slow imports already.

Imports are most of a short command's CPU time, and the suite runs well over a thousand commands.
Each is still a process of its own, with its own folder, environment, streams and exit status.
"""

import atexit
import contextlib
import functools
import gc
import importlib
import json
import os
import resource
import selectors
import signal
import socket
import subprocess
import sys
import time

from tests.survivors import RLIMIT_LOCKS

PRELOADED = """
    alembic.command psycopg sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite
    supervisor.cli.main supervisor.service.daemon.foreground curation.job scrapers.job
"""
# An interpreter reads these as it starts, so a command that sets one needs a new interpreter.
READ_AT_START = ("PYTHON", "LD_", "LC_", "LANG", "TZ")


def can_run(env):
    def read_at_start(variables):
        return {key: value for key, value in variables.items() if key.startswith(READ_AT_START)}

    return read_at_start(env) == read_at_start(_server()[1])


def run(argv, cwd, env, mark, timeout):
    """Like `subprocess.run`, with both streams captured as text."""
    readers, writers = zip(os.pipe(), os.pipe(), os.pipe(), strict=True)
    request = json.dumps([argv, str(cwd), env, mark.value]).encode()
    socket.send_fds(_server()[0], [request], writers)
    for writer in writers:
        os.close(writer)
    read, deadline = {reader: bytearray() for reader in readers}, time.monotonic() + timeout
    with selectors.DefaultSelector() as waiting, contextlib.ExitStack() as closing:
        for reader in readers:
            waiting.register(reader, selectors.EVENT_READ)
            closing.callback(os.close, reader)
        while waiting.get_map():
            if not (ready := waiting.select(deadline - time.monotonic())):
                raise subprocess.TimeoutExpired(argv, timeout)  # The fixture ends it, by its mark.
            for key, _ in ready:
                read[key.fd] += (chunk := os.read(key.fd, 1 << 16))
                if not chunk:
                    waiting.unregister(key.fd)
    stdout, stderr, status = (data.decode().replace("\r\n", "\n") for data in read.values())
    return subprocess.CompletedProcess(argv, int(status), stdout, stderr)


@functools.cache
def _server():
    """Our end of its socket, and the environment that it started with. It ends when we do."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    root = os.path.dirname(os.path.dirname(__file__))
    with theirs:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__],
            cwd=root,
            stdin=theirs,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
    atexit.register(lambda: (ours.close(), process.wait(10)))
    return ours, dict(os.environ)


def _serve():
    """Returns only in a fork that is to run a command."""
    # It may have been started under a test's mark, and must not be taken for that test's.
    resource.setrlimit(RLIMIT_LOCKS, (resource.getrlimit(RLIMIT_LOCKS)[1],) * 2)
    for name in PRELOADED.split():
        importlib.import_module(name)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        while True:
            request, streams, *_ = socket.recv_fds(requests, 1 << 20, 3)
            if not request:
                sys.exit()
            if os.fork() == 0:
                return json.loads(request), streams
            for stream in streams:
                os.close(stream)


def _become_command(request, streams):
    (argv, cwd, env, mark), (stdout, stderr, status) = request, streams
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    resource.setrlimit(RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))
    for number, stream in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
        os.dup2(stream, number)
        os.close(stream)
    os.close(status)
    for number, name in ((1, "stdout"), (2, "stderr")):  # The old ones think that they can seek.
        stream = open(number, "w", errors="backslashreplace", closefd=False)  # noqa: SIM115
        stream.reconfigure(line_buffering=number == 2)
        setattr(sys, name, stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[:], sys.path[0] = argv, os.path.dirname(argv[0])
    importlib.import_module("supervisor.cli.main").main()


if __name__ == "__main__":
    _become_command(*_serve())
