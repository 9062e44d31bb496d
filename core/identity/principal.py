from dataclasses import dataclass

from ackord.contract.limits import MAX_ID_BYTES
from ackord.contract.private_values import contact_kind

USER = "user"
VENDOR_MEMBER = "vendor_member"
GAME = "game"
ASSET = "asset"
OPERATOR = "operator"
# Not a principal: a game's token speaks for all its players.
PLAYER = "player"


@dataclass(frozen=True, slots=True)
class TelemetryPrincipal:
    type: str
    id: str
    vendor_id: str | None = None
    organisation: str | None = None


def opaque_id_problem(value: object) -> str | None:
    """Why `value` cannot name a person or a thing in the tables, as the end of a sentence."""
    if not isinstance(value, str) or not value or not value.isprintable():
        return "must be printable text"
    if len(value.encode()) > MAX_ID_BYTES:
        return f"must be at most {MAX_ID_BYTES} bytes"
    if kind := contact_kind(value):
        return f"is {kind}; choose an opaque id"
    return None
