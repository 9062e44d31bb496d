"""The wire contract's rules for the adapter, and what goes wrong on real ground stations."""

import gzip
import json
import uuid
from datetime import datetime

import pytest

from ackord.drone import Adapter
from ackord.queue import Queue
from core.drone.certificates import Authority
from tests.support.clients import LockableKeyStore, SetClock, failing, file_bytes, queue_file, reply

ASSET = str(uuid.uuid4())


class Platform:
    """Stands for the broker and the sessions route."""

    def __init__(self, folder):
        self.folder, self.clock, self.keys, self.adapter = folder, SetClock(), LockableKeyStore(), None
        self.connected, self.connections = True, 1
        self.published, self.script, self.sessions, self.asked = [], [], {}, []
        authority = Authority.create()
        own = authority.issue(ASSET)
        files = {
            "cert.pem": own.certificate_pem,
            "key.pem": own.key_pem,
            "ca.pem": authority.certificate_pem,
            "token": "t",
        }
        for name, text in files.items():
            (folder / name).write_text(text)

    def restart(self, **options):
        if self.adapter:
            self.adapter.close(timeout=0)
        place = {"credentials": self.folder, "queue": self.folder / "queue.db", "key_store": self.keys}
        fakes = {"transport": self, "connect": self.connect, "clock": self.clock, "background": False}
        self.adapter = Adapter("http://x", "mqtts://x", **place, **fakes, **options)

    def connect(self, url, tls, topics, on_message):
        self.on_message = on_message
        return self

    def start(self):
        pass

    close = start

    def publish(self, topic, payload):
        self.published.append((topic, payload))
        return True

    def request(self, method, path, headers, body):
        self.asked.append(json.loads(gzip.decompress(body)))
        session = self.sessions.setdefault(headers["Idempotency-Key"], str(uuid.uuid4()))
        return self.script.pop(0) if self.script else reply(201, {"session_uuid": session})

    @property
    def session(self):
        return next(iter(self.sessions.values()))

    def record(self, count=1):
        return [self.adapter.record(flight_mode="secret-mode") for _ in range(count)]

    def ack(self, sequence, **changes):
        ack = {"type": "telemetry_ack", "schema_version": 1, "session_uuid": self.session}
        self.on_message("", json.dumps(ack | {"highest_contiguous_sequence": sequence} | changes).encode())

    def turn(self, after=0):
        """What the adapter sends next: frames as their sequences, gaps as pairs."""
        self.clock.now += after
        self.published = []
        self.adapter.deliver_due()
        messages = [json.loads(payload) for _, payload in self.published]
        self.statuses = [message for message in messages if message.get("type") == "adapter_status"]
        return [
            m.get("sequence_number") or (m["from_sequence"], m["to_sequence"])
            for m in messages
            if m not in self.statuses
        ]

    def frames(self):
        return [payload for topic, payload in self.published if topic == f"udai/v1/telemetry/{ASSET}/frames"]

    def outcomes(self):
        tally = self.adapter.tally()
        assert tally.tracked == tally.buffered + sum(tally.outcomes.values())
        return tally.outcomes | {"buffered": tally.buffered}


@pytest.fixture
def platform(tmp_path):
    platform = Platform(tmp_path)
    platform.restart()
    yield platform
    platform.adapter.close(timeout=0)


def test_a_frame_is_persisted_encrypted_before_it_is_published_and_sequences_survive_restarts(platform):
    assert (platform.record(2), platform.published) == ([1, 2], [])
    platform.restart()
    assert platform.turn() == [1, 2]
    assert not any(
        secret.encode() in file_bytes(platform.folder) for secret in ("secret-mode", ASSET, platform.session)
    )
    platform.ack(2)
    platform.turn()
    platform.restart()
    assert (platform.record(), platform.turn(), len(platform.sessions)) == ([3], [3], 1)


def test_a_flight_begun_offline_gets_its_backdated_session_before_any_frame_or_gap(platform):
    platform.restart(max_frames=4)
    began = platform.clock.now
    platform.record(12)
    platform.script = [None, reply(200, b"<html>"), reply(200, {}), reply(401), reply(503)]
    assert [(platform.turn(after=3600), platform.statuses) for _ in range(5)] == [([], [])] * 5
    assert platform.turn(after=3600) == [(1, 4), 5, 6, 7, 8]
    assert {datetime.fromisoformat(body["started_at"]).timestamp() for body in platform.asked} == {began}
    (flight_key,) = platform.sessions
    assert not any(flight_key.encode() in payload for _, payload in platform.published)


def test_retry_after_is_honoured_for_a_session(platform):
    platform.record()
    platform.script = [reply(429, Retry_After="500")]
    assert [platform.turn(), platform.turn(after=499), platform.turn(after=2)] == [[], [], [1]]


def test_each_flight_has_its_own_session_and_acks(platform):
    platform.record(2)
    platform.adapter.end_flight()
    assert (platform.record(), platform.turn(), len(platform.sessions)) == ([1], [1, 2, 1], 2)
    platform.ack(2)
    assert (platform.turn(after=60), platform.outcomes()) == ([1], {"sent": 2, "buffered": 1})


def test_a_frame_that_the_broker_dropped_is_resent_byte_for_byte_until_an_ack_covers_it(platform):
    platform.record(3)
    platform.turn()
    originals = platform.frames()
    platform.ack(1)
    assert [platform.turn(), platform.turn(after=1)] == [[], []]
    for _ in range(3):
        assert (platform.turn(after=60), platform.frames()) == ([2, 3], originals[1:])
    platform.restart()
    assert (platform.turn(), platform.frames()) == ([2, 3], originals[1:])


def test_a_replay_of_216000_frames_stays_within_the_window(platform):
    platform.record()
    platform.turn()
    (key,) = platform.sessions
    queue = Queue(platform.folder / "queue.db", platform.keys)
    queue.write(lambda t: (t.add(key, *[b'{"a":1}'] * 215_999, sequence=2), t.put(f"position {key}", [216_000, 0])))
    queue.close()
    assert [platform.turn(), platform.turn()] == [list(range(2, 501)), []]
    platform.ack(100)
    assert platform.turn() == list(range(501, 601))


@pytest.mark.parametrize(
    ("changes", "left"),
    [
        ({}, 1),
        ({"schema_version": 7, "type": "ack", "more": []}, 1),
        ({"highest_contiguous_sequence": 2.0}, 1),
        ({"status": "received"}, 3),
        ({"type": "other"}, 3),
        ({"session_uuid": str(uuid.UUID(int=1))}, 3),
        ({"highest_contiguous_sequence": True}, 3),
        ({"highest_contiguous_sequence": "2"}, 3),
    ],
)
def test_only_a_telemetry_ack_deletes(platform, changes, left):
    platform.record(3)
    platform.turn()
    platform.on_message("", b"\xff not UTF-8")
    platform.ack(2, **changes)
    platform.turn()
    assert platform.outcomes()["buffered"] == left


def test_a_lower_ack_is_ignored_and_status_reports_what_was_applied(platform):
    platform.record(5)
    platform.turn()
    for sequence in (3, 1):
        platform.ack(sequence)
        platform.turn()
    assert platform.turn(after=6) == [4, 5]
    expected = {
        "last_acknowledged_sequence": 3,
        "queue_depth_frames": 2,
        "queue_pressure": "normal",
        "schema_version": 1,
    }
    assert platform.statuses[0].items() >= expected.items()


def test_the_overflow_ladder_and_a_gap_that_is_repeated_until_it_is_covered(platform):
    platform.restart(max_frames=20)
    rungs = [platform.record() and platform.adapter.pressure() for _ in range(29)]
    assert list(dict.fromkeys(rungs)) == ["normal", "elevated", "decimating", "discarding"]
    assert platform.outcomes() == {"decimated": 6, "buffer_overflow": 3, "buffered": 20}
    assert platform.turn() == platform.turn(after=60) == [(1, 3), *range(4, 24)]
    assert platform.statuses[0]["queue_pressure"] == "discarding"
    platform.ack(10)
    platform.turn()
    assert platform.turn(after=60) == list(range(11, 24))


@pytest.mark.parametrize(("damaged", "expected"), [(2, [1, (2, 2), 3]), (3, [1, 2, (3, 3)])])
def test_a_row_that_does_not_decrypt_becomes_a_gap(platform, damaged, expected):
    platform.record(3)
    with queue_file(platform.folder) as sql:
        sql.execute("UPDATE records SET body = zeroblob(length(body)) WHERE sequence = ?", [damaged])
    assert platform.turn() + platform.turn() == platform.turn(after=60) + platform.turn() == expected
    assert len(platform.adapter.quarantined()) == 1


def test_a_platform_restored_from_a_backup_is_told_what_it_lost(platform):
    platform.record(6)
    platform.turn()
    for sequence in (5, 2):
        platform.ack(sequence)
        platform.turn()
    assert [platform.turn(after=60) for _ in range(3)] == [[6], [6], [(3, 5), 6]]


def test_a_corrupt_queue_begins_a_new_flight_so_no_sequence_is_reused(platform):
    platform.record(2)
    platform.turn()
    platform.adapter.close(timeout=0)
    (platform.folder / "queue.db").write_bytes(b"?" * 9000)
    platform.restart()
    assert (platform.record(), platform.turn(), len(platform.sessions)) == ([1], [1], 2)


def test_a_locked_key_store_and_a_clock_that_jumps_back_lose_nothing(platform):
    platform.record()
    platform.keys.locked = True
    platform.restart()
    assert (platform.record(), platform.turn()) == ([2], [])
    platform.keys.locked = False
    assert platform.turn() == platform.turn(after=-12 * 86400) == [1, 2]


def test_a_full_disk_is_counted_uses_no_sequence_and_causes_no_tight_loop(platform):
    with failing(platform.folder, "INSERT"):
        assert platform.record() == [None]
    assert (platform.record(), platform.turn()) == ([1], [1])
    with failing(platform.folder, "DELETE"):
        platform.ack(1)
        assert platform.adapter.deliver_due() > 1
    assert platform.outcomes() == {"storage_error": 1, "buffered": 1}


def test_nan_means_unknown_and_other_mistakes_are_named(platform):
    assert (platform.adapter.record(airspeed_mps=float("nan")), platform.adapter.record(heading=object)) == (1, None)
    platform.turn()
    assert b"airspeed" not in platform.frames()[0]
    with pytest.raises(TypeError, match="Not a measurement: altitude"):
        platform.adapter.record(altitude=3)
    with pytest.raises(ValueError, match="time zone"):
        platform.adapter.record("2027-01-02T10:00:00")
