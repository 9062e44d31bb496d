"""Frames over MQTT, and what an ack costs late in a long flight."""

import json
import random
import statistics
import subprocess
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from ackord.contract.routes import DRONE_FRAMES, topic
from ackord.delivery import HttpTransport
from benchmarks.harness import Bench
from cli.local.child import Child
from cli.local.home import free_port
from cli.local.mosquitto import MOSQUITTO, is_listening
from core.drone.assets import add_asset
from core.drone.certificates import Authority
from core.drone.credentials import write_credentials
from core.drone.sessions import open_session

FRAMES = "analytics_intake.telemetry_frames"
_DRONES, _FRAMES_EACH = 8, 15_000


class _Drone:
    def __init__(self, bench: Bench) -> None:
        services, self.uuid = bench.services, str(uuid.uuid4())
        self.folder = bench.folder / self.uuid
        add_asset(services.database, self.uuid, "bench")
        write_credentials(services, Authority.parse(services.settings.authority), self.uuid, self.folder)
        self.session, _ = open_session(services.database, self.uuid, "flight", datetime.now(UTC), 1)

    def frame(self, sequence: int) -> bytes:
        numbers = ("altitude_agl", "heading", "roll_deg", "pitch_deg", "yaw_deg", "airspeed_mps", "battery_voltage_v")
        return json.dumps(
            {
                "schema_version": 1,
                "event_id": str(uuid.uuid4()),
                "asset_uuid": self.uuid,
                "session_uuid": self.session,
                "sequence_number": sequence,
                "timestamp": "2027-01-02T10:00:00.500Z",
                "latitude": round(47 + random.random(), 7),
                "longitude": round(8 + random.random(), 7),
                **{name: round(random.uniform(0, 99), 2) for name in numbers},
                "gps_fix_type": 3,
                "is_armed": True,
                "flight_mode": "AUTO",
            }
        ).encode()


def run(bench: Bench) -> None:
    ours = frames_per_second(bench, bench.stack.mqtt_port, FRAMES, tls=True)
    print(f"ackord, {_DRONES} drones over mTLS: {ours:,.0f} frames/s")
    if bench.peer_command:
        configuration, port = bench.folder / "plain.conf", free_port()
        configuration.write_text(
            f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
            "max_queued_messages 500000\nmax_inflight_messages 1000\n"
        )
        command: list[str | Path] = [MOSQUITTO.find(), "-c", configuration]
        with Child(
            "plain", command, bench.folder, log=bench.folder / "plain.log", is_ready=lambda: is_listening(port)
        ) as broker:
            broker.wait_until_ready()
            with bench.peer("mqtt", port):
                theirs = frames_per_second(bench, port, "peer.frames", tls=False)
        print(f"peer, without TLS: {theirs:,.0f} frames/s\n  ratio to the peer: {ours / theirs:.2f}")
    _ack_costs(bench)


def frames_per_second(bench: Bench, port: int, table: str, *, tls: bool) -> float:
    """From the first commit to the last, as the database's clock has them."""
    commands = []
    for drone in [_Drone(bench) for _ in range(_DRONES)]:
        (drone.folder / "frames").write_bytes(b"\n".join(map(drone.frame, range(1, _FRAMES_EACH + 1))))
        options = f"-h 127.0.0.1 -p {port} -V 5 -q 1 -l -t {topic(drone.uuid, 'frames')}"
        options += " --cafile ca.pem --cert cert.pem --key key.pem" * tls
        commands.append((drone.folder, [_publisher(), *options.split()]))
    publishers = []
    for folder, command in commands:
        with (folder / "frames").open("rb") as frames:
            publishers.append(subprocess.Popen(command, stdin=frames, cwd=folder))
    for publisher in publishers:
        publisher.wait(300)
    stored = -1
    while stored < (stored := bench.count(table)) < _DRONES * _FRAMES_EACH:
        time.sleep(3)
    seconds = bench.services.database.value(
        f"SELECT extract(epoch FROM max(received_at) - min(received_at)) FROM {table}"
    )
    return stored / float(seconds)


def _publisher() -> str:
    broker = MOSQUITTO.find()
    return str(next(broker.parents[1].glob("bin/mosquitto_pub"), "mosquitto_pub"))


def _ack_costs(bench: Bench) -> None:
    """The long flights have a ledger row for every frame, as when frames trickle in live."""
    flights = {"frame 1,000": (1, 1000), "frame 1,000,000": (1, 10**6), "frame 1,000,000, behind a hole": (3, 10**6)}
    drones, transport = {name: _Drone(bench) for name in flights}, HttpTransport(bench.stack.url)
    for name, (start, end) in flights.items():
        values = {"session": drones[name].session, "asset": drones[name].uuid, "start": start, "end": end}
        numbers = "FROM generate_series(%(start)s::int, %(end)s::int) AS n"
        for statement in (
            f"INSERT INTO analytics_intake.ingest_ledger SELECT %(session)s, n, n, 'stored' {numbers}",
            f"INSERT INTO {FRAMES} SELECT %(session)s, n, %(asset)s, gen_random_uuid(), now(), 1 {numbers}",
            """UPDATE analytics_intake.flight_sessions SET highest_sequence = %(end)s,
               watermark = CASE WHEN %(start)s = 1 THEN %(end)s ELSE 1 END WHERE session_uuid = %(session)s""",
        ):
            bench.services.database.rows(statement, values)
    bench.services.database.rows("CHECKPOINT")
    times: dict[str, list[float]] = {name: [] for name in flights}
    for step in range(1, 301):
        for name, drone in drones.items():
            headers, body = (
                {"Authorization": f"Bearer {(drone.folder / 'token').read_text()}"},
                drone.frame(flights[name][1] + step),
            )
            began = time.perf_counter()
            response = transport.request("POST", DRONE_FRAMES, headers, body)
            times[name].append(time.perf_counter() - began)
            assert response is not None
            assert response.json()["acks"]
    for name, samples in times.items():
        print(f"one frame to its ack over REST, at {name}: {statistics.median(samples) * 1000:.2f} ms")
