"""The `ackord` command."""
