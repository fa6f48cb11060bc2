"""The rows of the `label` jobs, which keep changing, the model's answers, and the checks."""

import json
import time
from collections import Counter

from tests.curation.mock_model import completion
from tests.soak.jobs import LABELS

ROWS = 20
FIELDS = {
    "type": "object",
    "properties": {"label": {"type": "string"}},
    "required": ["label"],
    "additionalProperties": False,
}
# `label_ends` has the state of a job's rows at the end of each of its runs.
AUDIT = r"""
CREATE TABLE labellings (run bigint, job text, key text, text text, answer jsonb);
CREATE FUNCTION labelling() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO labellings
    VALUES (NEW.run_id, NEW.job, NEW.key, NEW.data::jsonb ->> 'text', NEW.answer::jsonb);
    RETURN NULL; END $$;
CREATE TRIGGER audit AFTER UPDATE OF answer ON label_rows FOR EACH ROW EXECUTE FUNCTION labelling();
CREATE TABLE label_ends (run bigint, open bigint, last_edit int);
CREATE FUNCTION label_end() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    INSERT INTO label_ends SELECT NEW.id, count(*) FILTER (WHERE state = 'open'),
        coalesce(max(substring(data FROM 'edit (\d+)')::int), -1)
    FROM label_rows WHERE job = NEW.job;
    RETURN NULL; END $$;
CREATE TRIGGER label_end AFTER UPDATE ON runs
    FOR EACH ROW WHEN (NEW.kind = 'label') EXECUTE FUNCTION label_end();
"""


def answer_for(text):
    return {"label": f"label of {text}"}


def behave(request):
    """The model's answer to a `label` job. Other requests get the mock's usual one."""
    if "text" not in request.rows[0]:
        return None
    return completion([{"id": row["id"], **answer_for(row["text"])} for row in request.rows])


class Source:
    """The file of rows. No text is ever used twice. `edits` has the time of each edit."""

    def __init__(self, path):
        self.texts, self.edits = {f"r{n}": f"row {n}, edit 0" for n in range(ROWS)}, []
        self._path = path
        self._write()

    def edit(self, chance):
        key = f"r{(number := chance.randrange(ROWS))}"
        self.texts[key] = f"row {number}, edit {len(self.edits) + 1}"
        self._write()
        self.edits.append(time.time())

    def _write(self):
        new = self._path.with_suffix(".new")
        new.write_text("key,text\n" + "".join(f'{k},"{text}"\n' for k, text in self.texts.items()))
        new.replace(self._path)


def unanswered(world):
    """The rows that do not serve the answer to their present text."""
    closed = world.sql("SELECT job, key, answer FROM label_rows WHERE state = 'closed'")
    served = {(job, key): json.loads(answer) for job, key, answer in closed}
    return [
        (job, key)
        for job in LABELS
        for key, text in world.source.texts.items()
        if served.get((job, key)) != answer_for(text)
    ]


def violations(world):
    closings = world.sql("SELECT job, key, text, answer FROM labellings")
    times_closed = Counter(closing[:3] for closing in closings)
    return {
        "label rows left without their answer": unanswered(world),
        "label rows closed twice for one input": [k for k, n in times_closed.items() if n > 1],
        "label rows with another input's answer": [
            closing for closing in closings if closing[3] != answer_for(closing[2])
        ],
    }
