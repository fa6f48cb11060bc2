"""A plug-in written against the release, with one entry in each entry-point group."""

import json

import click
import pinned_surface
import sqlalchemy as sa

import supervisor
from scrapers.boards import Board, Page, Posting, Request

metadata = sa.MetaData()
notes = sa.Table(
    "notes",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("at", supervisor.Instant),
)
TABLES = supervisor.Tables(metadata, "pinned_migrations")


class PinnedSettings(supervisor.JobSettings, frozen=True, kw_only=True):
    patience: supervisor.Duration = supervisor.Duration(60)
    room: supervisor.Size = supervisor.Size(1024)


class PinnedJob(supervisor.Job[PinnedSettings]):
    settings_type = PinnedSettings
    options = (click.Option(["--word"]),)
    selectable = True

    async def run(self, run):
        def task(name):
            return supervisor.Task(target="os.path:basename", args=(name,), name="name", timeout=60)

        def note(connection):
            insert = supervisor.upsert(connection, notes).values(name=word, at=run.now())
            connection.execute(insert.on_conflict_do_nothing())

        run.plan(run.selected(["one"]))
        word = await run.call(task(f"a/{run.options['word']}"))
        async with run.item("one", self.settings.patience) as item:
            item.log.info("{} s are left", item.time_left())
            await item.finish(supervisor.Outcome.OK, await item.call(task("a/b")), write=note)
        count = sa.select(sa.func.count()).select_from(notes)
        assert await run.read(lambda connection: connection.scalar(count)) == 1
        run.report(1, 1, "done")
        handed = {"run": run, "run.log": run.log, "item": item, "item.log": item.log}
        found = pinned_surface.of_objects(handed)
        (self.config.path.parent / "handed.json").write_text(json.dumps(found))
        return supervisor.Verdict(supervisor.RunStatus.SUCCEEDED, "as planned")


@click.command()
@supervisor.pass_config
def pinned(config):
    with supervisor.connect(config) as connection:
        supervisor.print_table(["note"], connection.execute(sa.select(notes.c.name)))


class Hirely(Board):
    name = "hirely"
    domains = ("hirely.example",)

    def recognise(self, url):
        return url.path.strip("/") or None

    def request(self, slug):
        return Request(f"http://api.hirely.example/{slug}")

    def parse(self, slug, request, body):
        rows = json.loads(body)
        found = [Posting(str(n), title, f"http://hirely.example/{slug}/{n}") for n, title in rows]
        return Page(found, len(rows))
