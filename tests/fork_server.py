"""A process that has made the slow imports, and forks to run each `stepclock` command.

Imports are most of a short command's CPU time, and the suite runs well over a thousand commands.
Each is still a process of its own, with its own folder, environment, streams and exit status.
`forked.py` is the tests' end of it.
"""

import atexit
import gc
import importlib
import json
import os
import resource
import signal
import socket
import sys
import threading
import time

from tests.survivors import RLIMIT_LOCKS

PRELOADED = """
    alembic.command psycopg sqlalchemy.dialects.postgresql sqlalchemy.dialects.sqlite
    supervisor.cli.main supervisor.service.daemon.foreground curation.job scrapers.job
"""


def serve():
    """Says which packages it has imported. Returns only in a fork that is to run a command."""
    # It may have been started under a test's mark, and must not be taken for that test's.
    resource.setrlimit(RLIMIT_LOCKS, (resource.getrlimit(RLIMIT_LOCKS)[1],) * 2)
    gc.disable()
    for name in PRELOADED.split():
        importlib.import_module(name)
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests:
        requests.send(json.dumps([name for name in sys.modules if "." not in name]).encode())
        while True:
            request, streams, *_ = socket.recv_fds(requests, 1 << 20, 3)
            if not request:
                os._exit(0)
            if os.fork() == 0:
                return json.loads(request), streams
            for stream in streams:
                os.close(stream)


def become_command(request, streams):
    """Forks again. The parent stays to report the exit status, after the command's own pid."""
    (argv, cwd, env, search_path, mark), (stdout, stderr, report) = request, streams
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    if pid := os.fork():
        try:
            os.close(stdout)
            os.close(stderr)
            os.write(report, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    resource.setrlimit(RLIMIT_LOCKS, (mark, resource.getrlimit(RLIMIT_LOCKS)[1]))
    os.write(report, b"%d" % os.getpid())
    os.close(report)
    for number, stream in enumerate((os.open(os.devnull, os.O_RDONLY), stdout, stderr)):
        os.dup2(stream, number)
        os.close(stream)
    for number, name in ((1, "stdout"), (2, "stderr")):  # The old ones think that they can seek.
        stream = open(number, "w", errors="backslashreplace", closefd=False)  # noqa: SIM115
        stream.reconfigure(line_buffering=number == 2)
        setattr(sys, name, stream)
        setattr(sys, f"__{name}__", stream)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv[:], sys.path[:1] = argv, [os.path.dirname(argv[0]), *search_path]
    # Or a plug-in that the test has just written would pass for an upgrade.
    sys.modules["supervisor"]._IMPORTED_AT = time.time()
    try:
        importlib.import_module("supervisor.cli.main").main()
    except SystemExit as ending:
        end(ending.code)


def end(status):
    """Exit as Python does, short of freeing the modules, which would copy every shared page."""
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)


if __name__ == "__main__":
    become_command(*serve())
