"""A task that turns its child into another program."""

import errno
import os
import signal
from collections.abc import Mapping
from typing import NoReturn

from supervisor.processes.child.reporting import hand_over


def become(argv: list[str], folder: str | None, env: Mapping[str, str]) -> NoReturn:
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    if folder is not None:
        os.chdir(folder)
    try:
        os.execvpe(argv[0], argv, {**os.environ, **env, **hand_over()})
    except OSError as error:
        if error.errno == errno.ENOEXEC:  # A script with no first line, as for the C library.
            become(["/bin/sh", "-c", 'exec "$@"', "sh", *argv], None, env)
        error.filename = argv[0]  # Otherwise it is the last folder of PATH that was tried.
        raise
