"""Rows as they cross between the supervisor and the catalog's child: in compressed pieces.

The supervisor unpacks one piece at a time, so a large catalog never holds up its event loop.
"""

import zlib
from collections.abc import Sequence
from typing import TypeVar

import msgspec

from supervisor.shared import batched

T = TypeVar("T")
ROWS_PER_PIECE = 1000


def pack(rows: Sequence[object]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(rows), level=1)


def pack_pieces(rows: Sequence[object]) -> list[bytes]:
    return list(map(pack, batched(rows, ROWS_PER_PIECE)))


def unpack(piece: bytes, kind: type[T]) -> list[T]:
    return msgspec.msgpack.decode(zlib.decompress(piece), type=list[kind])  # type: ignore[valid-type]
