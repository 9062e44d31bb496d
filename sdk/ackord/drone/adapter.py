import itertools
import logging
import os
import ssl
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.x509.oid import NameOID

from ackord.contract.documents import format_time
from ackord.contract.limits import MAX_FRAME_BYTES
from ackord.contract.routes import topic
from ackord.delivery import Backoff, Clock, HttpTransport, Transport
from ackord.delivery.client import UploadingClient
from ackord.delivery.sender import Link
from ackord.drone import messages
from ackord.drone.flights import Flights
from ackord.drone.mqtt import MqttLink, tls_context
from ackord.drone.pressure import DECIMATING, DISCARDING, pressure_at
from ackord.drone.publisher import Publisher, Station
from ackord.queue import KeyStore, Queue, StorageError, Transaction

log = logging.getLogger("ackord")

Connect = Callable[[str, ssl.SSLContext, list[str], Callable[[str, bytes], None]], MqttLink]

_LOOK_SECONDS = 0.1
_MAX_FIELDS_BYTES = MAX_FRAME_BYTES - 128


class Adapter(UploadingClient):
    """Keeps each frame on the disk until the platform has committed it."""

    def __init__(
        self,
        url: str,
        mqtt_url: str,
        *,
        credentials: str | os.PathLike[str],
        queue: str | os.PathLike[str],
        key_store: KeyStore,
        max_frames: int = 1_000_000,
        max_bytes: int = 1024**3,
        window: int = 500,
        resend_after: float = 2,
        background: bool = True,
        transport: Transport | None = None,
        connect: Connect = MqttLink,
        clock: Clock | None = None,
    ) -> None:
        """`credentials` is the folder that `ackord asset add` wrote."""
        if min(max_frames, max_bytes, window) <= 0:
            raise ValueError("max_frames, max_bytes and window must be over 0.")
        folder = Path(credentials).expanduser()
        certificate = x509.load_pem_x509_certificate((folder / "cert.pem").read_bytes())
        self.asset_uuid = str(certificate.subject.get_attributes_for_oid(NameOID.COMMON_NAME)[0].value)
        token, tls = (
            (folder / "token").read_text().strip(),
            tls_context(folder / "ca.pem", folder / "cert.pem", folder / "key.pem"),
        )
        self._mqtt = connect(mqtt_url, tls, [topic(self.asset_uuid, "acks")], self._receive)
        backoff, transport = Backoff(resend_after, 16 * resend_after), transport or HttpTransport(url, timeout=10)
        link = Link(Queue(queue, key_store), transport, clock or Clock(), backoff)
        super().__init__(link, 1, background=background)
        self._station = Station(link, self._mqtt, self.asset_uuid, token, window)
        self._bounds = (max_frames, max_bytes)
        self._publishers: dict[str, Publisher] = {}
        self._acks: deque[tuple[str, int]] = deque(maxlen=10_000)
        self._samples = itertools.count()
        self._flight_is_over = False
        self._mqtt.start()
        self._pump.start()

    def record(self, timestamp: datetime | str | None = None, **measurements: Any) -> int | None:
        """Returns the frame's sequence number once it is on the disk, or None if it was dropped and counted.

        It belongs to the current flight, which outlives a restart. If there is none, one begins.
        """
        now = self._link.clock.time()
        moment = datetime.fromisoformat(timestamp) if isinstance(timestamp, str) else timestamp
        if moment is not None and not (isinstance(moment, datetime) and moment.tzinfo):
            raise ValueError("The timestamp must be a datetime with a time zone.")
        fields = messages.frame_fields(
            self.asset_uuid, format_time(moment) if moment else messages.time_text(now), measurements
        )
        if fields is None or len(fields) > _MAX_FIELDS_BYTES:
            log.warning("A frame was not recorded: it is over 64 KiB, or has a value that is no plain number or text.")
            self._queue.count_unqueued("parse_error" if fields is None else "size_limit")
            self._queue.save_counts()
            return None

        def add(transaction: Transaction) -> int | None:
            flights = self._flights(transaction)
            # Before a sequence number is taken, so that a thinner stream has no holes.
            if pressure_at(transaction.size(), self._bounds) in (DECIMATING, DISCARDING) and next(self._samples) % 2:
                transaction.count_unqueued({"decimated": 1})
                return None
            sequence = flights.add_frame(fields, now)
            transaction.trim(*self._bounds, "buffer_overflow")
            return sequence

        try:
            sequence = self._queue.write(add)
        except StorageError as error:
            log.warning("A frame was not recorded: %s.", error)
            self._queue.count_unqueued("storage_error")
            return None
        self._flight_is_over = False
        self._pump.wake()
        return sequence

    def end_flight(self) -> None:
        """The next frame begins a new flight. This one's frames are still delivered."""
        self._flight_is_over = True  # in case the disk will not take it just now
        with suppress(StorageError):
            self._queue.write(self._flights)
            self._flight_is_over = False

    def pressure(self) -> str:
        """normal, elevated, decimating or discarding."""
        tally = self.tally()
        return pressure_at((tally.buffered, tally.buffered_bytes), self._bounds)

    def _before_closing(self) -> None:
        self._mqtt.close()

    def _flights(self, transaction: Transaction) -> Flights:
        flights = Flights(transaction, self.asset_uuid)
        if self._flight_is_over:
            flights.end()
        return flights

    def _receive(self, _: str, payload: bytes) -> None:
        if ack := messages.read_ack(payload):
            self._acks.append(ack)
            self._pump.wake()

    def _deliver(self, eager: bool) -> float | None:
        try:
            return _LOOK_SECONDS if self._send_flights(eager) else None
        except StorageError as error:
            log.warning("The queue cannot be used just now: %s", error)
            return self._link.backoff.cap

    def _send_flights(self, eager: bool) -> bool:
        """Whether any frame is unacknowledged."""
        station, acks = self._station, dict[str | None, int]()
        while self._acks:
            session_uuid, sequence = self._acks.popleft()
            acks[session_uuid] = max(sequence, acks.get(session_uuid, sequence))
        flights = station.with_flights(Flights.unfinished)
        self._publishers = {
            flight.key: self._publishers.get(flight.key) or Publisher(station, flight) for flight in flights
        }
        waiting, pressure = False, pressure_at(self._queue.write(Transaction.size), self._bounds)
        for key, publisher in self._publishers.items():
            if publisher.session_uuid in acks:
                publisher.acknowledge(acks[publisher.session_uuid])
            if not self._pump.may_go_on() or publisher.send(pressure, eager=eager):
                waiting = True
            elif station.with_flights(lambda flights: flights.forget_if_finished(key)):  # noqa: B023 - called at once
                publisher.sign_off(pressure)
        return waiting
