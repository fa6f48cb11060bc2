"""The messages between the supervisor and the child that calls the model."""

from dataclasses import dataclass, field
from enum import Enum

from curation.prompt.subschemas import JsonSchema

# Estimates tokens where a server reports no usage. English has about four, other scripts fewer.
BYTES_PER_TOKEN = 3


class ModelFault(Enum):
    """Why a call gave no answers. `curation.drain` decides what follows from each."""

    CONTENT = "content"  # something in these rows, or in how the model answered them
    SERVER = "server"  # a 5xx, a broken connection, or a body that is no completion
    TIMEOUT = "timeout"
    SETUP = "setup"  # a wrong address or parameter, whatever the rows
    RATE_LIMITED = "rate_limited"
    FATAL = "fatal"  # a refused key or an empty account


@dataclass(frozen=True)
class ModelCall:
    """One request to the model, with the limits for sending it. Times are in seconds."""

    url: str
    key: str = field(repr=False)
    body: bytes
    # The term that each answer must repeat, or None, in the order of the ids, which count from 1.
    terms: list[str | None]
    schema: JsonSchema
    timeout: float  # the deadline of one attempt
    clock: float  # kills an attempt that its deadline cannot interrupt, as in a name lookup
    retries: int
    backoff: float  # the longest wait before a retry
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    parameters: tuple[str, ...] = ()  # the names of the body's keys that the user added
    secrets: tuple[str, ...] = field(default=(), repr=False)  # to hide, as `key` is


@dataclass
class ModelReply:
    """What a call gave. Without a `fault`, at least one row has an answer."""

    answers: dict[int, str] = field(default_factory=dict)  # JSON, by position in ModelCall.terms
    rejected: dict[int, str] = field(default_factory=dict)  # the reason, by position
    fault: ModelFault | None = None
    detail: str = ""
    transient: bool = False  # another attempt may succeed
    retry_after: float | None = None
    seconds: float = 0.0  # the latency of the last attempt
    # The rest are totals over all attempts.
    attempts: int = 1
    timeouts: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
