"""The loopback site of the benchmarks. /KIND/NUMBER/careers lists ten postings."""

import asyncio
import contextlib
import json
import random
import struct
import sys
import zlib

POSTINGS = 10
LATENCY = {"slow": 0.1, "image": 0.05, "font": 0.05, "tracker": 0.5}
SHELL = '<div id="app"></div>'


def _image(side=160):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    noise = random.Random(0)
    rows = b"".join(b"\0" + noise.randbytes(3 * side) for _ in range(side))
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


ASSETS = {
    "image": ("image/png", _image()),
    "font": ("font/woff2", bytes(40_000)),
    "tracker": ("text/javascript", b"window.tracked = true"),
}


def page(kind, path):
    cards = "".join(
        f'<li class="job"><a href="{path}/jobs/{n}">Software Engineer {n}</a> '
        "<span>Berlin</span></li>"
        for n in range(POSTINGS)
    )
    listing = f"<h1>Open positions</h1><ul>{cards}</ul>"
    scripted = (
        f"{SHELL}<script>document.getElementById('app').innerHTML = {json.dumps(listing)}</script>"
    )
    weight = (
        f"<style>@font-face {{font-family: f; src: url(/font{path}.woff2)}}"
        + "body {font-family: f}</style>"
        + "".join(f'<img src="/image{path}/{n}.png">' for n in range(20))
        + "".join(f'<script async src="/tracker{path}/{n}.js"></script>' for n in range(2))
    )
    bodies = {"plain": listing, "slow": listing, "scripted": scripted, "heavy": weight + scripted}
    body = (bodies | {"hung": f"{SHELL}<script>while (true) {{}}</script>"}).get(kind)
    return body and f"<!doctype html><title>Careers</title><body>{body}</body>".encode()


async def answer(reader, writer):
    with contextlib.suppress(OSError, EOFError):
        while True:
            path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
            kind = path.split("/")[1]
            content_type, body = ASSETS.get(kind) or ("text/html; charset=utf-8", page(kind, path))
            await asyncio.sleep(LATENCY.get(kind, 0))
            head = (
                f"HTTP/1.1 {'200 OK' if body else '404 Not Found'}\r\nContent-Type: {content_type}"
            )
            writer.write(
                f"{head}\r\nContent-Length: {len(body or '')}\r\n\r\n".encode() + (body or b"")
            )
    writer.close()


async def serve(port):
    await (await asyncio.start_server(answer, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(int(sys.argv[1])))
