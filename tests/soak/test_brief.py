import shutil

import pytest

from tests.soak.soak import Plan, soak

FIRST = (
    *("kill supervisor's child", "refuse item rows", "kill worker's child", "kill worker's keeper"),
    *("freeze worker", "refuse jobs' rows", "break database connection", "kill worker"),
    "kill supervisor's keeper",
)


@pytest.mark.timeout(400)
@pytest.mark.slow
def test_a_brief_soak_breaks_no_guarantee():
    result = soak(Plan(seed=3, faults=len(FIRST), work=5, pause=0.5, limit=120, first=FIRST))
    # Over so few seconds, growth is warming up.
    broken = {k: found for k, found in result.violations.items() if found and "growth" not in k}
    assert broken == {}, f"see {result.evidence}"
    if result.evidence:
        shutil.rmtree(result.evidence)
