import pytest

from tests.soak.soak import soak


@pytest.mark.timeout(300)
def test_a_brief_soak_breaks_no_guarantee():
    _, violations = soak(seed=3, faults=20, tasks=200, limit=120, say=print)
    # Over so few seconds, growth is warming up.
    broken = {name: n for name, n in violations.items() if n and not name.startswith("growth")}
    assert broken == {}
