"""A player's device."""

from ackord.events import LevelCompleted, LevelFailed, LevelStarted, PurchaseCompleted, PurchaseStarted
from ackord.game import Result, Tracker
from ackord.game.documents import Document
from core.identity.principal import GAME
from workers.simulator.device import Account, Device, Scenario
from workers.simulator.faults import CompressedClock, FaultyTransport

APP_ID = "com.example.game"

_INVALID: tuple[Document, ...] = (
    "{not json",
    {"params": {}},
    {"id": 4242, "params": {}},
    {"id": 1000, "params": {"level_id": "seven", "difficulty": "easy"}},
    {"id": 1000, "params": {"level_id": 7, "difficulty": "easy"}, "data_types": {"contains_pii": True}},
)
_FILTERED = (Result.EVENT_BLOCKED, Result.SAMPLED_OUT)


class Player(Device):
    kind = "game"

    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        self._clock = CompressedClock(self.chance.choice((0, 600, -4e8)) if scenario.faults else 0)
        self._transport = FaultyTransport(self.url, self.chance, self.fault_rate)
        self._produced: set[str] = set()
        self._invalid: set[str] = set()
        self._fates: dict[str, set[str]] = {"quarantined": set(), "filtered": set(), "discarded": set()}

    def open(self) -> None:
        self._counter = 0
        self._tracker = Tracker(
            self.url,
            APP_ID,
            self.scenario.shared_token(GAME, APP_ID),
            player_id=self.name,
            queue=self.queue_path,
            key_store=self.key_store,
            max_events=self.scenario.events,
            sync_every=3600,
            background=False,
            transport=self._transport,
            clock=self._clock,
        )

    def close(self) -> None:
        self._diagnostics = self._tracker.diagnostics()
        self._tracker.close(timeout=0)

    def produce(self) -> None:
        invalid = self.happens(0.05)
        result = self._tracker.track(self.chance.choice(_INVALID if invalid else self._actions()))
        if result is Result.OK:
            identity = f"{self._tracker.session_id}/{self._counter}"
            self._counter += 1
        else:
            identity = f"dropped/{self.produced}"
            self._fates["filtered" if result in _FILTERED else "discarded"].add(identity)
        self._produced.add(identity)
        if invalid:
            self._invalid.add(identity)

    def suffer(self) -> None:
        self.suffer_outages(self._tracker, self._transport)

    def deliver(self) -> float | None:
        wait = self._tracker.deliver_due()
        self._fates["quarantined"] |= {note.event_id for note in self._tracker.quarantined() if note.event_id}
        return wait

    def backlog(self) -> int:
        return int(self._tracker.diagnostics()["events_buffered"])

    def reconcile(self) -> Account:
        rows = self.scenario.services.database.rows(
            "SELECT session_id || '/' || client_sequence FROM analytics_intake.game_events WHERE actor_id = %s",
            [self.name],
        )
        stored, fates = [identity for (identity,) in rows], self._fates
        counts = [self._diagnostics[f"events_{name}"] for name in ("tracked", "sent", "filtered", "lost")]
        expected = [self.produced, len(stored), len(fates["filtered"]), len(fates["quarantined"] | fates["discarded"])]
        checks = {
            "valid events were quarantined": fates["quarantined"] <= self._invalid,
            "invalid events were stored": self._invalid.isdisjoint(stored),
            "its diagnostics differ from what happened": counts == expected,
        }
        return self.account_for(self._produced, stored, fates, checks)

    def _actions(self) -> tuple[Document, ...]:
        level, moves = self.chance.randint(1, 200), self.chance.randint(5, 60)
        return (
            LevelStarted(level_id=level, difficulty="normal"),
            LevelCompleted(level_id=level, moves_used=moves, stars_earned=moves % 4, boosters_used=["hammer"]),
            LevelFailed(level_id=level, moves_used=moves, fail_reason="out_of_moves"),
            PurchaseStarted(product_id="gems-100", currency="EUR", price=1.99),
            PurchaseCompleted(transaction_id=f"t-{level}-{moves}", product_id="gems-100"),
        )
