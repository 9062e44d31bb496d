"""Valid events and batches, to be spoilt by the tests."""

import copy
import json
import re
import uuid
from datetime import UTC, datetime, timedelta

APPLICATIONS = {"user": "consumer-app", "vendor_member": "vendor-app"}
ABSENT = object()


def new_id(prefix="user"):
    return f"{prefix}-{uuid.uuid4().hex[:12]}x"


def moment(**offset):
    return (datetime.now(UTC) + timedelta(**offset)).isoformat(timespec="milliseconds")


def verbatim(text):
    """A value that `dump` writes as given."""
    return f"<<{text}>>"


def dump(value):
    return re.sub(r'"<<(.*?)>>"', lambda match: json.loads(f'"{match[1]}"'), json.dumps(value)).encode()


def changed(document, changes):
    """Keys are paths, with `__` between the levels."""
    document = copy.deepcopy(document)
    for path, value in changes.items():
        *parents, name = path.split("__")
        place = document
        for parent in parents:
            place = place.setdefault(parent, {})
        if value is ABSENT:
            place.pop(name)
        else:
            place[name] = value
    return document


def user_event(user="user-1", /, **changes):
    event = {
        "event_id": str(uuid.uuid4()),
        "event_type": "game_objective.completed",
        "schema_version": 1,
        "occurred_at": moment(),
        "timezone_offset_minutes": 60,
        "application_session_id": str(uuid.uuid4()),
        "game_session_id": str(uuid.uuid4()),
        "client_sequence": 0,
        "actor": {"type": "user", "id": user},
        "context": {"app_version": "2.1.0", "platform": "ios", "game_id": "darts"},
        "consent": {"analytics_allowed": True, "policy_version": "p3"},
        "payload": {"objective_id": "bullseye", "duration_ms": 900},
    }
    return changed(event, changes)


def vendor_event(member="member-1", vendor="vendor-1", /, **changes):
    event = user_event(
        event_type="redemption.approved",
        game_session_id=ABSENT,
        actor={"type": "vendor_member", "id": member},
        context={"app_version": "2.1.0", "platform": "ios", "vendor_id": vendor},
        consent={"policy_version": "p3"},
        payload={"redemption_id": "r-1", "offer_id": "free-coffee"},
    )
    return changed(event, changes)


def batch(events, principal_type="user", /, **changes):
    whole = {"batch_id": str(uuid.uuid4()), "application_id": APPLICATIONS[principal_type], "sent_at": moment()}
    return changed(whole, changes) | ({} if "events" in changes else {"events": events})


def nested(depth):
    return verbatim("[" * depth + "]" * depth)


GAME = "com.example.game"


def call(player="player-1", counter=0, /, call_id=1, session="session-1", timestamp=1_800_000_000_000, **changes):
    """`changes` go to the event. With `call_id=ABSENT` it is a notification."""
    event = changed({"type": 1000, "parameters": {"level_id": 3, "difficulty": "hard"}}, changes)
    whole = {"jsonrpc": "2.0", "method": "tracking", "params": [GAME, 1, timestamp, session, counter, player, event]}
    return whole if call_id is ABSENT else whole | {"id": call_id}
