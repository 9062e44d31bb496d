from core.queue.bundle import Bundle
from core.queue.names import STORE_FRAMES, VALIDATE_FRAME


def bundle_of(items: list[bytes]) -> Bundle:
    """The way in for MQTT, WebSocket and REST alike. Its answer has the acks, as JSON."""
    return Bundle(VALIDATE_FRAME, STORE_FRAMES, None, items)
