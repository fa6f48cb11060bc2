"""A catalog as it crosses from the child that reads it to the supervisor: in compressed pieces.

The supervisor unpacks one piece at a time, so a large catalog never holds up its event loop.
"""

import zlib
from dataclasses import dataclass

import msgspec

from scrapers.catalog.company import Company

COMPANIES_PER_PIECE = 1000
PROBLEMS_SENT = 100


@dataclass(frozen=True, slots=True)
class PackedCatalog:
    pieces: list[bytes]
    first_problems: list[str]
    problem_count: int


def pack(companies: list[Company]) -> bytes:
    return zlib.compress(msgspec.msgpack.encode(companies), level=1)


def unpack(piece: bytes) -> list[Company]:
    return msgspec.msgpack.decode(zlib.decompress(piece), type=list[Company])
