"""What crosses between the supervisor and the child that calls the model."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

# For a server that reports no usage. English runs at about four, and other scripts at fewer.
BYTES_PER_TOKEN = 3


class Fault(Enum):
    """Why a call gave no answers. `curation.drain.policy` says what follows from each."""

    CONTENT = "content"  # something in these rows, or the way that the model answered them
    SERVER = "server"  # an error, a broken connection, or a body that is no completion
    TIMEOUT = "timeout"
    SETUP = "setup"  # a wrong address or parameter, whatever the rows
    PACED = "paced"  # a 429
    FATAL = "fatal"  # a bad key or an empty account


@dataclass(frozen=True)
class Call:
    url: str
    key: str = field(repr=False)
    body: bytes
    terms: list[str]  # in the order of their ids, which count from 1
    schema: dict[str, Any]
    timeout: float  # for one whole attempt
    clock: float  # kills an attempt that its timeout cannot interrupt, as in a name lookup
    retries: int
    backoff: float  # the longest wait before a retry


@dataclass
class Reply:
    answers: dict[int, str] = field(default_factory=dict)  # JSON, by position in Call.terms
    rejected: dict[int, str] = field(default_factory=dict)  # why not, by position
    fault: Fault | None = None
    detail: str = ""
    retryable: bool = False
    retry_after: float | None = None
    seconds: float = 0.0  # of the last attempt
    attempts: int = 1
    timeouts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
