"""What goes wrong on real devices, for each client that uploads over HTTP."""

import time

import pytest

from ackord.delivery import Backoff, HttpTransport
from ackord.delivery.clock import CorrectedClock
from tests.support.clients import SetClock, error_reply, failing, file_bytes, queue_file, reply
from tests.support.http_stub import http_stub
from tests.support.rigs import RIGS


@pytest.fixture(params=RIGS)
def rig(request, tmp_path):
    rig = request.param(tmp_path)
    rig.start()
    yield rig
    rig.stop()


@pytest.mark.parametrize(
    "impostor",
    [
        reply(200, b"<html>Sign in</html>"),
        reply(200, {}),
        reply(200, []),
        reply(200, {"batch_id": "another", "accepted": [{"index": 0}], "rejected": []}),
        reply(200, [{"jsonrpc": "2.0", "id": 1, "result": {"duplicate": False}}]),
        reply(204),
        reply(302, Location="/login"),
        reply(400, b"Bad Request"),
        reply(404),
        error_reply(403, "membership_inactive"),
        reply(500),
        None,
    ],
)
def test_only_a_verdict_deletes(rig, impostor):
    rig.record()
    rig.server.script = [impostor]
    assert rig.client.deliver_due() > 0
    assert rig.outcomes() == {"buffered": 1}
    rig.drain()
    assert rig.stored() == [0]


@pytest.mark.parametrize("refusal", [reply(413, b"<html>"), error_reply(400, "malformed_request")])
def test_a_refused_batch_is_halved_and_only_an_event_refused_alone_is_quarantined(rig, refusal):
    def proxy(request):
        values = rig.values_in(request)
        return refusal if len(values) > 12 or 7 in values else rig.server.answer(request)

    rig.record(50)
    rig.server.always = proxy
    assert rig.client.deliver_due() is None
    assert rig.stored() == [number for number in range(50) if number != 7]
    assert len(rig.client.quarantined()) == 1
    assert len(rig.server.requests) < 30


def test_ten_429s_in_a_row_lose_nothing_and_retry_after_is_honoured(rig):
    rig.record(3)
    rig.server.script = [reply(429, Retry_After="7000")] * 10
    for attempt in range(1, 11):
        assert rig.client.deliver_due() >= 7000
        rig.clock.now += 6999
        assert not rig.client.flush(timeout=0.5)
        assert len(rig.server.requests) == attempt
        rig.clock.now += 2
    rig.drain()
    assert rig.stored() == [0, 1, 2]


def test_a_token_that_expires_in_the_middle_of_a_backlog_is_replaced(rig):
    rig.token = iter(["old", "new"]).__next__
    rig.record(rig.batch_size + 1)
    rig.server.script = [rig.server.answer, error_reply(401, "unauthenticated")]
    assert rig.client.deliver_due() is None
    assert rig.server.tokens == ["old", "old", "new"]


def test_an_app_that_cannot_give_a_good_token_causes_no_tight_loop(rig):
    rig.record()
    rig.server.always = reply(401)
    assert rig.client.deliver_due() > 0
    rig.token = lambda: 1 / 0
    assert not rig.client.flush(timeout=0.5)
    assert (len(rig.server.requests), rig.outcomes()) == (2, {"buffered": 1})


def test_attempt_1100_waits_at_the_cap(rig):
    rig.record()
    with queue_file(rig.folder) as sql:
        sql.execute("UPDATE records SET attempts = 1099")
    rig.server.reject = lambda event: ("temporarily_unavailable", True)
    assert 0.75 * rig.longest_delay <= rig.client.deliver_due() <= rig.longest_delay


def test_delays_double_with_jitter():
    backoff = Backoff(1, 256)
    assert all(0.75 * 2**doublings <= backoff.delay(doublings + 1) <= 2**doublings for doublings in range(9))
    assert len({backoff.delay(3) for _ in range(10)}) > 1


def test_a_backoff_survives_a_restart(rig):
    rig.record()
    rig.server.script = [None]
    wait = rig.client.deliver_due()
    assert rig.start().deliver_due() == wait
    assert len(rig.server.requests) == 1


@pytest.mark.parametrize("failure", ["request", "event"])
def test_a_clock_that_jumps_back_12_days_strands_no_retry(rig, failure):
    rig.record()
    rig.server.script = [None] if failure == "request" else []
    rig.server.reject = lambda event: ("temporarily_unavailable", True)
    rig.client.deliver_due()
    rig.clock.error, rig.server.reject = -12 * 86400, lambda event: None
    assert rig.client.deliver_due() is None
    assert rig.stored() == [0]


@pytest.mark.parametrize("server_time", ["0001-01-01T00:00+23", "0001-01-01T00:00", "9999-12-31T23:59Z", None])
def test_a_server_time_that_cannot_be_is_ignored(server_time):
    corrected = CorrectedClock(clock := SetClock())
    corrected.learn(server_time)
    assert corrected.time() == clock.time()


@pytest.mark.parametrize("value", [float("nan"), float("inf"), object, {1, 2}, "\ud800", "\0"], ids=ascii)
def test_what_is_not_json_is_refused_and_counted(rig, value):
    rig.record_value(value)
    assert "buffered" not in rig.outcomes()
    assert sum(rig.outcomes().values()) == 1


def test_prohibited_content_is_not_queued(rig):
    rig.record_value(("fine", {"k": "ada@example.org"}))
    assert rig.outcomes() == {"prohibited_content": 1}


def test_one_row_that_does_not_decrypt_is_quarantined_and_49_are_sent(rig):
    rig.record(50)
    rig.outcomes()
    with queue_file(rig.folder) as sql:
        sql.execute("UPDATE records SET body = randomblob(length(body)) WHERE id = 20")
    rig.drain()
    assert rig.outcomes() == {"sent": 49, "undecryptable": 1}
    assert [note.code for note in rig.client.quarantined()] == ["undecryptable"]


@pytest.mark.parametrize("intact_bytes", [0, 4096, 5 * 4096])
def test_a_corrupt_file_is_set_aside_and_reported(rig, intact_bytes):
    rig.record(30)
    rig.stop()
    path = rig.folder / "queue.db"
    path.write_bytes(path.read_bytes()[:intact_bytes].ljust(path.stat().st_size, b"?"))
    rig.start()
    rig.record()
    rig.drain()
    assert rig.stored() == [30]
    assert rig.client.tally().statistics["files_set_aside"] == len(list(rig.folder.glob("*set-aside*[0-9]"))) == 1


def test_a_file_restored_without_its_key_is_set_aside_and_its_events_are_counted(rig):
    rig.record(3)
    rig.stop()
    rig.keys.key = lambda: b"another key"
    rig.start()
    rig.record()
    rig.drain()
    assert rig.outcomes() == {"key_lost": 3, "sent": 1}


def test_a_locked_key_store_loses_nothing(rig):
    rig.record()
    rig.keys.locked = True
    for _ in range(2):
        rig.start()
        rig.record()
        assert rig.client.deliver_due() > 0
    rig.keys.locked = False
    rig.drain()
    assert rig.stored() == [0, 1, 2]


def test_a_key_store_that_is_locked_at_first_use_loses_nothing(rig):
    rig.keys.locked = True
    rig.start(queue=rig.folder / "new.db")
    rig.record()
    rig.stop()
    rig.keys.locked = False
    rig.start(queue=rig.folder / "new.db")
    rig.record()
    rig.drain()
    assert rig.stored() == [0, 1]
    rig.record()
    rig.keys.key = lambda: b"another key"
    assert rig.start(queue=rig.folder / "new.db").tally().outcomes == {"key_lost": 1}


def test_verdicts_on_a_lost_file_delete_nothing_from_its_successor(rig):
    def answer_after_the_loss(request):
        for path in rig.folder.glob("queue.db*"):
            path.unlink()
        rig.record(2)
        return rig.server.answer(request)

    rig.record(2)
    rig.server.script = [answer_after_the_loss]
    rig.drain()
    assert rig.stored() == [0, 1, 2, 3]


@pytest.mark.parametrize("bit", [0x04, 0x80])
def test_a_flipped_bit_in_the_schema_is_damage_and_no_crash(rig, bit):
    rig.stop()
    path = rig.folder / "queue.db"
    content = bytearray(path.read_bytes())
    content[content.index(b"purgeable")] ^= bit
    path.write_bytes(content)
    rig.start()
    rig.record()
    assert rig.outcomes() == {"buffered": 1}


def test_a_wait_for_a_good_token_ends_with_the_next_start(rig):
    rig.record()
    rig.server.script = [reply(401)] * 2
    assert rig.client.deliver_due() > 0
    assert rig.start().deliver_due() is None


def test_a_full_disk_on_insert_is_counted(rig):
    with failing(rig.folder, "INSERT"):
        rig.record(2)
        assert rig.outcomes() == {"storage_error": 2}
    rig.record()
    rig.drain()
    assert rig.stored() == [2]


def test_a_full_disk_on_delete_causes_no_tight_loop(rig):
    rig.record()
    with failing(rig.folder, "DELETE"):
        assert all(rig.client.deliver_due() > 0 for _ in range(5))
        assert len(rig.server.requests) == 1
    rig.drain()
    assert (rig.stored(), rig.outcomes()) == ([0], {"sent": 1})


def test_a_queue_that_cannot_be_opened_does_not_crash_the_app(rig):
    (rig.folder / "a-file").touch()
    rig.start(queue=rig.folder / "a-file" / "queue.db")
    rig.record()
    assert rig.client.deliver_due() > 0
    assert rig.outcomes() == {"storage_error": 1}


def test_a_full_queue_drops_the_oldest_and_counts_them(rig):
    rig.start(max_events=3)
    rig.record(5)
    rig.drain()
    assert (rig.stored(), rig.outcomes()) == ([2, 3, 4], {"buffer_overflow": 2, "sent": 3})


def test_no_plaintext_is_in_the_file_its_wal_or_the_quarantine(rig):
    rig.record(2)
    rig.server.reject = lambda event: ("unknown_field", False)
    rig.drain()
    rig.record()
    note = rig.client.quarantined()[0]
    secrets = ["secret-garden", "user-ann", "policy-9", "screen.viewed", "unknown_field", note.event_id]
    assert [secret for secret in secrets if secret.encode() in file_bytes(rig.folder)] == []
    assert (rig.folder / "queue.db").stat().st_mode & 0o077 == 0


def test_uploads_are_gzipped_on_one_kept_alive_connection(rig):
    with http_stub(lambda request: (200, rig.server.answer(request.json).body if request.json else b"{}")) as stub:
        rig.start(transport=HttpTransport(stub.url))
        rig.record(rig.batch_size * 2 + 1)
        rig.drain()
        rig.stop()
    assert [request.headers["Content-Encoding"] for request in stub.requests if request.json][:3] == ["gzip"] * 3
    assert len({request.port for request in stub.requests}) == 1


def test_a_flush_returns_by_its_deadline_while_the_server_hangs(rig):
    rig.record()
    rig.server.always = lambda request: time.sleep(2) or rig.server.answer(request)
    assert rig.client.flush(timeout=0.1) is False
    assert rig.stored() == []
