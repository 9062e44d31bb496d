"""Each SDK recording and draining, and how soon the command starts."""

import os
import random
import sqlite3
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from ackord.delivery.client import UploadingClient
from ackord.drone import Adapter
from ackord.events import LevelCompleted
from ackord.game import Tracker
from ackord.mobile import Client
from ackord.queue import FileKeyStore
from benchmarks import traffic
from benchmarks.figures import percentiles_ms
from benchmarks.harness import Bench
from benchmarks.senders import Asset
from core.identity.issued import issue_revocable

_ACKORD = Path(sys.executable).with_name("ackord")
_EVENTS = 20_000
_FRAME_SECONDS = 1 / 60
_COMMANDS = ("--version", "--help", "key", "token user user-1", "catalog show", "status")

Rig = tuple[UploadingClient, Callable[[], object]]


def run(bench: Bench) -> None:
    print("| SDK | Recorded/s | p50 µs | p99 µs | CPU µs | Times a bare insert | Drained/s | CPU µs | MB more |")
    print(f"|---{'|--:' * 8}|")
    for name, rig in {"Mobile": _mobile, "Game": _game, "Drone": _drone}.items():
        if bench.wants(name):
            print(f"| {name} | {' | '.join(_record_and_drain(bench, *rig(bench)))} |", flush=True)
    if bench.wants("Game"):
        _track_in_a_frame_loop(bench)
    for command in filter(bench.wants, _COMMANDS):
        print(f"ackord {command}: {statistics.median(time_command(bench, *command.split()) for _ in range(5)):.2f} s")


def time_command(bench: Bench, *arguments: str, program: str | Path = _ACKORD) -> float:
    began, environment = time.perf_counter(), os.environ | {"ACKORD_HOME": str(bench.stack.home.path)}
    subprocess.run(
        [program, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment, check=True
    )
    return time.perf_counter() - began


def _record_and_drain(bench: Bench, client: UploadingClient, record: Callable[[], object]) -> list[str]:
    """One call in ten is followed by a bare SQLite insert that is just as durable, for the floor."""
    client.set_online(False)
    times, floors, memory, cpu = [], [], psutil.Process().memory_info().rss, time.process_time()
    with closing(sqlite3.connect(bench.folder / f"bare-{id(client)}.db", isolation_level=None)) as bare:
        bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body BLOB)")
        for number in range(_EVENTS):
            times.append(_seconds(record))
            if number % 10 == 0:
                cpu -= time.process_time()
                floors.append(_seconds(partial(bare.execute, "INSERT INTO t VALUES (?)", [os.urandom(600)])))
                cpu += time.process_time()
    client.flush(0)
    recording_cpu, cpu, (p50, p99) = time.process_time() - cpu, time.process_time(), percentiles_ms(times)
    client.set_online(True)
    seconds = _seconds(partial(client.flush, 120))
    draining_cpu, grown = time.process_time() - cpu, psutil.Process().memory_info().rss - memory
    assert client.tally().outcomes == {"sent": _EVENTS}
    client.close()
    recording = [_EVENTS / sum(times), p50 * 1000, p99 * 1000, recording_cpu / _EVENTS * 1e6]
    draining = [_EVENTS / seconds, draining_cpu / _EVENTS * 1e6, max(0, grown) / 1e6]
    ratio = f"{p50 / percentiles_ms(floors)[0]:.2f}"
    return [*(f"{figure:,.0f}" for figure in recording), ratio, *(f"{figure:,.0f}" for figure in draining)]


def _seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def _place(bench: Bench) -> dict[str, Any]:
    return {"queue": bench.folder / f"{time.time_ns()}.db", "key_store": FileKeyStore(bench.folder / "key")}


def _mobile(bench: Bench) -> Rig:
    client = Client(
        bench.stack.url,
        "consumer-app",
        app_version="4.12.0",
        platform="android",
        policy_version="2026-09",
        **_place(bench),
    )
    client.sign_in("user-1", bench.services.tokens.issue("user", "user-1", timedelta(hours=1)))
    client.set_consent(True)
    client.start_game_session()
    events = iter(traffic.mobile_batch("user-1", _EVENTS)["events"])
    return client, lambda: client.record((event := next(events))["event_type"], event["payload"], game_id="darts")


def _game(bench: Bench) -> tuple[Tracker, Callable[[], object]]:
    token = issue_revocable(bench.services.database, bench.services.tokens, "game", traffic.GAME)
    tracker = Tracker(
        bench.stack.url, traffic.GAME, token, player_id=f"p{time.time_ns()}x", max_events=10**5, **_place(bench)
    )
    return tracker, lambda: tracker.track(LevelCompleted(level_id=random.randrange(999), moves_used=20, stars_earned=3))


def _drone(bench: Bench) -> Rig:
    mqtt_url, samples = bench.services.settings.mqtt_url or "", iter([traffic.measurements() for _ in range(_EVENTS)])
    adapter = Adapter(bench.stack.url, mqtt_url, credentials=Asset(bench).folder, **_place(bench))
    return adapter, lambda: adapter.record(**next(samples))


def _track_in_a_frame_loop(bench: Bench) -> None:
    """A game that works for half of each frame and tracks 20 events in it, while a backlog is being sent."""
    (tracker, track), times, delays, backlog = _game(bench), [], [], 60_000
    with tracker:
        tracker.set_online(False)
        for _ in range(backlog):
            track()
        tracker.save()
        tracker.set_online(True)
        for frame in range(300):
            began = time.perf_counter()
            times += [_seconds(track) for _ in range(20)]
            while time.perf_counter() - began < _FRAME_SECONDS / 2:
                pass
            if frame % 10 == 9:
                while tracker.tally().tracked < backlog + len(times):
                    time.sleep(0.002)
                delays.append(time.perf_counter() - began)
            time.sleep(max(0, _FRAME_SECONDS - (time.perf_counter() - began)))
    p99 = percentiles_ms(times)[1] / 1000
    print(f"\ntrack in a 60 Hz loop: p99 {p99 * 1e6:.0f} µs, {p99 / _FRAME_SECONDS:.2%} of a frame; ", end="")
    print(f"on the disk within {max(delays) * 1000:.0f} ms")
