"""What recording an event costs the app, beside a bare SQLite insert that is just as durable."""

import os
import sqlite3
import statistics
import time
from collections.abc import Callable
from contextlib import closing

from ackord.mobile import Client, FileKeyStore
from ackord.queue import Queue, Transaction
from benchmarks.harness import Bench

_ROUNDS = 2000


def run(bench: Bench) -> None:
    keys = FileKeyStore(bench.folder / "key")
    short, long = _client(bench, "short", keys), _client(bench, "long", keys)
    _record(short)
    body = os.urandom(short.tally().buffered_bytes)

    def fill(transaction: Transaction) -> None:
        for _ in range(100_000):
            transaction.add("a backlog", body)

    with closing(Queue(bench.folder / "long.db", keys)) as queue:
        queue.write(fill)
    with closing(sqlite3.connect(bench.folder / "bare.db", isolation_level=None)) as bare:
        bare.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (body BLOB)")
        medians = interleaved_medians(
            {
                "a bare committed insert": lambda: bare.execute("INSERT INTO t VALUES (?)", [body]),
                "record, from an empty queue": lambda: _record(short),
                "record, with 100,000 queued": lambda: _record(long),
            }
        )
    for name, median in medians.items():
        print(f"{name}: {median * 1e6:.0f} µs, {median / medians['a bare committed insert']:.2f} of the bare insert")
    for client in (short, long):
        client.close(timeout=0)


def interleaved_medians(actions: dict[str, Callable[[], object]]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in actions}
    for _ in range(_ROUNDS):
        for name, action in actions.items():
            start = time.perf_counter()
            action()
            times[name].append(time.perf_counter() - start)
    return {name: statistics.median(samples) for name, samples in times.items()}


def _client(bench: Bench, name: str, keys: FileKeyStore) -> Client:
    client = Client(
        bench.stack.url,
        "consumer-app",
        queue=bench.folder / f"{name}.db",
        key_store=keys,
        app_version="4.12.0",
        platform="android",
        policy_version="2026-09",
        max_events=200_000,
        background=False,
    )
    client.sign_in("user-1", "unused")
    client.set_consent(True)
    client.start_game_session()
    return client


def _record(client: Client) -> None:
    client.record("game_objective.completed", {"objective_id": "clear-9-tiles", "duration_ms": 900}, game_id="darts")
