"""Where each kind of client sends."""

MOBILE_EVENTS = {
    "user": "/api/mobile/v1/telemetry/events",
    "vendor_member": "/api/vendor/mobile/v1/telemetry/events",
}
