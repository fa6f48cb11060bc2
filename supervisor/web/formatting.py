"""The filters that templates use to show times, numbers and links."""

import json
import re
import time
from collections.abc import Callable
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

from supervisor.clocks.durations import roughly
from supervisor.records import RunSummary
from supervisor.runs.diagnosis import item_end, own_frames
from supervisor.service.monitoring.cluster import cap_use
from supervisor.text import printable, shorten

_WORD = re.compile(r"[\w-]+")
_TONES = {
    "good": "healthy succeeded ok ready",
    "warn": "degraded partial incomplete blocked host_error interrupted unknown silent failing",
    "bad": "stalled down failed timed_out over_limit refused",
    "busy": "running",
}


def relative(instant: str) -> str:
    """An ISO instant as "in 3h" or "5m ago"."""
    ahead = datetime.fromisoformat(instant).timestamp() - time.time()
    length = f"{abs(ahead):.0f}s" if abs(ahead) < 10 else roughly(abs(ahead))
    return f"in {length}" if ahead > 0 else f"{length} ago"


def absolute(instant: str) -> str:
    return f"{datetime.fromisoformat(instant):%Y-%m-%d %H:%M:%S} UTC"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    return f"{seconds * 1000:.0f}ms" if 0 <= seconds < 0.9995 else roughly(seconds)


def number(value: float) -> str:
    return f"{value:,.0f}"


def words(name: str) -> str:
    return name.replace("_", " ")


def percent(part: float, whole: float) -> str:
    """A length in an SVG. The content security policy allows no inline style."""
    return f"{min(max(100 * part / whole, 0), 100) if whole else 0:.3f}%"


def http_url(url: object) -> str | None:
    """`url` if it is safe as a link's target, which only http and https are."""
    try:
        if isinstance(url, str) and url.lower().startswith(("http://", "https://")):
            return url if urlsplit(url).hostname and printable(url) == url else None
    except ValueError:
        pass
    return None


def visible(text: str) -> str:
    """Text with its control and direction characters as escapes, but for line breaks and tabs."""
    if text.isprintable():
        return text
    lines = text.replace("\r\n", "\n").split("\n")
    return "\n".join("\t".join(map(printable, line.split("\t"))) for line in lines)


def as_text(value: object, indent: int | None = None) -> str:
    """A JSON value for people: text as it is, and anything else as JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=indent)


def as_words(value: object) -> str:
    """Like `as_text`, but a list of single words has only commas between them."""
    if isinstance(value, list) and all(isinstance(v, str) and _WORD.fullmatch(v) for v in value):
        return ", ".join(value)
    return as_text(value)


def tone(word: str | None) -> str:
    """The CSS class that gives a verdict, a status or an outcome its colour."""
    return next((name for name, known in _TONES.items() if word in known.split()), "idle")


def run_tone(run: RunSummary) -> str:
    """The CSS class of a run. One that is no success is never drawn as good (G8)."""
    return "bad" if run.is_failure else tone(run.status)


_FILTERS: list[Callable[..., Any]] = [
    *(relative, absolute, duration, number, words, percent, http_url, shorten),
    *(as_text, as_words, tone, run_tone, item_end, own_frames, cap_use),
]
FILTERS = {function.__name__: function for function in _FILTERS}
