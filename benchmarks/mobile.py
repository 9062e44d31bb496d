"""Mobile batches through the default local stack, with every rule on."""

import json
import random
import statistics
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

from ackord.contract.documents import format_time
from ackord.contract.routes import MOBILE_EVENTS
from benchmarks.harness import Bench
from cli.local.home import free_port
from core.schemas import Json

EVENTS = "analytics_intake.mobile_events"
_USERS = 1000
_ROUNDS = 3


def run(bench: Bench) -> None:
    print(f"idle stack: {bench.memory_mb():.0f} MB")
    with ExitStack() as exits:
        targets = {"ackord": (bench.stack.url, EVENTS)}
        if bench.peer_command:
            exits.enter_context(bench.peer("http", port := free_port()))
            targets["peer"] = (f"http://127.0.0.1:{port}", "peer.events")
        for size, connections in ((50, 32), (1, 32), (50, 1)):
            requests = templates(bench, size)
            rates: dict[str, list[float]] = {name: [] for name in targets}
            for url, table in targets.values():
                bench.load(url, requests, table, connections, seconds=2)  # warms up
            for _ in range(_ROUNDS if (size, connections) == (50, 32) else 1):
                for name, (url, table) in targets.items():
                    load = bench.load(url, requests, table, connections)
                    rates[name].append(load.rows_per_second)
                    print(f"{name}, batches of {size}, {connections} connections: {load}")
            if "peer" in rates:
                print(
                    f"  ratio to the peer: {statistics.median(rates['ackord']) / statistics.median(rates['peer']):.2f}"
                )
    print(f"stack after the load: {bench.memory_mb():.0f} MB")


def templates(bench: Bench, size: int) -> list[str]:
    chance, now = random.Random(1), format_time(datetime.now(UTC))
    lines = []
    for number in range(_USERS):
        user = f"user-{number}"
        common = _common_fields(user, now, chance)
        events = [{"event_id": "@", **common, "client_sequence": index, **_action(chance)} for index in range(size)]
        batch = {"batch_id": "@", "application_id": "consumer-app", "sent_at": now, "events": events}
        token = bench.services.tokens.issue("user", user, timedelta(hours=2))
        lines.append(f"{MOBILE_EVENTS['user']}\t{token}\t{json.dumps(batch, separators=(',', ':'))}")
    return lines


def _common_fields(user: str, now: str, chance: random.Random) -> Json:
    return {
        "schema_version": 1,
        "occurred_at": now,
        "timezone_offset_minutes": 60,
        "application_id": "consumer-app",
        "application_session_id": str(uuid.uuid4()),
        "game_session_id": str(uuid.uuid4()),
        "actor": {"type": "user", "id": user},
        "context": {
            "app_version": f"4.{chance.randrange(20)}.0",
            "platform": chance.choice(["android", "ios"]),
            "locale": chance.choice(["en-IN", "de-DE", "pt-BR"]),
            "game_id": f"game-{chance.randrange(30)}",
            "extra": {"ab_group": chance.choice("abc")},
        },
        "consent": {"analytics_allowed": True, "policy_version": "2026-09"},
    }


def _action(chance: random.Random) -> Json:
    number = chance.randrange(100_000)
    objective = {"objective_id": f"clear-{number}-tiles", "duration_ms": number, "score": number // 7, "attempt": 1}
    event_type, payload = chance.choice(
        [
            ("game_objective.completed", objective),
            ("game_objective.completed", objective),
            ("game_session.completed", {"outcome": "won", "duration_ms": number}),
            ("screen.viewed", {"screen_id": f"shop/page-{number % 9}", "previous_screen_id": "home"}),
        ]
    )
    return {"event_type": event_type, "payload": payload}
