"""Which runs are reported, and what a message says."""

import re
import socket
from dataclasses import dataclass, field
from enum import StrEnum

from supervisor.text import printable, shorten

LONGEST_REASON = 500  # The whole message must fit Discord's 2,000 characters.

# The characters that chat services read as markup, and harmless ones that look like them.
_LOOKALIKES = str.maketrans("<>[]`*~|#", "‹›()'∗∼¦＃")
_DEFANGING = [
    (re.compile(r"@"), "(at)"),  # mentions and mail addresses
    (re.compile(r"(?<![^\W_])_|_(?![^\W_])"), "＿"),  # emphasis; inside a word it has no effect
    (re.compile(r"&(?=\w+;)"), "＆"),  # HTML entities
    (re.compile(r":(?=[a-z+-][\w+-]*:)", re.IGNORECASE), "："),  # :emoji:
    (re.compile(r"(?<![\w/:])/(?=\w+(?![\w/]))"), "∕"),  # Telegram's /commands
    (re.compile(r"://"), "[:]//"),  # links, and the bare hosts that services turn into links
    (re.compile(r"(?<=\w)[.。](?=[^\W\d]{2}|\d+\.\d)"), "[.]"),
]


class NotifyEvent(StrEnum):
    FAILURE = "failure"
    RECOVERY = "recovery"
    SUCCESS = "success"  # sent only as a ping
    TEST = "test"
    NEWS = "news"  # a job's own digest


@dataclass(frozen=True, kw_only=True)
class Notification:
    """One message. Its fields, with `text`, are the webhook's JSON. A test has no job or run."""

    event: NotifyEvent
    job: str | None = None
    run: int | None = None
    status: str | None = None
    reason: str | None = None
    counts: dict[str, int] = field(default_factory=dict)
    host: str = field(default_factory=socket.gethostname)

    @property
    def subject(self) -> str:
        """What the message is about, for a log line or a title."""
        if self.event is NotifyEvent.TEST:
            return "test message"
        return f"{self.event} of job {self.job} (run {self.run}: {self.status})"

    @property
    def title(self) -> str:
        return f"stepclock on {self.host}: {self.subject}"

    @property
    def body(self) -> str:
        """The reason, in a form that no chat service acts on, and how to see the rest."""
        if self.event is NotifyEvent.TEST:
            return "Failures and recoveries of jobs will be sent here."
        lines = [f"Reason: {defang(self.reason)}"] if self.reason else []
        return "\n".join([*lines, f"Details: stepclock show {self.run}"])

    def body_within(self, limit: int) -> str:
        """The body, for a service that takes `limit` bytes. Only a digest can grow that long."""
        return self.body

    @property
    def text(self) -> str:
        return f"{self.title}\n{self.body}"


def defang(text: str) -> str:
    """`text` as one short line with no mention, link or markup. A reason may quote any web page.

    No escape syntax is common to the services, and most make links of bare host names even in plain
    text. So the characters themselves are changed, visibly: `https[:]//acme[.]example`.
    """
    text = printable(text).translate(_LOOKALIKES)
    for pattern, replacement in _DEFANGING:
        text = pattern.sub(replacement, text)
    return shorten(text, LONGEST_REASON)
