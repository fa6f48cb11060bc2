"""Opening a user's file as text, in the encoding that is given or detected."""

import codecs
import gzip
import io
import mimetypes
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, TextIO, cast

from supervisor.errors import InputError
from supervisor.text import printable

SAMPLE_BYTES = 1 << 16
_CERTAIN = ("utf-8", "utf-8-sig", "utf-16", "utf-32")  # valid UTF-8, or a byte-order mark

Warn = Callable[[str], None]


def check_encoding(name: str) -> None:
    """Raise ValueError unless Python can read text files in the encoding `name`."""
    try:
        io.TextIOWrapper(io.BytesIO(), encoding=name, errors="replace").read()
    except (LookupError, ValueError):
        raise ValueError(
            f'encoding "{printable(name)}" is unknown; write it like "utf-8" or "cp1250"'
        ) from None


@contextmanager
def open_text(
    path: str | Path,
    encoding: str | None = None,
    warn: Warn | None = None,
    max_bytes: int | None = None,
) -> Iterator[TextIO]:
    """Open a regular file, or a `.gz`, for reading. Bytes that can't be decoded are U+FFFD.

    Without `encoding` it is detected, and `warn` is told if the result is only a guess. An
    InputError or OSError, from here or from the block, leaves as an InputError that names the file.
    """
    with regular_file(path, max_bytes) as path:
        if path.suffix in mimetypes.encodings_map and not _is_gzip(path):
            raise InputError("the file is compressed; unpack it, or use gzip")
        try:
            if max_bytes is not None and _is_gzip(path):
                _check_unpacked_size(path, max_bytes)
            with _open(path, encoding or _detect(path, warn)) as text:
                yield text
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            if not _is_gzip(path):
                raise
            raise InputError(f"the gzip file is damaged or cut short ({error})") from None


@contextmanager
def regular_file(path: str | Path, max_bytes: int | None = None) -> Iterator[Path]:
    """Check that `path` is a file within the limit, and name it in the errors of the block."""
    path = Path(path)
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise InputError("this is not a regular file")
        if max_bytes is not None and size > max_bytes:
            raise InputError(f"the file has {size:,} bytes, and the limit is {max_bytes:,}")
        yield path
    except (InputError, UnicodeError) as error:
        raise InputError(f"{printable(str(path))}: {error}") from None
    except OSError as error:
        raise InputError(f"{printable(str(path))}: {error.strerror}") from None


def _open(path: Path, encoding: str) -> TextIO:
    try:
        check_encoding(encoding)
    except ValueError as error:
        raise InputError(str(error)) from None
    return io.TextIOWrapper(_open_bytes(path), encoding=encoding, errors="replace")


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _open_bytes(path: Path) -> BinaryIO:
    return cast(BinaryIO, gzip.open(path)) if _is_gzip(path) else path.open("rb")


def _check_unpacked_size(path: Path, max_bytes: int) -> None:
    with _open_bytes(path) as file:
        if file.seek(max_bytes + 1) > max_bytes:
            raise InputError(f"the file unpacks to more than the limit of {max_bytes:,} bytes")


def _detect(path: Path, warn: Warn | None) -> str:
    import chardet  # Imported here, as the supervisor loads this module for `check_encoding` alone.

    if not (sample := _sample(path)):
        return "utf-8"
    found = chardet.detect(
        sample,
        prefer_superset=True,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=["cp1257"],  # Short French and Spanish files would pass for Baltic.
    )
    if found["encoding"] is None:
        raise InputError(f"the file is not text ({found['mime_type']}); save it as CSV in UTF-8")
    encoding = codecs.lookup(found["encoding"]).name
    if warn and encoding not in _CERTAIN:
        warn(
            f"its encoding is assumed to be {encoding}; "
            "if letters look wrong, set `encoding` or save it as UTF-8"
        )
    return encoding


def _sample(path: Path) -> bytes:
    """The part of a file that shows its encoding, or nothing if all of it is ASCII.

    Given the whole file, chardet reads Cyrillic that starts far into it as Western European.
    """
    with _open_bytes(path) as file:
        block = file.read(SAMPLE_BYTES)
        if b"\0" in block:  # UTF-16, UTF-32 or no text, which its first bytes tell.
            return block
        while block and block.isascii():
            block = file.read(SAMPLE_BYTES)
        block += file.read(SAMPLE_BYTES)
    # chardet would take a first line "BMW" for a bitmap, and Ctrl-Z or Escape for binary data.
    return block and b"\n" + block.translate(None, b"\x1a\x1b")
