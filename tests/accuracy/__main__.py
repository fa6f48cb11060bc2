"""Prints each page's grade and the totals. Exits 1 if the target is missed."""

from pathlib import Path

import click

from tests.accuracy.grading import grade, summarise
from tests.accuracy.labels import read_labels
from tests.accuracy.replay import replay
from tests.helpers import ROOT, STEPCLOCK


@click.command()
@click.argument("only", nargs=-1)
@click.option(
    "--pages",
    "folder",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    default=ROOT.parent / "shared/scrapers/pages",
    help="The folder with labels.json and the pages.",
)
@click.option("--stepclock", default=STEPCLOCK, help="The installed command to measure.")
def main(only, folder, stepclock):
    """Replay labelled career pages, all or ONLY those named, through a real run."""
    pages = [page for page in read_labels(folder) if not only or page.id in only]
    if unknown := set(only) - {page.id for page in pages}:
        raise click.UsageError(f"no page is named {min(unknown)}")
    results = replay(pages, folder, stepclock)
    grades = [grade(page, results[page.id]) for page in pages]
    for page, each in zip(pages, grades, strict=True):
        mark = "WRONG" if each.mistakes else "doubt" if each.doubted else "right"
        print(
            f"{mark}  {page.id:27} {page.kind:13} {each.outcome:10} {results[page.id].detail:.160}"
        )
        for mistake in each.mistakes:
            print(f"       {mistake:.300}")
    total = summarise(grades)
    print(f"\nright: {total.right} of {total.pages} ({total.right / total.pages:.1%})")
    print(f"wrong but ok: {len(total.wrong_but_ok)}", *total.wrong_but_ok)
    print(f"right, whole lists not called ok: {len(total.doubted)}", *total.doubted)
    print(f"by title: precision {total.precision:.1%}, recall {total.recall:.1%}")
    raise SystemExit(not total.meets_target)


main()
