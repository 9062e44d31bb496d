"""Builds the events of one application session. No I/O."""

import json
import uuid
from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from ackord.contract.codes import Code, Rejection
from ackord.contract.content import check_written
from ackord.contract.documents import compact
from ackord.contract.limits import MAX_EXTRA_BYTES, MAX_PAYLOAD_BYTES, OPTIONAL_CONTEXT, SCHEMA_VERSION

_CONTEXT_FIELDS = frozenset({"app_version", "platform", "extra", *OPTIONAL_CONTEXT})
_NOT_JSON = Rejection(Code.INVALID_EVENT, "the event holds NaN, infinity or an object that is not JSON")

Json = Mapping[str, Any]


def check_context(context: Json) -> None:
    if not context.keys() <= _CONTEXT_FIELDS:
        unknown = ", ".join(sorted(context.keys() - _CONTEXT_FIELDS))
        raise TypeError(f"Not a context field: {unknown}. Use one of {', '.join(sorted(_CONTEXT_FIELDS))}.")


def screen(payload: Json, context: Json) -> bytes | Rejection:
    """Applies the rules that need no catalog. Returns the two as JSON members."""
    payload_json, context_json = compact(payload), compact(context)
    if payload_json is None or context_json is None:
        return _NOT_JSON
    if len(payload_json) > MAX_PAYLOAD_BYTES:
        return Rejection(Code.PAYLOAD_TOO_LARGE, f"payload is over {MAX_PAYLOAD_BYTES} bytes")
    if len(context_json) > MAX_EXTRA_BYTES and len(compact(context.get("extra")) or b"") > MAX_EXTRA_BYTES:
        return Rejection(Code.EXTRA_TOO_LARGE, f"context.extra is over {MAX_EXTRA_BYTES} bytes")
    problem = _check_context_content(context_json) or check_written(payload_json, "payload")
    return problem or b'"context":%s,"payload":%s' % (context_json, payload_json)


@lru_cache(maxsize=64)
def _check_context_content(context_json: bytes) -> Rejection | None:
    return check_written(context_json, "context")


class EventFactory:
    """A session never outlives its process, so no two processes can use one sequence number."""

    def __init__(self, application_id: str, actor_type: str, actor_id: str, context: Json, policy_version: str) -> None:
        self.actor_type, self.context = actor_type, context
        self.sequence = 0
        self._sessions = ""
        constant = {
            "schema_version": SCHEMA_VERSION,
            "application_id": application_id,
            "application_session_id": str(uuid.uuid4()),
            "actor": {"type": actor_type, "id": actor_id},
        }
        self._constant = json.dumps(constant, separators=(",", ":"))[1:-1]
        self._policy_version = json.dumps(policy_version)

    def set_game_session(self, game_session_id: str | None, group_session_id: str | None) -> None:
        ids = {"game_session_id": game_session_id, "group_session_id": group_session_id}
        self._sessions = "".join(f'"{name}":"{id_}",' for name, id_ in ids.items() if id_)

    def build(self, event_id: str, event_type: str, now: float, analytics_allowed: bool, members: bytes) -> bytes:
        moment = datetime.fromtimestamp(now).astimezone()
        offset = (moment.utcoffset() or timedelta()) // timedelta(minutes=1)
        allowed = "true" if analytics_allowed else "false"
        envelope = (
            f'"event_id":"{event_id}","event_type":{json.dumps(event_type)},{self._constant},{self._sessions}'
            f'"occurred_at":"{moment.isoformat(timespec="milliseconds")}","timezone_offset_minutes":{offset},'
            f'"client_sequence":{self.sequence},'
            f'"consent":{{"analytics_allowed":{allowed},"policy_version":{self._policy_version}}}'
        )
        return b"{%s,%s}" % (envelope.encode(), members)
