"""The client for games. Typed builders for the built-in events are in `ackord.events`."""

from ackord.game.documents import Result, document_of
from ackord.game.tracker import Tracker
from ackord.queue import FileKeyStore, KeyringStore

__all__ = ["FileKeyStore", "KeyringStore", "Result", "Tracker", "document_of"]
