"""Sends one flight: its session first, then a window of frames above the ack, again if the ack stands still.

PUBACK means nothing here, since brokers drop messages after it.
"""

import json
import logging
import uuid
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from ackord.contract.routes import DRONE_SESSIONS, topic
from ackord.delivery.clock import CorrectedClock, Wait
from ackord.delivery.http import gzipped
from ackord.delivery.sender import Link
from ackord.drone import messages
from ackord.drone.flights import FIRST_SEQUENCE, Flight, Flights, Position
from ackord.drone.mqtt import MqttLink
from ackord.queue import Record, Transaction

log = logging.getLogger("ackord")

T = TypeVar("T")

_STATUS_SECONDS = 5
# After this many resends in vain, the platform may have been restored from a backup.
_RESENDS_BEFORE_DOUBT = 3


class Station(NamedTuple):
    """What all of an adapter's flights share."""

    link: Link
    mqtt: MqttLink
    asset_uuid: str
    token: str
    window: int

    def with_flights(self, work: Callable[[Flights], T]) -> T:
        return self.link.queue.read(lambda transaction: work(Flights(transaction, self.asset_uuid)))


class Publisher:
    def __init__(self, station: Station, flight: Flight) -> None:
        self._station, self._flight, self._clock = station, flight, station.link.clock
        self._time = CorrectedClock(self._clock)
        self.session_uuid = station.with_flights(lambda flights: flights.session(flight.key))
        self._position = Position()
        self._sent_through = self._failures = self._connection = 0
        self._platform_has: int | None = None
        self._timer = self._status_timer = Wait()
        self._reported_pressure: str | None = None
        self._damaged: set[int] = set()

    def acknowledge(self, sequence: int) -> None:
        self._platform_has = sequence
        self._station.with_flights(lambda flights: flights.acknowledge(self._flight.key, sequence))

    def send(self, pressure: str, *, eager: bool) -> bool:
        """Does what is due. Returns whether anything is still unacknowledged."""
        earlier = self._position
        self._position = last, acknowledged = self._station.with_flights(lambda f: f.position(self._flight.key))
        if last < FIRST_SEQUENCE:
            return False
        if self.session_uuid is None and (eager or not self._timer.left(self._clock)):
            self._open_session()
        if self.session_uuid is not None and self._station.mqtt.connected:
            reconnected, self._connection = (
                self._connection != self._station.mqtt.connections,
                self._station.mqtt.connections,
            )
            if reconnected or acknowledged > earlier.acknowledged or self._sent_through <= acknowledged:
                self._sent_through = acknowledged if reconnected else max(self._sent_through, acknowledged)
                self._wait(failures=0)
            elif not self._timer.left(self._clock):
                self._sent_through = acknowledged
                self._wait(self._failures + 1)
                if self._failures >= _RESENDS_BEFORE_DOUBT:
                    self._recover()
            self._send_window(self.session_uuid)
            self._send_status(self.session_uuid, pressure)
        return acknowledged < last

    def _open_session(self) -> None:
        station, flight = self._station, self._flight
        # Never in the future, even if the clock was fast when the flight began.
        started_at = messages.time_text(min(flight.started_at, self._time.time()))
        headers, body = gzipped(
            json.dumps({"started_at": started_at, "first_sequence_number": FIRST_SEQUENCE}).encode(), station.token
        )
        response = station.link.transport.request(
            "POST", DRONE_SESSIONS, headers | {"Idempotency-Key": flight.key}, body
        )
        match response and response.json():
            case {"session_uuid": str(session_uuid)} if _is_uuid(session_uuid):
                station.with_flights(lambda flights: flights.set_session(flight.key, session_uuid))
                if self.session_uuid not in (None, session_uuid):
                    self._platform_has = FIRST_SEQUENCE - 1
                self.session_uuid = session_uuid
                return
            case {"server_time": server_time, "error": {"message": str(message)}}:
                self._time.learn(server_time)
                log.warning("The flight has no session yet, and its frames stay queued. %s", message)
        self._wait(self._failures + 1, response.retry_after() if response else 0)

    def _recover(self) -> None:
        """If the platform has lost what it once acknowledged, only a gap can get the flight moving again."""
        self._open_session()
        if self.session_uuid and self._platform_has is not None and self._platform_has < self._position.acknowledged:
            self._send_gap(self.session_uuid, self._platform_has + 1, self._position.acknowledged, "lost_after_ack")

    def _send_window(self, session_uuid: str) -> None:
        station, (last, acknowledged) = self._station, self._position
        top = min(last, acknowledged + station.window)
        if self._sent_through >= top:
            return
        records = station.link.queue.read(lambda transaction: self._read(transaction, top - self._sent_through))
        if not records:
            self._skip_to(session_uuid, last + 1)
        for sequence, _, _, body, _ in records:
            if not self._skip_to(session_uuid, sequence) or sequence > top or body is None:
                return
            if not station.mqtt.publish(
                topic(station.asset_uuid, "frames"), messages.frame(session_uuid, sequence, body)
            ):
                return
            self._sent_through = sequence

    def _skip_to(self, session_uuid: str, sequence: int) -> bool:
        """Declares the sequences before this one that have no record."""
        start, end = self._sent_through + 1, sequence - 1
        if start <= end:
            if not self._send_gap(session_uuid, start, end, "damaged" if start in self._damaged else "queue_overflow"):
                return False
            self._sent_through = end
        return True

    def _read(self, transaction: Transaction, limit: int) -> list[Record]:
        """Empty only if no record lies above what was sent."""
        while True:
            records = transaction.read(self._flight.key, limit, after=self._sent_through)
            if not (damaged := [record for record in records if record.body is None]):
                return records
            for record in damaged:
                self._damaged.add(record.sequence)
                transaction.quarantine_damaged(record, str(record.sequence), self._clock.time())

    def _send_gap(self, session_uuid: str, start: int, end: int, reason: str) -> bool:
        now = messages.time_text(self._clock.time())
        return self._declare(
            "source_gap", session_uuid, from_sequence=start, to_sequence=end, reason=reason, declared_at=now
        )

    def _send_status(self, session_uuid: str, pressure: str) -> None:
        if pressure == self._reported_pressure and self._status_timer.left(self._clock):
            return
        frames, size = self._station.link.queue.write(Transaction.size)
        self._reported_pressure, self._status_timer = pressure, Wait.of(self._clock, _STATUS_SECONDS)
        self._declare(
            "adapter_status",
            session_uuid,
            connection_state="connected",
            last_acknowledged_sequence=self._position.acknowledged,
            queue_depth_frames=frames,
            queue_depth_bytes=size,
            queue_pressure=pressure,
            reported_at=messages.time_text(self._clock.time()),
        )

    def sign_off(self, pressure: str) -> None:
        """A last status, so that the platform stops repeating the ack."""
        if self.session_uuid:
            self._reported_pressure = None
            self._send_status(self.session_uuid, pressure)

    def _declare(self, kind: str, session_uuid: str, **fields: object) -> bool:
        message = messages.declaration(kind, session_uuid, **fields)
        return self._station.mqtt.publish(topic(self._station.asset_uuid, "status"), message)

    def _wait(self, failures: int, at_least: float = 0) -> None:
        self._failures = failures
        seconds = max(min(at_least, 3600), self._station.link.backoff.delay(failures + 1))
        self._timer = Wait.of(self._clock, seconds)


def _is_uuid(text: str) -> bool:
    try:
        return str(uuid.UUID(text)) == text
    except ValueError:
        return False
