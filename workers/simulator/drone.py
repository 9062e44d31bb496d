"""A ground station whose drone flies in circles."""

import math
import random
import ssl
import uuid
from collections.abc import Callable

from ackord.drone import Adapter
from ackord.drone.mqtt import MqttLink
from core.drone.assets import add_asset
from core.drone.certificates import Authority
from core.drone.credentials import write_credentials
from core.errors import BadSetting
from workers.simulator.device import Account, Device, Scenario
from workers.simulator.faults import FaultyTransport

ORGANISATION = "simulator"


class LossyLink(MqttLink):
    """A broker that answers PUBACK and drops the message, and that loses acks too."""

    def __init__(
        self, url: str, tls: ssl.SSLContext, topics: list[str], on_message: Callable[[str, bytes], None], loss: float
    ) -> None:
        def receive(topic: str, payload: bytes) -> None:
            if random.random() >= 10 * loss:
                on_message(topic, payload)

        super().__init__(url, tls, topics, receive)
        self._loss = loss

    def publish(self, topic: str, payload: bytes, qos: int = 1) -> bool:
        return random.random() < self._loss or super().publish(topic, payload, qos)


class Drone(Device):
    kind = "drones"

    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        if not (mqtt_url := scenario.services.settings.mqtt_url):
            raise BadSetting("Drones need ACKORD_MQTT_URL.")
        self._mqtt_url, self._asset_uuid = mqtt_url, str(uuid.uuid5(uuid.NAMESPACE_OID, self.name))
        self._authority = Authority.parse(scenario.services.settings.authority)
        self._credentials = scenario.folder / self.name
        self._transport = FaultyTransport(self.url, self.chance, self.fault_rate)
        # One in three has a queue that an offline spell overflows.
        self._capacity = max(10, scenario.events // 5) if scenario.faults and number % 3 == 2 else 10 * scenario.events
        self._flight = 0
        self._frames: dict[tuple[int, int], int] = {}  # by flight and sequence: which sample it was
        self._invalid: set[int] = set()

    def register(self) -> None:
        add_asset(self.scenario.services.database, self._asset_uuid, ORGANISATION)
        write_credentials(self.scenario.services, self._authority, self._asset_uuid, self._credentials)

    def open(self) -> None:
        self._adapter = Adapter(
            self.url,
            self._mqtt_url,
            credentials=self._credentials,
            queue=self.queue_path,
            key_store=self.key_store,
            max_frames=self._capacity,
            resend_after=0.5,
            background=False,
            transport=self._transport,
            connect=self._connect,
        )

    def close(self) -> None:
        self._tally = self._adapter.tally()
        self._adapter.close(timeout=0)

    def produce(self) -> None:
        sample, invalid = self.produced, self.happens(0.02)
        turn, progress = sample / 25, sample / self.scenario.events
        sequence = self._adapter.record(
            latitude=200 if invalid else 47.39 + 0.002 * math.sin(turn) * (0.3 + progress),
            longitude=8.54 + 0.003 * math.cos(turn) * (0.3 + progress),
            altitude_agl=round(120 * math.sin(math.pi * progress) ** 0.5, 1),
            airspeed_mps=math.nan if sample < 5 else 9.5,
            battery_remaining_percent=round(100 - 70 * progress),
            status_text=str(sample),
        )
        if sequence is not None:
            self._frames[self._flight, sequence] = sample
        if invalid:
            self._invalid.add(sample)

    def suffer(self) -> None:
        self.suffer_outages(self._adapter, self._transport, longest=2)
        if not self.scenario.pace and self.happens(0.1) and (self._flight, 1) in self._frames:
            self._adapter.end_flight()
            self._flight += 1

    def deliver(self) -> float | None:
        return self._adapter.deliver_due()

    def backlog(self) -> int:
        return self._adapter.tally().buffered

    def reconcile(self) -> Account:
        database = self.scenario.services.database
        flights = """(SELECT session_uuid, row_number() OVER (ORDER BY started_at) - 1 AS flight
                      FROM analytics_intake.flight_sessions WHERE asset_uuid = %s) AS flights"""
        frames = database.rows(
            f"""SELECT flight, sequence_number, status_text::int
                FROM {flights} JOIN analytics_intake.telemetry_frames USING (session_uuid)""",
            [self._asset_uuid],
        )
        spans = database.rows(
            f"""SELECT flight, from_sequence, to_sequence, disposition
                FROM {flights} JOIN analytics_intake.ingest_ledger USING (session_uuid)""",
            [self._asset_uuid],
        )
        ledger: dict[str, set[int]] = {"stored": set(), "rejected": set(), "abandoned": set()}
        for flight, start, end, disposition in spans:
            ledger[disposition] |= {self._frames.get((flight, sequence), -1) for sequence in range(start, end + 1)}
        samples, stored = set(range(self.produced)), [sample for *_, sample in frames]
        fates = {"quarantined": ledger["rejected"], "declared lost": ledger["abandoned"]}
        fates["discarded"] = samples - set(self._frames.values())
        checks = {
            "a frame is stored under another's sequence": all(self._frames.get(row[:2]) == row[2] for row in frames),
            "the ledger differs from the frames": ledger["stored"] == set(stored),
            "valid frames were rejected": ledger["rejected"] <= self._invalid,
            "more was declared lost than overflowed": len(ledger["abandoned"])
            <= self._tally.outcomes.get("buffer_overflow", 0),
        }
        return self.account_for(samples, stored, fates, checks)

    def _connect(
        self, url: str, tls: ssl.SSLContext, topics: list[str], on_message: Callable[[str, bytes], None]
    ) -> MqttLink:
        return LossyLink(url, tls, topics, on_message, self.fault_rate / 12)
