"""Frames over MQTT, WebSocket and REST, and what an ack costs late in a long flight."""

import asyncio
import statistics
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from ackord.contract.routes import DRONE_FRAMES
from ackord.delivery import HttpTransport
from benchmarks.figures import Row, Run, alternately, percentiles_ms, run_of
from benchmarks.harness import Bench
from benchmarks.senders import Asset, Mqtt, Rest, Sender, WebSocket
from cli.local.home import free_port
from cli.local.mosquitto import MOSQUITTO
from core.process import allow_open_files

FRAMES = "analytics_intake.telemetry_frames"
_TRANSPORTS: dict[str, type[Sender]] = {"MQTT": Mqtt, "WebSocket": WebSocket, "REST": Rest}
_FRAMES_PER_SECOND = 20_000
# By the number of assets: frames in a burst, and above the ack. One asset replays a backlog; many are live.
_PACES = {1: (500, 4000), 500: (10, 20)}


def run(bench: Bench) -> None:
    allow_open_files(4096)
    assets = [Asset(bench) for _ in range(max(_PACES))]
    with ExitStack() as exits:
        peer_port = exits.enter_context(_peer_with_broker(bench)) if bench.options.peer_command else None
        bench.options.figures.start_table()
        for transport, kind in _TRANSPORTS.items():
            for count in _PACES:
                if bench.wants(name := f"{transport}, {count} asset{'s' * (count > 1)}"):
                    ports = [None, peer_port] if peer_port and kind is Mqtt else [None]
                    contenders = [partial(_one_round, bench, kind, assets[:count], port) for port in ports]
                    ours, *peer = alternately(bench.options.rounds, *contenders)
                    bench.options.figures.add(Row(name, ours, bench.floor(FRAMES), *peer))
    if bench.wants("ack"):
        _ack_costs(bench, assets)


@contextmanager
def _peer_with_broker(bench: Bench) -> Iterator[int]:
    """Its broker has no TLS and no access rules."""
    configuration, port = bench.folder / "plain.conf", free_port()
    configuration.write_text(
        f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n"
        "max_queued_messages 500000\nmax_inflight_messages 1000\n"
    )
    with bench.beside("peer's broker", [MOSQUITTO.find(), "-c", configuration], port), bench.peer("mqtt", port):
        yield port


def _one_round(bench: Bench, kind: type[Sender], assets: list[Asset], peer_port: int | None) -> Run:
    (burst, window), table = _PACES[len(assets)], "peer.frames" if peer_port else FRAMES
    frames = _FRAMES_PER_SECOND * bench.options.seconds // len(assets)
    port = peer_port or (bench.stack.mqtt_port if kind is Mqtt else bench.stack.port)
    tls = kind is Mqtt and not peer_port
    senders = [kind(asset, port, frames=frames, burst=burst, window=window, tls=tls) for asset in assets]
    bench.empty(table)

    async def fly() -> Run:
        for sender in senders:
            await sender.connect()
        meter, began = bench.meter(peer=peer_port is not None), time.perf_counter()
        await asyncio.wait_for(asyncio.gather(*(sender.fly() for sender in senders)), 30 * bench.options.seconds)
        seconds, waits = time.perf_counter() - began, [wait for sender in senders for wait in sender.waits]
        result = run_of(meter, frames * len(senders), seconds, *percentiles_ms(waits))
        for sender in senders:
            sender.hang_up()
        return result

    result = asyncio.run(fly())
    assert bench.count(table) == frames * len(senders)
    return result


def _ack_costs(bench: Bench, assets: list[Asset]) -> None:
    """The long flights have a ledger row for every frame, as when frames trickle in live."""
    flights = {"frame 1,000": (1, 1000), "frame 1,000,000": (1, 10**6), "frame 1,000,000, behind a hole": (3, 10**6)}
    drones, transport = dict(zip(flights, assets, strict=False)), HttpTransport(bench.stack.url)
    for name, (start, end) in flights.items():
        drones[name].take_off()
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
                {"Authorization": f"Bearer {drone.token}"},
                drone.frame(flights[name][1] + step),
            )
            began = time.perf_counter()
            response = transport.request("POST", DRONE_FRAMES, headers, body)
            times[name].append(time.perf_counter() - began)
            assert response is not None
            assert response.json()["acks"]
    for name, samples in times.items():
        print(f"One frame to its ack over REST, at {name}: {statistics.median(samples) * 1000:.2f} ms")
