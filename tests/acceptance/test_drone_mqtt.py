"""The wire contract's rules for MQTT, on a real Mosquitto."""

import random
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from pymavlink.dialects.v10 import ardupilotmega as mavlink

from ackord.contract.routes import topic
from tests.support.deployment import ROOT, eventually
from tests.support.drones import Asset, gap, status
from tests.support.events import dump


@pytest.fixture
def asset(ackord):
    return Asset(ackord)


def test_a_shuffled_flight_ends_fully_acknowledged_and_the_ack_never_falls(asset):
    sequences = list(range(1, 3001))
    random.Random(1).shuffle(sequences)
    with asset.mqtt() as client:
        for sequence in sequences + sequences[:200]:
            client.send(asset.frame(sequence))
        eventually(lambda: 3000 in client.acks)
    assert client.acks == sorted(client.acks)
    assert asset.stored() == sorted(sequences)


def test_every_duplicate_has_the_ack_published_again_whatever_its_path(asset):
    with asset.mqtt() as client:
        asset.post(1)
        eventually(lambda: client.acks == [1])
        client.send(asset.frame(1))
        eventually(lambda: client.acks == [1, 1])


def test_the_clock_publishes_the_ack_again_for_an_adapter_that_is_behind(asset):
    asset.post(1, 2, status(asset.session, 1))
    with asset.mqtt() as client:
        eventually(lambda: len(client.acks) >= 2)
        client.send(status(asset.session, 2), "status")
        eventually(lambda: asset.about_session("adapter_status")[0]["last_acknowledged_sequence"] == 2)
    assert set(client.acks) == {2}


def test_no_message_however_malformed_stops_the_bridge_or_the_flight(asset):
    latin_1 = dump(asset.frame(1, status_text="40 XC")).replace(b"X", b"\xb0")
    with asset.mqtt() as client:
        for message in (b"\xff\xfe\x00", b"", b"[" * 100_000, b"null", latin_1, asset.frame(2)):
            client.send(message)
        client.send(gap(asset.session, 3, 5), "status")
        eventually(lambda: 5 in client.acks)
    assert asset.stored() == [2]


def test_an_asset_can_neither_publish_to_read_nor_disturb_anothers_topics(ackord, asset):
    other = Asset(ackord)
    nosy = ["#", "$SYS/#", topic(other.uuid, "acks"), f"$share/g/{topic('+', 'frames')}"]
    with other.mqtt(client_id=other.uuid) as victim, asset.mqtt(*nosy, client_id=other.uuid) as client:
        closed = [topic(other.uuid, "frames"), topic(other.uuid, "acks"), topic(asset.uuid, "acks")]
        for name in [*closed, f"udai/v1/commands/{asset.uuid}"]:
            assert client.answer_to_publishing(name, other.frame(2)) == "Not authorized"
        victim.send(other.frame(1))
        eventually(lambda: victim.acks == [1])
        asset.post(1)
        eventually(lambda: client.received)
    assert ([ack["session_uuid"] for ack in client.received], other.stored()) == ([asset.session], [1])


def test_a_client_without_a_certificate_is_refused(asset):
    with pytest.raises(OSError), asset.mqtt(certificate=False):  # noqa: PT011 - the TLS alert varies
        pass


def test_revocation_stops_a_connected_client_and_outlasts_adding_the_asset_again(ackord, asset):
    with asset.mqtt() as client:
        ackord.cli("asset", "revoke", asset.uuid)
        frames = topic(asset.uuid, "frames")
        eventually(lambda: client.answer_to_publishing(frames, asset.frame(1)) == "Not authorized", seconds=5)
    assert (asset.stored(), client.acks) == ([], [])

    ackord.cli("asset", "add", asset.uuid, "--org", "acme", "--out", new := ackord.folder / str(uuid.uuid4()))
    with pytest.raises(OSError), asset.mqtt():  # noqa: PT011
        pass
    eventually(lambda: asset.request([]).status == 401, seconds=5)
    asset.folder = new
    with asset.mqtt() as client:
        eventually(lambda: client.send(asset.frame(1)) or client.acks)


def test_a_transfer_needs_no_new_certificate_and_a_renewal_overlaps(ackord, asset):
    ackord.cli("asset", "transfer", asset.uuid.upper(), "buyer")
    ackord.cli("asset", "renew", asset.uuid, "--out", renewed := ackord.folder / str(uuid.uuid4()))
    assert (
        "another folder" in ackord.cli("asset", "add", uuid.uuid4(), "--org", "o", "--out", renewed, check=False).stderr
    )
    assert (renewed / "key.pem").stat().st_mode & 0o777 == 0o600
    for sequence, folder in enumerate([asset.folder, renewed], 1):
        asset.folder = folder
        with asset.mqtt() as client:
            client.send(asset.frame(sequence))
            eventually(lambda: client.acks)
    assert (asset.stored(), ackord.value("SELECT organisation FROM assets WHERE asset_uuid = %s", asset.uuid)) == (
        [1, 2],
        "buyer",
    )


def test_frames_that_come_while_the_bridge_or_the_workers_restart_are_not_lost(ackord, asset):
    bridge = ackord.stack.children["bridge"]
    bridge.stop()
    ackord.stop_workers()
    with asset.mqtt() as client:
        client.send(asset.frame(1))
        bridge.start()
        ackord.workers[0].start()
        eventually(lambda: client.acks == [1])


def test_a_fleet_of_drones_with_faults_reconciles_across_a_broker_restart(ackord):
    def frames():
        return ackord.value("SELECT count(*) FROM telemetry_frames")

    broker, before = ackord.stack.children["mosquitto"], frames()
    with ThreadPoolExecutor() as pool:
        simulation = pool.submit(ackord.cli, "simulate", "--drones", 4, "--events", 400, "--faults", "--seed", 1)
        eventually(lambda: frames() > before)
        broker.start()
        assert not simulation.done()
        assert "none twice" in simulation.result().stdout


def test_the_mavlink_example_delivers_a_log(ackord, asset, tmp_path):
    link = mavlink.MAVLink(None)
    position = link.global_position_int_encode(0, 473977000, 85456000, 0, 12500, 0, 0, 0, 65535)
    (tmp_path / "flight.tlog").write_bytes(b"".join((10**15 + n).to_bytes(8) + position.pack(link) for n in range(3)))
    arguments = ["flight.tlog", asset.folder, ackord.url, ackord.services.settings.mqtt_url]
    subprocess.run([sys.executable, ROOT / "examples/mavlink_adapter.py", *arguments], cwd=tmp_path, check=True)
    rows = ackord.rows("SELECT latitude, altitude_agl, heading FROM telemetry_frames WHERE asset_uuid = %s", asset.uuid)
    assert rows == [(47.3977, 12.5, None)] * 3


def test_two_adapters_that_share_a_queue_and_are_killed_reuse_no_sequence(ackord, asset):
    program = """
import sys
from ackord.drone import Adapter, FileKeyStore
url, mqtt_url, folder = sys.argv[1:]
adapter = Adapter(url, mqtt_url, credentials=folder, queue=f"{folder}/queue.db", key_store=FileKeyStore(f"{folder}/k"))
for _ in range(5000):
    print(adapter.record(heading=1), flush=True)
"""
    command = [sys.executable, "-c", program, ackord.url, ackord.services.settings.mqtt_url, asset.folder]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    given = [int(process.stdout.readline()) for process in processes for _ in range(100)]
    for process in processes:
        with process:
            process.kill()
            given += map(int, process.stdout)
    with asset.adapter() as adapter:
        assert adapter.flush(60)
    stored = asset.stored()
    assert (len(set(given)), stored) == (len(given), list(range(1, len(stored) + 1)))
    assert set(given) <= set(stored)
    assert asset.audit() == []
