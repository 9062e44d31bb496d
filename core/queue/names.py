"""The names by which processes enqueue, without importing the actors."""

INGEST_QUEUE = "ingest"

PING = "ping"
VALIDATE_EVENT = "validate_event"
STORE_EVENTS = "store_events"
