"""A drain against a faulty server, with the supervisor killed again and again."""

import random
import signal
import threading
from collections import Counter

from tests.curation.mock_model import HANG, completion, error, shifted

BATCH_SIZE, CONCURRENCY = 40, 4
# One more batch may start while another's answers are being written.
IN_FLIGHT = CONCURRENCY + 1

# The database keeps its own record of every closing, which no overwrite can hide.
_AUDIT = {
    "sqlite": [
        """CREATE TRIGGER audit AFTER UPDATE OF answer ON terms
        BEGIN INSERT INTO closings VALUES (NEW.term); END"""
    ],
    "postgresql": [
        """CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS
        $$ BEGIN INSERT INTO closings VALUES (NEW.term); RETURN NULL; END $$""",
        """CREATE TRIGGER audit AFTER UPDATE OF answer ON terms
        FOR EACH ROW EXECUTE FUNCTION audit()""",
    ],
}


class Faults:
    """Never twice for one row, so that chance cannot end a run with three failures in a row."""

    def __init__(self):
        self.injected = Counter()
        self.answered = Counter()  # the right answers sent, by term
        self.victim = None  # a supervisor, and the number of answered terms at which it dies
        self._lock = threading.Lock()
        self._chances = 0
        self._hit = set()
        self._random = random.Random(5)
        self._kinds = ["timeout", *["429", "500", "shifted"] * 6]

    def __call__(self, request):
        with self._lock:
            # From here, so that the run cannot end while the test waits for its turn on the CPU.
            if self.victim and len(self.answered) > self.victim[1]:
                self.victim[0].kill()
            return self._respond(request)

    def _respond(self, request):
        spared = self._hit.intersection(request.terms)
        self._chances += not spared
        if spared or self._chances % 9:
            self.answered.update(request.terms)
            return None
        self._hit.update(request.terms)
        kind = self._kinds[self.injected.total() % len(self._kinds)]
        self.injected[kind] += 1
        if kind == "shifted":
            start = self._random.randrange(len(request.rows) // 2 + 1)
            self.answered.update(request.terms[:start])
            return completion(shifted(request.rows, start))
        too_fast = error(429, headers={"Retry-After": 0.02})
        return {"timeout": HANG, "429": too_fast, "500": error(500)}[kind]


def ordeal(kitchen, file, kills, timeout='timeout = "2s"'):
    """Check the guarantees on the terms of `file`, and return what happened on the way."""
    faults = kitchen.model.behave = Faults()
    keys = f"batch_size = {BATCH_SIZE}\nconcurrency = {CONCURRENCY}"
    kitchen.configure(keys, timeout)
    kitchen.project.cli("terms", "import", "food", file).check_returncode()
    total = kitchen.count("open")
    with kitchen.connect(write=True) as connection:
        for statement in ["CREATE TABLE closings (term text)", *_AUDIT[connection.dialect.name]]:
            connection.exec_driver_sql(statement)

    for kill in range(1, kills + 1):
        process = kitchen.project.start("run", "food", "--until-done")
        faults.victim = process, total * kill / (kills + 1)
        assert process.wait(150) == -signal.SIGKILL
    last = kitchen.project.cli("run", "food", "--until-done", timeout=300)

    assert last.returncode == 0, last.stdout + last.stderr
    assert len(kitchen.closed()) == total
    with kitchen.connect() as connection:
        closings = Counter(connection.exec_driver_sql("SELECT term FROM closings").scalars())
    assert len(closings) == closings.total() == total
    statuses = [run["status"] for run in kitchen.project.json("runs")]
    assert statuses == ["succeeded", *["interrupted"] * kills]
    assert faults.injected.keys() == {"timeout", "429", "500", "shifted"}
    answered_twice = faults.answered.total() - total
    assert answered_twice <= kills * IN_FLIGHT * BATCH_SIZE
    return {"rows": total, "kills": kills, "answered twice": answered_twice, **faults.injected}
