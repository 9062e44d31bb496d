"""Numbered SQL, applied in order by `ackord migrate`."""
