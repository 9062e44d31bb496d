"""Checks an event's content and its payload's schema, and spends little on an event that is rejected either way."""

from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import check_content
from core.schemas import Flaw, Schema
from core.schemas.outline import is_small

_MAX_VALUES_SCANNED = 100
_KEY_LENGTH_PER_VALUE = 32


def flawed_rejection(
    scanned: Any, envelope_flaws: list[Flaw], schema: Schema, payload: Any, payload_name: str
) -> Rejection | None:
    """For an event that breaks a schema. None if it had only nulls for absent fields, which are gone now.

    `scanned` is the part of the event that may hold prohibited content. Where the scan can only choose
    between two rejections, it stops early.
    """
    start = _Start()
    content = check_content(scanned if is_small(scanned) else start.of(scanned))
    payload_flaws = schema.chief_flaws(payload)
    doomed = envelope_flaws or not all(flaw.at_marker for flaw in payload_flaws)
    if start.room <= 0 and not doomed and not (content and content.code is Code.PROHIBITED_CONTENT):
        content = check_content(scanned) or content
    return last_rejection(content, envelope_flaws, payload_flaws, payload_name)


class _Start:
    """Copies the first values of a document."""

    def __init__(self) -> None:
        self.room = _MAX_VALUES_SCANNED

    def of(self, value: Any) -> Any:
        self.room -= 1
        if isinstance(value, dict):
            fields = {}
            for key, child in value.items():
                self.room -= len(key) // _KEY_LENGTH_PER_VALUE
                if self.room <= 0:
                    break
                fields[key] = self.of(child)
            return fields
        if isinstance(value, list):
            items: list[Any] = []
            for child in value:
                if self.room <= 0:
                    return [*items, None]  # so that the first two of many do not look like a pair
                items.append(self.of(child))
            return items
        return value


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
