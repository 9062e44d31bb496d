"""The adapter for ground stations. It needs the `drone` extra."""

from ackord.drone.adapter import Adapter
from ackord.queue import FileKeyStore, KeyringStore

__all__ = ["Adapter", "FileKeyStore", "KeyringStore"]
