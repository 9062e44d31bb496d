"""Where each kind of client sends."""

MOBILE_EVENTS = {
    "user": "/api/mobile/v1/telemetry/events",
    "vendor_member": "/api/vendor/mobile/v1/telemetry/events",
}

GAME_RPC = "/api/game/v1/rpc"
GAME_CONFIG = "/api/game/v1/config"
GAME_DIAGNOSTICS = "/api/game/v1/diagnostics"

DRONE_SESSIONS = "/api/drone/v1/sessions"
DRONE_FRAMES = "/api/drone/v1/frames"
DRONE_WEBSOCKET = "/api/drone/v1/ws"

# Where events are posted.
INTAKE = frozenset({*MOBILE_EVENTS.values(), GAME_RPC, DRONE_FRAMES})


def topic(asset: str, leaf: str) -> str:
    """`leaf` is frames, status or acks."""
    return f"udai/v1/telemetry/{asset}/{leaf}"
