"""The simulator's devices, with a journal. Their faults are real ones, so the simulated ones are off."""

import gzip
import ssl
import threading
import time
from collections.abc import Callable

from ackord.contract.routes import GAME_RPC, MOBILE_EVENTS
from ackord.delivery import Response
from ackord.drone.mqtt import MqttLink
from ackord.game import Result
from ackord.game.documents import Document
from ackord.queue import Tally
from chaos.journal import CANARY, Acknowledged, Answered, Drained, Journal, Recorded
from workers.simulator.device import Device, Scenario
from workers.simulator.drone import Drone
from workers.simulator.faults import CompressedClock, FaultyTransport
from workers.simulator.game import Player
from workers.simulator.mobile import Action, Phone

_SPOILT_SHARE = 0.03
_MOST_WAITING = 3000
_REST_SECONDS = 0.2
_CLOCK = CompressedClock(compression=200)

# The SDKs would not queue an email address, so this becomes one on its way out, as if from a careless client.
_DISGUISED = f"{CANARY}-at-example"
_SPOILT_ACTIONS: tuple[Action, ...] = (
    ("game.abandoned", {"reason": CANARY}, {}),
    ("screen.viewed", {"screen": CANARY}, {}),
    ("screen.viewed", {"screen_id": [CANARY]}, {}),
    ("screen.viewed", {"screen_id": _DISGUISED}, {}),
)
_SPOILT_CALLS: tuple[Document, ...] = (
    {"id": 4242, "params": {"reason": CANARY}},
    {"id": 1000, "params": {"level_id": CANARY, "difficulty": "easy"}},
    {"id": 2001, "params": {"transaction_id": _DISGUISED, "product_id": "gems-100"}},
)


class Tap(FaultyTransport):
    def __init__(self, device: "Witnessed") -> None:
        super().__init__(device.url, device.chance, fault_rate=0)
        self._device = device

    def request(self, method: str, path: str, headers: dict[str, str], body: bytes | None = None) -> Response | None:
        if body is None or path not in (GAME_RPC, *MOBILE_EVENTS.values()):
            return super().request(method, path, headers, body)
        body = gzip.compress(gzip.decompress(body).replace(_DISGUISED.encode(), f"{CANARY}@example.org".encode()), 1)
        response = super().request(method, path, headers, body)
        if response and response.status == 200:
            self._device.journal.write(Answered(self._device.name, self._device.kind, body, response.body))
        return response


class Witnessed(Device):
    journal: Journal

    def live(self, journal: Journal, calm: threading.Event) -> None:
        """Records in bursts until all is calm, and then drains. It takes up where a killed process left off."""
        self.journal = journal
        self.open()
        self.produced = self.tally().tracked
        while not calm.is_set():
            if self.backlog() < _MOST_WAITING:
                self.burst(self.chance.randint(10, 150))
            self.deliver()
            time.sleep(_REST_SECONDS)
        while (wait := self.deliver()) is not None:
            time.sleep(min(max(wait, 0.01), _REST_SECONDS))
        journal.write(Drained(self.name, self.tally().outcomes.get("buffer_overflow", 0)))
        self.close()

    def burst(self, size: int) -> None:
        for _ in range(size):
            self.produce()
            self.produced += 1

    def is_spoilt(self) -> bool:
        return self.chance.random() < _SPOILT_SHARE

    def tally(self) -> Tally:
        raise NotImplementedError


class WitnessedPhone(Witnessed, Phone):
    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        self._clock, self._transport = _CLOCK, Tap(self)

    def produce(self) -> None:
        spoilt = self.is_spoilt()
        event_type, payload, context = self.chance.choice(_SPOILT_ACTIONS if spoilt else self._actions())
        if recorded := self._client.record(event_type, payload, **context):
            self.journal.write(Recorded(self.name, self.kind, recorded.event_id, not spoilt))

    def tally(self) -> Tally:
        return self._client.tally()


class WitnessedPlayer(Witnessed, Player):
    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        self._clock, self._transport = _CLOCK, Tap(self)
        self._unsaved: list[Recorded] = []

    def produce(self) -> None:
        spoilt = self.is_spoilt()
        if self._tracker.track(self.chance.choice(_SPOILT_CALLS if spoilt else self._actions())) is Result.OK:
            identity = f"{self._tracker.session_id}/{self._counter}"
            self._unsaved.append(Recorded(self.name, self.kind, identity, not spoilt))
            self._counter += 1

    def burst(self, size: int) -> None:
        """`track` promises nothing until `save` returns."""
        super().burst(size)
        self._tracker.save()
        self.journal.write(*self._unsaved)
        self._unsaved.clear()

    def tally(self) -> Tally:
        return self._tracker.tally()


class WitnessedDrone(Witnessed, Drone):
    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        if number % 3 == 2:
            self._capacity = _MOST_WAITING // 6  # an outage overflows it, so there are gaps to declare

    def produce(self) -> None:
        spoilt, content = self.is_spoilt(), f"{self.name}/{self.produced}"
        sequence = self._adapter.record(latitude=200 if spoilt else 47.39, longitude=8.54, status_text=content)
        if sequence is not None:
            self.journal.write(Recorded(self.name, self.kind, f"{self._asset_uuid}/{sequence}", not spoilt, content))

    def tally(self) -> Tally:
        return self._adapter.tally()

    def _connect(
        self, url: str, tls: ssl.SSLContext, topics: list[str], on_message: Callable[[str, bytes], None]
    ) -> MqttLink:
        def hear(topic: str, message: bytes) -> None:
            self.journal.write(Acknowledged(self.name, message))
            on_message(topic, message)

        return MqttLink(url, tls, topics, hear)


KINDS: dict[str, type[Witnessed]] = {kind.kind: kind for kind in (WitnessedPhone, WitnessedPlayer, WitnessedDrone)}
