"""The wire contract's rules for the platform, over REST and WebSocket."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from ackord.contract.routes import DRONE_WEBSOCKET
from core.drone.sessions import review
from tests.support.deployment import eventually, refusal
from tests.support.drones import Asset, gap, status
from tests.support.events import ABSENT, dump, moment, nested, verbatim


@pytest.fixture
def asset(ackord):
    return Asset(ackord)


def websocket(asset, token=None):
    headers = {"Authorization": f"Bearer {token or asset.token}"}
    return connect(asset.ackord.url.replace("http", "ws") + DRONE_WEBSOCKET, additional_headers=headers, proxy=None)


def test_one_idempotency_key_is_one_session_for_one_asset(ackord, asset):
    with ThreadPoolExecutor() as pool:
        responses = list(pool.map(asset.open_session, ["flight-1"] * 4))
    assert sorted(response.status for response in responses) == [200, 200, 200, 201]
    (session,) = {response.json()["session_uuid"] for response in responses}
    assert Asset(ackord).open_session("flight-1").json()["session_uuid"] != session
    assert refusal(asset.open_session("flight-1", first_sequence_number=0)) == (409, "idempotency_conflict")


def test_a_session_needs_a_key_a_first_sequence_and_a_start_in_the_past(asset):
    assert refusal(asset.open_session("")) == (400, "invalid_request")
    for first in (ABSENT, -1, "1", True, 1.5):
        assert "first_sequence_number" in asset.open_session(first_sequence_number=first).json()["error"]["message"]
    assert refusal(asset.open_session(started_at=moment(hours=1))) == (400, "clock_skew")
    assert asset.open_session(first_sequence_number=0.0).status == 201


def test_the_ack_is_cumulative_and_waits_for_the_first_sequence(asset):
    assert [asset.post(2, 3), asset.post(1), asset.post(5), asset.post(4)] == [None, 3, 3, 5]
    (ack,) = asset.request(asset.frame(6)).json()["acks"]
    assert ack.pop("committed_at").endswith("Z")
    assert ack == {
        "type": "telemetry_ack",
        "schema_version": 1,
        "session_uuid": asset.session,
        "highest_contiguous_sequence": 6,
    }


def test_a_frame_delivered_twice_is_stored_once_and_its_timestamp_is_not_identity(asset):
    shuffled = dict(reversed(asset.frame(1, session_uuid=asset.session.upper(), sequence_number=1.0).items()))
    assert [asset.post(1, 2, 1), asset.post(shuffled)] == [2, 2]
    assert (asset.stored(), asset.audit(), asset.about_session("duplicate_count")) == ([1, 2], [], (2,))


def test_the_ack_follows_the_commit(ackord, asset):
    with ThreadPoolExecutor() as pool, ackord.connect() as blocker, websocket(asset) as listener:
        blocker.execute("LOCK telemetry_frames")
        pending = pool.submit(asset.post, 1)
        with pytest.raises(TimeoutError):
            listener.recv(1)
        blocker.commit()
        assert pending.result() == json.loads(listener.recv(10))["highest_contiguous_sequence"] == 1


def test_what_autopilots_send_before_a_fix_is_stored(ackord, asset):
    odd = {"battery_remaining_percent": -1, "heading": 655.35, "latitude": 0, "longitude": 0, "gps_fix_type": 1.0}
    unknown = {"airspeed_mps": verbatim("NaN"), "climb_mps": verbatim("-Infinity"), "roll_deg": "NaN", "is_armed": None}
    asset.post(asset.frame(1, **odd, **unknown, status_text="PreArm\0\0", schema_version=0, added_later=nested(500)))
    columns = ", ".join([*odd, *unknown, "status_text"])
    rows = ackord.rows(f"SELECT {columns} FROM telemetry_frames WHERE asset_uuid = %s", asset.uuid)
    assert rows == [(*odd.values(), None, None, None, None, "PreArm")]


def test_a_rejected_frame_counts_towards_the_ack_and_its_body_is_kept(ackord, asset):
    faults = [{"timestamp": ABSENT}, {"latitude": "north"}, {"schema_version": 2}, {"flight_mode": "a\0b"}]
    faults += [{"asset_uuid": Asset(ackord).uuid}, {"event_id": 1}, {"status_text": "x" * 70_000}, {"heading": 10**400}]
    frames = [asset.frame(sequence, **fault) for sequence, fault in enumerate(faults, 1)]
    assert (asset.post(*frames, 9), asset.stored()) == (9, [9])
    query = "SELECT reason, body FROM frame_audit WHERE asset_uuid = %s AND sequence_number = 2"
    assert ackord.rows(query, asset.uuid) == [("latitude must be of type number", dump(frames[1]))]


def test_a_frame_that_keeps_crashing_its_actor_is_rejected(ackord, asset):
    ackord.stop_workers()
    worker = ackord.start("crashing-on-frames", "python -m tests.support.faulty_worker CrashOnPoison")
    eventually(lambda: ackord.live_workers() == {worker.pid})
    assert asset.post(1, asset.frame(2, status_text="poison"), 3) == 3
    assert (asset.audit(), worker.log.read_text().count("ValueError\n")) == ([("rejected", 2)], 3)


def test_the_first_disposition_stands_and_later_bodies_are_kept_for_audit(ackord, asset):
    asset.post(1, asset.frame(2, latitude="north"), gap(asset.session, 3, 3))
    assert asset.post(asset.frame(1, latitude=1), 2, 3, 0) == 3
    assert asset.audit() == [
        ("after_gap", 3),
        ("below_first", 0),
        ("conflicting", 1),
        ("conflicting", 2),
        ("rejected", 2),
    ]
    assert ackord.rows("SELECT latitude FROM telemetry_frames WHERE asset_uuid = %s", asset.uuid) == [(47.3977,)]


def test_an_unattributed_message_is_kept_and_counted_and_touches_no_ledger(ackord, asset):
    other = Asset(ackord)
    strays = [7, {}, asset.frame(1, sequence_number="1"), asset.frame(1, session_uuid=asset.uuid), other.frame(1)]
    strays += [gap(other.session, 1, 9), status(other.session, 0), gap(asset.session, 9, 1)]
    assert asset.request(strays).json() == {"acks": [], "unattributed": len(strays)}
    assert [kind for kind, _ in asset.audit()] == ["unattributed"] * len(strays)
    assert (
        other.about_session("highest_sequence, adapter_status")
        == asset.about_session("highest_sequence, NULL")
        == (0, None)
    )


def test_a_source_gap_is_insert_if_absent_idempotent_audited_alerted_and_counted_apart(ackord, asset):
    asset.post(1, 4, 9)
    assert [asset.post(gap(asset.session, 2, 6)) for _ in range(2)] == [6, 6]
    assert asset.about_session("stored_count, abandoned_count, highest_sequence") == (3, 4, 9)
    query = "SELECT from_sequence, to_sequence, reason, abandoned_count FROM source_gaps WHERE session_uuid = %s"
    assert ackord.rows(query, asset.session) == [(2, 6, "queue_overflow", 4)]
    assert ackord.logs().count(f"declared 4 frames lost. session_uuid={asset.session}") == 1


def test_a_gap_holds_whatever_its_reason_and_time_look_like(asset):
    assert asset.post(gap(asset.session, 1, 5) | {"reason": 3, "declared_at": 1798884000}) == 5


def test_a_stalled_session_is_flagged_once_until_it_moves(ackord, asset):
    asset.post(1, 3)
    with ThreadPoolExecutor() as clocks:
        eventually(
            lambda: (
                list(clocks.map(review, [ackord.services.database] * 2, [0, 0]))
                and asset.about_session("stalled_at")[0]
            )
        )
    flagged = asset.about_session("stalled_at")
    asset.post(4)
    review(ackord.services.database, 0)
    assert asset.about_session("stalled_at") == flagged
    asset.post(2)
    assert asset.about_session("stalled_at, waiting_since") == (None, None)


def test_a_request_has_at_most_1000_messages(asset):
    assert refusal(asset.request([{}] * 1001)) == (413, "request_too_large")
    assert asset.post(*range(1, 1001)) == 1000


def test_the_websocket_shares_the_ledger_and_survives_bad_messages(asset):
    asset.post(2)
    with websocket(asset) as connection:
        for message in (b"\xff\xfe", "{", dump(asset.frame(1)).decode(), dump(gap(asset.session, 3, 4))):
            connection.send(message)
        eventually(lambda: json.loads(connection.recv(10))["highest_contiguous_sequence"] == 4)
        connection.send("x" * 300_000)
        with pytest.raises(ConnectionClosed, match="too big"):
            list(connection)
    assert asset.stored() == [1, 2]


def test_the_websocket_authenticates_before_the_handshake_and_ends_on_revocation(ackord, asset):
    with pytest.raises(InvalidStatus, match="401"), websocket(asset, "nonsense"):
        pass
    with websocket(asset) as connection:
        ackord.cli("asset", "revoke", asset.uuid)
        with pytest.raises(ConnectionClosed, match="policy violation"):
            connection.recv(5)
    assert refusal(asset.request(asset.frame(1))) == (401, "unauthenticated")
