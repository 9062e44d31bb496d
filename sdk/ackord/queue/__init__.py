"""The encrypted queue that the mobile, game and drone clients share."""

from ackord.queue.file import QueueTooNew, StorageError
from ackord.queue.keys import FileKeyStore, KeyringStore, KeyStore, KeyStoreLocked
from ackord.queue.queue import Queue
from ackord.queue.transaction import Quarantined, Record, Tally, Transaction

__all__ = [
    "FileKeyStore",
    "KeyStore",
    "KeyStoreLocked",
    "KeyringStore",
    "Quarantined",
    "Queue",
    "QueueTooNew",
    "Record",
    "StorageError",
    "Tally",
    "Transaction",
]
