"""What a client can do with its queue, all or nothing.

Each record that leaves is counted under a reason, so at any time tracked = buffered + the sum of those counts.

Many records go in, and come out, with one call to SQLite. Each call gives up the GIL, and a busy game thread would
keep it for 5 ms every time.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from ackord.queue.file import QueueFile

_ROWS_PER_STATEMENT = 500
_MAX_QUARANTINED = 500
_MAX_MESSAGE_LENGTH = 300
_UNDECRYPTABLE = "undecryptable"
# Counts of something other than events. They take no part in the balance.
_STATISTIC = "#"


class Record(NamedTuple):
    sequence: int
    id: int
    attempts: int
    body: bytes | None  # None if it does not decrypt
    file: bytes  # ids start again in a file that replaces a damaged one


class Quarantined(NamedTuple):
    """All that is kept of an event that can never be accepted. Its content is gone."""

    event_id: str | None
    event_type: str | None
    code: str
    message: str
    failed_at: float
    attempts: int


class Tally(NamedTuple):
    tracked: int
    buffered: int
    buffered_bytes: int
    outcomes: dict[str, int]
    statistics: dict[str, int]


class Transaction:
    """A lane is a run of records that are sent together and in order: one actor's, or one flight's."""

    def __init__(self, file: QueueFile) -> None:
        self._sql, self._cipher = file.sql, file.cipher

    def add(self, lane: str, *bodies: bytes, sequence: int | None = None, purgeable: bool = False) -> None:
        """Records get consecutive sequences from `sequence` on, or else ones that are merely ascending."""
        place = self.digest(lane)
        for start in range(0, len(bodies), _ROWS_PER_STATEMENT):
            sealed = [self._cipher.seal(body, place) for body in bodies[start : start + _ROWS_PER_STATEMENT]]
            first = None if sequence is None else sequence + start
            self._sql.execute(_insert_statement(len(sealed)), [place, first, purgeable, *sealed])

    def size(self) -> tuple[int, int]:
        """Records and bytes."""
        size: tuple[int, int] = self._sql.execute("SELECT records, bytes FROM totals").fetchone()
        return size

    def trim(self, max_records: int, max_bytes: int, reason: str) -> None:
        """Drops the oldest records until the queue is within its bounds."""
        while (size := self.size())[0] > max_records or (size[0] and size[1] > max_bytes):
            oldest = "id IN (SELECT id FROM records ORDER BY id LIMIT ?)"
            if not self._delete(oldest, [max(1, size[0] - max_records)], reason):
                return

    def read(self, lane: str, limit: int, *, after: int = -1, due_by: float | None = None) -> list[Record]:
        """With `due_by`, leaves out what is deferred. A clock that has gone back strands nothing."""
        place, file = self.digest(lane), self._cipher.public
        (rows,) = self._sql.execute(
            """SELECT group_concat(printf('%d %d %d ', sequence, id, attempts) || hex(body)) FROM (
                   SELECT * FROM records WHERE lane = :lane AND sequence > :after
                       AND (:now IS NULL OR due_at IS NULL OR :now NOT BETWEEN deferred_at AND due_at)
                   ORDER BY sequence LIMIT :limit)""",
            {"lane": place, "after": after, "now": due_by, "limit": limit},
        ).fetchone()
        return sorted(
            Record(int(sequence), int(id_), int(attempts), self._cipher.open(bytes.fromhex(body), place), file)
            for sequence, id_, attempts, body in (row.split(" ") for row in (rows.split(",") if rows else ()))
        )

    def sequences(self, lane: str, limit: int) -> list[int]:
        query = "SELECT sequence FROM records WHERE lane = ? ORDER BY sequence LIMIT ?"
        return [sequence for (sequence,) in self._sql.execute(query, [self.digest(lane), limit])]

    def next_due(self, lane: str) -> float | None:
        """None if the lane is empty."""
        # The first half stops at the first record that was never deferred, so a long queue is not read through.
        query = """SELECT coalesce((SELECT 0 FROM records WHERE lane = :lane AND due_at IS NULL),
                                   (SELECT min(due_at) FROM records WHERE lane = :lane))"""
        due_at: float | None = self._sql.execute(query, {"lane": self.digest(lane)}).fetchone()[0]
        return due_at

    def defer(self, record: Record, now: float, due_at: float) -> None:
        query = "UPDATE records SET attempts = attempts + 1, deferred_at = ?, due_at = ? WHERE id = ?"
        if record.file == self._cipher.public:
            self._sql.execute(query, [now, due_at, record.id])

    def remove(self, records: Iterable[Record], reason: str) -> int:
        """Counts only what was still there: another process or a purge may have been first."""
        ids = [record.id for record in records if record.file == self._cipher.public]
        return self._delete(f"id IN ({','.join('?' * len(ids))})", ids, reason)

    def remove_through(self, lane: str, sequence: int, reason: str) -> int:
        return self._delete("lane = ? AND sequence <= ?", [self.digest(lane), sequence], reason)

    def purge(self, lane: str, reason: str) -> int:
        return self._delete("lane = ? AND purgeable", [self.digest(lane)], reason)

    def quarantine(self, record: Record, note: Quarantined, reason: str) -> None:
        if self.remove([record], reason):
            body = json.dumps(note._replace(code=note.code[:64], message=note.message[:_MAX_MESSAGE_LENGTH])).encode()
            added = self._sql.execute("INSERT INTO quarantine (body) VALUES (?)", [self._cipher.seal(body, b"")])
            self._sql.execute("DELETE FROM quarantine WHERE id <= ? - ?", [added.lastrowid, _MAX_QUARANTINED])

    def quarantine_damaged(self, record: Record, name: str | None, now: float) -> None:
        self.quarantine(record, Quarantined(name, None, _UNDECRYPTABLE, "damaged on the disk", now, 0), _UNDECRYPTABLE)

    def quarantined(self) -> list[Quarantined]:
        bodies = [self._cipher.open(body, b"") for (body,) in self._sql.execute("SELECT body FROM quarantine")]
        return [Quarantined(*json.loads(body)) for body in bodies if body]

    def get(self, name: str) -> Any:
        """A value that `put` stored, or None."""
        place = self.digest(name)
        (value,) = self._sql.execute("SELECT value FROM state WHERE name = ?", [place]).fetchone() or ["null"]
        return json.loads((self._cipher.open(value, place) or "null") if isinstance(value, bytes) else value)

    def put(self, name: str, value: Any, *, sealed: bool = False) -> None:
        """The name is kept only as a digest. A sealed value can be read only while the queue is unlocked."""
        place, text = self.digest(name), json.dumps(value)
        if value is None:
            self._sql.execute("DELETE FROM state WHERE name = ?", [place])
        else:
            stored = self._cipher.seal(text.encode(), place) if sealed else text
            self._sql.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", [place, stored])

    def digest(self, text: str) -> bytes:
        """Stands for `text` in this file, and in no other."""
        return _digest(self._cipher.public, text)

    def count_unqueued(self, reasons: Mapping[str, int]) -> None:
        """Counts events that were offered and never became records."""
        for reason, number in reasons.items():
            self._count(reason, number)
        self._sql.execute("UPDATE totals SET tracked = tracked + ?", [sum(reasons.values())])

    def count_statistics(self, **numbers: int) -> None:
        for name, number in numbers.items():
            self._count(_STATISTIC + name, number)

    def tally(self) -> Tally:
        counts = dict(self._sql.execute("SELECT name, value FROM counters"))
        statistics = {name[1:]: counts.pop(name) for name in list(counts) if name.startswith(_STATISTIC)}
        tracked, records, size = self._sql.execute("SELECT tracked, records, bytes FROM totals").fetchone()
        return Tally(tracked, records, size, counts, statistics)

    def _delete(self, condition: str, parameters: list[Any], reason: str) -> int:
        deleted = self._sql.execute(f"DELETE FROM records WHERE {condition}", parameters).rowcount
        self._count(reason, deleted)
        return deleted

    def _count(self, name: str, number: int) -> None:
        if number:
            query = "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + excluded.value"
            self._sql.execute(query, [name, number])


@lru_cache(maxsize=256)
def _digest(salt: bytes, text: str) -> bytes:
    return hashlib.blake2b(text.encode(), key=salt, digest_size=12).digest()


@lru_cache(maxsize=16)
def _insert_statement(count: int) -> str:
    rows = ",".join(f"({index},?)" for index in range(count))
    return f"""INSERT INTO records (id, lane, sequence, purgeable, body)
               SELECT tracked + 1 + column1, ?, coalesce(?, tracked + 1) + column1, ?, column2
               FROM totals, (VALUES {rows})"""
