"""The drain's decisions, with no process and no clock."""

import heapq
import random

import pytest

from curation.backlog import Row
from curation.drain.concurrency import Concurrency
from curation.drain.meter import Meter
from curation.drain.pacing import Pace
from curation.drain.policy import CONTROL, Inquiry, Stop, Tally
from curation.model.messages import Fault, Reply
from curation.settings import CurateSettings, ModelSettings


def rows(count, tries=0):
    return [Row(number, str(number), str(number), None, 0, tries) for number in range(count)]


def inquire(inquiry, bad, down=lambda request: False):
    closed = []
    while group := inquiry.next_group():
        if down(inquiry.requests) or any(row.id in bad for row in group if row is not CONTROL):
            reply = Reply(fault=Fault.CONTENT, detail="no good")
        else:
            reply = Reply(answers={at: row.key for at, row in enumerate(group)})
        answers = inquiry.hear(reply)
        assert list(answers) == list(answers.values())
        closed += map(int, answers)
    return sorted(closed), {int(strike.key) for strike in inquiry.strikes() if strike.parked}


@pytest.mark.parametrize("seed", range(20))
def test_splitting_parks_the_bad_rows_and_closes_each_other_once(seed):
    chance = random.Random(seed)
    size = chance.randint(2, 60)
    bad = set(chance.sample(range(size), chance.randint(1, size - 1)))
    assert inquire(Inquiry(rows(size)), bad) == (sorted(set(range(size)) - bad), bad)


def test_a_few_bad_rows_are_parked_with_no_good_one_beside_them():
    assert inquire(Inquiry(rows(2)), {0, 1}) == ([], {0, 1})


@pytest.mark.parametrize("size", [1, 4, 40])
def test_an_outage_that_looks_like_bad_rows_costs_no_try(size):
    inquiry = Inquiry(rows(size, tries=2))
    assert inquire(inquiry, (), down=lambda request: True) == ([], set())
    assert not inquiry.strikes()
    assert inquiry.requests < 20


def test_one_control_that_fails_is_no_outage():
    assert inquire(Inquiry(rows(1)), {0}, down=lambda request: request == 1) == ([], {0})


def test_an_outage_that_begins_or_ends_during_a_batch_parks_no_good_row():
    for turn in range(20):
        assert inquire(Inquiry(rows(8, tries=2)), {7}, down=turn.__le__)[1] <= {7}
        assert inquire(Inquiry(rows(8, tries=2)), (), down=turn.__gt__)[1] == set()


@pytest.mark.parametrize("fault", [Fault.SERVER, Fault.TIMEOUT, Fault.SETUP])
def test_an_outage_charges_not_even_a_lone_row_on_its_last_try(fault):
    inquiry = Inquiry(rows(1, tries=2))
    inquiry.hear(Reply(fault=fault, detail="down"))
    assert (inquiry.next_group(), inquiry.strikes()) == ([], [])


def test_only_failures_in_a_row_end_a_run():
    tally = Tally()
    for closed in (0, 0, 1, 0, 0):
        tally.batch_ended(closed, "why")
    with pytest.raises(Stop, match="3 batches failed in a row"):
        tally.batch_ended(0, "why")


def model(**keys):
    return ModelSettings(base_url="http://127.0.0.1/v1", name="m", **keys)


def test_endless_429s_are_waited_out_longer_each_time_up_to_the_bound():
    pace, now, waits = Pace(model(max_wait=20)), 0, []
    with pytest.raises(Stop, match="max_wait of 20s"):
        for _ in range(100):
            waits.append(pace.refused(now, None, "slow down"))
            now = pace.not_before()
    assert waits == [0.5, 0.5, 1, 2, 4, 8]
    pace.accepted()
    assert pace.refused(now, 19, "slow down") == 19


def test_tokens_a_minute_follow_what_was_really_used():
    pace = Pace(model(tokens_per_minute=6000))
    pace.charge(100, 1, 1000)
    assert pace.not_before() == 110
    pace.charge(101, 0, -600)
    assert pace.not_before() == 104


def test_a_money_budget_counts_the_batches_in_flight():
    prices = model(input_price=1e6, output_price=2e6)
    meter = Meter(CurateSettings(kind="curate", model=prices, cost_per_run=100))
    assert not meter.bars(10) and meter.bars(10, beside=10)
    meter.add(Reply(input_tokens=10, output_tokens=10), rows=10)
    assert not meter.bars(10, beside=10)
    assert "cost_per_run" in meter.bars(10, beside=20)


def answer(control, ticket, seconds):
    control.end(ticket)
    control.answered(ticket, seconds)


def simulate(slots, seconds, *, ceiling=64, timeout=90, calls=1000):
    """Drive the limit against a queueing server. Returns the busy share, longest wait and limit."""
    control, free, flying = Concurrency(ceiling, timeout), [0.0] * slots, []
    now = work = longest = 0.0
    for number in range(calls):
        while len(flying) >= control.limit:
            now, sent, ticket = heapq.heappop(flying)
            answer(control, ticket, now - sent)
        work += (takes := seconds(number))
        end = max(heapq.heappop(free), now) + takes
        heapq.heappush(free, end)
        heapq.heappush(flying, (end, now, control.begin()))
        longest = max(longest, end - now)
    return work / (max(free) * min(slots, ceiling)), longest, control.limit


@pytest.mark.parametrize("slots", [1, 2, 4, 16])
@pytest.mark.parametrize("spread", [0, 0.3])
def test_a_silent_queue_is_kept_busy_and_short(slots, spread):
    chance = random.Random(slots)
    busy, longest, limit = simulate(slots, lambda _: 10 * chance.uniform(1 - spread, 1 + spread))
    assert busy > 0.9 and longest < 90 and limit <= 2 * max(slots, 4)


def test_a_server_with_room_gets_the_ceiling():
    assert Concurrency(64, 90).limit == 4 and Concurrency(2, 90).limit == 2
    assert simulate(1000, lambda _: 10, ceiling=32)[2] == 32


def test_uneven_answers_are_not_taken_for_a_queue():
    chance = random.Random(0)
    assert simulate(1000, lambda _: 8 * chance.lognormvariate(0, 0.5), ceiling=8)[0] > 0.9


def test_a_slow_model_gets_its_concurrency_back_after_a_429():
    control = Concurrency(4, 90)
    for _ in range(2):
        control.pushed_back(control.begin(), "429")
    for _ in range(50):
        answer(control, control.begin(), 60)
    assert control.limit == 4


def test_the_limit_does_not_rise_again_before_the_new_calls_have_been_felt():
    control = Concurrency(64, 90)
    for _ in range(4):
        answer(control, control.begin(), 1)
    slow_to_start = control.begin()
    for _ in range(50):
        answer(control, control.begin(), 1)
    assert control.limit == 8
    answer(control, slow_to_start, 1)
    for _ in range(7):
        answer(control, control.begin(), 1)
    assert control.limit == 16


def test_a_model_that_turns_slower_is_not_taken_for_a_queue():
    assert simulate(1000, lambda number: 2 if number < 200 else 8, ceiling=16)[2] == 16


def test_calls_refused_together_halve_the_limit_once():
    control = Concurrency(64, 90)
    said = [control.pushed_back(ticket, "429") for ticket in [control.begin() for _ in range(4)]]
    assert said == ["concurrency 4 -> 2: 429", None, None, None]
