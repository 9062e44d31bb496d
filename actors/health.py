import dramatiq

from actors import services
from core.errors import Unavailable
from core.queue.bundle import Answer, Settled
from core.queue.names import INGEST_QUEUE


@dramatiq.actor(queue_name=INGEST_QUEUE, throws=Unavailable)
def ping(bundles: list[Settled]) -> list[Answer]:
    """Answers if this worker reaches a migrated database."""
    services.catalogs.current()
    return [b"pong"] * len(bundles)
