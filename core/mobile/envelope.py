"""The shape of a mobile event, apart from its payload."""

from ackord.contract.limits import MAX_ID_BYTES, MAX_OFFSET_MINUTES, MAX_SEQUENCE, MIN_OFFSET_MINUTES, OPTIONAL_CONTEXT
from core.schemas import TIME, UUID, Json, Schema, closed_object

SESSION_FIELDS = ("game_session_id", "group_session_id")

_TEXT: Json = {"type": "string", "maxLength": MAX_ID_BYTES}
_NAME = _TEXT | {"minLength": 1}

ENVELOPE = Schema(
    closed_object(
        {
            "event_id": UUID,
            "event_type": {"type": "string"},
            "schema_version": {"type": "integer"},
            "occurred_at": TIME,
            "timezone_offset_minutes": {
                "type": "integer",
                "minimum": MIN_OFFSET_MINUTES,
                "maximum": MAX_OFFSET_MINUTES,
            },
            "application_id": {"type": "string"},
            "application_session_id": UUID,
            **dict.fromkeys(SESSION_FIELDS, UUID),
            "client_sequence": {"type": "integer", "minimum": 0, "maximum": MAX_SEQUENCE},
            "actor": closed_object({"type": {"type": "string"}, "id": {"type": "string"}}),
            "context": closed_object(
                {"app_version": _NAME, "platform": _NAME, **dict.fromkeys(OPTIONAL_CONTEXT, _TEXT)}
                | {"extra": {"type": "object"}},
                optional=(*OPTIONAL_CONTEXT, "extra"),
            ),
            "consent": closed_object(
                {"analytics_allowed": {"type": "boolean"}, "policy_version": _NAME}, optional=("analytics_allowed",)
            ),
            "payload": {"type": "object"},
        },
        optional=("application_id", *SESSION_FIELDS),
    )
)
