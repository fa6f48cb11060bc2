"""Records `released/` from an installed release: python -m tests.release.generate STEPCLOCK

It works in /srv/stepclock, on a host called web-1, so run it in namespaces of its own:

    unshare --uts --mount sh -c 'hostname web-1 && mount -t tmpfs none /srv && python -m ...'
"""

import contextlib
import json
import shutil
import sqlite3
import subprocess
import sys
from pathlib import Path

from tests.postgres import Postgres
from tests.release.deployment import RELEASED, Deployment, wait_until
from tests.release.state import query, read_through_commands
from tests.release.surface import COLLECTORS

FOLDER = Path("/srv/stepclock")


def fill(d):
    d.cli("run", "often")
    d.cli("pause", "often")
    service = d.serve()
    d.cli("run", "hello")
    d.cli("run", "broken", status=1)
    d.cli("run", "hang", status=1)
    for d.far_end.openings in (5, 3, 4):  # Each company is left with one closed and one reopened.
        d.cli("run", "germany", status=1)
    d.cli("run", "mine")
    d.cli("terms", "import", "fabrics", "fabrics.csv")
    d.cli("run", "fabrics")
    d.cli("run", "food")
    d.cli("terms", "set", "food", "water", "canonical=water", "vegan=yes")
    (d.path / "more.csv").write_text("term\nhoney\n")
    d.cli("terms", "import", "food", "more.csv")
    status = d.start_long_run()
    if d.database:
        keep_live_state(d)
    d.cli("cancel", status["live"][0]["id"])
    wait_until(lambda: not d.json("status", status=None)["live"])
    service.terminate()
    assert service.wait(60) == 0


def keep_live_state(d):
    def snapshot():
        [row] = query(d, "SELECT snapshot FROM run_owners WHERE ended_at IS NULL")
        return any(run["items"] for run in json.loads(row["snapshot"])["live"]) and row["snapshot"]

    (RELEASED / "live").mkdir(exist_ok=True)
    (RELEASED / "live/run_owners.snapshot").write_text(wait_until(snapshot))
    for name in ("status.json", "pulse"):
        shutil.copy(d.path / "state" / name, RELEASED / "live" / name)


def record_state(command, server):
    url = server.new_database() if server else None
    with Deployment(FOLDER, url, command) as deployment:
        fill(deployment)
        name = "postgresql" if url else "sqlite"
        shown = json.dumps(read_through_commands(deployment), indent=1)
        (RELEASED / f"{name}.shown.json").write_text(shown + "\n")
    if url:
        dump = [server.programs / "pg_dump", "--no-owner", "-f", RELEASED / "postgresql.sql"]
        subprocess.run([*dump, url.replace("+psycopg", "")], check=True)
    else:
        with contextlib.closing(sqlite3.connect(FOLDER / "state/stepclock.db")) as connection:
            connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        shutil.copy(FOLDER / "state/stepclock.db", RELEASED / "sqlite.db")
    shutil.rmtree(FOLDER)


def record_facts(command, name):
    with Deployment(FOLDER / name, command=command) as deployment:
        facts = COLLECTORS[name](deployment)
    (RELEASED / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in sorted(facts)))
    shutil.rmtree(FOLDER / name)


def main(command, *parts):
    """`parts` are "sqlite", "postgresql" or names of COLLECTORS; by default, all of them."""
    for part in parts or ("sqlite", "postgresql", *COLLECTORS):
        if part == "sqlite":
            record_state(command, None)
        elif part == "postgresql":
            with contextlib.closing(Postgres()) as server:
                record_state(command, server)
        else:
            record_facts(command, part)


if __name__ == "__main__":
    main(*sys.argv[1:])
