import heapq
from contextlib import suppress

import fakeredis
import limits
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.server.crowd import IDLE_SECONDS, MAX_UPLOADING_BYTES, Crowd
from core.keys import Keyring
from core.queue.admission import LEAST_BYTES, MOST_BYTES, REQUEST_BYTES, TARGET_SECONDS, Admission, Overloaded
from core.rate_limits import RateLimiter

BATCH = 30_000


def simulate(admission, capacity, arrivals):
    """One queue that serves `capacity` batches a second. Yields each admitted batch's time, sender and wait."""
    waiting, free_at = [], 0
    for now, sender in arrivals:
        while waiting and waiting[0][0] <= now:
            done_at, began, owner, ahead = heapq.heappop(waiting)
            admission.leave(owner, BATCH, ahead, done_at - began)
        with suppress(Overloaded):
            ahead = admission.enter(sender, BATCH)
            free_at = max(free_at, now) + 1 / capacity
            heapq.heappush(waiting, (free_at, now, sender, ahead))
            yield now, sender, free_at - now


@pytest.mark.parametrize("capacity", [100, 600, 5000])
def test_at_five_times_capacity_the_workers_stay_busy_and_answers_stay_prompt(capacity):
    arrivals = [(n / (5 * capacity), f"user-{n}") for n in range(5 * capacity * 20)]
    waits = [wait for at, _, wait in simulate(Admission(), capacity, arrivals) if at >= 10]
    assert len(waits) >= 0.95 * capacity * 10
    assert max(waits) <= 2 * TARGET_SECONDS


def test_one_senders_flood_never_gets_another_refused():
    arrivals = [(n / 3000, "flood" if n % 50 else f"user-{n}") for n in range(30_000)]
    admitted = {sender for _, sender, _ in simulate(Admission(), 300, arrivals)}
    assert admitted == {sender for _, sender in arrivals}


def test_the_limit_comes_back_after_a_stall():
    admission = Admission()
    admission.leave("a", BATCH, admission.enter("a", BATCH), seconds=8)
    assert admission.limit == LEAST_BYTES
    list(simulate(admission, 1000, [(n / 500, "a") for n in range(1000)]))
    assert admission.limit == MOST_BYTES


@given(st.lists(st.tuples(st.sampled_from("abcdefgh"), st.integers(0, 8 * 2**20)), max_size=60))
def test_what_is_admitted_is_bounded(requests):
    admission, held = Admission(), 0
    for sender, size in requests:
        with suppress(Overloaded):
            held = admission.enter(sender, size)
    assert held <= MOST_BYTES + 8 * 2**20 + REQUEST_BYTES


class Client:
    def __init__(self, crowd, since, uploaded=0):
        self.crowd, self.since, self.patience, self.uploaded = crowd, since, IDLE_SECONDS, uploaded
        self.dismissed = False
        crowd.admit()
        crowd.awaited.add(self)
        crowd.hold(uploaded)

    def dismiss(self):
        self.dismissed = True
        self.crowd.hold(-self.uploaded)


def test_a_full_house_sends_away_those_who_have_idled_longest():
    crowd = Crowd(max_connections=20, body_timeout=30)
    clients = [Client(crowd, since=n) for n in range(20)]
    assert [client.dismissed for client in clients] == [True] * 2 + [False] * 18


def test_large_stalled_uploads_make_room_and_a_slow_small_one_stays():
    crowd = Crowd(max_connections=1000, body_timeout=30)
    small = Client(crowd, since=0, uploaded=BATCH)
    large = [Client(crowd, since=n / 1000, uploaded=4 * 2**20) for n in range(100)]
    assert crowd.uploading <= MAX_UPLOADING_BYTES
    assert (small.dismissed, large[0].dismissed, large[-1].dismissed) == (False, True, False)


@pytest.mark.parametrize("processes", [1, 4])
def test_a_flood_passes_its_limit_by_a_fiftieth_for_each_process_at_most(processes):
    client, keys = fakeredis.FakeRedis(protocol=2), Keyring.parse(Keyring.new_entry())
    limiters = [RateLimiter(client, limits.parse("500/hour"), keys) for _ in range(processes)]
    passed = sum(not limiters[n % processes].wait_for([("user", "ann")]) for n in range(1000))
    assert 500 <= passed <= 500 + 10 * processes
    assert not limiters[0].wait_for([("user", "bob")])
    assert limiters[0].wait_for([("user", "bob"), ("user", "ann")]) > 3000
