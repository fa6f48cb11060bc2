"""The drain's decisions, with no process and no clock."""

import heapq
import random

import pytest

from curation.backlog.base import BacklogRow
from curation.drain.bisection import CANARY, BatchBisector
from curation.drain.concurrency import ConcurrencyLimit
from curation.drain.pacing import RateLimiter
from curation.drain.settings import CurateSettings
from curation.drain.tally import DrainAborted, DrainTally
from curation.drain.usage import UsageMeter
from curation.model.messages import ModelFault, ModelReply
from curation.model.settings import ModelSettings


def rows(count, tries=0):
    return [BacklogRow(number, str(number), str(number), None, 0, tries) for number in range(count)]


def bisect(bisector, bad, down=lambda request: False):
    closed = []
    while group := bisector.next_group():
        if down(bisector.requests) or any(row.id in bad for row in group if row is not CANARY):
            reply = ModelReply(fault=ModelFault.CONTENT, detail="no good")
        else:
            reply = ModelReply(answers={at: row.key for at, row in enumerate(group)})
        answers = bisector.record(reply)
        assert list(answers) == list(answers.values())
        closed += map(int, answers)
    return sorted(closed), {int(failure.key) for failure in bisector.failures() if failure.parked}


@pytest.mark.parametrize("seed", range(20))
def test_splitting_parks_the_bad_rows_and_closes_each_other_once(seed):
    chance = random.Random(seed)
    size = chance.randint(2, 60)
    bad = set(chance.sample(range(size), chance.randint(1, size - 1)))
    assert bisect(BatchBisector(rows(size)), bad) == (sorted(set(range(size)) - bad), bad)


def test_a_few_bad_rows_are_parked_with_no_good_one_beside_them():
    assert bisect(BatchBisector(rows(2)), {0, 1}) == ([], {0, 1})


@pytest.mark.parametrize("size", [1, 4, 40])
def test_an_outage_that_looks_like_bad_rows_costs_no_try(size):
    bisector = BatchBisector(rows(size, tries=2))
    assert bisect(bisector, (), down=lambda request: True) == ([], set())
    assert not bisector.failures()
    assert bisector.requests < 20


def test_one_canary_that_fails_is_no_outage():
    assert bisect(BatchBisector(rows(1)), {0}, down=lambda request: request == 1) == ([], {0})


def test_an_outage_that_begins_or_ends_during_a_batch_parks_no_good_row():
    for turn in range(20):
        assert bisect(BatchBisector(rows(8, tries=2)), {7}, down=turn.__le__)[1] <= {7}
        assert bisect(BatchBisector(rows(8, tries=2)), (), down=turn.__gt__)[1] == set()


@pytest.mark.parametrize("fault", [ModelFault.SERVER, ModelFault.TIMEOUT, ModelFault.SETUP])
def test_an_outage_charges_not_even_a_lone_row_on_its_last_try(fault):
    bisector = BatchBisector(rows(1, tries=2))
    bisector.record(ModelReply(fault=fault, detail="down"))
    assert (bisector.next_group(), bisector.failures()) == ([], [])


@pytest.mark.parametrize("fault", [ModelFault.SERVER, ModelFault.TIMEOUT])
@pytest.mark.parametrize("priority", [0, -1])
@pytest.mark.parametrize("is_outage", [False, True])
def test_a_server_fault_costs_a_try_only_of_a_deferred_row_if_a_canary_is_answered(
    fault, priority, is_outage
):
    bisector = BatchBisector([row._replace(priority=priority) for row in rows(1)])
    while group := bisector.next_group():
        answered = group == [CANARY] and not is_outage
        bisector.record(ModelReply(answers={0: "{}"}) if answered else ModelReply(fault=fault))
    expected = [(1, False)] if priority and not is_outage else []
    assert [(failure.tries, failure.parked) for failure in bisector.failures()] == expected
    assert (bisector.rows_blamed(), bisector.requests) == (len(expected), 2 if priority else 1)


def test_only_failures_in_a_row_end_a_run():
    tally = DrainTally()
    for closed in (0, 0, 1, 0, 0):
        tally.batch_ended(closed, "why")
    with pytest.raises(DrainAborted, match="3 batches failed in a row"):
        tally.batch_ended(0, "why")


def model(**keys):
    return ModelSettings(base_url="http://127.0.0.1/v1", name="m", **keys)


def test_endless_429s_are_waited_out_longer_each_time_up_to_the_bound():
    pace, now, waits = RateLimiter(model(max_wait=20)), 0, []
    with pytest.raises(DrainAborted, match="max_wait of 20s"):
        for _ in range(100):
            waits.append(pace.refused(now, None, "slow down"))
            now = pace.not_before()
    assert waits == [0.5, 0.5, 1, 2, 4, 8]
    pace.accepted()
    assert pace.refused(now, 19, "slow down") == 19


def test_tokens_a_minute_follow_what_was_really_used():
    pace = RateLimiter(model(tokens_per_minute=6000))
    pace.charge(100, 1, 1000)
    assert pace.not_before() == 110
    pace.charge(101, 0, -600)
    assert pace.not_before() == 104


def test_a_money_budget_counts_the_batches_in_flight():
    prices = model(input_price=1e6, output_price=2e6)
    meter = UsageMeter(CurateSettings(kind="curate", model=prices, cost_per_run=100))
    assert not meter.exceeded_budget(10) and meter.exceeded_budget(10, in_flight=10)
    meter.add(ModelReply(input_tokens=10, output_tokens=10), rows=10)
    assert not meter.exceeded_budget(10, in_flight=10)
    assert "cost_per_run" in meter.exceeded_budget(10, in_flight=20)


def answer(control, ticket, seconds):
    control.end(ticket)
    control.record_latency(ticket, seconds)


def simulate(slots, seconds, *, ceiling=64, timeout=90, calls=1000):
    """Drive the limit against a queueing server. Returns the busy share, longest wait and limit."""
    control, free, flying = ConcurrencyLimit(ceiling, timeout), [0.0] * slots, []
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
    assert ConcurrencyLimit(64, 90).limit == 4 and ConcurrencyLimit(2, 90).limit == 2
    assert simulate(1000, lambda _: 10, ceiling=32)[2] == 32


def test_uneven_answers_are_not_taken_for_a_queue():
    chance = random.Random(0)
    assert simulate(1000, lambda _: 8 * chance.lognormvariate(0, 0.5), ceiling=8)[0] > 0.9


def test_a_slow_model_gets_its_concurrency_back_after_a_429():
    control = ConcurrencyLimit(4, 90)
    for _ in range(2):
        control.back_off(control.begin(), "429")
    for _ in range(50):
        answer(control, control.begin(), 60)
    assert control.limit == 4


def test_the_limit_does_not_rise_again_before_the_new_calls_have_been_felt():
    control = ConcurrencyLimit(64, 90)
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
    control = ConcurrencyLimit(64, 90)
    said = [control.back_off(ticket, "429") for ticket in [control.begin() for _ in range(4)]]
    assert said == ["concurrency 4 -> 2: 429", None, None, None]
