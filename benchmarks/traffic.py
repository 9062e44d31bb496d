"""What apps and games send. Every run draws new values, so nothing can be tuned to them."""

import random
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from ackord.contract.documents import format_time
from benchmarks.wrk import FRESH
from core.schemas import Json

GAME = "com.example.game"
LARGE_TYPE = "replay.saved"
LARGE_TYPE_ENTRY = f"""
  {LARGE_TYPE}:
    applications: [consumer-app]
    payload:
      properties:
        summary: {{type: string}}
        moves:
          type: array
          items: {{properties: {{at_ms: {{type: integer}}, piece: {{type: string}}, speed: {{type: number}}}}}}
"""

_WORDS = ("amber", "bridge", "castle", "dragon", "ember", "forest", "gate", "harbour", "island", "knight", "north")

Change = Callable[[Json], None]


def fresh_id() -> str:
    return str(uuid.uuid4())[: -len(FRESH)] + FRESH


def mobile_batch(user: str, size: int, change: Change = lambda event: None) -> Json:
    now, first = datetime.now(UTC), random.randrange(5000)
    session = {
        "schema_version": 1,
        "timezone_offset_minutes": random.choice([-300, 60, 330]),
        "application_id": "consumer-app",
        "application_session_id": fresh_id(),
        "game_session_id": fresh_id(),
        "actor": {"type": "user", "id": user},
        "context": {
            "app_version": f"4.{random.randrange(20)}.{random.randrange(4)}",
            "platform": random.choice(["android", "ios"]),
            "locale": random.choice(["en-IN", "de-DE", "pt-BR", "ja-JP"]),
            "game_id": _slug(),
            "extra": {"ab_group": random.choice("abc")},
        },
        "consent": {"analytics_allowed": True, "policy_version": "2026-09"},
    }
    events = []
    for index in range(size):
        occurred_at = format_time(now - timedelta(seconds=random.uniform(0, 600)))
        event = {"event_id": fresh_id(), "occurred_at": occurred_at, "client_sequence": first + index}
        change(event := event | session | _action())
        events.append(event)
    return {"batch_id": fresh_id(), "application_id": "consumer-app", "sent_at": format_time(now), "events": events}


def repeat_half(event: Json) -> None:
    if event["client_sequence"] % 2:
        event["event_id"] = str(uuid.uuid4())


def spoil_half(event: Json) -> None:
    if event["client_sequence"] % 2:
        event |= random.choice(
            [
                {"consent": event["consent"] | {"analytics_allowed": False}},
                {"occurred_at": "2020-01-01T00:00:00Z"},
                {"payload": event["payload"] | {"colour": _slug()}},
                {"context": event["context"] | {"extra": {"reply_to": f"{_slug()}@example.org"}}},
            ]
        )


def enlarge(event: Json) -> None:
    """About 30 KiB: half of it prose, and half small objects."""
    moves = [
        {"at_ms": random.randrange(10**6), "piece": _slug(), "speed": round(random.random() * 9, 2)} for _ in range(260)
    ]
    event |= {
        "event_type": LARGE_TYPE,
        "payload": {"summary": " ".join(random.choices(_WORDS, k=2200)), "moves": moves},
    }


def game_calls(player: str, size: int) -> list[Json]:
    session, calls = fresh_id(), []
    for counter in range(size):
        level = {"level_id": random.randrange(999)}
        number, parameters = random.choice(
            [
                (1000, level | {"difficulty": random.choice(["easy", "normal", "hard"])}),
                (1001, level | {"moves_used": random.randrange(60), "stars_earned": 2, "boosters_used": [_slug()]}),
                (2000, {"product_id": _slug(), "currency": "EUR", "price": random.randrange(99, 9999) / 100}),
            ]
        )
        event = {"type": number, "parameters": parameters, "category": ["gameplay"]}
        params = [GAME, 1, 1_800_000_000_000 + random.randrange(10**9), session, counter, player, event]
        calls.append({"jsonrpc": "2.0", "method": "tracking", "params": params, "id": counter})
    return calls


def measurements() -> Json:
    numbers = ("altitude_agl", "heading", "roll_deg", "pitch_deg", "yaw_deg", "airspeed_mps", "battery_voltage_v")
    return {
        "latitude": round(47 + random.random(), 7),
        "longitude": round(8 + random.random(), 7),
        **{name: random.randrange(9900) / 100 for name in numbers},
        "gps_fix_type": 3,
        "is_armed": True,
        "flight_mode": "AUTO",
    }


def _slug() -> str:
    return f"{random.choice(_WORDS)}-{random.randrange(1000)}"


def _action() -> Json:
    number = random.randrange(100_000)
    match random.randrange(5):
        case 0:
            event_type, payload = "game_session.completed", {"outcome": "won", "duration_ms": number}
        case 1:
            event_type, payload = "screen.viewed", {"screen_id": f"shop/{_slug()}", "previous_screen_id": "home"}
        case 2:
            event_type, payload = "game.selected", {"source": "search", "position": number % 20}
        case _:
            event_type = "game_objective.completed"
            payload = {"objective_id": _slug(), "duration_ms": number, "score": number // 7, "attempt": 1}
    return {"event_type": event_type, "payload": payload}
