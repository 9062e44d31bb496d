"""The numbers and names that clients and the server agree on."""

from datetime import timedelta

SCHEMA_VERSION = 1

MAX_BATCH_EVENTS = 50
MAX_BATCH_BYTES = 4 * 1024 * 1024
MAX_PAYLOAD_BYTES = 32 * 1024
MAX_EXTRA_BYTES = 8 * 1024

MAX_GAME_CALLS = 1000
MAX_GAME_BATCH_BYTES = 8 * 1024 * 1024
MAX_GAME_EVENT_BYTES = 64 * 1024

MAX_FRAMES_PER_REQUEST = 1000
MAX_FRAME_BYTES = 64 * 1024

MAX_NESTING = 32
MAX_ID_BYTES = 256
MAX_SEQUENCE = 2**63 - 1
MIN_OFFSET_MINUTES = -720
MAX_OFFSET_MINUTES = 840

MAX_CLOCK_SKEW = timedelta(minutes=5)
MAX_EVENT_AGE = timedelta(days=30)

OPTIONAL_CONTEXT = (
    "locale",
    "os_version",
    "device_model",
    "game_id",
    "venue_id",
    "vendor_id",
    "offer_id",
    "campaign_id",
)
