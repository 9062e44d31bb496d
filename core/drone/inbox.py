"""Where messages wait between the broker and the workers."""

import threading
from collections import Counter, deque

_MAX_BYTES = 256 * 1024 * 1024
_MAX_BYTES_PER_ASSET = 64 * 1024 * 1024
_MAX_BYTES_PER_TAKE = 1024 * 1024
_OVERHEAD_BYTES = 64


class Inbox:
    """Assets take turns, so one that replays hours of frames does not keep the others waiting."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[bytes]] = {}
        self._sizes: Counter[str] = Counter()
        self._total = 0
        self._changed = threading.Condition(threading.Lock())

    def put(self, asset_uuid: str, item: bytes) -> bool:
        """False if there is no room. Nothing is lost by that: the frame is unacknowledged, and comes again."""
        size = len(item) + _OVERHEAD_BYTES
        with self._changed:
            if self._sizes[asset_uuid] + size > _MAX_BYTES_PER_ASSET or self._total + size > _MAX_BYTES:
                return False
            if not self._queues:
                self._changed.notify()
            if asset_uuid not in self._queues:
                self._queues[asset_uuid] = deque()
            self._queues[asset_uuid].append(item)
            self._sizes[asset_uuid] += size
            self._total += size
        return True

    def take(self, most: int, timeout: float) -> list[bytes]:
        items: list[bytes] = []
        with self._changed:
            self._changed.wait_for(lambda: self._queues, timeout)
            stop_at = self._total - _MAX_BYTES_PER_TAKE
            while self._queues and len(items) < most and self._total > stop_at:
                asset_uuid = next(iter(self._queues))
                share = max(1, (most - len(items)) // len(self._queues))
                queue = self._queues.pop(asset_uuid)
                for _ in range(min(share, len(queue), 16)):
                    items.append(queue.popleft())
                    self._sizes[asset_uuid] -= len(items[-1]) + _OVERHEAD_BYTES
                    self._total -= len(items[-1]) + _OVERHEAD_BYTES
                if queue:
                    self._queues[asset_uuid] = queue
            if self._queues:
                self._changed.notify()
        return items
