"""The three kinds of stored data, and how to select from them."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core.errors import AckordError
from core.schemas import is_uuid


@dataclass(frozen=True)
class Dataset:
    name: str
    route: str
    table: str
    key: tuple[str, ...]
    occurred_at: str
    is_actor: str


_FLIGHTS_OF = "session_uuid IN (SELECT session_uuid FROM analytics_intake.flight_sessions WHERE asset_uuid = %(actor)s)"

EVENTS = Dataset(
    "events", "mobile", "analytics_intake.mobile_events", ("event_id",), "occurred_at", "actor_id = %(actor)s"
)
GAME_EVENTS = Dataset(
    "game-events",
    "game",
    "analytics_intake.game_events",
    ("event_id",),
    # A device's timestamp may be any number, and not every number is a time.
    "to_timestamp(least(greatest(timestamp_ms, 0), 2e14) / 1000.0)",
    "actor_id = %(actor)s",
)
FRAMES = Dataset(
    "frames",
    "drone",
    "analytics_intake.telemetry_frames",
    ("session_uuid", "sequence_number"),
    "timestamp",
    _FLIGHTS_OF,
)
DATASETS = {dataset.name: dataset for dataset in (EVENTS, GAME_EVENTS, FRAMES)}


@dataclass(frozen=True)
class Selection:
    dataset: Dataset
    actor: str | None = None
    event_type: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    by_device_time: bool = False

    def __post_init__(self) -> None:
        if self.since and self.until and self.since >= self.until:
            raise AckordError("--since must be before --until.")
        if self.dataset is FRAMES and self.event_type:
            raise AckordError("Frames have no type.")
        if self.dataset is FRAMES and self.actor and not is_uuid(self.actor):
            raise AckordError("For frames, --actor is an asset's UUID.")

    def condition(self) -> tuple[str, dict[str, Any]]:
        time = self.dataset.occurred_at if self.by_device_time else "received_at"
        by_number = self.dataset is GAME_EVENTS and (self.event_type or "").isdecimal()
        parts = {
            "actor": self.dataset.is_actor,
            "event_type": "type_number::text = %(event_type)s" if by_number else "event_type = %(event_type)s",
            "since": f"{time} >= %(since)s",
            "until": f"{time} < %(until)s",
        }
        values = {name: value for name in parts if (value := getattr(self, name)) is not None}
        return " AND ".join(parts[name] for name in values) or "true", values
