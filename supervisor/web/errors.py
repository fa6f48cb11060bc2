"""Turns each error into an HTTP status, a cause for programs and a message for people."""

from typing import Literal, NamedTuple

import msgspec
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from supervisor.errors import (
    ConfigError,
    Conflict,
    DatabaseError,
    InputError,
    NoSupervisor,
    StepclockError,
    Unconfirmed,
)
from supervisor.text import scrub, shorten

LONGEST_MESSAGE = 1000
ErrorCause = Literal[
    "bad_request",
    "unauthorized",
    "read_only",
    "wrong_host",
    "wrong_origin",
    "not_found",
    "wrong_method",
    "too_slow",
    "conflict",
    "gone",
    "too_large",
    "configuration",
    "internal",
    "database",
    "supervisor",
    "unavailable",
    "unconfirmed",
]


class NotFound(InputError):
    """The job, run or row that an address names does not exist."""


class Gone(InputError):
    """A cursor was good once, but what follows it has been removed."""


class Error(msgspec.Struct, frozen=True):
    """The body of every API response that is no success."""

    error: str
    cause: ErrorCause


class Refusal(NamedTuple):
    status: int
    cause: ErrorCause
    message: str

    def body(self) -> Error:
        return Error(shorten(scrub(self.message), LONGEST_MESSAGE), self.cause)


# The first class that matches decides.
_OURS: list[tuple[type[Exception], int, ErrorCause]] = [
    (NotFound, 404, "not_found"),
    (Gone, 410, "gone"),
    (InputError, 400, "bad_request"),
    (Conflict, 409, "conflict"),
    (ConfigError, 500, "configuration"),
    (DatabaseError, 503, "database"),
    (NoSupervisor, 503, "supervisor"),
    (Unconfirmed, 504, "unconfirmed"),
    (StepclockError, 503, "unavailable"),
]
_FRAMEWORKS = {
    404: Refusal(404, "not_found", "there is nothing at this address"),
    405: Refusal(405, "wrong_method", "this address does not take that method"),
}


def refusal_for(error: Exception) -> Refusal:
    for kind, status, cause in _OURS:
        if isinstance(error, kind):
            return Refusal(status, cause, str(error))
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if first["type"] == "json_invalid" or isinstance(first.get("input"), bytes):
            wanted = "the body must be JSON, sent with Content-Type: application/json"
            return Refusal(400, "bad_request", wanted)
        place = ".".join(map(str, first["loc"][1:] or first["loc"]))
        return Refusal(400, "bad_request", f"{place}: {first['msg']}")
    if isinstance(error, HTTPException):
        other = Refusal(error.status_code, "bad_request", error.detail)
        return _FRAMEWORKS.get(error.status_code, other)
    if isinstance(error, OSError):
        return Refusal(503, "unavailable", f"cannot read {error.filename}: {error.strerror}")
    return Refusal(500, "internal", "the web process has a fault; its standard error says more")
