"""A throwaway PostgreSQL server, and a relay that can cut or silence the way to it."""

import contextlib
import itertools
import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import psycopg

from tests.helpers import free_port, wait_until

NOBODY = 65534


class Postgres:
    def __init__(self, *, fsync=False):
        self.fsync = fsync
        versions = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        self.programs = max(versions, key=lambda path: int(path.parts[-3])).parent
        self.folder = Path(tempfile.mkdtemp(prefix="pg"))
        self.port = free_port()
        self.numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self.as_user = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
        if self.as_user:
            os.chown(self.folder, NOBODY, NOBODY)
        options = ["-A", "trust", "-U", "stepclock", "-E", "UTF8", "--no-locale", "--no-sync"]
        assert self._spawn("initdb", *options).wait(120) == 0
        self.start()

    def _spawn(self, program, *options):
        return subprocess.Popen(
            [self.programs / program, "-D", self.folder, *options],
            cwd="/",
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **self.as_user,
        )

    def start(self):
        options = ["-c", f"fsync={self.fsync}", "-p", str(self.port), "-h", "127.0.0.1", "-k", ""]
        self.process = self._spawn("postgres", *options)
        wait_until(self._is_up, 60)

    def _is_up(self):
        with contextlib.suppress(psycopg.OperationalError):
            return sql(self.url("postgres"), "SELECT 1")
        return False

    def stop(self):
        """As a crash does: without a checkpoint."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(30)

    def url(self, name):
        return f"postgresql+psycopg://stepclock@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"test{next(self.numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def close(self):
        self.stop()
        shutil.rmtree(self.folder)


def connect(url, **options):
    return psycopg.connect(url.replace("+psycopg", ""), connect_timeout=10, **options)


def sql(url, statement, values=None):
    with connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement, values)
        return cursor.fetchall() if cursor.description else None


class Relay:
    """Stands between a client and the server. While `silent`, it passes nothing on."""

    def __init__(self, url):
        self.target = int(url.rpartition(":")[2].partition("/")[0])
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = url.replace(f":{self.target}/", f":{self.listener.getsockname()[1]}/")
        self.silent = False
        self.lose_commit_answers = 0
        self._cut = self._closing = False
        self._peers = {}
        self._thread = threading.Thread(target=self._work, daemon=True)
        self._thread.start()

    def is_in_use(self):
        return bool(self._peers)

    def cut(self):
        self._cut = True

    def close(self):
        self._closing = True
        self._thread.join(10)

    def _work(self):
        while not self._closing:
            watched = [] if self.silent else [self.listener, *self._peers]
            for ready in select.select(watched, [], [], 0.02)[0]:
                with contextlib.suppress(OSError):
                    self._accept() if ready is self.listener else self._pass_on(ready)
            while self._peers and (self._cut or self._closing):
                self._drop(next(iter(self._peers)))
            self._cut = False
        self.listener.close()

    def _accept(self):
        client = self.listener.accept()[0]
        server = socket.create_connection(("127.0.0.1", self.target), 5)
        for end in (client, server):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._peers |= {client: server, server: client}

    def _pass_on(self, source):
        if source in self._peers:
            data = b""
            with contextlib.suppress(OSError):
                data = source.recv(1 << 16)
            if self.lose_commit_answers and data.startswith(b"C\0\0\0\x0bCOMMIT"):
                self.lose_commit_answers -= 1
                data = b""
            self._peers[source].sendall(data) if data else self._drop(source)

    def _drop(self, end):
        other = self._peers.pop(end)
        del self._peers[other]
        end.close()
        other.close()
