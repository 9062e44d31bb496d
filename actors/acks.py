import dramatiq

from actors import services
from core.drone.acks import publish_acks
from core.drone.sessions import review
from core.errors import Unavailable
from core.queue.bundle import Settled
from core.queue.names import INGEST_QUEUE


@dramatiq.actor(queue_name=INGEST_QUEUE, throws=Unavailable)
def review_sessions(requests: list[Settled]) -> None:
    """Publishes acks again for adapters that are behind, and flags stalled sessions."""
    publish_acks(services.redis, review(services.database, services.settings.stall_seconds), requests[0].taken_at_ms)
