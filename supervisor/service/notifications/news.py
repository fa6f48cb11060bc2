"""A job's digest as one message, in which no text of a web page is markup."""

import re
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from supervisor.runs.news import Digest, DigestLine
from supervisor.service.notifications.messages import Notification, defang

LONGEST_LINK = 500
_ORIGIN = re.compile(r"https?://[a-z0-9.-]+(?::\d+)?", re.IGNORECASE)
# Beside what `quote` escapes: emphasis, and the semicolon that would end an HTML entity.
_MARKUP = re.compile(r"~|(?<![^\W_])_|_(?![^\W_])|;")
_ROOM_FOR_COUNT = len("and 1,000,000,000 more\n")


@dataclass(frozen=True, kw_only=True)
class NewsMessage(Notification):
    """A job's digest as a notification. It goes to Apprise addresses only."""

    digest: Digest

    @property
    def subject(self) -> str:
        return f"news of job {self.job} (run {self.run}: {self.digest.headline})"

    def body_within(self, limit: int) -> str:
        """As many lines as fit, the number of the others, and the footer."""
        digest, shown = self.digest, []
        room = limit - len(digest.footer.encode()) - _ROOM_FOR_COUNT
        for text in map(_as_text, digest.lines):
            room -= len(text.encode()) + 3  # A service may end both its lines with CR LF.
            if room < 0:
                break
            shown.append(text)
        if left_out := digest.left_out + len(digest.lines) - len(shown):
            shown.append(f"and {left_out:,} more")
        return "\n".join([*shown, digest.footer])


def _as_text(line: DigestLine) -> str:
    link = line.link and bare_link(line.link)
    return f"{defang(line.text)}\n{link}" if link else defang(line.text)


def bare_link(url: str) -> str | None:
    """A web address that shows where it leads and holds no markup, or None if it can't be one."""
    try:
        parts = urlsplit(url)
        origin = f"{parts.scheme}://{parts.netloc.encode('idna').decode()}"
        rest = quote(parts._replace(scheme="", netloc="").geturl(), safe="/?#&=%+,")
    except ValueError:
        return None
    link = origin + _MARKUP.sub(lambda match: f"%{ord(match[0]):02X}", rest)
    return link if _ORIGIN.fullmatch(origin) and len(link) <= LONGEST_LINK else None
