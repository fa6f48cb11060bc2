"""Makes a child write its Python stack on a signal or a crash, even while it holds the GIL.

faulthandler writes each thread's frames. It does not see code that waits in a greenlet or a
coroutine, where the thread's frames are only an event loop's, so a Python handler adds those.
"""

import contextlib
import faulthandler
import gc
import math
import os
import signal
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from types import FrameType
from typing import Any

from supervisor.processes.child import steps
from supervisor.processes.versions.origins import is_library_file

# A real-time signal, so that the task's own handlers for the usual ones are left alone.
STACK_SIGNAL = signal.SIGRTMIN + 7
END_OF_STACK = b"\0"
MOST_FRAMES = 50
MOST_SECTIONS = 8  # of greenlets, and again of asyncio tasks


def install(fd: int) -> None:
    """Called once in a keeper. Every child inherits the handlers, at no cost to its start."""
    signal.signal(STACK_SIGNAL, lambda *_: _dump_waiting_code(fd))
    faulthandler.register(STACK_SIGNAL, fd, all_threads=True, chain=True)
    faulthandler.enable(fd)


def _dump_waiting_code(fd: int) -> None:
    # This runs in the middle of the task's own code, which must not get an error of ours.
    for sections in (_greenlet_sections, _task_sections):
        with contextlib.suppress(Exception):
            os.write(fd, os.fsencode("".join(islice(sections(), MOST_SECTIONS))))
    with contextlib.suppress(OSError):
        os.write(fd, END_OF_STACK)


def _greenlet_sections() -> Iterator[str]:
    """While Playwright's sync API waits, its caller's frames are in a suspended greenlet."""
    if not (greenlet := sys.modules.get("greenlet")):
        return
    if (caller := greenlet.getcurrent().parent) is not None:
        waiting = [caller]
    elif len(sys._current_frames()) > 1:  # Nothing but a search finds another thread's.
        found = (item for item in gc.get_objects() if type(item) is greenlet.greenlet)
        waiting = [item for item in found if item.parent is None]
    else:
        return
    for one in waiting:
        if one.gr_frame:
            yield _section("Waiting greenlet", _callers(one.gr_frame))


def _task_sections() -> Iterator[str]:
    """The waiting asyncio tasks, each place once. First is the one whose step's clock ends first.

    If a task is running, it may be what holds up the rest, so these are titled to go after it.
    """
    if not (asyncio := sys.modules.get("asyncio")):
        return
    loops = _running_loops(asyncio)
    running = {asyncio.current_task(loop) for loop in loops} - {None}
    deadlines = steps.deadlines_by_task()
    places: dict[tuple[tuple[Any, int], ...], list[list[FrameType]]] = {}
    tasks = [task for loop in loops for task in asyncio.all_tasks(loop) - running]
    for task in sorted(tasks, key=lambda task: deadlines.get(task, math.inf)):
        frames = list(_awaited(task.get_coro()))[::-1]
        places.setdefault(tuple((f.f_code, f.f_lasti) for f in frames), []).append(frames)
    for alike in sorted(places.values(), key=lambda alike: _is_all_library(alike[0])):
        title = "Other task" if running or _is_all_library(alike[0]) else "Waiting task"
        more = f", and {len(alike) - 1} more at the same place" if len(alike) > 1 else ""
        yield _section(title + more, alike[0])


def _running_loops(asyncio: Any) -> set[Any]:
    """This thread's, and those that other threads are running."""
    run_forever = asyncio.BaseEventLoop.run_forever.__code__
    frames = (frame for top in sys._current_frames().values() for frame in _callers(top))
    loops = {frame.f_locals["self"] for frame in frames if frame.f_code is run_forever}
    return (loops | {asyncio._get_running_loop()}) - {None}


def _awaited(awaitable: Any) -> Iterator[FrameType]:
    """A suspended coroutine's frame, and those of all that it awaits, outermost first."""
    while awaitable is not None:
        if type(awaitable).__name__ in ("async_generator_asend", "async_generator_athrow"):
            awaitable = gc.get_referents(awaitable)[0]  # It has no attribute for its generator.
        for prefix, inner in (("cr", "cr_await"), ("ag", "ag_await"), ("gi", "gi_yieldfrom")):
            if frame := getattr(awaitable, f"{prefix}_frame", None):
                yield frame
                awaitable = getattr(awaitable, inner)
                break
        else:
            return


def _callers(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_all_library(frames: list[FrameType]) -> bool:
    return all(is_library_file(frame.f_code.co_filename) for frame in frames)


def _section(title: str, frames: Iterable[FrameType]) -> str:
    """In faulthandler's format."""
    lines = (
        f'  File "{frame.f_code.co_filename}", line {frame.f_lineno} in {frame.f_code.co_name}\n'
        for frame in islice(frames, MOST_FRAMES)
    )
    return f"{title} (most recent call first):\n{''.join(lines)}"
