"""A project with one curate job, `food`, that talks to a mock."""

import json

import sqlalchemy as sa

from curation.backlog import store
from curation.backlog.normalize import parse_term
from curation.backlog.tables import terms
from curation.ingredients import DEFAULT_PROMPT, DEFAULT_SCHEMA
from curation.prompt.spec import load_prompt_spec
from supervisor import connect, load_config
from tests.curation.mock_model import answer_for


def load_spec(schema=None, **keys):
    defaults = {"default_prompt": DEFAULT_PROMPT, "default_schema": DEFAULT_SCHEMA}
    return load_prompt_spec(None, schema, **defaults, **keys)


def words(count):
    return [f"word {number}" for number in range(count)]


class Kitchen:
    def __init__(self, project, model):
        self.project = project
        self.model = model

    def configure(self, job="", model="", top="", fill=()):
        self.path = self.project.configure(
            f'{top}\n[jobs.food]\nkind = "curate"\n{job}\n'
            f'[jobs.food.model]\nbase_url = "{self.model.url}"\nname = "mock"\n{model}\n'
        )
        if fill:
            with self.connect(write=True) as connection:
                store.add(connection, "food", [parse_term(term) for term in fill])

    def connect(self, write=False):
        return connect(load_config(self.path), write=write)

    def run(self, *flags):
        run = self.project.json("run", "food", *flags)
        assert "error" not in run, run
        return run

    def rows(self, state=None):
        with self.connect() as connection:
            rows = connection.execute(sa.select(terms).order_by(terms.c.id))
            return {row.term: row for row in rows if state in (None, row.state)}

    def count(self, state):
        with self.connect() as connection:
            return connection.scalar(sa.select(sa.func.count()).where(terms.c.state == state))

    def closed(self):
        """The closed terms, each checked to hold its own answer."""
        rows = self.rows("closed")
        wrong = [term for term, row in rows.items() if json.loads(row.answer) != answer_for(term)]
        assert not wrong, wrong[:5]
        return list(rows)


def outcomes(run):
    return [item["outcome"] for item in run["items"]]
