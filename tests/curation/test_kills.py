import pytest

from tests.curation.kitchen import words
from tests.curation.label_ordeal import label_ordeal
from tests.curation.mock_model import HANG, SHORT_TIMEOUT
from tests.curation.ordeal import ordeal
from tests.helpers import shared, wait_until


@pytest.mark.slow
def test_real_terms_close_exactly_once_through_faults_and_kills(kitchen):
    """benchmarks/scale_curation.py does this with all 36,000."""
    lines = shared("curation/terms.csv").read_text(encoding="utf-8").split("\n")
    file = kitchen.project.write("terms.csv", "\n".join(lines[:6001]))
    assert ordeal(kitchen, file, kills=3, timeout=SHORT_TIMEOUT)["rows"] == 6000


def test_made_up_terms_do_so_on_either_database(any_kitchen):
    file = any_kitchen.project.write("terms.txt", "\n".join(words(2000)))
    assert ordeal(any_kitchen, file, kills=1, timeout=SHORT_TIMEOUT)["rows"] == 2000


def test_the_next_run_starts_with_a_dead_runs_rows(kitchen):
    kitchen.model.behave = lambda request: request.number == 2 and HANG
    kitchen.configure("batch_size = 5\nconcurrency = 1", fill=words(15))
    process = kitchen.project.start("run", "food")
    wait_until(lambda: len(kitchen.model.requests) == 2, 60)
    process.kill()
    in_flight = kitchen.model.hung_up.get(timeout=60)
    assert kitchen.run()["status"] == "succeeded"
    assert kitchen.model.requests[2].terms == in_flight.terms
    assert kitchen.closed() == words(15)


def test_long_rows_close_exactly_once_through_faults_and_a_kill(agency):
    """benchmarks/scale_labels.py does this with 20,000, and measures the memory."""
    assert label_ordeal(agency, 50, kills=1, fault_every=9, timeout=SHORT_TIMEOUT)["rows"] == 50
    assert not agency.project.leftovers()
