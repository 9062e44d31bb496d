"""The values that pass from a route, through the rules, to the store."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import Enum
from typing import Any, NamedTuple, TypedDict

import msgspec

from ackord.contract.codes import Rejection


class Ingestion(TypedDict):
    """One arrival of a batch. It is the header of its bundle."""

    protocol: str
    ingestion_id: bytes
    received_at: datetime
    batch_id: str | None
    sent_at: datetime | None
    application_id: str
    actor_type: str
    actor_id: str | None
    vendor_id: str | None


def new_ingestion(protocol: str, application_id: str, actor_type: str) -> Ingestion:
    return Ingestion(
        protocol=protocol,
        ingestion_id=_random_uuid(),
        received_at=datetime.now(UTC),
        batch_id=None,
        sent_at=None,
        application_id=application_id,
        actor_type=actor_type,
        actor_id=None,
        vendor_id=None,
    )


def _random_uuid() -> bytes:
    """Version 4, at a quarter of the cost of the library's object."""
    bits = bytearray(os.urandom(16))
    bits[6], bits[8] = bits[6] & 0x0F | 0x40, bits[8] & 0x3F | 0x80
    return bytes(bits)


class Verdict(msgspec.Struct, gc=False):
    """What the rules make of one event alone. It has a `row` or a `rejection`; the rest is as far as it was legible."""

    label: Any = None  # what the answer calls this event
    event_id: bytes | None = None
    actor_id: str | None = None
    catalog_version: int | None = None
    event_type: str | None = None
    session_id: str | None = None
    occurred_at: datetime | None = None
    row: tuple[Any, ...] | None = None
    rejection: Rejection | None = None
    sequence: int | None = None
    app_version: str | None = None


class Stored(Enum):
    NEW = "stored"
    DUPLICATE = "duplicate"


# For loops over every event: looking a member up on its class takes longer than the rest of a turn.
NEW, DUPLICATE = Stored.NEW, Stored.DUPLICATE

Outcome = Stored | Rejection


class Judged(NamedTuple):
    ingestion: Ingestion
    verdicts: list[Verdict]


@dataclass(frozen=True)
class Protocol:
    """All that the pipeline needs to know about a kind of event."""

    name: str
    # A row's columns, `event_id` first, each with the type that puts it in PostgreSQL's binary form.
    columns: dict[str, str]
    # The outcome for a later occurrence of an id in one batch. None treats it like any other repeat.
    repeat_in_batch: Rejection | None
    identify: Callable[[Ingestion, bytes], Verdict]
    answer: Callable[[Ingestion, list[Verdict], list[Outcome]], bytes | None]
