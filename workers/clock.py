"""The `clock` process. It only enqueues; the jobs are idempotent and take a lock, so a second clock does no harm."""

import logging
from contextlib import closing, suppress
from datetime import UTC

from apscheduler.schedulers.background import BackgroundScheduler

from core.errors import Unavailable
from core.process import start_process, stop_signal
from core.queue.bundle import Bundle
from core.queue.names import INGEST_QUEUE, JOBS_QUEUE, MERGE_ACTIVITY, PURGE_EXPIRED, REVIEW_SESSIONS
from core.services import Services

log = logging.getLogger("ackord.clock")

# The queue, the actor, and the seconds between its runs.
_SCHEDULE = [(INGEST_QUEUE, REVIEW_SESSIONS, 5), (JOBS_QUEUE, PURGE_EXPIRED, 5), (JOBS_QUEUE, MERGE_ACTIVITY, 300)]


def enqueue(services: Services, queue_name: str, actor_name: str, seconds: int) -> None:
    try:
        # It expires when the next one is due, so runs cannot pile up.
        services.broker.enqueue_bundles(queue_name, [Bundle("", actor_name, None, [], lifetime_ms=seconds * 1000)])
    except Unavailable as error:
        log.debug("Skipped %s: %s", actor_name, error)


def main() -> None:
    with closing(Services(start_process("clock"))) as services:
        stopping = stop_signal()
        scheduler = BackgroundScheduler(job_defaults={"misfire_grace_time": None, "coalesce": True}, timezone=UTC)
        for job in _SCHEDULE:
            scheduler.add_job(enqueue, "interval", [services, *job], seconds=job[2])
        scheduler.start()
        while not stopping.wait(1):
            with suppress(Unavailable):
                services.broker.beat("clock")
        scheduler.shutdown()


if __name__ == "__main__":
    main()
