"""The names by which processes enqueue, without importing the actors."""

INGEST_QUEUE = "ingest"
# Slow work has workers of its own, since a priority would only order what a worker has already fetched.
JOBS_QUEUE = "jobs"

PING = "ping"
VALIDATE_EVENT = "validate_event"
VALIDATE_CALL = "validate_call"
STORE_EVENTS = "store_events"
VALIDATE_FRAME = "validate_frame"
STORE_FRAMES = "store_frames"
REVIEW_SESSIONS = "review_sessions"
PURGE_EXPIRED = "purge_expired"
MERGE_ACTIVITY = "merge_activity"
