"""Every error that stepclock raises on purpose."""


class StepclockError(Exception):
    """The base class. Its message is written for the person who has to act on it.

    If it stands in for a child's exception whose class cannot be had here, `type_name` names that.
    """

    type_name: str | None = None


class ConfigError(StepclockError):
    """The configuration cannot be used as it stands."""


class InputError(StepclockError):
    """A file or an argument from the user cannot be used."""


class DatabaseError(StepclockError):
    """The database refused an operation, or could not be reached."""


class Conflict(StepclockError):
    """The request is sound, but the job is running already, or the run has ended."""


class NoSupervisor(StepclockError):
    """No supervisor is running, or it did not answer."""


class Unconfirmed(StepclockError):
    """A request may have been carried out, or may yet be. Its sender must check."""


class StepTimeout(StepclockError, TimeoutError):
    """A step ran out of time. `stack` is the child's Python stack, if it could be taken."""

    def __init__(self, step: str, seconds: float, stack: str = "", note: str = "") -> None:
        message = f'step "{step}" timed out after {round(seconds * 1000)} ms'
        super().__init__(f"{message} ({note})" if note else message)
        self.step = step
        self.seconds = seconds
        self.stack = stack
        self._note = note

    def __reduce__(self) -> tuple[type["StepTimeout"], tuple[str, float, str, str]]:
        return type(self), (self.step, self.seconds, self.stack, self._note)


class ChildCrashed(StepclockError):
    """A child ended without a result. A negative `exit_code` is the signal that ended it."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class OverLimit(StepclockError):
    """A child's tree passed its allowance of processes, threads, memory or result size."""


class HostError(StepclockError):
    """This machine was at fault, not the work.

    `retry` says whether waiting may help. `problem` is the message alone, and `remedy` is what the
    operator can do about it, if that is known. `str` gives both.
    """

    def __init__(self, message: str, retry: bool = True, remedy: str | None = None) -> None:
        super().__init__(message)
        self.retry = retry
        self.remedy = remedy

    @property
    def problem(self) -> str:
        return super().__str__()

    def __str__(self) -> str:
        return f"{self.problem}; to mend it, {self.remedy}" if self.remedy else self.problem


class NotBegun(HostError):
    """A child's host can't do the task, whose work has not begun. Another host may be tried."""


def driver_message(error: BaseException) -> str:
    """The first line of a database driver's error, without the statement that SQLAlchemy adds."""
    return str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
