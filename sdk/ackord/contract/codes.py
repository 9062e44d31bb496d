"""Why a request or an event was refused. One code serves the answer, the tables, the metrics and the logs."""

from enum import StrEnum
from typing import NamedTuple, Self


class RequestCode(StrEnum):
    """Why a whole request was refused. The client keeps its events."""

    status: int
    advice: str

    def __new__(cls, code: str, status: int = 400, advice: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.status, member.advice = code, status, advice
        return member

    MALFORMED_REQUEST = "malformed_request", 400, "Send UTF-8 JSON, plain or gzipped."
    INVALID_BATCH = "invalid_batch", 400, "Correct the field that the message names; send 1 to 50 events."
    MIXED_APPLICATIONS = "mixed_applications", 400, "Send each application's events in a batch of their own."
    CLOCK_SKEW = "clock_skew", 400, "Take the clock from `server_time` and send again."
    INVALID_REQUEST = "invalid_request", 400, "Correct the parameter or field that the message names."
    UNAUTHENTICATED = "unauthenticated", 401, "Get a fresh token and send again."
    WRONG_ROUTE = "wrong_route", 403, "Use the route for this kind of token."
    APPLICATION_NOT_ALLOWED = "application_not_allowed", 403, "Add the application to the catalog."
    MEMBERSHIP_INACTIVE = "membership_inactive", 403, "Add the member with `ackord member add`."
    FORBIDDEN = "forbidden", 403, "Use an operator token that is not limited to an organisation."
    NOT_FOUND = "not_found", 404, "Check the path."
    METHOD_NOT_ALLOWED = "method_not_allowed", 405, "Use a method from the `Allow` header."
    IDEMPOTENCY_CONFLICT = "idempotency_conflict", 409, "Send the first sequence number that the key was made with."
    REQUEST_TOO_LARGE = "request_too_large", 413, "Halve the batch and send again."
    RATE_LIMITED = "rate_limited", 429, "Wait for `Retry-After` seconds and send again."
    UNAVAILABLE = "unavailable", 503, "Wait for `Retry-After` seconds and send again."

    @property
    def retryable(self) -> bool:
        return self in (RequestCode.CLOCK_SKEW, RequestCode.RATE_LIMITED, RequestCode.UNAVAILABLE)


class Code(StrEnum):
    """Why one event was rejected, in the order of the checks."""

    advice: str

    def __new__(cls, code: str, advice: str = "") -> Self:
        member = str.__new__(cls, code)
        member._value_, member.advice = code, advice
        return member

    DUPLICATE_IN_BATCH = "duplicate_in_batch", "Give each event its own id, and send it once in a batch."
    UNSUPPORTED_SCHEMA_VERSION = "unsupported_schema_version", "Send `schema_version` 1."
    UNKNOWN_EVENT_TYPE = "unknown_event_type", "Correct the type, or add it to the catalog and push that."
    ACTOR_MISMATCH = "actor_mismatch", "Send an event with the token of the person who produced it."
    EVENT_NOT_ALLOWED = "event_not_allowed", "List the application under this type in the catalog."
    TIMESTAMP_IN_FUTURE = "timestamp_in_future", "The device's clock is fast. Send the event again later."
    TIMESTAMP_IMPLAUSIBLE = "timestamp_implausible", "Format times in the Gregorian calendar, with a fixed locale."
    TIMESTAMP_TOO_OLD = "timestamp_too_old", "Upload within 30 days, and check the device's clock."
    MISSING_CONTEXT = "missing_context", "Add the field that the message names."
    VENDOR_MISMATCH = "vendor_mismatch", "Set `context.vendor_id` to the member's own vendor."
    CONSENT_REQUIRED = "consent_required", "Record this type only while the user allows analytics."
    PAYLOAD_TOO_LARGE = "payload_too_large", "Keep a mobile payload within 32 KiB and a game event within 64 KiB."
    EXTRA_TOO_LARGE = "extra_too_large", "Keep `context.extra` within 8 KiB."
    PROHIBITED_CONTENT = "prohibited_content", "Remove the personal data or credential, or rename the field."
    UNKNOWN_FIELD = "unknown_field", "Correct the field's name, or add it to the catalog and push that."
    INVALID_PAYLOAD = "invalid_payload", "Make the payload match the type's schema in the catalog."
    INVALID_EVENT = "invalid_event", "Correct the field that the message names."
    SUBJECT_ERASED = "subject_erased", "Nothing: this person's data was erased."
    ID_CONFLICT = "id_conflict", "Make each event id a fresh random UUID."
    TEMPORARILY_UNAVAILABLE = "temporarily_unavailable", "Send it again later. The worker's log has the fault."

    @property
    def retryable(self) -> bool:
        return self in (Code.TIMESTAMP_IN_FUTURE, Code.TEMPORARILY_UNAVAILABLE)


class Rejection(NamedTuple):
    """The message names a field and a rule, never a submitted value."""

    code: Code
    message: str
