"""The task behind a command: replaces the child with another program."""

import errno
import os
import signal
from collections.abc import Mapping
from typing import NoReturn

from supervisor.processes.child.reporting import keep_pipe_across_exec


def exec_program(argv: list[str], folder: str | None, env: Mapping[str, str]) -> NoReturn:
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if folder is not None:
        os.chdir(folder)
    try:
        os.execvpe(argv[0], argv, {**os.environ, **env, **keep_pipe_across_exec()})
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # A script with no #! line goes to sh, as in execvp(3).
            exec_program(["/bin/sh", "-c", 'exec "$@"', "sh", *argv], None, env)
        error.filename = argv[0]  # Otherwise it is the last folder of PATH that was tried.
        raise
