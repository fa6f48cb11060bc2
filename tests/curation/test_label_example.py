"""The first example of docs/labels.md, from a scrape to labelled postings."""

import csv
import json
from contextlib import closing

from tests.curation.mock_model import completion
from tests.helpers import ROOT, blocks, wait_until
from tests.release.far_end import GREENHOUSE, ROLES, FarEnd

PAGE = ROOT / "docs/labels.md"
OFFER = "We sponsor visas."


class Board(FarEnd):
    """Its postings offer sponsorship if their title is in `sponsored`."""

    sponsored = (ROLES[0],)

    def get(self, host, path):
        if host != GREENHOUSE:
            return None
        kind, body = super().get(host, path)
        board = json.loads(body)
        for job in board["jobs"]:
            job["content"] += f"<p>{OFFER}</p>" if job["title"] in self.sponsored else ""
        return kind, json.dumps(board)


def read_the_advertisement(request):
    [row] = request.rows
    answer = ("yes", OFFER) if OFFER in row["description"] else ("unknown", None)
    return completion([{"id": row["id"], "sponsorship": answer[0], "evidence": answer[1]}])


def test_a_scrape_is_labelled_and_the_next_asks_only_about_new_and_edited_postings(project, model):
    project.write_files_of(PAGE)
    toml = next(text for language, _, text in blocks(PAGE) if language == "toml")
    project.configure(toml.replace("http://127.0.0.1:8080/v1", model.url))
    model.behave = read_the_advertisement

    def labels_after_run(number):
        wait_until(lambda: project.log().count("rows closed") >= number, 90)
        export = project.cli("labels", "export", "visa", "--format", "csv").stdout
        asked = sorted(request.rows[0]["title"] for request in model.requests)
        model.requests.clear()
        rows = list(csv.DictReader(export.splitlines(keepends=True)))
        assert {row["company"] for row in rows} == {"Acme"}
        return asked, {row["title"]: row["sponsorship"] for row in rows}

    with closing(Board(project.path)) as board:
        project.env |= board.env
        project.serve()
        first = dict.fromkeys(ROLES[:4], "unknown") | {ROLES[0]: "yes"}
        assert labels_after_run(1) == (sorted(ROLES[:4]), first)
        board.openings, board.sponsored = 5, ROLES[:2]
        assert project.json("run", "germany")["status"] == "succeeded"
        second = first | {ROLES[1]: "yes", ROLES[4]: "unknown"}
        assert labels_after_run(2) == (sorted([ROLES[1], ROLES[4]]), second)
