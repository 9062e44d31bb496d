"""Where each kind of client sends."""

MOBILE_EVENTS = {
    "user": "/api/mobile/v1/telemetry/events",
    "vendor_member": "/api/vendor/mobile/v1/telemetry/events",
}

GAME_RPC = "/api/game/v1/rpc"
GAME_CONFIG = "/api/game/v1/config"
GAME_DIAGNOSTICS = "/api/game/v1/diagnostics"
