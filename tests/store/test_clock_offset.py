import pytest

from supervisor.store.session import corrected_offset


@pytest.mark.parametrize(
    ("answer", "heard_at", "offset"),
    [
        (105, 101, 5),  # as known
        (105, 160, 5),  # heard after a freeze
        (200, 101, 99),  # a clock was set, one way or the other
        (50, 101, -50),
    ],
)
def test_only_an_answer_that_rules_out_the_known_offset_moves_it(answer, heard_at, offset):
    assert corrected_offset(5, answer, asked_at=100, heard_at=heard_at) == offset
