"""What every simulated device has in common."""

import random
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path

from ackord.delivery.client import UploadingClient
from ackord.queue import FileKeyStore
from core.identity.issued import issue_revocable
from core.services import Services
from workers.simulator.faults import FaultyTransport


@dataclass(frozen=True)
class Scenario:
    services: Services
    folder: Path
    run: str
    events: int
    faults: bool
    seed: int
    # Seconds between a device's events. At 0 they come in bursts, as fast as the device can record them.
    pace: float = 0
    tokens: dict[tuple[str, str], str] = field(default_factory=dict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    def shared_token(self, principal_type: str, subject: str) -> str:
        with self._lock:
            if (principal_type, subject) not in self.tokens:
                token = issue_revocable(
                    self.services.database, self.services.tokens, principal_type, subject, lifetime=timedelta(days=1)
                )
                self.tokens[principal_type, subject] = token
            return self.tokens[principal_type, subject]

    def forget_tokens(self) -> None:
        ids = [self.services.tokens.verify(token).token_id for token in self.tokens.values()]
        self.services.database.rows("DELETE FROM analytics_intake.issued_tokens WHERE token_id = ANY(%s)", [ids])


@dataclass
class Account:
    """What became of a device's events, or a fleet's."""

    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)

    def add(self, other: "Account") -> None:
        self.counts.update(other.counts)
        self.problems += other.problems


class Device(ABC):
    kind: str

    def __init__(self, scenario: Scenario, number: int) -> None:
        self.scenario = scenario
        self.name = f"sim-{scenario.run}-{self.kind}{number}"
        self.chance = random.Random(f"{scenario.seed} {self.kind} {number}")
        self.queue_path = scenario.folder / f"{self.name}.db"
        self.key_store = FileKeyStore(scenario.folder / "key")
        self.url = scenario.services.settings.web_url
        self.fault_rate = 0.12 if scenario.faults else 0
        self.produced = 0

    def register(self) -> None:  # noqa: B027 - optional
        """What an operator does, once, before the device is switched on."""

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def close(self) -> None:
        """Without a last upload."""

    @abstractmethod
    def produce(self) -> None:
        """One event."""

    @abstractmethod
    def suffer(self) -> None:
        """Perhaps one fault, between two bursts."""

    @abstractmethod
    def deliver(self) -> float | None:
        """Seconds until more is due, or None if nothing waits."""

    @abstractmethod
    def backlog(self) -> int: ...

    @abstractmethod
    def reconcile(self) -> Account: ...

    def act(self) -> float | None:
        """Returns the seconds until its next turn, or None when it is done."""
        scenario = self.scenario
        if left := scenario.events - self.produced:
            for _ in range(min(left, 1 if scenario.pace else self.chance.randint(5, 40))):
                self.produce()
                self.produced += 1
            if scenario.faults:
                self.suffer()
        wait = self.deliver()
        return scenario.pace * self.chance.uniform(0.5, 1.5) if self.produced < scenario.events else wait

    def restart(self) -> None:
        self.close()
        self.open()

    def suffer_outages(self, client: UploadingClient, transport: FaultyTransport, longest: int = 14) -> None:
        client.set_online(self.produced == self.scenario.events or not self.happens(0.2))
        if self.happens(0.1):
            transport.cut_off(self.chance.randint(1, longest))
        if self.happens(0.15):
            self.restart()

    def happens(self, probability: float) -> bool:
        return self.scenario.faults and self.chance.random() < probability

    def account_for(
        self,
        produced: Set[Hashable],
        stored: Sequence[Hashable],
        others: Mapping[str, Set[Hashable]],
        checks: Mapping[str, bool],
    ) -> Account:
        """Every event must have exactly one fate, and every row must be one of the device's events."""
        fates = Counter(stored)
        for ids in others.values():
            fates.update(ids)
        wrong = {
            "unexplained": produced - fates.keys(),
            "twice": {id_ for id_, times in fates.items() if times > 1},
            "never produced": fates.keys() - produced,
        }
        counts = Counter({"produced": len(produced), "stored": len(stored)} | {k: len(v) for k, v in others.items()})
        counts.update({name: len(ids) for name, ids in wrong.items()})
        problems = [f"{self.name}: {len(ids)} {name}, such as {next(iter(ids))}" for name, ids in wrong.items() if ids]
        return Account(counts, problems + [f"{self.name}: {problem}" for problem, holds in checks.items() if not holds])
