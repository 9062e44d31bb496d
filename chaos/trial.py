"""One run: faults by a seeded schedule, a calm in which every queue must drain, and then the checker."""

import itertools
import random
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import redis

from chaos import fleet
from chaos.checker import Findings, check
from chaos.faults import Fault, faults_of
from chaos.sabotage import SABOTAGES
from chaos.site import Site, site_in
from core.errors import Unavailable
from core.queue.names import INGEST_QUEUE

_WARM_UP_EVENTS = 500
_DRAIN_SECONDS = 90


@dataclass(frozen=True)
class Plan:
    """It goes on until there have been both this many faults and this many stored events."""

    seed: int
    faults: int
    events: int
    # The most seconds that a fault lasts, and that pass before the next begins.
    longest: float
    pause: float
    only: tuple[str, ...] = ()
    sabotage: tuple[str, ...] = ()
    drain_seconds: float = _DRAIN_SECONDS


SHORT = Plan(seed=1, faults=22, events=10_000, longest=3, pause=1.6)
LONG = Plan(seed=1, faults=220, events=1_000_000, longest=12, pause=5)


def sabotaged(*names: str) -> Plan:
    faults = tuple({fault: None for name in names for fault in SABOTAGES[name].faults})
    return Plan(seed=1, faults=4, events=0, longest=1, pause=3, only=faults, sabotage=names, drain_seconds=5)


@dataclass
class Report:
    findings: Findings = field(default_factory=Findings)
    faults: Counter[str] = field(default_factory=Counter)
    answers_cut: int = 0
    seconds_of_faults: float = 0
    seconds_to_drain: float = 0


def run_trial(plan: Plan, folder: Path, say: Callable[[str], None]) -> Report:
    report = Report()
    with site_in(folder) as site:
        site.start_processes(list(plan.sabotage))
        site.start_fleets(plan.seed)
        while min(_stored(site).get(route, 0) for route in ("mobile", "game", "drone")) < _WARM_UP_EVENTS:
            _require_running(site, "fleet")
            time.sleep(0.1)
        began = time.monotonic()
        _inject(site, plan, report, say)
        report.seconds_of_faults = time.monotonic() - began
        report.seconds_to_drain = _drain(site, plan.drain_seconds)
        report.answers_cut = sum(link.answers_cut for link in site.links.values())
        _dump_redis(site)
        report.findings = check(site.settings.database_url, folder)
        for child in site.stack.children.values():
            if not (child.running or child.name.startswith("fleet")):
                report.findings.add("a process ended by itself", child.name)
    return report


def _schedule(plan: Plan, faults: dict[str, list[Fault]]) -> Iterator[tuple[str, Fault, float, float]]:
    """Rounds of every kind in a shuffled order. Most faults are brief, and a few outlast the product's timeouts."""
    chance, names = random.Random(plan.seed), list(plan.only or faults)
    while True:
        for name in chance.sample(names, len(names)):
            lasts = plan.longest * max(0.05, chance.random() ** 4)
            yield name, chance.choice(faults[name]), lasts, plan.pause * chance.random()


def _inject(site: Site, plan: Plan, report: Report, say: Callable[[str], None]) -> None:
    busy: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def suffer(fault: Fault, seconds: float) -> None:
        try:
            with fault.harm():
                time.sleep(seconds)
                _dump_redis(site)
        finally:
            busy[fault.target].release()

    with ThreadPoolExecutor(16) as pool:
        injected, stored = [], 0
        for number, (name, fault, lasts, pause) in zip(itertools.count(1), _schedule(plan, faults_of(site))):
            busy[fault.target].acquire()
            if (child := site.stack.children.get(fault.target)) and not child.running:
                raise RuntimeError(f"{child.name} ended by itself. See {child.log}.")
            say(f"{number:4} {name} ({fault.target}) for {lasts:.1f} s; {stored:,} stored")
            injected.append(pool.submit(suffer, fault, lasts))
            report.faults[name] += 1
            time.sleep(pause)
            stored = sum(_stored(site).values()) or stored
            if number >= plan.faults and stored >= plan.events:
                break
        for future in injected:
            future.result()


def _drain(site: Site, seconds: float) -> float:
    began = time.monotonic()
    (site.devices_folder / fleet.CALM).touch()
    while time.monotonic() - began < seconds and (
        any(child.running for child in site.named("fleet")) or site.stack.services.broker.backlog(INGEST_QUEUE)[0]
    ):
        time.sleep(0.1)
    for child in site.named("fleet"):
        child.kill()
    return time.monotonic() - began


def _stored(site: Site) -> dict[str, int]:
    query = "SELECT route, sum(count)::bigint FROM analytics_intake.activity WHERE outcome = 'stored' GROUP BY 1"
    with suppress(Unavailable):
        return dict(site.stack.services.database.rows(query))
    return {}


def _require_running(site: Site, kind: str) -> None:
    for child in site.named(kind):
        if not child.running:
            raise RuntimeError(f"{child.name} did not start. See {child.log}.")


def _dump_redis(site: Site) -> None:
    """Faults leave batches waiting in Redis, so this is when a dump is worth reading."""
    with suppress(redis.RedisError, FileNotFoundError):
        site.redis.config_set("rdbcompression", "no")
        site.redis.save()
        # Moved away at once, or a Redis that was killed would come back with it.
        (site.stack.home.run_folder / "dump.rdb").rename(site.folder / f"{time.time_ns()}.rdb")
