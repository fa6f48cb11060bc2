"""A project with one label job, `visa`, that talks to a mock."""

import csv
import io
import json
import zlib

from click.testing import CliRunner

from curation.backlog.answers import NewAnswer, Provenance
from curation.cli import labels
from curation.label.rows import RowParser
from curation.label.sync import SourceSync
from supervisor import connect, load_config, load_job
from tests.curation.mock_model import completion

FIELDS = {"sponsors": {"type": "boolean"}, "proof": {"type": "string"}}


def schema_of(fields):
    closed = {"required": list(fields), "additionalProperties": False}
    return json.dumps({"type": "object", "properties": fields, **closed})


def label_for(row):
    """Different for every input, so that an answer on the wrong row, or an old one, shows."""
    number = zlib.crc32(f"{row['title']}\0{row['text']}".encode())
    return {"sponsors": number % 2 == 0, "proof": f"proof {number}"}


def labelled(rows):
    return [{"id": row["id"], **label_for(row)} for row in rows]


def ad(number, text="We sponsor visas."):
    return {"code": f"a{number}", "title": f"Job {number}", "text": text}


def as_csv(rows, **dialect):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), **dialect)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


class Agency:
    def __init__(self, project, model):
        self.project = project
        self.model = model
        model.behave = lambda request: completion(labelled(request.rows))

    def configure(self, job="", source='rows = "ads.csv"\nkey = "code"', fields=FIELDS, **more):
        self.project.write("fields.json", schema_of(fields))
        self.path = self.project.configure(
            f'{more.get("top", "")}\n[jobs.visa]\nkind = "label"\n{source}\n{job}\n'
            'input = ["title", "text"]\nschema = "fields.json"\n[jobs.visa.model]\n'
            f'base_url = "{self.model.url}"\nname = "mock"\n{more.get("model", "")}\n'
        )
        self.job = load_job(load_config(self.path), "visa")

    def write(self, rows):
        self.project.write("ads.csv", as_csv(rows))

    def connect(self, write=False):
        return connect(self.job.config, write=write)

    def run(self, *flags):
        """Returns the run, and the titles that it asked about."""
        before = len(self.model.requests)
        run = self.project.json("run", "visa", *flags)
        assert "error" not in run, run
        asked = [row["title"] for request in self.model.requests[before:] for row in request.rows]
        return run, sorted(asked)

    def labels(self, verb, *args):
        """In this process, which is quicker. Errors are raised rather than printed."""
        line = [verb, "visa", *map(str, args), "-c", str(self.path)]
        return CliRunner().invoke(labels, line, catch_exceptions=False)

    def export(self, *flags):
        rows = map(json.loads, self.labels("export", *flags).stdout.splitlines())
        return {row[self.job.key_column]: row for row in rows}

    def show(self, key):
        return json.loads(self.labels("show", key, "--json").stdout)

    def status(self):
        return json.loads(self.labels("status", "--json").stdout)

    def store(self, rows, now=0):
        """What a run does with its source, with no process."""
        parser, sync = RowParser(self.job.key_column, self.job.input_rule), SourceSync("visa")
        with self.connect(write=True) as connection:
            outcome = sync.store_page(connection, [parser.parse("a row", row) for row in rows])
            sync.sweep(connection, 0, now)
        return outcome

    def open_rows(self):
        with self.connect() as connection:
            return self.job.backlog().open_rows(connection, None, 1000)

    def answer(self, answer=label_for, rows=None):
        """What a drain does, with no process. Returns the keys that it asked about."""
        backlog, rows = self.job.backlog(), self.open_rows() if rows is None else rows
        new = [NewAnswer(row.key, json.dumps(answer(row.input)), row.input_hash) for row in rows]
        with self.connect(write=True) as connection:
            backlog.close(connection, new, Provenance("mock", backlog.spec.version, None, 1))
        return [row.key for row in rows]
