"""Applications and event types, as data."""
