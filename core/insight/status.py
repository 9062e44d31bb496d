"""What is up, what is down, and what to do about it."""

from collections.abc import Iterator
from typing import NamedTuple

from core.errors import Unavailable
from core.migrate import pending_migrations
from core.operations.erasure import missing_hash_keys
from core.queue.names import INGEST_QUEUE, JOBS_QUEUE
from core.services import Services
from core.settings import Settings

SLOW_BACKLOG_SECONDS = 2

# By the name in the Procfile: what it signs in as, and what stops without it.
PROCESSES = {
    "worker": (INGEST_QUEUE, "Every batch gets a 503."),
    "jobs": (JOBS_QUEUE, "Nothing is purged."),
    "clock": ("clock", "Nothing is purged, and no stalled flight is flagged."),
    "bridge": ("bridge", "No frame arrives over MQTT. If it runs, check Mosquitto and the bridge's certificate."),
}


class Finding(NamedTuple):
    part: str
    state: str
    advice: str = ""  # empty if all is well


def findings(services: Services) -> list[Finding]:
    return [*_database(services), *_queue(services)]


def _database(services: Services) -> Iterator[Finding]:
    try:
        services.database.value("SELECT 1")
    except Unavailable:
        yield Finding("PostgreSQL", "down", "Every batch gets a 503. Start it, or check DATABASE_URL.")
        return
    yield Finding("PostgreSQL", "up")
    try:
        with services.database.connection() as connection:
            behind = bool(pending_migrations(connection))
    except Unavailable:
        behind = True
    if behind:
        yield Finding("migrations", "pending", "Run `ackord migrate`.")
    elif lost := missing_hash_keys(services.database, services.settings.hash_keys):
        yield Finding(
            "erasures", "not enforced", f"Put these keys back in {Settings.hash_keys.name}: {', '.join(lost)}."
        )


def _queue(services: Services) -> Iterator[Finding]:
    try:
        length, age = services.broker.backlog(INGEST_QUEUE)
        counts = {process: len(services.broker.live_workers(name)) for process, (name, _) in PROCESSES.items()}
    except Unavailable:
        yield Finding("Redis", "down", "Every batch gets a 503. Start it, or check REDIS_URL. It may start empty.")
        return
    yield Finding("Redis", "up")
    for process, count in counts.items():
        if count:
            yield Finding(process, f"{count} live")
        elif process != "bridge" or services.settings.mqtt_url:
            yield Finding(process, "down", f"Start the Procfile's `{process}`. {PROCESSES[process][1]}")
    advice = "Start more workers, or see why PostgreSQL is slow." if age > SLOW_BACKLOG_SECONDS else ""
    yield Finding("backlog", f"{length} waiting, the oldest for {age:.1f} s" if length else "empty", advice)
