"""Flights, as the queue keeps them. Every process that shares the queue sees the same.

A sequence above the ack that has no record was discarded, so gaps need no bookkeeping of their own.
"""

import uuid
from typing import NamedTuple

from ackord.delivery.sender import SENT
from ackord.queue import Transaction

FIRST_SEQUENCE = 1


class Flight(NamedTuple):
    key: str  # the local identity: its lane in the queue, and the Idempotency-Key of its session
    started_at: float


class Position(NamedTuple):
    last: int = FIRST_SEQUENCE - 1
    acknowledged: int = FIRST_SEQUENCE - 1


class Flights:
    def __init__(self, transaction: Transaction, asset_uuid: str) -> None:
        self._transaction = transaction
        self._all, self._current = f"flights {asset_uuid}", f"current flight {asset_uuid}"

    def unfinished(self) -> list[Flight]:
        return [Flight(*flight) for flight in self._transaction.get(self._all) or ()]

    def current(self) -> str | None:
        key: str | None = self._transaction.get(self._current)
        return key

    def start(self, now: float) -> str:
        flight = Flight(str(uuid.uuid4()), now)
        self._transaction.put(self._all, [*self.unfinished(), flight])
        self._transaction.put(self._current, flight.key)
        return flight.key

    def end(self) -> None:
        self._transaction.put(self._current, None)

    def position(self, key: str) -> Position:
        return Position(*self._transaction.get(f"position {key}") or ())

    def add_frame(self, fields: bytes, now: float) -> int:
        key = self.current() or self.start(now)
        last, acknowledged = self.position(key)
        self._transaction.add(key, fields, sequence=last + 1)
        self._transaction.put(f"position {key}", Position(last + 1, acknowledged))
        return last + 1

    def acknowledge(self, key: str, sequence: int) -> None:
        last, acknowledged = self.position(key)
        if sequence > acknowledged:
            self._transaction.remove_through(key, sequence, SENT)
            # An ack above our last frame means that this file is an old copy. Those numbers are taken.
            self._transaction.put(f"position {key}", Position(max(last, sequence), sequence))

    def session(self, key: str) -> str | None:
        session_uuid: str | None = self._transaction.get(f"session {key}")
        return session_uuid

    def set_session(self, key: str, session_uuid: str) -> None:
        self._transaction.put(f"session {key}", session_uuid, sealed=True)

    def forget_if_finished(self, key: str) -> bool:
        last, acknowledged = self.position(key)
        if key == self.current() or acknowledged < last:
            return False
        self._transaction.put(self._all, [flight for flight in self.unfinished() if flight.key != key])
        for name in ("position", "session"):
            self._transaction.put(f"{name} {key}", None)
        return True
