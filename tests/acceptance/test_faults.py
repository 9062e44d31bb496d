"""The promise, while things break."""

import os
import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from core.queue.broker import stream_key
from tests.support.deployment import eventually, outcomes, refusal
from tests.support.drones import Asset
from tests.support.events import batch, new_id, user_event

WAITING_FOR_A_LOCK = "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = 'ackord'"


def only_worker(ackord, fault):
    ackord.stop_workers()
    worker = ackord.start(fault, f"python -m tests.support.faulty_worker {fault}")
    eventually(lambda: ackord.live_workers() == {worker.pid})
    return worker


def test_no_answer_while_the_table_is_locked(ackord):
    user = new_id()
    with ThreadPoolExecutor() as pool, ackord.connect() as blocker:
        blocker.execute("LOCK mobile_events IN EXCLUSIVE MODE")
        pending = pool.submit(ackord.send, user, [user_event(user)])
        eventually(lambda: ackord.value(WAITING_FOR_A_LOCK))
        with pytest.raises(TimeoutError):
            pending.result(timeout=1)
        blocker.commit()
        assert pending.result() == ["stored"]


def test_the_same_events_racing_through_two_workers_in_opposite_orders(ackord):
    user = new_id()
    events = [user_event(user) for _ in range(50)]
    eventually(lambda: len(ackord.live_workers()) == 2)
    with ThreadPoolExecutor() as pool, ackord.connect() as blocker:
        # Both have found the ids unstored by the time they wait here.
        blocker.execute("LOCK mobile_events IN EXCLUSIVE MODE")
        forwards = pool.submit(ackord.send, user, events)
        eventually(lambda: ackord.value(WAITING_FOR_A_LOCK) == 1)
        backwards = pool.submit(ackord.send, user, events[::-1])
        eventually(lambda: ackord.value(WAITING_FOR_A_LOCK) == 2)
    assert sorted([forwards.result(), backwards.result()]) == [["duplicate"] * 50, ["stored"] * 50]
    assert ackord.count(user) == 50


def test_a_worker_killed_between_commit_and_reply(ackord):
    user, doomed, successor = new_id(), only_worker(ackord, "DieAfterCommit"), ackord.workers[0]
    successor.start()
    eventually(lambda: len(ackord.live_workers()) == 2)
    os.kill(successor.pid, signal.SIGSTOP)
    eventually(lambda: len(ackord.live_workers()) == 1)
    with ThreadPoolExecutor() as pool:
        pending = pool.submit(ackord.send, user, [user_event(user), user_event(user, payload=[])])
        eventually(lambda: not doomed.running)
        committed = ackord.count(user)
        os.kill(successor.pid, signal.SIGCONT)
        assert (committed, pending.result()) == (1, ["stored", "invalid_payload"])
    assert [ackord.count(user, f"mobile_{name}") for name in ("events", "event_batches", "event_rejections")] == [1] * 3


def freeze_on(ackord, fault, asset, sequence):
    """Has a worker freeze with this frame in hand, and the usual ones carry on."""
    frozen = only_worker(ackord, fault)
    with asset.mqtt() as client:
        client.send(asset.frame(sequence))
        eventually(lambda: psutil.Process(frozen.pid).status() == psutil.STATUS_STOPPED)
    for worker in ackord.workers:
        worker.start()
    return frozen


def test_a_worker_that_freezes_with_a_flight_locked_is_cut_loose(ackord):
    asset = Asset(ackord)
    freeze_on(ackord, "FreezeWhileCopying", asset, 1)
    eventually(lambda: asset.request([asset.frame(1), asset.frame(2)]).status == 200)
    assert asset.stored() == [1, 2]


def test_an_ack_that_was_held_up_does_not_fall_through_a_new_bridge(ackord):
    asset, bridge = Asset(ackord), ackord.stack.children["bridge"]
    frozen = freeze_on(ackord, "FreezeAfterCommit", asset, 1)
    eventually(lambda: asset.request([asset.frame(2)]).status == 200)
    eventually(lambda: not ackord.services.broker.backlog("ingest")[0])
    bridge.start()
    eventually(lambda: any(name.endswith(f":{bridge.pid}") for name in ackord.services.broker.live_workers("bridge")))
    with asset.mqtt() as client, ackord.services.redis.pubsub(ignore_subscribe_messages=True) as published:
        published.subscribe("ackord:acks:2")
        eventually(lambda: published.get_message() or ackord.services.redis.pubsub_numsub("ackord:acks:2")[0][1] > 1)
        os.kill(frozen.pid, signal.SIGCONT)
        eventually(published.get_message)
        frozen.kill()
        eventually(lambda: asset.request([asset.frame(3)]).status == 200)
        eventually(lambda: 3 in client.acks)
    assert min(client.acks) >= 2


def test_each_event_is_a_dramatiq_message(ackord):
    worker, user = only_worker(ackord, "PrintMessages"), new_id()
    ackord.send(user, [user_event(user) for _ in range(3)])
    messages = re.findall(r"^message (\w+_events?) (\S+)", worker.log.read_text(), re.MULTILINE)
    assert [actor for actor, _ in messages] == ["validate_event"] * 3 + ["store_events"]
    assert len({message_id for _, message_id in messages}) == 4


def test_one_events_crash_is_its_own_retryable_verdict_and_leaks_nothing(ackord):
    worker, user = only_worker(ackord, "CrashOnPoison"), new_id()
    poison = user_event(user, payload__objective_id="poison-apple")
    response = ackord.post(user, batch([user_event(user), poison, user_event(user)]))
    assert outcomes(response) == ["stored", "temporarily_unavailable", "stored"]
    assert response.json()["rejected"][0].items() >= {"event_id": poison["event_id"], "retryable": True}.items()
    assert "ValueError" in worker.log.read_text()
    assert "poison-apple" not in ackord.logs()


@pytest.mark.parametrize("victim", ["postgres", "redis", "worker"])
def test_an_outage_is_a_503_and_service_resumes_by_itself(ackord, victim):
    user = new_id()
    victims = [child for name, child in ackord.stack.children.items() if name.startswith(victim)]
    body = batch([user_event(user)])
    for child in victims:
        child.kill()
    response = ackord.post(user, body)
    assert refusal(response) == (503, "unavailable")
    assert 2 <= int(response.headers["Retry-After"]) <= 5
    assert "in time" not in response.json()["error"]["message"]
    assert (ackord.answers(ackord.url, "/healthz"), ackord.answers(ackord.url, "/readyz")) == (True, False)
    for child in victims:
        child.start()
    eventually(lambda: ackord.post(user, body).status == 200)
    assert ackord.count(user) == 1


def test_requests_do_not_queue_up_behind_a_frozen_redis(ackord):
    def post(number):
        time.sleep(number / 50)
        return ackord.post(user, batch([user_event(user)])).status

    user, redis = new_id(), ackord.stack.children["redis"]
    ackord.send(user, [user_event(user)])
    os.kill(redis.pid, signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(20) as pool:
            assert set(pool.map(post, range(20), timeout=20)) == {503}
    finally:
        os.kill(redis.pid, signal.SIGCONT)


def test_redis_may_lose_everything(ackord):
    user = new_id()
    ackord.services.redis.flushall()
    body = batch([user_event(user)])
    eventually(lambda: ackord.post(user, body).status == 200)
    assert ackord.count(user) == 1
    eventually(lambda: ackord.services.redis.xlen(stream_key("ingest")) == 0)
