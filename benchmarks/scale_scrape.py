"""Does a company cost the same in a large catalog as in a small one, and in how much memory?

    python benchmarks/scale_scrape.py [SIZE ...]

Each size is one `stepclock run` with default settings, against one loopback host whose pages list
ten postings. Exits 1 if the supervisor passes 150 MB, or a company costs a fifth more in the last
size than in the first. That leaves out the command's start-up, which would favour the larger size.
"""

import asyncio
import json
import os
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

POSTINGS = 10
MEMORY_LIMIT = 150e6
COST_LIMIT = 1.2
RUN_LIMIT = 1800
STEPCLOCK = Path(sys.executable).with_name("stepclock")


async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, EOFError):
        path = (await reader.readuntil(b"\r\n\r\n")).split()[1].decode()
        cards = "".join(
            f'<li><a href="{path}/jobs/{n}">Software Engineer {n}</a> <span>Berlin</span></li>'
            for n in range(POSTINGS)
        )
        body = f"<html><body><h1>Open positions</h1><ul>{cards}</ul></body></html>"
        head = f"HTTP/1.1 200 OK\r\nContent-Length: {len(body)}\r\nConnection: close"
        writer.write(f"{head}\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{body}".encode())
    writer.close()


async def serve(listener: socket.socket) -> None:
    await (await asyncio.start_server(answer, sock=listener)).serve_forever()


def measure(size: int, port: int, folder: Path) -> tuple[float, float, float, int]:
    """The command's, the run's and the supervisor's CPU seconds for each company, and its peak."""
    rows = (f"Company {n},http://127.0.0.1:{port}/{n}/careers\n" for n in range(size))
    (folder / "companies.csv").write_text("name,url\n" + "".join(rows))
    (folder / "stepclock.toml").write_text('[jobs.all]\nkind = "scrape"\ncatalog = "companies.csv"')
    command = [STEPCLOCK, "run", "all", "--json", "-c", folder / "stepclock.toml"]
    began, peak, cpu = time.monotonic(), 0, 0.0
    with (folder / "run.json").open("w") as output:
        run = subprocess.Popen(command, stdout=output, env=os.environ | {"no_proxy": "127.0.0.1"})
    try:
        while run.poll() is None and time.monotonic() < began + RUN_LIMIT:
            with suppress(psutil.Error, OSError, IndexError):
                cpu = sum(psutil.Process(run.pid).cpu_times()[:2])
                status = Path(f"/proc/{run.pid}/status").read_text()
                peak = int(status.partition("VmHWM:")[2].split()[0]) * 1024
            time.sleep(0.05)
    finally:
        run.kill()
    seconds = time.monotonic() - began
    record = json.loads((folder / "run.json").read_text())
    if [item["detail"] for item in record["items"]] != [f"{POSTINGS} postings via page"] * size:
        sys.exit(f"not every one of {size} companies was read whole")
    return seconds / size, record["seconds"] / size, cpu / size, peak


def main(sizes: list[int]) -> int:
    listener = socket.create_server(("127.0.0.1", 0))
    threading.Thread(target=asyncio.run, args=[serve(listener)], daemon=True).start()
    print("companies  ms each  supervisor CPU ms each  supervisor peak MB")
    results = []
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            wall, in_run, cpu, peak = measure(size, listener.getsockname()[1], Path(folder))
        print(f"{size:9,}  {wall * 1000:7.1f}  {cpu * 1000:22.2f}  {peak / 1e6:18.0f}", flush=True)
        results.append((in_run, peak))
    (first, _), (last, peak) = results[0], results[-1]
    return int(peak > MEMORY_LIMIT or last > COST_LIMIT * first)


if __name__ == "__main__":
    sys.exit(main([int(size) for size in sys.argv[1:]] or [1000, 10_000]))
