"""The checks of a batch as a whole. They never look inside an event, except for its application."""

import re
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from marshmallow import Schema, ValidationError, fields, validate

from ackord.contract.codes import RequestCode
from ackord.contract.limits import MAX_BATCH_EVENTS, MAX_CLOCK_SKEW, MAX_ID_BYTES
from core.errors import Refused
from core.mobile.envelope import ENVELOPE
from core.schemas.contracts import Time, Uuid, first_problem, load_flat
from core.wire import WrongShape, items_of, list_start, parse, split

_COUNT_RULE = f"must be a list of 1 to {MAX_BATCH_EVENTS} events"


class BatchSchema(Schema):
    batch_id = Uuid(required=True)
    application_id = fields.String(required=True, validate=validate.Length(1, MAX_ID_BYTES))
    sent_at = Time(required=True)
    events = fields.Raw(
        required=True,
        validate=validate.Length(1, MAX_BATCH_EVENTS, error=_COUNT_RULE),
        metadata={"type": "array", "items": ENVELOPE.document, "minItems": 1, "maxItems": MAX_BATCH_EVENTS},
    )


class Batch(NamedTuple):
    batch_id: str
    application_id: str
    sent_at: datetime
    events: list[bytes]


class _Application(msgspec.Struct, gc=False):
    application_id: msgspec.Raw = msgspec.Raw()


_SCHEMA = BatchSchema()
_HEAD = ("batch_id", "application_id", "sent_at")
_EVENTS = list_start(MAX_BATCH_EVENTS + 1)
_OUTLINE: msgspec.json.Decoder[Any] = msgspec.json.Decoder(
    msgspec.defstruct(
        "Outline",
        [
            *((name, msgspec.Raw, msgspec.Raw()) for name in _HEAD),
            ("events", _EVENTS, msgspec.field(default_factory=_EVENTS)),
        ],
    )
)
_APPLICATION_ID = re.compile(rb'"application_id"\s*+:\s*+"[^"]{0,256}+"')
_application_of = msgspec.json.Decoder(_Application).decode


def read_batch(body: bytes) -> Batch:
    try:
        outline = split(body, _OUTLINE)
        given = {name: parse(raw) for name in _HEAD if (raw := getattr(outline, name))}
        events = items_of(outline.events)
        batch: dict[str, Any] = load_flat(_SCHEMA, given | {"events": events})
    except WrongShape:
        raise Refused(RequestCode.INVALID_BATCH, f"The batch must be an object, and events {_COUNT_RULE}.") from None
    except ValidationError as error:
        raise Refused(RequestCode.INVALID_BATCH, first_problem(error)) from None
    if _may_name_two_applications(body):
        # An id that is not even text is that one event's flaw.
        for spelling in {bytes(_application_of(event).application_id) for event in events if event.startswith(b"{")}:
            if spelling.startswith(b'"') and parse(spelling) != batch["application_id"]:
                raise Refused(RequestCode.MIXED_APPLICATIONS, "An event's application_id differs from the batch's.")
    return Batch(batch["batch_id"], batch["application_id"], batch["sent_at"], events)


def _may_name_two_applications(body: bytes) -> bool:
    """Spares a second reading of every event. With no escapes in it, a body's text says exactly what it means."""
    first = _APPLICATION_ID.search(body)
    return first is None or b"\\" in body or body.count(first[0]) != body.count(b'"application_id"')


def check_clock(batch: Batch, now: datetime) -> None:
    if batch.sent_at - now > MAX_CLOCK_SKEW:
        raise Refused(RequestCode.CLOCK_SKEW, "sent_at is over 5 minutes ahead of the server's time.")
