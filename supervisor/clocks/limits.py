"""The supervisor's own time limits, in seconds, and how they must nest (G5).

The user sets none of these. A limit that has to outlast one of the user's clocks is a function of
that clock, so no setting can turn the nesting over. `nested_limits` lists the nestings, and
`ladder.check_own_limits` checks them. Every keeper imports this module, so it imports nothing.
"""

# From SIGTERM to SIGKILL, unless the user sets `grace`.
DEFAULT_GRACE = 0.25

# In a keeper.
PRELOAD_LIMIT = 30  # to import a task's module, if that is stepclock's own
ABANDON_AFTER = 60.0  # an orphaned keeper stops killing a process that will not die

# The supervisor's watchdog over its keepers.
START_LIMIT = 45.0  # for a keeper to start, import a task's module and fork
TIDY_LIMIT = 15.0  # between two signs that it is removing files: a busy disk can hold up any one
WATCHDOG_INTERVAL = 0.25
WATCHDOG_ROUNDS = 8  # a keeper whose report is overdue in more rounds than this is killed
STUCK_AFTER = 2.0  # a process that outlives SIGKILL for this long is reported as stuck

# The pauses before each new attempt at a task that ended in a host error.
HOST_ERROR_BACK_OFF = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0)
# For the sweep to find a dead supervisor's processes, and again for them to die.
SWEEP_LIMIT = 5.0
# How long an Executor waits for its private supervisor, beyond a call's own clock and grace.
ANSWER_MARGIN = 120.0

# For a command to get an answer on the control socket, and for clients to leave at a stop.
ANSWER_LIMIT = 5.0
# For each write that a request from the web process waits for.
WEB_WRITE_LIMIT = 4.0
# For the last write of a supervisor that is stopping.
DEREGISTER_LIMIT = 2.0
# On PostgreSQL, for each step of a migration, a backup or an integrity check: they read whole
# tables, so `clocks.db` would not do.
MAINTENANCE_LIMIT = 3600.0
# A command gives up on a supervisor that has taken its request and then says nothing.
SILENCE_LIMIT = 60.0
# A job that swallows its cancellation is cancelled this often, and then left behind.
CANCEL_ATTEMPTS = 4


def kill_limit(grace: float) -> float:
    """The limit from a task's deadline or cancellation to its result, even with a frozen keeper."""
    return grace + 5


def cancel_again_after(grace: float) -> float:
    """The pause between two cancellations of a job. Together they outlast its children's kill."""
    return 3 + grace / CANCEL_ATTEMPTS


def pool_close_limit(grace: float) -> float:
    """The limit for `Pool.close` to end every tree and keeper."""
    return grace + 10


def executor_exit_limit(grace: float) -> float:
    """The limit for an Executor's private supervisor to close its pool and exit."""
    return grace + 15


def notify_limit(timeout: float, grace: float) -> float:
    """The limit for the last notifications of a supervisor that is stopping."""
    return timeout + grace + 2


def shutdown_limit(*, drain: float, grace: float, db: float, notify: float) -> float:
    """The limit from a stop signal to the service's exit. systemd is asked to wait this long."""
    return drain + 3 * grace + db + notify + 30


def nested_limits(
    *, grace: float, drain: float, db: float, notify: float
) -> list[dict[str, float]]:
    """Each ladder of limits, innermost first, for the user's clocks."""
    watchdog = (WATCHDOG_ROUNDS + 1) * WATCHDOG_INTERVAL
    stopping = drain + kill_limit(grace) + db + notify_limit(notify, grace)
    closing = ANSWER_LIMIT + pool_close_limit(grace) + DEREGISTER_LIMIT
    return [
        {
            "preload": PRELOAD_LIMIT,
            "keeper start": START_LIMIT,
            "keeper start, watchdog and back-off": (
                START_LIMIT + watchdog + sum(HOST_ERROR_BACK_OFF)
            ),
            "executor answer": ANSWER_MARGIN,
        },
        {
            "grace": grace,
            "grace, watchdog and stuck report": grace + watchdog + STUCK_AFTER,
            "kill": kill_limit(grace),
            "pool close": pool_close_limit(grace),
            "executor exit": executor_exit_limit(grace),
        },
        {"web request's write": WEB_WRITE_LIMIT, "answer": ANSWER_LIMIT},
        {"kill": kill_limit(grace), "job's cancel": CANCEL_ATTEMPTS * cancel_again_after(grace)},
        {"notification and grace": notify + grace, "notify wait": notify_limit(notify, grace)},
        {
            "steps of a stop": stopping + closing,
            "shutdown": shutdown_limit(drain=drain, grace=grace, db=db, notify=notify),
        },
    ]
