"""The client for user and vendor apps."""

from ackord.mobile.client import Client, Recorded
from ackord.queue import FileKeyStore, KeyringStore

__all__ = ["Client", "FileKeyStore", "KeyringStore", "Recorded"]
