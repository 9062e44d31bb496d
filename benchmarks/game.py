"""The game route beside the mobile one, and what `track` costs a game's thread."""

import json
import random
import statistics
import time

from ackord.contract.routes import GAME_RPC
from ackord.events import LevelCompleted
from ackord.game import FileKeyStore, Tracker
from benchmarks import mobile
from benchmarks.harness import Bench
from core.identity.issued import issue_revocable

EVENTS = "analytics_intake.game_events"
_APP_ID = "com.example.game"
_FRAME_SECONDS = 1 / 60


def run(bench: Bench) -> None:
    loads = {
        "mobile, batches of 50": (mobile.templates(bench, 50), mobile.EVENTS),
        "game, batches of 50": (templates(bench, 50), EVENTS),
        "game, batches of 100": (templates(bench, 100), EVENTS),
    }
    for name, (requests, table) in loads.items():
        bench.load(bench.stack.url, requests, table, 32, seconds=2)
        print(f"{name}, 32 connections: {bench.load(bench.stack.url, requests, table, 32)}")
    _track(bench)


def templates(bench: Bench, size: int) -> list[str]:
    chance, token, lines = random.Random(1), _token(bench), []
    for player in range(1000):
        calls = []
        for counter in range(size):
            parameters = {"level_id": chance.randrange(999), "moves_used": chance.randrange(60), "stars_earned": 2}
            event = {"type": 1001, "parameters": parameters | {"boosters_used": ["hammer"]}, "category": ["gameplay"]}
            params = [_APP_ID, 1, 1_800_000_000_000 + counter, "$", counter, f"player-{player}", event]
            calls.append({"jsonrpc": "2.0", "method": "tracking", "params": params, "id": counter})
        lines.append(f"{GAME_RPC}\t{token}\t{json.dumps(calls, separators=(',', ':'))}")
    return lines


def _token(bench: Bench) -> str:
    return issue_revocable(bench.services.database, bench.services.tokens, "game", _APP_ID)


def _track(bench: Bench) -> None:
    """A game that works for half of each frame and tracks 20 events in it, while a backlog is being sent."""
    keys, times, delays = FileKeyStore(bench.folder / "key"), [], []
    queue = bench.folder / "game.db"
    with Tracker(
        bench.stack.url, _APP_ID, _token(bench), player_id="p", queue=queue, key_store=keys, max_events=10**5
    ) as tracker:
        tracker.set_online(False)
        for level in range(60_000):
            tracker.track(LevelCompleted(level_id=level, moves_used=20, stars_earned=3))
        tracker.save()
        tracker.set_online(True)
        for frame in range(300):
            began = time.perf_counter()
            for _ in range(20):
                event, start = LevelCompleted(level_id=frame, moves_used=20, stars_earned=3), time.perf_counter()
                tracker.track(event)
                times.append(time.perf_counter() - start)
            while time.perf_counter() - began < _FRAME_SECONDS / 2:
                pass
            if frame % 10 == 9:
                while tracker.tally().tracked < 60_000 + len(times):
                    time.sleep(0.002)
                delays.append(time.perf_counter() - began)
            time.sleep(max(0, _FRAME_SECONDS - (time.perf_counter() - began)))
        left = tracker.tally().buffered
    p50, p99 = statistics.median(times), statistics.quantiles(times, n=100)[98]
    print(f"track: p50 {p50 * 1e6:.0f} µs, p99 {p99 * 1e6:.0f} µs, {p99 / _FRAME_SECONDS:.2%} of a 60 Hz frame")
    print(f"on the disk within {max(delays) * 1000:.0f} ms; the sender still had {left:,} events to send")
