from core.queue.bundle import Bundle
from core.queue.names import INGEST_QUEUE, STORE_FRAMES, VALIDATE_FRAME
from core.services import Services


def ingest(services: Services, items: list[bytes]) -> bytes:
    """The way in for MQTT, WebSocket and REST alike. Returns after the commit, with the acks as JSON."""
    return services.caller.call(INGEST_QUEUE, Bundle(VALIDATE_FRAME, STORE_FRAMES, None, items))
