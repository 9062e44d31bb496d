"""Why an event that a game tracked was never stored."""

LOSS_REASONS = (
    "buffer_overflow",
    "parse_error",
    "missing_event_id",
    "size_limit",
    "server_reject",
    "storage_error",
    "undecryptable",
    "key_lost",
)
# On purpose, and so no loss.
FILTER_REASONS = ("blocked", "sampled_out", "contains_pii", "prohibited_content")
