"""The queue's SQLite file and its format."""

import glob
import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from ackord.queue.cipher import Cipher, WrongKey

FORMAT_VERSION = 1

_SCHEMA = (
    "CREATE TABLE keys (public BLOB NOT NULL, wrapped_private BLOB)",
    # `tracked` counts all that was ever offered. It also numbers the records, so no id is used twice.
    "CREATE TABLE totals (tracked INTEGER NOT NULL, records INTEGER NOT NULL, bytes INTEGER NOT NULL)",
    "INSERT INTO totals VALUES (0, 0, 0)",
    """CREATE TABLE records (
        id INTEGER PRIMARY KEY, lane BLOB NOT NULL, sequence INTEGER NOT NULL, purgeable INTEGER NOT NULL,
        attempts INTEGER NOT NULL DEFAULT 0, deferred_at REAL, due_at REAL, body BLOB NOT NULL)""",
    "CREATE UNIQUE INDEX records_in_order ON records (lane, sequence)",
    """CREATE TRIGGER record_added AFTER INSERT ON records BEGIN
        UPDATE totals SET tracked = NEW.id, records = records + 1, bytes = bytes + length(NEW.body); END""",
    """CREATE TRIGGER record_removed AFTER DELETE ON records BEGIN
        UPDATE totals SET records = records - 1, bytes = bytes - length(OLD.body); END""",
    "CREATE TABLE counters (name TEXT PRIMARY KEY, value INTEGER NOT NULL) WITHOUT ROWID",
    "CREATE TABLE state (name BLOB PRIMARY KEY, value NOT NULL) WITHOUT ROWID",
    "CREATE TABLE quarantine (id INTEGER PRIMARY KEY, body BLOB NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_BUSY_SECONDS = 10
# Stands in while a key store has been locked ever since the file was made. Anything safer would lose its events.
_NO_KEY_YET = b""


class StorageError(Exception):
    """The disk is full or failing. Clients count the loss; the host app never sees this."""


class QueueTooNew(Exception):
    pass


class Damaged(Exception):
    pass


FAULTS = (sqlite3.Error, OSError, Damaged, UnicodeDecodeError)


class QueueFile:
    def __init__(self, path: Path, key: bytes | None) -> None:
        self._path = path
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):  # opening a file that SQLite has open would drop its locks
            os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
        self._inode = path.stat().st_ino
        self.sql = sqlite3.connect(path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        self.sql.text_factory = bytes.decode  # the default hides a damaged text behind an error of another kind
        try:
            self.sql.execute("PRAGMA page_size = 2048")  # a commit writes three pages, and small ones sync sooner
            self._use_wal()
            self.sql.execute("PRAGMA synchronous = FULL")
            self.sql.execute("PRAGMA secure_delete = ON")
            self.cipher = self._prepare(key)
        except BaseException:
            self.sql.close()
            raise

    def was_replaced(self) -> bool:
        """Another process set it aside, or someone deleted it."""
        try:
            return self._path.stat().st_ino != self._inode
        except FileNotFoundError:
            return True

    def unlock(self, key: bytes) -> bool:
        """True if the file had waited for its first key, and has now been put under this one."""
        (wrapped,) = self.sql.execute("SELECT wrapped_private FROM keys").fetchone()
        with suppress(WrongKey):
            self.cipher.unwrap(wrapped, key)
            return False
        self.cipher.unwrap(wrapped, _NO_KEY_YET)
        self.sql.execute("UPDATE keys SET wrapped_private = ?", [self.cipher.wrap(key)])
        return True

    def scrub(self) -> bool:
        """Empties the WAL, unless another process is reading."""
        self.sql.execute("PRAGMA busy_timeout = 20")
        try:
            return not self.sql.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            self.sql.execute(f"PRAGMA busy_timeout = {_BUSY_SECONDS * 1000}")

    def _use_wal(self) -> None:
        # This one statement does not wait for a busy file by itself.
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            try:
                self.sql.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _prepare(self, key: bytes | None) -> Cipher:
        with self.sql:
            self.sql.execute("BEGIN IMMEDIATE")
            (version,) = self.sql.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise QueueTooNew(
                    f"{self._path} has format {version}, and this version of ackord reads {FORMAT_VERSION}."
                )
            if found := {sql for (sql,) in self.sql.execute("SELECT sql FROM sqlite_master")}:
                if found.isdisjoint(_SCHEMA):
                    raise ValueError(f"{self._path} is another program's database. Give the queue a file of its own.")
                if not found.issuperset(statement for statement in _SCHEMA if statement.startswith("CREATE")):
                    raise Damaged
                try:
                    return Cipher(self.sql.execute("SELECT public FROM keys").fetchone()[0])
                except (TypeError, ValueError):
                    raise Damaged from None
            for statement in _SCHEMA:
                self.sql.execute(statement)
            cipher = Cipher.generate()
            self.sql.execute("INSERT INTO keys VALUES (?, ?)", [cipher.public, cipher.wrap(key or _NO_KEY_YET)])
            return cipher


def is_damage(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    return isinstance(error, Damaged | UnicodeDecodeError) or code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def set_aside(path: Path) -> Path:
    target = path.with_name(f"{path.name}.set-aside-{time.time_ns()}")
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{target}{suffix}")
    return target


def delete_set_aside(path: Path) -> None:
    for file in path.parent.glob(f"{glob.escape(path.name)}.set-aside-*"):
        file.unlink(missing_ok=True)
