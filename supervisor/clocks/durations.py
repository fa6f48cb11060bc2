"""Parses and formats durations ("1h30m") and sizes ("2GB")."""

import re

_SECONDS = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
_NUMBER = r"\d+(?:\.\d+)?|\.\d+"
_PART = re.compile(rf"({_NUMBER})\s*([a-z]+)\s*")
_SIZE = re.compile(rf"({_NUMBER})\s*(?:([kmgt])i?)?b?")
LONGEST = 3650 * 86400


class Duration(float):
    """Seconds. In a file: "90s", "1h30m", "250ms", or a bare number of seconds."""


class Size(int):
    """Bytes. In a file: "10MB", "2 GiB" or a large bare number. Each unit is 1,024 of the last."""


def parse_duration(value: object, *, any_length: bool = False) -> Duration:
    text = str(value).strip().lower()
    if re.fullmatch(_NUMBER, text):
        text += "s"
    parts = _PART.findall(text)
    if not parts or _PART.sub("", text) or any(unit not in _SECONDS for _, unit in parts):
        raise ValueError(f'{value!r} is not a duration; write it like "90s", "45m" or "1h30m"')
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in parts)
    if not (any_length or 0.001 <= seconds <= LONGEST):
        raise ValueError(f"{value!r} is out of range: a duration is from 1ms to 3650d")
    return Duration(seconds)


def parse_size(value: object) -> Size:
    match = _SIZE.fullmatch(str(value).strip().lower())
    size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    if size < 1:
        raise ValueError(f'{value!r} is not a size; write it like "500MB" or "2GB"')
    if match and match[0][-1].isdigit() and size < 1 << 20:
        raise ValueError(f'{value!r} has no unit; write "{size}MB", or "{size}B" for bytes')
    return Size(size)


def format_duration(seconds: float) -> str:
    """Format seconds to the millisecond, in a form that `parse_duration` reads back."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds > max(length, 300) and seconds % length == 0:
            return f"{int(seconds // length)}{unit}"
    return f"{seconds:.3f}".rstrip("0").rstrip(".") + "s"


def roughly(seconds: float) -> str:
    """Format seconds in one rounded unit, such as "3h"."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f}{unit}"
    return f"{seconds:.0f}s" if seconds >= 10 else f"{max(seconds, 0):.1f}s"
