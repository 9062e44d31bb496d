"""A queue that outlives its file: whatever the disk does, the worst that a caller sees is `StorageError`."""

import logging
import os
import sqlite3
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from ackord.queue.cipher import WrongKey
from ackord.queue.file import FAULTS, QueueFile, StorageError, delete_set_aside, is_damage, set_aside
from ackord.queue.keys import KeyStore, KeyStoreLocked
from ackord.queue.transaction import Quarantined, Tally, Transaction

log = logging.getLogger("ackord")

T = TypeVar("T")


class Queue:
    def __init__(self, path: str | os.PathLike[str], key_store: KeyStore) -> None:
        self._path, self._key_store = Path(path).expanduser().absolute(), key_store
        self._lock = threading.RLock()
        self._pid = os.getpid()
        self._file: QueueFile | None = None
        self._key: bytes | None = None
        self._closed = self._unlocked = self._must_scrub = False
        # What is still to be counted in the file, which may be unwritable for now.
        self._unqueued: Counter[str] = Counter()
        self._files_set_aside = 0
        for access in (self.read, self.write):  # opens the file, and unlocks it if the key store allows
            with suppress(StorageError):
                access(lambda transaction: None)

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Returns once `work` is on the disk. It may add records, but cannot read any."""
        self.check_open()
        with self._lock:
            try:
                return self._run(work)
            except FAULTS as error:
                if not is_damage(error):
                    raise StorageError(str(error)) from error
            try:
                self._start_afresh("is damaged")
                return self._run(work)
            except FAULTS as error:
                raise StorageError(str(error)) from error

    def read(self, work: Callable[[Transaction], T]) -> T:
        """Like `write`, and it can decrypt, so it needs the key store."""
        if self._key is None:
            try:
                self._key = self._key_store.key()  # outside the lock: a keyring may be asking its user
            except KeyStoreLocked as error:
                raise StorageError(str(error)) from error
        return self.write(work)

    def count_unqueued(self, reason: str, number: int = 1) -> None:
        """Counts events that never became records, in the file as soon as it can be written."""
        with self._lock:
            self._unqueued[reason] += number

    def save_counts(self) -> None:
        with suppress(StorageError):
            self.write(lambda transaction: None)

    def tally(self) -> Tally:
        with self._lock:
            try:
                return self.write(Transaction.tally)
            except StorageError:
                saved = Tally(0, 0, 0, {}, {})
                with suppress(sqlite3.Error):
                    saved = Transaction(self._file).tally() if self._file else saved
                outcomes = dict(Counter(saved.outcomes) + self._unqueued)
                return saved._replace(tracked=saved.tracked + self._unqueued.total(), outcomes=outcomes)

    def quarantined(self) -> list[Quarantined]:
        try:
            return self.read(Transaction.quarantined)
        except StorageError:
            return []

    def scrub(self) -> None:
        """Takes deleted records' bytes out of the WAL, now or as soon as it can, and deletes files set aside."""
        with self._lock, suppress(OSError):
            self._must_scrub = True
            self.save_counts()
            delete_set_aside(self._path)

    def check_open(self) -> None:
        if self._closed:
            raise RuntimeError("The client is closed.")
        if self._pid != os.getpid():
            raise RuntimeError("A client cannot cross a fork. Make one in each process; they may share a queue file.")

    def close(self) -> None:
        with self._lock:
            if not self._closed:
                self.save_counts()
                self._close_file()
                self._closed = True

    def _run(self, work: Callable[[Transaction], T]) -> T:
        if self._file and self._file.sql.in_transaction:
            raise StorageError("The queue was used from within a signal or log handler.")
        file = self._open()
        with file.sql:
            file.sql.execute("BEGIN IMMEDIATE")
            transaction = Transaction(file)
            if self._unqueued:
                transaction.count_unqueued(self._unqueued)
            if self._files_set_aside:
                transaction.count_statistics(files_set_aside=self._files_set_aside)
            result = work(transaction)
        self._unqueued.clear()
        self._files_set_aside = 0
        if self._must_scrub:
            with suppress(sqlite3.Error):
                self._must_scrub = not file.scrub()
        return result

    def _open(self) -> QueueFile:
        if self._file and self._file.was_replaced():
            self._close_file()
        if self._file is None:
            self._file, self._unlocked = QueueFile(self._path, self._key), False
        if self._key is not None and not self._unlocked:
            try:
                self._must_scrub |= self._file.unlock(self._key)
            except WrongKey:
                self._unqueued["key_lost"] += Transaction(self._file).size()[0]
                self._start_afresh("was made with another key")
                return self._open()
            self._unlocked = True
        return self._file

    def _start_afresh(self, why: str) -> None:
        replaced = self._file is not None and self._file.was_replaced()
        self._close_file()
        if not replaced:
            log.error("The queue %s. It is now %s, and a new one begins.", why, set_aside(self._path))
            self._files_set_aside += 1

    def _close_file(self) -> None:
        if self._file:
            self._file.sql.close()
        self._file = None
