"""The last checks of an event, which mobile and game events share."""

import re
from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import is_quotable
from ackord.contract.private_values import private_text_kind
from core.catalog.model import EventType
from core.schemas import Flaw

_VERSION = re.compile(r"v?[0-9]{1,4}(\.[0-9]{1,4}){1,3}([-+ .]\(?[a-zA-Z]{0,8}\.?[0-9]{0,4}\)?)?|[0-9]{1,5}")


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


def type_for_the_record(name: Any, known: dict[str, EventType]) -> str | None:
    return name if (isinstance(name, str) and name in known) or is_quotable(name) else None


def version_for_the_record(version: Any) -> str | None:
    """A rejected event's version is kept only if it can be nothing but a version."""
    plain = isinstance(version, str) and _VERSION.fullmatch(version) and not private_text_kind(version)
    return version if plain else None
