"""A phone with the consumer app or, one time in five, the vendor app."""

import gzip
import json
from datetime import timedelta
from typing import Any

from ackord.mobile import Client
from core.identity.members import add_member, remove_member
from core.identity.principal import USER, VENDOR_MEMBER
from workers.simulator.device import Account, Device, Scenario
from workers.simulator.faults import CompressedClock, FaultyTransport

Action = tuple[str, dict[str, Any], dict[str, Any]]

# The fast clock is only just too fast, since its events have to wait for the real time to catch up.
_CLOCK_ERRORS = (0, 0, 5 * 60 + 2, -600, -12 * 86400)
_INVALID: tuple[Action, ...] = (
    ("game.abandoned", {}, {}),
    ("offer.viewed", {"source": "home"}, {}),
    ("screen.viewed", {"screen": "shop"}, {}),
    ("screen.viewed", {"screen_id": 7}, {}),
    ("screen.viewed", {"screen_id": "shop"}, {"extra": {"reply_to": "player@example.org"}}),
    ("screen.viewed", {"screen_id": float("nan")}, {}),
)


class Phone(Device):
    kind = "mobile"

    def __init__(self, scenario: Scenario, number: int) -> None:
        super().__init__(scenario, number)
        self._vendor_id = f"sim-vendor-{number % 3}" if number % 5 == 4 else None
        self._clock = CompressedClock(self.chance.choice(_CLOCK_ERRORS) if scenario.faults else 0)
        self._transport = FaultyTransport(self.url, self.chance, self.fault_rate, self._note_lost_answer)
        self._version = f"4.{self.chance.randint(9, 12)}.0"
        self._consents = True
        self._produced: set[str] = set()
        self._invalid: set[str] = set()
        self._unanswered: set[str] = set()
        self._fates: dict[str, set[str]] = {"quarantined": set(), "purged": set(), "discarded": set()}

    def register(self) -> None:
        if self._vendor_id:
            add_member(self.scenario.services.database, self._vendor_id, self.name)

    def open(self) -> None:
        services, actor_type = self.scenario.services, VENDOR_MEMBER if self._vendor_id else USER
        self._client = Client(
            self.url,
            "vendor-app" if self._vendor_id else "consumer-app",
            queue=self.queue_path,
            key_store=self.key_store,
            app_version=self._version,
            platform="android",
            policy_version="2026-09",
            max_events=self.scenario.events,
            background=False,
            transport=self._transport,
            clock=self._clock,
        )
        self._client.sign_in(
            self.name,
            lambda: services.tokens.issue(actor_type, self.name, timedelta(minutes=10)),
            vendor_id=self._vendor_id,
        )
        self._client.set_consent(self._consents)
        self._client.start_game_session()

    def close(self) -> None:
        self._tally = self._client.tally()
        self._client.close(timeout=0)

    def produce(self) -> None:
        invalid = self.happens(0.04)
        event_type, payload, context = self.chance.choice(_INVALID if invalid else self._actions())
        recorded = self._client.record(event_type, payload, **context)
        self._produced.add(recorded.event_id)
        if invalid:
            self._invalid.add(recorded.event_id)
        if not recorded:
            self._fates["discarded"].add(recorded.event_id)

    def suffer(self) -> None:
        self.suffer_outages(self._client, self._transport)
        if not self._vendor_id and (not self._consents or self.happens(0.08)):
            self._consents = not self._consents
            before = set(self._client.pending())
            self._client.set_consent(self._consents)
            self._fates["purged"] |= before - set(self._client.pending())

    def deliver(self) -> float | None:
        wait = self._client.deliver_due()
        self._fates["quarantined"] |= {note.event_id for note in self._client.quarantined() if note.event_id}
        return wait

    def backlog(self) -> int:
        return self._client.tally().buffered

    def reconcile(self) -> Account:
        database = self.scenario.services.database
        remove_member(database, self.name)
        rows = database.rows(
            "SELECT event_id::text FROM analytics_intake.mobile_events WHERE actor_id = %s", [self.name]
        )
        stored = [event_id for (event_id,) in rows]
        # An event can be purged on the device after a commit that the device never heard of. It counts as stored.
        fates = self._fates | {"purged": self._fates["purged"] - (self._unanswered & set(stored))}
        query = "SELECT coalesce(sum(accepted_count), 0) FROM analytics_intake.mobile_event_batches WHERE actor_id = %s"
        checks = {
            "valid events were quarantined": self._fates["quarantined"] <= self._invalid,
            "invalid events were stored": self._invalid.isdisjoint(stored),
            "the batch counters differ from the rows": database.value(query, [self.name]) == len(stored),
            "its own counts do not balance": self._tally.tracked == sum(self._tally.outcomes.values()) == self.produced,
        }
        return self.account_for(self._produced, stored, fates, checks)

    def _actions(self) -> tuple[Action, ...]:
        number = self.chance.randrange(1, 90_000)
        if self._vendor_id:
            return (
                ("redemption.approved", {"redemption_id": f"r-{number}", "offer_id": "two-for-one"}, {}),
                ("campaign.activated", {"activation_source": "manual"}, {"campaign_id": "spring"}),
            )
        game = {"game_id": "tile-match"}
        return (
            ("game.selected", {"source": "home", "position": number % 9}, game),
            ("game_objective.completed", {"objective_id": f"stars-{number % 50}", "duration_ms": number}, game),
            ("game_session.completed", {"outcome": "won", "duration_ms": number}, game),
            ("offer.viewed", {"source": "venue"}, {"offer_id": "two-for-one"}),
            ("consent.updated", {"analytics_allowed": self._consents}, {}),
        )

    def _note_lost_answer(self, body: bytes) -> None:
        self._unanswered |= {event["event_id"] for event in json.loads(gzip.decompress(body))["events"]}
