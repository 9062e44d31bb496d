import time

import dramatiq
import fakeredis
import pytest

from core.errors import Unavailable
from core.keys import Keyring, Unreadable
from core.queue import consumer
from core.queue.broker import StreamBroker, stream_key
from core.queue.bundle import Bundle
from core.queue.delivery import RunAgain
from core.queue.worker import ReadingThread

OLD, NEW = Keyring.new_entry(), Keyring.new_entry()


class Rig:
    def __init__(self):
        self.redis = fakeredis.FakeRedis(protocol=2)
        self.broker = StreamBroker(self.redis, Keyring.parse(OLD), max_backlog=3)
        self.broker.beat("q")
        self.seen, self.groups, self.run_again = [], [], 0
        dramatiq.actor(self.each, actor_name="each", queue_name="q", broker=self.broker)
        dramatiq.actor(self.then, actor_name="then", queue_name="q", broker=self.broker)

    def each(self, header, item):
        self.seen.append(item)
        return int(item)

    def then(self, bundles):
        if self.run_again:
            self.run_again -= 1
            raise RunAgain
        self.groups.append([bundle.results for bundle in bundles])

    def enqueue(self, *items, **options):
        self.broker.enqueue_bundles("q", [Bundle("each", "then", None, list(items), **options)])

    def drain(self):
        thread, consumer = ReadingThread(self.broker, "q", 100), self.broker.consume("q", 100, 1)
        while self.redis.xlen(stream_key("q")):
            consumer.deliver(thread.process_item, thread.process_message)


@pytest.fixture
def rig():
    return Rig()


def test_one_messages_crash_is_its_own_and_its_value_is_not_logged(rig, caplog):
    rig.enqueue(b"1", b"secret", b"3")
    rig.drain()
    assert rig.groups == [[[1, None, 3]]]
    assert "Failed to process message each(" in caplog.messages[0]
    assert "secret" not in "".join(caplog.messages)


def test_waiting_bundles_settle_as_one_group(rig):
    for item in (b"1", b"2", b"3"):
        rig.enqueue(item)
    rig.drain()
    assert rig.groups == [[[1]], [[2], [3]]]


def test_an_expired_entry_is_dropped_before_any_work(rig):
    rig.enqueue(b"1", lifetime_ms=1)
    time.sleep(0.01)
    rig.drain()
    assert rig.seen == []


def test_the_second_actor_can_have_the_messages_run_again(rig):
    rig.run_again = 1
    rig.enqueue(b"1")
    rig.drain()
    assert (rig.seen, rig.groups) == ([b"1", b"1"], [[[1]]])


def test_a_costly_bundle_that_makes_progress_is_not_taken_over(rig, monkeypatch):
    monkeypatch.setattr(consumer, "_TAKE_OVER_AFTER_MS", 300)
    monkeypatch.setattr(consumer, "_RENEW_SECONDS", 0)
    taken_over = []

    def slowly(header, item):
        time.sleep(0.02)
        rig.broker.consume("q", 100, 1).deliver(taken_over.append, taken_over.append)

    rig.broker.get_actor("each").fn = slowly
    rig.enqueue(*[b"1"] * 25)
    rig.drain()
    assert taken_over == []


def test_a_full_backlog_is_refused(rig):
    for _ in range(3):
        rig.enqueue(b"1")
    with pytest.raises(Unavailable, match="backlog"):
        rig.enqueue(b"1")


def test_nothing_is_enqueued_without_a_worker(rig):
    rig.broker.sign_off("q")
    with pytest.raises(Unavailable, match="No worker"):
        rig.enqueue(b"1")


def test_keys_rotate_with_overlap():
    sealed = Keyring.parse(OLD).seal(b"event")
    assert Keyring.parse(f"{NEW}, {OLD}").unseal(sealed) == b"event"
    with pytest.raises(Unreadable):
        Keyring.parse(NEW).unseal(sealed)
