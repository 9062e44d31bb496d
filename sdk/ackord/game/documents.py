"""Validates and filters an event document. No I/O, since it runs on the game's thread."""

import hashlib
import json
from collections.abc import Mapping
from enum import Enum
from functools import lru_cache
from typing import Any, NamedTuple, Self

from ackord.contract.documents import compact
from ackord.contract.limits import MAX_GAME_EVENT_BYTES
from ackord.typed import GameEvent, payload_of

Document = GameEvent | Mapping[str, Any] | str | bytes


class Result(Enum):
    OK = "ok"
    INVALID_JSON = "invalid_json"
    MISSING_EVENT_ID = "missing_event_id"
    EVENT_TOO_LARGE = "event_too_large"
    EVENT_BLOCKED = "event_blocked"
    SAMPLED_OUT = "sampled_out"


class Dropped(NamedTuple):
    result: Result
    reason: str


class Filters(NamedTuple):
    blocked: frozenset[int] = frozenset()
    sample_rates: Mapping[int, float] = {}

    @classmethod
    def from_config(cls, config: Any) -> Self | None:
        """None for anything but the server's own answer."""
        try:
            rates = {int(number): float(rate) for number, rate in config["sample_rates"].items()}
            return cls(frozenset(map(int, config["blocked"])), rates)
        except (AttributeError, KeyError, OverflowError, TypeError, ValueError):
            return None


_MAPPINGS = (dict, Mapping)  # dict first, since the abstract check is slow
_INVALID_JSON = Dropped(Result.INVALID_JSON, "parse_error")
_TOO_LARGE = Dropped(Result.EVENT_TOO_LARGE, "size_limit")


def document_of(event: GameEvent) -> dict[str, Any]:
    return {
        "ver": 2,
        "id": event.NUMBER,
        "params": payload_of(event),
        "fill": ["user_id", "session_id", "timestamp"],
        "category": list(event.CATEGORIES),
        "data_types": {"contains_pii": False},
    }


def process(event: Document, filters: Filters, session_id: str) -> bytes | Dropped:
    """Returns the event as the server takes it. What `fill` asks for goes with every call, whether asked or not."""
    document: Any = document_of(event) if isinstance(event, GameEvent) else event
    if isinstance(document, str | bytes):
        if len(document) > 8 * MAX_GAME_EVENT_BYTES:  # too large however it is spelt, and too slow to parse
            return _TOO_LARGE
        try:
            document = json.loads(document.removeprefix("\ufeff") if isinstance(document, str) else document)
        except (ValueError, RecursionError):
            return _INVALID_JSON
    if not isinstance(document, _MAPPINGS):
        return _INVALID_JSON
    number = document.get("id")
    if isinstance(number, float) and number.is_integer():
        number = int(number)
    if not isinstance(number, int) or isinstance(number, bool):
        return Dropped(Result.MISSING_EVENT_ID, "missing_event_id")

    rate = filters.sample_rates.get(number, 1)
    data = {"type": number, "parameters": {} if document.get("params") is None else document["params"]}
    if document.get("category"):
        data["category"] = document["category"]
    if 0 < rate < 1:
        data["sample_rate"] = rate
    written = compact(data)
    if written is None:
        return _INVALID_JSON
    if len(written) > MAX_GAME_EVENT_BYTES:
        return _TOO_LARGE
    if _is_flagged(document.get("data_types")):
        return Dropped(Result.EVENT_BLOCKED, "contains_pii")
    if number in filters.blocked:
        return Dropped(Result.EVENT_BLOCKED, "blocked")
    if rate < 1 and _draw(session_id, number) >= rate:
        return Dropped(Result.SAMPLED_OUT, "sampled_out")
    return written


def _is_flagged(data_types: object) -> bool:
    """Flags that cannot be read count as set."""
    return bool(data_types.get("contains_pii") if isinstance(data_types, _MAPPINGS) else data_types)


@lru_cache(maxsize=256)
def _draw(session_id: str, number: int) -> float:
    """The same for a type throughout a session, so a session has all of that type's events or none."""
    return int.from_bytes(hashlib.blake2b(f"{session_id} {number}".encode(), digest_size=6).digest()) / 2**48
