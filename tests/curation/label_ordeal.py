"""A label job of long rows against a faulty server, with the supervisor killed again and again."""

import csv
import random
import signal
import threading
from collections import Counter

from tests.curation.agency import label_for, labelled
from tests.curation.mock_model import HANG, completion, error
from tests.curation.ordeal import CONCURRENCY, IN_FLIGHT

ROW_BYTES = 5000
_AUDIT = """CREATE TRIGGER audit AFTER UPDATE OF answer ON label_rows
    BEGIN INSERT INTO closings VALUES (NEW.key); END"""


def long_ads(count):
    for number in range(count):
        text = random.Random(number).randbytes(ROW_BYTES // 2).hex(" ", 4)[:ROW_BYTES]
        yield {"code": f"a{number}", "title": f"Job {number}", "text": text}


class Faults:
    """One request in `every` meets a fault, and no row meets two."""

    def __init__(self, every):
        self.injected = Counter()
        self.answered = Counter()  # the right answers sent, by title
        self.victim = None  # a supervisor, and the number of answered rows at which it dies
        self._every = every
        self._lock = threading.Lock()
        self._hit = set()
        self._kinds = ["timeout", *["429", "500", "wrong id"] * 3]

    def __call__(self, request):
        [row] = request.rows
        request.rows, request.body = [], None  # The mock keeps every request.
        with self._lock:
            if self.victim and len(self.answered) > self.victim[1]:
                self.victim[0].kill()
            if row["title"] in self._hit or request.number % self._every:
                self.answered[row["title"]] += 1
                return completion(labelled([row]))
            self._hit.add(row["title"])
            kind = self._kinds[self.injected.total() % len(self._kinds)]
            self.injected[kind] += 1
        return {
            "timeout": HANG,
            "429": error(429, headers={"Retry-After": 0.02}),
            "500": error(500),
            "wrong id": completion([{"id": 2, "sponsors": True, "proof": "another row's"}]),
        }[kind]


def label_ordeal(agency, rows, *, kills, fault_every, timeout, wait=lambda run: run.wait(150)):
    """Check the guarantees on SQLite, and return what happened. `wait` sees each run to its end."""
    faults = agency.model.behave = Faults(fault_every)
    with (agency.project.path / "ads.csv").open("w") as file:
        writer = csv.DictWriter(file, ["code", "title", "text"])
        writer.writeheader()
        writer.writerows(long_ads(rows))
    agency.configure(f"concurrency = {CONCURRENCY}\nbatches_per_child = 50", model=timeout)
    with agency.connect(write=True) as connection:
        for statement in ("CREATE TABLE closings (key text)", _AUDIT):
            connection.exec_driver_sql(statement)

    for number in range(1, kills + 2):
        process = agency.project.start("run", "visa", "--until-done", "--quiet")
        faults.victim = (process, rows * number / (kills + 1)) if number <= kills else None
        wait(process)
        assert process.returncode == (-signal.SIGKILL if number <= kills else 0)

    exported = agency.export()
    assert len(exported) == rows
    for row in long_ads(rows):
        assert exported[row["code"]] == {**row, **label_for(row), "_stale": False}
    with agency.connect() as connection:
        closings = Counter(connection.exec_driver_sql("SELECT key FROM closings").scalars())
    assert len(closings) == closings.total() == rows
    assert faults.injected.keys() == {"timeout", "429", "500", "wrong id"}
    answered_twice = faults.answered.total() - rows
    # A wrong id is followed by a canary, which is a row that has been answered.
    assert answered_twice <= kills * IN_FLIGHT + faults.injected["wrong id"]
    return {"rows": rows, "kills": kills, "answered twice": answered_twice, **faults.injected}
