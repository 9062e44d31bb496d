"""The mobile protocol: its envelope, its rules and its answer."""
