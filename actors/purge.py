import logging

import dramatiq

from actors import services
from core.activity import merge_old_activity
from core.errors import Unavailable
from core.operations.retention import purge
from core.queue.bundle import Settled
from core.queue.names import JOBS_QUEUE

log = logging.getLogger("ackord.purge")

# It stops before the clock sends the next.
_SECONDS_PER_RUN = 4.5


@dramatiq.actor(queue_name=JOBS_QUEUE, throws=Unavailable)
def purge_expired(requests: list[Settled]) -> None:
    if deleted := purge(services, _SECONDS_PER_RUN):
        log.info("Deleted %d rows that were past their retention period.", deleted)


@dramatiq.actor(queue_name=JOBS_QUEUE, throws=Unavailable)
def merge_activity(requests: list[Settled]) -> None:
    merge_old_activity(services.database)
