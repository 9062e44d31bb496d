"""Chooses the rejection for a mobile or game event that breaks a schema."""

from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import check_content
from core.schemas import Flaw, Schema


def flawed_rejection(
    scanned: Any, envelope_flaws: list[Flaw], schema: Schema, payload: Any, payload_name: str
) -> Rejection | None:
    """For an event that breaks a schema. None if it had only nulls for absent fields, which are gone now.

    `scanned` is the part of the event that may hold prohibited content.
    """
    return last_rejection(check_content(scanned), envelope_flaws, schema.chief_flaws(payload), payload_name)


def last_rejection(
    content: Rejection | None, envelope_flaws: list[Flaw], payload_flaws: list[Flaw], payload_name: str
) -> Rejection | None:
    """Picks by the contract's order: prohibited content, an unknown field, the payload, then anything else."""
    if content and content.code is Code.PROHIBITED_CONTENT:
        return content
    payload_flaws = [flaw._replace(path=(payload_name, *flaw.path)) for flaw in payload_flaws]
    for flaw in (*payload_flaws, *envelope_flaws):
        if flaw.is_unknown_field:
            return Rejection(Code.UNKNOWN_FIELD, flaw.message())
    for flaw in payload_flaws:
        # A NaN breaks a schema only by way of its marker, and `content` names the real cause.
        if not flaw.at_marker:
            return Rejection(Code.INVALID_PAYLOAD, flaw.message())
    return content or (Rejection(Code.INVALID_EVENT, envelope_flaws[0].message()) if envelope_flaws else None)
